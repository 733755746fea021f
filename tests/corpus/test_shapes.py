"""Corpora whose input, output and reference differ in channels or rate, or whose reference is silent."""

import json

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

import pytest_kudio as kudio
from pytest_kudio import Audio, Corpus, Metric, evaluate
from pytest_kudio.cli import main

from ..support.goldens import Recorder
from ..support.processors import delayed
from ..support.project import REPORT, UPDATE

SR = 8000
SIGNALS = kudio.Signals(SR)
A, B, C = (SIGNALS.speech(1, seed=seed) for seed in range(3))
NOISE, SILENCE = SIGNALS.white_noise(1, rms=A.std()), np.zeros(SR)
CALLS = Corpus([A, SILENCE], [np.c_[A + B, B], np.c_[C, C]], sr=SR)
MIXTURES = Corpus([np.c_[A, B], np.c_[B, C]], [A + B, B + C], sr=SR)
LEVEL = Metric("level_db", lambda x, sr: 10 * np.log10(np.mean(x**2) + 1e-12), "dB", "lower", needs="nothing")


def ratio_db(signal, error):
    return pytest.approx(10 * np.log10(np.sum(signal**2) / np.sum(error**2)), abs=0.01)


def column(evaluation, name):
    return [row[name] for row in evaluation.per_file()]


def kinds(failure):
    return {finding.kind for finding in failure.result.findings}


def cancelling(suppression_db, gain=1):
    return evaluate(CALLS, {"it": lambda x, sr: gain * (x[:, 0] - (1 - 10 ** (-suppression_db / 20)) * x[:, 1])})


def separated(first, second, leak=0.1):
    return np.c_[first + leak * second, second + leak * first]


def test_the_baseline_is_the_first_channel_or_a_function_or_none():
    array = Corpus([A], [np.c_[A + NOISE, A - NOISE / 2, A, A]], sr=SR)
    methods = {"it": lambda x, sr: x.mean(axis=1)}
    assert column(evaluate(array, methods), "snr") == [ratio_db(A, NOISE), ratio_db(A, NOISE / 8)]
    assert column(evaluate(array, methods, baseline=lambda x, sr: x[:, 1]), "snr")[0] == ratio_db(A, NOISE / 2)
    assert evaluate(array, methods, baseline=None).methods == ["it"]
    alone = evaluate(Corpus(None, [np.c_[A, SILENCE]], sr=SR), {"it": lambda x, sr: x[:, 0] / 2}, metrics=LEVEL)
    assert column(alone, "level_db_improvement") == [0, ratio_db(A, A / 2)]
    assert "baseline=None" in str(evaluate(Corpus([A], [delayed(A, 40)], sr=SR), {}))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate(CALLS, {}, baseline="folder"), "baseline is a function"),
        (lambda: evaluate(CALLS, {}, baseline=None), "nothing to evaluate"),
        (lambda: evaluate(Corpus([A], sr=SR), {"it": [A]}, baseline=lambda x, sr: x), "this corpus has none"),
        (lambda: evaluate(CALLS, {}, metrics=["snr", "suppression"]), "silent reference"),
        (lambda: evaluate(MIXTURES, {}, permute="yes"), "True or False"),
        (lambda: evaluate(MIXTURES, {}, permute=True, match="content"), "cannot tell sources apart"),
        (lambda: kudio.assert_score(None, A, SR, metric=LEVEL, at_most=0, permute=True), "by their references"),
    ],
)
def test_what_cannot_be_honoured_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_bandwidth_extender_returns_audio_and_is_told_so():
    wide = kudio.Signals(2 * SR).speech(1)[:-1]
    narrow = Audio(soxr.resample(wide, 2 * SR, SR), SR)
    methods = {
        "it": lambda x, sr: Audio(soxr.resample(x, sr, 2 * sr), 2 * sr),
        "bare": lambda x, sr: soxr.resample(x, sr, 2 * sr),
        "padded": lambda x, sr: np.pad(soxr.resample(x, sr, 2 * sr), (0, 50)),
    }
    baseline, own, *bare = evaluate(Corpus([Audio(wide, 2 * SR)], [narrow]), methods).per_file()
    assert (baseline["problem"], own["problem"], own["snr"]) == (None, None, pytest.approx(baseline["snr"], abs=0.1))
    assert ["must return kudio.Audio(samples, " in row["problem"] for row in bare] == [True, True]
    alone = evaluate(Corpus(None, [narrow]), {"bare": methods["bare"]}, metrics=LEVEL)
    assert "kudio.Audio(samples, 16000)" in column(alone, "problem")[1]


