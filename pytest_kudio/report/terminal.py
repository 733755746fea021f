"""Lines for the end of a pytest run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from .. import wording
from ..corpus.shift import Shift
from ..results import channel_mean

MOST_WORST = 3


def listing(items: list[str], most: int | None) -> list[str]:
    rest = len(items) - len(items[:most])
    return [f"  {item}" for item in items[:most]] + [f"  and {rest} more (-v lists all)"] * (rest > 0)


class ClipScores:
    """The scores of tests that are parametrised over a corpus, one for each file."""

    def __init__(self) -> None:
        self._tests: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(dict)

    def add(self, nodeid: str, clip: str, checks: list[dict[str, Any]]) -> None:
        function, _, case = nodeid.partition("[")
        # Other parameters, such as the method, each get their own line.
        others = case.removesuffix("]").replace(clip, "", 1).strip("-") if clip in case else ""
        self._tests[f"{function}[{others}]" if others else function][clip] = [
            {**score, "name": check["name"]} for check in checks for score in check["scores"]
        ]

    def lines(self) -> Iterator[str]:
        for test, clips in sorted(self._tests.items()):
            by_metric: dict[tuple[str, str], dict[str, dict[str, Any]]] = defaultdict(dict)
            for clip, scores in sorted(clips.items()):
                for score in scores:
                    by_metric[score["name"], score["label"]][clip] = score
            if by_metric:
                yield f"{test}, over {wording.count(len(clips), 'file')}:"
            for (name, label), by_clip in by_metric.items():
                yield f"  {label}{'' if name in ('', 'default') else f' ({name})'}: {_describe(by_clip, len(clips))}"


def _describe(scores: dict[str, dict[str, Any]], files: int) -> str:
    first = next(iter(scores.values()))
    unit, sign = first["unit"], 1 if first["direction"] == "higher" else -1
    values = {clip: channel_mean(score["values"]) or 0.0 for clip, score in scores.items()}
    changes = {
        clip: values[clip] - old for clip, score in scores.items() if (old := channel_mean(score["golden"])) is not None
    }
    text = f"mean {fmean(values.values()):.4g} {unit}".rstrip() + f" of {len(values)} scored" * (len(values) < files)
    ranked, form = values, ".4g"
    if any(changes.values()):
        text, ranked, form = f"{text}, {Shift.of(list(changes.values())).describe(unit)}", changes, "+.3g"
    worst = sorted(ranked, key=lambda clip: sign * ranked[clip])[:MOST_WORST]
    return f"{text}; worst: {', '.join(f'{clip} ({ranked[clip]:{form}})' for clip in worst)}"
