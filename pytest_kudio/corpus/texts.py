"""What each clip of a corpus says."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from .. import wording
from ..errors import CorpusError
from ..metrics.record import Metric
from .manifest import read_manifest
from .pairing import Corpus

Texts: TypeAlias = Iterable[str] | Mapping[str, str] | os.PathLike[str]


def texts_of(corpus: Corpus, given: Texts | None, metrics: Iterable[Metric]) -> Sequence[str | None]:
    """Each clip's text, if a metric needs it. One that a metric refuses is refused before any work."""
    if not (readers := [metric for metric in metrics if metric.needs == "text"]):
        return [None] * len(corpus)
    texts = _in_order(corpus, given)
    for metric, (clip, text) in itertools.product(readers, zip(corpus, texts, strict=True)):
        try:
            metric.saying(text)
        except ValueError as error:
            raise CorpusError(f"{clip}: {error}") from None
    return texts


def _in_order(corpus: Corpus, given: Texts | None) -> list[str]:
    """From a list in the corpus's order, a mapping or a CSV file by clip name, or else the manifest's column."""
    if given is None:
        if "text" not in corpus[0].columns:
            raise ValueError(
                "a metric needs to know what each clip says: pass text=, or give the manifest a column 'text'"
            )
        return [clip.columns["text"] for clip in corpus]
    if isinstance(given, os.PathLike) or (isinstance(given, str) and given.lower().endswith(".csv")):
        given = _read(Path(given))
    if isinstance(given, Mapping):
        if missing := [clip.name for clip in corpus if clip.name not in given]:
            raise CorpusError(f"there is no text for {wording.listed(missing, 3)}: a clip's name has no suffix")
        return [given[clip.name] for clip in corpus]
    if len(texts := [given] if isinstance(given, str) else list(given)) != len(corpus):
        counts = f"{wording.count(len(texts), 'text')}, and the corpus {wording.count(len(corpus), 'clip')}"
        raise CorpusError(f"text= has {counts}: pass a list with one for each clip, or a dict by the clips' names")
    return texts


def _read(path: Path) -> dict[str, str]:
    texts: dict[str, str] = {}
    for row in read_manifest(path, "text"):
        if not row.get("name") or row["name"] in texts:
            raise CorpusError(f"each row of {path} needs a name of its own, under a header such as 'name,text'")
        texts[row["name"]] = row["text"]
    return texts