def test_an_output_that_is_refused_for_its_rate_is_played_at_that_rate():
    evaluation = evaluate(CALLS[:1], {"it": lambda x, sr: Audio(x[:, 0], 3 * sr)})
    assert "resample=True" in evaluation.rows[1].problem
    assert evaluation.outputs.of(evaluation.rows[1]).sr == 3 * SR


@pytest.mark.parametrize("mode", ["exact", "strict", "lossy"])
def test_the_other_modes_hold_a_silent_output(tmp_path, mode):
    golden = Recorder(tmp_path, "check_corpus")
    golden.record(evaluate(CALLS[1:], {"it": [SILENCE]}), mode=mode)
    assert not golden.fails(evaluate(CALLS[1:], {"it": [SILENCE]}), mode=mode)
    assert "suppression" in str(golden.failure(evaluate(CALLS[1:], {"it": [C / 100]}), mode=mode))


def test_means_say_which_clips_have_a_metric():
    evaluation = cancelling(20)
    baseline, own = evaluation.summary()
    assert (own["files"], own["problems"], own["snr_files"], own["suppression_files"]) == (2, 0, 1, 1)
    assert (baseline["suppression"], own["suppression"], own["snr"]) == (0, pytest.approx(20), ratio_db(A, B / 10))
    assert "20.00 (+20.00) of 1" in str(evaluation)


@pytest.mark.parametrize("mode", ["no_worse", "on_average"])
def test_more_suppression_passes_and_less_fails_by_name(tmp_path, mode):
    golden = Recorder(tmp_path, "check_corpus")
    golden.record(cancelling(20), mode=mode)
    assert not golden.fails(cancelling(30), mode=mode)
    assert not golden.fails(cancelling(np.inf), mode=mode, tolerance={"suppression": 1})
    worse = golden.failure(cancelling(10), mode=mode)
    assert (kinds(worse), "suppression mean change -10 dB" in str(worse)) == ({"score"}, True)
    assert "gain" in kinds(golden.failure(cancelling(30, gain=0.5), mode=mode))
    assert "silence" in kinds(golden.failure(cancelling(20, gain=0), mode=mode))
    clicked = C / 100 + 0.2 * (np.arange(SR) == 4000)
    assert "click" in kinds(golden.failure(evaluate(CALLS, {"it": [A + B / 10, clicked]}), mode=mode))


def test_dithered_silence_and_an_absent_source_are_silent_references():
    dither = np.random.default_rng(0).integers(-1, 2, SR) / 2**15
    assert column(evaluate(Corpus([dither], [C], sr=SR), {"it": [C / 10]}), "suppression") == [0, pytest.approx(20)]
    one_talker = Corpus([np.c_[A, SILENCE]], [A], sr=SR)
    row = evaluate(one_talker, {"it": [np.c_[A / 100, 0.9 * A + NOISE / 10]]}, permute=True).per_file()[1]
    assert (row["suppression"], row["snr"]) == (pytest.approx(40), ratio_db(A, (NOISE - A) / 10))


