"""PESQ (ITU-T P.862 and P.862.2) through the pesq package, kept inside the range where it is right."""

from __future__ import annotations

import math
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import wording
from ..audio.container import needed_rate
from ..dsp.decibels import power_db
from ..errors import AudioError, require
from .pauses import pieces
from .record import BlockwiseMetric, Channel, Metric, Unmeasurable

MAX_SECONDS = 18.8  # past this its table of 50 utterances can overflow: wrong scores, then a crash
MIN_SECONDS = 0.25
PAUSE_DB = -40.0  # a piece this far below its clip is room tone, not a quiet talker
MAX_LOST_DB = 20.0  # more than a compressor or a leveller moves one phrase against the rest
_c_globals = threading.Lock()


def checked_options(mode: str, scale: str, split: bool) -> dict[str, Any]:
    """As a golden records them."""
    if mode not in (modes := ("auto", "nb", "wb")):
        raise ValueError(wording.unknown("PESQ mode", mode, modes))
    if scale not in (scales := ("lqo", "raw")):
        raise ValueError(wording.unknown("PESQ scale", scale, scales))
    if (mode, scale) == ("wb", "raw"):
        raise ValueError("wideband PESQ (wb) has no raw scale: use the scale 'lqo', or the mode 'nb'")
    if not isinstance(split, (bool, np.bool_)):
        raise TypeError(f"pesq_split must be True or False, not {split!r}")
    return {"mode": mode, "scale": scale, "split": True} if split else {"mode": mode, "scale": scale}


@dataclass(frozen=True, kw_only=True)
class PesqMetric(BlockwiseMetric):
    def at_rate(self, sr: int | None) -> Metric:
        mode, scale = self.options["mode"], self.options["scale"]
        converted = None if needed_rate(sr, "PESQ") == 16000 or (sr == 8000 and mode != "wb") else self.sr
        if (sr := converted or sr) not in (8000, 16000):
            raise AudioError(f"PESQ is defined at 8000 and 16000 Hz, not {sr} Hz: pass resample=True")
        if (mode, sr) == ("wb", 8000):
            raise AudioError("wideband PESQ (wb) needs 16000 Hz, not 8000 Hz: use the mode 'nb', or resample=True")
        if mode == "auto":
            mode = "wb" if sr == 16000 and scale == "lqo" else "nb"
        label = f"PESQ ({mode}, {scale}{', mean of pieces' if self.options.get('split') else ''})"
        return replace(self, options={**self.options, "mode": mode}, label=label, sr=converted)


def pesq(channel: Channel, mode: str, scale: str, split: bool = False) -> float:
    sr = needed_rate(channel.sr, "PESQ")
    if (seconds := len(channel) / sr) <= MAX_SECONDS:
        return _whole(channel, sr, mode, scale)
    if not split:
        raise AudioError(
            f"PESQ is limited to {MAX_SECONDS} s, past which the pesq package can give wrong scores or crash, and "
            f"this clip lasts {seconds:.2f} s: pass pesq_split=True (split=True in pesq) for a mean of shorter pieces"
        )
    channel.require_audible()
    scores, lengths = [], []
    for start, stop in pieces(channel.reference, sr, MAX_SECONDS):
        piece = Channel(channel.reference.cut(start, stop), channel.processed.cut(start, stop), sr)
        try:
            score = _of_piece(piece, channel, sr, mode, scale)
        except Unmeasurable as reason:
            raise Unmeasurable(f"in the piece from {start / sr:.2f} to {stop / sr:.2f} s, {reason}") from None
        if score is not None:
            scores.append(score)
            lengths.append(len(piece))
    if not scores:
        raise _NoSpeech
    return float(np.average(scores, weights=lengths))


class _NoSpeech(Unmeasurable):
    def __init__(self) -> None:
        super().__init__("PESQ finds no utterance in the reference: pass speech")


def _of_piece(piece: Channel, clip: Channel, sr: int, mode: str, scale: str) -> float | None:
    """None for a pause on both sides. PESQ levels each piece anew, so its level in the clip is judged here."""
    reference_db = power_db(piece.reference.variance) - power_db(clip.reference.variance)
    processed_db = power_db(piece.processed.variance) - power_db(clip.processed.variance)
    is_quiet = processed_db < PAUSE_DB
    if is_quiet and reference_db < PAUSE_DB:
        return None
    if not piece.reference.silent:
        with suppress(_NoSpeech):
            score = _whole(piece, sr, mode, scale)
            if (lost_db := reference_db - processed_db) > MAX_LOST_DB:
                raise Unmeasurable(f"processed is {lost_db:.0f} dB quieter than in the clip as a whole: check its gain")
            return score
    if is_quiet:
        return None
    raise Unmeasurable("the reference has no speech and processed has sound: check the output there, or trim the pause")


def _whole(channel: Channel, sr: int, mode: str, scale: str) -> float:
    package = require("pesq", "PESQ", "pesq")
    channel.require_seconds(MIN_SECONDS, sr)
    channel.require_audible()
    try:
        with _c_globals:
            lqo = float(package.pesq(sr, channel.reference.read(), channel.processed.read(), mode))
    except package.NoUtterancesError:
        raise _NoSpeech from None
    except (package.PesqError, ValueError) as error:
        raise Unmeasurable(f"the pesq package gave up ({error}): check that both sides hold speech") from None
    # The inverse of P.862.1's mapping.
    return lqo if scale == "lqo" else (4.6607 - math.log(4 / (lqo - 0.999) - 1)) / 1.4945
