"""What a resampler does to a pulse, and to tones in its passband and stopband."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..audio.pair import side
from ..audio.track import Track
from ..dsp.arrays import Floats, moving_mean
from ..dsp.correlation import cycle_of
from ..dsp.decibels import amplitudes_db
from ..errors import AudioError
from .figures import floored_db
from .probe import Probe, Process
from .sine import Sine, Spectrum, folded, kaiser
from .tone import ToneReading

TONE_AMPLITUDE = 0.5
TONE_SECONDS = 0.293  # It is no round number, so that a processor's block edges do not all fall between two tones.
TONE_FADE_SECONDS, TONE_MARGIN_SECONDS = 0.04, 0.06  # Each end of a tone fades, and a little more is not measured.
PASSBAND_TONES, STOPBAND_TONES = 32, 48
LOWEST_TONE_HZ = 50.0  # The measured part of a tone has eight cycles at this frequency.
PULSE_SAMPLES = 4  # A Gaussian pulse of this deviation, in samples of the lower rate, leaves nothing to alias.
ODD_SAMPLES = 1237  # A prime length leaves a remainder at any block size.
MOST_IMAGES = 8
BLOCK_PROBE_SECONDS, LEAST_BLOCK = 5, 16
BLOCK_LIKENESS = 0.5  # The error's envelope correlates this well with itself one block later. Noise gives 0.05.


@dataclass(frozen=True)
class ToneReply:
    """What one tone gave on one channel. Levels are relative to the input tone."""

    hz: float
    spur_hz: float  # The spur is the strongest component that should not be there.
    spur_db: float
    is_alias: bool  # The spur is the tone or one of its images, folded.
    is_harmonic: bool = False
    gain_db: float = math.nan  # The last three fields are measured in the passband only.
    snr_db: float = math.nan
    pitch_ratio: float = math.nan


class ResamplerProbe:
    def __init__(self, process: Process, sr: int, output_sr: int) -> None:
        self.sr, self.output_sr, self.top_hz = sr, output_sr, min(sr, output_sr) / 2
        self.lengths: list[tuple[int, int]] = []  # Each item is the length of an input and of its output.
        self._probe = Probe(process, sr, output_sr)

    def pulse(self) -> list[tuple[float, bool]]:
        """Each channel's latency in output samples at low frequencies, and whether it is inverted."""
        width = PULSE_SAMPLES / (2 * self.top_hz)
        time = np.arange(2 * self.sr + ODD_SAMPLES) / self.sr - 0.5
        pulse = TONE_AMPLITUDE * np.exp(-0.5 * np.minimum((time / width) ** 2, 100))
        self._run(pulse)
        self._run(pulse[: -2 * ODD_SAMPLES])  # This length rounds the other way.
        outputs, reach, found = self._run(pulse[: 2 * self.sr]), round(8 * width * self.output_sr), []
        for index, output in enumerate(outputs):
            if Track(output).silent:
                raise AudioError(f"{side('the output', index, len(outputs))} is silent: check that it is written")
            output = output - np.median(output)
            peak = int(np.argmax(np.abs(output)))
            near = np.arange(max(peak - reach, 0), min(peak + reach + 1, len(output)))
            centre = np.average(near, weights=output[near] ** 2)
            found.append((float(centre - self.output_sr / 2), bool(output[peak] < 0)))
        return found

    def passband(self, edge_hz: float, latencies: list[float]) -> list[list[ToneReply]]:
        """The replies by channel, and then by tone."""
        low_hz = min(LOWEST_TONE_HZ, edge_hz)
        # The tones lie closer together towards the edge, where a filter's ripple is.
        tones = low_hz + (edge_hz - low_hz) * np.sin(np.linspace(0, np.pi / 2, PASSBAND_TONES))
        return [[self._passed(hz, part) for hz, part in channel] for channel in self._play(tones, latencies)]

    def stopband(self, edge_hz: float, latencies: list[float]) -> list[list[ToneReply]]:
        tones = edge_hz + (self.sr / 2 - edge_hz) * np.linspace(0, 1, STOPBAND_TONES, endpoint=False) ** 2
        # The level of an alias at 0 Hz or at half the rate depends on its phase.
        clear = np.abs(folded(tones, self.output_sr) - self.output_sr / 4) < self.output_sr / 4 - LOWEST_TONE_HZ / 2
        tones = np.where(clear, tones, np.minimum(tones + LOWEST_TONE_HZ, (tones + self.sr / 2) / 2))
        return [[self._stopped(hz, part) for hz, part in channel] for channel in self._play(tones, latencies)]

    def block_size(self) -> int | None:
        """The period, in input samples, of an error that comes in bursts. Channels share their blocks."""
        # Images are weak at low tones. An error that only follows the tone has another period at each of the two.
        size = self._error_period(self.top_hz / (4 * np.pi))
        other = size and self._error_period(self.top_hz / (3 * np.e))
        return size if size and other and abs(size - other) <= 1 + size / 1000 else None

    def _error_period(self, hz: float) -> int | None:
        phase, envelope = 2 * np.pi * hz / self.sr * np.arange(BLOCK_PROBE_SECONDS * self.sr), np.zeros(1)
        for wave in (np.sin, np.cos):  # Together they give the same error at every edge, whatever its phase.
            output = self._run(TONE_AMPLITUDE * wave(phase))[0]
            output = output[len(output) // 10 : -len(output) // 10]
            sine = Sine.fitted(output, self.output_sr)
            envelope = envelope + sine.removed_from(output) ** 2
        if self._passed(hz, output).is_alias:  # Images beat with each other, which has a period too.
            return None
        cycle = cycle_of(moving_mean(envelope, LEAST_BLOCK // 4), len(envelope) // 2)
        if cycle.likeness < BLOCK_LIKENESS or cycle.samples < LEAST_BLOCK:
            return None
        return round(cycle.samples * sine.hz / self.output_sr * self.sr / hz)

    def _run(self, samples: Floats) -> Floats:
        output = self._probe(samples)
        self.lengths.append((len(samples), output.shape[1]))
        return output

    def _play(self, tones: Floats, latencies: list[float]) -> list[list[tuple[float, Floats]]]:
        """One call with the tones in a row. Returns the steady part of each, by channel."""
        size, fade = round(TONE_SECONDS * self.sr), np.cumsum(kaiser(round(TONE_FADE_SECONDS * self.sr)))
        envelope = TONE_AMPLITUDE * np.r_[fade, np.ones(size - 2 * len(fade)), fade[::-1]]
        samples = (envelope * np.sin(2 * np.pi / self.sr * np.outer(tones, np.arange(size)) + 1)).ravel()
        seconds = math.ceil(len(samples) / self.sr + TONE_MARGIN_SECONDS + max(*latencies, 0) / self.output_sr)
        outputs = self._run(np.pad(samples, (0, seconds * self.sr - len(samples))))
        starts = (np.arange(len(tones)) * size / self.sr + TONE_MARGIN_SECONDS) * self.output_sr
        length = round((TONE_SECONDS - 2 * TONE_MARGIN_SECONDS) * self.output_sr)
        return [
            [
                (float(hz), Track(output).read(round(start + latency), round(start + latency) + length))
                for hz, start in zip(tones, starts, strict=True)
            ]
            for output, latency in zip(outputs, latencies, strict=True)
        ]

    def _passed(self, hz: float, output: Floats) -> ToneReply:
        reading = ToneReading.of(output, self.output_sr)
        spectrum, gain = reading.spectrum, reading.sine.power / TONE_AMPLITUDE**2
        spur_hz, spur = spectrum.strongest()
        is_sine = spectrum.stands_out(spur_hz)
        harmonics = folded(hz * np.arange(2, 6), self.output_sr)
        return ToneReply(
            hz,
            spur_hz,
            float(floored_db(spur * gain)),
            is_alias=is_sine and self._is_image(hz, spur_hz, spectrum),
            is_harmonic=is_sine and bool(np.abs(harmonics - spur_hz).min() < spectrum.bin_hz),
            gain_db=float(floored_db(gain)),
            snr_db=-float(floored_db(reading.thd_n)),
            pitch_ratio=reading.sine.hz / hz,
        )

    def _stopped(self, hz: float, output: Floats) -> ToneReply:
        spectrum = Spectrum.of(output, self.output_sr)
        spur_hz, spur = spectrum.strongest()
        is_alias = spectrum.stands_out(spur_hz) and self._is_image(hz, spur_hz, spectrum)
        return ToneReply(hz, spur_hz, float(floored_db(spur / TONE_AMPLITUDE**2)), is_alias)

    def _is_image(self, hz: float, spur_hz: float, spectrum: Spectrum) -> bool:
        images = folded(hz + self.sr * np.arange(-MOST_IMAGES, MOST_IMAGES + 1), self.output_sr)
        return bool(np.abs(images - spur_hz).min() < spectrum.bin_hz)


def interpolation_order(passband: list[ToneReply], sr: int, output_sr: int) -> int | None:
    """0 if the gains are those of no filter at all, 1 of repeating samples, and 2 of linear interpolation."""
    hz, gains_db = np.array([(reply.hz, reply.gain_db) for reply in passband]).T
    phases = output_sr // math.gcd(sr, output_sr)  # This many positions between two input samples are read.
    for order in range(3):
        droop_db = order * amplitudes_db(np.sinc(hz / sr))
        # With few positions the droop depends on where they lie. With one, any flat filter would fit.
        leeway_db = -order * amplitudes_db(np.sinc(hz / sr / phases)) if phases > 1 else 0
        if np.quantile(np.abs(gains_db - droop_db) - leeway_db, 0.9) < 0.001 + 0.03 * np.abs(droop_db).max():
            return order
    return None
