"""DNSMOS and Zimtohrli. A clip of 5 s fills one of DNSMOS's windows, which takes half a second."""

import json
import os
import re
import subprocess
import sys
import warnings
from importlib.metadata import version

import numpy as np
import pytest
import soxr

import pytest_kudio as kudio
from pytest_kudio.metrics import cores

from ..support.goldens import Recorder
from ..support.needs import needs
from ..support.processors import butterworth
from ..support.project import UPDATE
from ..support.recordings import MUSIC, SPEECH, excerpt, with_noise

SR = 16000
DNSMOS = ["dnsmos_ovrl", "dnsmos_sig", "dnsmos_bak", "dnsmos_p808"]
MONO = kudio.Signals(SR).speech(5)
HISSY = MONO + kudio.Signals(SR).white_noise(5, rms=0.02)


def speechmos(samples):
    assert "dnsmos_ovrl" in kudio.available_metrics()  # which also turns onnxruntime's telemetry off
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # librosa imports deprecated modules
        from speechmos.dnsmos import run

        scores = run(samples, SR)
    return {name: scores[f"{name.removeprefix('dnsmos_')}_mos"] for name in DNSMOS}


@needs("librosa")
@pytest.mark.real_audio
def test_dnsmos_equals_its_package_on_each_channel_and_converts_other_rates():
    clean = 0.5 * excerpt(SPEECH[1], SR, 5)
    noisy = with_noise(clean, SR, 5, np.random.default_rng(0))
    ours, theirs = kudio.score(None, np.c_[clean, noisy], SR, DNSMOS), (speechmos(clean), speechmos(noisy))
    for name in DNSMOS:
        assert ours[name] == pytest.approx([channel[name] for channel in theirs], abs=1e-4)
        assert ours[name][0] > ours[name][1]
    assert kudio.score(None, soxr.resample(noisy, SR, 44100), 44100, DNSMOS) == pytest.approx(theirs[1], abs=0.1)


@pytest.mark.real_audio
def test_zimtohrli_equals_its_package_on_each_channel_and_converts_other_rates():
    from zimtohrli import mos_from_signals

    music = excerpt(MUSIC[1], 48000, 2, stereo=True)
    music *= 1.2 / np.abs(music).max()  # decoded music has overs
    output = np.c_[butterworth(4, 3000, "low")(music[:, 0], 48000), np.round(music[:, 1] * 64) / 64]
    theirs = [mos_from_signals(music[:, index], output[:, index]) for index in range(2)]
    assert kudio.score(music, output, 48000, "zimtohrli")["zimtohrli"] == pytest.approx(theirs, abs=1e-4)
    lower = (soxr.resample(side, 48000, 44100) for side in (music, output))
    assert kudio.score(*lower, 44100, "zimtohrli")["zimtohrli"] == pytest.approx(theirs, abs=0.02)


def test_dnsmos_gives_the_scores_that_speechmos_gave():
    """From speechmos 0.0.1.1 with librosa 0.11, for stacks on which librosa does not run."""
    assert list(kudio.dnsmos(HISSY, SR).values()) == pytest.approx([1.869, 3.24641, 1.86062, 2.45981], abs=1e-4)


def test_one_pass_gives_all_four_scores_in_a_corpus(monkeypatch):
    kudio.available_metrics()
    import onnxruntime

    run, runs = onnxruntime.InferenceSession.run, []
    monkeypatch.setattr(onnxruntime.InferenceSession, "run", lambda *arguments: runs.append(1) or run(*arguments))
    (row,) = kudio.evaluate(None, {"voice": [kudio.Audio(0.9 * HISSY, SR)]}, metrics=DNSMOS).per_file()
    assert len({row[name] for name in DNSMOS}) == 4
    assert len(runs) == 2  # P.835 and P.808 are a model each


