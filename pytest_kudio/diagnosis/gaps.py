"""Dropouts, and silence that lasts to the end."""

from __future__ import annotations

import numpy as np

from .. import wording
from ..audio.spectra import cell_means, runs
from ..audio.track import Floats, dot
from ..findings import Finding
from .blocks import block_finding, even_spacing
from .fit import MOST_LISTED, Effect, Fit
from .scene import Clock

FLAT_SHARE = 1e-6  # of the mean step between samples
SHORTEST_SECONDS = 0.0005  # a shorter gap is heard as a click
GATED_SHARE = 10 ** (-22 / 10)  # a noise gate may empty what is this far under the clip's level


def gaps(fit: Fit) -> Effect | None:
    flat = _flat_gaps(fit)
    found = flat if fit.of_sweep else sorted(flat + _faint_gaps(fit, flat))
    if not found:
        return None
    clock, margin, findings = fit.clock, fit.clock.samples(0.002), []
    ruins = fit.covered(found, margin)
    if _is_gated(fit, found):
        message = f"the quiet passages are muted, as by a noise gate, first at {clock.moment(found[0][0])}"
        return Effect((clock.local("unexplained", message, *found[0]),), ruins=ruins)
    start, stop = found[-1]
    if np.count_nonzero(fit.known[stop:]) < margin and not even_spacing([start for start, _ in found]):
        found.pop()
        message = f"silent from {clock.moment(start)} to the end"
        findings.append(clock.local("silence", message, start, len(fit.observed), clock.seconds(start)))
    return Effect((*findings, *dropout_findings(found, clock)), ruins=ruins)


def _flat_gaps(fit: Fit) -> list[tuple[int, int]]:
    """The output holds one value while the reference moves."""
    observed, shortest = fit.observed, max(6, fit.clock.samples(SHORTEST_SECONDS))
    if len(observed) < shortest:
        return []
    steps = np.abs(np.diff(observed))
    # A filter after the gap never quite reaches zero; but neither does a sweep in a stopband.
    ripple = 0 if fit.of_sweep else FLAT_SHARE * steps.mean()
    flat = [(start, stop + 1) for start, stop in runs(steps <= ripple, shortest=shortest - 1)]
    if not flat:
        return []
    resolution = steps.min(where=steps > ripple, initial=steps.max())
    background = _background(fit.residual**2 * ~fit.covered(flat), fit.clock.samples(0.005))
    floor = max(_least_loss(fit, background), resolution**2)
    centre = np.median(observed[::5])
    rail = 0.7 * min(abs(np.quantile(observed[::5], [0.001, 0.999]) - centre))
    found = []
    for start, stop in flat:
        due, held = fit.expected[start:stop][fit.known[start:stop]], observed[start]
        if len(due) < shortest or np.mean((due - held) ** 2) <= floor:
            continue
        clipped = abs(held - centre) > rail > 0 and np.mean((due - held) * np.sign(held - centre) > -0.3 * rail) > 0.9
        if (
            not clipped
            and fit.gain**2 * np.var(fit.model[start:stop]) > (0.02 if stop - start < 20 * shortest else 1) * floor
        ):
            found.append((_onset(fit, start + int(np.argmax(fit.known[start:stop])), stop), stop))
    return found


def _onset(fit: Fit, start: int, stop: int) -> int:
    """Where the signal left, if a filter rang on for a while after that."""
    if fit.observed[start] == fit.observed[min(start + 5, stop - 1)]:
        return start
    span = slice(max(start - fit.clock.samples(0.2), 0), start + 1)
    evidence = (fit.observed[span] - fit.expected[span]) ** 2 - (fit.observed[span] - fit.observed[start]) ** 2
    return start - int(np.argmax(np.cumsum(evidence[::-1])))


def _least_loss(fit: Fit, background: float) -> float:
    """The power that must be missing. In a copy any loss counts; a processor may drop what is faint."""
    if background > 1e-4 * fit.signal_power:
        return max(GATED_SHARE * fit.signal_power, 4 * fit.rounding_power)
    return 4 * fit.rounding_power + (0 if fit.is_exact else 1e-3 * fit.signal_power)


