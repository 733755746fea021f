"""Arrays, tensors and files in; WAV out; test signals."""
