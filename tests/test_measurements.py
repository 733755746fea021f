"""Levels, differences and lengths, the test signals, and measurements in a real run."""

import re
import subprocess
from contextlib import suppress
from functools import partial

import numpy as np
import pedalboard
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import pytest_kudio as kudio

from .support.bench import decaying_noise, failure, kinds
from .support.needs import needs
from .support.project import UPDATE
from .support.recordings import MUSIC, SPEECH, recording

SR = 16000
SIGNALS = kudio.Signals(SR)
SINE = SIGNALS.sine(997)


def test_levels_are_those_of_a_sines_peak():
    assert dict(kudio.level(2 * SINE, SR)) == pytest.approx({"peak": 0, "true_peak": 0, "rms": 0}, abs=0.01)
    between = np.sin(np.pi / 2 * np.arange(SR) + np.pi / 4)
    found = kudio.level(np.array([between, SIGNALS.square(500, band_limited=False)], "f4"), SR)
    assert np.r_[found.peak, found.rms, found.true_peak[0]] == pytest.approx([-3.01, -6.02, 0, -3.01, 0], abs=0.02)
    assert "between the samples" in failure(kudio.assert_level, between, SR, true_peak=(None, -1))[1]
    assert kudio.level(SIGNALS.silence(), SR).rms == -180


@needs("sox")
@pytest.mark.real_audio
@pytest.mark.parametrize("name", SPEECH[:2] + MUSIC[:2])
def test_the_level_of_a_recording_is_soxs(tmp_path, name):
    samples, sr = recording(name)
    soundfile.write(tmp_path / "a.wav", samples[: 4 * sr].reshape(-1, samples[0].size)[:, 0] / 2, sr)
    stats = subprocess.run(
        ["sox", tmp_path / "a.wav", "-n", "stats"], capture_output=True, text=True, check=True
    ).stderr
    peak, rms = (float(re.search(rf"{label} lev dB +(\S+)", stats)[1]) for label in ("Pk", "RMS"))
    kudio.assert_level(tmp_path / "a.wav", peak=peak, rms=rms + 3.01, tolerance_db=0.02)


def test_rms_leaves_out_settling_and_the_peak_does_not():
    late = np.pad(SINE * np.r_[np.linspace(1.9, 1, 800), np.ones(SR - 800)], (3000, 1000))
    found = kudio.level(late, SR)
    assert found.rms == pytest.approx(-6.02, abs=0.01) and found.peak > -1
    assert found.settling == pytest.approx((0.25, 0.075), abs=0.03)
    gapped = SINE * (np.abs(np.arange(SR) - SR / 2) > SR / 20)
    assert kudio.level(gapped, SR).rms == pytest.approx(-6.02 + 10 * np.log10(0.9), abs=0.01)
    hit = SIGNALS.burst() + SIGNALS.white_noise(rms=1e-4)
    assert kudio.level(hit, SR).rms == pytest.approx(-6.02 + 10 * np.log10(0.05), abs=0.01)


@pytest.mark.parametrize("at", [0, 400, 799])
def test_a_peak_ceiling_on_a_50_ms_clip(at):
    clip = np.clip(4 * SINE[:800], -(10 ** (-1 / 20)), 10 ** (-1 / 20))
    for stored in (clip, clip.astype("f4"), np.round(clip * 32768).astype("i2")):
        kudio.assert_level(stored, SR, peak=(None, -1))
    clip[at] = 0.9
    result, text = failure(kudio.assert_level, kudio.Audio(np.r_[SINE, clip], SR).between(1), peak=(None, -1))
    assert "the peak is -0.92 dBFS, and should be at most -1 dBFS" in text
    assert result.findings[0].start == result.plots[0].breaches[0][0] == pytest.approx(1 + at / SR)


def test_a_tail_stays_above_a_level_and_is_silent_after_2_s():
    long, short = (kudio.Audio(decaying_noise(seconds, SR, 3), SR) for seconds in (3, 1))
    kudio.assert_level(long.between(1.5, 2), rms=(-60, None))
    assert kinds(failure(kudio.assert_level, short.between(1.5, 2), rms=(-60, None))[0]) == ["gain"]
    kudio.assert_silent(short.between(2))
    assert "from 2.00 s" in failure(kudio.assert_silent, long.between(2))[1]


def test_levels_that_prove_nothing_do_not_pass():
    for samples, words in (
        (0 * SINE, "silent"),
        (np.c_[SINE, 0 * SINE], "right channel of the audio is silent"),
        (SINE * np.nan, "NaN"),
        (SINE[:0], "empty"),
        (SINE[:50], "too short"),
        ((SINE * 2**24).astype("i4"), "ambiguous"),
    ):
        assert words in failure(kudio.assert_level, samples, SR, rms=(None, -1))[1]
    kudio.assert_level(0 * SINE, SR, rms=(None, -90))
    for limits in ({}, {"peak": (None, None)}, {"rms": (-3, -6)}, {"peak": np.nan}, {"rms": (-200, None)}):
        with pytest.raises(ValueError, match=r"limit|finite"):
            kudio.assert_level(SINE, SR, **limits)


