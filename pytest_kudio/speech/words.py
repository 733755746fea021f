"""What was heard against what should be said: the word error rate, and the places where the two differ."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from ..errors import require

PURPOSE = "The word error rate"
CONTEXT_WORDS = 3  # A number or a date that is written in two ways reaches no further than this.
# A recogniser hears "fairy" for "ferry", but then finds the two about as likely. From this weight on it is sure.
SURE_WEIGHT = 5.0
MOST_WRONG_SHARE = 0.5  # A recogniser that gets more of the words wrong does not follow the speech at all.
# A number fits almost anywhere in a sentence, so a recogniser may be sure of another word with the same sound.
NUMBERS_BY_SOUND = {"won": "one", "to": "two", "too": "two", "for": "four", "fore": "four", "ate": "eight"}
_UNSPACED = re.compile("([\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff])")  # Thai, Lao, Japanese and Chinese.
_UNSPOKEN = re.compile(r"<[^<>]*>|\[[^\[\]]*\]")  # Markup, and directions such as [laughs].


@dataclass(frozen=True)
class Slip:
    """The text's words from `start` to before `stop` were heard as `heard`. Either side may be empty.

    `weight` is how much likelier the recogniser finds that than the text's own words, on a logarithmic scale. It
    is None for a recogniser that gives only a transcript.
    """

    start: int
    stop: int
    heard: str
    weight: float | None = None

    @property
    def is_sure(self) -> bool:
        return self.weight is None or self.weight > SURE_WEIGHT


@dataclass(frozen=True)
class Hearing:
    text: str
    heard: str
    slips: tuple[Slip, ...] = ()

    @property
    def error_rate(self) -> float:
        return word_error_rate(self.text, self.heard)

    def without_doubts(self) -> Hearing:
        """With the text's own words wherever the recogniser is not sure that it heard others."""
        sure = tuple(slip for slip in self.slips if slip.is_sure)
        return self if sure == self.slips else Hearing(self.text, " ".join(_slipped(words_of(self.text), sure)), sure)


def words_of(text: str) -> list[str]:
    """As they are written. In a script without spaces, each character counts as a word."""
    spaced = _UNSPACED.sub(r" \1 ", re.sub(r"(?<=[^\W\d])[-–—](?=\w)", " ", _UNSPOKEN.sub(" ", text)))
    return [word for word in spaced.split() if re.search(r"[\w&%]", word)]


def letters_of(text: str) -> str:
    return re.sub(r"\W", "", text).lower()


def is_latin(text: str) -> bool:
    letters = [letter for letter in text if letter.isalpha()]
    return 2 * sum(letter < "\u0250" for letter in letters) >= len(letters)


def normalised(text: str) -> str:
    """Whisper's normal form (Radford et al., 2022), but a voice speaks what stands in round brackets."""
    plain = " ".join(words_of(text)).translate(str.maketrans("()’", "  '"))
    return " ".join(_normaliser(is_latin(plain))(plain).split())


@cache
def _normaliser(is_english: bool) -> Any:
    with warnings.catch_warnings():  # Python warns of one of its docstrings, which would fail a run under -W error.
        warnings.simplefilter("ignore")
        english, basic = (require(f"whisper_normalizer.{name}", PURPOSE, "asr") for name in ("english", "basic"))
    return english.EnglishTextNormalizer() if is_english else basic.BasicTextNormalizer(preserve_marks=True)


def checked_text(text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"text is what the audio says, as a string, not {type(text).__name__}")
    if not words_of(text):
        raise ValueError(f"the text {text!r} has no words: pass what the audio says")
    return text


def word_error_rate(text: str, heard: str) -> float:
    return float(require("jiwer", PURPOSE, "asr").wer(normalised(text), normalised(heard)))


def differences(said: Sequence[str], heard: Sequence[str]) -> list[tuple[Slip, int]]:
    """Each slip, and the index in `heard` at which it starts. Two ways to write one thing are no difference."""
    if normalised(" ".join(said)) == normalised(" ".join(heard)):
        return []
    (said_keys, said_at), (heard_keys, heard_at) = _terms(said), _terms(heard)
    stretches: list[list[int]] = []
    for chunk in require("jiwer", PURPOSE, "asr").process_words(said_keys, heard_keys).alignments[0]:
        if chunk.type != "equal":
            starts = [said_at[chunk.ref_start_idx], heard_at[chunk.hyp_start_idx]]
            if not (stretches and stretches[-1][2:] == starts):
                stretches.append(starts)
            stretches[-1][2:] = said_at[chunk.ref_end_idx], heard_at[chunk.hyp_end_idx]
    found = []
    for start, first, stop, last in stretches:
        before, after = said[max(start - CONTEXT_WORDS, 0) : start], said[stop : stop + CONTEXT_WORDS]
        wanted, got = (normalised(" ".join([*before, *own, *after])) for own in (said[start:stop], heard[first:last]))
        if wanted != got:
            is_respaced = wanted.replace(" ", "") == got.replace(" ", "")  # A space cannot be heard.
            weight = 0.0 if is_respaced or _as_sounds(said[start:stop]) == _as_sounds(heard[first:last]) else None
            found.append((Slip(start, stop, " ".join(heard[first:last]), weight), first))
    return found


def _as_sounds(words: Sequence[str]) -> list[str]:
    return [normalised(NUMBERS_BY_SOUND.get(letters_of(word), word)) for word in words]


def _terms(words: Sequence[str]) -> tuple[str, list[int]]:
    """A key for each word, or for each run such as "five dollars" that is normalised as one, and the runs' edges."""
    keys, starts = [""], [0]
    for at, word in enumerate(words):
        own, joined = normalised(word), normalised(" ".join(words[starts[-1] : at + 1]))
        if at and joined == f"{keys[-1]} {own}".strip():
            keys.append(own)
            starts.append(at)
        else:
            keys[-1] = joined
    return " ".join(key.replace(" ", "_") or "_" for key in keys) if words else "", [*starts, len(words)]


def _slipped(words: list[str], slips: Iterable[Slip]) -> list[str]:
    for slip in reversed(list(slips)):
        words[slip.start : slip.stop] = slip.heard.split()
    return words
