"""`exact` fails on any sample. `strict` fails from -60 dB, passes rounding, and has `waveform` as its one knob."""

import numpy as np
import pytest

import pytest_kudio as kudio

from ..support.golden_trials import HARMLESS
from ..support.goldens import Recorder

SR = 16000
SIGNALS = kudio.Signals(SR)
CLEAN = SIGNALS.speech(2)
OUTPUT = CLEAN + SIGNALS.white_noise(2, rms=0.002)
EXACT = {"mode": "exact"}


def nudged(samples, at=20000):
    """The smallest change that the number type can hold."""
    changed = samples.copy()
    changed[at] = np.nextafter(changed[at], 1, dtype=samples.dtype)
    return changed


def checks(method, output):
    if method == "check_corpus":
        return (kudio.evaluate(kudio.Corpus([CLEAN], sr=SR), {"model": [output]}, metrics="snr", jobs=1),)
    return (CLEAN, output, SR) if method == "check" else (output, SR)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("method", ["check", "check_audio", "check_corpus"])
def test_exact_fails_on_one_bit_of_one_sample_and_says_where(tmp_path, method, keep, dtype):
    golden, output = Recorder(tmp_path, method, keep=keep), OUTPUT.astype(dtype)
    golden.record(*checks(method, output), **EXACT)
    assert not golden.failure(*checks(method, output.astype(np.float64)), **EXACT)
    assert not golden.failure(*checks(method, nudged(output)))
    failure = golden.failure(*checks(method, nudged(output)), **EXACT)
    (finding,) = [finding for finding in failure.result.findings if finding.kind == "sample"]
    assert finding.start <= 1.25 < finding.end < finding.start + 0.05
    is_at_hand = method == "check_audio" or (keep and dtype is np.float32)
    assert ("number 20000 (1.25 s)" in finding.message) == is_at_hand


def test_exact_names_the_channel_and_takes_both_zeros_as_one(tmp_path):
    golden, stereo = Recorder(tmp_path), np.stack([np.r_[0.0, OUTPUT], np.r_[0.0, CLEAN]], axis=1)
    golden.record(None, stereo, SR, **EXACT)
    stereo[0] = -0.0
    assert not golden.failure(None, stereo, SR, **EXACT)
    assert "right channel" in str(golden.failure(None, nudged(stereo, (9000, 1)), SR, **EXACT))


def test_a_golden_of_another_mode_cannot_pass_exact_until_it_is_recorded_again(tmp_path):
    golden = Recorder(tmp_path)
    golden.record(CLEAN, OUTPUT, SR)
    assert "no checksums" in str(golden.failure(CLEAN, OUTPUT, SR, **EXACT))
    golden.record(CLEAN, OUTPUT, SR, **EXACT)
    assert not golden.failure(CLEAN, OUTPUT, SR, **EXACT)
    with pytest.raises(ValueError, match="no use for a tolerance for waveform"):
        golden.failure(CLEAN, OUTPUT, SR, tolerance={"waveform": -40}, **EXACT)


@pytest.mark.parametrize("value", [0.5, 1 / 3, 1e-200])
def test_exact_holds_values_to_the_last_bit(tmp_path, value):
    golden = Recorder(tmp_path, "check_values")
    golden.record({"gain": value}, **EXACT)
    assert not golden.failure({"gain": value}, **EXACT)
    assert golden.failure({"gain": np.nextafter(value, 1)}, **EXACT)


@pytest.mark.parametrize("method", ["check", "check_audio"])
def test_strict_fails_on_twelve_bits_and_on_a_gap_in_a_quiet_passage(tmp_path, method):
    golden, output = Recorder(tmp_path, method), OUTPUT * 0.1 / OUTPUT.std()
    output[8000:12000] = SIGNALS.sine(300, 0.25) * 0.1 * 10 ** (-38 / 20) / SIGNALS.sine(300, 0.25).std()
    output, given = np.round(output * 2**15) / 2**15, (None,) * (method == "check")
    golden.record(*given, output, SR)
    assert golden.fails(*given, np.round(output * 2**11) / 2**11, SR)
    output[10000:10112] = 0
    assert golden.fails(*given, output, SR)


@pytest.mark.parametrize("peak", [0.9, 0.03, 0.001])
@pytest.mark.parametrize("method", ["check", "check_audio"])
def test_rounding_passes_strict_even_in_a_quiet_clip_or_one_short_hit(tmp_path, method, peak):
    hit = SIGNALS.white_noise(2) * np.exp(-np.arange(2 * SR) / 100)
    for name, clip in (("speech", OUTPUT), ("hit", hit)):
        golden, output = Recorder(tmp_path, method), clip * peak / np.abs(clip).max()
        given = (clip,) * (method == "check")
        golden.record(*given, output, SR, name=name)
        assert [how for how, rounded in HARMLESS.items() if golden.fails(*given, rounded(output), SR, name=name)] == []


@pytest.mark.parametrize("method", ["check", "check_audio", "check_corpus"])
def test_waveform_is_the_one_knob(tmp_path, method):
    golden, loose = Recorder(tmp_path, method), {"waveform": -28}
    golden.record(*checks(method, OUTPUT))
    for changed in (1.009 * OUTPUT, OUTPUT + SIGNALS.white_noise(2, rms=0.01 * OUTPUT.std(), seed=5)):
        assert golden.fails(*checks(method, changed))
        assert not golden.failure(*checks(method, changed), tolerance=loose)
    assert golden.fails(*checks(method, 1.009 * OUTPUT), tolerance=loose | {"level": 0.05})
    assert golden.fails(*checks(method, 1.1 * OUTPUT), tolerance=loose)


def test_a_loose_waveform_excuses_no_score_that_has_its_own_tolerance_or_moved_by_itself(tmp_path):
    golden, loose = Recorder(tmp_path), {"waveform": -28}

    def metrics(value):
        return ["snr", kudio.Metric("mine", lambda reference, processed, sr: value)]

    golden.record(CLEAN, OUTPUT, SR, metrics=metrics(1.0))
    assert golden.fails(CLEAN, 1.02 * OUTPUT, SR, metrics=metrics(1.0), tolerance=loose | {"snr": 0.05})
    assert golden.fails(CLEAN, OUTPUT, SR, metrics=metrics(2.0), tolerance=loose)
