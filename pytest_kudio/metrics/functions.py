"""The public metric functions. They measure as given, without lining up, and give no verdict."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from ..audio.container import Audio, AudioLike, to_numpy
from ..audio.pair import Pair, require_usable
from ..audio.track import shared_part
from ..errors import AudioError, LengthMismatchWarning, UnmeasurableWarning
from ..keywords import checked_number
from .dnsmos import DNSMOS_PARTS
from .measurement import channels_of, measure
from .record import Channel, Metric
from .registry import SCORE_METRICS, MetricLike, resolve

# A score is a float for mono and an array for several channels. It is typed Any, so that `snr(a, b) > 10` type-checks.
ScoreValue: TypeAlias = Any


def score(
    reference: AudioLike | None,
    processed: AudioLike,
    sr: float | None = None,
    metrics: MetricLike | Iterable[MetricLike] | None = None,
    *,
    pesq_mode: str = "auto",
    pesq_scale: str = "lqo",
    pesq_split: bool = False,
    backend: str | None = None,
    resample: bool = False,
    max_length_mismatch: float = 0.5,
) -> dict[str, ScoreValue]:
    """Several metrics at once, by name. The default is the energy ratios, STOI, ESTOI and SDR."""
    if reference is None and metrics is None:
        raise ValueError(
            "the default metrics need a reference: pass one, or metrics that need none, as metrics=['dnsmos_ovrl']"
        )
    names = SCORE_METRICS if metrics is None else metrics
    records = resolve(
        names, pesq_mode=pesq_mode, pesq_scale=pesq_scale, pesq_split=pesq_split, backend=backend, resample=resample
    )
    return _values(records, reference, processed, sr, max_length_mismatch, resample)


def snr(
    reference: AudioLike, processed: AudioLike, sr: float | None = None, *, max_length_mismatch: float = 0.5
) -> ScoreValue:
    """Signal-to-noise ratio in dB. Gain, polarity and delay all count as error."""
    return _values(resolve("snr"), reference, processed, sr, max_length_mismatch)["snr"]


def si_sdr(
    reference: AudioLike, processed: AudioLike, sr: float | None = None, *, max_length_mismatch: float = 0.5
) -> ScoreValue:
    """Scale-invariant signal-to-distortion ratio in dB. It forgives gain, polarity and DC."""
    return _values(resolve("si_sdr"), reference, processed, sr, max_length_mismatch)["si_sdr"]


def sdi(
    reference: AudioLike, processed: AudioLike, sr: float | None = None, *, max_length_mismatch: float = 0.5
) -> ScoreValue:
    """Speech distortion index: error energy over the reference's. Lower is better."""
    return _values(resolve("sdi"), reference, processed, sr, max_length_mismatch)["sdi"]


def segmental_snr(
    reference: AudioLike,
    processed: AudioLike,
    sr: float | None = None,
    *,
    frame_length: int = 512,
    hop_length: int = 256,
    max_length_mismatch: float = 0.5,
) -> ScoreValue:
    """The mean SNR of whole frames in dB, each held to [-10, 35]."""
    options = {"frame_length": frame_length, "hop_length": hop_length}
    if not all(isinstance(length, (int, np.integer)) and length > 0 for length in options.values()):
        raise ValueError(f"frame_length and hop_length are positive numbers of samples, not {options}")
    metric = replace(resolve("segsnr")[0], options=options)
    return _values([metric], reference, processed, sr, max_length_mismatch)["segsnr"]


def sdr(
    reference: AudioLike,
    processed: AudioLike,
    sr: float | None = None,
    *,
    backend: str | None = None,
    max_length_mismatch: float = 0.5,
) -> ScoreValue:
    """BSS Eval's SDR in dB. It forgives any causal filter of 512 taps."""
    return _values(resolve("sdr", backend=backend), reference, processed, sr, max_length_mismatch)["sdr"]


def pesq(
    reference: AudioLike,
    processed: AudioLike,
    sr: float | None = None,
    *,
    mode: str = "auto",
    scale: str = "lqo",
    split: bool = False,
    resample: bool = False,
    max_length_mismatch: float = 0.5,
) -> ScoreValue:
    """PESQ. `mode` is nb, wb or auto; `scale` is lqo or raw.

    Rates other than 8 and 16 kHz need `resample`. Clips past 18.8 s need `split`, and get a mean of pieces.
    """
    records = resolve("pesq", pesq_mode=mode, pesq_scale=scale, pesq_split=split, resample=resample)
    return _values(records, reference, processed, sr, max_length_mismatch, resample)["pesq"]


def lsd(
    reference: AudioLike, processed: AudioLike, sr: float | None = None, *, max_length_mismatch: float = 0.5
) -> ScoreValue:
    """Log-spectral distance in dB, which ignores the phase. Lower is better."""
    return _values(resolve("lsd"), reference, processed, sr, max_length_mismatch)["lsd"]


