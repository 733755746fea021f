"""Bytes that became samples in the wrong way."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

import numpy as np

from ... import finding_of, wording
from ...alignment.fits import RIVAL_MISFIT, best_match
from ...alignment.identity import CLOSE_CORRELATION
from ...audio.resampling import delayed
from ...dsp.arrays import Array, Floats, dot
from ...dsp.decibels import amplitude_db
from ..scene import Scene

COMPARED_SAMPLES = 1 << 15
WAV_HEADER = re.compile(rb"RIFF.{4}WAVE.{0,512}?data.{4}", re.DOTALL)
ON_RAIL_SHARE = 0.9  # Integers that were clipped as floats lie at full scale this often, unless they are zero.


def _as(dtype: str, full_scale: float, zero: float = 0) -> Callable[[bytes], Floats]:
    size = np.dtype(dtype).itemsize
    return lambda data: (np.frombuffer(data, dtype, len(data) // size).astype(float) - zero) / full_scale


def _mu_law(data: bytes) -> Floats:
    """ITU-T G.711."""
    code = (~np.frombuffer(data, np.uint8)).astype(int)
    return np.where(code & 0x80, -1, 1) * (((8 * (code & 15) + 132) << (code >> 4 & 7)) - 132) / 32768


_PCM16 = _as("<i2", 2**15)
# Each row holds the bytes to a sample as they were read, the mistake, and the right reading.
MISREADINGS: tuple[tuple[int, str, Callable[[bytes], Floats]], ...] = (
    (2, "the two bytes of each sample are swapped (the wrong byte order)", _as(">i2", 2**15)),
    (2, "the samples are read one byte off", lambda data: _PCM16(b"\0" + data)),
    (2, "the samples are read one byte off", lambda data: _PCM16(data[1:] + b"\0")),
    (2, "signed samples were read as unsigned", _PCM16),
    (2, "signed and unsigned samples are mixed up", _as("<u2", 2**15, 2**15)),
    (2, "32-bit floats were read as 16-bit integers", _as("<f4", 1)),
    (4, "32-bit floats were read as 32-bit integers", _as("<f4", 1)),
    (2, "mu-law was read as 16-bit PCM", _mu_law),
    (1, "mu-law was read as 8-bit PCM", _mu_law),
    (1, "16-bit samples were read as 8-bit ones", _PCM16),
)


def misread_bytes(scene: Scene) -> None:
    """Unlike the other causes this replaces the observed audio, since the bytes hold all of it."""
    if (direct := scene.alignment(0, 0).correlation) > CLOSE_CORRELATION:
        return
    best, plain = None, None
    for mistake, channels in _readings(scene):
        found, lag = _likeness(scene.model[0], channels[0])
        plain = plain or max(direct, _likeness(scene.model[0], scene.observed[0])[0])
        if 1 - found < RIVAL_MISFIT * (1 - plain) and (best is None or (round(found, 7), -abs(lag)) > best[0]):
            best = (round(found, 7), -abs(lag)), mistake, channels
    if best:
        scene.observe(best[2])
        for known in scene.known:
            known[[0, -1]] = False  # A byte may be missing at either end.
        if abs(len(known) - scene.natural_end) <= 1:
            scene.natural_end = len(known)
        scene.report(finding_of.encoding(best[1]))


def _readings(scene: Scene) -> Iterator[tuple[str, list[Floats]]]:
    """Each mistake that may have been made, and the channels as they would be without it."""
    stored = {width: _bytes_of(scene.observed, width) for width in (1, 2, 4)}
    for width, mistake, read in MISREADINGS:
        # Any float32 is an integer of four bytes too, but read back it is far past full scale, or next to nothing.
        if (data := stored[width]) and 1e-4 < np.abs(samples := read(data)).max(initial=0) <= 2:
            count = len(samples) // scene.channels
            yield mistake, list(samples[: count * scene.channels].reshape(count, scene.channels).T.copy())
    if len(scene.model) == 1 and scene.channels == 2:
        yield (
            "mono was read as stereo: the samples go to the two channels in turn",
            [np.stack(scene.observed, axis=1).ravel()],
        )
    if len(scene.model) == scene.channels == 1 and len(mono := scene.observed[0]) > 1.5 * len(scene.model[0]):
        left, right = mono[: len(mono) // 2 * 2].reshape(-1, 2).T.copy()
        # The rival is twice the rate, where every other sample lies between its neighbours.
        between = (right - delayed(left, -0.5, len(left)), right[:-1] - (left[:-1] + left[1:]) / 2)
        if min(dot(error, error) for error in between) > RIVAL_MISFIT * dot(right - left, right - left):
            for side in (left, right, (left + right) / 2):
                yield "stereo was read as mono: the channels lie interleaved in it", [side]


def _bytes_of(channels: list[Floats], width: int) -> bytes | None:
    """If the samples are integers of this many bytes, at a customary scale. One byte is unsigned, as in WAV."""
    full_scale, stride = 2.0 ** (8 * width - 1), len(channels[0]) // 4096 | 1
    for scale in (full_scale, full_scale - 1, 1):
        some = np.stack([samples[::stride] for samples in channels]) * scale
        if 1 < np.abs(some).max() <= 2 * full_scale and np.abs(some - np.round(some)).max() < 0.01:
            return (
                (np.round(np.stack(channels, axis=1) * scale).astype(np.int64) + 128 * (width == 1))
                .astype(f"<u{width}")
                .tobytes()
            )
    return None


def _likeness(model: Floats, samples: Floats) -> tuple[float, int]:
    """The correlation at the best lag, and that lag, around the model's loudest part."""
    start = max(int(np.argmax(np.abs(model))) - COMPARED_SAMPLES // 2, 0)
    return best_match(*(z[1:-1][start : start + COMPARED_SAMPLES] for z in (model, samples)))


def played_headers(scene: Scene) -> None:
    data = _bytes_of(scene.observed, 2) or b""
    headers = list(WAV_HEADER.finditer(data)) if len(scene.model) == scene.channels else []
    if not headers or WAV_HEADER.search(_bytes_of(scene.model, 2) or b""):
        return
    spans = [[edge // (2 * scene.channels) for edge in header.span()] for header in headers]
    is_header: Array = np.zeros(len(scene.observed[0]), dtype=bool)
    for start, stop in spans:
        is_header[start:stop] = True
    places = (np.flatnonzero(is_header) - np.arange(np.count_nonzero(is_header))).clip(max=len(scene.model[0]))
    scene.model = [np.insert(model, places, 0) for model in scene.model]
    scene.observed = [samples * ~is_header for samples in scene.observed]
    scene.natural_end += len(places)
    message = f"a WAV header of {len(headers[0][0])} bytes is played as samples at {scene.clock.moment(spans[0][0])}"
    if len(spans) > 1:
        message += f", and {wording.count(len(spans) - 1, 'more time')}"
    scene.report(finding_of.encoding(message, scene.clock.place(*spans[0])))


def clipped_integers(scene: Scene) -> None:
    """16-bit values taken for floats and clipped to full scale: only their signs are left to compare."""
    y = scene.observed[output := scene.loudest()]
    on_rail = np.abs(np.abs(y) - 1) < 1e-4
    if np.count_nonzero(on_rail) <= ON_RAIL_SHARE * np.count_nonzero(y) or len(scene.model) != scene.channels:
        return
    due = np.clip(2**15 * scene.model[output], -1, 1)
    found, lag = _likeness(due, y)
    between = (y != 0) & ~on_rail  # These samples show the gain, which is lower in a fuzz pedal.
    if between.any() and np.median(np.abs(y - delayed(due, lag, len(y)))[between]) > 0.01:
        return
    if 1 - found < RIVAL_MISFIT * (1 - scene.alignment(output, output).correlation) - 1e-6:
        scene.finished = True
        clipped = finding_of.clipping(1.0, scene.clock.place(0, len(y)), np.count_nonzero(on_rail) / len(y))
        scene.report(finding_of.gain(amplitude_db(2**15)), clipped)
