"""Clicks: a few samples whose error towers over the error on both sides."""

from __future__ import annotations

import numpy as np

from ... import finding_of
from ...dsp.arrays import Floats, cell_means, rms_of, runs
from ...dsp.decibels import amplitude_db
from ...glitches.listing import few_or_first
from ...glitches.periods import even_spacing
from ..fitting.fit import BRIEF_SECONDS, LOUDEST_NOISE, Effect, Fit
from ..fitting.healthy import QUIET_ERROR_SHARE, explains_burst
from ..scene import LEVEL_SECONDS

LONGEST_CLICK_SECONDS = 0.006
LONGEST_IN_NOISE_SECONDS = 0.0003  # A clink in real noise rings for longer.
BRIEF_CLICK_SAMPLES = 8  # No filter or sound rings for so short a time.
CLICK_TOWER = 9.0  # A click peaks this many times over the RMS around it. Gaussian noise reaches 5.5 in an hour.
TOWER_IN_NOISE = 14.0  # Real noise or a codec makes the error spiky anyway.
STEADY_SPREAD = 6.0  # In a steady error, the loudest twentieth has less than this times the median power.
MOST_CLICKS = 200


def clicks(fit: Fit) -> Effect | None:
    error = np.abs(fit.residual)
    cell = fit.brief_samples
    cells = cell_means(error**2, cell)
    usual, high, highest = np.quantile(cells, [0.5, 0.95, 0.99])
    steady = bool(high < STEADY_SPREAD * usual + fit.floor_power and usual <= LOUDEST_NOISE * fit.signal_power)
    chance = CLICK_TOWER * usual**0.5 if steady else TOWER_IN_NOISE * np.minimum(cells, highest).mean() ** 0.5
    suspects = runs((error > 0.6 * chance) & fit.beyond_rounding(error, fit.expected), bridge=2 * cell)
    suspects = sorted(suspects, key=lambda run: -error[run[0] : run[1]].max())[:MOST_CLICKS]
    is_quiet = steady and usual <= QUIET_ERROR_SHARE * fit.signal_power
    longest = fit.clock.samples(LONGEST_CLICK_SECONDS if is_quiet else LONGEST_IN_NOISE_SECONDS)
    spans = sorted({span for run in suspects if (span := _click(fit, error, *run, steady))})
    found = [(a, b) for a, b in spans if b - a <= BRIEF_CLICK_SAMPLES or (b - a <= longest and not fit.may_ring(a, b))]
    if not found:
        return None
    ruins = fit.covered([(start, stop + cell) for start, stop in found], cell)
    findings, single = [], found
    if period := even_spacing([start for start, _ in found]):
        findings.append(finding_of.block_edges(period, fit.clock.sr, "a click"))
        phase = np.argmax(np.bincount([start % period for start, _ in found]))
        single = [span for span in found if cell < (span[0] - phase) % period < period - cell]
    peaks = sorted(((amplitude_db(error[start:stop].max()), start, stop) for start, stop in single), reverse=True)
    named = [finding_of.click(fit.clock.place(a, b), peak_db, fit.clock.origin + a < cell) for peak_db, a, b in peaks]
    findings += few_or_first(named, "largest")
    # A click may hold anything, so a long one costs more than a repeat or a dropout that says what it holds.
    parameters = sum(2.5 + (stop - start) / 16 for start, stop in found)
    return Effect(tuple(findings), fit.residual * fit.covered(found), parameters, ruins=ruins)


def _click(fit: Fit, error: Floats, start: int, stop: int, steady: bool) -> tuple[int, int] | None:
    peak, tower = error[start:stop].max(), CLICK_TOWER if steady else TOWER_IN_NOISE
    strong = start + np.flatnonzero(error[start:stop] > 0.15 * peak)
    start, stop = int(strong[0]), int(strong[-1]) + 1
    guard = max(4, fit.clock.samples(BRIEF_SECONDS if steady else LONGEST_IN_NOISE_SECONDS))
    reach = fit.clock.samples(LEVEL_SECONDS)
    before, after = error[: max(start - guard, 0)][::-1], error[stop + guard :]
    wide, close = (max(rms_of(side[:width]) for side in (before, after)) for width in (reach, reach // 8))
    return None if peak < tower * max(wide, 0.7 * close) or explains_burst(fit, start, stop, reach) else (start, stop)
