"""Signal processing on plain arrays. It knows nothing of files, checks or wording, so every layer may use it."""
