"""Words and prosody are judged after `diff`, because a file's change counts only beyond the scatter of the others."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from statistics import fmean

from ...compare.snapshot import Snapshot
from ...errors import GoldenError
from ...speech.words import MOST_WRONG_SHARE
from ..settings import Settings
from .diff import Diff
from .prosody import with_prosody
from .words import with_words

Key = tuple[str, str]  # It holds a method and a clip.


def with_speech(
    old: Mapping[Key, Snapshot], new: Mapping[Key, Snapshot], diffs: Mapping[Key, Diff], settings: Settings
) -> dict[Key, Diff]:
    judged = dict(diffs)
    for method in {method for method, _ in diffs}:
        own = {clip: found for (name, clip), found in diffs.items() if name == method}
        sides = {clip: (old[method, clip], new[method, clip]) for clip in own}
        own = with_prosody(sides, with_words(sides, own, settings), settings)
        judged |= {(method, clip): found for clip, found in own.items()}
    return judged


def with_speech_of_one(old: Snapshot, new: Snapshot, found: Diff, settings: Settings) -> Diff:
    key = ("", "")
    return with_speech({key: old}, {key: new}, {key: found}, settings)[key]


def require_understood(outputs: Iterable[Snapshot]) -> None:
    """A first golden in which most words are wrong would hold few of them, and pass whatever is said later."""
    hearings = [hearing for own in outputs for hearing in own.hearings.values()]
    if hearings and (rate := fmean(own.without_doubts().error_rate for own in hearings)) > MOST_WRONG_SHARE:
        worst = max(hearings, key=lambda own: own.error_rate)
        raise GoldenError(
            f'the word error rate is {rate:.2f}, too high for a golden to hold the words: "{worst.heard}" is heard '
            f'for "{worst.text}". Check that each clip has its own text. For another language than English, pass a '
            "recogniser that knows it as transcribe="
        )
