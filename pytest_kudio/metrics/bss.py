"""BSS Eval's SDR (Vincent, Gribonval and Févotte, IEEE TASLP 2006) for one source."""

from __future__ import annotations

import warnings

import numpy as np

from ..dsp.arrays import Array, Floats, dot, spans
from ..dsp.correlation import convolve_centred
from ..dsp.frames import frames_of
from ..errors import require
from .record import CEILING_DB, Channel, decibels

_FILTER_TAPS = 512
FEWEST_BSS_SAMPLES = (
    5 * _FILTER_TAPS
)  # The filter fits part of anything: unrelated noise of this length still scores -7 dB.
_BLOCK_SIZE = 4096
_BLOCKS_AT_ONCE = 16
_LEAST_EXACT_SHARE = 1e-5  # Above 50 dB, subtracting the target from the whole energy leaves too few digits.


def sdr(channel: Channel) -> float:
    _require_measurable(channel)
    auto, cross = _correlations(channel)
    taps = _solve_toeplitz(auto, cross)
    energy, target = channel.processed.power * len(channel), dot(taps, cross)
    if energy - target > _LEAST_EXACT_SHARE * energy:
        return decibels(target, energy - target)
    return decibels(target, _residual_energy(channel, taps))


def reference_sdr(channel: Channel) -> float:
    _require_measurable(channel)
    return float(mir_eval_sources(channel.reference.read()[None], channel.processed.read()[None])[0][0])


def mir_eval_sources(references: Floats, estimates: Floats) -> list[Floats]:
    """SDR, SIR and SAR of (sources, time) arrays in matching order."""
    with warnings.catch_warnings():
        # mir_eval 0.8 announces the module's removal at every call, which fails a suite under -W error.
        warnings.simplefilter("ignore", FutureWarning)
        warnings.simplefilter("ignore", DeprecationWarning)
        separation = require("mir_eval.separation", "BSS Eval through mir_eval", "bss")
        scores = separation.bss_eval_sources(references, estimates, compute_permutation=False)
    return [np.clip(values, -CEILING_DB, CEILING_DB) for values in scores[:3]]


def _require_measurable(channel: Channel) -> None:
    channel.require_samples(FEWEST_BSS_SAMPLES)
    channel.require_sound()


def _correlations(channel: Channel) -> tuple[Floats, Floats]:
    """The correlations of the reference with itself and with processed, at the lags of the filter."""
    hop = _BLOCK_SIZE - _FILTER_TAPS
    spectra = np.zeros((2, _BLOCK_SIZE // 2 + 1), dtype=complex)
    for start, stop in spans(len(channel), _BLOCKS_AT_ONCE * hop):
        end = start + -(-(stop - start) // hop) * hop + _FILTER_TAPS
        frames = [
            frames_of(track.read(start, end), _BLOCK_SIZE, hop) for track in (channel.reference, channel.processed)
        ]
        heads = np.fft.rfft(frames[0][:, :hop], _BLOCK_SIZE).conj()  # Both correlations share this transform.
        for spectrum, whole in zip(spectra, frames, strict=True):
            spectrum += (heads * np.fft.rfft(whole)).sum(axis=0)
    auto, cross = np.fft.irfft(spectra)[:, :_FILTER_TAPS]
    return auto, cross


def _solve_toeplitz(column: Floats, target: Floats) -> Floats:
    """A symmetric Toeplitz system splits into two of half the size, for the even and the odd part."""
    half = len(column) // 2
    toeplitz = frames_of(np.concatenate([column[half - 1 : 0 : -1], column[:half]]), half, 1)[::-1]
    hankel = frames_of(column[:0:-1], half, 1)
    front, back = target[:half], target[: half - 1 : -1]
    even, odd = _solve(toeplitz + hankel, front + back), _solve(toeplitz - hankel, front - back)
    return np.concatenate([even + odd, (even - odd)[::-1]]) / 2


def _solve(matrix: Array, target: Array) -> Array:
    try:
        return np.linalg.solve(matrix, target)
    except np.linalg.LinAlgError:
        return np.linalg.lstsq(matrix, target, rcond=None)[0]


def _residual_energy(channel: Channel, taps: Floats) -> float:
    total = 0.0
    for start, stop in spans(len(channel) + _FILTER_TAPS - 1):
        filtered = convolve_centred(channel.reference.read(start - _FILTER_TAPS, stop), taps)
        error = filtered[_FILTER_TAPS // 2 :][: stop - start] - channel.processed.read(start, stop)
        total += dot(error, error)
    return total
