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

_DISTANCE_HOP_SECONDS = 0.008
_HOPS_PER_SPECTRUM = 4
# Each floor is a share of a signal's power. For speech at -26 dBFS it lies 29 dB over what 16-bit rounding puts into
# one bin, or into the widest mel band.
_LSD_FLOOR_SHARE, _MCD_FLOOR_SHARE = 1e-7, 1e-6
_MCD_BANDS = 40
_MCD_TOP_HZ = 8000  # The bands stop here, so that a higher rate adds no empty ones.
_MCD_COEFFICIENTS = 13


def lsd(channel: Channel) -> float:
    """The mean over frames of the RMS difference in dB (Gray and Markel, 1976).

    Differences count in every bin, but the RMS divides by the bins that the reference occupies. So an empty band does
    not thin the score out, and noise that is put there raises it.
    """
    hop = _hop(channel, "LSD")
    floor, size = _LSD_FLOOR_SHARE * channel.reference.power, _HOPS_PER_SPECTRUM * hop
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
        raise Unmeasurable(f"the reference has no sound under {_MCD_TOP_HZ} Hz, and that is all that it looks at")
    return warp(reference, processed).distance


def _hop(channel: Channel, title: str) -> int:
    hop = max(round(_DISTANCE_HOP_SECONDS * needed_rate(channel.sr, title)), 1)
    if (shortest := min(len(channel.reference), len(channel.processed))) < _HOPS_PER_SPECTRUM * hop:
        raise Unmeasurable(f"the clip is too short ({shortest} samples): pass at least {_HOPS_PER_SPECTRUM * hop}")
    channel.require_sound()
    return hop


def _cepstra(track: Track, hop: int, rate: int) -> Floats:
    """(frames, coefficients), scaled so that the Euclidean distance is (10 / ln 10) · sqrt(2 · Σ Δc²)."""
    size = _HOPS_PER_SPECTRUM * hop
    corners = hertz(np.linspace(0, mel(min(_MCD_TOP_HZ, rate / 2)), _MCD_BANDS + 2))
    weights = triangles(corners, np.fft.rfftfreq(size, 1 / rate))
    angles = np.pi * np.outer(np.arange(_MCD_BANDS) + 0.5, np.arange(1, _MCD_COEFFICIENTS + 1)) / _MCD_BANDS
    cosines, floor = 2**0.5 / _MCD_BANDS * np.cos(angles), _MCD_FLOOR_SHARE * track.power
    blocks = (np.maximum(block @ weights / floor, 1) for block in power_spectra(track, size, hop))
    return np.concatenate([10 * np.log10(block) @ cosines for block in blocks])
