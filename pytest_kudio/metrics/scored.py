"""A lined-up pair's scores and facts, as the plain JSON that goldens and corpus rows hold."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ..alignment.lineup import LineUp
from .measurement import channels_of, measure
from .record import Metric
from .registry import backend_version


def scored(lined: LineUp, metrics: Sequence[Metric], delays: Mapping[int, int] | None = None) -> dict[str, Any]:
    """Raises AudioError if any score does not exist. A silent channel has None."""
    pair, delays = lined.pair, delays or lined.delays
    channels = channels_of(lined.tracks(delays), pair.sr)
    return {
        "sr": pair.sr,
        "delay": [delays.get(index) for index in range(pair.channels)],
        "inverted": lined.timing.inverted,
        "scores": {m.name: list(measure(m, channels, pair.channels).whole().record().values) for m in metrics},
    }


def definition(metric: Metric) -> dict[str, Any]:
    """What a stored score depends on besides the audio."""
    options = json.loads(json.dumps(dict(metric.options), default=_plain))
    return {key: value for key, value in (("options", options), ("backend", backend_version(metric))) if value}


def _plain(option: Any) -> Any:
    # A repr could hold an address, which differs from run to run.
    return option.tolist() if hasattr(option, "tolist") else getattr(option, "__name__", type(option).__name__)
