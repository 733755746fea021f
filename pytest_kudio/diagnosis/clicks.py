"""Clicks: a few samples whose error towers over the error on both sides."""

from __future__ import annotations

import numpy as np

from .. import wording
from ..audio.spectra import cell_means, runs
from ..audio.track import Floats, amplitude_db
from .blocks import block_finding, even_spacing
from .fit import MOST_LISTED, Effect, Fit

LONGEST_SECONDS = 0.006
LONGEST_IN_RESIDUE = 0.0003  # a clink in real noise rings for longer
SURROUND_SECONDS = 0.02
TOWER = 9.0  # the peak over the surrounding RMS; Gaussian noise reaches 5.5 in an hour
TOWER_IN_RESIDUE = 14.0  # where real noise or a codec makes the error spiky anyway
MOST_EXAMINED = 200


def clicks(fit: Fit) -> Effect | None:
    error = np.abs(fit.residual)
    cell = max(8, fit.clock.samples(0.001))
    cells = cell_means(error**2, cell)
    usual = float(np.median(cells))
    steady = float(np.quantile(cells, 0.95)) < 6 * usual + fit.rounding_power + 1e-5 * fit.signal_power
    rest = usual if steady else float(np.minimum(cells, np.quantile(cells, 0.99)).mean())
    tower = TOWER if steady else TOWER_IN_RESIDUE
    suspects = runs((error > 0.6 * tower * rest**0.5) & fit.beyond_rounding(error, fit.expected), bridge=2 * cell)
    suspects = sorted(suspects, key=lambda run: -error[run[0] : run[1]].max())[:MOST_EXAMINED]
    found = sorted({span for run in suspects if (span := _click(fit, error, *run, rest, steady))})
    if not found:
        return None
    ruins = fit.covered([(start, stop + cell) for start, stop in found], cell)
    if period := even_spacing([start for start, _ in found]):
        return Effect((block_finding(period, "a click", fit.clock.sr),), ruins=ruins)
    findings = []
    by_size = sorted(found, key=lambda span: -error[slice(*span)].max())
    for start, stop in by_size[: 1 if len(found) > MOST_LISTED else None]:
        name = "transient at the start" if fit.clock.origin + start < cell else f"click at {fit.clock.moment(start)}"
        size = f"{wording.count(stop - start, 'sample')} long, peak {amplitude_db(error[start:stop].max()):.0f} dBFS"
        others = f", the largest of {len(found)}" if len(found) > MOST_LISTED else ""
        findings.append(
            fit.clock.local("click", f"{name} ({size}){others}", start, stop, (stop - start) / (fit.clock.sr or 1))
        )
    return Effect(tuple(findings), ruins=ruins)


def _click(fit: Fit, error: Floats, start: int, stop: int, rest: float, steady: bool) -> tuple[int, int] | None:
    peak, tower = error[start:stop].max(), TOWER if steady else TOWER_IN_RESIDUE
    strong = start + np.flatnonzero(error[start:stop] > 0.15 * peak)
    start, stop = int(strong[0]), int(strong[-1]) + 1
    if stop - start > (fit.clock.samples(LONGEST_SECONDS) if steady else max(8, fit.clock.samples(LONGEST_IN_RESIDUE))):
        return None
    guard, reach = max(4, fit.clock.samples(0.001 if steady else 0.0003)), fit.clock.samples(SURROUND_SECONDS)
    for width in (reach, reach // 8):
        for side in (
            error[max(start - guard - width, 0) : max(start - guard, 0)],
            error[stop + guard :][:width],
        ):
            if len(side) and peak < tower * np.sqrt(np.mean(side**2)) * (1 if width == reach else 0.7):
                return None
    near = slice(max(start - 8 * guard, 0), stop + 8 * guard)
    is_cut = start < reach or stop > len(error) - reach or not fit.known[near].all()
    # Filters ring at a cut, and what another cause ruins has ragged edges.
    level = np.abs(fit.expected[max(start - reach, 0) : stop + reach]).max()
    untouched = np.abs(fit.model[max(start - reach, 0) : stop + reach]).max()
    if is_cut and not (fit.is_exact and steady) and peak < max(2 * level, untouched) + fit.signal_power**0.5:
        return None
    touches_ruin = not (fit.trusted == fit.known)[max(start - guard, 0) : stop + guard].all()
    if (touches_ruin and peak < 0.1 * level) or (not fit.is_exact and stop - start > 2 * guard and peak < level):
        return None
    # A codec or a compressor errs most at the reference's own transients.
    if (
        not steady
        and rest > 0.003 * fit.signal_power
        and peak < 1.2 * np.abs(np.diff(fit.expected[near])).max(initial=0)
    ):
        return None
    # A fitted filter errs at the reference's own clicks, where the output has none.
    if not fit.is_exact and np.abs(np.diff(fit.observed[near], 2)).max(initial=0) < 0.2 * np.abs(
        np.diff(fit.residual[near], 2)
    ).max(initial=0):
        return None
    # A distortion errs most at the peaks, where a click would show in the output itself.
    if rest > 0.003 * fit.signal_power and np.abs(fit.observed[start:stop]).max() < 0.5 * peak:
        return None
    return start, stop
