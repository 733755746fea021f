"""One module for each method of `kudio_golden`."""
