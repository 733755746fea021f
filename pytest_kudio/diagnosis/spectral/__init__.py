"""Causes that change the spectrum: filters, echoes, tones and aliasing."""
