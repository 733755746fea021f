"""Distances between short-time spectra, which need no shared waveform.

Both take whole periodic Hann frames of 32 ms every 8 ms, scaled so that the bins of a frame add up to its power.
"""

from __future__ import annotations

import numpy as np

from ..alignment.envelopes import power_spectra
from ..alignment.path import warp
from ..audio.container import needed_rate
from ..audio.track import Track
from ..dsp.arrays import Floats
from ..dsp.bands import hertz, mel, triangles
from .record import Channel, Unmeasurable

HOP_SECONDS = 0.008
HOPS_PER_FRAME = 4
BIN_FLOOR = 1e-7  # of the reference's power: 29 dB over what 16-bit rounding puts in a bin, for speech at -26 dBFS
MEL_FLOOR = 1e-6  # of a side's own power: as far over rounding, in the widest band
MEL_BANDS = 40
TOP_HZ = 8000  # so that a higher rate adds no empty bands
COEFFICIENTS = 13


def lsd(channel: Channel) -> float:
    """The mean over frames of the RMS difference in dB (Gray and Markel, 1976).

    Differences count in every bin, but the RMS divides by the bins that the reference occupies. So an empty band does
    not thin the score out, and noise that is put there raises it.
    """
    hop = _hop(channel, "LSD")
    floor, size = BIN_FLOOR * channel.reference.power, HOPS_PER_FRAME * hop
    total, frames, powers = 0.0, 0, np.zeros(size // 2 + 1)
    sides = (power_spectra(track, size, hop) for track in (channel.reference, channel.processed))
    for reference, processed in zip(*sides, strict=True):
        differences_db = 10 * np.log10(np.maximum(processed, floor) / np.maximum(reference, floor))
        total += float(np.linalg.norm(differences_db, axis=1).sum())
        frames, powers = frames + len(reference), powers + reference.sum(axis=0)
    if not (occupied := np.count_nonzero(powers > floor * frames)):
        raise Unmeasurable("the reference is silent in every whole frame: pass a longer clip")
    return float(total / frames / occupied**0.5)


def mcd(channel: Channel) -> float:
    """Mel-cepstral distortion (Kubichek, 1993) without c0, as the mean along the cheapest warping path."""
    hop, rate = _hop(channel, "MCD"), needed_rate(channel.sr, "MCD")
    reference, processed = (_cepstra(track, hop, rate) for track in (channel.reference, channel.processed))
    if np.abs(reference).max() < 1e-6:
        raise Unmeasurable(f"the reference has no sound under {TOP_HZ} Hz, and that is all that it looks at")
    return warp(reference, processed).distance


def _hop(channel: Channel, title: str) -> int:
    hop = max(round(HOP_SECONDS * needed_rate(channel.sr, title)), 1)
    if (shortest := min(len(channel.reference), len(channel.processed))) < HOPS_PER_FRAME * hop:
        raise Unmeasurable(f"the clip is too short ({shortest} samples): pass at least {HOPS_PER_FRAME * hop}")
    channel.require_sound()
    return hop


def _cepstra(track: Track, hop: int, rate: int) -> Floats:
    """(frames, coefficients), scaled so that the Euclidean distance is (10 / ln 10) · sqrt(2 · Σ Δc²)."""
    size = HOPS_PER_FRAME * hop
    corners = hertz(np.linspace(0, mel(min(TOP_HZ, rate / 2)), MEL_BANDS + 2))
    weights = triangles(corners, np.fft.rfftfreq(size, 1 / rate))
    angles = np.pi * np.outer(np.arange(MEL_BANDS) + 0.5, np.arange(1, COEFFICIENTS + 1)) / MEL_BANDS
    cosines, floor = 2**0.5 / MEL_BANDS * np.cos(angles), MEL_FLOOR * track.power
    blocks = (np.maximum(block @ weights / floor, 1) for block in power_spectra(track, size, hop))
    return np.concatenate([10 * np.log10(block) @ cosines for block in blocks])
