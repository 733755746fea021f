"""The sample-level causes of one channel compete for its error, by the rule in `evidence`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ... import finding_of
from ...dsp.arrays import TINY, Floats, cell_means, dot
from ...dsp.decibels import amplitude_db
from ...findings import Finding
from ..amplitude.envelope import changing_level, gain_curve
from ..causes import LOCAL_CAUSES, SPREAD_CAUSES
from ..local.clicks import clicks
from ..local.gaps import gaps
from ..local.repeats import repeats
from ..spectral.response import response
from .evidence import SLIVER_SHARE, merit
from .fit import FIT_ERROR_SHARE, STEADY_ODDS, STEADY_PARTS, Cause, Effect, Fit
from .remainder import has_remainder, named_remainder, unexplained

CONTEST_ROUNDS = 3
SETTLED_SHARE = 0.8  # A round that leaves more of the error, and finds nothing new, is the last.
SMALLEST_GAIN_DB = 0.005  # Scaling by 32767 in place of 32768 is 0.0003 dB.
OFFSET_SIGMAS = 3.0  # Rumble has a mean too, but not the same one in every part of the clip.
SLIVER_OF_BLOCKS = 0.5  # Block edges ring on, past the samples that are put down to them.


@dataclass(frozen=True)
class Attribution:
    """A finding, and what to subtract from its channel to undo it."""

    finding: Finding
    error: Floats

    @property
    def energy(self) -> float:
        return dot(self.error, self.error)


class _Offer(NamedTuple):
    merit: float
    cause: Cause
    effect: Effect


def name_causes(fit: Fit) -> list[Attribution]:
    _settle(fit)
    if response in fit.effects:  # The cut ends ring differently in any two filters.
        fit.leave_out_ends(fit.effects[response].taps // 4)
    if not has_remainder(fit):
        named = _attributions(fit, 0.0)
    elif rest := named_remainder(fit):
        named = [*_attributions(fit, 0.0), Attribution(rest, fit.residual)]
    else:
        named = _beside_healthy(fit)
    return _with_aliasing_whole(named)


def _attributions(fit: Fit, healthy_energy: float) -> list[Attribution]:
    named = [item for effect in fit.effects.values() if not _is_fit_error(fit, effect) for item in _shares(fit, effect)]
    return named + _gain_and_offset(fit, healthy_energy)


def _beside_healthy(fit: Fit) -> list[Attribution]:
    """The rest is a healthy processor's work. It takes over each cause that does not beat it, and is described."""
    if losers := [
        cause for cause, effect in fit.effects.items() if effect.findings and not _beats_healthy(fit, effect)
    ]:
        fit.forget(*losers, changing_level)
        _compete(fit, (changing_level,))
    energy = dot(fit.residual, fit.residual)
    named = _attributions(fit, energy)
    sliver = SLIVER_OF_BLOCKS if any(item.finding.kind == "block_edges" for item in named) else SLIVER_SHARE
    is_misfit = not fit.is_exact and fit.mean_power(fit.residual) < 3 * fit.floor_power
    if is_misfit or energy < sliver * sum(item.energy for item in named) or not has_remainder(fit):
        return named
    error = (fit.observed - fit.model - sum(item.error for item in named)) * fit.trusted
    return [*named, Attribution(unexplained(fit, error), error)]


def _beats_healthy(fit: Fit, effect: Effect) -> bool:
    """Whether it has its odds against the rest. A compressor tilts the spectrum too, so its gain goes first."""
    if not effect.provisional:
        return True
    own, left = effect.adds * (fit.trusted if effect.ruins is None else fit.known), dot(fit.residual, fit.residual)
    if effect.taps and changing_level in fit.effects:
        own = own - gain_curve(fit, fit.signal, own) * fit.signal
    else:
        left -= SLIVER_SHARE * sum(dot(other.adds, other.adds) for other in fit.effects.values())
    return dot(own, own) >= effect.odds * left


def _is_fit_error(fit: Fit, effect: Effect) -> bool:
    """Whether it is no larger than what interpolation, or another cause's fit, gets wrong."""
    others = [fit.mean_power(other.adds) for other in fit.effects.values() if other.approximate and other is not effect]
    if effect.ruins is not None or not (others or fit.interpolated):
        return False
    slip = SLIVER_SHARE * max(others, default=0) if not effect.provisional else 0
    return fit.mean_power(effect.adds) < FIT_ERROR_SHARE * fit.signal_power + slip


def _with_aliasing_whole(named: list[Attribution]) -> list[Attribution]:
    """Content that is folded leaves one band and comes back as lines in another. Those are no causes of their own."""
    parts = [item for item in named if item.finding.kind in ("aliasing", "filter", "tone")]
    if not (folded := next((item.finding for item in parts if item.finding.kind == "aliasing"), None)):
        return named
    whole = Attribution(folded, np.sum([item.error for item in parts], axis=0))
    return [whole, *(item for item in named if all(item is not part for part in parts))]


