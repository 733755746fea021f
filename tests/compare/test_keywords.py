"""Every timing keyword of every call is honoured or refused, under every match."""

import numpy as np
import pytest

import pytest_kudio as kudio
from pytest_kudio import AudioAssertionError, Corpus, evaluate

from ..support.goldens import Recorder
from ..support.processors import delayed

SR = 16000
SIGNALS = kudio.Signals(SR)
SPEECH = SIGNALS.speech(2)
OUTPUT, NOISY = (SIGNALS.mix(SPEECH, SIGNALS.white_noise(2), snr_db) for snr_db in (30, 10))


def evaluated(output, folder, **keywords):
    (row,) = evaluate(Corpus([SPEECH], sr=SR), {"it": [output]}, jobs=1, **keywords).rows
    assert row.problem is None


CALLS = {
    "assert_aligned": lambda output, folder, **keywords: kudio.assert_aligned(SPEECH, output, SR, **keywords),
    "assert_score": lambda output, folder, **keywords: kudio.assert_score(
        SPEECH, output, SR, metric="mcd", at_most=1000, **keywords
    ),
    "assert_improves": lambda output, folder, **keywords: kudio.assert_improves(
        SPEECH, NOISY, output, -1000, SR, metric="mcd", **keywords
    ),
    "check": lambda output, folder, **keywords: Recorder(folder).propose(SPEECH, output, SR, **keywords),
    "evaluate": evaluated,
}
# For each keyword: an output, keywords that allow it, and keywords that do not.
DEMANDS = {
    "delay": (delayed(OUTPUT, 400), {"delay": 400}, {"delay": 0}),
    "inverted": (-OUTPUT, {"inverted": True}, {"inverted": False}),
    "length_tolerance": (OUTPUT[:-300], {"length_tolerance": 300}, {"length_tolerance": 0}),
    "max_seconds": (
        delayed(OUTPUT, 400),
        {"delay": "auto", "max_seconds": 0.03},
        {"delay": "auto", "max_seconds": 0.02},
    ),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("match", ["waveform", "spectrum", "content"])
@pytest.mark.parametrize("keyword", DEMANDS)
def test_a_keyword_decides_the_verdict_or_is_refused(tmp_path, call, match, keyword):
    output, allowing, forbidding = DEMANDS[keyword]
    if match == "content" or (match, keyword) == ("spectrum", "inverted"):
        for keywords in (allowing, forbidding):
            with pytest.raises(ValueError, match=f"does not judge {keyword}"):
                CALLS[call](output, tmp_path, match=match, **keywords)
    else:
        CALLS[call](output, tmp_path, match=match, **allowing)
        with pytest.raises(AssertionError):
            CALLS[call](output, tmp_path, match=match, **forbidding)


@pytest.mark.parametrize("call", CALLS)
def test_content_needs_no_timing_keyword(tmp_path, call):
    CALLS[call](np.pad(OUTPUT, (4000, 0)), tmp_path, match="content")


def test_a_tolerance_under_the_spectrum_match_is_held_exactly_or_refused():
    with pytest.raises(ValueError, match=r"only to \d+ samples"):
        kudio.assert_aligned(SPEECH, delayed(OUTPUT, 40), SR, match="spectrum", tolerance=1)
    kudio.assert_aligned(SPEECH, delayed(OUTPUT, 180), SR, match="spectrum", tolerance=200)
    with pytest.raises(AudioAssertionError, match="lags by"):
        kudio.assert_aligned(SPEECH, delayed(OUTPUT, 230), SR, match="spectrum", tolerance=200)


@pytest.mark.parametrize(
    ("check", "keywords", "message"),
    [
        (kudio.assert_aligned, {"match": "content", "tolerance": 0.25}, "leave tolerance out"),
        (kudio.assert_aligned, {"match": "spectrum", "max_seconds": 0.001}, "raise max_seconds"),
        (kudio.assert_same_recording, {"match": "spectrum", "min_correlation": 0.5}, "does not judge min_correlation"),
    ],
)
def test_a_demand_that_cannot_be_judged_is_refused(check, keywords, message):
    with pytest.raises(ValueError, match=message):
        check(SPEECH, OUTPUT, SR, **keywords)


@pytest.mark.parametrize("keywords", [{"delay": 0}, {"inverted": False}, {"length_tolerance": 0}, {"max_seconds": 0}])
def test_timing_is_refused_without_a_reference(tmp_path, keywords):
    with pytest.raises(ValueError, match="without a reference"):
        Recorder(tmp_path).propose(None, OUTPUT, SR, **keywords)
