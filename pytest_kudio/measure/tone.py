"""The frequency, level and purity of a steady tone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import wording
from ..audio.container import Audio, AudioLike
from ..audio.pair import side
from ..dsp.arrays import Floats, runs
from ..errors import AudioError
from .figures import FLOOR_POWER, FigureMapping, PerChannel, by_channel, floored_db, measurable
from .settling import Cells, middle_half, settled
from .sine import LOBE_BINS, SINE_PROMINENCE, Sine, Spectrum

LEAST_CYCLES = 8  # With fewer cycles, neighbouring harmonics share the window's main lobe.
LEAST_TONE_SAMPLES = 256
LISTED_HARMONICS = range(2, 11)
TONE_CELL_SECONDS = 0.005  # A gap in the tone shows if it fills a cell this long.
MOST_REST_TIMES = 3.0  # Beside their strongest sine, speech, music and noise leave more than this times its power.
LOST_AMPLITUDE_SHARE = 0.1  # The tone is missing from a cell that holds less than this share of its amplitude.
PITCH_STRETCHES, STRAYED_SHARE = 8, 0.25  # In an eighth of the clip, a tone of another pitch leaves less than this.
KINK_TIMES = 10  # A kink is this many times the median error. Noise stays under seven times.
KINK_SHARE = 0.02  # A kink is at least this share of the largest one.
KINK_SAMPLES = 8  # Kinks that are closer than this count as one.
MOST_FOLDS = 16  # A nonlinearity may be oversampled this many times.
ALIAS_BINS = 0.1  # An alias lies this near to where a harmonic folds to.


@dataclass(frozen=True, eq=False)
class Tone(FigureMapping):
    """`frequency` is in Hz and `level_db` in dBFS. The others are relative to the tone, and `sfdr_db` is positive.

    `harmonics_db` maps the orders 2 to 10 to their levels. `settling` is the seconds left out at the start and the end.
    """

    frequency: PerChannel
    level_db: PerChannel
    thd_db: PerChannel
    thd_n_db: PerChannel
    sfdr_db: PerChannel
    harmonics_db: dict[int, PerChannel]
    settling: tuple[PerChannel, PerChannel]


@dataclass(frozen=True)
class ToneReading:
    """A stretch of one channel, as its strongest sine and the rest. Powers are shares of that sine's."""

    sine: Sine
    rest: Floats
    start: int = 0

    @classmethod
    def of(cls, samples: Floats, sr: int, start: int = 0) -> ToneReading:
        sine = Sine.fitted(samples, sr)
        return cls(sine, sine.removed_from(samples) / np.sqrt(sine.power), start)

    @property
    def stop(self) -> int:
        return self.start + len(self.rest)

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum.of(self.rest, self.sine.sr)

    @cached_property
    def harmonics(self) -> dict[int, float]:
        """The power of each harmonic by its order. Past the listed ones, only those above the noise are kept."""
        top_hz = self.sine.sr / 2 - self.spectrum.lobe_hz / 2
        orders = np.arange(2, int(top_hz / max(self.sine.hz, self.spectrum.lobe_hz)) + 1)
        powers = self.spectrum.at(orders * self.sine.hz)
        kept = (orders <= LISTED_HARMONICS[-1]) | (powers > SINE_PROMINENCE * np.median(self.spectrum.power))
        return dict(zip(orders[kept].tolist(), powers[kept].tolist(), strict=True))

    @property
    def thd(self) -> float:
        return sum(self.harmonics.values())

    @cached_property
    def thd_n(self) -> float:
        """The power of the rest over whole cycles. It has no window, so a click counts the same anywhere."""
        period = self.sine.sr / max(self.sine.hz, self.spectrum.bin_hz)
        whole = round(len(self.rest) // period * period) or len(self.rest)
        return float(np.mean(self.rest[:whole] ** 2) + np.mean(self.rest[-whole:] ** 2))

    @cached_property
    def inharmonic(self) -> tuple[float, float]:
        """The frequency and power of the strongest component that is no harmonic."""
        orders = self.spectrum.hz / self.sine.hz
        apart_hz = np.abs(orders - np.round(orders)) * self.sine.hz
        return self.spectrum.strongest(apart_hz > self.spectrum.lobe_hz)

    def folded_order(self, hz: float) -> int | None:
        """The harmonic that would alias to this frequency."""
        sources = (np.arange(1, MOST_FOLDS + 1)[:, None] * self.sine.sr + np.array([-hz, hz])).ravel() / self.sine.hz
        exact = np.abs(sources - np.round(sources)) * self.sine.hz < ALIAS_BINS * self.spectrum.bin_hz
        return round(sources[exact][0]) if exact.any() else None

    @property
    def cells(self) -> Cells:
        return _cells(len(self.rest), self.sine)

    def kinks(self) -> list[int]:
        """Where the waveform breaks, if that is most of the error. A jump in level or phase shows only there."""
        turn = 2 * np.cos(2 * np.pi * self.sine.hz / self.sine.sr)
        # This is zero for any sine of the tone's frequency.
        size = np.abs(self.rest[2:] - turn * self.rest[1:-1] + self.rest[:-2])
        large = size > max(KINK_TIMES * np.median(size), KINK_SHARE * size.max())
        if np.sum(size[large] ** 2) < np.sum(size**2) / 2:
            return []
        return [self.start + 1 + start + int(np.argmax(size[start:stop])) for start, stop in runs(large, KINK_SAMPLES)]

    def lost(self) -> tuple[int, int] | None:
        """From the first to the last sample at which the tone is missing. Its phase may wander, as a vocoder's does."""
        length = len(self.rest)
        wave = self.sine.wave(0, length) / np.sqrt(self.sine.power)
        turning = np.exp(-2j * np.pi * self.sine.hz / self.sine.sr * np.arange(length))
        for cells, share in (
            (self.cells, LOST_AMPLITUDE_SHARE),
            (Cells.of(length, length // PITCH_STRETCHES), STRAYED_SHARE),
        ):
            found, steady = (np.abs(cells.means(samples * turning)) for samples in (wave + self.rest, wave))
            if len(missing := np.flatnonzero(found < share * steady)):
                return self.start + int(cells.edges[missing[0]]), self.start + int(cells.edges[missing[-1] + 1])
        return None


def _cells(length: int, sine: Sine) -> Cells:
    """Short cells of whole cycles."""
    period = sine.sr / max(sine.hz, sine.sr / length)
    least = min(max(TONE_CELL_SECONDS * sine.sr, LEAST_TONE_SAMPLES / 4), length / 16)
    return Cells.of(length, min(np.ceil(least / period) * period, length / LEAST_CYCLES))


def read_tones(audio: Audio, sr: int) -> list[ToneReading]:
    """Each channel, without its settling."""
    if audio.frames < LEAST_TONE_SAMPLES:
        raise AudioError(
            f"the clip is too short to measure a tone ({wording.count(audio.frames, 'sample')}): "
            f"pass at least {LEAST_TONE_SAMPLES} samples and {LEAST_CYCLES} cycles"
        )
    readings = []
    for index, track in enumerate(audio.tracks):
        role = side("the audio", index, audio.channels)
        if track.silent or track.peak**2 < FLOOR_POWER:
            raise AudioError(f"{role} is silent, so it has no tone: check that the output is written")
        readings.append(_settled_reading(track.read(), sr))
        _require_tone(readings[-1], role)
    return readings


def _settled_reading(samples: Floats, sr: int) -> ToneReading:
    steady = Sine.fitted(middle_half(samples), sr)
    cells = _cells(len(samples), steady)
    error = cells.means(steady.removed_from(samples, -(len(samples) // 4)) ** 2)
    power = cells.means(samples**2) - cells.means(samples) ** 2
    start, stop = settled(cells, power, error, FLOOR_POWER * steady.power / 2, sr)
    return ToneReading.of(samples[start:stop], sr, start)


def _require_tone(reading: ToneReading, role: str) -> None:
    hz, sr, bin_hz = reading.sine.hz, reading.sine.sr, reading.spectrum.bin_hz
    if hz < (LEAST_CYCLES - 0.01) * bin_hz or sr / 2 - hz < LOBE_BINS / 2 * bin_hz:
        needed = f"{LEAST_CYCLES} cycles" if hz < sr / 4 else "a longer clip, to tell it from half the rate"
        raise AudioError(
            f"{role} is too short for its tone, or has none: its strongest component, near {abs(hz):.0f} Hz, "
            f"needs {needed}, and its steady part lasts {wording.duration(len(reading.rest), sr)}"
        )
    if (rest := reading.thd_n - reading.thd) > MOST_REST_TIMES:
        raise AudioError(
            f"{role} has no steady tone: its strongest component, at {hz:.1f} Hz, is "
            f"{floored_db(rest):.0f} dB below the rest. Pass the stretch that holds one, with between()"
        )


def tone_of(readings: list[ToneReading], frames: int, sr: int) -> Tone:
    def decibels(powers: list[float]) -> PerChannel:
        return by_channel(floored_db(powers))

    return Tone(
        frequency=by_channel([reading.sine.hz for reading in readings]),
        level_db=decibels([reading.sine.power for reading in readings]),
        thd_db=decibels([reading.thd for reading in readings]),
        thd_n_db=decibels([reading.thd_n for reading in readings]),
        sfdr_db=-decibels([reading.spectrum.strongest()[1] for reading in readings]),
        harmonics_db={
            order: decibels([reading.harmonics.get(order, 0.0) for reading in readings]) for order in LISTED_HARMONICS
        },
        settling=(
            by_channel([reading.start / sr for reading in readings]),
            by_channel([(frames - reading.stop) / sr for reading in readings]),
        ),
    )


def tone(audio: AudioLike, sr: float | None = None) -> Tone:
    """Measure the strongest sine of each channel, once it has settled."""
    converted, rate = measurable(audio, sr, "tone")
    return tone_of(read_tones(converted, rate), converted.frames, rate)