def _settle(fit: Fit) -> None:
    if fit.is_clean:
        return
    # Most faults are local and stand alone, and then the slower causes need not be asked.
    local = _best_offer(fit, LOCAL_CAUSES)
    if local:
        fit.accept(local.cause, local.effect)
        if fit.is_clean:
            return
        fit.forget(local.cause)
    spread = _best_offer(fit, SPREAD_CAUSES)
    if not (offers := [offer for offer in (local, spread) if offer]):
        return
    first = max(offers, key=lambda offer: offer.merit)
    fit.accept(first.cause, first.effect)
    _compete(fit, LOCAL_CAUSES)
    for _ in range(CONTEST_ROUNDS):
        before, causes = fit.mean_power(fit.residual), set(fit.effects)
        for cause in SPREAD_CAUSES:
            if cause in fit.effects and not fit.is_clean:
                fit.forget(cause)
                _compete(fit, (cause,))
        _compete(fit, SPREAD_CAUSES)
        if set(fit.effects) == causes and fit.mean_power(fit.residual) >= SETTLED_SHARE * before:
            return
        fit.forget(*LOCAL_CAUSES)
        _compete(fit, LOCAL_CAUSES)


def _compete(fit: Fit, causes: tuple[Cause, ...]) -> None:
    """Accept the cause with most merit, and ask the others again, until none has any."""
    while not fit.is_clean and (offer := _best_offer(fit, causes)):
        fit.accept(offer.cause, offer.effect)


def _best_offer(fit: Fit, causes: tuple[Cause, ...]) -> _Offer | None:
    offers = {}
    for cause in causes:
        # Anything brief passes for a click, so a dropout or a repeat that says what it is goes first.
        if cause in fit.effects or (cause is clicks and (gaps in offers or repeats in offers)):
            continue
        if (effect := cause(fit)) and (worth := fit.merit(effect)) > 0:
            offers[cause] = _Offer(worth, cause, effect)
    return max(offers.values(), key=lambda offer: offer.merit, default=None)


def _gain_and_offset(fit: Fit, healthy_energy: float) -> list[Attribution]:
    # A processor that changes the waveform lowers the fitted gain, though it may keep the level.
    gain = float(np.hypot(fit.gain, np.sqrt(healthy_energy / (dot(fit.model, fit.model * fit.trusted) + TINY))))
    named, error = [], (np.copysign(gain, fit.gain) - 1) * fit.model
    if (
        not any(effect.includes_gain for effect in fit.effects.values())
        and abs(amplitude_db(gain)) > SMALLEST_GAIN_DB
        and dot(error, error) > max(3 * fit.rounding_power * len(error), healthy_energy)
        and merit(fit.residual + error * fit.trusted, fit.residual, fit.rounding_power, 1) > 0
    ):
        named.append(Attribution(finding_of.gain(amplitude_db(gain)), error))
    cell = max(len(fit.residual) // STEADY_PARTS, 1)
    shares = cell_means(fit.trusted, cell)[:STEADY_PARTS]
    parts = cell_means(fit.residual, cell)[:STEADY_PARTS][shares > 0.2] / shares[shares > 0.2]
    # A processor may scale the reference's own offset, and a distortion makes one.
    own = np.inf if fit.added("distortion").any() else 0.0
    if healthy_energy or fit.added("filter", "gain").any():
        own = max(own, 1.2 * max(abs(fit.gain), 1) * abs(fit.model.mean()))
    least = max(2 * fit.floor_power, own**2, STEADY_ODDS * healthy_energy / len(fit.model))
    if len(parts) and fit.offset**2 > max(least, OFFSET_SIGMAS**2 * np.mean(parts**2)):
        named.append(Attribution(finding_of.dc_offset(fit.offset), np.full(len(fit.model), fit.offset)))
    return named


def _shares(fit: Fit, effect: Effect) -> list[Attribution]:
    """Each finding's share of what the effect does to the signal."""
    if effect.ruins is not None:
        error = (fit.observed - fit.expected) * (fit.known & effect.ruins)
    else:
        error = effect.adds + (fit.gain - 1) * fit.model if effect.includes_gain else effect.adds
    named = []
    for finding in effect.findings[1:]:
        # Later findings take their own spans, and the first takes the rest.
        own = np.zeros(len(error))
        if finding.start is not None and finding.end is not None and fit.clock.sr:
            span = slice(*(round(time * fit.clock.sr) - fit.clock.origin for time in (finding.start, finding.end)))
            own[span], error[span] = error[span], 0
        named.append(Attribution(finding, own))
    return [Attribution(finding, error) for finding in effect.findings[:1]] + named
