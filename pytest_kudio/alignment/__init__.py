"""Delay, polarity, overlap, and whether two signals are one recording."""
