"""Wrong words as findings."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .. import finding_of, wording
from ..findings import Finding
from .words import Hearing, Slip, letters_of, words_of

MOST_SLIPS, MOST_QUOTED_WORDS, CONTEXT_WORDS = 4, 12, 6


def word_findings(hearing: Hearing, slips: Sequence[Slip]) -> list[Finding]:
    """One that names these slips, and one more if they leave out the end of the text, as a cut-off ending does."""
    if not slips:
        return []
    words = words_of(hearing.text)
    named = wording.listed([_named(slip, words) for slip in slips], MOST_SLIPS)
    start, stop = max(slips[0].start - CONTEXT_WORDS, 0), slips[0].stop + CONTEXT_WORDS
    where = f', in "{"... " * (start > 0)}{_shortened(words[start:stop])}{" ..." * (stop < len(words))}"'
    found = [finding_of.words(named + where * bool(hearing.heard), hearing.text, hearing.heard)]
    last = slips[-1]
    said, heard = letters_of("".join(words[last.start :])), letters_of(last.heard)
    if hearing.heard and last.stop == len(words) and said != heard and said.startswith(heard):
        found.append(finding_of.cut_off(f"it stops after {_quoted(words_of(hearing.heard)[-1:])}"))
    return found


def _named(slip: Slip, words: list[str]) -> str:
    said, heard = _quoted(words[slip.start : slip.stop]), _quoted(slip.heard.split())
    if slip.heard and slip.stop > slip.start:
        return f"{heard} is heard for {said}"
    place = f"after {_quoted([words[slip.start - 1]])}" if slip.start else "at the start"
    return f"{heard} is added {place}" if slip.heard else f"{said} is missing {place}"


def _quoted(words: list[str]) -> str:
    """Without the punctuation around them. Case is not heard."""
    text = re.sub(r"""^["'“‘(¿¡]+|["'”’).,;:!?。、]+$""", "", _shortened(words))
    return f'"{text.lower() if text != "I" else text}"'


def _shortened(words: list[str]) -> str:
    half = MOST_QUOTED_WORDS // 2
    return " ".join(words if len(words) <= MOST_QUOTED_WORDS + 1 else [*words[:half], "...", *words[-half:]])
