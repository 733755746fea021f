"""summary.md, for a pull request or a job summary."""

from __future__ import annotations

import re
from itertools import accumulate
from typing import TYPE_CHECKING

from .. import wording
from ..results import Score
from ..text import MOST_FINDINGS
from .folder import SIGNATURE
from .numbers import ScoreCells

if TYPE_CHECKING:
    from .gathering import ReportedCheck
    from .summary import Summary

COMMENT_CHARACTERS = 60_000  # A comment on GitHub holds 65,536.


def escaped(text: str) -> str:
    """Text that no renderer takes for markup, a link or a mention."""
    text = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@&#8203;")


def markdown(summary: Summary) -> str:
    blocks = [f"<!-- {SIGNATURE} -->\n## Audio checks: {summary.verdict}\n"]
    blocks += [f"{escaped(remark)}\n" for remark in summary.remarks]
    for entry in summary.failures:
        causes = "".join(
            f"- **{finding.kind.replace('_', ' ')}**: {escaped(finding.message)}\n"
            for finding in entry.result.findings[:MOST_FINDINGS]
        )
        blocks.append(f"### {escaped(entry.title)}\n\nFailed: {escaped(entry.result.headline)}\n\n{causes}")
    blocks += [f"- Failed outside an audio check: {escaped(test)}\n" for test in summary.other_failures]
    rows = [_row(entry, score) for entry in summary.entries for score in entry.result.scores]
    blocks += ["| Test | Metric | Score | Golden | Change | Limit |\n|---|---|--:|--:|--:|---|", *rows] if rows else []
    return within_a_comment(blocks, "\n", "\n{} left out here: see index.html.") + "\n"


def within_a_comment(blocks: list[str], separator: str, rest: str) -> str:
    """Join as many blocks as a pull request's comment holds. `rest` has a place for the count of the others."""
    ends = accumulate(len(block) + len(separator) for block in blocks)
    fitting = sum(end <= COMMENT_CHARACTERS for end in ends)
    left_out = [rest.format(wording.count(len(blocks) - fitting, "more item"))] if fitting < len(blocks) else []
    return separator.join(blocks[:fitting] + left_out)


def _row(entry: ReportedCheck, score: Score) -> str:
    figures = ScoreCells.of(score)
    value = f"{figures.now.text} {escaped(score.unit)}"
    against = figures.golden.text, figures.change.text, escaped(score.limit)
    return f"| {' | '.join([escaped(entry.title), escaped(score.label), value, *against])} |"
