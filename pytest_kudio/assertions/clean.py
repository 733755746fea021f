"""`assert_clean`: sanity checks that need no reference."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

import numpy as np

from .. import wording
from ..audio.container import AudioLike
from ..audio.pair import as_audio, require_usable
from ..findings import next_step
from ..glitches.clean.findings import blind_findings
from ..keywords import check_keywords
from ..verdict import Evidence, Verdict, conclude, failed, judged, passed

if TYPE_CHECKING:
    from typing_extensions import Unpack

__tracebackhide__ = True


class CleanKeywords(TypedDict, total=False):
    non_finite: bool
    silence: bool
    clipping: bool
    dc_offset: bool
    dropout: bool
    block_edges: bool
    click: bool
    repeat: bool


def assert_clean(audio: AudioLike, sr: float | None = None, **checks: Unpack[CleanKeywords]) -> None:
    """No NaN, silence, clipping, DC, dropout, block edge, click or repeat. Turn one off by kind: `click=False`."""
    check_keywords("assert_clean", checks, CleanKeywords)
    for kind, wanted in checks.items():
        if not isinstance(wanted, (bool, np.bool_)):
            raise TypeError(f"{kind} turns a check on or off, and sets no limit: pass True or False, not {wanted!r}")
    kinds = [kind for kind in CleanKeywords.__annotations__ if checks.get(kind, True)]
    if not kinds:
        raise ValueError("every check is turned off, so nothing could fail")

    def judge() -> Verdict:
        converted = as_audio(audio, sr)
        if converted.frames * converted.channels == 0:
            require_usable(converted, "the audio")
        findings = tuple(blind_findings(converted, kinds))
        if not findings:
            return passed("the audio is clean")
        found = list(dict.fromkeys(finding.kind for finding in findings))
        note = f"If this is intended, pass {', '.join(f'{kind}=False' for kind in found)}."
        headline = f"the audio is not clean: {wording.listed([kind.replace('_', ' ') for kind in found])}"
        return failed(headline, Evidence(None, converted), findings, (*next_step(findings), note))

    conclude("assert_clean", judged(judge))
