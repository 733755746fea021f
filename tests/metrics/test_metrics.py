import sys
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pystoi import stoi as pystoi

import pytest_kudio as kudio

from ..support.processors import butterworth
from ..support.recordings import SPEECH, excerpt, with_noise

SR = 16000


def mir_eval_sdr(reference, processed):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from mir_eval.separation import bss_eval_sources

        return bss_eval_sources(reference[None], processed[None])[0][0]


@pytest.mark.real_audio
@pytest.mark.parametrize("sr", [8000, 10000, 11111, 16000, 22050, 44100, 48000])
def test_real_speech_scores_as_in_pystoi_and_mir_eval(sr):
    rng = np.random.default_rng(sr)
    clean = excerpt(SPEECH[sr % 4], sr, 3, rng)
    noisy = with_noise(butterworth(2, 3000, "low")(clean, sr), sr, 5, rng)
    scores = kudio.score(clean, noisy, sr)
    assert scores["stoi"] == pytest.approx(pystoi(clean, noisy, sr), abs=1e-9)
    assert scores["estoi"] == pytest.approx(pystoi(clean, noisy, sr, extended=True), abs=1e-9)
    assert scores["sdr"] == pytest.approx(mir_eval_sdr(clean, noisy), abs=1e-4)


def test_long_audio_is_scored_in_blocks_with_the_same_result():
    signals = kudio.Signals(10000)
    clean = np.tile(signals.speech(10), 11)
    noisy = signals.mix(clean, signals.white_noise(7), 3)
    scores = kudio.score(clean, noisy, 10000)
    assert scores["stoi"] == pytest.approx(pystoi(clean, noisy, 10000), abs=1e-9)
    assert scores["snr"] == pytest.approx(3)
    assert scores["sdr"] == pytest.approx(mir_eval_sdr(clean, noisy), abs=1e-6)


@given(st.integers(0, 10**6), st.integers(600, 5000), st.floats(-3, 3), st.integers(-12, 12))
def test_energy_ratios_follow_their_formulas_at_any_level(seed, frames, log_noise, log_level):
    rng = np.random.default_rng(seed)
    r = rng.standard_normal(frames) + 0.3
    p = 0.7 * r + rng.standard_normal(frames) * 10**log_noise
    a, b = r - r.mean(), p - p.mean()
    target = a * (a @ b) / (a @ a)
    segments = [
        10 * np.log10(np.sum(r[i : i + 512] ** 2) / np.sum((r - p)[i : i + 512] ** 2))
        for i in range(0, frames - 511, 256)
    ]
    formulas = {
        "snr": 10 * np.log10(np.sum(r**2) / np.sum((r - p) ** 2)),
        "si_sdr": 10 * np.log10(np.sum(target**2) / np.sum((b - target) ** 2)),
        "sdi": np.sum((r - p) ** 2) / np.sum(r**2),
        "segsnr": np.clip(segments, -10, 35).mean(),
    }
    assert kudio.score(r * 10.0**log_level, p * 10.0**log_level, SR, list(formulas)) == pytest.approx(
        formulas, rel=1e-7
    )


def test_a_quiet_copy_is_perfect_and_float32_is_enough(clean, noisy):
    assert min(kudio.score(clean * 1e-9, clean * 1e-9, SR, ["snr", "si_sdr", "sdr"]).values()) > 100
    near = clean + 0.01 * (noisy - clean)
    assert kudio.sdr(clean.astype("f4"), near.astype("f4")) == pytest.approx(mir_eval_sdr(clean, near), abs=1e-3)


