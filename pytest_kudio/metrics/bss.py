"""BSS Eval's SDR (Vincent, Gribonval and Févotte, IEEE TASLP 2006) for one source."""

from __future__ import annotations

import warnings
from contextlib import suppress

import numpy as np

from ..audio.track import Track
from ..dsp.arrays import Array, Floats, dot, spans
from ..dsp.correlation import convolve_centred
from ..dsp.frames import frames_of
from ..errors import require
from .record import CEILING_DB, Channel, decibels

_FILTER_TAPS = 512
# The filter fits part of anything: unrelated noise of this length still scores -7 dB.
FEWEST_BSS_SAMPLES = 5 * _FILTER_TAPS
_BLOCK_SIZE = 4096
_HOP = _BLOCK_SIZE - _FILTER_TAPS
_BLOCKS_AT_ONCE = 16
_LEAST_PIVOT_SHARE = 1e-9  # A reference with an empty band gives a smaller one, and rounding then spoils the factor.
_LEAST_EXACT_SHARE = 1e-5  # Above 50 dB, subtracting the target from the whole energy leaves too few digits.


def sdr(channel: Channel) -> float:
    _require_measurable(channel)
    energy = channel.processed.power * len(channel)
    systems = _halves(*_correlations(channel), energy)
    target = sum(map(_explained_energy, systems)) / 2
    if energy - target > _LEAST_EXACT_SHARE * energy:
        return decibels(target, energy - target)
    even, odd = map(_solve, systems)
    return decibels(target, _residual_energy(channel, np.concatenate([even + odd, (even - odd)[::-1]]) / 2))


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
    spectra = np.zeros((2, _BLOCK_SIZE // 2 + 1), dtype=complex)
    for span in spans(len(channel), _BLOCKS_AT_ONCE * _HOP):
        heads, own = channel.reference.derived(_reference_spectra, *span)
        spectra += own, (heads * np.fft.rfft(_blocks(channel.processed, *span))).sum(axis=0)
    auto, cross = np.fft.irfft(spectra)[:, :_FILTER_TAPS]
    return auto, cross


def _blocks(track: Track, start: int, stop: int) -> Floats:
    return frames_of(track.read(start, start + -(-(stop - start) // _HOP) * _HOP + _FILTER_TAPS), _BLOCK_SIZE, _HOP)


def _reference_spectra(reference: Track, start: int, stop: int) -> tuple[Array, Array]:
    """The conjugate spectrum of each block's first hop, and the sum of its products with the whole blocks' spectra."""
    blocks = _blocks(reference, start, stop)
    heads = np.fft.rfft(blocks[:, :_HOP], _BLOCK_SIZE).conj()
    return heads, (heads * np.fft.rfft(blocks)).sum(axis=0)


def _halves(column: Floats, target: Floats, energy: float) -> Floats:
    """A symmetric Toeplitz system splits into two of half the size, for the even and the odd part of the filter.

    Each is given as its matrix, with its target as a last row and column.
    """
    half = len(column) // 2
    toeplitz = frames_of(np.concatenate([column[half - 1 : 0 : -1], column[:half]]), half, 1)[::-1]
    hankel = frames_of(column[:0:-1], half, 1)
    systems = np.empty((2, half + 1, half + 1))
    for system, combine in zip(systems, (np.add, np.subtract), strict=True):
        combine(toeplitz, hankel, out=system[:-1, :-1])
        system[-1, :-1] = system[:-1, -1] = combine(target[:half], target[: half - 1 : -1])
        system[-1, -1] = 4 * energy  # Any corner above the explained energy keeps it positive definite.
    return systems


def _explained_energy(system: Floats) -> float:
    """The target times the solution. Where the Cholesky factor is precise, its last row gives that in half the time."""
    with suppress(np.linalg.LinAlgError):
        factor = np.linalg.cholesky(system.T)  # LAPACK copies a transposed matrix faster.
        if factor.diagonal()[:-1].min() ** 2 > _LEAST_PIVOT_SHARE * system[0, 0]:
            return dot(factor[-1, :-1], factor[-1, :-1])
    return dot(_solve(system), system[-1, :-1])


def _solve(system: Floats) -> Array:
    matrix, target = system[:-1, :-1], system[-1, :-1]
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
