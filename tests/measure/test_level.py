import re
import subprocess

import numpy as np
import pytest
import soundfile

import pytest_kudio as kudio

from ..support.bench import decaying_noise, failure, kinds
from ..support.needs import needs
from ..support.recordings import MUSIC, SPEECH, recording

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
