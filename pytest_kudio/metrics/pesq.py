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
from ..audio.track import Track
from ..dsp.decibels import power_db
from ..errors import AudioError, require
from .record import BlockwiseMetric, Channel, Metric, Unmeasurable

# Past this the package's table of 50 utterances can overflow, which gives wrong scores or a crash.
_LONGEST_PESQ_SECONDS = 18.8
_SHORTEST_PESQ_SECONDS = 0.25  # The package refuses less.
_ROOM_TONE_DB = -40.0  # A piece this far below its clip is room tone, and no quiet talker.
_MOST_LOST_DB = 20.0  # A compressor or a leveller moves one phrase by less against the rest.

_CUT_STEP_SECONDS = 0.02  # A long clip is cut at a multiple of this.
_PAUSE_STEPS = 10  # A pause of 0.2 s is longer than the closure of a consonant.
_SHORTEST_PIECE_STEPS = 200  # A phrase takes about 4 s.
_SPEECH_STEP_SHARE = (
    1e-4  # A step sounds if it has this share of the loudest one's energy, as speech spans about 40 dB.
)
_FEWEST_SOUNDING_STEPS = 50  # Each piece should hold 1 s of sound.
_c_globals = threading.Lock()


def checked_options(mode: str, scale: str, split: bool) -> dict[str, Any]:
    """The options in the form in which a golden records them."""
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
    if (seconds := len(channel) / sr) <= _LONGEST_PESQ_SECONDS:
        return _whole(channel, sr, mode, scale)
    if not split:
        raise AudioError(
            f"PESQ is limited to {_LONGEST_PESQ_SECONDS} s, past which the pesq package can give wrong scores or "
            f"crash, and this clip lasts {seconds:.2f} s: "
            "pass pesq_split=True (split=True in pesq) for a mean of shorter pieces"
        )
    channel.require_audible()
    scores, lengths = [], []
    for start, stop in pieces(channel.reference, sr, _LONGEST_PESQ_SECONDS):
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
    is_quiet = processed_db < _ROOM_TONE_DB
    if is_quiet and reference_db < _ROOM_TONE_DB:
        return None
    if not piece.reference.silent:
        with suppress(_NoSpeech):
            score = _whole(piece, sr, mode, scale)
            if (lost_db := reference_db - processed_db) > _MOST_LOST_DB:
                raise Unmeasurable(f"processed is {lost_db:.0f} dB quieter than in the clip as a whole: check its gain")
            return score
    if is_quiet:
        return None
    raise Unmeasurable("the reference has no speech and processed has sound: check the output there, or trim the pause")


def _whole(channel: Channel, sr: int, mode: str, scale: str) -> float:
    package = require("pesq", "PESQ", "pesq")
    channel.require_seconds(_SHORTEST_PESQ_SECONDS, sr)
    channel.require_audible()
    try:
        with _c_globals:
            lqo = float(package.pesq(sr, channel.reference.read(), channel.processed.read(), mode))
    except package.NoUtterancesError:
        raise _NoSpeech from None
    except (package.PesqError, ValueError) as error:
        raise Unmeasurable(f"the pesq package gave up ({error}): check that both sides hold speech") from None
    # The raw score comes from inverting P.862.1's mapping.
    return lqo if scale == "lqo" else (4.6607 - math.log(4 / (lqo - 0.999) - 1)) / 1.4945


def pieces(track: Track, sr: int, longest_seconds: float) -> list[tuple[int, int]]:
    """Spans of samples that cover the track, cut where it is quietest. Each holds some sound, if that can be."""
    cell, longest = round(_CUT_STEP_SECONDS * sr), int(longest_seconds * sr)
    energies = track.cell_energies(cell)
    nearby = np.convolve(energies, np.ones(_PAUSE_STEPS), "same")
    sound_so_far = np.cumsum(energies > _SPEECH_STEP_SHARE * energies.max())
    cuts = [0]
    while len(track) - cuts[-1] * cell > longest:
        start = cuts[-1]
        places = np.arange(
            start + _SHORTEST_PIECE_STEPS, min(start + longest // cell, len(energies) - _SHORTEST_PIECE_STEPS) + 1
        )
        sound = np.minimum(sound_so_far[places] - sound_so_far[start], sound_so_far[-1] - sound_so_far[places])
        places = places[sound >= min(_FEWEST_SOUNDING_STEPS, sound.max())]
        cuts.append(int(places[nearby[places].argmin()]))
    starts = [cut * cell for cut in cuts]
    return list(zip(starts, [*starts[1:], len(track)], strict=True))
