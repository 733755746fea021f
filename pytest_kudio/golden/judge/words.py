"""Whether words that were heard in the golden are now missing or wrong. A recogniser errs too, so not each counts."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from ... import finding_of
from ...compare.snapshot import Snapshot
from ...metrics.wer import WER
from ...speech.findings import word_findings
from ...speech.words import SURE_WEIGHT, Hearing, Slip, letters_of, words_of
from ..settings import Settings
from .chance import mean_lost
from .diff import Diff

# A slip counts if its weight grew by a sure one's, and by more where the other words' weights scatter.
WEIGHT_PER_SCATTER = 20.0
OTHER_TAKE_WEIGHT = 6.5  # Another take of a right word is misheard with this much weight about once in 3,000 words.
MOST_WEIGHT = 10.0  # No scatter excuses more. A slur needs this much, where each run gives another take.
FEWEST_WORDS = 70  # The scatter is shared among at least this many, so that a few faults cannot hide each other.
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
    are_other_takes = sum(not own.is_rerun for own in diffs.values()) > max(len(diffs) / 2, 1)
    lost_since = _rule(list(heard.values()), is_mumbled, are_other_takes)
    for (clip, index), (before, now) in heard.items():
        gain = gains[clip, index]
        lost = lost_since(before, now) if -gain > settings.tolerance.get(WER.name, -math.inf) else []
        findings = (own.on_channel(index, sides[clip][1].channels) for own in word_findings(now, lost))
        is_chance = not (lost_since(now, before) if gain > 0 else lost)
        scores = tuple(
            replace(own, is_rounding=True) if is_chance and (own.metric.name, own.channel) == (WER.name, index) else own
            for own in judged[clip].scores
        )
        judged[clip] = replace(judged[clip], changes=(*judged[clip].changes, *findings), scores=scores)
    return judged


def _have_one_recogniser(old: Snapshot, new: Snapshot) -> bool:
    before, now = (side.metrics.get(WER.name) for side in (old, new))
    return before is not None and now is not None and before.options == now.options


def _rule(
    pairs: list[tuple[Hearing, Hearing]], is_mumbled: bool, are_other_takes: bool
) -> Callable[[Hearing, Hearing], list[Slip]]:
    """A function that gives the slips of its second hearing that count against its first."""
    growths = [_growth(old, slip) for pair in pairs for old, new in (pair, pair[::-1]) for slip in new.slips]
    scatter = sum(min(own, SURE_WEIGHT) for own in growths if 0 < own < math.inf)
    words = max(sum(len(words_of(old.text)) for old, _ in pairs), FEWEST_WORDS)
    # A transcript alone does not say how sure a word is. If some came right, others went wrong by chance too.
    is_erratic = any(slip.heard and _growth(new, slip) == math.inf for old, new in pairs for slip in old.slips)

    def counts(old: Hearing, slip: Slip) -> bool:
        growth = _growth(old, slip)
        if is_mumbled or growth <= 0:
            return growth > 0
        if growth == math.inf:
            return not (is_erratic and slip.heard)
        of_others = (scatter - min(growth, SURE_WEIGHT)) / words
        is_slur = are_other_takes and _is_slur(slip, old.text)
        least = MOST_WEIGHT if is_slur else OTHER_TAKE_WEIGHT if are_other_takes else SURE_WEIGHT
        return growth > min(least + WEIGHT_PER_SCATTER * of_others, MOST_WEIGHT)

    return lambda old, new: [slip for slip in new.slips if counts(old, slip)]


def _growth(old: Hearing, slip: Slip) -> float:
    """By how much a slip outweighs those that `old` has in its place. Without weights it is 0, or else infinite."""
    earlier = [own for own in old.slips if _overlap(own, slip) and own.weight != 0]
    if slip.weight is not None:
        return slip.weight - sum(math.inf if own.weight is None else own.weight for own in earlier)
    has_vanished = not slip.heard and all(own.heard for own in earlier)
    return math.inf if has_vanished or _wrong_words(slip) > sum(map(_wrong_words, earlier)) else 0


def _is_slur(slip: Slip, text: str) -> bool:
    """A take may blur its first word, or run a word's first or last sound into the next one, as in "fresh snow"."""
    said, heard = (letters_of(own) for own in ("".join(words_of(text)[slip.start : slip.stop]), slip.heard))
    # Each rest is the word without an outer letter. What is heard may be spelt one letter shorter still.
    rests = {rest[:at] + rest[at + 1 :] for rest in (said[1:], said[:-1]) for at in range(len(said))}
    return bool(said and heard) and (slip.start == 0 or heard in rests)


def _wrong_words(slip: Slip) -> int:
    return max(slip.stop - slip.start, len(slip.heard.split()))


def _overlap(first: Slip, second: Slip) -> bool:
    """Added words have no extent in the text, so they overlap what they touch."""
    reach = first.start == first.stop or second.start == second.stop
    return max(first.start, second.start) < min(first.stop, second.stop) + reach
