"""Causes that change the size of samples: gain, clipping and distortion."""
