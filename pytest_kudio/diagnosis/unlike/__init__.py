"""Pairs that share no waveform, such as a vocoder's input and output."""
