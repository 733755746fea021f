"""Words and prosody are judged after `diff`, because a file's change counts only beyond the scatter of the others."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from statistics import fmean

from ... import wording
from ...compare.snapshot import Snapshot
from ...corpus.rows import BASELINE
from ...errors import GoldenError
from ...findings import Finding
from ...speech.findings import word_findings
from ...speech.words import MOST_WRONG_SHARE, Hearing
from ..explain.change import ALONE, Key
from ..settings import Settings
from .diff import Diff
from .prosody import with_prosody
from .trends import MOST_NAMED
from .words import with_words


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
    return with_speech({ALONE: old}, {ALONE: new}, {ALONE: found}, settings)[ALONE]


def first_words(old: Mapping[Key, Snapshot], new: Mapping[Key, Snapshot]) -> str:
    """The wrong words of outputs that are heard for the first time, so that a golden accepts none unseen.

    It refuses a golden in which most are wrong, which would pass whatever is said later.
    """
    hearings = [
        (key[1], hearing.without_doubts())
        for key, own in new.items()
        if key[0] != BASELINE and not (key in old and old[key].hearings)
        for hearing in own.hearings.values()
    ]
    if not any(own.hearings for own in old.values()) and hearings:
        _require_understood([own for _, own in hearings])
    wrong = [
        f"{clip}: {found}".removeprefix(": ") for clip, own in hearings for found in word_findings(own, own.slips)[:1]
    ]
    return f"accepts {wording.listed(wrong, MOST_NAMED)}" if wrong else ""


def loses_words(findings: Iterable[Finding]) -> bool:
    """That lowers a bar, even where the recogniser's own errors leave the score as it was."""
    return any(finding.kind == "words" for finding in findings)


def _require_understood(hearings: list[Hearing]) -> None:
    if (rate := fmean(own.error_rate for own in hearings)) > MOST_WRONG_SHARE:
        worst = max(hearings, key=lambda own: own.error_rate)
        raise GoldenError(
            f'the word error rate is {rate:.2f}, too high for a golden to hold the words: "{worst.heard}" is heard '
            f'for "{worst.text}". Check that each clip has its own text. For another language than English, pass a '
            "recogniser that knows it as transcribe="
        )
