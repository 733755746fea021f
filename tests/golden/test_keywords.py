"""Each keyword of a golden check changes a verdict, or is refused."""

import numpy as np
import pytest

import pytest_kudio as kudio

from ..support.goldens import Recorder
from ..support.processors import delayed

SR = 8000
SIGNALS = kudio.Signals(SR)
CLEAN = SIGNALS.speech(2)
OUTPUT = CLEAN + SIGNALS.white_noise(2, rms=0.003)
PEAK = kudio.Metric("peak", lambda processed, sr: processed.max(), needs="nothing")


def corpus_of(output):
    return kudio.evaluate(kudio.Corpus([CLEAN], sr=SR), {"model": [output]}, metrics="si_sdr", delay="auto", jobs=1)


CHECKS = {
    "check": lambda output: (None, output, SR),
    "check_audio": lambda output: (output, SR),
    "check_corpus": lambda output: (corpus_of(output),),
}


@pytest.mark.parametrize("check", CHECKS)
def test_a_tolerance_moves_the_verdict(tmp_path, check):
    golden = Recorder(tmp_path, check)
    golden.record(*CHECKS[check](OUTPUT))
    louder, hissing = CHECKS[check](1.3 * OUTPUT), CHECKS[check](OUTPUT + SIGNALS.white_noise(2, rms=3e-5, seed=9))
    assert golden.fails(*louder, mode="lossy")
    assert not golden.fails(*louder, mode="lossy", tolerance={"level": 3})
    assert not golden.fails(*hissing, mode="lossy")
    assert golden.fails(*hissing, mode="lossy", tolerance={"waveform": -69})


def test_check_audio_takes_a_delay_tolerance_under_lossy(tmp_path):
    golden = Recorder(tmp_path, "check_audio")
    golden.record(OUTPUT, SR)
    assert golden.fails(delayed(OUTPUT, 3), SR, mode="lossy")
    assert not golden.fails(delayed(OUTPUT, 3), SR, mode="lossy", tolerance={"delay": 4})


def test_a_tolerance_of_zero_passes_the_same_output(tmp_path):
    golden, keywords = Recorder(tmp_path), {"metrics": "lsd", "tolerance": {"lsd": 0}}
    golden.record(CLEAN, OUTPUT, SR, **keywords)
    assert not golden.fails(CLEAN, OUTPUT, SR, **keywords)


@pytest.mark.parametrize(
    ("check", "arguments", "keywords", "message"),
    [
        ("check", (CLEAN, OUTPUT, SR), {"pesq_mode": "nb"}, "only to PESQ"),
        ("check", (None, OUTPUT, SR), {"pesq_split": True}, "takes pesq_split"),
        ("check", (None, OUTPUT, SR), {"backend": "reference"}, "takes backend"),
        ("check", (None, OUTPUT, SR), {"tolerance": {"delay": 1}}, "measures no delay"),
        ("check", (None, OUTPUT, SR), {"mode": ["lossy"]}, "unknown mode"),
        ("check_audio", (OUTPUT, SR), {"tolerance": {"delay": 1}}, "measures no delay"),
        ("check_audio", (OUTPUT, SR), {"tolerance": {"snr": 1}}, "does not measure snr"),
        ("check_audio", (np.zeros(SR), SR), {"allow_silence": "no"}, "True or False"),
        ("check_values", ({"a": 1},), {"better": "higher"}, "better maps names"),
        ("check_values", ({"a": 1},), {"tolerance": {"level": 1}}, "unknown value"),
        ("check_values", ({"a.b": 1, "a": {"b": 2}},), {}, "two values are named 'a.b'"),
    ],
)
def test_what_has_no_use_is_refused(tmp_path, check, arguments, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Recorder(tmp_path, check).record(*arguments, **keywords)


def test_a_corpus_without_references_has_no_use_for_a_delay_tolerance(tmp_path):
    evaluation = kudio.evaluate(None, {"voice": [kudio.Audio(OUTPUT, SR)]}, metrics=PEAK, jobs=1)
    with pytest.raises(ValueError, match="measures no delay"):
        Recorder(tmp_path, "check_corpus").record(evaluation, tolerance={"delay": 1})
