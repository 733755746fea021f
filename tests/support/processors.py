"""Healthy processing by other people's software. Each takes (frames[, channels]) and the rate."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pedalboard
import soundfile
from scipy import signal

from .recordings import with_noise


def butterworth(order, hz, kind, zero_phase=False):
    def process(samples, sr):
        sections = signal.butter(order, min(hz, 0.4 * sr), kind, fs=sr, output="sos")
        return (signal.sosfiltfilt if zero_phase else signal.sosfilt)(sections, samples, axis=0)

    return process


def effect(plugin, **settings):
    def process(samples, sr):
        return plugin(**settings)(samples.astype(np.float32), sr).astype(np.float64)

    return process


def denoise(noisy, sr, stationary=True):
    import noisereduce

    return noisereduce.reduce_noise(noisy.T, sr, stationary=stationary, prop_decrease=0.9).T


def denoised(snr_db, stationary):
    def process(samples, sr):
        return denoise(with_noise(samples, sr, snr_db, np.random.default_rng(len(samples) + sr)), sr, stationary)

    return process


def through_tool(samples, sr, *commands):
    """Run commands in a scratch folder that holds in.wav, and read out.wav."""
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(Path(folder) / "in.wav", samples, sr, "FLOAT")
        for command in commands:
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        return soundfile.read(Path(folder) / "out.wav")[0]


def codec(options, suffix, trim=True):
    def process(samples, sr):
        encode = f"ffmpeg -i in.wav {options} coded.{suffix}"
        decoded = through_tool(samples, sr, encode, f"ffmpeg -i coded.{suffix} -ar {sr} -c:a pcm_f32le out.wav")
        return decoded[: len(samples)] if trim else decoded

    return process


LIMITER = "alimiter=limit=0.15:level=false:latency=true"  # pedalboard's ends in a hard clipper, so it does clip
FILTERS = {
    "high-pass": butterworth(4, 300, "high"),
    "rumble filter": butterworth(2, 60, "high"),
    "low-pass": butterworth(2, 4000, "low"),
    "steeper low-pass": butterworth(4, 2000, "low"),
    "zero-phase high-pass": butterworth(4, 300, "high", zero_phase=True),
    "zero-phase low-pass": butterworth(4, 1000, "low", zero_phase=True),
    "high shelf": effect(pedalboard.HighShelfFilter, cutoff_frequency_hz=2000, gain_db=-6),
    "low shelf": effect(pedalboard.LowShelfFilter, cutoff_frequency_hz=250, gain_db=9),
    "peak": effect(pedalboard.PeakFilter, cutoff_frequency_hz=1000, gain_db=-12, q=1),
}
EFFECTS = {
    "compressor": effect(pedalboard.Compressor, threshold_db=-30, ratio=6),
    "distortion": effect(pedalboard.Distortion, drive_db=25),
    "reverb": effect(pedalboard.Reverb),
    "large reverb": effect(pedalboard.Reverb, room_size=0.9, wet_level=0.6, dry_level=0.2),
}
MOVING_EFFECTS = {
    "chorus": effect(pedalboard.Chorus),
    "phaser": effect(pedalboard.Phaser),
    "echo": effect(pedalboard.Delay, delay_seconds=0.11, feedback=0.3, mix=0.3),
    "tremolo": lambda samples, sr: through_tool(samples, sr, "sox in.wav out.wav tremolo 6 60"),
    "limiter": lambda samples, sr: through_tool(samples, sr, f"ffmpeg -i in.wav -af {LIMITER} -c:a pcm_f32le out.wav"),
    "ladder filter": effect(pedalboard.LadderFilter, cutoff_hz=1200, resonance=0.5, drive=2),
}
DENOISERS = {"stationary denoiser": denoised(5, True), "adaptive denoiser": denoised(10, False)}
CODECS = {
    "Opus": codec("-c:a libopus -b:a 24k", "opus"),
    "MP3": codec("-c:a libmp3lame -b:a 64k", "mp3"),
    "AAC": codec("-c:a aac -b:a 32k", "m4a"),
}
HEALTHY = FILTERS | EFFECTS | MOVING_EFFECTS | DENOISERS | CODECS
WET_REVERB = effect(pedalboard.Reverb, room_size=0.7, wet_level=1.0, dry_level=0.0)


def delayed(samples, by):
    """Later by a whole number of samples (earlier if negative), at the same length."""
    padding = np.zeros((abs(by), *samples.shape[1:]))
    return np.concatenate([padding, samples[: len(samples) - by]] if by >= 0 else [samples[-by:], padding])


def fractionally_delayed(samples, by):
    size = 2 * len(samples)
    turn = np.exp(-2j * np.pi * np.fft.rfftfreq(size) * by)
    return np.fft.irfft(np.fft.rfft(samples.T, size) * turn, size).T[: len(samples)]
