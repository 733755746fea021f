"""Test sets: pairing their files, evaluating methods on them, and tables."""