def mcd(reference: AudioLike, processed: AudioLike, sr: float | None = None) -> ScoreValue:
    """Mel-cepstral distortion in dB along the warping path, so at any pace. Lower is better."""
    return _values(resolve("mcd"), reference, processed, sr, 1)["mcd"]


def zimtohrli(
    reference: AudioLike, processed: AudioLike, sr: float | None = None, *, max_length_mismatch: float = 0.5
) -> ScoreValue:
    """Zimtohrli's estimate of the mean opinion score, from 1 to 5, for music and codecs."""
    return _values(resolve("zimtohrli"), reference, processed, sr, max_length_mismatch)["zimtohrli"]


def dnsmos(audio: AudioLike, sr: float | None = None) -> dict[str, ScoreValue]:
    """The four DNSMOS scores of speech, by name. It needs no reference."""
    return _values(resolve(f"dnsmos_{part}" for part in DNSMOS_PARTS), None, audio, sr, 1)


class _Intelligibility:
    def __init__(self, name: str, summary: str) -> None:
        self.__name__, self.__doc__ = name, summary

    def __call__(
        self,
        reference: AudioLike,
        processed: AudioLike,
        sr: float | None = None,
        *,
        use_vad: bool = True,
        do_resample: bool = True,
        backend: str | None = None,
        max_length_mismatch: float = 0.5,
    ) -> ScoreValue:
        metric = resolve(self.__name__, backend=backend)[0]
        if not (use_vad and do_resample):
            if backend == "reference":
                raise ValueError("pystoi always drops pauses and resamples: use the builtin backend")
            options = {"use_vad": use_vad, "do_resample": do_resample}
            metric = replace(resolve(self.__name__, backend="builtin")[0], options=options)
        shapes = [tuple(getattr(side, "shape", ())) for side in (reference, processed)]
        if len(shapes[0]) < 3 or shapes[0][-1] == 1:
            return _values([metric], reference, processed, sr, max_length_mismatch)[metric.name]
        if shapes[0][:-1] != shapes[1][:-1]:
            raise ValueError(f"the batches differ in shape: {shapes[0]} and {shapes[1]}")
        sides = (to_numpy(side) for side in (reference, processed))
        first, second = (Audio(side.reshape(-1, side.shape[-1]), sr, time_axis=1) for side in sides)
        return np.reshape(_values([metric], first, second, sr, max_length_mismatch)[metric.name], shapes[0][:-1])


stoi = _Intelligibility("stoi", "Short-time objective intelligibility of speech, or of each item of a batch.")
estoi = _Intelligibility("estoi", "Extended STOI, which also suits noise that comes and goes.")


def _values(
    metrics: list[Metric],
    reference: AudioLike | None,
    processed: AudioLike,
    sr: float | None,
    max_mismatch: float,
    resample: bool = False,
) -> dict[str, ScoreValue]:
    __tracebackhide__ = True
    if not 0 <= checked_number(max_mismatch, "max_length_mismatch") <= 1:
        raise ValueError(f"max_length_mismatch is a share of the longer side, from 0 to 1, not {max_mismatch!r}")
    if reference is None:
        for metric in metrics:
            metric.require("nothing")
    if readers := [metric.title for metric in metrics if metric.needs == "text"]:
        raise ValueError(f"{readers[0]} needs to know what the audio says: use assert_says, or evaluate with text=")
    pair = Pair.of(reference, processed, sr, resample)
    require_usable(pair.processed, "processed")
    needs = {metric.needs for metric in metrics}
    whole = {} if needs == {"nothing"} else pair.sounding()
    noise_alone = pair.given_reference is not None and all(track.silent for track in pair.given_reference.tracks)
    channels = {
        "nothing": {i: Channel(y, y, pair.sr, may_be_silent=noise_alone) for i, y in enumerate(pair.processed.tracks)},
        "content": channels_of(whole, pair.sr),
    }
    if needs - channels.keys():
        _check_lengths(pair, max_mismatch)
        channels["waveform"] = channels["spectrum"] = channels_of({i: shared_part(*whole[i]) for i in whole}, pair.sr)
    values = {}
    for metric in metrics:
        measurement = measure(metric, channels[metric.needs], pair.processed.channels)
        for problem in measurement.problems:
            warnings.warn(problem, UnmeasurableWarning, stacklevel=3)
        values[metric.name] = measurement.values[0] if pair.processed.channels == 1 else np.array(measurement.values)
    return values


def _check_lengths(pair: Pair, max_mismatch: float) -> None:
    lengths = pair.reference.frames, pair.processed.frames
    if abs(lengths[0] - lengths[1]) > bool(pair.resampled_from):  # Resamplers round a length either way.
        both = f"the reference has {lengths[0]} samples and processed has {lengths[1]}"
        if 1 - min(lengths) / max(lengths) > max_mismatch:
            raise AudioError(f"{both}, a mismatch past max_length_mismatch={max_mismatch:g}: trim them, or raise it")
        warnings.warn(f"{both}: only the first {min(lengths)} are scored", LengthMismatchWarning, stacklevel=4)
