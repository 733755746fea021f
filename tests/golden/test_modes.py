"""What each mode fails on, and what an update may do to the bar."""

import numpy as np
import pytest

import pytest_kudio as kudio
from pytest_kudio import AudioAssertionError, Corpus, evaluate
from pytest_kudio.golden.settings import Settings

from ..support.goldens import Recorder
from ..support.processors import delayed
from ..support.project import UPDATE

SR, FILES = 8000, 10
SIGNALS = kudio.Signals(SR)
CLEAN = [SIGNALS.speech(2, seed=seed) for seed in range(FILES)]
NOISE = [SIGNALS.white_noise(2, rms=0.005, seed=seed) for seed in range(FILES)]
NO_WORSE, ON_AVERAGE = {"mode": "no_worse"}, {"mode": "on_average"}


def output(gain_db=0.0, at=0):
    return CLEAN[at] + NOISE[at] * 10 ** (-gain_db / 20)


def scored(gains_db=0.0, spoil=None, at=3, **keywords):
    outputs = [output(gain_db, index) for index, gain_db in enumerate(np.broadcast_to(gains_db, FILES))]
    outputs[at] = spoil(outputs[at]) if spoil else outputs[at]
    return evaluate(Corpus(CLEAN, sr=SR), {"model": outputs}, **{"metrics": "snr", **keywords})


def entry(golden):
    return golden.entry


@pytest.fixture
def golden(tmp_path):
    return Recorder(tmp_path)


@pytest.fixture
def corpus(tmp_path):
    recorder = Recorder(tmp_path, "check_corpus")
    recorder.record(scored())
    return recorder


def test_an_update_records_a_loss_only_when_allowed(golden):
    golden.record(CLEAN[0], output(), SR, **NO_WORSE)
    with pytest.raises(AudioAssertionError, match="--kudio-allow-worse"):
        golden.record(CLEAN[0], output(-6), SR, **NO_WORSE)
    golden.allow_worse = True
    assert "SNR 20.00 -> 14.00 dB" in golden.record(CLEAN[0], output(-6), SR, **NO_WORSE)


def test_small_losses_cannot_sink_the_bar(golden):
    golden.record(CLEAN[0], 0.7 * output(), SR, **NO_WORSE)
    best = entry(golden)["scores"]["si_sdr"]
    assert golden.record(CLEAN[0], 0.72 * output(-0.04), SR, **NO_WORSE).startswith("SNR")
    assert entry(golden)["bar"]["si_sdr"] == best
    with pytest.raises(AudioAssertionError, match="SI-SDR"):
        golden.record(CLEAN[0], 0.74 * output(-0.08), SR, **NO_WORSE)


def test_only_built_in_scores_are_all_equal_past_100_db(golden):
    for depth_db, call in ((140, golden.record), (101, golden.fails)):
        assert call(CLEAN[0], output(), SR, metrics=kudio.Metric("depth", lambda r, p, db=depth_db: db, "dB"))


def test_a_tolerance_is_honoured_or_refused(golden, tmp_path):
    golden.record(CLEAN[0], output(), SR)
    assert not golden.fails(CLEAN[0], output(1), SR, **NO_WORSE)
    for key, value in (("waveform", -50), ("bands", 0.05)):
        assert golden.fails(CLEAN[0], output(1), SR, tolerance={key: value}, **NO_WORSE)
    with pytest.raises(ValueError, match="does not measure stoi"):
        golden.fails(CLEAN[0], output(), SR, tolerance={"stoi": 0.1})
    with pytest.raises(ValueError, match="needs the many files"):
        golden.fails(CLEAN[0], output(), SR, **ON_AVERAGE)
    # One that the configuration sets for its own mode does not follow a test into another.
    configured = Settings().overridden("strict", {"waveform": -35, "snr": 1})
    assert configured.overridden("lossy").tolerance == {"snr": 1}
    assert Settings().overridden(None, {"waveform": -35}).overridden("lossy").judges("waveform")


def test_strict_compares_a_corpus_by_waveform(corpus):
    other_noise = scored(spoil=lambda y: CLEAN[3] + NOISE[4], metrics="snr")
    assert "model, 3: " in str(corpus.failure(other_noise))
    assert not corpus.fails(other_noise, **NO_WORSE)
    assert corpus.fails(other_noise, tolerance={"waveform": -50}, **NO_WORSE)
    assert corpus.file.stat().st_size < 4000 * FILES


def loudest(samples):
    return int(np.argmax(np.abs(samples[2000:-2000]))) + 2000


def with_dropout(samples):
    return np.where(np.abs(np.arange(len(samples)) - loudest(samples) - 79.5) < 80, 0, samples)


def with_click(samples):
    return samples + 0.3 * (np.arange(len(samples)) == loudest(samples) + 700)


@pytest.mark.parametrize("mode", ["strict", "lossy", "no_worse", "on_average"])
@pytest.mark.parametrize(("spoil", "kind", "offset"), [(with_dropout, "dropout", 0), (with_click, "click", 700)])
def test_every_mode_names_a_new_local_fault_and_forgives_an_old_one(corpus, mode, spoil, kind, offset):
    gain_db, blind = 3 * (mode in ("no_worse", "on_average")), {"mode": mode, "tolerance": {"snr": 30}}
    first = corpus.failure(scored(gain_db, spoil), **blind).result.findings[0]
    assert (first.kind, first.message[:10]) == (kind, "model, 3: ")
    assert first.start == pytest.approx((loudest(output(gain_db, 3)) + offset) / SR, abs=0.02)
    corpus.record(scored(0, spoil))
    assert not corpus.fails(scored(gain_db, spoil), **blind)


