"""Seeded test signals."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..dsp.arrays import TINY, Floats
from ..errors import AudioError
from .container import AudioLike, needed_rate, stacked
from .pair import Pair

# Three formants in Hz of five vowels, from Peterson and Barney's averages for men (1952).
VOWELS = np.array([[270, 2290, 3010], [530, 1840, 2480], [730, 1090, 2440], [570, 840, 2410], [300, 870, 2240]])
SYLLABLE_SECONDS = 0.25
ROOM_TONE = 0.003  # The noise in the pauses has this share of the speech's RMS.


@dataclass(frozen=True)
class Signals:
    """Float64 test signals, which the `kudio_signals` fixture gives a test.

    The same arguments give the same samples in any test, order or numpy release. Pass another `seed`
    for other noise or speech. With `channels`, the layout is (frames, channels).
    """

    sr: int = 16000

    def sine(
        self, frequency: float = 440.0, seconds: float = 1.0, sr: int | None = None, *, amplitude: float = 0.5
    ) -> Floats:
        time, rate = self._time(seconds, sr)
        _check_frequency(frequency, rate)
        return amplitude * np.sin(2 * np.pi * frequency * time)

    def square(
        self,
        frequency: float = 440.0,
        seconds: float = 1.0,
        sr: int | None = None,
        *,
        amplitude: float = 0.5,
        band_limited: bool = True,
    ) -> Floats:
        """The odd harmonics below half the rate, so it has no aliases, and overshoots `amplitude` by 18% or more.

        With `band_limited=False` every sample is ±`amplitude`, and it aliases.
        """
        time, rate = self._time(seconds, sr)
        _check_frequency(frequency, rate)
        if not band_limited:
            return np.where(np.arange(len(time)) * frequency % rate < rate / 2, 1.0, -1.0) * amplitude
        phase = 2 * np.pi * frequency * time
        harmonic, turn, total = np.exp(1j * phase), np.exp(2j * phase), np.zeros(len(time))
        for order in range(1, int(np.ceil(rate / 2 / frequency)), 2):
            total += harmonic.imag / order
            harmonic *= turn
        return amplitude * 4 / np.pi * total

    def multitone(
        self,
        frequencies: Iterable[float] = (101, 317, 997, 3163),
        seconds: float = 1.0,
        sr: int | None = None,
        *,
        amplitude: float = 0.5,
    ) -> Floats:
        """Sines that share `amplitude` equally, so the sum never exceeds it, in Schroeder's phases (1970)."""
        (time, rate), tones = self._time(seconds, sr), list(frequencies)
        if not tones:
            raise ValueError("multitone needs at least one frequency")
        total = np.zeros(len(time))
        for number, frequency in enumerate(tones):
            _check_frequency(frequency, rate)
            total += np.sin(2 * np.pi * frequency * time - np.pi * number * (number + 1) / len(tones))
        return amplitude / len(tones) * total

    def burst(
        self,
        frequency: float = 1000.0,
        seconds: float = 1.0,
        sr: int | None = None,
        *,
        at: float = 0.0,
        duration: float = 0.05,
        amplitude: float = 0.5,
    ) -> Floats:
        """Silence with a sine that starts `at` seconds in and lasts `duration`, without fades."""
        time, rate = self._time(seconds, sr)
        start, tone = _sample_at(at, len(time), rate), self.sine(frequency, duration, rate, amplitude=amplitude)
        if start + len(tone) > len(time):
            raise ValueError(f"a burst of {duration} s at {at} s does not fit into {seconds} s")
        return np.pad(tone, (start, len(time) - start - len(tone)))

    def sweep(
        self,
        seconds: float = 1.0,
        sr: int | None = None,
        *,
        low: float = 20.0,
        high: float | None = None,
        amplitude: float = 0.5,
    ) -> Floats:
        """A logarithmic sweep, by default up to 90% of half the rate."""
        time, rate = self._time(seconds, sr)
        high = 0.45 * rate if high is None else high
        for frequency in (low, high):
            _check_frequency(frequency, rate)
        growth = np.log(high / low) / seconds
        return amplitude * np.sin(2 * np.pi * low * (np.expm1(growth * time) / growth if growth else time))

    def impulse(
        self, seconds: float = 1.0, sr: int | None = None, *, at: float = 0.0, amplitude: float = 1.0
    ) -> Floats:
        """One sample, `at` seconds in."""
        time, rate = self._time(seconds, sr)
        return amplitude * (np.arange(len(time)) == _sample_at(at, len(time), rate)).astype(float)

    def step(self, seconds: float = 1.0, sr: int | None = None, *, at: float = 0.0, amplitude: float = 1.0) -> Floats:
        """Zero, and `amplitude` from `at` seconds on."""
        time, rate = self._time(seconds, sr)
        return amplitude * (np.arange(len(time)) >= _sample_at(at, len(time), rate)).astype(float)

    def silence(self, seconds: float = 1.0, sr: int | None = None, *, channels: int = 1) -> Floats:
        frames = len(self._time(seconds, sr)[0])
        return _at_level([np.zeros(frames) for _ in _each(channels)], 0)

    def white_noise(
        self,
        seconds: float = 1.0,
        sr: int | None = None,
        *,
        rms: float = 0.1,
        channels: int = 1,
        seed: int = 0,
    ) -> Floats:
        frames = len(self._time(seconds, sr)[0])
        return _at_level([_gaussian(frames, (seed, 1, channel)) for channel in _each(channels)], rms)

    def pink_noise(
        self,
        seconds: float = 1.0,
        sr: int | None = None,
        *,
        rms: float = 0.1,
        channels: int = 1,
        seed: int = 0,
    ) -> Floats:
        """Equal power in every octave from 20 Hz up."""
        time, rate = self._time(seconds, sr)
        hz = np.fft.rfftfreq(len(time), 1 / rate)
        slope = (hz >= 20) / np.sqrt(np.maximum(hz, 1))
        return _at_level(
            [_filtered(_gaussian(len(time), (seed, 2, channel)), slope) for channel in _each(channels)], rms
        )

    def speech(
        self,
        seconds: float = 3.0,
        sr: int | None = None,
        *,
        rms: float = 0.05,
        channels: int = 1,
        seed: int = 0,
    ) -> Floats:
        """Vowels on a gliding pitch, with hisses, pauses and room tone: enough like speech for STOI and PESQ."""
        time, rate = self._time(seconds, sr)
        return _at_level([_speech(time, rate, (seed, 3, channel)) for channel in _each(channels)], rms)

    def mix(self, signal: AudioLike, noise: AudioLike, snr_db: float) -> Floats:
        """`signal` plus `noise`, which is repeated or cut to its length, and scaled to this SNR."""
        pair = Pair.of(signal, noise, None, warn=False).usable()
        clean, added = stacked(pair.reference.tracks), stacked(pair.processed.tracks)
        added = np.resize(added, clean.shape)
        if not (clean.any() and added.any()):
            raise AudioError("the signal or the noise is silent, so no SNR can be set")
        return clean + added * np.sqrt(np.mean(clean**2) / np.mean(added**2) / 10 ** (snr_db / 10))

    def _time(self, seconds: float, sr: int | None) -> tuple[Floats, int]:
        rate = needed_rate(self.sr if sr is None else sr, "a signal")
        if not 1 <= seconds * rate <= 10**8:
            raise ValueError(f"seconds={seconds!r} at {rate} Hz is outside 1 to 100,000,000 samples")
        return np.arange(round(seconds * rate)) / rate, rate


