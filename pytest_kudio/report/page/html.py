"""index.html: the records as its templates need them."""

from __future__ import annotations

import json
import re
import sys
from collections import defaultdict
from dataclasses import dataclass

from ... import __version__
from ...findings import Finding
from ..file_table import FileTable
from ..folder import SIGNATURE
from ..gathering import ReportedCheck
from ..numbers import ScoreCells
from ..proposals import Offer, Offers
from ..summary import Summary
from ..terminal import argument, gist
from . import render
from .media import Loadable, Media

MOST_TABLE_ROWS = 5000
_ESCAPE = re.compile(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})")


@dataclass(frozen=True)
class Card:
    entry: ReportedCheck
    media: Media
    offer: Offer | None

    @property
    def accept_flags(self) -> str:
        """The flags of `pytest-kudio accept DIR` that take this golden alone. They are empty if it cannot be taken."""
        if not (self.offer and (proposal := self.offer.golden.proposal)):
            return ""
        return f"-k {argument(self.offer.label)}" + (" --allow-worse" if proposal.lowers_bar else "")

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.entry.result.findings

    @property
    def is_processor(self) -> bool:
        """Its curves say more than its audio, so they come first."""
        return self.entry.result.check.endswith("check_processor")

    @property
    def is_one_clip(self) -> bool:
        """Whether the times of its findings and charts are those of a single player."""
        return bool(self.media.players) and self.entry.result.corpus is None and not self.is_processor


def page(summary: Summary, offers: Offers, accept: str) -> str:
    namesakes: dict[tuple[str, str], list[Offer]] = defaultdict(list)
    for offer in offers.goldens:
        namesakes[offer.golden.test, offer.golden.name].append(offer)

    def offer_of(entry: ReportedCheck) -> Offer | None:
        for offer in namesakes[entry.test.test, entry.result.name]:
            if offer.module.path == entry.test.module or entry.nodeid.startswith(f"{offer.module.name}::"):
                return offer
        return None

    return render(
        "index.html",
        signature=SIGNATURE,
        version=__version__,
        summary=summary,
        cards=[Card(e, media, offer_of(e)) for e, media in zip(summary.failures, summary.media, strict=True)],
        accept=accept,
        choices=offers.choices,
        gist=gist,
        most_rows=MOST_TABLE_ROWS,
        figures=ScoreCells.of,
        file_table=FileTable.of,
        player_json=_player_json,
        unescaped=_unescaped,
    )


def _unescaped(test: str) -> str:
    """An id as its author wrote it: pytest spells naïve as na\\xefve."""
    return _ESCAPE.sub(lambda match: chr(min(int(match[0][2:], 16), sys.maxunicode)), test)


def _player_json(loadable: Loadable) -> str:
    player = loadable.player
    return json.dumps(
        {
            "start": player.start,
            "end": player.end,
            "focus": player.focus,
            "hasRate": player.has_rate,
            "channels": len(player.channels),
            "signals": [{"name": s.name, "sr": s.sr, "fileSr": s.file_sr, "gainDb": s.gain_db} for s in player.signals],
            "passages": [
                {"start": passage.start, "end": passage.end, "scripts": scripts}
                for passage, scripts in zip(player.passages, loadable.scripts, strict=True)
            ],
        }
    )
