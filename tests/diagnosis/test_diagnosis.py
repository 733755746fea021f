import contextlib
import json
from dataclasses import asdict
from functools import partial

import numpy as np
import pytest

import pytest_kudio as kudio

from ..support import trials
from ..support.faults import FAULTS
from ..support.golden_trials import HARMLESS
from ..support.goldens import Recorder
from ..support.material import any_clip, recorded_clip
from ..support.needs import needs
from ..support.oddities import odd_pair
from ..support.processors import HEALTHY, butterworth, delayed
from ..support.reported import NAMELESS, REPORTED

SR = 16000
QUICK_RATES = [8000, 16000]
RECORDED = partial(recorded_clip, half="tune", rates=QUICK_RATES, seconds=(1.5, 2))
ANY = partial(any_clip, half="tune", rates=QUICK_RATES)


@pytest.mark.real_audio
@pytest.mark.parametrize("name", FAULTS | REPORTED | NAMELESS)
def test_one_fault_is_named_first_with_its_value(name):
    trial = trials.single_fault(name, 1, RECORDED)
    assert trial.first == trial.kinds[0], trial
    assert trial.value_is_right, trial


@pytest.mark.real_audio
def test_three_faults_are_named_together():
    assert sum(trials.three_faults(seed, RECORDED).all_named for seed in range(40)) >= 36


@needs("ffmpeg", "sox")
@pytest.mark.real_audio
@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_processing_is_not_accused(name):
    for seed in range(2):
        trial = trials.healthy(name, seed, ANY)
        assert trial.accusations == [], trial


@needs("ffmpeg", "sox")
@pytest.mark.real_audio
@pytest.mark.parametrize("name", trials.TOOL_FAULTS)
def test_faults_of_real_tools(name):
    trial = trials.tool_fault(name, 0, RECORDED)
    assert trial.value_is_right, trial


@pytest.mark.parametrize("level", [1, 0.01])
@pytest.mark.parametrize("name", HARMLESS)
def test_rounding_is_no_finding(stereo, name, level):
    assert kudio.explain(level * stereo, HARMLESS[name](level * stereo), SR).findings == ()


def test_causes_come_in_order_with_the_score_once_each_is_undone(clean):
    broken = 32768 * delayed(clean, 128)
    broken[16000:16320] = 0
    explanation = kudio.explain(clean, broken, SR)
    assert [finding.kind for finding in explanation.findings] == ["delay", "gain", "dropout"]
    scores = [explanation.score, *(finding.score_undone for finding in explanation.findings)]
    assert scores[0] < -80
    assert 15 < scores[2] < 100 < scores[3]
    lines = str(explanation).splitlines()
    assert "integer/float mix-up" in lines[2]
    assert "20 ms dropout at 1.00 s" in lines[3]
    assert len(lines) == 7


def test_a_step_in_gain_is_no_filter_and_a_filtered_impulse_is(clean):
    (finding,) = kudio.explain(clean, clean * np.where(np.arange(len(clean)) < 24000, 1, 0.5), SR).findings
    assert finding.message == "level is 6.02 dB lower from 1.50 s to the end"
    impulse = kudio.Signals().impulse(at=0.1)
    (finding,) = kudio.explain(impulse, butterworth(4, 3000, "low")(impulse, SR), SR).findings
    assert (finding.kind, finding.value) == ("filter", pytest.approx(3000, rel=0.1))


def test_another_rate_and_empty_output_are_findings(clean):
    assert kudio.explain(kudio.Audio(clean, SR), kudio.Audio(clean, 8000)).findings[0].kind == "sample_rate"
    assert kudio.explain(clean, clean[:0]).findings[0].value == -len(clean)


def test_a_metric_scores_the_pair_under_every_match(clean):
    for match, metric in (("waveform", "si_sdr"), ("spectrum", "lsd"), ("content", "mcd")):
        noisy = clean + 0.01 * np.random.default_rng(0).standard_normal(len(clean))
        explanation = kudio.explain(clean, noisy, SR, metric=metric, match=match)
        assert explanation.score == pytest.approx(getattr(kudio, metric)(clean, noisy, sr=SR), rel=1e-3)


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"metric": "si_sdr", "match": "spectrum"}, ValueError, "needs the waveform to match"),
        ({"metric": ["snr", "stoi"]}, TypeError, "one name"),
        ({"metric": "stoi"}, kudio.AudioError, "too short"),
    ],
)
def test_a_metric_that_cannot_be_used_is_refused(clean, keywords, error, words):
    with pytest.raises(error, match=words):
        kudio.explain(clean[8000:10000], clean[8000:10000] / 2, SR, **keywords)


def test_broken_output_has_findings_in_place_of_a_score(clean):
    for match in ("waveform", "spectrum"):
        explanation = kudio.explain(clean, clean * np.nan, SR, metric="stoi", match=match)
        assert (explanation.score, explanation.findings[0].kind) == (None, "non_finite")


def test_a_weaker_match_fits_no_waveform_where_the_channels_differ(clean):
    processed = np.stack([-clean, -clean], axis=1)
    assert [finding.kind for finding in kudio.explain(clean, processed, SR, match="spectrum").findings] == [
        "channel_count"
    ]


def test_a_fault_in_very_long_audio_is_found_in_an_excerpt():
    source = np.random.default_rng(0).standard_normal(18_000_000, np.float32) / 10
    broken = source.copy()
    broken[16_000_000:16_000_320] = 0
    assert list(map(str, kudio.explain(source, broken, SR).findings)) == ["20 ms dropout at 1000.00 s"]


def check_odd_pair(folder, seed):
    reference, processed, sr = odd_pair(seed)
    reference, processed = (kudio.Audio(side, sr, time_axis=0) for side in (reference, processed))
    explanation = kudio.explain(reference, processed)
    json.dumps([asdict(finding) for finding in explanation.findings], allow_nan=False)
    assert "nan" not in str(explanation).split()
    if reference.samples.shape != processed.samples.shape:
        assert explanation.findings
    checks = [
        kudio.assert_aligned,
        kudio.assert_same_recording,
        kudio.assert_audio_close,
        lambda _, b: kudio.assert_clean(b),
    ]
    checks += [
        lambda a, b: kudio.assert_si_sdr_at_least(a, b, 20, delay="auto"),
        lambda a, b: kudio.assert_improves(a, a, b, 1),
    ]
    for check in checks:
        with contextlib.suppress(kudio.AudioAssertionError):
            check(reference, processed)
    for method, first, options in (
        ("check", [reference], {"metrics": "snr"}),
        ("check_audio", [], {"mode": ["strict", "lossy"][seed % 2]}),
    ):
        golden = Recorder(folder, method)
        try:
            golden.record(*first, reference, **options)
        except kudio.AudioAssertionError:
            continue
        assert golden.failure(*first, reference, **options) is None
        assert golden.failure(*first, processed, **options) or reference.samples.shape == processed.samples.shape


@pytest.mark.filterwarnings("ignore:.*buffer")
@pytest.mark.parametrize("seed", range(70))
def test_odd_audio_ends_in_a_verdict_and_never_in_a_traceback(tmp_path, seed):
    check_odd_pair(tmp_path, seed)