def _check_frequency(frequency: float, sr: int) -> None:
    if not 0 < frequency < sr / 2:
        raise ValueError(f"a frequency must lie between 0 and half the rate ({sr / 2:g} Hz), not at {frequency!r}")


def _each(channels: int) -> range:
    if channels < 1:
        raise ValueError(f"channels must be 1 or more, not {channels!r}")
    return range(channels)


def _sample_at(at: float, frames: int, sr: int) -> int:
    if not 0 <= round(at * sr) < frames:
        raise ValueError(f"at={at!r} lies outside a signal of {frames / sr:g} s")
    return round(at * sr)


def _uniform(count: int, seed: tuple[int, ...]) -> Floats:
    # numpy promises a stable stream only for a bit generator's raw output.
    return ((np.random.PCG64(seed).random_raw(count) >> np.uint64(11)) + 0.5) / 2**53


def _gaussian(count: int, seed: tuple[int, ...]) -> Floats:
    radius, angle = _uniform(2 * count, seed).reshape(-1, 2).T
    return np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle)


def _filtered(samples: Floats, gains: Floats) -> Floats:
    return np.fft.irfft(np.fft.rfft(samples) * gains, len(samples))


def _at_level(channels: list[Floats], rms: float) -> Floats:
    if not rms >= 0:
        raise ValueError(f"rms is a share of full scale and not in dB, so it must be 0 or more, not {rms!r}")
    scaled = np.stack([rms * samples / np.sqrt(np.mean(samples**2) + TINY) for samples in channels], axis=1)
    return scaled[:, 0] if len(channels) == 1 else scaled


def _speech(time: Floats, sr: int, seed: tuple[int, ...]) -> Floats:
    count = int(time[-1] / SYLLABLE_SECONDS / 0.7) + 2
    length, pitch, vowel, loudness, hiss = _uniform(5 * count, seed).reshape(-1, 5).T
    edges = np.r_[0, np.cumsum(SYLLABLE_SECONDS * (0.7 + 0.6 * length))]
    position, centres = np.interp(time, edges, np.arange(count + 1)), (edges[:-1] + edges[1:]) / 2
    syllable, within = position.astype(int), position % 1
    spoken = (syllable % 6 != 5) * (0.5 + 0.5 * loudness[syllable])
    f0 = np.interp(time, centres, 100 + 80 * pitch)
    formants = [np.interp(time, centres, column) for column in VOWELS[(vowel * len(VOWELS)).astype(int)].T]
    phase, voice = 2 * np.pi * np.cumsum(f0) / sr, np.zeros(len(time))
    for harmonic in range(1, int(min(0.45 * sr, 6000) / 180) + 1):
        resonance = sum(
            0.6**k / (1 + ((harmonic * f0 - centre) / (90 + 40 * k)) ** 2) for k, centre in enumerate(formants)
        )
        voice += (resonance + 0.3 / harmonic) * np.sin(harmonic * phase + harmonic**2)
    hz, noise = np.fft.rfftfreq(len(time), 1 / sr), _gaussian(len(time), (*seed, 1))
    hisses = _filtered(noise, np.minimum(hz / 3000, 1) ** 2 / (1 + (hz / 7000) ** 4)) * (hiss[syllable] > 0.5)
    speech = spoken * (
        voice * np.sin(np.pi * within) ** 2 + 0.2 * hisses * np.sin(np.pi * np.minimum(3 * within, 1)) ** 2
    )
    return speech + ROOM_TONE * (speech.std() or 1) * _gaussian(len(time), (*seed, 2))
