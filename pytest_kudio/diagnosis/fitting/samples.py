"""Fitting the sample-level causes on every channel, and putting their findings in order."""

from __future__ import annotations

import math

from ...dsp.arrays import Floats
from ...findings import Finding, Trait
from ..scene import Scene
from .contest import Attribution, name_causes
from .fit import BRIEF_SECONDS, Fit

# How far two channels' values may differ for one finding to stand for both: in the kind's unit, or else by a share.
CHANNEL_SLACK = {"gain": 0.03, "noise": 6.0, "unexplained": 10.0, "distortion": 10.0, "aliasing": 10.0}
CHANNEL_SLACK_SHARE, FILTER_SLACK_SHARE = 0.02, 0.2

Group = dict[int, Attribution]  # A group holds one cause for each channel that has it.


def sample_faults(scene: Scene, residue: tuple[str, ...]) -> list[Floats]:
    """Reports the findings, largest first and the kinds in `residue` last, and returns each channel's residual."""
    groups, residuals = list[Group](), []
    for index, sides in enumerate(zip(scene.model, scene.observed, scene.known, strict=True)):
        fit = Fit(*sides, scene.clock, scene.bandwidth, scene.interpolated, scene.stretch)
        for named in name_causes(fit):
            alike = (g for g in groups if index not in g and _alike(_finding(g), named.finding))
            if (group := next(alike, None)) is None:
                groups.append(group := {})
            group[index] = named
        residuals.append(fit.residual)
    scene.observed, gains = list(scene.observed), [1.0] * scene.channels
    # A bug is never put behind a description, which says nothing that can be acted on.
    least_bug = min((_energy(group) for group in groups if _finding(group).has(Trait.BUG)), default=math.inf)
    groups.sort(
        key=lambda group: (
            _finding(group).kind in residue,
            -min(_energy(group), least_bug if _finding(group).has(Trait.VAGUE) else math.inf),
            _finding(group).has(Trait.VAGUE),
        )
    )
    for group in groups:
        for index, named in group.items():
            if named.finding.has(Trait.VAGUE):  # It cannot be undone, so the scores below it are real ones.
                continue
            scene.observed[index] = scene.observed[index] - named.error / gains[index]
            if named.finding.kind == "gain" and named.finding.start is None:  # It has scaled the other faults too.
                gains[index] = 10 ** (named.finding.value / 20)
                scene.observed[index] = scene.model[index] + (scene.observed[index] - scene.model[index]) / gains[index]
        if len(group) == scene.channels:
            scene.report(max(group.values(), key=lambda named: named.energy).finding)
        else:
            scene.report(*(named.finding.on_channel(index, scene.channels) for index, named in group.items()))
    return residuals


def _finding(group: Group) -> Finding:
    return group[min(group)].finding


def _energy(group: Group) -> float:
    return sum(named.energy for named in group.values())


def _alike(a: Finding, b: Finding) -> bool:
    if a.kind != b.kind or a.message == b.message:
        return a.kind == b.kind
    if a.kind in ("click", "dropout", "silence", "repeat"):
        return a.start is not None and b.start is not None and abs(a.start - b.start) < 2 * BRIEF_SECONDS
    if not (isinstance(a.value, (int, float)) and isinstance(b.value, (int, float))):
        return True
    share = FILTER_SLACK_SHARE if a.kind == "filter" else CHANNEL_SLACK_SHARE
    return abs(a.value - b.value) <= CHANNEL_SLACK.get(a.kind, share * abs(a.value))