PIECES = {
    "silence": np.zeros,
    "constant": np.ones,
    "ramp": lambda size: np.arange(size) / size,
    "sine": lambda size: SINE[:size],
    "half_rate": lambda size: (-1.0) ** np.arange(size),
    "decay": lambda size: decaying_noise(size / SR, SR, size / SR),
}


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(list(PIECES)), st.integers(1, 1500), st.integers(-9, 2)), max_size=4))
def test_any_clip_gives_finite_figures_or_a_refusal(pieces):
    clip = np.concatenate([[], *(PIECES[name](size) * 10.0**power for name, size, power in pieces)])
    for measure in (kudio.tone, kudio.level, lambda *given: {"decay": kudio.decay_time(*given)}):
        with suppress(kudio.AudioError):
            assert all(np.isfinite(value) for value in measure(clip, SR).values() if not isinstance(value, dict))
    for check in (
        partial(kudio.assert_tone, clip, 1234, SR, max_thd_db=-170, max_thd_n_db=-170, max_alias_db=-170),
        partial(kudio.assert_level, clip, SR, peak=(-7.7, -7.7), true_peak=(None, -170), rms=(70, None)),
        partial(kudio.assert_decay, clip, (500, None), SR),
        partial(kudio.assert_differs, clip, clip, SR),
    ):
        failure(check)


def test_rounding_is_no_difference(clean):
    dither = np.random.default_rng(0).triangular(-1, 0, 1, len(clean))
    for same in (
        clean,
        clean.astype("f4"),
        clean.astype("f2"),
        np.round(clean * 32767 + dither).astype("i2"),
        np.pad(clean, (0, 100)),
        np.c_[clean, clean],
        pedalboard.Gain(0)(clean, SR),
    ):
        result, text = failure(kudio.assert_differs, clean, same, SR)
        assert "does not differ" in text and result.plots
    for broken, words in ((0 * clean, "silent"), (clean * np.nan, "NaN"), (clean[:0], "empty")):
        assert words in failure(kudio.assert_differs, clean, broken, SR)[1]


def test_the_smallest_real_change_is_a_difference(clean, stereo):
    for changed in (
        clean * 1.01,
        clean + SIGNALS.impulse(3, at=1, amplitude=0.001),
        clean[:20000],
        np.r_[0, clean],
    ):
        kudio.assert_differs(clean, changed, SR)
    kudio.assert_differs(clean * 1e-5, clean * 2e-5)
    kudio.assert_differs(stereo, stereo * [1, 0.9], SR)
    kudio.assert_differs(0 * SINE, SINE, SR)


def test_length_is_the_inputs_times_a_ratio(stereo):
    kudio.assert_length(stereo, pedalboard.time_stretch(stereo.T.astype("f4"), SR, 2), 0.5)
    kudio.assert_length(SINE, SINE[::3], 1 / 3)
    kudio.assert_length(SINE, SINE[5:], tolerance=5)
    result, text = failure(kudio.assert_length, SINE, SINE[2::2], 0.5)
    assert kinds(result) == ["length"] and "has 7999 samples for an input of 16000, and should have 8000" in text
    assert "silent" in failure(kudio.assert_length, SINE, 0 * SINE)[1]


def test_a_responses_plot_marks_a_narrow_breach():
    notch = partial(signal.lfilter, *signal.iirnotch(333, 300, SR))
    result, _ = failure(kudio.assert_frequency_response, notch, SR, {(0, 8000): (-1, None)})
    (plot,) = result.plots
    hz, gain_db, _ = plot.breaches[0]
    assert hz == pytest.approx(333, abs=0.2) and min(plot.curves[0].y) == gain_db
    assert plot.limits[0][0] > 0 and result.response["limits"] == [[0, 8000, -1, None]]


def test_the_new_signals():
    amplitudes = np.abs(np.fft.rfft(SIGNALS.square(1000))) * 2 / SR
    assert np.flatnonzero(amplitudes > 1e-9).tolist() == [1000, 3000, 5000, 7000]
    assert amplitudes[3000] == pytest.approx(2 / np.pi / 3)
    assert SIGNALS.square(2000, band_limited=False)[:9].tolist() == [0.5] * 4 + [-0.5] * 4 + [0.5]
    amplitudes = np.abs(np.fft.rfft(SIGNALS.multitone([100, 250]))) * 2 / SR
    assert amplitudes[amplitudes > 1e-9] == pytest.approx([0.25, 0.25])
    assert np.array_equal(SIGNALS.step(at=0.5), np.cumsum(SIGNALS.impulse(at=0.5)))
    assert np.flatnonzero(SIGNALS.burst(997, at=0.25, duration=0.1))[[0, -1]].tolist() == [4001, 5599]
    assert SIGNALS.silence(0.5, channels=2).shape == (8000, 2)
    for make in (partial(SIGNALS.burst, at=0.99), partial(SIGNALS.step, at=1), partial(SIGNALS.multitone, [9000])):
        with pytest.raises(ValueError, match=r"fit|outside|half the rate"):
            make()


def test_results_go_into_goldens_and_survive_another_cpus_rounding(project):
    project.write("""
        def test_it(kudio_golden):
            signals, gain = kudio.Signals(SR), float(os.environ.get("GAIN", 1))
            last_bits = 1 + float(os.environ.get("JITTER", 0)) * CLEAN
            sine = signals.sine(997, 0.5, amplitude=gain) * last_bits
            kudio_golden.check_values(kudio.tone(np.c_[sine, np.tanh(sine)], SR), name="tone")
            kudio_golden.check_values(kudio.level(sine, SR), name="level")
            kudio_golden.check_values(kudio.dynamics(lambda x: np.tanh(gain * x), SR, [-40, 0]), name="dynamics")
    """)
    assert project.run(UPDATE).ret == 0
    assert project.run(JITTER=1e-14).ret == 0
    project.run(GAIN=0.9).stdout.fnmatch_lines(["*level_db 0 / *"])
