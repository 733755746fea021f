import numpy as np
import pedalboard
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, special

import pytest_kudio as kudio

from ..support.bench import failure, formula_tone, kinds

SR = 48000
SIGNALS = kudio.Signals(SR)
SINE, INDEX = SIGNALS.sine(997), np.arange(SR)


@pytest.mark.parametrize("noise_db", [None, -75])
@pytest.mark.parametrize(
    ("hz", "sr", "seconds"),
    [
        (1000, 48000, 1),
        (997.37, 48000, 1),
        (20.5, 44100, 1),
        (440, 8000, 0.25),
        (4001.5, 44100, 0.5),
        (1e3, 16000, 0.05),
    ],
)
def test_figures_are_the_formulas(hz, sr, seconds, noise_db):
    harmonics = {2: -40, 3: -46, 5: -60}
    samples, thd_db, thd_n_db = formula_tone(hz, sr, seconds, harmonics, noise_db)
    found = kudio.tone(samples + 0.1, sr)
    assert found.frequency == pytest.approx(hz, abs=0.01)
    assert found.level_db == pytest.approx(-6.0206, abs=0.001)
    assert (found.thd_db, found.thd_n_db, found.sfdr_db) == pytest.approx((thd_db, thd_n_db, 40), abs=0.05)
    assert {order: found.harmonics_db[order] for order in harmonics} == pytest.approx(harmonics, abs=0.3)


@given(st.floats(25, 7900), st.floats(0, 7), st.floats(-100, 20))
def test_a_pure_tone_reads_the_floor_at_any_frequency_and_level(hz, phase, level_db):
    found = kudio.tone(10 ** (level_db / 20) * np.sin(2 * np.pi * hz * np.arange(8000) / 16000 + phase), 16000)
    assert (found.frequency, found.level_db) == pytest.approx((hz, level_db), abs=1e-6)
    assert (found.thd_db, found.thd_n_db, found.sfdr_db, found.settling) == (-180, -180, 180, (0, 0))


def test_published_figures():
    assert kudio.tone(np.round(SINE * 65534).astype("i2"), SR).thd_n_db == pytest.approx(-98.09, abs=0.1)
    assert 10 ** (kudio.tone(SIGNALS.square(20.3), SR).thd_db / 20) == pytest.approx(0.4834, abs=0.001)
    # The harmonics of exp(sin) are modified Bessel functions.
    harmonics = 20 * np.log10(special.iv([2, 3, 4], 0.5) / special.iv(1, 0.5))
    assert list(kudio.tone(np.exp(SINE), SR).harmonics_db.values())[:3] == pytest.approx(harmonics, abs=0.01)


