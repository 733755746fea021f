"""Causes in how the samples are laid out: bad values, wrong bytes, wrong channels."""
