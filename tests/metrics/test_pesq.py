"""PESQ at any rate and length."""

import numpy as np
import pesq
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

import pytest_kudio as kudio
from pytest_kudio.audio.track import Track
from pytest_kudio.metrics.pesq import pieces

from ..support.project import UPDATE
from ..support.recordings import SPEECH, excerpt, with_noise

SR = 8000
PHRASE, PAUSE = kudio.Signals(SR).speech(10), np.zeros(SR // 2)
LONG = np.r_[PHRASE, PAUSE, PHRASE]
HISS = kudio.Signals(SR).white_noise(len(LONG) / SR, rms=0.003)


@pytest.mark.parametrize("sr", [22050, 48000])
def test_any_rate_is_scored_at_16_khz_on_request(sr):
    signals = kudio.Signals(sr)
    clean = signals.speech(2)
    noisy = signals.mix(clean, signals.pink_noise(2), 25)
    expected = pesq.pesq(16000, *(soxr.resample(side, sr, 16000, "VHQ") for side in (clean, noisy)), "wb")
    assert kudio.pesq(clean, noisy, sr, resample=True) == pytest.approx(expected, abs=1e-4)
    kudio.assert_pesq_at_least(clean, noisy, expected - 0.01, sr, resample=True)
    with pytest.raises(kudio.AudioAssertionError, match="resample=True"):
        kudio.assert_pesq_at_least(clean, noisy, 1, sr)


def test_neither_keyword_changes_a_score_that_needs_neither():
    pair = PHRASE[: 3 * SR], (LONG + HISS)[: 3 * SR]
    assert kudio.pesq(*pair, SR, split=True, resample=True) == pesq.pesq(SR, *pair, "nb")
    with pytest.raises(TypeError, match="True or False"):
        kudio.pesq(*pair, SR, split="no")


@pytest.mark.real_audio
def test_long_speech_is_cut_at_pauses_and_its_pieces_are_averaged(monkeypatch):
    clean = excerpt(SPEECH[2], SR, 30)
    noisy, calls, whole = with_noise(clean, SR, 20, np.random.default_rng(0)), [], pesq.pesq
    monkeypatch.setattr(pesq, "pesq", lambda *given: calls.append((len(given[1]), whole(*given))) or calls[-1][1])
    score = kudio.score(clean, noisy, SR, "pesq", pesq_split=True)["pesq"]
    lengths, scores = zip(*calls, strict=True)
    assert sum(lengths) == len(clean)
    assert max(lengths) <= 18.8 * SR
    assert score == pytest.approx(np.average(scores, weights=lengths))
    for cut in np.cumsum(lengths)[:-1]:
        assert clean[cut - SR // 20 : cut + SR // 20].std() < 0.02 * clean.std()


@given(st.integers(0, 10**6), st.integers(18801, 120000), st.floats(0, 1))
def test_pieces_cover_the_clip_and_stay_in_the_safe_range(seed, frames, silent_share):
    rng = np.random.default_rng(seed)
    gate = np.repeat(rng.random(60) >= silent_share, 2000)[:frames]
    starts, stops = np.array(pieces(Track(rng.standard_normal(frames) * gate), 1000, 18.8)).T
    assert [*starts, frames] == [0, *stops]
    assert all(3900 < length <= 18800 for length in stops - starts)


@pytest.mark.parametrize(("gain", "reason"), [(0, "processed is silent"), (1e-3, r"processed is \d+ dB quieter")])
def test_a_piece_that_the_output_lost_is_never_dropped(gain, reason):
    ((_, cut), _) = pieces(Track(LONG), SR, 18.8)
    output = (LONG + HISS) * np.where(np.arange(len(LONG)) < cut, gain, 1)
    with pytest.warns(kudio.UnmeasurableWarning, match=rf"in the piece from 0\.00 to .* s, {reason}"):
        assert np.isnan(kudio.pesq(LONG, output, SR, split=True))


def test_a_long_pause_is_left_out_only_if_the_output_pauses_too():
    clean = np.r_[PHRASE[: 3 * SR], np.zeros(30 * SR)]
    assert kudio.pesq(clean, clean / 2, SR, split=True) > 4.5
    with pytest.warns(kudio.UnmeasurableWarning, match="no speech and processed has sound"):
        assert np.isnan(kudio.pesq(clean, clean + np.roll(clean, 30 * SR), SR, split=True))


def test_padding_does_not_become_a_piece_of_its_own():
    clean = np.r_[PHRASE, np.zeros(len(LONG) - len(PHRASE))]
    assert 1 < kudio.pesq(clean, clean + HISS, SR, split=True) < 4


def test_assertions_and_corpora_say_that_it_is_a_mean():
    with pytest.raises(kudio.AudioAssertionError, match="pesq_split=True"):
        kudio.assert_pesq_at_least(LONG, LONG + HISS, 1, SR)
    with pytest.raises(kudio.AudioAssertionError, match=r"PESQ \(nb, lqo, mean of pieces\) is \d"):
        kudio.assert_pesq_at_least(LONG, LONG + HISS, 4.5, SR, split=True)
    results = kudio.evaluate(kudio.Corpus([LONG], [LONG + HISS], sr=SR), {}, metrics="pesq", pesq_split=True)
    assert "mean of pieces" in results.table()
    assert results.per_file()[0]["pesq"] == kudio.pesq(LONG, LONG + HISS, SR, split=True)


def test_a_golden_records_the_split_only_where_it_was_asked_for(project):
    project.write("""
        @pytest.mark.parametrize("seconds", [2, 19])
        def test_it(kudio_golden, seconds):
            speech = kudio.Signals(SR).speech(seconds)
            kudio_golden.check(speech, speech.round(2), SR, metrics="pesq", pesq_split=seconds > 2)
    """)
    assert project.run(UPDATE).ret == 0
    options = [entry["metrics"]["pesq"]["options"] for entry in project.entries().values()]
    assert sorted(options, key=len) == [{"mode": "nb", "scale": "lqo"}, {"mode": "nb", "scale": "lqo", "split": True}]
