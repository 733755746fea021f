"""`Audio`: samples of any common type and layout, with their rate."""

from __future__ import annotations

import copy
import math
import numbers
import os
from functools import cached_property
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import wording
from ..dsp.arrays import Array, Floats
from ..errors import AudioError
from .track import Track

MOST_LOADED_SAMPLES = 10**9
MOST_HELD_SAMPLES = 1 << 20  # With all that is derived from them, they take about 40 MB.
MIN_RATE = 100  # A lower `sr` is in kHz, or is a threshold in the wrong position.
_PCM_STEP_AND_ZERO = {"i2": (2.0**-15, 0.0), "i4": (2.0**-31, 0.0), "u1": (2.0**-7, 128.0)}


def checked_rate(sr: object) -> int | None:
    if sr is None:
        return None
    if isinstance(sr, bool) or not isinstance(sr, numbers.Real):
        raise TypeError(f"sr must be a number of samples per second, not {sr!r}")
    if not (float(sr) >= MIN_RATE and float(sr).is_integer()):
        raise ValueError(
            f"sr must be a whole number of Hz, such as 16000, not {sr!r} "
            "(the order is reference, processed, the threshold if there is one, sr)"
        )
    return int(float(sr))


def needed_rate(sr: object, purpose: str) -> int:
    if (rate := checked_rate(sr)) is None:
        raise ValueError(f"{purpose} needs the sample rate: pass sr=, a file or an Audio")
    return rate


def is_file(audio: object) -> bool:
    """Whether `load` has to read it: a path, a file's bytes or a file object."""
    if isinstance(audio, memoryview):
        return audio.format == "B"
    return isinstance(audio, (str, os.PathLike, bytes, bytearray)) or hasattr(audio, "read")


def to_numpy(samples: Any) -> Array:
    """Any array or tensor as numpy, without a copy where that is possible."""
    if hasattr(samples, "detach"):
        samples = samples.detach().cpu()
        samples = (samples.float() if "bfloat16" in str(samples.dtype) else samples).numpy()
    try:
        array = np.asarray(samples)
    except ValueError as error:
        raise TypeError(
            "audio must be one array, but its parts differ in size; for (samples, sr), pass Audio(samples, sr)"
        ) from error
    if array.dtype.name == "bfloat16":
        return array.astype(np.float32)
    if array.dtype.kind == "f" or array.dtype.str[1:] in _PCM_STEP_AND_ZERO:
        return array
    if array.dtype.kind in "iu":
        raise TypeError(f"{array.dtype} samples have no known full scale: pass floats, int16, int32 or uint8")
    what = f"{array.dtype} values" if array.ndim else type(samples).__name__
    raise TypeError(f"audio must be an array or tensor of real numbers, a file or an Audio, not {what}")


def _longest_axis(array: Array) -> int:
    return array.shape.index(0 if array.size == 0 else max(array.shape))


def _frames_by_channels(array: Array, time_axis: int) -> Array:
    shape = array.shape
    array = np.moveaxis(array, time_axis, 0) if time_axis else array
    if sum(size > 1 for size in array.shape[1:]) > 1:
        raise ValueError(f"audio has shape {shape}, but only time and channels fit: pass one item of the batch")
    return array.reshape(len(array), math.prod(array.shape[1:]))


