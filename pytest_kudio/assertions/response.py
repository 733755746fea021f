"""`assert_frequency_response`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from .. import wording
from ..findings import Finding
from ..keywords import checked_number
from ..measure.probe import Process
from ..measure.response import Response
from ..results import Curve, Plot
from ..verdict import Verdict, conclude, failed, judged, passed
from .limits import PLOTTED_POINTS, Lane, Limit, checked_tolerance

__tracebackhide__ = True

# {hz: dB} and {(low, high): (min_db, max_db)}, in any mix. Mapping's key type allows no narrower union.
Expectation: TypeAlias = Mapping[Any, Any]

LOWEST_PLOTTED_HZ = 10.0
PLOTTED_DEPTH_DB = 40  # under the lowest limit, so that a null does not flatten the rest
WIDENING = 1.02  # a limit at one frequency would have no width


@dataclass(frozen=True)
class _Band:
    low_hz: float
    high_hz: float
    gain: Limit


@dataclass(frozen=True)
class _Breach:
    lane: Lane
    hz: float
    gain_db: float
    band: _Band

    @property
    def finding(self) -> Finding:
        low, high = self.band.low_hz, self.band.high_hz
        span = f" from {low:g} to {high:g} Hz" if low < high else ""
        message = f"{self}, and should be {self.band.gain}{span}"
        return replace(self.lane.finding("filter", "", self.hz), message=message)

    def __str__(self) -> str:
        return f"{self.gain_db:.2f} dB at {self.hz:.6g} Hz{self.lane.on}"


def assert_frequency_response(
    process: Process,
    sr: float,
    expected: Expectation,
    *,
    tolerance_db: float = 0.5,
    output_sr: float | None = None,
) -> None:
    """`process(samples)` has the gains of `expected`: `{hz: dB}`, or `{(low, high): (min_db, max_db)}`.

    `tolerance_db` applies where one gain is given. A limit of None is open. `output_sr` is for a resampler.
    """
    tolerance = checked_tolerance(tolerance_db, "tolerance_db")
    if not isinstance(expected, Mapping) or not expected:
        raise ValueError("expected maps frequencies to gains, as in {1000: -3, (0, 200): (None, -40)}")
    bands = [_band(where, gain, tolerance) for where, gain in expected.items()]

    def judge() -> Verdict:
        edges = [hz for band in bands for hz in (band.low_hz, band.high_hz)]
        response = Response.measure(process, sr, output_sr, edges)
        breaches = [breach for band in bands for breach in _breaches(response, band)]
        if not breaches:
            return passed(f"the response keeps its {wording.count(len(bands), 'limit')}")
        note = "Next: check the cutoff against the sample rate, and the filter's order and gain."
        if not math.isclose(response.length_ratio, 1, rel_tol=0.05):
            note = f"The output is {response.length_ratio:.3g} times the input's length. If resampled, pass output_sr=."
        findings = tuple(breach.finding for breach in breaches)
        verdict = failed("the frequency response is outside its limits", None, findings, (note,))
        record = _record(response, bands)
        return replace(
            verdict, result=replace(verdict.result, response=record, plots=(_plot(record, bands, breaches),))
        )

    conclude("assert_frequency_response", judged(judge))


def _band(where: Any, gain: Any, tolerance_db: float) -> _Band:
    low, high = (checked_number(hz, "a frequency") for hz in (where if isinstance(where, tuple) else (where, where)))
    if low > high:
        raise ValueError(f"{where!r} is no band: write (low, high) in rising order")
    return _Band(low, high, Limit.of(gain, f"the gain at {where!r}", "dB", tolerance_db))


def _breaches(response: Response, band: _Band) -> Iterator[_Breach]:
    hz, gains = response.between(band.low_hz, band.high_hz)
    for index, channel in enumerate(gains):
        excess = band.gain.excess(channel)
        if excess[worst := int(np.argmax(excess))] > 0:
            yield _Breach(Lane(index, len(gains)), float(hz[worst]), float(channel[worst]), band)


def _record(response: Response, bands: list[_Band]) -> dict[str, Any]:
    hz, gains = response.between(min([LOWEST_PLOTTED_HZ, *(b.low_hz for b in bands if b.low_hz)]), response.top_hz)
    edges = np.unique(np.searchsorted(hz, np.geomspace(hz[0], hz[-1], PLOTTED_POINTS)).clip(max=len(hz) - 1))
    return {
        "hz": hz[edges].round(3).tolist(),
        "gain_db": gains[:, edges].round(3).tolist(),
        "limits": [list(band.gain.over(band.low_hz, band.high_hz)) for band in bands],
    }


def _plot(record: dict[str, Any], bands: list[_Band], breaches: list[_Breach]) -> Plot:
    lowest_hz, curves = record["hz"][0], []  # a logarithmic axis has no 0 Hz
    ends_db = [end for band in bands for end in (band.gain.low, band.gain.high) if math.isfinite(end)]
    lowest_db = min(*ends_db, *(breach.gain_db for breach in breaches)) - PLOTTED_DEPTH_DB
    for index, gains in enumerate(record["gain_db"]):
        lane = Lane(index, len(record["gain_db"]))
        # With the breaches, which may lie in a notch between two of the points.
        points = dict(zip(record["hz"], gains, strict=True)) | {b.hz: b.gain_db for b in breaches if b.lane == lane}
        hz = tuple(sorted(at for at in points if at >= lowest_hz))
        curves.append(Curve(f"gain{lane.on}", hz, tuple(max(points[at], lowest_db) for at in hz)))
    limits = tuple(
        band.gain.over(max(band.low_hz, lowest_hz), max(band.high_hz, WIDENING * max(band.low_hz, lowest_hz)))
        for band in bands
    )
    marks = tuple((max(breach.hz, lowest_hz), breach.gain_db, str(breach)) for breach in breaches)
    return Plot("Frequency response", "Hz", "dB", tuple(curves), limits, marks, log_x=True)
