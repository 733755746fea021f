"""`assert_frequency_response`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from .. import wording
from ..audio.container import AudioLike
from ..findings import Finding
from ..keywords import checked_number
from ..measure.response import Response
from ..verdict import Verdict, conclude, failed, judged, passed

__tracebackhide__ = True

# {hz: dB} and {(low, high): (min_db, max_db)}, in any mix. Mapping's key type allows no narrower union.
Expectation: TypeAlias = Mapping[Any, Any]

PLOTTED_POINTS = 400


@dataclass(frozen=True)
class _Limit:
    low_hz: float
    high_hz: float
    min_db: float
    max_db: float


def assert_frequency_response(
    process: Callable[[Any], AudioLike],
    sr: float,
    expected: Expectation,
    *,
    tolerance_db: float = 0.5,
    output_sr: float | None = None,
) -> None:
    """`process(samples)` has the gains of `expected`: `{hz: dB}`, or `{(low, high): (min_db, max_db)}`.

    `tolerance_db` applies where one gain is given. A limit of None is open. `output_sr` is for a resampler.
    """
    if checked_number(tolerance_db, "tolerance_db") < 0:
        raise ValueError(f"tolerance_db must be 0 or more, not {tolerance_db!r}")
    if not isinstance(expected, Mapping) or not expected:
        raise ValueError("expected maps frequencies to gains, as in {1000: -3, (0, 200): (None, -40)}")
    limits = [_limit(where, gain, tolerance_db) for where, gain in expected.items()]

    def judge() -> Verdict:
        response = Response.measure(
            process, sr, output_sr, [hz for limit in limits for hz in (limit.low_hz, limit.high_hz)]
        )
        findings = tuple(finding for limit in limits for finding in _misses(response, limit))
        if not findings:
            return passed(f"the response keeps its {wording.count(len(limits), 'limit')}")
        note = "Next: check the cutoff against the sample rate, and the filter's order and gain."
        if not math.isclose(response.length_ratio, 1, rel_tol=0.05):
            note = f"The output is {response.length_ratio:.3g} times the input's length. If resampled, pass output_sr=."
        verdict = failed("the frequency response is outside its limits", None, findings, (note,))
        return replace(verdict, result=replace(verdict.result, response=_plot(response, limits)))

    conclude("assert_frequency_response", judged(judge))


def _limit(where: Any, gain: Any, tolerance_db: float) -> _Limit:
    low, high = (checked_number(hz, "a frequency") for hz in (where if isinstance(where, tuple) else (where, where)))
    if isinstance(gain, (tuple, list)):
        least, most = (
            open_end if end is None else float(end) for end, open_end in zip(gain, (-math.inf, math.inf), strict=True)
        )
    else:
        least, most = (checked_number(gain, "a gain") + sign * tolerance_db for sign in (-1, 1))
    if not (low <= high and least <= most) or (least, most) == (-math.inf, math.inf):
        raise ValueError(f"{where!r}: {gain!r} is no limit: write (low, high): (min_db, max_db), each in rising order")
    return _Limit(low, high, least, most)


def _misses(response: Response, limit: _Limit) -> Iterator[Finding]:
    hz, gains = response.between(limit.low_hz, limit.high_hz)
    for index, channel in enumerate(gains):
        excess = np.maximum(limit.min_db - channel, channel - limit.max_db)
        if excess[worst := int(np.argmax(excess))] > 0:
            wanted = f"{limit.min_db:g} to {limit.max_db:g} dB"
            if math.isinf(limit.min_db) or math.isinf(limit.max_db):
                wanted = f"at most {limit.max_db:g} dB" if math.isinf(limit.min_db) else f"at least {limit.min_db:g} dB"
            band = f" from {limit.low_hz:g} to {limit.high_hz:g} Hz" * (limit.low_hz < limit.high_hz)
            where = f"{hz[worst]:.6g} Hz{wording.on_channel(index, len(gains))}"
            message = f"{channel[worst]:.2f} dB at {where}, and should be {wanted}{band}"
            yield Finding("filter", message, index if len(gains) > 1 else None, value=float(hz[worst]))


def _plot(response: Response, limits: list[_Limit]) -> dict[str, Any]:
    hz, gains = response.between(min(10.0, *(limit.low_hz or 10.0 for limit in limits)), response.top_hz)
    edges = np.unique(np.searchsorted(hz, np.geomspace(hz[0], hz[-1], PLOTTED_POINTS)).clip(max=len(hz) - 1))
    return {
        "hz": hz[edges].round(3).tolist(),
        "gain_db": gains[:, edges].round(3).tolist(),
        "limits": [[end if math.isfinite(end) else None for end in vars(limit).values()] for limit in limits],
    }
