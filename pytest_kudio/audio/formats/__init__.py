"""File formats: what a header promises, and the two decoders. Errors here lack their subject, the file's name."""
