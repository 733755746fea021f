"""Explains a verdict that is already reached. Each folder holds one family of causes."""
