"""Moved to store/revisions.py."""

from .store.revisions import Goldens as Goldens
