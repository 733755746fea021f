"""Moved to store/waveforms.py."""

from .store.waveforms import read_waveform as read_waveform
from .store.waveforms import waveform_file as waveform_file
