"""Causes that touch a few places: clicks, gaps, repeats and block edges."""
