"""A stretch that plays earlier audio again, in place of its own."""

from __future__ import annotations

import numpy as np

from ... import finding_of
from ...audio.resampling import delayed
from ...dsp.arrays import Floats, best_stretch, cell_means, dot, runs
from ...dsp.correlation import cross_correlation
from ...dsp.frames import fast_length
from ...glitches.listing import few_or_first
from ..fitting.evidence import CLEAR_ODDS
from ..fitting.fit import Effect, Fit

SHORTEST_COPY_SAMPLES = 32  # Fewer samples of a smooth signal match somewhere by chance.
LONGEST_BUFFER_SECONDS = 2.0
MOST_REPEATS = 16
COPY_MISFIT_SHARE = 0.05  # The earlier audio may leave this share of the error, and as much may lie beside it.


def repeats(fit: Fit) -> Effect | None:
    error, found = fit.residual.copy(), list[tuple[int, int, int]]()
    while len(found) < MOST_REPEATS and (repeat := _largest_repeat(fit, error)):
        found.append(repeat)
        error[repeat[0] : repeat[1]] = 0
    if not found:
        return None
    named = [finding_of.repeat(lag, fit.clock.place(start, stop)) for start, stop, lag in found]
    findings = few_or_first(named, "largest")
    ruins = fit.covered([repeat[:2] for repeat in found], 0 if fit.is_exact else fit.clock.samples(0.002))
    return Effect(tuple(findings), fit.residual - error, 3 * len(found), ruins=ruins)


def _largest_repeat(fit: Fit, error: Floats) -> tuple[int, int, int] | None:
    """Its start, its stop, and how far back it reads."""
    cells = cell_means(error**2, SHORTEST_COPY_SAMPLES)
    if cells.max() < fit.floor_power / COPY_MISFIT_SHARE or np.median(cells) > COPY_MISFIT_SHARE * cells.max():
        return None
    bursts = runs(cells > 0.1 * cells.max(), bridge=4)
    start, stop = (SHORTEST_COPY_SAMPLES * edge for edge in max(bursts, key=lambda run: cells[slice(*run)].sum()))
    heard, trim = fit.observed - fit.added("tone"), min((stop - start) // 4, SHORTEST_COPY_SAMPLES)
    start, stop = start + trim, min(stop - trim, len(heard))
    if stop <= start or not (lag := _nearest_match(heard, start, stop, fit.clock.samples(LONGEST_BUFFER_SECONDS))):
        return None
    misfit = (heard - delayed(heard, lag, len(heard))) * fit.trusted
    start, stop = best_stretch(error**2 - misfit**2)
    if (
        stop - start < SHORTEST_COPY_SAMPLES
        or start < lag
        or fit.may_ring(start, stop)
        or not np.ptp(heard[start:stop])
    ):
        return None
    width, wrong = stop - start, np.mean(error[start:stop] ** 2)
    # Playing a sound again changes nothing where it recurs in the reference, as a tone or a loop does.
    change = fit.gain * (fit.model[start:stop] - fit.model[start - lag : stop - lag])
    is_new = CLEAR_ODDS * np.mean(change**2) > wrong and 3 * width <= np.count_nonzero(fit.trusted)
    is_like = np.mean(misfit[start:stop] ** 2) <= COPY_MISFIT_SHARE * np.var(heard[start:stop])
    # What is played again was right the first time, and so is the audio on both sides.
    source, before = error[start - lag : min(start, stop - lag)], error[max(start - width, 0) : start]
    worst = max(dot(z, z) / len(z) for z in (misfit[start:stop], source, before, error[stop : stop + width]) if len(z))
    return (start, stop, lag) if is_new and is_like and worst < COPY_MISFIT_SHARE * wrong else None


def _nearest_match(samples: Floats, start: int, stop: int, furthest: int) -> int:
    """How far back the stretch is found with least error; 0 if there is no room."""
    first = max(start - furthest, 0)
    if (count := start - first - SHORTEST_COPY_SAMPLES) <= 0:
        return 0
    past, size = samples[first:stop], fast_length(stop - first)
    matched = cross_correlation(samples[start:stop], past, size)[:count]
    energy = np.r_[0, np.cumsum(past**2)]
    errors = energy[stop - start :][:count] - energy[:count] - 2 * matched
    return start - first - int(np.flatnonzero(errors <= errors.min() + 1e-9 * energy[-1])[-1])
