"""Detectors of local faults that need no reference. They list suspects with a strength, and give no verdict.

Each takes float32 samples, scaled so that the whole clip has an RMS of 1, as `scan.scaled_block` gives them.
"""
