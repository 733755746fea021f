import numpy as np
import pytest
import soxr

import pytest_kudio as kudio
from pytest_kudio import AudioAssertionError

from ..support.processors import EFFECTS, FILTERS, delayed, fractionally_delayed

SR = 16000
PAIR_CHECKS = {
    "aligned": kudio.assert_aligned,
    "same_recording": kudio.assert_same_recording,
    "si_sdr": lambda a, b, sr: kudio.assert_si_sdr_at_least(a, b, -140, sr),
    "snr": lambda a, b, sr: kudio.assert_snr_at_least(a, b, -140, sr),
    "stoi": lambda a, b, sr: kudio.assert_stoi_at_least(a, b, -1, sr),
    "pesq": lambda a, b, sr: kudio.assert_pesq_at_least(a, b, 0, sr),
    "improves": lambda a, b, sr: kudio.assert_improves(a, a.copy(), b, -300, sr),
}
BAD_OUTPUTS = {
    "NaN": lambda x: np.where(np.arange(len(x)) == 8000, np.nan, x),
    "infinite": lambda x: np.where(np.arange(len(x)) == 8000, np.inf, x),
    "silent": lambda x: x * 0,
    "silent .a constant": lambda x: x * 0 + 0.1,
    "silent .200 dB below": lambda x: x * 1e-10,
    "empty": lambda x: x[:0],
    "1 channel and processed has 2": lambda x: np.stack([x, x]),
}


def fails(message, function, *arguments, **keywords):
    with pytest.raises(AudioAssertionError, match=message) as failure:
        function(*arguments, **keywords)
    assert len(str(failure.value).splitlines()) <= 12
    return failure.value


def kinds(failure):
    return [finding.kind for finding in failure.result.findings]


@pytest.mark.parametrize("check", PAIR_CHECKS)
def test_no_bad_audio_passes_the_lowest_bar(clean, check):
    PAIR_CHECKS[check](clean, clean.copy(), SR)
    for message, spoil in BAD_OUTPUTS.items():
        fails(message, PAIR_CHECKS[check], clean, spoil(clean), SR)
    fails("reference is silent", PAIR_CHECKS[check], clean * 0, clean, SR)


def test_a_high_score_does_not_hide_timing(clean):
    check = kudio.assert_si_sdr_at_least
    fails("lags by 1 sample .*\n.*pass delay=1", check, clean, delayed(clean, 1), 0, SR)
    fails("polarity inverted\n.*pass inverted=True", check, clean, -clean, 0, SR)
    fails(r"tail of 36000 samples .2.25 s. is lost", check, clean, clean[:12000].copy(), 0, SR)
    fails("3 samples .* of padding\n.*length_tolerance=3", check, clean, np.pad(clean, (0, 3)), 0, SR)
    fails("is on time", check, clean, clean.copy(), -100, SR, delay=128)
    fails("reference's polarity", check, clean, clean.copy(), 0, SR, inverted=True)


@pytest.mark.parametrize("delay", [128, (100, 130), "auto", np.int64(128)])
def test_declared_timing_is_undone_before_scoring(clean, delay):
    for late in (delayed(clean, 128), np.pad(clean, (128, 0))):
        kudio.assert_snr_at_least(clean, -late, 100, SR, delay=delay, inverted=True)
        kudio.assert_aligned(clean, late[:-200], SR, delay=delay, length_tolerance=200)
    fails("lost", kudio.assert_aligned, clean, delayed(clean, 128)[:-1], SR, delay=delay)


def test_auto_compensates_one_latency_of_one_recording(clean, stereo):
    skewed = np.stack([delayed(stereo[:, 0], 10), delayed(stereo[:, 1], 30)])
    fails("channel lags by", kudio.assert_snr_at_least, stereo, skewed, 0, SR, delay="auto")
    kudio.assert_snr_at_least(stereo, skewed, 100, SR, delay=(10, 30))
    fails("same recording", kudio.assert_si_sdr_at_least, clean, kudio.Signals().white_noise(3), -99, delay="auto")
    fails("leaves only 25%", kudio.assert_si_sdr_at_least, clean, delayed(clean, 36000), 0, delay="auto")
    fails("max_seconds", kudio.assert_aligned, clean, delayed(clean, 800), SR, delay="auto", max_seconds=0.01)


def test_the_delay_must_hold_from_start_to_end(clean, stereo):
    spliced = np.insert(clean, 30000, np.zeros(160))[:-160]
    for check in (kudio.assert_aligned, PAIR_CHECKS["stoi"]):
        fails(r"160 samples .10.0 ms. inserted", check, clean, spliced, SR)
    fails(
        "drifts by", kudio.assert_aligned, clean, soxr.resample(clean, SR, SR * 1.00003, "VHQ"), SR, length_tolerance=9
    )
    similar = stereo @ [[1, 0.6], [0.6, 1]]
    for check in (kudio.assert_aligned, PAIR_CHECKS["snr"]):
        fails("swapped", check, similar, similar[:, ::-1], SR)


@pytest.mark.parametrize("name", FILTERS | EFFECTS)
def test_test_signals_through_healthy_processing_line_up(name):
    signals = kudio.Signals(48000)
    if name in FILTERS:
        kudio.assert_aligned(signals.sine(), FILTERS[name](signals.sine(), 48000), 48000)
    for source in (signals.impulse(at=0.1), signals.sweep(), signals.pink_noise()):
        output = (FILTERS | EFFECTS)[name](source, 48000)
        kudio.assert_aligned(source, output, 48000)
        found = {finding.kind for finding in kudio.explain(source, output, 48000).findings}
        assert name in EFFECTS or not found & {"click", "splice", "drift", "dropout"}


