"""Clicks: a few samples whose error towers over the error on both sides."""

from __future__ import annotations

import numpy as np

from ... import wording
from ...dsp.arrays import Floats, cell_means, rms_of, runs
from ...dsp.decibels import amplitude_db
from ...glitches.periods import even_spacing
from ..fitting.fit import LOUDEST_NOISE, MOST_LISTED, Effect, Fit
from .blocks import block_finding

LONGEST_SECONDS = 0.006
LONGEST_IN_RESIDUE = 0.0003  # a clink in real noise rings for longer
QUIET_SHARE = 1e-3  # of the signal's power: a louder rest may be real noise
BRIEF_SAMPLES = 8  # no filter or sound rings for so short a time
SURROUND_SECONDS = 0.02
TOWER = 9.0  # the peak over the surrounding RMS; Gaussian noise reaches 5.5 in an hour
TOWER_IN_RESIDUE = 14.0  # where real noise or a codec makes the error spiky anyway
STEADY_SPREAD = 6.0  # the error's power in the loudest twentieth of the clip, over its median
OVER_OWN = 2.5  # a processor's error follows the signal, so it peaks where the reference does
SHOWN = 0.4  # the output's sharpest bend, against the error's
RINGING = 2.0  # of the signal's peak: how far a filter or a compressor may err at a cut
RINGING_IN_COPY = 0.1  # and a filter that leaves a tone as it is
ONSET = 2.0  # the reference's peak, over its peak just before
MOST_EXAMINED = 200


def clicks(fit: Fit) -> Effect | None:
    error = np.abs(fit.residual)
    cell = max(8, fit.clock.samples(0.001))
    cells = cell_means(error**2, cell)
    usual, high, highest = np.quantile(cells, [0.5, 0.95, 0.99])
    steady = bool(high < STEADY_SPREAD * usual + fit.floor_power and usual <= LOUDEST_NOISE * fit.signal_power)
    chance = TOWER * usual**0.5 if steady else TOWER_IN_RESIDUE * np.minimum(cells, highest).mean() ** 0.5
    suspects = runs((error > 0.6 * chance) & fit.beyond_rounding(error, fit.expected), bridge=2 * cell)
    suspects = sorted(suspects, key=lambda run: -error[run[0] : run[1]].max())[:MOST_EXAMINED]
    longest = LONGEST_SECONDS if steady and usual <= QUIET_SHARE * fit.signal_power else LONGEST_IN_RESIDUE
    spans = {span for run in suspects if (span := _click(fit, error, *run, steady))}
    found = sorted(
        (start, stop) for start, stop in spans if stop - start <= max(BRIEF_SAMPLES, fit.clock.samples(longest))
    )
    if not found:
        return None
    ruins = fit.covered([(start, stop + cell) for start, stop in found], cell)
    findings, single = [], found
    if period := even_spacing([start for start, _ in found]):
        findings.append(block_finding(period, "a click", fit.clock.sr))
        phase = np.argmax(np.bincount([start % period for start, _ in found]))
        single = [span for span in found if cell < (span[0] - phase) % period < period - cell]
    single = sorted(single, key=lambda span: -error[slice(*span)].max())
    for start, stop in single[: 1 if len(single) > MOST_LISTED else None]:
        name = "transient at the start" if fit.clock.origin + start < cell else f"click at {fit.clock.moment(start)}"
        peak_db = amplitude_db(error[start:stop].max())
        message = f"{name} ({wording.count(stop - start, 'sample')} long, peak {peak_db:.0f} dBFS)"
        if len(single) > MOST_LISTED:
            message += f", the largest of {len(single)}"
        findings.append(fit.clock.local("click", message, start, stop, (stop - start) / (fit.clock.sr or 1)))
    # A click may hold anything, so a long one costs more than a repeat or a dropout that says what it holds.
    parameters = sum(2.5 + (stop - start) / 16 for start, stop in found)
    return Effect(tuple(findings), fit.residual * fit.covered(found), parameters, ruins=ruins, least_share=0)


def _click(fit: Fit, error: Floats, start: int, stop: int, steady: bool) -> tuple[int, int] | None:
    peak, tower = error[start:stop].max(), TOWER if steady else TOWER_IN_RESIDUE
    strong = start + np.flatnonzero(error[start:stop] > 0.15 * peak)
    start, stop = int(strong[0]), int(strong[-1]) + 1
    if (
        stop - start > max(BRIEF_SAMPLES, fit.clock.samples(0.002))
        and not fit.is_exact
        and peak < np.abs(fit.expected).max()
    ):
        return None
    guard, reach = (
        max(4, fit.clock.samples(0.001 if steady else LONGEST_IN_RESIDUE)),
        fit.clock.samples(SURROUND_SECONDS),
    )
    before, after = error[: max(start - guard, 0)][::-1], error[stop + guard :]
    wide, close = (max(rms_of(side[:width]) for side in (before, after)) for width in (reach, reach // 8))
    if peak < tower * max(wide, 0.7 * close):
        return None
    around = slice(max(start - reach, 0), stop + reach)
    own, floor = max(1, abs(fit.gain)) * fit.model[around], fit.floor_power**0.5
    for values in (np.abs(own), np.abs(np.diff(own, prepend=own[0]))):
        usual = rms_of(np.sort(values)[: len(values) * 49 // 50])  # without the reference's own clicks
        if peak < OVER_OWN * values.max() * min((wide + floor) / (usual + floor), 1):
            return None
    # A low-pass errs at the reference's own edges, where the output has none.
    bends = [np.abs(np.diff(z[max(start - 2, 0) : stop + 2], 2)).max(initial=0) for z in (fit.observed, fit.residual)]
    if bends[0] < SHOWN * bends[1]:
        return None
    return (start, stop) if peak > _ringing(fit, start, stop, guard, reach) else None


def _ringing(fit: Fit, start: int, stop: int, guard: int, reach: int) -> float:
    """How far a processor may err here: at a cut, at an onset, or beside what another cause ruins."""
    near, model = (
        slice(max(start - 4 * guard, 0), stop + 4 * guard),
        np.abs(fit.model[max(start - reach, 0) : stop + reach]),
    )
    at_cut = start < reach or stop > len(fit.model) - reach or not fit.trusted[near].all()
    if fit.is_exact and abs(fit.gain - 1) < 1e-3 and stop - start <= BRIEF_SAMPLES:
        return RINGING_IN_COPY * model.max() if at_cut else 0.0
    earlier = np.abs(fit.model[max(start - reach, 0) : near.start]).max(initial=0)
    at_onset = not fit.is_exact and np.abs(fit.model[near]).max() > ONSET * earlier
    return float(max(1, abs(fit.gain)) * model.max() * (RINGING if at_cut else at_onset))
