"""The metric `wer`, by the built-in recogniser or by the user's own."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ..dsp.arrays import Array
from ..errors import require
from ..speech.words import PURPOSE, Hearing, checked_text, differences, is_latin, words_of
from . import moonshine
from .hearing import hear
from .onnx_runtime import require_runtime
from .record import BlockwiseMetric, Channel, Metric

Transcribe: TypeAlias = Callable[[Array, int], str] | str | os.PathLike[str]

ONLY_ENGLISH = "The default recogniser knows only English: for another language, pass your own as transcribe="


@dataclass(frozen=True, kw_only=True)
class WerMetric(Metric):
    """Its function takes a channel's samples and its text, and gives the `Hearing`, which it leaves in the memo."""

    def load(self) -> None:
        for package in ("jiwer", "whisper_normalizer"):
            require(package, PURPOSE, "asr")

    def measure(self, channel: Channel) -> float:
        hearing = channel.memo[Hearing] = self.function(channel.at(self.sr, self.title), self.given_text)
        return hearing.error_rate


@dataclass(frozen=True, kw_only=True)
class _BuiltInWer(WerMetric, BlockwiseMetric):
    """It is no code of the user's, so a pool may run it."""

    @property
    def packages(self) -> tuple[str, ...]:
        return *super().packages, "onnxruntime"

    def load(self) -> None:
        super().load()
        require_runtime(PURPOSE, "asr")
        require("huggingface_hub", PURPOSE, "asr")

    def saying(self, text: str) -> Metric:
        if self.options["model"] == moonshine.DEFAULT_NAME and not is_latin(checked_text(text)):
            raise ValueError(f"the text {text!r} is not English. {ONLY_ENGLISH}")
        return super().saying(text)


def _by_model(model: str | os.PathLike[str], channel: Channel, text: str) -> Hearing:
    return hear(moonshine.loaded(moonshine.find_model(model).folder), channel.processed, text)


def _by_function(transcribe: Callable[[Array, int], str], channel: Channel, text: str) -> Hearing:
    heard = transcribe(channel.processed.read().astype(np.float32), moonshine.RATE)
    if not isinstance(heard, str):
        raise TypeError(f"transcribe must return the words as a string, not {type(heard).__name__}")
    return Hearing(text, heard.strip(), tuple(slip for slip, _ in differences(words_of(text), words_of(heard))))


_SHARED: dict[str, Any] = {
    "direction": "lower",
    "tolerance": 0.01,
    "label": "WER",
    "package": "whisper_normalizer",
    "needs": "text",
    "sr": moonshine.RATE,
}
WER = _BuiltInWer(
    "wer",
    partial(_by_model, moonshine.DEFAULT_MODEL),
    options={"model": moonshine.DEFAULT_NAME, "revision": moonshine.DEFAULT_REVISION},
    **_SHARED,
)


def wer_by(transcribe: Transcribe | None) -> Metric:
    """The recogniser stands in the options, so a golden records it. The default one is fetched at its first use."""
    if transcribe is None:
        return WER
    if callable(transcribe):
        name = getattr(transcribe, "__name__", type(transcribe).__name__)
        return WerMetric("wer", partial(_by_function, transcribe), options={"transcribe": name}, **_SHARED)
    if not isinstance(transcribe, (str, os.PathLike)):
        raise TypeError(
            f"transcribe is a function (samples, sr) -> text, or a model's name or folder, not {transcribe!r}"
        )
    model = moonshine.find_model(transcribe)
    return replace(
        WER, function=partial(_by_model, model.folder), options={"model": model.name, "revision": model.revision}
    )
