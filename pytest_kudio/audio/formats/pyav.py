"""Decoding with FFmpeg's libraries, through PyAV."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import numpy as np

from ...dsp.arrays import Array
from ...errors import AudioError, DependencyError, require
from ..container import Audio
from .header import CONVERT, Header, cut_between_blocks, damaged, joined, require_held, require_within_limit, truncated

_NO_PROTOCOLS = {"protocol_whitelist": "none"}  # The file object is all that FFmpeg may read.
_SAMPLE_TYPES = {"u8": "uint8", "s16": "int16", "s32": "int32", "flt": "float32", "dbl": "float64"}
_STATE_EXACT_LENGTH = ("flac", "wv", "tta")
# The AC-3 decoder conceals a frame that is cut off. Whole frames have one size, give or take two bytes.
_EVEN_FRAMES = ("ac3", "eac3")
_LOSSLESS = ("flac", "alac", "wavpack", "tta", "shorten", "pcm_s", "pcm_u")


def decode(source: Path | bytes, demuxer: str, header: Header) -> Audio:
    try:
        av = require("av", "decoding it", "av")
    except DependencyError as error:
        what = header.needs_av or "damaged, or in a form that libsndfile cannot read rightly"
        raise AudioError(f"is {what}, and {error}, or {CONVERT}") from None
    try:
        with (
            io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file,
            av.open(file, "r", demuxer, container_options=_NO_PROTOCOLS, **ignoring_bad_tags(av)) as container,
        ):
            if len(container.streams.audio) != 1:
                raise AudioError(
                    f"holds {len(container.streams.audio)} audio streams: "
                    "extract one, for example with `ffmpeg -i INPUT -map 0:a:0 OUTPUT.wav`"
                )
            return _decode_stream(container.streams.audio[0], demuxer, header)
    except av.FFmpegError as error:
        raise damaged(f"FFmpeg says: {error.strerror}") from None


def ignoring_bad_tags(av: Any) -> dict[str, str]:
    """Keywords for `av.open`. Before version 19, PyAV raises on a tag that is not UTF-8 unless it is told otherwise."""
    return {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


def _decode_stream(stream: Any, demuxer: str, header: Header) -> Audio:
    codec = stream.codec_context
    if codec is None or codec.name.startswith("pcm_s64"):
        raise AudioError(f"is in a codec that PyAV cannot decode: {CONVERT}")
    codec.options = {"err_detect": "crccheck+explode"}
    stated = round(stream.duration * stream.time_base * codec.sample_rate) if stream.duration else 0
    require_within_limit(stated * len(codec.layout.channels) if demuxer in _STATE_EXACT_LENGTH else 0)
    blocks, forms, total, largest = [], set(), 0, 0
    for packet in stream.container.demux(stream):
        largest = max(largest, packet.size)
        if (demuxer == "voc" and packet.is_corrupt) or (demuxer in _EVEN_FRAMES and 0 < packet.size < largest - 2):
            raise truncated("its last frame is cut off")
        for frame in packet.decode():
            forms.add((frame.rate, tuple(channel.name for channel in frame.layout.channels), frame.format.name))
            blocks.append(_samples(frame))
            require_within_limit(total := total + blocks[-1].size)
    if len(forms) != 1:
        raise joined() if forms else damaged("it holds no samples")
    sr, speakers, _ = forms.pop()
    # An MP4 file states where the encoder's padding starts in its last frame. Only some versions of FFmpeg cut it off.
    if demuxer == "mov" and 0 < (padding := sum(map(len, blocks)) - stated) < len(blocks[-1]):
        blocks[-1] = blocks[-1][:-padding]
    audio = _audio(np.concatenate(blocks), sr, codec.name.startswith(_LOSSLESS), header.bits)
    if demuxer == "flac" and audio.frames < stated:
        raise cut_between_blocks(stated, audio.frames)
    if demuxer in _STATE_EXACT_LENGTH:
        require_held(stated, audio.frames, "frames")
    audio.speakers = None if "NONE" in speakers else speakers
    return audio


def _samples(frame: Any) -> Array:
    """(frames, channels), in the decoder's own type."""
    from av.audio.plane import AudioPlane

    # `frame.to_ndarray` and `frame.planes` crash the process on eight channels in some versions of PyAV.
    channels, sample_type = len(frame.layout.channels), _SAMPLE_TYPES[frame.format.packed.name]
    planes: list[Any] = [AudioPlane(frame, index) for index in range(channels if frame.format.is_planar else 1)]
    columns = [np.frombuffer(plane, sample_type, frame.samples * channels // len(planes)) for plane in planes]
    return np.stack(columns, axis=1).reshape(frame.samples, channels)


def _audio(samples: Array, sr: int, is_lossless: bool, bits: int | None) -> Audio:
    if samples.dtype == np.int32:
        bits = bits or (32 if (samples & 0xFF).any() else 24)
        samples = np.multiply(samples, 2.0**-31, dtype=np.float64 if bits > 24 else np.float32)
    audio = Audio(samples, sr, time_axis=0)
    if not is_lossless:
        audio.pcm_step = None
    elif bits:
        audio.pcm_step, audio.sample_type = 2.0 ** (1 - bits), f"int{bits}"
    return audio
