"""`align`, `score` and `explain`: the commands on two files."""

from __future__ import annotations

import math
import warnings
from argparse import Namespace
from dataclasses import asdict
from typing import Any

import numpy as np

from .. import wording
from ..audio.pair import Pair
from ..compare.comparison import compare
from ..compare.policy import DEFAULT_METRICS, Policy
from ..corpus.tables import plain_table
from ..diagnosis.explain import explain as explain_pair
from ..diagnosis.failures import with_root_causes
from ..errors import AudioError, KudioWarning
from ..findings import Trait
from ..metrics import functions
from ..metrics.registry import BUILTIN, SCORE_METRICS, resolve
from ..results import to_json
from .flags import metric_keywords


def align(arguments: Namespace) -> int:
    pair = Pair.of(arguments.reference, arguments.processed, None, arguments.resample)
    unbounded = Policy(None, None, math.inf, match=arguments.match, delay_tolerance=math.inf, each_channel=True)
    comparison = with_root_causes(compare(pair, unbounded))
    others = [str(finding) for finding in comparison.findings if finding.has(Trait.BREAKS_PAIR)]
    alignments, channels = comparison.alignments, pair.processed.channels
    records: dict[int, dict[str, Any]] = {index: asdict(found) for index, found in sorted(alignments.items())}
    lines = {index: f"{wording.channel(index, channels)} {alignments[index]}" for index in records}
    if arguments.metrics and not others:
        BUILTIN["si_sdr"].require(arguments.match)
        both = comparison.at(dict.fromkeys(alignments, 0)), comparison
        before, after = (side.scored([BUILTIN["si_sdr"]]).measurements[0].values for side in both)
        for index, record in records.items():
            record.update(si_sdr_before=before[index], si_sdr_after=after[index])
            lines[index] += f"\n  SI-SDR {before[index]:.2f} dB as it is, and {after[index]:.2f} dB lined up"
    if arguments.json:
        by_channel = [{"channel": index, **record} for index, record in records.items()]
        verdict = {"same_recording": not others, "problems": others, "channels": by_channel}
        print(to_json(records[next(iter(alignments))] | verdict, 2))
    else:
        print(*(others or lines.values()), sep="\n")
    return bool(others)


def score(arguments: Namespace) -> int:
    pair = Pair.of(arguments.reference, arguments.processed, None, arguments.resample)
    names = arguments.metrics or (SCORE_METRICS if arguments.match == "waveform" else DEFAULT_METRICS[arguments.match])
    metrics = [metric.at_rate(pair.sr) for metric in resolve(names, **metric_keywords(arguments, names))]
    for metric in metrics:
        metric.require(arguments.match)
    scores = functions.score(pair.reference, pair.processed, metrics=metrics)
    try:
        problems = [str(f) for f in compare(pair, Policy(match=arguments.match)).findings if f.kind != "length"]
    except AudioError as error:
        problems = [str(error)]
    for problem in problems:
        warnings.warn(f"{problem}; the pair is scored as it is", KudioWarning, stacklevel=1)
    if arguments.json:
        print(
            to_json(
                scores
                | {f"pesq_{key}": value for m in metrics if m.name == "pesq" for key, value in m.options.items()},
                2,
            )
        )
        return 0
    header = [["", *(wording.channel(index, pair.channels) for index in range(pair.channels))]] * (pair.channels > 1)
    rows = [
        [m.title, *("-" if math.isnan(value) else m.format(value) for value in np.atleast_1d(scores[m.name]))]
        for m in metrics
    ]
    print(plain_table(header + rows))
    return 0


def explain(arguments: Namespace) -> int:
    sides = arguments.reference, arguments.processed
    if arguments.resample:
        pair = Pair.of(*sides, None, resample=True)
        sides = pair.reference, pair.processed
    found = explain_pair(*sides, match=arguments.match)
    record = {
        "findings": [asdict(finding) for finding in found.findings],
        "snr": found.score,
        "unexplained_db": found.unexplained_db,
    }
    print(to_json(record, 2) if arguments.json else found)
    return 0
