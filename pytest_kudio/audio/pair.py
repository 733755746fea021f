"""Turning arguments into validated audio, once."""

from __future__ import annotations

import copy
import inspect
import warnings
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from .. import wording
from ..clock import Clock
from ..dsp.arrays import spans
from ..dsp.decibels import power_db
from ..errors import AudioError, KudioWarning
from .container import Audio, AudioLike, checked_rate, is_file
from .files import load
from .resampling import resampled
from .track import FAINTEST_SAMPLE, PCM16_STEP, Track, shared_silence

BLOWN_UP = 1e30  # No audio is this large, and its square still fits a float.
INAUDIBLE_DB = -120.0  # Output this far below its reference is silence, whatever its shape.
DITHER_SHARE = 1e-4  # A channel with less of the loudest one's power, and within two PCM steps, holds only dither.

Given = TypeVar("Given")


def as_audio(audio: AudioLike, sr: float | None = None, role: str = "the audio") -> Audio:
    rate = checked_rate(sr)
    if is_file(audio):
        audio = load(audio)  # type: ignore[arg-type]
    if not isinstance(audio, Audio):
        return Audio(audio, rate)
    if audio.sr is None and rate is not None:
        audio = copy.copy(audio)
        audio.sr = rate
    if rate not in (None, audio.sr):
        raise AudioError(f"{role} is at {audio.sr} Hz, but sr={rate}: leave sr out, or resample the audio")
    return audio


def bad_samples(track: Track) -> tuple[int, int, str] | None:
    """The first sample that is no usable number, how many there are, and what they are."""
    if track.peak < BLOWN_UP:
        return None
    first, total = None, 0
    for start, stop in spans(len(track)):
        bad = np.flatnonzero(~(np.abs(track.read(start, stop)) < BLOWN_UP))
        total += len(bad)
        if first is None and len(bad):
            first = start + int(bad[0])
    assert first is not None
    value = track.read(first, first + 1)[0]
    return first, total, "NaN" if np.isnan(value) else "infinite" if np.isinf(value) else "overflowing"


def describe_bad_samples(found: tuple[int, int, str], sr: int | None, origin: int = 0) -> str:
    first, total, what = found
    return f"{wording.count(total, what + ' sample')} (not finite), from {wording.moment(origin + first, sr)}"


def side(role: str, index: int, channels: int) -> str:
    return role if channels == 1 else f"the {wording.channel(index, channels)} of {role}".replace("the ch", "ch")


def require_usable(audio: Audio, role: str) -> None:
    if audio.frames == 0 or audio.channels == 0:
        raise AudioError(f"{role} is empty (0 samples): check the code or the file that it comes from")
    for index, track in enumerate(audio.tracks):
        if found := bad_samples(track):
            raise AudioError(
                f"{side(role, index, audio.channels)} has {describe_bad_samples(found, audio.sr, audio.origin)}: "
                "look for a division by zero or an unstable filter"
            )


def describe_silence(reference: Track, processed: Track) -> str | None:
    """How `processed` is silent beside a reference with sound, if it is."""
    if processed.silent:
        return "silent" if processed.peak < FAINTEST_SAMPLE else f"silent (a constant {processed.mean:.3g})"
    below_db = power_db(processed.variance) - power_db(reference.variance)
    return f"silent ({-below_db:.0f} dB below the reference)" if below_db < INAUDIBLE_DB else None


def _warn_of_one_buffer() -> None:
    level, frame = 1, inspect.currentframe()
    # The warning points at the first line outside this package, which is the user's.
    while frame and frame.f_globals.get("__name__", "").startswith("pytest_kudio."):
        level, frame = level + 1, frame.f_back
    warnings.warn(
        "the reference and processed are one buffer, so the audio is compared with itself: "
        "if the processor overwrites its input, give it a copy",
        KudioWarning,
        stacklevel=level,
    )


def needed_reference(reference: Given | None) -> Given:
    if reference is None:
        raise TypeError("this check needs a reference, and got None")
    return reference


