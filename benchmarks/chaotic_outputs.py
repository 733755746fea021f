"""Reruns of seven chaotic systems on speech and music, and the same through stock effects. Each is made only once."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pedalboard
from scipy import fft

from pytest_kudio.dsp.bands import hertz, mel, triangles
from tests.support.processors import effect
from tests.support.recordings import excerpt, names
from tests.support.systems import RERUN_NOISE, codec2

from .stock_effects import applied, effects_of, through_ffmpeg

SECONDS = 4.0
GIVEN_RERUNS = 8
FRESH_RERUNS = {"tune": 8, "report": 21}
GRIFFIN_LIM_ROUNDS, MOMENTUM = 24, 0.9
# A recording is a part of its name, a rate and a count of channels. Two names make a stereo scene of two talkers.
RECORDINGS = {
    "tune": [
        ("speech_orig_16k", 16000, 1),
        ("Allison/demo-congrats", 22050, 1),
        ("IvrvoiceRU/vm-options Allison/demo-echotest", 16000, 2),
        ("City Blues", 32000, 2),
        ("latin_guitar03", 16000, 2),
        ("909beat01", 44100, 1),
        ("strings01", 22050, 1),
        ("church_organ03", 16000, 1),
        ("trumpet01", 16000, 2),
    ],
    "report": [
        ("64kb-0870", 16000, 1),
        ("June/demo-congrats", 22050, 1),
        ("Carlo/vm-options 64kb-0920", 16000, 2),
        ("pronobozo", 32000, 2),
        ("Architectural", 16000, 2),
        ("electro_beat01", 44100, 1),
        ("bell_choir02", 16000, 2),
        ("piano02", 22050, 1),
    ],
}


def griffin_lim(mels=None):
    """Each channel from random phases of its own (Perraudin, Balazs and Søndergaard 2013)."""

    def rebuilt(samples, sr, rng):
        size = 1 << round(np.log2(0.04 * sr))
        hop, window = size // 4, np.hanning(size + 1)[:-1].astype(np.float32)
        wave = np.pad(samples, (size, size + -len(samples) % hop)).astype(np.float32)

        def spectra(wave):
            return fft.rfft(np.lib.stride_tricks.sliding_window_view(wave, size)[::hop] * window)

        magnitudes = np.abs(spectra(wave))
        if mels:
            bank = triangles(hertz(np.linspace(0, mel(sr / 2), mels + 2)), fft.rfftfreq(size, 1 / sr))
            magnitudes = np.maximum(magnitudes @ bank @ np.linalg.pinv(bank, 1e-3), 0).astype(np.float32)
        guess, last = np.exp(2j * np.pi * rng.random(magnitudes.shape)).astype(np.complex64), 0
        for _ in range(GRIFFIN_LIM_ROUNDS):
            frames = fft.irfft(guess * (magnitudes / (np.abs(guess) + 1e-20))) * (window / 1.5)
            wave[:] = 0
            for part in range(4):
                wave.reshape(-1, hop)[part:][: len(frames)] += frames[:, part * hop :][:, :hop]
            now = spectra(wave)
            guess, last = now - MOMENTUM / (1 + MOMENTUM) * last, now
        return wave[size:][: len(samples)]

    def run(inputs, sr):
        rngs = map(np.random.default_rng, range(len(inputs)))
        return [np.stack([rebuilt(own, sr, rng) for own in x.T], 1) for x, rng in zip(inputs, rngs, strict=True)]

    return run


def codec(encoder, kilobits, suffix):
    def run(inputs, sr):
        encode = ["-c:a", encoder, "-b:a", f"{kilobits * inputs[0].shape[1]}k"]
        decode = ["-ar", str(sr), "-c:a", "pcm_f32le"]
        return through_ffmpeg(inputs, sr, (suffix, [encode] * len(inputs)), ("wav", [decode] * len(inputs)))

    return run


SYSTEMS = {
    "Griffin-Lim": griffin_lim(),
    "Griffin-Lim from mels": griffin_lim(80),
    "Opus": codec("libopus", 10, "opus"),
    "AAC": codec("aac", 20, "m4a"),
    "MP3": codec("libmp3lame", 32, "mp3"),
    "pitch shift": lambda inputs, sr: [effect(pedalboard.PitchShift, semitones=3)(x, sr) for x in inputs],
    "codec2": lambda inputs, sr: [codec2(x[:, 0], sr)[:, None] for x in inputs],
}


@dataclass(frozen=True)
class Output:
    system: str
    half: str
    index: int
    cache: Path

    def __str__(self):
        return f"{self.system} on {RECORDINGS[self.half][self.index][0]} ({self.sr} Hz, {self.channels} ch)"

    @property
    def sr(self):
        return RECORDINGS[self.half][self.index][1]

    @property
    def channels(self):
        return RECORDINGS[self.half][self.index][2]

    @property
    def _names(self):
        words, known = RECORDINGS[self.half][self.index][0], names(half=self.half)
        parts = words.split() if "/" in words else [words]
        return [next(name for name in known if part in name) for part in parts]

    @property
    def is_speech(self):
        return self._names[0] in names("speech")

    @cached_property
    def source(self):
        rng = np.random.default_rng(self.index)
        parts = [excerpt(name, self.sr, SECONDS, rng, stereo=True) for name in self._names]
        samples = np.hstack(parts) @ [[0.9, 0.5], [0.2, 0.5]] if len(parts) == 2 else parts[0][:, : self.channels]
        return 0.5 * samples / np.abs(samples).max()

    def _kept(self, what, make):
        path = self.cache / f"{self.half}-{self.index}-{self.system}-{what}.npz"
        if not path.exists():
            np.savez(path.with_suffix(".part.npz"), **{name: own.astype(np.float32) for name, own in make().items()})
            path.with_suffix(".part.npz").rename(path)
        return dict(np.load(path))

    def runs(self):
        """The golden's output, the reruns that are given with it, and the fresh ones."""

        def make():
            rngs = map(np.random.default_rng, range(1 + GIVEN_RERUNS + FRESH_RERUNS[self.half]))
            inputs = [self.source + RERUN_NOISE * rng.standard_normal(self.source.shape) for rng in rngs]
            outputs = SYSTEMS[self.system](inputs, self.sr)
            return {str(seed): own[: len(self.source)] for seed, own in enumerate(outputs)}

        golden, *reruns = self._kept("runs", make).values()
        return golden, reruns[:GIVEN_RERUNS], reruns[GIVEN_RERUNS:]

    def changed(self):
        """By effect. Each is applied to a fresh rerun."""

        def make():
            effects, fresh = effects_of(self.half, self.channels), self.runs()[2]
            return applied(effects, [fresh[at % len(fresh)] for at in range(len(effects))], self.sr)

        return self._kept("effects", make)


def outputs_of(half, cache):
    outputs = (Output(system, half, index, cache) for index in range(len(RECORDINGS[half])) for system in SYSTEMS)
    return [own for own in outputs if own.system != "codec2" or (own.is_speech and own.channels == 1)]
