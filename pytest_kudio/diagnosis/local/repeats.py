"""A stretch that plays earlier audio again, in place of its own."""

from __future__ import annotations

import numpy as np

from ... import wording
from ...audio.resampling import delayed
from ...clock import Clock
from ...dsp.arrays import Floats, cell_means, dot, runs
from ...dsp.frames import fast_length
from ...findings import Finding
from ..fitting.evidence import best_stretch
from ..fitting.fit import MOST_LISTED, Effect, Fit

SHORTEST_SAMPLES = 32  # fewer samples of a smooth signal match somewhere by chance
FURTHEST_SECONDS = 2.0  # no buffer is longer
MOST_REPEATS = 16
MISFIT_SHARE = 0.05  # of the error: what the earlier audio may leave, and what may lie beside the stretch


def repeats(fit: Fit) -> Effect | None:
    error, found = fit.residual.copy(), list[tuple[int, int, int]]()
    while len(found) < MOST_REPEATS and (repeat := _largest_repeat(fit, error)):
        found.append(repeat)
        error[repeat[0] : repeat[1]] = 0
    if not found:
        return None
    findings = [repeat_finding(*repeat, fit.clock) for repeat in sorted(found)]
    if len(found) > MOST_LISTED:
        findings = [repeat_finding(*found[0], fit.clock, f", the largest of {len(found)} or more")]
    ruins = fit.covered([repeat[:2] for repeat in found], 0 if fit.is_exact else fit.clock.samples(0.002))
    return Effect(tuple(findings), fit.residual - error, 3 * len(found), ruins=ruins, least_share=0)


def repeat_finding(start: int, stop: int, lag: int, clock: Clock, others: str = "") -> Finding:
    length, earlier = wording.samples_and_time(stop - start, clock.sr), wording.count(lag, "sample")
    message = f"{length} at {clock.moment(start)} repeat what was played {earlier} before{others}"
    return clock.local("repeat", message, start, stop, (stop - start) / (clock.sr or 1))


def _largest_repeat(fit: Fit, error: Floats) -> tuple[int, int, int] | None:
    """Its start, its stop, and how far back it reads."""
    cells = cell_means(error**2, SHORTEST_SAMPLES)
    if cells.max() < fit.floor_power / MISFIT_SHARE or np.median(cells) > MISFIT_SHARE * cells.max():
        return None
    bursts = runs(cells > 0.1 * cells.max(), bridge=4)
    start, stop = (SHORTEST_SAMPLES * edge for edge in max(bursts, key=lambda run: cells[slice(*run)].sum()))
    heard, trim = fit.observed - fit.added("tone"), min((stop - start) // 4, SHORTEST_SAMPLES)
    start, stop = start + trim, min(stop - trim, len(heard))
    if stop <= start or not (lag := _nearest_match(heard, start, stop, fit.clock.samples(FURTHEST_SECONDS))):
        return None
    misfit = (heard - delayed(heard, lag, len(heard))) * fit.trusted
    start, stop = best_stretch(error**2 - misfit**2)
    if stop - start < SHORTEST_SAMPLES or start < lag or not np.ptp(heard[start:stop]):
        return None
    if not fit.is_exact and stop > len(heard) - fit.clock.samples(0.02):
        return None  # a filter rings at the cut
    # A processor also does the same twice to a sound that recurs. But then the first time is wrong too.
    source, width = error[start - lag : min(start, stop - lag)], stop - start
    sides = error[max(start - width, 0) : start], error[stop : stop + width]
    if 3 * width > np.count_nonzero(fit.trusted) or np.mean(misfit[start:stop] ** 2) > MISFIT_SHARE * np.var(
        heard[start:stop]
    ):
        return None
    worst = max(dot(z, z) / len(z) for z in (misfit[start:stop], source, *sides) if len(z))
    return (start, stop, lag) if worst < MISFIT_SHARE * np.mean(error[start:stop] ** 2) else None


def _nearest_match(samples: Floats, start: int, stop: int, furthest: int) -> int:
    """How far back the stretch is found with least error; 0 if there is no room."""
    first = max(start - furthest, 0)
    if (count := start - first - SHORTEST_SAMPLES) <= 0:
        return 0
    past, size = samples[first:stop], fast_length(stop - first)
    matched = np.fft.irfft(np.fft.rfft(past, size) * np.fft.rfft(samples[start:stop], size).conj(), size)[:count]
    energy = np.r_[0, np.cumsum(past**2)]
    errors = energy[stop - start :][:count] - energy[:count] - 2 * matched
    return start - first - int(np.flatnonzero(errors <= errors.min() + 1e-9 * energy[-1])[-1])
