"""DNSMOS P.835 and P.808 (Reddy et al., ICASSP 2022 and 2021) through Microsoft's speechmos package."""

from __future__ import annotations

import hashlib
import os
import threading
import warnings
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import fmean
from types import ModuleType
from typing import Any

import numpy as np

from ..audio.container import needed_rate
from ..dsp.arrays import Floats
from ..errors import require
from .cores import allowed_threads
from .record import BlockwiseMetric, Channel, Metric, Unmeasurable

DNSMOS_RATE = 16000
# These lie above what saving as 16-bit does. P.835 hears the rounding in a denoiser's pauses, and P.808 hardly does.
TOLERANCES = {"ovrl": 0.05, "sig": 0.05, "bak": 0.07, "p808": 0.01}
PARTS = tuple(TOLERANCES)
WHOLE_CLIP = {"whole_clip": True}  # Without these options, only what the package itself would hear is scored.
_WINDOW_SECONDS = 9.01  # The models take this much at a time.
_WINDOW_SAMPLES = int(_WINDOW_SECONDS * DNSMOS_RATE)
_SHORTEST_SECONDS = 0.25  # A clip is repeated to fill a window, and less than a syllable becomes a buzz.
_PACKAGES = ("speechmos", "librosa", "onnxruntime", "requests")

_one_at_a_time = threading.Lock()  # Warning filters are global.
_scores_by_digest: dict[bytes, dict[str, float]] = {}  # A window takes half a second, and gives all four scores.


@dataclass(frozen=True, kw_only=True)
class DnsmosMetric(BlockwiseMetric):
    @property
    def packages(self) -> tuple[str, ...]:
        return _PACKAGES[:3]  # speechmos imports requests, and never uses it.

    @property
    def variant(self) -> Metric:
        return replace(self, options={} if self.options else WHOLE_CLIP)

    def load(self) -> None:
        _speechmos()

    def measure(self, channel: Channel) -> float:
        self.load()
        channel.require_seconds(_SHORTEST_SECONDS, needed_rate(channel.sr, "DNSMOS"))
        if channel.processed.silent and not channel.may_be_silent:
            raise Unmeasurable("processed is silent: pass silence as the reference of a clip of noise alone")
        if (peak := channel.processed.peak) > 1:
            raise Unmeasurable(f"processed peaks at {peak:.6g}, and DNSMOS is defined within ±1: scale it or clip it")
        return super().measure(channel)


def dnsmos(channel: Channel, part: str, whole_clip: bool = False) -> float:
    """The mean over windows that start a second apart."""
    samples = np.clip(channel.processed.read(), -1, 1)  # Our own change of rate can overshoot.
    last_start = len(samples) - _WINDOW_SAMPLES
    if last_start <= 0:  # The package repeats a short clip, and so hears all of it.
        return _scores(samples)[part]
    starts = [*range(0, last_start, DNSMOS_RATE), last_start] if whole_clip else _starts_in_package(len(samples))
    return fmean(_scores(samples[start : start + _WINDOW_SAMPLES])[part] for start in starts)


def _starts_in_package(frames: int) -> list[int]:
    """The windows that speechmos scores. They stop up to 2 s before the end.

    It computes a window's end in floating point, and skips those that come out a sample short, as from 7 to 23 s.
    """
    seconds = range(int(frames // DNSMOS_RATE - _WINDOW_SECONDS) + 1)
    windows = ((second * DNSMOS_RATE, int((second + _WINDOW_SECONDS) * DNSMOS_RATE)) for second in seconds)
    return [start for start, stop in windows if stop - start >= _WINDOW_SAMPLES]


def _scores(samples: Floats) -> dict[str, float]:
    digest = hashlib.sha256(samples.data).digest()
    with _one_at_a_time, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # librosa imports deprecated modules on first use.
        if digest not in _scores_by_digest:
            scores = _model()(samples, DNSMOS_RATE, False)
            _scores_by_digest[digest] = {name: float(scores[f"{name}_mos"]) for name in PARTS}
    return _scores_by_digest[digest]


def _speechmos() -> ModuleType:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Otherwise onnxruntime reports to Microsoft on import.
    with _one_at_a_time, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for package in _PACKAGES:
            require(package, "DNSMOS", "dnsmos")
        return require("speechmos.dnsmos", "DNSMOS", "dnsmos")


@cache
def _model() -> Any:
    """The package's scorer with sessions of ours, since its constructor takes every core of the machine."""
    import onnxruntime  # type: ignore[import-untyped, unused-ignore]
    from speechmos import dnsmos as package

    onnxruntime.disable_telemetry_events()  # It may have been imported before we set the variable.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = allowed_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model = object.__new__(package.DNSMOS)
    model.onnx_sess, model.p808_onnx_sess = (
        onnxruntime.InferenceSession(
            str(Path(package.__file__).parent / "dnsmos_models" / name), options, ["CPUExecutionProvider"]
        )
        for name in ("sig_bak_ovr.onnx", "model_v8.onnx")
    )
    return model
