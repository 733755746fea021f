import os
import sys

import numpy as np
import pytest

import pytest_kudio as kudio

SR = 16000
PLUGIN = """
from pytest_kudio import Metric

def pytest_kudio_metrics():
    return Metric("frames", lambda processed, sr: len(processed), needs="nothing")
"""
USE = """
assert "frames" in kudio.available_metrics()
assert kudio.score(None, [0.1, -0.1, 0.2], 8000, "frames") == {"frames": 3}
"""


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda r, p, band: band, 3),
        (lambda r, p, rate, band: rate + band, SR + 3),
        (lambda r, p, band, sr: sr + band, SR + 3),
        (lambda r, p, *, band, sr=None: sr + band, SR + 3),
        (lambda r, p, **options: sum(options.values()), 3),
    ],
)
def test_options_fill_their_own_parameters(clean, noisy, function, expected):
    assert kudio.score(clean, noisy, SR, kudio.Metric("m", function, options={"band": 3})) == {"m": expected}


@pytest.mark.parametrize("match", ["waveform", "spectrum", "content"])
@pytest.mark.parametrize("needs", ["waveform", "spectrum", "content", "nothing"])
def test_a_metric_may_need_no_more_than_the_match_gives(clean, noisy, needs, match):
    metric = kudio.Metric("one", lambda first, second: 1, needs=needs)
    if (needs, match) in (("waveform", "spectrum"), ("waveform", "content"), ("spectrum", "content")):
        with pytest.raises(ValueError, match=f"one needs the {needs} to match, and match='{match}'"):
            kudio.assert_score(clean, noisy, SR, metric=metric, at_least=1, match=match)
    else:
        with pytest.raises(kudio.AudioAssertionError, match=r"one is 1\.000, below"):
            kudio.assert_score(clean, noisy, SR, metric=metric, at_least=2, match=match)


def test_content_gets_both_sides_whole_and_nothing_gets_the_output_alone(clean, noisy):
    lost = kudio.Metric("lost", lambda reference, processed: len(reference) - len(processed), needs="content")
    seconds = kudio.Metric("seconds", lambda processed, sr: len(processed) / sr, needs="nothing")
    assert kudio.score(clean, noisy[:SR], SR, [lost, seconds]) == {"lost": 2 * SR, "seconds": 1}
    assert kudio.score(None, noisy, SR, seconds) == {"seconds": 3}
    with pytest.raises(ValueError, match="lost needs a reference"):
        kudio.score(None, noisy, SR, lost)


def test_without_a_reference_score_says_what_to_pass(noisy):
    with pytest.raises(ValueError, match=r"metrics=\['dnsmos_ovrl'\]"):
        kudio.score(None, noisy)


def test_audio_is_converted_to_the_rate_of_the_metric():
    def pitches(reference, processed, sr):
        low, high = (np.abs(np.fft.rfft(side)).argmax() * sr / len(side) for side in (reference, processed))
        return {"low": low, "high": high, "rate": sr}

    metrics = [kudio.Metric(name, pitches, sr=8000) for name in ("low", "high", "rate")]
    low, high = (0.5 * np.sin(2 * np.pi * hz * np.arange(44100) / 44100) for hz in (440, 1000))
    assert kudio.score(low, high, 44100, metrics) == {"low": 440, "high": 1000, "rate": 8000}
    with pytest.raises(ValueError, match="rate"):
        kudio.score(low, high, None, metrics)


def test_one_call_serves_the_scores_that_share_a_function(clean, noisy):
    class Model:
        calls = 0

        def scores(self, processed, sr):
            self.calls += 1
            return {"a": 1, "b": 2}

    model = Model()
    a, b, c = (kudio.Metric(name, model.scores, needs="nothing") for name in "abc")
    assert kudio.score(None, noisy, SR, [a, b]) == {"a": 1, "b": 2}
    assert model.calls == 1
    with pytest.raises(ValueError, match=r"no such score, only \['a', 'b'\]"):
        kudio.score(None, noisy, SR, c)


def test_an_installed_plugin_adds_its_metrics_inside_and_outside_pytest(project, monkeypatch):
    site = project.path / "site"
    (info := site / "house_metrics-1.0.dist-info").mkdir(parents=True)
    (site / "house_metrics.py").write_text(PLUGIN)
    (info / "METADATA").write_text(
        "Metadata-Version: 2.1\nName: house-metrics\nVersion: 1.0\nRequires-Dist: pytest_kudio\n"
    )
    (info / "entry_points.txt").write_text("[pytest11]\nhouse = house_metrics\n")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    script = project.write("def test_it():" + USE.replace("\n", "\n    ") + "\nif __name__ == '__main__': test_it()")
    assert project.pytester.run(sys.executable, script).ret == 0
    project.run("-p", "house").assert_outcomes(passed=1)
    project.run().assert_outcomes(failed=1)  # a plugin that pytest did not load adds nothing