SETTLING = {
    "ringing": lambda: signal.sosfilt(signal.butter(2, 20, "high", fs=SR, output="sos"), SINE),
    "long_fir": lambda: signal.fftconvolve(SINE, signal.firwin(8191, 3000, fs=SR)),
    "padding": lambda: np.pad(SINE, SR // 2),
    "fades": lambda: SINE * signal.windows.tukey(SR, 0.3),
    "resampled": lambda: soxr.resample(SIGNALS.sine(997, sr=44100), 44100, SR, "VHQ"),
}


@pytest.mark.parametrize("name", SETTLING)
def test_settling_is_left_out_and_a_click_after_it_is_not(name):
    samples = SETTLING[name]()
    kudio.assert_tone(samples, 997, SR, cents=0.01, max_thd_n_db=-160)
    assert 0 < kudio.tone(samples, SR).settling[0] < 0.26 * len(samples) / SR
    samples[round(0.3 * len(samples))] += 0.01
    result, text = failure(kudio.assert_tone, samples, 997, SR, max_thd_n_db=-100)
    assert kinds(result) == ["click"]
    assert result.findings[0].start == pytest.approx(0.3 * len(samples) / SR, abs=0.001)
    assert "left out as settling" in text


@pytest.mark.parametrize(
    ("samples", "kind", "words"),
    [
        (formula_tone(997, SR, 1, {2: -80, 3: -62})[0], "distortion", "third harmonic at -62.0 dB"),
        (SINE + SIGNALS.sine(50, amplitude=0.001), "tone", "another tone at 50 Hz, at -54.0 dB"),
        (SINE + SIGNALS.white_noise(rms=0.001), "noise", "-51.0 dB"),
        (SINE + SIGNALS.impulse(at=0.03, amplitude=0.1), "click", "at 0.03 s"),
        (SINE * np.where(INDEX < 0.85 * SR, 1, 0.9), "click", "at 0.85 s"),
        (np.delete(SINE, 30000), "click", "at 0.625 s"),
        (SINE * (INDEX % 512 > 0), "block_edges", "every 512 samples"),
        (SINE * (INDEX < 0.6 * SR), "dropout", "between 0.60"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_culprit_is_named(samples, kind, words):
    result, text = failure(kudio.assert_tone, samples, 997, SR, max_thd_n_db=-80)
    assert kinds(result) == [kind]
    assert words in text and "should be at most -80 dB" in text and "Next:" in text
    assert result.plots[0].limits[0][3] == -80


def test_an_alias_is_traced_to_its_harmonic():
    driven = pedalboard.Distortion(18)(SIGNALS.sine(6007), SR)
    result, text = failure(kudio.assert_tone, driven, 6007, SR, max_alias_db=-60)
    assert kinds(result) == ["aliasing"]
    assert "alias at 18.0 kHz from 30.0 kHz (harmonic 5)" in text
    assert result.plots[0].breaches[0][0] == pytest.approx(SR - 5 * 6007, abs=0.1)
    kudio.assert_tone(SIGNALS.square(997), 997, SR, max_alias_db=-140)
    naive = SIGNALS.square(997, band_limited=False)
    assert kinds(failure(kudio.assert_tone, naive, 997, SR, max_alias_db=-60)[0]) == ["aliasing"]


def test_every_channel_in_any_type_layout_or_file(tmp_path):
    stereo = np.c_[SINE, SIGNALS.sine(1000, amplitude=0.25)]
    soundfile.write(tmp_path / "a.flac", stereo, SR)
    for audio in (stereo, stereo.T.astype("f4"), (stereo * 32768).astype("i2"), tmp_path / "a.flac"):
        found = kudio.tone(audio, SR)
        assert found["frequency"] == pytest.approx([997, 1000], abs=0.001)
        assert found.level_db == pytest.approx([-6.02, -12.04], abs=0.01)
        result, text = failure(kudio.assert_tone, audio, 997, SR)
        assert [finding.channel for finding in result.findings] == [1] and "5.20 cents sharp" in text
    kudio.assert_tone(stereo, 997, SR, cents=6)


def test_times_keep_the_whole_clips_clock():
    late = kudio.Audio(SINE + SIGNALS.impulse(at=0.7), SR).between(0.5)
    result, text = failure(kudio.assert_tone, late, 997, max_thd_n_db=-80)
    assert "at 0.70 s" in text and result.plots[1].breaches[0][0] == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (SINE[:0], "empty"),
        (SINE[:100], "too short"),
        (SINE[:300], "needs 8 cycles"),
        (np.c_[SINE, 0 * SINE], "right channel of the audio is silent"),
        (np.r_[SINE, np.nan], "NaN"),
        (SIGNALS.white_noise(), "no steady tone"),
        (SIGNALS.sweep(), "no steady tone"),
        (SIGNALS.burst(997), "none|no steady tone"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_tone_is_refused(samples, words):
    with pytest.raises(kudio.AudioError, match=words):
        kudio.tone(samples, SR)
    with pytest.raises(kudio.AudioAssertionError, match=words):
        kudio.assert_tone(samples, 997, SR)


def test_a_tone_that_changes_pitch_fails_without_a_limit_on_purity():
    assert "not steady" in failure(kudio.assert_tone, np.r_[SINE, SIGNALS.sine(1100, 0.4)], 997, SR)[1]


def test_a_pitch_shifters_wandering_phase_is_no_fault():
    shifted = pedalboard.PitchShift(7)(SIGNALS.sine(440, 2).astype("f4"), SR)
    kudio.assert_tone(shifted, 440 * 2 ** (7 / 12), SR, cents=10)


def test_an_end_that_blows_up_is_no_settling():
    growing = SINE + SIGNALS.sine(5000) * np.exp((INDEX - SR) / 400) * 10
    assert kudio.tone(growing, SR).thd_n_db > -10 and kudio.level(growing, SR).settling == (0, 0)


def test_limits_that_could_not_fail_are_refused():
    for hz, limit, words in (
        (1000, {"max_alias_db": -80}, "fall on its harmonics"),
        (15000, {"max_thd_db": -80}, "no harmonic"),
        (997, {"max_thd_db": 80}, "such as -80"),
    ):
        with pytest.raises(ValueError, match=words):
            kudio.assert_tone(SIGNALS.sine(hz), hz, SR, **limit)
    with pytest.raises(ValueError, match="comes before sr"):
        kudio.assert_tone(SINE, SR, 997)