@needs("librosa")
def test_dnsmos_hears_what_its_package_skips():
    """Of 18 s, the package hears the first 15.01."""
    speech = kudio.Signals(SR).speech(18)
    ruined = np.r_[speech[: 31 * SR // 2], kudio.Signals(SR).white_noise(2.5, rms=0.2)]
    as_package = kudio.score(None, ruined, SR, DNSMOS, backend="reference")
    assert as_package == kudio.score(None, speech, SR, DNSMOS, backend="reference")
    assert as_package == pytest.approx(speechmos(ruined), abs=1e-4)
    assert kudio.dnsmos(ruined, SR)["dnsmos_bak"] < kudio.dnsmos(speech, SR)["dnsmos_bak"] - 0.1


@pytest.mark.parametrize("method", ["check", "check_corpus"])
def test_a_golden_keeps_the_way_that_it_was_scored_until_an_update(tmp_path, method):
    def arguments(end, **keywords):
        output = kudio.Audio(np.r_[MONO, MONO, end], SR)
        if method == "check":
            return (None, output), {"metrics": "dnsmos_bak", "mode": "no_worse", **keywords}
        return (kudio.evaluate(None, {"voice": [output]}, metrics="dnsmos_bak", **keywords),), {"mode": "no_worse"}

    golden, end = Recorder(tmp_path, method), kudio.Signals(SR).white_noise(0.9, rms=0.2)
    (given, keywords), (as_package, its_keywords) = arguments(end), arguments(end, backend="reference")
    golden.record(*as_package, **its_keywords)  # which writes what 0.2.0 wrote
    before = golden.file.read_text()
    assert "whole_clip" not in before
    assert not golden.fails(*given, **keywords)

    assert "scores dnsmos_bak with the options" in golden.record(*given, **keywords)
    stored = re.search(r'"dnsmos_bak": \[([\d.]+)', golden.file.read_text())
    assert float(stored[1]) == pytest.approx(kudio.dnsmos(np.r_[MONO, MONO, end], SR)["dnsmos_bak"], abs=1e-5)
    assert stored[0] not in before
    assert not golden.fails(*given, **keywords)
    assert not golden.fails(*as_package, **its_keywords)


def test_the_pool_gives_the_same_scores():
    corpus, metrics = kudio.Corpus([MONO, -MONO], [HISSY, -HISSY], sr=SR), ["dnsmos_ovrl", "zimtohrli"]
    row = kudio.evaluate(corpus, {}, metrics=metrics, jobs=2).per_file()[0]
    assert {name: row[name] for name in metrics} == pytest.approx(kudio.score(MONO, HISSY, SR, metrics), abs=1e-4)


@pytest.mark.parametrize("sr", [SR, 96000])
@pytest.mark.parametrize("frames", [2, 1000, 3999])
@pytest.mark.parametrize("metric", ["dnsmos_ovrl", "zimtohrli"])
def test_very_short_audio_has_a_reason(metric, frames, sr):
    noise = kudio.Signals().white_noise(1)[:frames]
    with pytest.warns(kudio.UnmeasurableWarning, match=r"too short.*at least 0\.25 s"):
        assert np.isnan(kudio.score(noise, noise / 2, sr, metric)[metric])


@pytest.mark.parametrize("metric", ["dnsmos_ovrl", "zimtohrli"])
def test_empty_silent_and_broken_output_has_a_reason(metric):
    reference = None if metric in DNSMOS else MONO
    for output, reason in ((MONO[:0], "empty"), (MONO * np.nan, "NaN")):
        with pytest.raises(kudio.AudioError, match=reason):
            kudio.score(reference, output, SR, metric)
    for side in (reference, MONO):
        with pytest.warns(kudio.UnmeasurableWarning, match="silent"):
            assert np.isnan(kudio.score(side, MONO * 0, SR, metric)[metric])
        with pytest.raises(kudio.AudioAssertionError, match="silent"):
            kudio.assert_score(side, MONO * 0, SR, metric=metric, at_least=1)


@needs("librosa")
def test_silence_is_scored_where_the_clip_was_noise_alone():
    assert kudio.score(MONO * 0, MONO * 0, SR, DNSMOS) == pytest.approx(speechmos(MONO * 0), abs=1e-4)
    kudio.assert_score(MONO * 0, MONO * 0, SR, metric="dnsmos_bak", at_least=3)


def test_dnsmos_refuses_overs_but_not_those_of_its_own_conversion():
    with pytest.raises(kudio.AudioAssertionError, match=r"peaks at 1\.5.*within ±1"):
        kudio.assert_score(None, MONO * 1.5 / np.abs(MONO).max(), SR, metric="dnsmos_sig", at_least=1)
    clipped = np.clip(20 * kudio.Signals(48000).speech(5), -1, 1)
    assert np.abs(soxr.resample(clipped, 48000, SR)).max() > 1
    kudio.assert_score(None, clipped, 48000, metric="dnsmos_sig", at_least=1)


def test_zimtohrli_refuses_what_would_take_gigabytes():
    long = np.tile(MONO, 25)
    with pytest.warns(kudio.UnmeasurableWarning, match="past 120 s"):
        assert np.isnan(kudio.score(long, long / 2, SR, "zimtohrli")["zimtohrli"])


@pytest.mark.parametrize("package", ["speechmos", "onnxruntime", "zimtohrli"])
def test_a_missing_package_names_its_extra(package, monkeypatch):
    extra, metrics = ("zimtohrli", ["zimtohrli"]) if package == "zimtohrli" else ("dnsmos", DNSMOS)
    available = set(kudio.available_metrics())
    monkeypatch.setitem(sys.modules, package, None)
    assert available - {"wer", *kudio.available_metrics()} == set(metrics)
    with pytest.raises(kudio.DependencyError, match=rf"{package} package.*pytest-kudio\[{extra}\]"):
        kudio.score(MONO, HISSY, SR, metrics)


@pytest.mark.parametrize(("asked", "threads"), [("3", 3), ("2,1", 2), ("", 4), ("0", 4), ("many", 4)])
def test_threads_follow_the_environment_or_the_share_of_an_xdist_worker(asked, threads, monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 16)
    monkeypatch.setenv("PYTEST_XDIST_WORKER_COUNT", "4")
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert cores.allowed_threads() == threads


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_onnxruntime_starts_no_thread_for_work_or_telemetry():
    code = (
        "import os, pytest_kudio as kudio; kudio.dnsmos(kudio.Signals().speech(5), 16000);"
        "print(len(os.listdir('/proc/self/task')))"
    )
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == "1"


def test_a_golden_records_the_versions_and_no_warning_escapes(project):
    project.write("""
        def test_it(kudio_golden):
            speech = kudio.Signals().speech(5)
            noisy = speech + kudio.Signals().white_noise(5, rms=0.01)
            kudio_golden.check(speech, noisy, 16000, metrics=["dnsmos_p808", "zimtohrli"])
    """)
    assert project.run(UPDATE).ret == 0
    stored = json.dumps(list(project.entries().values()))
    for package in ("speechmos", "onnxruntime", "zimtohrli"):
        assert f"{package} {version(package)}" in stored
