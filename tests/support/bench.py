"""Processors and responses whose figures are known, for the measurements' tests and benchmark."""

import json
from dataclasses import asdict

import numpy as np
import pedalboard
import pytest
from scipy import signal

from pytest_kudio import AudioAssertionError
from pytest_kudio.report.page.charts import charts_of


def formula_tone(hz, sr, seconds, harmonics_db, noise_db=None, seed=0):
    """A sine at -6.02 dBFS, and its true THD and THD+N in dB."""
    rng, time = np.random.default_rng(seed), np.arange(round(seconds * sr)) / sr
    samples = np.sin(2 * np.pi * hz * time + rng.uniform(0, 7))
    for order, level_db in harmonics_db.items():
        samples += 10 ** (level_db / 20) * np.sin(2 * np.pi * order * hz * time + rng.uniform(0, 7))
    distortion = sum(10 ** (level_db / 10) for level_db in harmonics_db.values()) + 1e-30
    noise = rng.normal(size=len(time)) * (0 if noise_db is None else 10 ** (noise_db / 20) / np.sqrt(2))
    return (samples + noise) / 2, 10 * np.log10(distortion), 10 * np.log10(distortion + 2 * np.mean(noise**2))


def static_curve(level_db, threshold_db=-20, ratio=4):
    return level_db - np.maximum(level_db - threshold_db, 0) * (1 - 1 / ratio)


def compressor(sr, attack_ms=10, release_ms=100, latency=0, **curve):
    """The textbook design: the peak of the last half millisecond, the static curve, and one pole on the gain in dB."""
    attack, release = (np.exp(-1000 / (ms * sr)) for ms in (attack_ms, release_ms))

    def process(samples):
        recent = np.lib.stride_tricks.sliding_window_view(np.pad(np.abs(samples), (sr // 2000, 0)), sr // 2000 + 1)
        level_db = 20 * np.log10(recent.max(axis=1) + 1e-12)
        gain_db, gains_db = 0.0, []
        for wanted_db in (static_curve(level_db, **curve) - level_db).tolist():
            gain_db = wanted_db + (gain_db - wanted_db) * (attack if wanted_db < gain_db else release)
            gains_db.append(gain_db)
        return np.pad(samples * 10 ** (np.array(gains_db) / 20), (latency, 0))

    return process


def pedalboard_compressor(sr, attack_ms, release_ms, low_db=-40, high_db=0):
    """The processor, and its steady output, attack and release as read off its gain, which is output over input."""
    plugin = pedalboard.Compressor(-20, 4, attack_ms, release_ms)
    levels = np.repeat(10 ** (np.array([low_db, high_db, low_db]) / 20), 2 * sr)
    samples = (levels * np.sin(2 * np.pi * 1000 * np.arange(6 * sr) / sr + 0.1)).astype(np.float32)
    gains_db = 20 * np.log10(plugin(samples, sr) / samples).reshape(3, -1)
    steady_db = gains_db[1, sr:].mean()
    attack = np.argmax(gains_db[1] < 0.632 * steady_db)
    release = np.argmax(gains_db[2] > 0.368 * steady_db)
    return lambda x: plugin(x, sr), high_db + steady_db, 1000 * attack / sr, 1000 * release / sr


def decaying_noise(seconds, sr, length, floor_db=None, seed=0):
    rng, time = np.random.default_rng(seed), np.arange(round(length * sr)) / sr
    floor = 0 if floor_db is None else 10 ** (floor_db / 20)
    return 0.1 * (rng.normal(size=len(time)) * 10 ** (-3 * time / seconds) + floor * rng.normal(size=len(time)))


def pedalboard_reverb(sr, room_size, damping=0.5, length=6):
    return pedalboard.Reverb(room_size, damping, dry_level=0)(signal.unit_impulse(length * sr, dtype="f4"), sr)


def simulated_room(sr, size, absorption):
    import pyroomacoustics

    room = pyroomacoustics.ShoeBox(size, sr, materials=pyroomacoustics.Material(absorption), max_order=35)
    room.add_source(np.multiply(size, [0.3, 0.35, 0.5]))
    room.add_microphone(np.multiply(size, [0.72, 0.61, 0.41]))
    room.compute_rir()
    return room.rir[0][0]


def linear_interpolation(sr, output_sr):
    return lambda x: np.interp(np.arange(round(len(x) * output_sr / sr)) * sr / output_sr, np.arange(len(x)), x)


def in_chunks(process, size):
    return lambda x: np.concatenate([process(x[start : start + size]) for start in range(0, len(x), size)])


def failure(assertion, *arguments, **keywords):
    """The failed check's record and text. Any plot must show each breach apart from its limit."""
    with pytest.raises(AudioAssertionError) as caught:
        assertion(*arguments, **keywords)
    result = caught.value.result
    for plot in result.plots:
        assert plot.breaches and plot.curves
        assert all(0 < len(curve.x) == len(curve.y) <= 1000 for curve in plot.curves)
        json.dumps(asdict(plot), allow_nan=False)
        for breach in plot.marked:
            assert breach.limit in plot.limits
            assert "too noisy" in breach.label or any(chart.shows(breach) for chart in charts_of(plot)), breach
    return result, str(caught.value)


def kinds(result):
    return [finding.kind for finding in result.findings]
