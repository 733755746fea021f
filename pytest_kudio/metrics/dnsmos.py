"""DNSMOS P.835 and P.808 (Reddy et al., ICASSP 2022 and 2021) through Microsoft's speechmos package."""

from __future__ import annotations

import hashlib
import os
import threading
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ..audio.container import needed_rate
from ..errors import require
from .cores import allowed_threads
from .record import BlockwiseMetric, Channel, Unmeasurable

SR = 16000
# Above what saving as 16-bit does: P.835 hears the rounding in a denoiser's quiet pauses, and P.808 hardly does.
TOLERANCES = {"ovrl": 0.05, "sig": 0.05, "bak": 0.07, "p808": 0.01}
PARTS = tuple(TOLERANCES)
MIN_SECONDS = 0.25  # a clip is repeated to fill 9 s, and less than a syllable becomes a buzz
_PACKAGES = ("speechmos", "librosa", "onnxruntime", "requests")

_one_at_a_time = threading.Lock()  # warning filters are global
_scores_by_digest: dict[bytes, dict[str, float]] = {}  # a pass takes seconds, and serves later checks of that audio


@dataclass(frozen=True, kw_only=True)
class DnsmosMetric(BlockwiseMetric):
    @property
    def packages(self) -> tuple[str, ...]:
        return _PACKAGES[:3]  # it imports requests, and never uses it

    def load(self) -> None:
        _speechmos()

    def measure(self, channel: Channel) -> float:
        self.load()
        channel.require_seconds(MIN_SECONDS, needed_rate(channel.sr, "DNSMOS"))
        if channel.processed.silent and not channel.may_be_silent:
            raise Unmeasurable("processed is silent: pass silence as the reference of a clip of noise alone")
        if (peak := channel.processed.peak) > 1:
            raise Unmeasurable(f"processed peaks at {peak:.6g}, and DNSMOS is defined within ±1: scale it or clip it")
        return super().measure(channel)


def dnsmos(channel: Channel, part: str) -> float:
    samples = np.clip(channel.processed.read(), -1, 1)  # our own change of rate can overshoot
    digest = hashlib.sha256(samples.data).digest()
    with _one_at_a_time, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # librosa imports deprecated modules on first use
        if digest not in _scores_by_digest:
            scores = _model()(samples, SR, False)
            _scores_by_digest[digest] = {name: float(scores[f"{name}_mos"]) for name in PARTS}
    return _scores_by_digest[digest][part]


def _speechmos() -> ModuleType:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or onnxruntime reports to Microsoft, from its import on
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

    onnxruntime.disable_telemetry_events()  # in case it was imported before we set the variable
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