def test_a_level_that_follows_from_the_noise_is_no_gain(tmp_path):
    golden, keywords = Recorder(tmp_path), {"mode": "no_worse", "metrics": "si_sdr"}
    golden.record(A, A + 1.5 * NOISE, SR, **keywords)
    assert not golden.fails(A, A + 0.1 * NOISE, SR, **keywords)
    assert kinds(golden.failure(A, (A + 0.1 * NOISE) / 2, SR, **keywords)) == {"gain"}
    golden.record(A, A + 0.1 * NOISE, SR, **keywords)
    assert kinds(golden.failure(A, A + 1.5 * NOISE, SR, **keywords)) == {"noise", "score"}


@settings(max_examples=8)
@given(st.permutations(range(3)), st.sampled_from([0, 300]), st.sampled_from(["waveform", "spectrum"]))
def test_any_order_of_sources_scores_the_same(order, delay, match):
    sources = np.c_[A, B, C]
    outputs = np.pad(sources + 0.1 * np.roll(sources, 1, axis=1), ((delay, 0), (0, 0)))
    keywords = {"delay": delay, "match": match, "metrics": "lsd"}
    given_order = evaluate(Corpus([sources], sr=SR), {"it": [outputs[:, order]]}, permute=True, **keywords)
    assert (
        given_order.rows[0].scores == evaluate(Corpus([sources], sr=SR), {"it": [outputs]}, **keywords).rows[0].scores
    )
    assert given_order.rows[0].problem is None


def test_a_better_model_still_fails_on_a_click(tmp_path):
    golden, keywords = Recorder(tmp_path), {"mode": "no_worse", "metrics": "si_sdr"}
    golden.record(A, A + 0.3 * NOISE, SR, **keywords)
    assert kinds(golden.failure(A, A + 0.1 * NOISE + 0.5 * (np.arange(SR) == 4000), SR, **keywords)) == {"click"}


@pytest.mark.parametrize(
    ("others", "click", "found"), [(0.02, 0.4, None), (0.02, 1, {"click"}), (0.029, 0.4, {"click"})]
)
def test_a_faint_click_passes_only_where_the_scores_show_another_model(tmp_path, others, click, found):
    sr = 16000
    clean = [kudio.Signals(sr).speech(2, seed=seed) for seed in range(4)]
    noise = [own.std() * np.random.default_rng(seed).standard_normal(2 * sr) for seed, own in enumerate(clean)]
    corpus = Corpus(clean, [own + added for own, added in zip(clean, noise, strict=True)], sr=sr)
    pause = 4000 + np.argmin(np.convolve(clean[0] ** 2, np.ones(1600), "same")[4000:-4000])

    def evaluated(levels, click):
        outputs = [own + level * added for own, added, level in zip(clean, noise, levels, strict=True)]
        outputs[0][pause] += click * clean[0].std()
        return evaluate(corpus, {"model": outputs}, metrics="si_sdr")

    golden = Recorder(tmp_path, "check_corpus")
    golden.record(evaluated([0.03] * 4, 0), mode="on_average")
    failure = golden.failure(evaluated([0.037, others, others, others], click), mode="on_average")
    assert (failure and kinds(failure)) == found


def test_assertions_take_sources_in_any_order_and_sign():
    sources, swapped = np.c_[A, B], separated(B, A)
    with pytest.raises(kudio.AudioAssertionError, match="permute=True"):
        kudio.assert_si_sdr_at_least(sources, swapped, 15, SR)
    kudio.assert_si_sdr_at_least(sources, swapped, 15, SR, permute=True)
    kudio.assert_improves(sources, A + B, swapped, 19, SR, permute=True)
    with pytest.raises(kudio.AudioAssertionError, match="SI-SDR is -"):
        kudio.assert_si_sdr_at_least(sources, np.c_[A, A], 15, SR, permute=True)
    with pytest.raises(kudio.AudioAssertionError, match="pass inverted='auto'"):
        kudio.assert_snr_at_least(sources, swapped * [1, -1], 15, SR, permute=True)
    kudio.assert_snr_at_least(sources, swapped * [1, -1], 15, SR, permute=True, inverted="auto")


