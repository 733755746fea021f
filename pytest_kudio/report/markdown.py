"""summary.md, for a pull request or a job summary."""

from __future__ import annotations

import re
from typing import Any

from .. import wording
from .folder import SIGNATURE
from .numbers import changes, joined

MOST_CHARACTERS = 60_000  # a GitHub comment holds 65,536


def escaped(text: str) -> str:
    """Text that no renderer takes for markup, a link or a mention."""
    text = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@&#8203;")


def summary(results: dict[str, Any]) -> str:
    blocks = [f"<!-- {SIGNATURE} -->\n## Audio checks: {results['verdict']}\n"]
    blocks += [f"{escaped(remark)}\n" for remark in results["remarks"]]
    for check in results["checks"]:
        if check["outcome"] == "failed":
            causes = "".join(
                f"- **{finding['kind'].replace('_', ' ')}**: {escaped(finding['message'])}\n"
                for finding in check["findings"][:6]
            )
            blocks.append(f"### {_title(check)}\n\nFailed: {escaped(check['headline'])}\n\n{causes}")
    blocks += [f"- Failed outside an audio check: {escaped(test)}\n" for test in results["other_failures"]]
    rows = [_row(check, score) for check in results["checks"] for score in check["scores"]]
    blocks += ["| Test | Metric | Score | Golden | Change | Limit |\n|---|---|--:|--:|--:|---|", *rows] if rows else []
    length = 0
    for count, block in enumerate(blocks):
        if (length := length + len(block) + 1) > MOST_CHARACTERS:
            return "\n".join(
                [
                    *blocks[:count],
                    f"\n{wording.count(len(blocks) - count, 'more item')} left out here: see index.html.\n",
                ]
            )
    return "\n".join(blocks) + "\n"


def _row(check: dict[str, Any], score: dict[str, Any]) -> str:
    value = f"{joined(score['values'])} {escaped(score['unit'])}"
    against = joined(score["golden"]), joined(changes(score), "+"), escaped(score["limit"])
    return f"| {' | '.join([_title(check), escaped(score['label']), value, *against])} |"


def _title(check: dict[str, Any]) -> str:
    return escaped(check["test"] + ("" if check["name"] in ("", "default") else f" ({check['name']})"))