def test_channels_are_scored_alone_and_a_batch_equals_its_items(clean, noisy):
    outputs = np.stack([noisy, (noisy + clean) / 2, clean, 2 * noisy - clean, noisy, noisy])
    references = np.tile(clean, (6, 1))
    for function in (kudio.stoi, kudio.estoi):
        alone = [function(clean, output, SR) for output in outputs]
        assert function(references, outputs, SR).tolist() == alone
        assert (
            function(references.reshape(3, 2, -1), outputs.reshape(3, 2, -1), SR).tolist()
            == np.reshape(alone, (3, 2)).tolist()
        )
    assert kudio.stoi(clean[:, None], noisy[:, None], 16000.0) == kudio.stoi(clean, noisy, SR)
    assert kudio.sdr(references[:2].T, outputs[:2].T).tolist() == [kudio.sdr(clean, output) for output in outputs[:2]]


def test_stoi_options(clean, noisy):
    usual = kudio.stoi(clean, noisy, SR)
    paused = np.r_[clean, 1e-3 * clean], np.r_[noisy, noisy - clean]
    assert kudio.stoi(*paused, SR) == pytest.approx(usual, abs=0.01)
    assert kudio.stoi(*paused, SR, use_vad=False) < usual - 0.2
    assert 0 < abs(kudio.stoi(clean, noisy, SR, do_resample=False) - usual) < 0.01


@pytest.mark.parametrize("backend", ["builtin", "reference"])
def test_estoi_is_repeatable_and_leaves_the_global_generator_alone(clean, noisy, backend):
    partly_silent = noisy * (np.arange(len(noisy)) < 20000)
    before = np.random.get_state()
    scores = [kudio.score(clean, partly_silent, SR, backend=backend) for _ in range(2)]
    assert scores[0] == scores[1]
    assert np.array_equal(np.random.get_state()[1], before[1])
    assert np.random.get_state()[2] == before[2]


def test_the_back_ends_agree(clean, noisy):
    assert kudio.score(clean, noisy, SR, backend="reference") == pytest.approx(kudio.score(clean, noisy, SR), abs=1e-8)


@pytest.mark.parametrize("backend", ["builtin", "reference"])
@pytest.mark.parametrize(
    ("metric", "frames"), [("stoi", 400), ("estoi", 6500), ("sdr", 100), ("segsnr", 511), ("pesq", 3000)]
)
def test_too_short_is_nan_with_the_reason(clean, noisy, metric, frames, backend):
    backend = None if metric == "segsnr" else backend  # It has one implementation.
    clean, noisy = (side[np.argmax(clean > 0.1) :] for side in (clean, noisy))  # the clip starts with a pause
    with pytest.warns(kudio.UnmeasurableWarning, match="too short"):
        assert np.isnan(kudio.score(clean[:frames], noisy[:frames], SR, [metric], backend=backend)[metric])
    with pytest.raises(kudio.AudioAssertionError, match=r"too short.*pass at least"):
        kudio.assert_score(clean[:frames], noisy[:frames], SR, metric=metric, at_least=-100, backend=backend)


@pytest.mark.parametrize("level", [0, 0.1])
@pytest.mark.parametrize("metric", ["si_sdr", "sdr", "stoi", "estoi", "pesq"])
def test_silent_or_constant_output_has_no_score(clean, metric, level):
    with pytest.warns(kudio.UnmeasurableWarning, match="silent"):
        assert np.isnan(kudio.score(clean, np.full(len(clean), level, float), SR, [metric])[metric])


def test_bad_audio_is_refused(clean):
    for reference, message in ((clean * 0, "silent"), (clean[:0], "empty"), (np.r_[clean[1:], np.nan], "NaN")):
        with pytest.raises(kudio.AudioError, match=message):
            kudio.stoi(reference, clean, SR)


def test_unequal_lengths(clean, noisy):
    with pytest.warns(kudio.LengthMismatchWarning, match="48000.*40000"):
        assert kudio.snr(clean, noisy[:40000]) == kudio.snr(clean[:40000], noisy[:40000])
    with pytest.raises(kudio.AudioError, match="max_length_mismatch"):
        kudio.snr(clean, noisy[:10000])