@pytest.mark.parametrize("method", ["check", "check_corpus"])
def test_a_golden_does_not_hold_the_order(tmp_path, method):
    def call(output):
        if method == "check":
            return (np.c_[A, B], output, SR), {"permute": True, "mode": "exact"}
        return (evaluate(MIXTURES[:1], {"it": [output]}, permute=True),), {"mode": "exact"}

    stored = []
    for name, output in (("one", separated(A, B)), ("other", separated(B, A))):
        (folder := tmp_path / name).mkdir()
        (golden := Recorder(folder, method, keep=True)).record(*call(output)[0], **call(output)[1])
        stored.append((golden.entry, [path.read_bytes() for path in folder.glob("*.npy")]))
    assert stored[0] == stored[1]
    assert len(stored[0][1]) == 1
    assert golden.fails(*call(separated(B, A, 0.2))[0], **call(output)[1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two mixtures, whose sources and outputs have a folder each."""
    folder = tmp_path_factory.mktemp("set")
    for name, (first, second) in {"a": (A, B), "b": (B, C)}.items():
        sides = [first, second, first + second, *separated(second, first).T]
        for side, samples in zip(["s1", "s2", "mix", "o1", "o2"], sides, strict=True):
            (folder / side).mkdir(exist_ok=True)
            soundfile.write(folder / side / f"{name}.wav", samples, SR, "DOUBLE")
    (folder / "set.csv").write_text(
        "reference,noisy\n" + "".join(f"s1/{n}.wav + s2/{n}.wav,mix/{n}.wav\n" for n in "ab")
    )
    return folder


def test_channels_may_be_files_of_their_own(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    expected = column(evaluate(MIXTURES, {"it": [separated(A, B), separated(B, C)]}), "si_sdr")
    for corpus, jobs in ((Corpus(["s1", "s2"], "mix"), 2), (Corpus.from_manifest("set.csv"), 1)):
        assert np.array_equal(corpus[0].reference, np.c_[A, B])
        evaluation = evaluate(corpus, {"it": ["o1", "o2"]}, permute=True, jobs=jobs)
        assert column(evaluation, "si_sdr") == pytest.approx(expected)
    command = ["evaluate", "s1+s2", "mix", "--method", "it=o1+o2", "--json", "--no-baseline"]
    assert main([*command, "--permute"]) == 0
    assert [row["si_sdr"] for row in json.loads(capsys.readouterr().out)["per_file"]] == pytest.approx(expected[2:])
    assert main(command) == 1
    assert "pass --permute." in capsys.readouterr().out


def test_channel_files_must_be_complete_and_alike(folder, tmp_path):
    soundfile.write(tmp_path / "a.wav", A[:-1], SR)
    with pytest.raises(kudio.CorpusError, match=r"no partner in .* for .*b\.wav"):
        Corpus([folder / "s1", tmp_path], folder / "mix")
    soundfile.write(tmp_path / "b.wav", C, SR)
    problems = column(evaluate(Corpus([folder / "s1", tmp_path], folder / "mix"), {}), "problem")
    assert ("one length and rate" in problems[0], problems[1]) == (True, None)


def test_perfect_suppression_is_a_plain_number_in_a_golden_and_a_report(project):
    project.write("""
        def test_it(kudio_golden):
            corpus = kudio.Corpus([0 * CLEAN], [np.c_[CLEAN, CLEAN]], sr=SR)
            method = lambda x, sr: x[:, 0] * float(os.environ.get("LEFT", 0))
            kudio_golden.check_corpus(kudio.evaluate(corpus, {"it": method}), mode="no_worse")
    """)
    recorded = project.run_here(UPDATE)
    assert "it suppression 100.00 dB" in recorded.stdout.str()
    assert "SI-SDR 0" not in recorded.stdout.str()
    project.run_here(REPORT, LEFT=0.1).stdout.fnmatch_lines(["*suppression mean change -80 dB*"])
    json.loads((project.path / "report/results.json").read_text(), parse_constant=pytest.fail)
