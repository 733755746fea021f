"""Causes in time: delay, length, speed, and samples lost or inserted."""
