"""Writing a run's report, within a bounded size."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from .. import wording
from ..results import to_json
from .folder import replace_contents
from .gathering import Gathering, natural
from .html import page
from .markdown import markdown
from .media import Assets, Media, share_out
from .proposals import Offers
from .records import encode
from .summary import Summary

FOLDER_BYTES = 90_000_000  # short of 100 MB, because the pages' size is only estimated
PAGES_GROWTH = 8  # results.json and index.html together, against the bare records


def write_report(
    folder: Path, gathering: Gathering, errors: dict[str, str], offers: Offers, interrupted: bool, accept: str
) -> None:
    """`errors` has the message of each test that failed, and `accept` is the command that takes its goldens."""
    entries, proposals = gathering.entries(), encode(offers)
    failures = [entry for entry in entries if entry.outcome == "failed"]
    assets = Assets(FOLDER_BYTES - len(proposals) - PAGES_GROWTH * len(encode([entry.result for entry in entries])))
    media = share_out(failures, assets)
    others = {test: errors[test] for test in sorted(errors.keys() - {entry.nodeid for entry in failures}, key=natural)}
    summary = Summary(entries, media, others, list(_remarks(media, offers, interrupted)), offers.proposed)
    pages = {
        "proposals.json": proposals,
        "results.json": to_json(summary.as_json(sorted(assets.files)), indent=1),
        "summary.md": markdown(summary),
        "index.html": page(summary, offers, accept),
    }
    encoded = {name: text.encode("utf-8", "backslashreplace") for name, text in pages.items()}
    replace_contents(folder, assets.files | encoded)


def _remarks(media: list[Media], offers: Offers, interrupted: bool) -> Iterator[str]:
    if interrupted:
        yield "The run was interrupted, so this report is incomplete."
    if left := sum(bool(offer.golden.obstacle) and not offer.golden.expected for offer in offers.goldens):
        yield f"{wording.count(left, 'golden')} cannot be accepted from here: pytest-kudio accept says why."
    for what, count in (
        ("Audio is cut shorter", sum(own.is_shortened for own in media)),
        ("Pictures and audio are left out", sum(own.is_incomplete for own in media)),
    ):
        if count:
            yield (
                f"{what} for {wording.count(count, 'failure')}, to keep the report under 100 MB. "
                "Run fewer tests to get more."
            )
