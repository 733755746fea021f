"""PESQ (ITU-T P.862 and P.862.2) through the pesq package, kept inside the range where it is right."""

from __future__ import annotations

import math
import threading
from dataclasses import dataclass, replace

from .. import wording
from ..audio.container import needed_rate
from ..audio.pair import describe_silence
from ..errors import AudioError, require
from .record import BlockwiseMetric, Channel, Metric, Unmeasurable

MAX_SECONDS = 18.8  # past this its table of 50 utterances can overflow: wrong scores, then a crash
MIN_SECONDS = 0.25
_c_globals = threading.Lock()


def check_options(mode: str, scale: str) -> None:
    if mode not in (modes := ("auto", "nb", "wb")):
        raise ValueError(wording.unknown("PESQ mode", mode, modes))
    if scale not in (scales := ("lqo", "raw")):
        raise ValueError(wording.unknown("PESQ scale", scale, scales))
    if (mode, scale) == ("wb", "raw"):
        raise ValueError("wideband PESQ (wb) has no raw scale: use the scale 'lqo', or the mode 'nb'")


@dataclass(frozen=True, kw_only=True)
class PesqMetric(BlockwiseMetric):
    def at_rate(self, sr: int | None) -> Metric:
        mode, scale = self.options["mode"], self.options["scale"]
        converted = None if needed_rate(sr, "PESQ") == 16000 or (sr == 8000 and mode != "wb") else self.sr
        if (sr := converted or sr) not in (8000, 16000):
            raise AudioError(f"PESQ is defined at 8000 and 16000 Hz, not {sr} Hz: pass resample=True")
        if (mode, sr) == ("wb", 8000):
            raise AudioError("wideband PESQ (wb) needs 16000 Hz, not 8000 Hz: use the mode 'nb'")
        if mode == "auto":
            mode = "wb" if sr == 16000 and scale == "lqo" else "nb"
        return replace(self, options={"mode": mode, "scale": scale}, label=f"PESQ ({mode}, {scale})", sr=converted)


def pesq(channel: Channel, mode: str, scale: str) -> float:
    sr = needed_rate(channel.sr, "PESQ")
    seconds = len(channel) / sr
    if seconds > MAX_SECONDS:
        raise AudioError(
            f"PESQ is limited to {MAX_SECONDS} s, past which the pesq package can give wrong scores or "
            f"crash, and this clip lasts {seconds:.2f} s: score it in shorter pieces"
        )
    package = require("pesq", "PESQ", "pesq")
    if seconds < MIN_SECONDS:
        raise Unmeasurable(f"the clip is too short ({seconds:.3f} s): pass at least {MIN_SECONDS} s")
    channel.require_sound()
    # PESQ levels both signals, so it would give inaudible output a perfect score.
    if silence := describe_silence(channel.reference, channel.processed):
        raise Unmeasurable(f"processed is {silence}")
    try:
        with _c_globals:
            lqo = float(package.pesq(sr, channel.reference.read(), channel.processed.read(), mode))
    except package.NoUtterancesError:
        raise Unmeasurable("PESQ finds no utterance in the reference: pass speech") from None
    except (package.PesqError, ValueError) as error:
        raise Unmeasurable(f"the pesq package gave up ({error}): check that both sides hold speech") from None
    # The inverse of P.862.1's mapping.
    return lqo if scale == "lqo" else (4.6607 - math.log(4 / (lqo - 0.999) - 1)) / 1.4945
