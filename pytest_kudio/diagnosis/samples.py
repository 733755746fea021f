"""Fitting the sample-level causes on every channel, and putting their findings in order."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..audio.track import Floats, dot
from ..findings import Finding
from .blocks import block_edges
from .clicks import clicks
from .clipping import clipping
from .fit import Cause, Effect, Fit
from .gaps import gaps
from .level import dc_offset
from .merging import on_channel
from .remainder import remainder
from .response import response, rough_gain
from .scene import Scene
from .tones import tones

# To add a cause, write a function from a Fit to an Effect and list it here.
# Gaps and clicks come twice: to keep them out of the response, and to be found once it is undone.
CAUSES: tuple[Cause, ...] = (gaps, clipping, clicks, response, dc_offset, tones, gaps, block_edges, clicks)
ROUNDS = 3
SHAPING_KINDS = ("gain", "filter", "dc_offset", "tone")


@dataclass
class _Fitted:
    """A finding, and what to subtract from its channel to undo it."""

    channel: int
    finding: Finding
    error: Floats

    @property
    def energy(self) -> float:
        return dot(self.error, self.error)


def sample_faults(scene: Scene, residue: tuple[str, ...]) -> list[Floats]:
    """Reports the findings, largest first and the kinds in `residue` last, and returns each channel's residual."""
    fitted, residuals = [], []
    for index in range(scene.channels):
        fit = Fit(
            scene.model[index],
            scene.observed[index],
            scene.known[index],
            scene.clock,
            scene.bandwidth,
            scene.interpolated,
        )
        if fit.residual.any():
            _fit_causes(fit)
            fitted += _collect(fit, index)
        residuals.append(fit.residual)
    scene.observed, gains = list(scene.observed), [1.0] * scene.channels
    for group in sorted(
        _across_channels(fitted),
        key=lambda group: (group[0].finding.kind in residue, -sum(member.energy for member in group)),
    ):
        for member in group:
            index, finding = member.channel, member.finding
            scene.observed[index] = scene.observed[index] - member.error / gains[index]
            if finding.kind == "gain" and finding.start is None:  # it has scaled the other faults too
                gains[index] = 10 ** (finding.value / 20)
                scene.observed[index] = scene.model[index] + (scene.observed[index] - scene.model[index]) / gains[index]
        if len(group) == scene.channels:
            scene.report(max(group, key=lambda member: member.energy).finding)
        else:
            scene.report(*(on_channel(member.finding, member.channel, scene.channels) for member in group))
    return residuals


def _fit_causes(fit: Fit) -> None:
    fit.refit(rough_gain)
    fit.refit(dc_offset)
    named = None
    for _ in range(ROUNDS):
        for cause in CAUSES:
            if cause is response:
                fit.forget(rough_gain)
            elif cause is gaps:
                fit.forget(clicks)
                fit.forget(block_edges)
            fit.refit(cause)
        before, named = (
            named,
            [finding.message for effect in fit.effects.values() for finding in effect.findings],
        )
        if named == before:
            break


def _collect(fit: Fit, channel: int) -> list[_Fitted]:
    fitted = [
        _Fitted(channel, finding, error)
        for effect in fit.effects.values()
        for finding, error in zip(effect.findings, _errors(fit, effect), strict=True)
    ]
    explained = sum(member.energy for member in fitted if member.finding.kind not in ("gain", "dc_offset"))
    rest = remainder(fit, explained, any(member.finding.kind == "block_edges" for member in fitted))
    if rest is None:
        return fitted
    leftover = _Fitted(channel, rest, fit.residual)
    if rest.kind == "gain":
        fitted = [
            member
            for member in fitted
            if member.finding.kind not in ("gain", "filter") or member.energy > 10 * leftover.energy
        ]
    elif rest.kind == "unexplained":
        # A denoiser or a codec also tilts the spectrum a little. That is its residue, not a fault.
        fitted = [
            m
            for m in fitted
            if m.finding.kind not in SHAPING_KINDS or m.energy > _ENOUGH[m.finding.kind] * leftover.energy
        ]
    return [*fitted, leftover]


_ENOUGH = {"gain": 1.0, "filter": 1.0, "dc_offset": 0.02, "tone": 0.05}


def _errors(fit: Fit, effect: Effect) -> list[Floats]:
    """Each finding's share of what the effect does to the signal."""
    if effect.adds is not None:
        gain = (fit.gain - 1) * fit.model
        both = len(effect.findings) > 1
        return [(gain if f.kind == "gain" else effect.adds - gain) if both else effect.adds for f in effect.findings]
    error = (fit.observed - fit.expected) * (fit.known & np.asarray(effect.ruins))
    errors = []
    for finding in effect.findings[:0:-1]:
        # Later findings take their own spans, and the first takes the rest.
        own = np.zeros(len(error))
        if finding.start is not None and finding.end is not None and fit.clock.sr:
            span = slice(*(round(time * fit.clock.sr) - fit.clock.origin for time in (finding.start, finding.end)))
            own[span], error[span] = error[span], 0
        errors.append(own)
    return [error, *errors[::-1]][: len(effect.findings)]


def _across_channels(fitted: list[_Fitted]) -> list[list[_Fitted]]:
    groups: list[list[_Fitted]] = []
    for member in fitted:
        for group in groups:
            if group[-1].channel != member.channel and _alike(group[0].finding, member.finding):
                group.append(member)
                break
        else:
            groups.append([member])
    return groups


def _alike(a: Finding, b: Finding) -> bool:
    if a.kind != b.kind:
        return False
    if a.kind in ("click", "dropout", "silence"):
        return a.message == b.message or (
            a.start is not None and b.start is not None and abs(a.start - b.start) < 0.002
        )
    if not (isinstance(a.value, (int, float)) and isinstance(b.value, (int, float))):
        return True
    slack = {"gain": 0.03, "noise": 6.0, "unexplained": 10.0, "filter": 0.2 * abs(a.value)}.get(
        a.kind, 0.02 * abs(a.value)
    )
    return abs(a.value - b.value) <= slack
