"""Naming what changed in a waveform of which only the sketch is stored.

Sketches are linear, so the old ones can be fitted to the new: that gives the gain, the sign, the DC
and the channel order. What the fit leaves is located, and looked up in the new audio.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ... import finding_of, wording
from ...audio.container import Audio
from ...audio.sketch import signed_sums
from ...audio.track import Track
from ...clock import Clock
from ...compare.snapshot import Snapshot
from ...dsp.arrays import TINY, Array, Floats, Span, runs
from ...dsp.decibels import amplitude_db, power_db
from ...findings import Finding, merged
from ...glitches.clean.breaks import lone_click
from ..judge.allowance import Allowance
from ..settings import Settings

# A change is all through the clip if it has this share of the cells, and comes this near to both ends.
SPREAD_CELL_SHARE, NEAR_END_SHARE = 0.25, 0.15
BETTER_FIT_SHARE = 0.01  # A mix of channels, or the old delay, is believed if it cuts the error to this share.
LEAST_MIX_SHARE = 0.002  # A channel with less weight than this, against the largest, is no part of a mix.
LEAST_FITTED_GAIN_DB = 0.01
FIT_SHARES = (0.7, 0.7, 0.8, 1.0)  # After each round of a fit, this share of the cells that fit best is kept.
MOST_PLACES = 3  # A change in more places than this is spread over the clip.


@dataclass
class SketchFit:
    causes: list[Finding] = field(default_factory=list)  # These are the gain, the polarity and the channel order.
    places: list[Finding] = field(default_factory=list)  # These say where the rest of the change lies.
    spans: dict[int, list[Span]] = field(default_factory=dict)  # So do these, by channel and in new samples.
    unmoved: set[int] = field(default_factory=set)  # The delay of these channels only seems to have changed.
    errors: Floats = field(default_factory=lambda: np.zeros(1))

    @property
    def is_spread(self) -> bool:
        return sum(map(len, self.spans.values())) > MOST_PLACES or any(place.start is None for place in self.places)

    @property
    def is_local(self) -> bool:
        return any(self.spans.values()) and not self.is_spread

    def covers(self, finding: Finding, audio: Audio) -> bool:
        """Whether the waveform changed where this finding lies."""
        spans = [span for index, found in self.spans.items() if finding.channel in (None, index) for span in found]
        if finding.start is None or finding.end is None or audio.sr is None:
            return bool(spans)
        first, last = (time * audio.sr - audio.origin for time in (finding.start, finding.end))
        return any(start <= last and first <= stop for start, stop in spans)


def fit_sketches(old: Snapshot, new: Snapshot, processed: Audio, settings: Settings) -> SketchFit:
    """For comparable snapshots, with a change of delay undone."""
    sketches = old.output.sketches
    cell, frames, count = sketches[0].cell, old.output.frames, processed.channels
    constant = signed_sums(Track(np.broadcast_to(1.0, frames)), cell, frames)
    change, mixes, gains, places = SketchFit(), np.eye(count), [], []
    for index, track in enumerate(processed.tracks):
        before, after = old.delays[index], new.delays[index]
        shift = 0 if before is None or after is None else round(after - before)
        if shift and _is_in_place(sketches[index].sums, *(signed_sums(track, cell, frames, by) for by in (0, shift))):
            shift = 0
            change.unmoved.add(index)
        starts = np.arange(len(constant)) * cell + shift
        covered = (starts >= 0) & (np.minimum(starts + cell, frames + shift) <= len(track))
        sums = signed_sums(track, cell, frames, shift)
        mixes[index], left = _fit(sums, [sketch.sums for sketch in sketches], constant, index, covered)
        gain = float(np.abs(mixes[index]).max())
        errors = (np.maximum(np.abs(left) / (gain or 1) - max(s.step for s in sketches), 0) ** 2).sum(axis=1) * covered
        allowance = Allowance.of(old.output, new.output, index, settings)
        changed = allowance.exceeded(errors, (sketches[index].sums ** 2).sum(axis=1), min(cell, frames))
        change.spans[index] = [(a * cell + shift, min(b * cell, frames) + shift) for a, b in runs(changed, bridge=1)]
        change.errors = change.errors + errors
        single = np.count_nonzero(mixes[index]) == 1
        gain_db = amplitude_db(gain)
        gains.append([finding_of.gain(gain_db)] if single and abs(gain_db) > LEAST_FITTED_GAIN_DB else [])
        level_db = power_db(errors.max()) - power_db(allowance.power * min(cell, frames))
        places.append(_places(change.spans[index], changed, level_db, track, Clock(processed.sr, processed.origin)))
    change.causes = [*_routing(mixes), *merged(gains)]
    change.places = merged(places)
    return change


def _is_in_place(old: Floats, unshifted: Floats, shifted: Floats) -> bool:
    """A fault can disturb the reading of a filtered output's delay, while most cells lie where they did."""
    in_place, moved = (np.median(((sums - old) ** 2).sum(axis=1)) for sums in (unshifted, shifted))
    return bool(in_place < BETTER_FIT_SHARE * moved)


