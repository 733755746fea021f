"""Samples that are lost, inserted or played at another speed: saying what the time map shows, and undoing it."""

from __future__ import annotations

import math

import numpy as np

from ... import finding_of, wording
from ...alignment.findings import map_findings
from ...alignment.fits import best_match
from ...alignment.identity import CLOSE_CORRELATION, MIN_CORRELATION
from ...alignment.time_map.model import TimeMap
from ...alignment.time_map.sampled import sampled_map
from ...alignment.time_map.stairs import EDGE_SAMPLES, stairs_map
from ...audio.resampling import delayed
from ...audio.track import Track, correlation
from ...dsp.arrays import TINY, Floats, dot
from ...dsp.frames import hann
from ...findings import Finding
from ...glitches.periods import even_spacing
from ..fitting.evidence import CLEAR_ODDS, SLIVER_SHARE
from ..scene import LEVEL_SECONDS, Scene
from ..unlike.pitch import LEVEL_RIPPLE, is_retuned
from ..unlike.takes import pace_findings

RESAMPLED_BANDWIDTH = 0.42  # Resamplers agree up to this frequency, in cycles per sample.
RINGING_SECONDS = 0.004  # Whatever rings this close to a joint belongs to the splice.


def moved_samples(scene: Scene) -> None:
    loudest = scene.loudest()
    misfits = {loudest: 0.0}
    if len(scene.model) == scene.channels:
        sounding = [k for k in range(scene.channels) if scene.known[k].any() and not Track(scene.observed[k]).silent]
        misfits |= {index: 1 - scene.alignment(index, index).correlation for index in sounding}
    worst = max(misfits, key=misfits.__getitem__)
    for output in (loudest, worst) if misfits[worst] > CLEAR_ODDS * misfits[loudest] else (loudest,):
        y, (first, *others) = scene.observed[output], scene.likely_sources(output)
        # Where no channel fits as it is, the likeliest source is a guess.
        for source in [first, *others[:1]] if scene.alignment(first, output).correlation < MIN_CORRELATION else [first]:
            x, direct = scene.model[source], scene.alignment(source, output)
            if found := stairs_map(x, y, direct):
                # Stairs do not show which block edge is the first, so they take up any delay that was not expected.
                lag = round(scene.expected.nearest(0))
                _undo(scene, found, lag, output, misfits, [_stairs_finding(found, scene)], EDGE_SAMPLES)
                scene.natural_end = len(y) - lag  # The last block may have its jump or not.
                return
            if (found := sampled_map(x, y, direct)) and not _has_rival(scene, x, y, found):
                findings, line = map_findings(found, scene.clock, scene.reference_length), found.pieces[0].line
                # A speed that also held in the skipped silence has moved the first sound, and that is no delay.
                first_lag = min(line.lag, line.lag - (line.ratio - 1) * scene.skipped, key=abs)
                _undo(scene, found, first_lag, output, misfits, findings, scene.clock.samples(RINGING_SECONDS))
                return


def _has_rival(scene: Scene, x: Floats, y: Floats, found: TimeMap) -> bool:
    """A new pitch passes for a speed, and the grains of a time stretcher or an echo of a tone for splices."""
    if is_retuned(x, y, found.pieces[0].line.ratio, scene.clock.sr) or _is_echo_of_tone(x, y, found, scene):
        return True
    if sum(jump != 0 for _, jump in found.joints()) <= 1:  # A single jump is no row.
        return False
    is_exact = correlation(Track(found.apply(x, len(y))), Track(y)) > CLOSE_CORRELATION
    return not is_exact and bool(pace_findings(Track(x), Track(y), scene))


def _is_echo_of_tone(x: Floats, y: Floats, found: TimeMap, scene: Scene) -> bool:
    """Two lags of a steady sine add up to a third. But they also change its level, and a splice does not."""
    step, cut = scene.clock.samples(LEVEL_SECONDS), found.pieces[-1].start
    if len(found.pieces) < 2 or len(x) < 4 * step:
        return False
    # Only in a sine is each sample a fixed multiple of the sum of the two that lie a step before and after it.
    middle, around = x[step:-step], x[: -2 * step] + x[2 * step :]
    left = around - dot(around, middle) / (dot(middle, middle) + TINY) * middle
    sides = (side[side != 0] for side in (y[: found.pieces[1].start], y[cut:]))
    before, after = (dot(side**2, hann(len(side))) / max(len(side), 1) for side in sides)
    return bool(np.var(left) < SLIVER_SHARE * np.var(x) and abs(after - before) > 2 * LEVEL_RIPPLE * before)


def _undo(
    scene: Scene,
    found: TimeMap,
    lag: float,
    output: int,
    misfits: dict[int, float],
    findings: list[Finding],
    margin: int,
) -> None:
    """Move the model as the map does, but for `lag`, which is left to be read as a delay."""
    undelayed = found.shifted(0, -lag)
    end = undelayed.pieces[-1].line.place(len(scene.model[0]))
    models = [undelayed.apply(model, max(math.floor(end + 0.5), 1)) for model in scene.model]
    unmoved = [
        index
        for index, misfit in misfits.items()
        if index != output and 1 - best_match(models[index], scene.observed[index])[0] > CLEAR_ODDS * misfit
    ]
    if unmoved:
        models = [old if k in unmoved else delayed(models[k], 0, len(old)) for k, old in enumerate(scene.model)]
        findings = [f.on_channel(k, scene.channels) for k in misfits if k not in unmoved for f in findings]
    else:
        scene.natural_end = end
    away = found.away_from_joints(len(scene.observed[0]), margin)
    scene.model, scene.known = models, [known if k in unmoved else known & away for k, known in enumerate(scene.known)]
    if ratios := [piece.line.ratio for piece in found.pieces if piece.line.ratio != 1]:
        scene.bandwidth = RESAMPLED_BANDWIDTH * min(1, 1 / max(ratios))
        scene.interpolated, scene.stretch = True, ratios[0]
    scene.report(*findings)


def _stairs_finding(found: TimeMap, scene: Scene) -> Finding:
    joints = found.joints()
    jumps, ends = [jump for _, jump in joints], [piece.start + max(jump, 0) for piece, jump in joints]
    if period := even_spacing(ends):
        jump = max(jumps, key=jumps.count)
        what = f"a gap of {jump} inserted samples" if jump > 0 else f"{wording.count(-jump, 'sample')} lost"
        return finding_of.block_edges(period, scene.clock.sr, what)
    splice = finding_of.splice(sum(jumps), scene.clock.place(joints[0][0].start, ends[-1]), is_located=False)
    return splice.adding(f"in {wording.count(len(joints), 'piece')}")
