"""Goldens: what is recorded, how it is compared, and how it is stored."""

FOLDER = "__kudio__"
