"""The one table of modes. Other code reads a mode's columns, and never asks for its name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

WAVEFORM_DB = -60.0  # New releases of libraries differ by under -64 dB, and by over -54 dB where they really changed.


@dataclass(frozen=True)
class Mode:
    name: str
    # Each fact's default tolerance: `delay` in samples, `pitch` in cents, and the others in dB.
    tolerances: Mapping[str, float]
    # Which of the OPTIONAL_FACTS are judged without being asked for.
    judges: tuple[str, ...] = ()
    # The stored scores are a bar: they may get better, and an update lowers them only on request.
    has_bar: bool = False
    # A corpus is judged by its means, so single files may lose.
    by_mean: bool = False
    # No two runs give one waveform. The fingerprint then judges the sound, and scores get wider tolerances.
    reruns_differ: bool = False
    # Every sample and every value must be the golden's, to the last bit.
    is_exact: bool = False


_TIGHT = {"waveform": WAVEFORM_DB, "level": 0.05, "bands": 0.05, "delay": 0.25, "pitch": 5.0}
_OTHER_RUN = _TIGHT | {"level": 1.0, "bands": 1.0, "delay": 0.5}
_OTHER_MODEL = _TIGHT | {"level": 3.0, "delay": 0.5}

PROSODY_FACTS = ("duration", "pause")  # The first is a share and the second in seconds. The files' scatter sets both.
FACTS = (*_TIGHT, *PROSODY_FACTS)
OPTIONAL_FACTS = ("waveform", "bands")

STRICT = Mode("strict", _TIGHT, judges=OPTIONAL_FACTS)
# A corpus's inputs are held to a `waveform` that is always given, and that loosens nothing else.
INPUTS = Mode("strict", _TIGHT, judges=("bands",))
MODES = {
    mode.name: mode
    for mode in (
        Mode("exact", _TIGHT, judges=OPTIONAL_FACTS, is_exact=True),
        STRICT,
        Mode("lossy", _OTHER_RUN, judges=("bands",), reruns_differ=True),
        Mode("no_worse", _OTHER_MODEL, has_bar=True),
        Mode("on_average", _OTHER_MODEL, has_bar=True, by_mean=True),
    )
}
