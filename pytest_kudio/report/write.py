"""Writing a run's report, within a bounded size."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

import jinja2

from .. import __version__, wording
from ..results import to_json
from .folder import FORMAT, SIGNATURE, replace_contents
from .gathering import Gathering
from .markdown import summary
from .numbers import changes, joined
from .proposals import Offers
from .records import encode

FOLDER_BYTES = 85_000_000  # for proposals, pictures and audio; the pages come on top
MOST_TABLE_ROWS = 5000


def write_report(folder: Path, gathering: Gathering, failed_tests: set[str], offers: Offers, interrupted: bool) -> None:
    checks, proposals, remarks = gathering.as_json(), encode(offers), []
    if interrupted:
        remarks.append("The run was interrupted, so this report is incomplete.")
    if left := sum(bool(offer.golden.obstacle) and not offer.golden.expected for offer in offers.goldens):
        remarks.append(f"{wording.count(left, 'golden')} cannot be accepted from here: pytest-kudio accept says why.")
    assets, bare = _render_media(checks, FOLDER_BYTES - len(proposals))
    if bare:
        remarks.append(
            f"Pictures and audio are left out for {wording.count(bare, 'failure')}, to keep the report under 100 MB. "
            "Run fewer tests to get them."
        )
    totals = Counter(check["outcome"] for check in checks)
    others = sorted(failed_tests - {check["test"] for check in checks if check["outcome"] == "failed"})
    counts = [
        f"{totals[outcome]} {words}"
        for outcome, words in (("failed", "failed"), ("passed", "passed"), ("expected", "failed as expected"))
        if totals[outcome]
    ]
    results = {
        "generator": SIGNATURE,
        "format": FORMAT,
        "version": __version__,
        "verdict": ", ".join(counts or ["none ran"])
        + f"; {wording.count(len(others), 'other failure')}" * bool(others),
        "totals": {outcome: totals[outcome] for outcome in ("failed", "passed", "expected")},
        "remarks": remarks,
        "checks": checks,
        "other_failures": others,
        "proposals": offers.proposed,
        "assets": sorted(assets),
    }
    pages = {
        "proposals.json": proposals,
        "results.json": to_json(results, indent=1),
        "summary.md": summary(results),
        "index.html": _page(results),
    }
    replace_contents(folder, assets | {name: text.encode("utf-8", "backslashreplace") for name, text in pages.items()})


def _render_media(checks: list[dict[str, Any]], budget: int) -> tuple[dict[str, bytes], int]:
    """Describes each failure's media in its record. Returns the files, and how many failures had to go without."""
    assets: dict[str, bytes] = {}
    bare = 0
    for check in checks:
        wanted = check["outcome"] == "failed" and ("excerpt" in check or check["response"] or check["corpus"])
        excerpt, check["media"] = check.pop("excerpt", False), None
        if wanted and budget > 0 and excerpt is not None:
            from .media import Media  # matplotlib, which a green run does not need

            media = Media(check, excerpt or None)
            budget -= sum(len(data) for name, data in media.files.items() if name not in assets)
            if budget > 0:
                assets, check["media"] = assets | media.files, media.description
        bare += bool(wanted and not check["media"])
    return assets, bare


def _page(results: dict[str, Any]) -> str:
    loader = jinja2.PackageLoader(__package__, "page")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(joined=joined, changes=changes, worst_first=_worst_first)
    return environment.get_template("index.html").render(results, most_rows=MOST_TABLE_ROWS)


def _worst_first(corpus: dict[str, Any]) -> list[dict[str, Any]]:
    signs = [1 if metric["direction"] == "higher" else -1 for metric in corpus["metrics"]]

    def rank(row: dict[str, Any]) -> tuple[bool, float]:
        gains = [sign * round(change or 0, 4) for sign, change in zip(signs, changes(row), strict=True)]
        return row["problem"] is None, min(gains)

    return sorted(corpus["rows"], key=rank)