def test_half_a_sample(clean):
    late = fractionally_delayed(clean, 0.45)
    fails("lags by 0.45 samples", kudio.assert_aligned, clean, late, SR)
    kudio.assert_aligned(clean, late, SR, tolerance=0.5)
    fails("lags by 0.45 samples", kudio.assert_snr_at_least, clean, late, 40, SR)


def test_channels(stereo):
    check = kudio.assert_si_sdr_at_least
    assert kinds(fails("right channel inverted", check, stereo, stereo * [1, -1], 0, SR)) == ["polarity"]
    assert kinds(fails("left and right are swapped", check, stereo, stereo[:, ::-1], 0, SR)) == ["channel_swap"]
    fails("right channel of processed is silent", check, stereo, stereo * [1, 0], 0, SR)
    check(stereo * [1, 0], stereo * [1, 0], 100, SR)
    dither = np.random.default_rng(0).integers(-1, 2, stereo.shape) / 32768
    check(stereo * [1, 0], stereo * [1, 0] + dither, 60, SR)
    fails("is silent, but processed has sound", check, stereo * [1, 0], stereo, 0, SR)
    worse = stereo + kudio.Signals().white_noise(3, rms=0.005, channels=2) * [0.1, 1]
    fails("SI-SDR is 20.0. dB on the right channel", check, stereo, worse, 30, SR)


def test_a_fault_leads_and_normal_residue_is_not_listed(clean, noisy):
    broken, start = noisy.copy(), int(np.argmax(np.abs(clean))) - 800
    broken[start : start + 1600] = 0
    failure = fails(
        r"100 ms dropout at .* \(undone: SI-SDR 1[12]\.\d+ dB\)", kudio.assert_si_sdr_at_least, clean, broken, 11, SR
    )
    assert kinds(failure) == ["dropout"]
    assert kinds(fails("noise at 12.0 dB", kudio.assert_si_sdr_at_least, clean, noisy, 20, SR)) == ["noise"]


def test_both_limits(clean, noisy):
    kudio.assert_score(clean, noisy, metric="snr", at_least=11.9, at_most=12.1)
    fails("above the allowed 0.01", kudio.assert_score, clean, noisy, metric="sdi", at_most=0.01)


def test_improves(clean, noisy):
    better = (clean + noisy) / 2
    kudio.assert_improves(clean, noisy, delayed(better, 64), 5.9, SR, delay=64)
    kudio.assert_improves(clean, noisy, better, 0.04, metric="sdi")
    fails(r"improves by 6.0\d dB .* below the required 7 dB", kudio.assert_improves, clean, noisy, better, 7, SR)
    fails("untouched", kudio.assert_improves, clean, noisy, 0.5 * noisy, 1, SR)
    fails("untouched", kudio.assert_improves, clean, noisy, noisy.copy(), 0, SR)
    fails("noisy lags by 64 samples", kudio.assert_improves, clean, delayed(noisy, 64), noisy, 3, SR)
    fails("noisy and the reference do not", kudio.assert_improves, clean, noisy - clean, noisy, 3, SR)


def test_audio_close(clean):
    kudio.assert_audio_close(np.zeros(10), np.zeros(10))
    kudio.assert_audio_close(clean, (clean * 32768).astype(np.int16))
    kudio.assert_audio_close(clean, clean * 1.01, rtol=0.011)
    fails("48000 of 48000 samples differ", kudio.assert_audio_close, clean, clean + 2e-5)
    fails("0.09 dB higher", kudio.assert_audio_close, clean, clean * 1.01)
    fails("47999 samples", kudio.assert_audio_close, clean, clean[:-1].copy())
    fails("NaN", kudio.assert_audio_close, clean * np.nan, clean * np.nan)
    fails("differ", kudio.assert_audio_close, clean * 0, clean, SR)


def test_silent(clean):
    kudio.assert_silent(clean * 1e-5)
    fails(
        r"peaks at -60.0 dBFS.*\n.*from 0.50 s",
        kudio.assert_silent,
        kudio.Signals().impulse(at=0.5, amplitude=1e-3),
        SR,
    )
    fails("NaN", kudio.assert_silent, clean * np.nan)
    fails("empty", kudio.assert_silent, clean[:0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: kudio.assert_si_sdr_at_least(x, x.copy(), SR, 10), "looks like a sample rate"),
        (lambda x: kudio.assert_si_sdr_at_least(x, x.copy(), float("nan")), "finite"),
        (lambda x: kudio.assert_si_sdr_at_least(x, x.copy(), 10, dealy=3), "did you mean 'delay'"),
        (lambda x: kudio.assert_stoi_at_least(x, x.copy(), 0.9), "needs the sample rate"),
        (lambda x: kudio.assert_score(x, x.copy(), metric="snr"), "needs a limit"),
        (lambda x: kudio.assert_aligned(x, x.copy(), delay=(8, 0)), "delay must be"),
        (lambda x: kudio.assert_aligned(x, x.copy(), 44.1), "whole number of Hz"),
        (lambda x: kudio.assert_same_recording(x, x.copy(), min_correlation=50), "from 0 to 1"),
        (lambda x: kudio.assert_silent(x, below_db=90), "under full scale"),
    ],
)
def test_a_wrong_call_is_no_failed_assertion(clean, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(clean)
