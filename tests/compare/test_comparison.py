"""One comparison stands behind assertions, first goldens and corpora."""

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import pytest_kudio as kudio
from pytest_kudio import AudioAssertionError, Corpus, evaluate

from ..support.goldens import Recorder
from ..support.processors import butterworth, delayed

SR = 16000
SIGNALS = kudio.Signals(SR)
OTHER = SIGNALS.speech(2, seed=99, channels=2)
CHANGES = {
    "healthy": (None, lambda y: y),
    "quiet": (None, lambda y: 0.1 * y),
    "filtered": (None, lambda y: butterworth(2, 200, "high")(y, SR)),
    "late": ("delay", lambda y: delayed(y, 50)),
    "one channel late": ("delay", lambda y: np.stack([y[:, 0], delayed(y[:, 1], 9)], axis=1)),
    "inverted": ("polarity", lambda y: -y),
    "one channel inverted": ("polarity", lambda y: y * [1, -1]),
    "cut short": ("length", lambda y: y[:-400]),
    "padded": ("length", lambda y: np.pad(y, ((0, 400), (0, 0)))),
    "half silent": ("silence", lambda y: np.r_[y[:SR], 0 * y[SR:]]),
    "half another take": ("different_recording", lambda y: np.r_[y[:SR], OTHER[SR:]]),
    "another take": ("different_recording", lambda y: OTHER),
    "spliced": ("splice", lambda y: np.r_[y[:15000], y[15064:], np.zeros((64, 2))]),
    "swapped": ("channel_swap", lambda y: y[:, ::-1]),
    "silent": ("silence", lambda y: 0 * y),
    "NaN": ("non_finite", lambda y: np.where(y == y.max(), np.nan, y)),
}


def first_finding(call):
    try:
        call()
    except AudioAssertionError as error:
        return error.result.findings[0].kind
    return None


def verdicts(folder, reference, output, **keywords):
    evaluation = evaluate(Corpus([reference], sr=SR), {"it": [output]}, **keywords)
    return [
        first_finding(lambda: kudio.assert_snr_at_least(reference, output, -140, SR, **keywords)),
        first_finding(lambda: Recorder(folder).propose(reference, output, SR, **keywords)),
        first_finding(lambda: Recorder(folder, "check_corpus").propose(evaluation)),
    ]


@pytest.mark.parametrize("name", CHANGES)
def test_all_three_refuse_the_same_pairs_for_the_same_cause(tmp_path, name):
    reference, (kind, change) = SIGNALS.speech(2, channels=2), CHANGES[name]
    output = change(SIGNALS.mix(reference, SIGNALS.white_noise(2, channels=2), 20))
    assert verdicts(tmp_path, reference, output, delay=0) == [kind] * 3


@given(st.integers(0, 999), st.sampled_from(list(CHANGES)), st.floats(5, 40), st.sampled_from([0, 50, "auto", (0, 60)]))
def test_all_three_agree_on_any_pair(tmp_path_factory, seed, name, snr_db, delay):
    reference = SIGNALS.speech(2, channels=2, seed=seed)
    output = CHANGES[name][1](SIGNALS.mix(reference, SIGNALS.pink_noise(2, channels=2, seed=seed), snr_db))
    assert len(set(verdicts(tmp_path_factory.mktemp("pair"), reference, output, delay=delay))) == 1


@pytest.mark.parametrize("delay", [31.5, "auto"])
def test_half_a_sample_of_a_filter_is_undone(tmp_path, delay):
    reference = butterworth(12, 3000, "low", True)(SIGNALS.speech(2), SR)
    taps = signal.firwin(64, 6000, fs=SR, window=("kaiser", 8))
    output = signal.lfilter(taps, 1, reference)
    kudio.assert_snr_at_least(reference, output, 68, SR, delay=delay)
    assert evaluate(Corpus([reference], sr=SR), {"fir": [output]}, delay=delay).summary()[0]["snr"] > 68
    assert float(Recorder(tmp_path).record(reference, output, SR, delay=delay, metrics="snr").split()[1]) > 68


@pytest.mark.parametrize(("seconds", "allowed"), [(4, 0.25), (1, 0.1), (0.3, 0.05)])
def test_a_large_loss_to_latency_must_be_declared(tmp_path, seconds, allowed):
    reference, most = SIGNALS.white_noise(seconds), round(allowed * SR)
    kudio.assert_aligned(reference, delayed(reference, most), SR, delay="auto")
    kudio.assert_aligned(reference, np.pad(reference, (2 * most, 0)), SR, delay="auto")
    late, golden = delayed(reference, most + 16), Recorder(tmp_path)
    for check in (golden.record, lambda *pair: kudio.assert_aligned(*pair, delay="auto")):
        with pytest.raises(AudioAssertionError, match=f"leaves only .*\n.*pass delay={most + 16}"):
            check(reference, late, SR)
    golden.record(reference, late, SR, delay=most + 16)
    assert not golden.fails(reference, late, SR)


