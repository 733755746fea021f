"""Markdown for a pull request or a job summary: summary.md, and `diff --markdown`."""

from __future__ import annotations

import re
from itertools import accumulate
from typing import TYPE_CHECKING

from .. import wording
from ..results import Score
from ..text import BARS, MOST_FINDINGS
from .folder import SIGNATURE
from .numbers import ScoreCells
from .terminal import gist, printable

if TYPE_CHECKING:
    from .gathering import ReportedCheck
    from .review import Review, ScoreRow
    from .summary import Summary

COMMENT_CHARACTERS = 60_000  # A comment on GitHub holds 65,536.
MOST_BARS = 32  # A table's cell has room for about this many.


def escaped(text: str) -> str:
    """Text that no renderer takes for markup, a link or a mention."""
    text = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@&#8203;")


def _plain(text: str) -> str:
    return escaped(printable(text))


def markdown(summary: Summary) -> str:
    blocks = [f"<!-- {SIGNATURE} -->\n## Audio checks: {summary.verdict}\n"]
    blocks += [f"{escaped(remark)}\n" for remark in summary.remarks]
    for entry in summary.failures:
        causes = [f"**{own.kind.replace('_', ' ')}**: {escaped(own.message)}" for own in entry.result.findings]
        blocks.append(f"### {escaped(entry.title)}\n\nFailed: {escaped(entry.result.headline)}\n\n{_list(causes)}")
    for test, message in summary.other_failures.items():
        blocks.append(f"- Failed outside an audio check: {escaped(test)}: {escaped(gist(test, message))}\n")
    blocks += _review_blocks(summary.review) if summary.review else []
    rows = [_row(entry, score) for entry in summary.entries for score in entry.result.scores]
    heading = "## All scores\n\n| Test | Metric | Score | Golden | Change | Limit |\n|---|---|--:|--:|--:|---|"
    blocks += [heading, *rows] if rows else []
    return within_a_comment(blocks, "\n{} left out here: see index.html.") + "\n"


def review_markdown(review: Review) -> str:
    return within_a_comment(_review_blocks(review), "And {}, which `pytest-kudio diff` lists.").rstrip()


def _review_blocks(review: Review) -> list[str]:
    blocks = [f"## {_plain(review.headline)}\n"]
    blocks += [f"**Unreadable:** {_plain(problem)}\n" for problem in review.problems]
    for own in review.goldens:
        title = f"{own.state.capitalize()}: {', '.join(filter(None, [own.label, own.origin]))}"
        parts = [f"### {_plain(title)}\n", f"{_plain(own.verdict)}\n", _table(own.rows)]
        if own.losers:
            parts.append("Files that lost, worst first:\n\n" + "".join(f"1. {_plain(file)}\n" for file in own.losers))
        blocks.append("\n".join(filter(None, [*parts, _list(list(map(_plain, own.notes)))])))
    return blocks


def _list(items: list[str]) -> str:
    more = [f"and {len(items) - MOST_FINDINGS} more"] if len(items) > MOST_FINDINGS else []
    return "".join(f"- {item}\n" for item in [*items[:MOST_FINDINGS], *more])


def _table(rows: list[ScoreRow]) -> str:
    lines = [["Score", "Old", "New", "Change", "Each file"], ["---", "--:", "--:", "---", "---"]]
    lines += [[*map(_plain, (row.label, row.old, row.new, row.change)), _picture(row)] for row in rows]
    columns = None if any(row.shares for row in rows) else -1
    return "".join(f"| {' | '.join(line[:columns])} |\n" for line in lines) if rows else ""


def _picture(row: ScoreRow) -> str:
    """A bar for each file, such as `worse ▇▂ │ ▁▃▅█ better`. Among many files, one stands for its neighbours."""
    if not (shares := list(row.shares.values())):
        return ""
    stride = -(-len(shares) // MOST_BARS)
    # Each side starts from its far end, so that the largest loss and the largest gain are drawn.
    down, up = [s for s in shares if s < 0][::stride], [s for s in shares[::-1] if s >= 0][::stride][::-1]
    left, right = ("".join(BARS[round(abs(s) * (len(BARS) - 1))] if s else "·" for s in side) for side in (down, up))
    words = ("worse", "better") if row.scores.direction else ("lower", "higher")
    return f"`{words[0]} {left}│{right} {words[1]}`"


def within_a_comment(blocks: list[str], rest: str) -> str:
    """Join as many blocks as a pull request's comment holds. `rest` has a place for the count of the others."""
    ends = accumulate(len(block) + 1 for block in blocks)
    fitting = sum(end <= COMMENT_CHARACTERS for end in ends)
    left_out = [rest.format(wording.count(len(blocks) - fitting, "more item"))] if fitting < len(blocks) else []
    return "\n".join(blocks[:fitting] + left_out)


def _row(entry: ReportedCheck, score: Score) -> str:
    figures = ScoreCells.of(score)
    value = f"{figures.now.text} {escaped(score.unit)}"
    limit = f"{'**failed** ' * score.failed}{escaped(score.limit)}".rstrip()
    against = figures.golden.text, figures.change.text, limit
    return f"| {' | '.join([escaped(entry.title), escaped(score.label), value, *against])} |"