@pytest.mark.parametrize("mode", ["strict", "lossy", "no_worse", "on_average"])
def test_every_mode_fails_on_changed_timing(corpus, mode):
    failure = corpus.failure(scored(spoil=lambda y: delayed(y, 8), delay="auto"), mode=mode)
    assert "model, 3: processed lags by 8 samples" in str(failure)


UPGRADE = [3, 4, -3.5, 2.5, 5, 3, -1.5, 2, 3.5, 2]


def test_an_upgrade_passes_on_average_and_no_worse_points_there(corpus):
    assert "mode='on_average'" in str(corpus.failure(scored(UPGRADE), **NO_WORSE))
    assert not corpus.fails(scored(UPGRADE), **ON_AVERAGE)
    assert "beyond chance" in str(corpus.failure(scored(-0.5 + 0.02 * np.array(UPGRADE)), **ON_AVERAGE))
    one_broke = corpus.failure(scored(0.5 + 0.05 * np.array(UPGRADE) - 4 * np.eye(FILES)[7]), **ON_AVERAGE)
    assert "1 file lost far more than the others: 7 (-3.40 dB)" in str(one_broke)
    assert "model, 3: level is 6" in str(corpus.failure(scored(0, lambda y: y / 2, metrics="snr"), **ON_AVERAGE))


def test_a_given_tolerance_bounds_the_mean(corpus):
    scattered = scored(0.3 * np.array(UPGRADE) - 0.8)
    assert not corpus.fails(scattered, **ON_AVERAGE)
    assert "past the tolerance" in str(corpus.failure(scattered, tolerance={"snr": 0.1}, **ON_AVERAGE))


def test_the_mean_is_the_bar_of_on_average(corpus):
    def mean():
        return np.mean([file["bar"]["snr"] for file in entry(corpus)["methods"]["model"].values()])

    with pytest.raises(AudioAssertionError, match="--kudio-allow-worse"):
        corpus.record(scored(-1), **ON_AVERAGE)
    # An update for another reason keeps the better mean.
    corpus.record(scored(0.3 * np.array(UPGRADE) - 0.8, metrics=["snr", "si_sdr"]), **ON_AVERAGE)
    assert mean() == pytest.approx(20)
    corpus.record(scored(1 + 0.1 * np.array(UPGRADE)), **ON_AVERAGE)
    assert mean() == pytest.approx(21.2)


def test_a_pass_on_average_says_what_it_could_have_seen(project):
    project.write("""
        def test_it(kudio_golden):
            gains = float(os.environ.get("SPREAD", 0)) * np.array([3, -2, 1, 2, -1, 0.5])
            outputs = [CLEAN + (NOISY - CLEAN) * 10 ** (-gain / 20) for gain in gains]
            evaluation = kudio.evaluate(kudio.Corpus([CLEAN] * 6, sr=SR), {"model": outputs}, metrics="snr")
            kudio_golden.check_corpus(evaluation, mode="on_average")
    """)
    project.run(UPDATE)
    project.run(SPREAD=1).stdout.fnmatch_lines(
        ["*test_it passed, with a note:", "*2 files lost: 1 (-2.00 dB), 4 (-1.00 dB); the smallest mean loss * dB"]
    )


def test_on_average_excuses_no_large_change_of_level(tmp_path):
    def quieter(files):
        outputs = [output(0, at) * (0.03 if at < files else 1) for at in range(FILES)]
        return evaluate(Corpus(CLEAN, sr=SR), {"model": outputs}, metrics="si_sdr")

    golden = Recorder(tmp_path, "check_corpus")
    golden.record(quieter(0))
    assert all(golden.fails(quieter(files), **ON_AVERAGE) for files in (1, 4, 5, 10))


def test_an_update_leaves_a_passing_test_passing(corpus, tmp_path):
    one_gains = scored(np.r_[3, [-0.03] * 9])
    assert not corpus.fails(one_gains, **NO_WORSE)
    with pytest.raises(AudioAssertionError, match="--kudio-allow-worse"):
        corpus.record(one_gains, **NO_WORSE)
    (folder := tmp_path / "one").mkdir()
    golden, quiet = Recorder(folder), 0.02 * CLEAN[0]
    rounded, keywords = np.round(quiet * 2**15) / 2**15, {"metrics": ["segsnr", "snr"], **NO_WORSE}
    golden.record(quiet, 1.0001 * quiet, SR, metrics="segsnr", **NO_WORSE)
    assert golden.record(quiet, rounded, SR, **keywords)
    assert not golden.fails(quiet, rounded, SR, **keywords)


def test_a_bar_is_not_given_up_unasked(golden):
    golden.record(CLEAN[0], output(), SR, metrics="si_sdr", **NO_WORSE)
    with pytest.raises(AudioAssertionError, match="--kudio-allow-worse"):
        golden.record(CLEAN[0], output(-15), SR, metrics="snr", **NO_WORSE)


def test_a_tolerated_delay_is_undone_before_scoring(golden):
    golden.record(CLEAN[0], delayed(output(), 10), SR)
    assert not golden.fails(CLEAN[0], delayed(output(), 12), SR, tolerance={"delay": 5}, **NO_WORSE)


def test_a_model_that_no_longer_beats_its_input_fails_on_average(tmp_path):
    def evaluated(gains_db):
        corpus = Corpus(CLEAN, [output(0, at) for at in range(FILES)], sr=SR)
        return evaluate(corpus, {"model": [output(gain, at) for at, gain in enumerate(gains_db)]}, metrics="snr")

    golden = Recorder(tmp_path, "check_corpus")
    golden.record(evaluated(UPGRADE))
    assert "no longer better than the noisy input" in str(golden.failure(evaluated([-0.1] * FILES), **ON_AVERAGE))
