"""BSS Eval's SDR (Vincent, Gribonval and Févotte, IEEE TASLP 2006) for one source."""

from __future__ import annotations

import warnings

import numpy as np

from ..dsp.arrays import Array, Floats, dot, spans
from ..dsp.frames import fast_length, frames_of
from ..errors import require
from .record import CEILING_DB, Channel, decibels

TAPS = 512
MIN_SAMPLES = 5 * TAPS  # the filter fits part of anything: unrelated noise of this length scores -7 dB
FFT_SIZE = 4096
FRAMES_AT_ONCE = 8
CANCELLATION_SHARE = 1e-5  # above 50 dB, energy minus projection has lost too many digits


def sdr(channel: Channel) -> float:
    _require_measurable(channel)
    auto, cross = _correlations(channel)
    taps = _solve_toeplitz(auto, cross)
    energy, target = channel.processed.power * len(channel), dot(taps, cross)
    if energy - target > CANCELLATION_SHARE * energy:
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
    channel.require_samples(MIN_SAMPLES)
    channel.require_sound()


def _correlations(channel: Channel) -> tuple[Floats, Floats]:
    """The reference against itself and against processed, at lags 0 to TAPS - 1."""
    hop = FFT_SIZE - TAPS
    spectra = np.zeros((2, FFT_SIZE // 2 + 1), dtype=complex)
    for start, stop in spans(len(channel), FRAMES_AT_ONCE * hop):
        end = start + -(-(stop - start) // hop) * hop + TAPS
        frames = [frames_of(track.read(start, end), FFT_SIZE, hop) for track in (channel.reference, channel.processed)]
        heads = np.fft.rfft(frames[0][:, :hop], FFT_SIZE).conj()
        for spectrum, whole in zip(spectra, frames, strict=True):
            spectrum += (heads * np.fft.rfft(whole)).sum(axis=0)
    auto, cross = np.fft.irfft(spectra)[:, :TAPS]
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
    for start, stop in spans(len(channel) + TAPS - 1):
        size = fast_length(stop - start + TAPS)
        spectrum = np.fft.rfft(channel.reference.read(start - TAPS, stop), size) * np.fft.rfft(taps, size)
        error = np.fft.irfft(spectrum, size)[TAPS:][: stop - start] - channel.processed.read(start, stop)
        total += dot(error, error)
    return total