class Audio:
    """Samples and their rate.

    In a 2-D array the longer axis is time, unless `time_axis` says otherwise. int16, int32 and uint8
    are scaled as PCM. The input is neither copied nor modified.
    """

    def __init__(self, samples: ArrayLike | Any, sr: float | None, *, time_axis: int | None = None) -> None:
        array = to_numpy(samples)
        if array.ndim == 0:
            raise TypeError("audio must be an array of samples, not a single number: check the argument order")
        self._time_axis = _longest_axis(array) if time_axis is None else time_axis
        self._shape = array.shape
        raw = _frames_by_channels(array, self._time_axis)
        if raw.size > MOST_LOADED_SAMPLES:
            raise AudioError(f"{raw.size:,} samples are past the limit of {MOST_LOADED_SAMPLES:,}: test an excerpt")
        step, zero = _PCM_STEP_AND_ZERO.get(raw.dtype.str[1:], (None, 0.0))
        self.sr: int | None = checked_rate(sr)
        self.frames: int = len(raw)
        self.channels: int = raw.shape[1]
        self.pcm_step: float | None = step
        self.sample_type: str = "bfloat16" if "bfloat16" in str(getattr(samples, "dtype", "")) else raw.dtype.name
        self.origin: int = 0  # A window starts this many samples into the whole clip.
        self.speakers: tuple[str, ...] | None = None  # A file may state them. The names are ffmpeg's, such as FL.
        self.is_known_twin = False  # The user was already warned that it shares its buffer with the reference.
        self.tracks: tuple[Track, ...] = tuple(Track(column, step or 1.0, zero) for column in raw.T)

    @cached_property
    def samples(self) -> Floats:
        """float64: 1-D for mono, and (frames, channels) otherwise."""
        return stacked(self.tracks)

    @property
    def given_shape(self) -> tuple[int, ...]:
        """The shape in the layout in which the samples came."""
        shape = list(self._shape)
        shape[self._time_axis] = self.frames
        return tuple(shape)

    @property
    def narrowest_full_scale(self) -> float:
        """1, or less for an int32 array that may really hold 16- or 24-bit values."""
        if self.tracks[0]._raw.dtype.name != "int32":
            return 1.0
        peak = max(track.peak for track in self.tracks)
        return next((scale for scale in (2.0**-16, 2.0**-8) if peak <= scale), 1.0)

    def is_buffer_of(self, other: Audio) -> bool:
        """Whether both start at one place in memory, and step through it alike."""
        ours, theirs = ([(t._raw.ctypes.data, t._raw.strides) for t in audio.tracks] for audio in (self, other))
        return ours == theirs and min(self.frames, other.frames) > 0

    def between(self, start: float = 0, end: float | None = None) -> Audio:
        """The stretch from `start` to `end` seconds, without a copy. Messages keep the whole clip's clock."""
        rate = needed_rate(self.sr, "between")
        if not 0 <= start < (math.inf if end is None else end) or end == math.inf:
            raise ValueError(f"between takes seconds from 0 on, the earlier first, not {start!r} and {end!r}")
        first, stop = round(start * rate), self.frames if end is None else round(end * rate)
        if first >= self.frames or stop > self.frames:
            raise AudioError(
                f"the audio ends at {wording.moment(self.frames, rate)} ({wording.count(self.frames, 'sample')}), "
                f"so it does not reach {end or start:g} s: check its length, and that the times are in seconds"
            )
        return self.cut(first, stop)

    def cut(self, start: int, stop: int) -> Audio:
        """The frames from `start` to `stop`, without a copy."""
        part, start, stop = copy.copy(self), max(start, 0), max(stop, 0)
        vars(part).pop("samples", None)
        part.tracks = tuple(track.cut(start, stop) for track in self.tracks)
        part.frames, part.origin = len(part.tracks[0]), self.origin + start
        return part

    def held(self) -> Audio:
        """For audio that many measurements read: see `Track.held`. A long clip stays as it is, to bound memory."""
        if self.frames * self.channels > MOST_HELD_SAMPLES:
            return self
        held = copy.copy(self)
        held.tracks = tuple(track.held() for track in self.tracks)
        return held

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.samples.astype(dtype or np.float64, copy=bool(copy))

    def __len__(self) -> int:
        return self.frames

    def __repr__(self) -> str:
        return f"Audio({self.frames} frames, {self.channels} ch, sr={self.sr})"


def stacked(tracks: tuple[Track, ...] | list[Track]) -> Floats:
    """A new array in `Audio.samples`' layout."""
    if len(tracks) == 1:
        return tracks[0].read().copy()
    return np.stack([track.read() for track in tracks], axis=1)


AudioFile: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]
# Any stands for torch and JAX tensors, whose types we cannot name without importing them.
AudioLike: TypeAlias = Audio | AudioFile | ArrayLike | Any