def test_resample_lets_the_rates_differ_and_a_golden_records_it(tmp_path):
    reference = kudio.Audio(kudio.Signals(48000).speech(2), 48000)
    output = kudio.Audio(signal.resample_poly(reference.samples, 1, 3), SR)
    with pytest.raises(AudioAssertionError, match="resample=True"):
        kudio.assert_snr_at_least(reference, output, 25)
    kudio.assert_snr_at_least(reference, output, 25, resample=True)
    kudio.assert_same_recording(reference, output, resample=True)
    kudio.assert_improves(reference, SIGNALS.mix(reference, reference.samples[::-1], 5), output, 15, resample=True)
    expected = kudio.snr(soxr.resample(reference.samples, 48000, SR, "VHQ"), output)
    assert kudio.score(reference, output, metrics="snr", resample=True)["snr"] == pytest.approx(expected)
    summary = evaluate(Corpus([reference]), {"down": lambda x, sr: output}, resample=True).summary()
    assert summary[0]["snr"] == pytest.approx(expected)
    golden = Recorder(tmp_path)
    golden.record(reference, output, resample=True)
    assert not golden.fails(reference, output, resample=True)
    converted = kudio.Audio(soxr.resample(reference.samples, 48000, SR, "VHQ"), SR)
    assert "it is at 16000 Hz, and was at 48000 Hz" in str(golden.failure(converted, output, resample=True))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"match": "spectrum", "metric": "snr"}, "needs the waveform"),
        ({"match": "content", "metric": "stoi"}, "needs the spectrum"),
        ({"match": "spectrum", "metric": "lsd", "inverted": True}, "does not judge inverted"),
        ({"match": "content", "metric": "mcd", "delay": 5}, "does not judge delay"),
        ({"match": "spectra", "metric": "lsd"}, "did you mean 'spectrum'"),
    ],
)
def test_a_keyword_is_honoured_or_refused(clean, noisy, keywords, message):
    with pytest.raises(ValueError, match=message):
        kudio.assert_score(clean, noisy, SR, at_most=1000, **keywords)


LEVEL = kudio.Metric("level_db", lambda x, sr: 10 * np.log10(np.mean(x**2) + 1e-12), "dB", "lower", needs="nothing")


def test_without_a_reference(tmp_path, noisy):
    kudio.assert_score(None, noisy, SR, metric=LEVEL, at_most=-20)
    kudio.assert_improves(None, noisy, butterworth(2, 2000, "high")(noisy, SR), 1, SR, metric=LEVEL)
    kudio.assert_score(0 * noisy, 0 * noisy, SR, metric=LEVEL, at_most=-100)  # noise alone, all removed
    for output, message in ((0 * noisy, "is silent"), (noisy * np.nan, "NaN"), (noisy[:0], "empty")):
        with pytest.raises(AudioAssertionError, match=message):
            kudio.assert_score(None, output, SR, metric=LEVEL, at_most=0)
    for keywords, message in (({"metric": "snr"}, "needs a reference"), ({"metric": LEVEL, "delay": 5}, "timing")):
        with pytest.raises(ValueError, match=message):
            kudio.assert_score(None, noisy, SR, at_most=0, **keywords)
    golden, shorter = Recorder(tmp_path), 0.95 * noisy[:-800]
    golden.record(None, noisy, SR, metrics=LEVEL)
    assert not golden.fails(None, shorter, SR, metrics=LEVEL, mode="no_worse")
    assert golden.fails(None, 1.1 * noisy, SR, metrics=LEVEL, mode="no_worse")
    assert all(golden.fails(None, shorter, SR, metrics=LEVEL, mode=mode) for mode in ("strict", "lossy"))
    with pytest.raises(ValueError, match="compares scores"):
        golden.fails(None, noisy, SR, mode="no_worse")


def test_a_loss_to_latency_counts_on_every_channel(tmp_path, stereo):
    output = np.stack([stereo[:, 0], 0.5 * delayed(stereo[:, 1], 11000)], axis=1)
    with pytest.raises(AudioAssertionError, match=r"right channel lags .* leaves only"):
        Recorder(tmp_path).record(stereo * [1, 0.5], output, SR)


def test_converting_the_rate_improves_nothing():
    signals = kudio.Signals(48000)
    reference = kudio.Audio(signals.speech(1), 48000)
    noisy = kudio.Audio(signals.mix(reference, signals.white_noise(), 10), 48000)

    def convert(samples, sr):
        return kudio.Audio(soxr.resample(samples, sr, SR, "VHQ"), SR)

    with pytest.raises(AudioAssertionError, match="untouched"):
        kudio.assert_improves(reference, noisy, convert(noisy.samples, 48000), 1, resample=True)
    summary = evaluate(Corpus([reference], [noisy]), {"convert": convert}, resample=True).summary()
    assert summary[1]["snr_improvement"] == pytest.approx(0, abs=0.01)


def test_a_clip_of_noise_alone_keeps_its_length(noisy):
    with pytest.raises(AudioAssertionError, match="tail of 47200 samples"):
        kudio.assert_score(0 * noisy, noisy[:800], SR, metric=LEVEL, at_most=0)


@pytest.mark.parametrize("name", ["half silent", "half another take", "spliced", "late"])
def test_separation_refuses_what_the_others_refuse(name):
    sources = SIGNALS.speech(2, channels=2)
    estimates = CHANGES[name][1](sources + 0.1 * sources[:, ::-1])
    assert first_finding(lambda: kudio.assert_separation(sources.T, estimates.T, -40, SR)) == CHANGES[name][0]


def test_separation_undoes_a_fraction_and_no_large_loss():
    sources = butterworth(12, 3000, "low", True)(SIGNALS.speech(2, channels=2), SR).T
    filtered = signal.lfilter(signal.firwin(64, 6000, fs=SR), 1, sources + 0.01 * sources[::-1])
    for delay in (31.5, "auto"):
        kudio.assert_separation(sources, filtered, 35, SR, delay=delay)
    with pytest.raises(AudioAssertionError, match="leaves only"):
        kudio.assert_separation(sources, delayed(sources.T, 7000).T, 100, SR, delay="auto")
