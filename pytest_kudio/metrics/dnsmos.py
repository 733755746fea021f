"""DNSMOS P.835 and P.808 (Reddy et al., ICASSP 2022 and 2021), with the models in Microsoft's speechmos package.

The package's own code is not imported. It skips parts of a long clip, takes every core, and needs librosa and numba,
which do not run with the newest numpy.
"""

from __future__ import annotations

import hashlib
import threading
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from statistics import fmean
from typing import Any

import numpy as np

from ..audio.container import needed_rate
from ..dsp.arrays import Floats, squared
from ..dsp.bands import triangles
from ..dsp.decibels import powers_db
from ..dsp.frames import frame_spectra
from ..errors import require
from .onnx_runtime import new_session, require_runtime
from .record import BlockwiseMetric, Channel, Metric, Unmeasurable

DNSMOS_RATE = 16000
# These lie above what saving as 16-bit does. P.835 hears the rounding in a denoiser's pauses, and P.808 hardly does.
DNSMOS_TOLERANCES = {"ovrl": 0.05, "sig": 0.05, "bak": 0.07, "p808": 0.01}
DNSMOS_PARTS = tuple(DNSMOS_TOLERANCES)
WHOLE_CLIP = {"whole_clip": True}  # Without these options, only what the package itself would hear is scored.
_SHORTEST_DNSMOS_SECONDS = 0.25  # A clip is repeated to fill a window, and less than a syllable becomes a buzz.

# The models were trained with these settings.
_HEARD_SECONDS = 9.01
_HEARD_SAMPLES = int(_HEARD_SECONDS * DNSMOS_RATE)
_MEL_FRAME, _MEL_HOP, _MEL_COUNT, _MEL_RANGE_DB, _MEL_LEAST_POWER = 321, 160, 120, 80, 1e-10
_CALIBRATION = {  # These polynomials turn the outputs of the P.835 model, in this order, into opinion scores.
    "sig": (-0.08397278, 1.22083953, 0.0052439),
    "bak": (-0.13166888, 1.60915514, -0.39604546),
    "ovrl": (-0.06766283, 1.11546468, 0.04602535),
}

_one_at_a_time = threading.Lock()  # A run takes all the threads that this process may use.
_scores_by_digest: dict[bytes, dict[str, float]] = {}  # A window takes half a second, and gives all four scores.


@dataclass(frozen=True, kw_only=True)
class DnsmosMetric(BlockwiseMetric):
    @property
    def packages(self) -> tuple[str, ...]:
        return "speechmos", "onnxruntime"

    @property
    def variant(self) -> Metric:
        return replace(self, options={} if self.options else WHOLE_CLIP)

    def load(self) -> None:
        require("speechmos", "DNSMOS", "dnsmos")
        require_runtime("DNSMOS", "dnsmos")

    def measure(self, channel: Channel) -> float:
        self.load()
        channel.require_seconds(_SHORTEST_DNSMOS_SECONDS, needed_rate(channel.sr, "DNSMOS"))
        if channel.processed.silent and not channel.may_be_silent:
            raise Unmeasurable("processed is silent: pass silence as the reference of a clip of noise alone")
        if (peak := channel.processed.peak) > 1:
            raise Unmeasurable(f"processed peaks at {peak:.6g}, and DNSMOS is defined within ±1: scale it or clip it")
        return super().measure(channel)


def dnsmos(channel: Channel, part: str, whole_clip: bool = False) -> float:
    """The mean over windows that start a second apart."""
    samples = np.clip(channel.processed.read(), -1, 1)  # Our own change of rate can overshoot.
    if whole_clip and (last_start := len(samples) - _HEARD_SAMPLES) > 0:
        starts = [*range(0, last_start, DNSMOS_RATE), last_start]
    else:
        while len(samples) < _HEARD_SAMPLES:
            samples = np.tile(samples, 2)
        starts = _starts_in_package(len(samples))
    return fmean(_scores(samples[start : start + _HEARD_SAMPLES])[part] for start in starts)


def _starts_in_package(frames: int) -> list[int]:
    """The windows that speechmos scores. They stop up to 2 s before the end.

    It computes a window's end in floating point, and skips those that come out a sample short, as from 7 to 23 s.
    """
    seconds = range(int(frames // DNSMOS_RATE - _HEARD_SECONDS) + 1)
    windows = ((second * DNSMOS_RATE, int((second + _HEARD_SECONDS) * DNSMOS_RATE)) for second in seconds)
    return [start for start, stop in windows if stop - start >= _HEARD_SAMPLES]


def _scores(window: Floats) -> dict[str, float]:
    digest = hashlib.sha256(window.data).digest()
    with _one_at_a_time:
        if digest not in _scores_by_digest:
            outputs = zip(_CALIBRATION.items(), _run("sig_bak_ovr.onnx", window), strict=True)
            scores = {part: float(np.polyval(polynomial, output)) for (part, polynomial), output in outputs}
            _scores_by_digest[digest] = scores | {"p808": _run("model_v8.onnx", _mel_levels(window))[0]}
    return _scores_by_digest[digest]


def _mel_levels(window: Floats) -> Floats:
    """The input of the P.808 model as (frames, bands): 1 at the loudest cell, and -1 at 80 dB under it."""
    padded = np.pad(window[:-_MEL_HOP], _MEL_FRAME // 2)
    powers = squared(frame_spectra(padded, np.hanning(_MEL_FRAME + 1)[:-1], _MEL_HOP))
    levels_db = powers_db(powers @ _mel_triangles(), _MEL_LEAST_POWER)
    return 1 + 2 * np.maximum(levels_db - levels_db.max(), -_MEL_RANGE_DB) / _MEL_RANGE_DB


@cache
def _mel_triangles() -> Floats:
    """(bins, bands) of unit area on Slaney's mel scale (1998): 15 equal steps to 1 kHz, then 27 for a ratio of 6.4."""
    mels = np.linspace(0, 15 + 27 * np.log(DNSMOS_RATE / 2 / 1000) / np.log(6.4), _MEL_COUNT + 2)
    corners_hz = 1000 * np.where(mels < 15, mels / 15, 6.4 ** ((mels - 15) / 27))
    return triangles(corners_hz, np.fft.rfftfreq(_MEL_FRAME, 1 / DNSMOS_RATE)) * 2 / (corners_hz[2:] - corners_hz[:-2])


def _run(model: str, features: Floats) -> list[float]:
    return _session(model).run(None, {"input_1": features[None].astype(np.float32)})[0][0].tolist()


@cache
def _session(model: str) -> Any:
    weights = (files("speechmos") / "dnsmos_models" / model).read_bytes()
    return new_session(require_runtime("DNSMOS", "dnsmos"), weights)
