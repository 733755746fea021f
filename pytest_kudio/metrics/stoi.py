"""STOI and ESTOI of one channel, by our own code or by pystoi."""

from __future__ import annotations

import threading
import warnings

import numpy as np

from ..audio.container import needed_rate
from ..dsp.arrays import Floats
from .arrays import NUMPY
from .intelligibility import estoi_sum, segments, stoi_sum
from .record import Channel, Unmeasurable

TOO_SHORT = "the clip is too short: pass at least 0.41 s of speech, not counting pauses"
MIN_SECONDS = 0.39  # shorter clips can crash pystoi, and cannot hold a segment
SHARED_SECONDS = 4000  # up to here STOI and ESTOI share their envelopes, which take 23 kB a second
_global_random_state = threading.Lock()


def stoi(channel: Channel, extended: bool, use_vad: bool = True, do_resample: bool = True) -> float:
    sr = needed_rate(channel.sr, "STOI")
    channel.require_sound()
    # At unit level, what counts as no energy does not depend on the signals' own.
    tracks = [track.scaled(track.power**-0.5) for track in (channel.reference, channel.processed)]

    def read(start: int, stop: int) -> Floats:
        return np.stack([track.read(start, stop) for track in tracks])

    key = ("stoi envelopes", use_vad, do_resample)
    blocks = channel.memo.get(key) or segments(read, len(channel), sr, NUMPY, use_vad, do_resample)
    if len(channel) < SHARED_SECONDS * sr:
        blocks = channel.memo[key] = list(blocks)
    total, count = 0.0, 0
    for block in blocks:
        total += (estoi_sum if extended else stoi_sum)(block, NUMPY)
        count += block.shape[-1]
    if count == 0:
        raise Unmeasurable(TOO_SHORT)
    return float(total / count)


def reference_stoi(channel: Channel, extended: bool) -> float:
    import pystoi

    sr = needed_rate(channel.sr, "STOI")
    channel.require_sound()
    if len(channel) < MIN_SECONDS * sr:
        raise Unmeasurable(TOO_SHORT)
    with _global_random_state, warnings.catch_warnings():
        # The warning is the only sure sign of pystoi's placeholder: a real ESTOI can be 1e-5 too.
        warnings.filterwarnings("error", "Not enough STFT frames")
        state = np.random.get_state()
        np.random.seed(0)  # ESTOI draws from numpy's global generator
        try:
            return float(pystoi.stoi(channel.reference.read(), channel.processed.read(), sr, extended))
        except RuntimeWarning:
            raise Unmeasurable(TOO_SHORT) from None
        finally:
            np.random.set_state(state)
