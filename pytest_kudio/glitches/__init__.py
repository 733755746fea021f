"""Detectors of local faults that need no reference. They list suspects with a strength, and give no verdict.

A golden stores these strengths, so a change to a detector's defaults changes what stored goldens mean. `clean` judges
the same suspects where there is no golden.

Each takes float32 samples, scaled so that the whole clip has an RMS of 1, as `scan.scaled_block` gives them.
"""
