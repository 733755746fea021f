"""Clicks: a few samples whose error towers over the error on both sides."""

from __future__ import annotations

import numpy as np

from ... import finding_of
from ...dsp.arrays import Floats, cell_means, rms_of, runs
from ...dsp.decibels import amplitude_db
from ...glitches.listing import few_or_first
from ...glitches.periods import even_spacing
from ..fitting.fit import LOUDEST_NOISE, Effect, Fit

LONGEST_CLICK_SECONDS = 0.006
LONGEST_IN_NOISE_SECONDS = 0.0003  # A clink in real noise rings for longer.
QUIET_ERROR_SHARE = 1e-3  # An error over this share of the signal's power may be real noise.
BRIEF_CLICK_SAMPLES = 8  # No filter or sound rings for so short a time.
SURROUND_SECONDS = 0.02
CLICK_TOWER = 9.0  # A click peaks this many times over the RMS around it. Gaussian noise reaches 5.5 in an hour.
TOWER_IN_NOISE = 14.0  # Real noise or a codec makes the error spiky anyway.
STEADY_SPREAD = 6.0  # In a steady error, the loudest twentieth has less than this times the median power.
OVER_OWN = 2.5  # A processor's error peaks where the reference does, so a click must exceed that by this factor.
SHOWN_SHARE = 0.4  # The output itself must bend by this share of the error's sharpest bend.
CUT_RINGING = 2.0  # At a cut, a filter or a compressor may err by this many times the signal's peak.
RINGING_IN_COPY = 0.1  # A filter that leaves a tone as it is errs by less.
ONSET_RATIO = 2.0  # At an onset, the reference's peak grows by this factor.
MOST_CLICKS = 200


def clicks(fit: Fit) -> Effect | None:
    error = np.abs(fit.residual)
    cell = max(8, fit.clock.samples(0.001))
    cells = cell_means(error**2, cell)
    usual, high, highest = np.quantile(cells, [0.5, 0.95, 0.99])
    steady = bool(high < STEADY_SPREAD * usual + fit.floor_power and usual <= LOUDEST_NOISE * fit.signal_power)
    chance = CLICK_TOWER * usual**0.5 if steady else TOWER_IN_NOISE * np.minimum(cells, highest).mean() ** 0.5
    suspects = runs((error > 0.6 * chance) & fit.beyond_rounding(error, fit.expected), bridge=2 * cell)
    suspects = sorted(suspects, key=lambda run: -error[run[0] : run[1]].max())[:MOST_CLICKS]
    longest = (
        LONGEST_CLICK_SECONDS if steady and usual <= QUIET_ERROR_SHARE * fit.signal_power else LONGEST_IN_NOISE_SECONDS
    )
    spans = {span for run in suspects if (span := _click(fit, error, *run, steady))}
    found = sorted(
        (start, stop) for start, stop in spans if stop - start <= max(BRIEF_CLICK_SAMPLES, fit.clock.samples(longest))
    )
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
    is_long = stop - start > max(BRIEF_CLICK_SAMPLES, fit.clock.samples(0.002))
    if is_long and not fit.is_exact and peak < np.abs(fit.expected).max():
        return None
    guard = max(4, fit.clock.samples(0.001 if steady else LONGEST_IN_NOISE_SECONDS))
    reach = fit.clock.samples(SURROUND_SECONDS)
    before, after = error[: max(start - guard, 0)][::-1], error[stop + guard :]
    wide, close = (max(rms_of(side[:width]) for side in (before, after)) for width in (reach, reach // 8))
    if peak < tower * max(wide, 0.7 * close):
        return None
    around = slice(max(start - reach, 0), stop + reach)
    own, floor = max(1, abs(fit.gain)) * fit.model[around], fit.floor_power**0.5
    for values in (np.abs(own), np.abs(np.diff(own, prepend=own[0]))):
        usual = rms_of(np.sort(values)[: len(values) * 49 // 50])  # This leaves out the reference's own clicks.
        if peak < OVER_OWN * values.max() * min((wide + floor) / (usual + floor), 1):
            return None
    # A low-pass errs at the reference's own edges, where the output has none.
    bends = [np.abs(np.diff(z[max(start - 2, 0) : stop + 2], 2)).max(initial=0) for z in (fit.observed, fit.residual)]
    if bends[0] < SHOWN_SHARE * bends[1]:
        return None
    return (start, stop) if peak > _ringing(fit, start, stop, guard, reach) else None


def _ringing(fit: Fit, start: int, stop: int, guard: int, reach: int) -> float:
    """How far a processor may err here: at a cut, at an onset, or beside what another cause ruins."""
    near = slice(max(start - 4 * guard, 0), stop + 4 * guard)
    model = np.abs(fit.model[max(start - reach, 0) : stop + reach])
    at_cut = start < reach or stop > len(fit.model) - reach or not fit.trusted[near].all()
    if fit.is_exact and abs(fit.gain - 1) < 1e-3 and stop - start <= BRIEF_CLICK_SAMPLES:
        return RINGING_IN_COPY * model.max() if at_cut else 0.0
    earlier = np.abs(fit.model[max(start - reach, 0) : near.start]).max(initial=0)
    at_onset = not fit.is_exact and np.abs(fit.model[near]).max() > ONSET_RATIO * earlier
    return float(max(1, abs(fit.gain)) * model.max() * (CUT_RINGING if at_cut else at_onset))
