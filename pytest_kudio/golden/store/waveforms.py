"""Stored waveforms. A file is named by a digest of its samples, so damage shows and an update is atomic."""

from __future__ import annotations

import hashlib
from pathlib import Path

from ...audio.container import Audio
from ...audio.files import load
from ...audio.wav import lossless_bytes
from ...dsp.frames import NOMINAL_RATE
from ...errors import AudioError


def _digest(audio: Audio) -> str:
    """Hash the samples and not the file, so that the name does not depend on the encoder's release."""
    digest = hashlib.sha256(f"{audio.sr or 0} {audio.channels} ".encode())
    for track in audio.tracks:
        for block in track.blocks(1 << 15):
            digest.update((block + 0.0).astype("<f8").tobytes())  # adding zero turns -0.0 into 0.0
    return digest.hexdigest()[:16]


def waveform_file(audio: Audio) -> tuple[str, bytes]:
    """How the name of its file ends, and its bytes."""
    data, suffix = lossless_bytes(audio, audio.sr or NOMINAL_RATE)
    return f"{_digest(audio)}{suffix}", data


def read_waveform(path: Path, sr: int | None) -> Audio:
    audio = load(path)
    audio.sr = sr
    if _digest(audio) != path.name.split(".")[-2]:
        raise AudioError(f"{path} is corrupt: it no longer holds the samples that were recorded")
    return audio
