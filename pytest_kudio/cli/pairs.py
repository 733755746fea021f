"""`align`, `score` and `explain`: the commands on two files."""

from __future__ import annotations

import math
import warnings
from argparse import Namespace
from dataclasses import asdict
from typing import Any

import numpy as np

from .. import wording
from ..alignment.lineup import LineUp, Timing, line_up, measure_channels
from ..audio.pair import Pair
from ..corpus.tables import plain_table
from ..diagnosis.explain import explain as explain_pair
from ..errors import AudioError, KudioWarning
from ..metrics import functions
from ..metrics.measurement import channels_of, measure
from ..metrics.registry import BUILTIN, DEFAULT_METRICS, resolve
from ..results import to_json


def align(arguments: Namespace) -> int:
    pair = Pair.of(arguments.reference, arguments.processed, None)
    alignments = measure_channels(pair, Timing(None))
    lined = LineUp(pair, Timing(), alignments, dict.fromkeys(alignments, 0), ())
    others = lined.other_recording()
    records: dict[int, dict[str, Any]] = {
        index: {"channel": index, **asdict(found)} for index, found in sorted(alignments.items())
    }
    lines = {index: f"{wording.channel(index, pair.channels)} {alignments[index]}" for index in records}
    if arguments.metrics and not others:
        before, after = (
            measure(BUILTIN["si_sdr"], channels_of(t, pair.sr), pair.channels).values
            for t in (lined.tracks(), lined.corrected())
        )
        for index, record in records.items():
            record.update(si_sdr_before=before[index], si_sdr_after=after[index])
            lines[index] += f"\n  SI-SDR {before[index]:.2f} dB as it is, and {after[index]:.2f} dB lined up"
    if arguments.json:
        loudest = {key: value for key, value in records[next(iter(alignments))].items() if key != "channel"}
        print(
            to_json(
                {
                    **loudest,
                    "same_recording": not others,
                    "problems": list(map(str, others)),
                    "channels": list(records.values()),
                },
                2,
            )
        )
    else:
        print(*(others or lines.values()), sep="\n")
    return bool(others)


def score(arguments: Namespace) -> int:
    pair = Pair.of(arguments.reference, arguments.processed, None)
    options = {name: getattr(arguments, name) for name in ("pesq_mode", "pesq_scale", "backend")}
    metrics = [metric.at_rate(pair.sr) for metric in resolve(arguments.metrics or DEFAULT_METRICS, **options)]
    scores = functions.score(pair.reference, pair.processed, metrics=metrics)
    try:
        problems = [str(finding) for finding in line_up(pair, Timing()).findings if finding.kind != "length"]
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
    found = explain_pair(arguments.reference, arguments.processed)
    record = {
        "findings": [asdict(finding) for finding in found.findings],
        "snr": found.score,
        "unexplained_db": found.unexplained_db,
    }
    print(to_json(record, 2) if arguments.json else found)
    return 0
