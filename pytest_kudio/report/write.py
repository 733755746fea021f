"""Writing a run's report, within a bounded size."""

from __future__ import annotations

from pathlib import Path

from ..results import to_json
from .folder import replace_contents
from .gathering import Gathering
from .markdown import markdown
from .page.html import page
from .page.media import Assets, share_out
from .proposals import Offers
from .records import encode
from .summary import Summary

FOLDER_BYTES = 90_000_000  # This stays short of 100 MB, because the pages' size is only estimated.
PAGES_GROWTH = 8  # results.json and index.html together are this many times as large as the bare records.


def write_report(
    folder: Path, gathering: Gathering, errors: dict[str, str], offers: Offers, interrupted: bool, accept: str
) -> None:
    """`errors` has the message of each test that failed, and `accept` is the command that takes its goldens."""
    entries, proposals = gathering.entries(), encode(offers)
    failures = [entry for entry in entries if entry.outcome == "failed"]
    assets = Assets(FOLDER_BYTES - len(proposals) - PAGES_GROWTH * len(encode([entry.result for entry in entries])))
    media = share_out(failures, assets)
    summary = Summary.of(entries, media, errors, offers, interrupted)
    pages = {
        "proposals.json": proposals,
        "results.json": to_json(summary.as_json(sorted(assets.files)), indent=1),
        "summary.md": markdown(summary),
        "index.html": page(summary, offers, accept),
    }
    encoded = {name: text.encode("utf-8", "backslashreplace") for name, text in pages.items()}
    replace_contents(folder, assets.files | encoded)