def _faint_gaps(fit: Fit, flat: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The signal vanishes abruptly, under noise or a filter that keeps the output from being flat."""
    cell = max(8, fit.clock.samples(0.001))
    trusted = fit.trusted & ~fit.covered(flat, 2 * cell)
    due, error = (fit.expected - fit.added("dc_offset", "tone")) * trusted, fit.residual * trusted
    heard = due + error
    as_due, as_gone = cell_means(error**2, cell), cell_means(heard**2, cell)
    background = _background(np.minimum(as_gone, as_due), 5) + fit.rounding_power
    gone = (as_gone < 0.15 * as_due) & (as_due > 8 * background)
    judged = cell_means(trusted, cell) >= 0.5
    present = ((as_due < as_gone) & (as_gone > 4 * background)) | ~judged
    counts, found = np.r_[0, np.cumsum(gone)], []
    # A filter's ringing agrees with the reference now and then, so short agreements are bridged.
    for first, last in runs(~present, bridge=1):
        if counts[last] - counts[first] < 2:
            continue
        start, stop = _edges(error, heard, first * cell, last * cell, cell)
        lost = np.mean(due[start:stop] ** 2) if stop - start >= 2 * cell else 0
        if lost < max(15 * background, _least_loss(fit, background)) or np.var(due[start:stop]) < 0.02 * lost:
            continue
        others = np.delete(as_due * ~gone if stop - start > 100 * cell else as_due, slice(first, last + 1))
        inside = float(np.median(as_gone[start // cell : stop // cell]))
        sides = [slice(max(start - 8 * cell, 0), max(start - cell, 0)), slice(stop + cell, stop + 8 * cell)]
        energies = [[dot(z[side], z[side]) for z in (error, due, heard)] for side in sides]
        # A denoiser or a codec fades. A dropout has the signal right up to its edges.
        intact = all(wrong <= 0.1 * right + 20 * cell * background for wrong, right, _ in energies)
        abrupt = all(there >= 0.3 * right for _, right, there in energies)
        # They also lose a little in many places, and leave some of it. A dropout stands alone, and leaves noise.
        usual = float(np.quantile(others, 0.97)) if len(others) else lost
        alone = usual < 0.25 * lost and background < 0.05 * fit.signal_power
        ringing = 0.15 if usual < 0.02 * lost and stop - start < 30 * cell else 0.005
        is_gap = (alone and intact and inside < ringing * lost + 2.5 * background) or (abrupt and inside < 3e-4 * lost)
        if is_gap and start > 10 * cell:  # a filter or a codec starts from silence
            to_the_end = not present[last:][judged[last:]].any()
            found.append((start, len(due) if to_the_end and last >= len(present) - 1 else stop))
    return found


def _is_gated(fit: Fit, found: list[tuple[int, int]]) -> bool:
    """A gate empties the quiet passages, nearly all of them and nothing else."""
    cell = fit.clock.samples(0.02)
    levels, shares = cell_means(fit.model**2, cell), cell_means(fit.covered(found), cell)
    muted = levels[shares > 0.9]
    if len(muted) < 3 or muted.max() > (0.3 if len(found) > 1 else 0.02) * levels.mean():
        return False
    spared = (shares == 0) & (levels < np.median(muted)) & (fit.gain**2 * levels > 4 * fit.rounding_power)
    heard = cell_means(fit.observed**2, cell) > 0.1 * fit.gain**2 * levels
    return bool(np.count_nonzero(spared & heard) < 0.2 * len(muted))


def _edges(error: Floats, heard: Floats, start: int, stop: int, cell: int) -> tuple[int, int]:
    """The stretch that silence explains best."""
    start, stop = max(start - cell, 0), stop + cell
    evidence = np.r_[0, np.cumsum(error[start:stop] ** 2 - heard[start:stop] ** 2)]
    end = int(np.argmax(evidence - np.minimum.accumulate(evidence)))
    return start + end - int(np.argmin(evidence[end::-1])), start + end


def _background(power: Floats, cell: int) -> float:
    cells = cell_means(power, cell)
    return float(np.median(cells[cells > 0])) if cells.any() else 0.0


def dropout_findings(gaps: list[tuple[int, int]], clock: Clock) -> list[Finding]:
    """One for each gap, or one for all where they are many. Evenly spaced gaps are block edges."""
    period = even_spacing([start for start, _ in gaps])
    if period:
        width = int(np.median([stop - start for start, stop in gaps]))
        return [block_finding(period, f"a gap of {wording.count(width, 'sample')}", clock.sr)]
    findings = []
    for start, stop in gaps if len(gaps) <= MOST_LISTED else [max(gaps, key=lambda gap: gap[1] - gap[0])]:
        message = f"{wording.duration(stop - start, clock.sr)} dropout at {clock.moment(start)}"
        if len(gaps) > MOST_LISTED:
            message += f", the longest of {len(gaps)} from {clock.moment(gaps[0][0])} on"
        findings.append(clock.local("dropout", message, start, stop, (stop - start) / (clock.sr or 1)))
    return findings