@dataclass(frozen=True)
class Pair:
    """A check's two arguments at one rate: the processed audio, and its reference if the check has one."""

    given_reference: Audio | None
    processed: Audio
    resampled_from: int | None = None  # This is the reference's own rate, if it had another.
    against: str = wording.REFERENCE  # Findings call the first side this.

    @classmethod
    def of(
        cls,
        reference: AudioLike | None,
        processed: AudioLike,
        sr: float | None,
        resample: bool = False,
        warn: bool = True,
    ) -> Pair:
        """Convert a user's two arguments. The samples are not checked yet.

        `resample` brings the reference to the rate of processed, whose samples are never touched. `sr` is then the
        rate of a side that does not carry its own. `warn` gives a warning if both sides are one buffer.
        """
        if reference is None:
            return cls(None, as_audio(processed, sr, "processed"))
        first, second = as_audio(reference), as_audio(processed)
        if resample:
            first, second = (side if side.sr else as_audio(side, sr) for side in (first, second))
        if first.sr and second.sr and first.sr != second.sr:
            if not resample:
                raise AudioError(
                    f"the reference is at {first.sr} Hz and processed at {second.sr} Hz: "
                    "pass resample=True if that is intended, or resample one of them"
                )
            if sr not in (None, first.sr):
                as_audio(second, sr, "processed")  # This refuses a rate that is neither side's.
            require_usable(first, "the reference")
            return cls(resampled(first, second.sr), second, first.sr)
        rate = sr if sr is not None else first.sr or second.sr
        first, second = as_audio(first, rate, "the reference"), as_audio(second, rate, "processed")
        is_one_buffer = first.is_buffer_of(second) or (reference is processed and not is_file(reference))
        if warn and is_one_buffer and second.frames and not second.is_known_twin:
            _warn_of_one_buffer()
            second = copy.copy(second)
            second.is_known_twin = True
        return cls(first, second)

    @property
    def reference(self) -> Audio:
        return needed_reference(self.given_reference)

    @property
    def sr(self) -> int | None:
        return self.processed.sr

    @property
    def origin(self) -> int:
        """Where the clock of messages starts, in samples."""
        return self.processed.origin or self.reference.origin

    @property
    def clock(self) -> Clock:
        return Clock(self.sr, self.origin, self.against)

    @property
    def channels(self) -> int:
        return self.reference.channels

    def from_first_sound(self) -> Pair:
        """Without the silence that both sides start with, on which no verdict may depend. Times stay as they are."""
        if not (count := shared_silence([*self.reference.tracks, *self.processed.tracks])):
            return self
        reference, processed = (side.cut(count, side.frames) for side in (self.reference, self.processed))
        processed.origin = self.origin + count
        return replace(self, given_reference=reference, processed=processed)

    def usable(self) -> Pair:
        """Refuse empty or non-finite audio, and unequal channel counts."""
        require_usable(self.reference, "the reference")
        require_usable(self.processed, "processed")
        if self.processed.channels != self.channels:
            raise AudioError(
                f"the reference has {wording.count(self.channels, 'channel')} and processed has "
                f"{self.processed.channels}: channels are never mixed down, so pass the same ones on both sides"
            )
        return self

    def sounding(self) -> dict[int, tuple[Track, Track]]:
        """The channels to measure, by index: all but those that are silent on both sides."""
        self.usable()
        if all(track.silent for track in self.reference.tracks):
            raise AudioError(
                "the reference is silent, so nothing can be measured against it: "
                "check the input, or use assert_silent or assert_audio_close"
            )
        channels = {}
        for index, tracks in enumerate(zip(self.reference.tracks, self.processed.tracks, strict=True)):
            if not tracks[0].silent:
                channels[index] = tracks
            elif not self._negligible(tracks[1]):
                raise AudioError(
                    f"{side('the reference', index, self.channels)} is silent, but processed has sound "
                    "there: look for swapped channels or crosstalk, or pass only the channels to score"
                )
        return channels

    def audible(self) -> dict[int, tuple[Track, Track]]:
        """`sounding`, where a silent processed channel is refused too."""
        channels = self.sounding()
        for index, tracks in channels.items():
            if silence := describe_silence(*tracks):
                raise AudioError(
                    f"{side('processed', index, self.channels)} is {silence}: check that the output "
                    "is written, or use assert_silent if silence is intended"
                )
        return channels

    def _negligible(self, track: Track) -> bool:
        loudest = max(self.processed.tracks, key=lambda other: other.variance)
        is_dither = track.peak <= 2 * PCM16_STEP and track.variance < DITHER_SHARE * loudest.variance
        return is_dither or describe_silence(loudest, track) is not None
