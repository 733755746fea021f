"""The errors of the measuring functions against known answers, and soxr's qualities."""

import itertools
import warnings
from collections import Counter
from functools import partial

import numpy as np
import soxr
from pyroomacoustics.experimental import measure_rt60
from scipy import signal

import pytest_kudio as kudio
from pytest_kudio.measure.resampler import ResamplerProbe
from tests.support import bench


def report(title, errors):
    sizes = np.abs(errors)
    print(f"{title}: worst {sizes.max():.2g}, median {np.median(sizes):.2g}, of {len(sizes)}")


def tones():
    rng, errors, floors = np.random.default_rng(1), ([], []), []
    for seed in range(200):
        sr, seconds = int(rng.choice([8000, 16000, 44100, 48000, 96000])), rng.choice([0.5, 1, 2])
        hz = np.exp(rng.uniform(np.log(20), np.log(sr / 11)))
        hz = round(hz * seconds) / seconds if seed % 2 else hz  # every other one is on a bin
        harmonics = {order: rng.uniform(-100, -20) for order in range(2, 6)}
        for noisy, noise_db in ((False, None), (True, max(harmonics.values()) - rng.uniform(10, 40))):
            samples, thd_db, thd_n_db = bench.formula_tone(hz, sr, seconds, harmonics, noise_db, seed)
            found = kudio.tone(samples, sr)
            errors[noisy].append((found.frequency - hz, found.thd_db - thd_db, found.thd_n_db - thd_n_db))
        floors.append(kudio.tone(bench.formula_tone(5 * hz, sr, seconds, {})[0], sr).thd_n_db)
    for name, rows in zip(("harmonics alone", "noise 10 to 40 dB under the harmonics"), errors, strict=True):
        for title, column in zip(("frequency, Hz", "THD, dB", "THD+N, dB"), np.transpose(rows), strict=True):
            report(f"{name}, {title}", column)
    print(f"THD+N of a pure float64 tone: at most {max(floors):.0f} dB, of {len(floors)}")


def compressors():
    ours, pedalboards = [], []
    for sr, (attack, release) in itertools.product((16000, 44100), ((2, 30), (5, 50), (10, 100), (50, 400))):
        found = kudio.dynamics(bench.compressor(sr, attack, release, latency=200), sr, [-40, -20, -10, 0])
        curve = max(abs(output - bench.static_curve(level)) for level, output in found.curve.items())
        ours.append((curve, 100 * (found.attack_ms / attack - 1), 100 * (found.release_ms / release - 1)))
        process, output, attack, release = bench.pedalboard_compressor(sr, 10 * attack, 2 * release)
        found = kudio.dynamics(process, sr, [-40, 0])
        times = 100 * (found.attack_ms / attack - 1), 100 * (found.release_ms / release - 1)
        pedalboards.append((found.curve[0] - output, *times))
    for name, errors in (("reference compressor", ours), ("pedalboard", pedalboards)):
        for title, column in zip(("curve, dB", "attack, %", "release, %"), np.transpose(errors), strict=True):
            report(f"{name}, {title}", column)


def decays():
    for floor_db in (None, -60, -45, -35):
        errors = [
            100
            * (kudio.decay_time(bench.decaying_noise(seconds, sr, length * seconds, floor_db, seed), sr) / seconds - 1)
            for seed, (sr, seconds, length) in enumerate(
                itertools.product((16000, 48000), (0.2, 0.5, 1, 3), (0.8, 1.5, 4))
            )
        ]
        report(f"decay time with noise at {floor_db} dB, %", errors)
    reverbs = [bench.pedalboard_reverb(44100, *knobs) for knobs in itertools.product((0.1, 0.5, 0.9), (0, 0.5, 1))]
    sizes = ((4, 3, 2.5), (8, 6, 3), (15, 11, 7))
    rooms = [bench.simulated_room(16000, *room) for room in itertools.product(sizes, (0.25, 0.4, 0.6))]
    for name, sr, responses in (("pedalboard's reverb", 44100, reverbs), ("simulated rooms", 16000, rooms)):
        errors = [100 * (kudio.decay_time(h, sr) / measure_rt60(h, sr, decay_db=30) - 1) for h in responses]
        report(f"decay time against pyroomacoustics on {name}, %", errors)


def resamplers():
    for quality in ("QQ", "LQ", "MQ", "HQ", "VHQ"):
        probe = ResamplerProbe(partial(soxr.resample, in_rate=96000, out_rate=44100, quality=quality), 96000, 44100)
        (passing,), (stopped,) = probe.passband(20000, [0]), probe.stopband(22050, [0])
        ripple, alias = max(abs(reply.gain_db) for reply in passing), max(reply.spur_db for reply in stopped)
        print(f"soxr {quality}, 96 to 44.1 kHz: within {ripple:.2g} dB to 20 kHz, aliases at {alias:.1f} dB")


def disturbed(sections, how, seed, samples):
    """A filter at 16 kHz, and then 16-bit rounding, dither that is the same in every call, hum, or new noise."""
    output, rng = signal.sosfilt(sections, samples), np.random.default_rng(seed)
    if how == "hum":
        return output + 1e-4 * np.sin(2 * np.pi * rng.uniform(45, 400) / 16000 * np.arange(len(output)) + seed)
    if how == "noise":
        return output + 1e-4 * np.random.default_rng([seed, *samples[samples != 0][:1].view("u4")]).normal(
            size=len(output)
        )
    return np.round(output * 32768 + (how == "dither") * rng.triangular(-1, 0, 1, len(output))) / 32768


def outcome(process, limits):
    try:
        kudio.assert_frequency_response(process, 16000, limits)
    except kudio.AudioAssertionError as error:
        return "cannot be measured" if "cannot be measured" in error.result.headline else "fails"
    return "passes"


def responses():
    errors, kept, broken, hz = [], Counter(), Counter(), np.geomspace(20, 7900, 12)
    for seed, how in enumerate(15 * ["rounding", "dither", "hum", "noise"]):
        rng = np.random.default_rng(seed)
        cutoff, depth_db = rng.uniform(300, 3000), rng.uniform(30, 80)
        sections = signal.ellip(rng.integers(7, 10), 0.2, depth_db, cutoff, fs=16000, output="sos")
        process = partial(disturbed, sections, how, seed)
        true_db = 20 * np.log10(np.abs(signal.sosfreqz(sections, hz, fs=16000)[1]))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", kudio.KudioWarning)
            errors += list((kudio.frequency_response(process, 16000, hz) - true_db)[true_db > -40])
        passband, stopband = (20, 0.9 * cutoff), (2 * cutoff, 8000)
        kept[outcome(process, {passband: (-0.4, 0.2), stopband: (None, 3 - depth_db)})] += 1
        broken[outcome(process, {stopband: (None, -3 - depth_db)})] += 1
    report("a noisy filter's gain above -40 dB, dB", errors)
    print(f"with limits that it keeps: {dict(kept)}; with a stopband that is 3 dB short: {dict(broken)}")


if __name__ == "__main__":
    for measure in (tones, compressors, decays, resamplers, responses):
        measure()
