"""An assertion's verdict and its record do not depend on the explanation."""

import numpy as np
import pytest
import soxr

import pytest_kudio as kudio
from pytest_kudio.sink import collecting

from ..support.recordings import excerpt, names

SR = 8000
CLEAN = kudio.Signals(SR).speech(2)
NOISY = CLEAN + kudio.Signals(SR).white_noise(2, rms=0.02)
OTHER = kudio.Signals(SR).white_noise(2, seed=7)
CHECKS = {
    "a low score": lambda: kudio.assert_snr_at_least(CLEAN, NOISY, 60, SR),
    "other audio": lambda: kudio.assert_aligned(CLEAN, OTHER, SR),
    "not a number": lambda: kudio.assert_aligned(CLEAN, np.where(NOISY > 0.1, np.nan, NOISY), SR),
    "unequal samples": lambda: kudio.assert_audio_close(CLEAN, NOISY, SR),
}


@pytest.fixture
def broken_explanations(monkeypatch):
    monkeypatch.setattr(kudio.Explanation, "__init__", lambda *_, **__: 1 / 0)


@pytest.mark.parametrize("check", CHECKS)
def test_the_verdict_and_its_record_stand_if_explaining_raises(broken_explanations, check):
    records = []
    with (
        collecting(lambda result, evidence: records.append((result, evidence)) or result),
        pytest.raises(kudio.AudioAssertionError, match=r"The verdict stands.*ZeroDivisionError"),
    ):
        CHECKS[check]()
    ((result, (evidence,)),) = records
    assert not result.passed and evidence.processed.frames == len(CLEAN)


def test_a_corpus_keeps_its_rows_if_explaining_raises(broken_explanations):
    outputs = {"model": [NOISY, OTHER, NOISY * np.nan]}
    rows = kudio.evaluate(kudio.Corpus([CLEAN] * 3, sr=SR), outputs, jobs=1).rows
    assert [bool(row.problem) for row in rows] == [False, True, True]
    assert "same recording" in rows[1].problem and "NaN" in rows[2].problem


@pytest.mark.parametrize("fault", ["backwards", "splice", "drift"])
def test_a_looser_match_is_not_offered_for_a_named_bug(fault):
    loop = excerpt(names("loops")[0], 16000, 3)
    bugs = {
        "backwards": loop[::-1],
        "splice": np.delete(loop, slice(20000, 20064)),
        "drift": soxr.resample(loop, 1, 1.0005),
    }
    with pytest.raises(kudio.AudioAssertionError) as refused:
        kudio.assert_aligned(loop, bugs[fault], 16000)
    assert "match=" not in str(refused.value)
