"""Samples inserted or lost at many block edges: the lag climbs like a staircase."""

from __future__ import annotations

import numpy as np

from ... import wording
from ...audio.resampling import delayed
from ...audio.track import Track, correlation
from ...dsp.arrays import Array, Floats, runs
from ...glitches.periods import EXAMINED_SAMPLES, FEWEST_BLOCKS, even_spacing, find_period, spikiness
from ..linear import best_match
from ..local.blocks import block_finding
from ..scene import Scene
from .speed import stretched

MISFIT_SHARE = 0.2  # of what one delay leaves
MATCHING = 0.9999  # the correlation of a pair whose lag holds
JOINT_SAMPLES = 2  # the edge is known to within this


def uneven_blocks(scene: Scene) -> None:
    output = scene.loudest()
    source = min(output, len(scene.model) - 1)
    x, y, direct = scene.model[source], scene.observed[output], scene.alignment(source, output)
    if direct.correlation > MATCHING:
        return
    for period, phase, jump in _staircases(x, y):
        places, clear = _places(len(y), period, phase, jump)
        places -= best_match(x, np.bincount(places[clear], y[clear]).astype(float))[1]
        inside = (places >= 0) & (places < len(x))
        misfit = 1 - abs(correlation(Track(x[places[clear & inside]]), Track(y[clear & inside])))
        if misfit > MISFIT_SHARE * min(1 - direct.correlation, 0.5) or 2 * np.count_nonzero(inside) < len(y):
            continue
        if abs(jump) > JOINT_SAMPLES or misfit < MISFIT_SHARE * _misfit_as_drift(x, y, period / (period - jump)):
            lag = round(scene.expected.nearest(0))  # the staircase takes up any other delay
            scene.model = [delayed(m.take(places, mode="clip") * inside, -lag, len(y) - lag) for m in scene.model]
            scene.known = [known & clear & inside for known in scene.known]
            scene.natural_end = len(y) - lag
            what = f"{wording.count(abs(jump), 'sample')} lost"
            scene.report(
                block_finding(period, f"a gap of {jump} inserted samples" if jump > 0 else what, scene.clock.sr)
            )
            return


def underruns(scene: Scene) -> None:
    """Many gaps of silence at no period, after each of which the audio goes on where it stopped."""
    if len(scene.model) != scene.channels or scene.alignment(output := scene.loudest(), output).correlation > MATCHING:
        return
    x, y = scene.model[output], scene.observed[output]
    due, heard = np.flatnonzero(x), np.flatnonzero(y)
    count = min(len(due), len(heard))
    due, heard = due[:count], heard[:count]
    joints = np.flatnonzero(added := np.diff(heard - due))
    if len(joints) < FEWEST_BLOCKS or added.min() < 0 or correlation(Track(x[due]), Track(y[heard])) < MATCHING:
        return
    places = np.interp(np.arange(heard[-1] + 1), heard, due).round().astype(int)
    scene.model = [model[places] * (y[: len(places)] != 0) for model in scene.model]
    scene.natural_end += heard[-1] - due[-1]
    start, stop, total = int(heard[joints[0]]) + 1, int(heard[joints[-1] + 1]), int(added.sum())
    message = f"{len(joints)} gaps of silence are inserted from {scene.clock.moment(start)} on, "
    scene.report(
        scene.clock.local(
            "splice", f"{message}{wording.samples_and_time(total, scene.clock.sr)} in all", start, stop, total
        )
    )


def _misfit_as_drift(x: Floats, y: Floats, ratio: float) -> float:
    """Small steps are nearly a straight line."""
    return 1 - best_match(stretched(x, ratio), y)[0]


def _staircases(x: Floats, y: Floats) -> list[tuple[int, int, int]]:
    """Guesses at the period of the output's edges, their phase, and the lag that each adds."""
    zeros = runs(y == 0, shortest=2)
    if period := even_spacing([stop for _, stop in zeros]):
        phase = int(np.argmax(np.bincount([stop % period for _, stop in zeros])))
        return [(period, phase, int(np.median([stop - start for start, stop in zeros if stop % period == phase])))]
    part = y[:EXAMINED_SAMPLES]
    if abs(len(y) - len(x)) < FEWEST_BLOCKS or not (found := find_period(spikiness(part, 1e-9 * part.var()))):
        return []
    blocks = len(y) / found[0]
    # The last block may have its jump or not.
    jumps = {round((len(y) - len(x)) / count) for count in (blocks, np.ceil(blocks), np.ceil(blocks) - 1)}
    return [(*found, jump) for jump in sorted(jumps) if 0 < abs(jump) < found[0] / 2]


def _places(length: int, period: int, phase: int, jump: int) -> tuple[Array, Array]:
    """Where in the reference each sample comes from, but for one delay; and which are clear of the edges."""
    time = np.arange(length)
    blocks, within = np.divmod(time - phase, period)
    margin = min(max(jump, 0) + JOINT_SAMPLES, period // 3)
    places = time - jump * blocks
    return places - places.min(), (within >= margin) & (within < period - margin)
