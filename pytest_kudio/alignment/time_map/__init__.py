"""Where each sample of the reference lies in processed, when one delay does not hold for the whole clip.

`model` has the map and the means to fit one. Each other module fits it to its own kind of evidence.
"""
