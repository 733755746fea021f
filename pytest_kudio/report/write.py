"""Writing a run's report, within a bounded size."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..results import to_json
from .folder import replace_contents
from .gathering import Gathering
from .markdown import markdown
from .page.html import page
from .page.media import Assets, share_out
from .proposals import Offers
from .records import encode
from .review import Review
from .summary import Summary

FOLDER_BYTES = 90_000_000  # This stays short of 100 MB, because the pages' size is only estimated.
PAGES_GROWTH = 8  # results.json and index.html together are this many times as large as the bare records.


def write_report(
    folder: Path,
    gathering: Gathering,
    errors: dict[str, str],
    offers: Offers,
    interrupted: bool,
    accept: str,
    review: Review | None,
) -> None:
    """`errors` has the message of each test that failed, and `accept` is the command that takes its goldens."""
    entries, proposals = gathering.entries(), encode(offers)
    failures = [entry for entry in entries if entry.outcome == "failed"]
    goldens = review.goldens if review else []
    records = encode([[entry.result for entry in entries], [golden.as_json() for golden in goldens]])
    assets = Assets(FOLDER_BYTES - len(proposals) - PAGES_GROWTH * len(records))
    with_audio = {entry.change: entry for entry in entries if entry.change}
    heard = {own.change_id: with_audio[own.change_id] for own in goldens if own.change_id in with_audio}
    media = share_out([*failures, *heard.values()], assets)  # Failures get their room first.
    summary = Summary.of(entries, media[: len(failures)], errors, offers, interrupted)
    summary = replace(summary, review=review, review_media=dict(zip(heard, media[len(failures) :], strict=True)))
    pages = {
        "proposals.json": proposals,
        "results.json": to_json(summary.as_json(sorted(assets.files)), indent=1),
        "summary.md": markdown(summary),
        "index.html": page(summary, offers, accept),
    }
    encoded = {name: text.encode("utf-8", "backslashreplace") for name, text in pages.items()}
    replace_contents(folder, assets.files | encoded)
