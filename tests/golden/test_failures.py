"""A failure stands in every mode and kind of check, with or without the old output, however explaining it goes."""

import numpy as np
import pytest
import soxr

import pytest_kudio as kudio

from ..support.goldens import Recorder
from ..support.processors import butterworth, delayed

SR = 8000
SIGNALS = kudio.Signals(SR)
CLEAN = SIGNALS.speech(2)
OUTPUT = CLEAN + SIGNALS.white_noise(2, rms=0.003)
LOUDEST = 2000 + int(np.argmax(np.abs(CLEAN[2000:-8000])))
BROKE_OFF = "The search for the cause broke off"


def during(start, frames, changed, samples=OUTPUT):
    return np.where((np.arange(len(samples)) >= start) & (np.arange(len(samples)) < start + frames), changed, samples)


# Each with the kinds that may name it.
FAULTS = {
    "dropout": (during(LOUDEST, 240, 0), {"dropout"}),
    "click": (during(LOUDEST + 700, 1, 0.9), {"click"}),
    "clipping": (np.clip(OUTPUT, -0.4 * OUTPUT.max(), 0.4 * OUTPUT.max()), {"clipping"}),
    "gain": (OUTPUT / 2, {"gain"}),
    "delay": (delayed(OUTPUT, 40), {"delay"}),
    "lost tail": (OUTPUT[:-800], {"length"}),
    "treble lost for 0.75 s": (during(LOUDEST, 6000, butterworth(8, 900, "low", True)(OUTPUT, SR)), None),
}
CHECKS = {
    "check": lambda output: (CLEAN, output, SR),
    "check_audio": lambda output: (output, SR),
    "check_corpus": lambda output: (kudio.evaluate(kudio.Corpus([CLEAN], sr=SR), {"model": [output]}, jobs=1),),
}
CASES = [(check, mode) for check in CHECKS for mode in ("strict", "lossy", "no_worse")]


@pytest.mark.parametrize("keep", [True, False], ids=["kept", "not kept"])
@pytest.mark.parametrize(("check", "mode"), [*CASES, ("check_corpus", "on_average")])
def test_each_fault_fails_and_is_named(tmp_path, check, mode, keep):
    golden = Recorder(tmp_path, check, keep=keep)
    golden.record(*CHECKS[check](OUTPUT), mode=mode)
    assert golden.failure(*CHECKS[check](OUTPUT.astype(np.float32)), mode=mode) is None
    for name, (samples, kinds) in FAULTS.items():
        failure = golden.failure(*CHECKS[check](samples), mode=mode)
        assert failure and failure.result.findings, name
        assert BROKE_OFF not in str(failure), name
        assert kinds is None or kinds & {finding.kind for finding in failure.result.findings}, name


def test_a_band_lost_for_a_while_fails_lossy_without_the_old_output(tmp_path):
    golden, fade = Recorder(tmp_path), np.interp(np.arange(2 * SR), [4000, 4800, 10000, 10800], [0, 1, 1, 0])
    noise = SIGNALS.white_noise(2)
    golden.record(None, noise, SR, mode="lossy")
    duller = noise + fade * (butterworth(8, 2500, "low", True)(noise, SR) - noise)
    first = golden.failure(None, duller, SR, mode="lossy").result.findings[0]
    assert first.kind == "distance" and "dB lower between" in first.message
    assert (first.start, first.end) == pytest.approx((4400 / SR, 10400 / SR), abs=0.15)


@pytest.mark.parametrize("keep", [True, False], ids=["kept", "not kept"])
@pytest.mark.parametrize("check", CHECKS)
def test_the_verdict_stands_if_explaining_raises(tmp_path, monkeypatch, check, keep):
    golden = Recorder(tmp_path, check, keep=keep)
    golden.record(*CHECKS[check](OUTPUT))
    arguments = CHECKS[check](OUTPUT / 2)
    # Every explanation draws a plot, and no verdict does.
    monkeypatch.setattr(kudio.results.Curve, "__init__", lambda *_: 1 / 0)
    failure = golden.failure(*arguments)
    assert not failure.result.passed
    assert "level is 6.02 dB lower" in str(failure)
    assert BROKE_OFF in str(failure) and "ZeroDivisionError" in str(failure)
    assert "If the change is intended" in str(failure)


@pytest.mark.parametrize("keep", [True, False], ids=["kept", "not kept"])
@pytest.mark.parametrize("mode", ["strict", "lossy"])
def test_faults_far_apart_in_a_long_clip_keep_their_times(tmp_path, mode, keep):
    clean = np.concatenate([SIGNALS.speech(2, seed=seed) for seed in range(20)])
    output = delayed(clean + SIGNALS.white_noise(40, rms=0.003), 100)
    golden, gap = Recorder(tmp_path, keep=keep), 30 * SR + int(np.argmax(np.abs(output[30 * SR : 31 * SR])))
    golden.record(clean, output, SR, mode=mode)
    faulty = during(gap, 240, 0, during(SR // 2, 1, 0.9, output))
    findings = golden.failure(clean, faulty, SR, mode=mode).result.findings
    starts = {finding.kind: finding.start for finding in findings if finding.kind != "score"}
    assert starts == pytest.approx({"dropout": gap / SR, "click": 0.5}, abs=0.005)


def test_a_wrong_rate_is_not_called_a_pitch(tmp_path):
    golden = Recorder(tmp_path, keep=True)
    golden.record(None, OUTPUT, SR)
    kinds = [found.kind for found in golden.failure(None, soxr.resample(OUTPUT, 44100, 48000), SR).result.findings]
    assert kinds[0] == "sample_rate" and "pitch" not in kinds