def _fit(sums: Floats, olds: list[Floats], constant: Floats, own: int, covered: Array) -> tuple[Floats, Floats]:
    """How much of each old channel is in the new one, and what that leaves. Too few cells allow no fit."""
    mix, plain = np.eye(len(olds))[own], sums - olds[own]
    if np.count_nonzero(covered) < 3 * (len(olds) > 1) + 2:
        return mix, plain
    (gain, offset), left, error = _robust_fit(sums, [olds[own], constant], covered)
    if len(olds) > 1:
        weights, mixed_left, mixed_error = _robust_fit(sums, [*olds, constant], covered)
        if mixed_error < BETTER_FIT_SHARE * error and error > 1e-6 * np.mean(sums**2):
            sizes = np.abs(weights[:-1])
            return np.where(sizes > LEAST_MIX_SHARE * sizes.max(), weights[:-1], 0), mixed_left
    # Any large change also shifts the fitted gain a little. It is a cause only if it outweighs the rest.
    power = np.mean(olds[own] ** 2)
    if gain**2 * power > error and (abs(gain) - 1) ** 2 * power > error:
        return gain * mix, left
    sign = -1 if gain < 0 and gain**2 * power > error else 1
    return sign * mix, sums - sign * olds[own] - (offset * constant if offset**2 * np.mean(constant**2) > error else 0)


def _robust_fit(sums: Floats, basis: list[Floats], covered: Array) -> tuple[Floats, Floats, float]:
    """Least squares without the cells that a local fault ruins: the weights, what is left, and its usual power."""
    columns, kept = np.stack(basis, axis=-1), covered
    for share in FIT_SHARES:
        weights = np.linalg.lstsq(columns[kept].reshape(-1, len(basis)), sums[kept].ravel(), rcond=1e-9)[0]
        left = sums - columns @ weights
        errors, levels = (left**2).sum(axis=1), ((columns @ weights) ** 2).sum(axis=1)
        shares = errors / (levels + 0.1 * levels.mean() + 1e-12 * errors.mean() + TINY)
        if share < 1:
            kept = covered & (shares <= np.quantile(shares[covered], share))
    return weights.astype(float), left, float(np.mean(left[covered & (shares <= 20 * shares[kept].max())] ** 2))


def _routing(mixes: Floats) -> list[Finding]:
    count, sources = len(mixes), np.abs(mixes).argmax(axis=1).tolist()
    flipped = [index for index, source in enumerate(sources) if mixes[index, source] < 0]
    findings = [finding_of.polarity(flipped, count)] if flipped else []
    if np.count_nonzero(mixes) == count and sorted(sources) == list(range(count)):
        if sources != sorted(sources):
            findings.insert(0, finding_of.channel_swap(sources))
        return findings
    for index, mix in enumerate(mixes):
        if np.delete(mix, index).any():
            terms = [f"{weight:.2g} x the old {wording.channel(i, count)}" for i, weight in enumerate(mix) if weight]
            mixed = finding_of.channel_mix(f"it is {' + '.join(terms)}", (tuple(mix.tolist()),))
            findings.append(mixed.on_channel(index, count))
    return findings


def _places(spans: list[Span], changed: Array, level_db: float, track: Track, clock: Clock) -> list[Finding]:
    if not spans:
        return []
    size, start, stop = f"by up to {level_db:+.0f} dB against the clip's level", spans[0][0], spans[-1][1]
    if changed.mean() > SPREAD_CELL_SHARE and max(start, len(track) - stop) < NEAR_END_SHARE * len(track):
        return [finding_of.waveform(f"it differs all through the clip, {size}", level_db)]
    several, place = f"in {len(spans)} places " if len(spans) > 1 else "", clock.place(start, stop)
    is_brief = len(spans) <= MOST_PLACES and np.count_nonzero(changed) <= 2 * len(spans)
    clicks = [lone_click(track, *span, clock) for span in spans] if is_brief else []
    return [*filter(None, clicks), finding_of.waveform(f"it differs {several}{place.during}, {size}", level_db, place)]
