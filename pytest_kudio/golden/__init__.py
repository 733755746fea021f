"""Goldens. Each folder imports only those before it: store, judge, record, explain, checks, review."""
