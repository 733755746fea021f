"""Whether words that were heard in the golden are now missing or wrong. A recogniser errs too, so not each counts."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from ... import finding_of
from ...compare.snapshot import Snapshot
from ...metrics.wer import WER
from ...speech.findings import word_findings
from ...speech.words import Hearing, Slip, words_of
from ..settings import Settings
from .chance import mean_lost
from .diff import Diff

LOST_WEIGHT = 8.0
LEAST_MEAN_RISE = 0.02  # A smaller rise of the mean word error rate is a word or two in the whole corpus.


def with_words(
    sides: Mapping[str, tuple[Snapshot, Snapshot]], diffs: dict[str, Diff], settings: Settings
) -> dict[str, Diff]:
    """One method's diffs by clip, with the words that were lost. `wer` has moved only where such a word moved it."""
    heard, judged = {}, dict(diffs)
    for clip, (old, new) in sides.items():
        for index in old.hearings.keys() & new.hearings.keys() if _have_one_recogniser(old, new) else ():
            before, now = old.hearings[index], new.hearings[index]
            if words_of(before.text) == words_of(now.text):
                heard[clip, index] = before, now
            else:
                others = tuple(change for change in diffs[clip].scores if change.metric.needs != "text")
                changed = finding_of.metric(f'the text is "{now.text}", and was "{before.text}"')
                judged[clip] = replace(diffs[clip], changes=(changed, *diffs[clip].changes), scores=others)
    gains = {key: before.error_rate - now.error_rate for key, (before, now) in heard.items()}
    by_clip = list({clip: gain for (clip, _), gain in gains.items()}.values())
    # A voice that mumbles has many slips and no sure one, so each counts if the mean rose beyond chance.
    is_mumbled = len(by_clip) > 1 and mean_lost(by_clip, 1, LEAST_MEAN_RISE, math.inf)
    # A transcript alone does not say how sure a word is. If some came right, others went wrong by chance too.
    scatters = any(own.weight is None and own.heard for old, new in heard.values() for own in _lost(new, old, math.inf))
    rule = partial(_lost, least_weight=0 if is_mumbled else LOST_WEIGHT, only_gaps=scatters and not is_mumbled)
    for (clip, index), (before, now) in heard.items():
        gain = gains[clip, index]
        lost = rule(before, now) if -gain > settings.tolerance.get(WER.name, -math.inf) else []
        findings = (own.on_channel(index, sides[clip][1].channels) for own in word_findings(now, lost))
        is_chance = not (rule(now, before) if gain > 0 else lost)
        scores = tuple(
            replace(own, is_rounding=True) if is_chance and (own.metric.name, own.channel) == (WER.name, index) else own
            for own in judged[clip].scores
        )
        judged[clip] = replace(judged[clip], changes=(*judged[clip].changes, *findings), scores=scores)
    return judged


def _have_one_recogniser(old: Snapshot, new: Snapshot) -> bool:
    before, now = (side.metrics.get(WER.name) for side in (old, new))
    return before is not None and now is not None and before.options == now.options


def _lost(old: Hearing, new: Hearing, least_weight: float, only_gaps: bool = False) -> list[Slip]:
    """The slips that outweigh what the golden had in their place. A recogniser seldom misses a word without trace."""
    lost = []
    for slip in new.slips:
        earlier = [own for own in old.slips if _overlap(own, slip)]
        if slip.weight is not None and all(own.weight is not None for own in earlier):
            is_lost = slip.weight - sum(own.weight or 0 for own in earlier) > least_weight
        elif only_gaps:
            is_lost = not slip.heard and all(own.heard for own in earlier)
        else:
            is_lost = _wrong_words(slip) > sum(map(_wrong_words, earlier)) or (
                not slip.heard and all(own.heard for own in earlier)
            )
        lost += [slip] * is_lost
    return lost


def _wrong_words(slip: Slip) -> int:
    return max(slip.stop - slip.start, len(slip.heard.split()))


def _overlap(first: Slip, second: Slip) -> bool:
    """Added words have no extent in the text, so they overlap what they touch."""
    reach = first.start == first.stop or second.start == second.stop
    return max(first.start, second.start) < min(first.stop, second.stop) + reach