def test_pesq_matches_its_package_and_stays_in_its_safe_range(clean, noisy, capfd):
    from pesq import pesq

    assert kudio.pesq(clean, noisy, SR) == pesq(SR, clean, noisy, "wb")
    assert kudio.pesq(clean, noisy, SR, mode="nb") == pesq(SR, clean, noisy, "nb")
    with pytest.raises(ValueError, match=r"18\.8 s"):
        kudio.pesq(np.tile(clean, 7), np.tile(noisy, 7), SR)
    for sr, options, message in (
        (44100, {}, "resample"),
        (8000, {"mode": "wb"}, "needs 16000"),
        (SR, {"mode": "wb", "scale": "raw"}, "no raw"),
    ):
        with pytest.raises(ValueError, match=message):
            kudio.pesq(clean, noisy, sr, **options)
    with pytest.warns(kudio.UnmeasurableWarning, match="silent"):
        assert np.isnan(kudio.pesq(clean, clean * 1e-10, SR))
    with pytest.raises(kudio.AudioAssertionError, match=r"PESQ \(nb, raw\) is"):
        kudio.assert_pesq_at_least(clean, noisy, 4.4, SR, scale="raw")
    assert capfd.readouterr().out == ""


def test_unknown_names_and_missing_packages(clean, monkeypatch):
    with pytest.raises(ValueError, match=r"did you mean 'si_sdr'.*estoi"):
        kudio.score(clean, clean.copy(), SR, ["sisdr"])
    assert "pesq" in kudio.available_metrics()
    monkeypatch.setitem(sys.modules, "pesq", None)
    assert "pesq" not in kudio.available_metrics()
    with pytest.raises(kudio.DependencyError, match=r"pytest-kudio\[pesq\]"):
        kudio.pesq(clean, clean.copy(), SR)


def test_a_record_stands_in_for_a_name(clean, noisy):
    worst = kudio.Metric(
        "worst", lambda reference, processed, sr: np.abs(reference - processed).max() * sr, direction="lower"
    )
    assert kudio.score(clean, noisy, SR, [worst]) == {"worst": np.abs(clean - noisy).max() * SR}
    with pytest.raises(kudio.AudioAssertionError, match="returned nan"):
        kudio.assert_score(clean, noisy, metric=kudio.Metric("broken", lambda a, b: np.nan), at_most=1)


@pytest.mark.parametrize(
    "keywords", [{"max_length_mismatch": np.nan}, {"max_length_mismatch": 50}, {"pesq_scale": "raw"}], ids=str
)
def test_a_keyword_that_would_do_nothing_is_refused(clean, noisy, keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        kudio.score(clean, noisy, 16000, "snr", **keywords)


def test_the_reference_backend_is_refused_where_no_metric_has_one(clean, noisy):
    with pytest.raises(ValueError, match="applies only to stoi"):
        kudio.score(clean, noisy, SR, ["snr", "lsd"], backend="reference")
    assert kudio.score(clean, noisy, SR, ["snr", "stoi"], backend="reference")["snr"] == kudio.snr(clean, noisy)


def test_rows_that_share_a_reference_score_as_they_do_alone(clean, noisy):
    """The reference's buffer is filled anew between the two evaluations, so nothing may be kept from the first."""
    buffer, metrics = np.empty_like(clean), ["stoi", "estoi", "sdr"]
    reference = kudio.Audio(buffer, SR)
    for step in (1, -1):
        buffer[:], given = clean[::step], noisy[::step]
        outputs = {"half": (buffer + given) / 2, "short": (3 * buffer + given)[:-50] / 4}
        methods = {name: lambda *_, output=output: output for name, output in outputs.items()}
        corpus = kudio.Corpus([reference], [given], sr=SR)
        for row in kudio.evaluate(corpus, methods, metrics=metrics, length_tolerance=50, jobs=1).rows:
            output = outputs.get(row.method, given)
            alone = kudio.score(buffer[: len(output)].copy(), output, SR, metrics)
            assert {name: values[0] for name, values in row.scores.items()} == pytest.approx(alone, abs=1e-9)
