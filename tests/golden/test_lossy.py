"""`lossy` fails on changes that no detector was written for, with no old output at hand, and `reruns=` tightens it."""

import json

import numpy as np
import pedalboard
import pytest
import soxr
from scipy import signal

import pytest_kudio as kudio
from pytest_kudio import AudioAssertionError

from ..support.goldens import Recorder
from ..support.processors import butterworth, delayed, effect
from ..support.project import UPDATE
from ..support.recordings import MUSIC, SPEECH, excerpt

pytestmark = pytest.mark.real_audio
SR = 16000
LOSSY = {"mode": "lossy"}
TIMES = np.arange(3 * SR) / SR


def clip(name=SPEECH[1], stereo=False):
    samples = excerpt(name, SR, 3.0, stereo=stereo)
    samples -= samples.mean(axis=0)
    return 0.5 * samples / np.abs(samples).max()


def noise(seed, like):
    return np.random.default_rng(seed).standard_normal(like.shape) * like.std()


def rephased(samples, seed):
    """A chaotic system: the same spectrum in another phase, under a little noise."""
    turned = signal.hilbert(samples, axis=0) * np.exp(2j * np.pi * np.random.default_rng(seed).random())
    return turned.real + 0.003 * noise(seed, samples)


def findings(tmp_path, old, new, reference=None, **keywords):
    golden = Recorder(tmp_path)
    golden.record(reference, old, SR, **LOSSY | keywords)
    failure = golden.failure(reference, new, SR, **LOSSY | keywords)
    assert failure is None or "broke off" not in str(failure)
    return failure.result.findings if failure else ()


def kinds(found):
    return [finding.kind for finding in found]


EFFECTS = {
    "tremolo": lambda x: x * (0.8 + 0.2 * np.sin(2 * np.pi * 12 * TIMES)),
    "echo": lambda x: x + 10 ** (-15 / 20) * delayed(x, round(0.15 * SR)),
    "overdrive": lambda x: np.tanh(4 * x),
    "compressor": lambda x: effect(pedalboard.Compressor, threshold_db=-20, ratio=3)(x, SR),
}


@pytest.mark.parametrize("name", [SPEECH[1], SPEECH[2], MUSIC[2]])
@pytest.mark.parametrize("how", EFFECTS)
def test_an_effect_at_equal_level_fails_and_is_not_called_noise_or_a_filter(tmp_path, name, how):
    old = clip(name)
    new = EFFECTS[how](old)
    found = findings(tmp_path, old, new * old.std() / new.std())
    assert "distance" in kinds(found) and not {"noise", "tone", "filter"} & set(kinds(found))


def masked(noisy, frames_late):
    """A Wiener filter."""
    spectra = signal.stft(noisy, nperseg=512)[2]
    powers = np.abs(spectra) ** 2
    mask = np.maximum(1 - 4 * np.quantile(powers, 0.2, axis=1, keepdims=True) / powers, 0.1)
    return signal.istft(spectra * np.roll(mask, frames_late, axis=1), nperseg=512)[1][: len(noisy)]


@pytest.mark.parametrize("name", SPEECH)
def test_a_denoisers_mask_may_not_come_one_frame_late(tmp_path, name):
    noisy = clip(name) + 0.3 * noise(0, clip(name))
    old, new = masked(noisy, 0), masked(noisy, 1)
    assert findings(tmp_path, old, new * old.std() / new.std())


BETWEEN_CHANNELS = {
    "inverted": lambda x: x * [1, -1],
    "2 ms late": lambda x: np.stack([x[:, 0], delayed(x[:, 1], SR // 500)], axis=1),
    "3 samples late": lambda x: np.stack([x[:, 0], delayed(x[:, 1], 3)], axis=1),
    "swapped": lambda x: x[:, ::-1],
    "mixed": lambda x: x @ [[0.7, 0.3], [0.3, 0.7]],
}


@pytest.mark.parametrize("check", ["alone", "spectrum", "check_audio"])
@pytest.mark.parametrize("how", BETWEEN_CHANNELS)
def test_a_change_between_nearly_equal_channels_fails(tmp_path, how, check):
    middle, side = clip(), clip(MUSIC[2])
    stereo = middle[:, None] + 0.05 * middle.std() / side.std() * side[:, None] * [1, -1]
    given, keywords = {"alone": ((None,), {}), "spectrum": ((stereo,), {"match": "spectrum"})}.get(check, ((), {}))
    golden = Recorder(tmp_path, "check" if given else check)
    golden.record(*given, 0.9 * stereo, SR, **LOSSY, **keywords)
    assert not golden.failure(*given, 0.9 * stereo + 0.001 * noise(0, stereo), SR, **LOSSY, **keywords)
    assert golden.fails(*given, 0.9 * BETWEEN_CHANNELS[how](stereo), SR, **LOSSY, **keywords)


@pytest.mark.parametrize(("how", "kind"), [("inverted", "polarity"), ("swapped", "channel_swap")])
def test_a_change_between_channels_is_named_in_another_phase(tmp_path, how, kind):
    stereo = np.stack([clip(), 0.8 * clip() + 0.1 * clip(MUSIC[2])], axis=1)
    assert findings(tmp_path, stereo, BETWEEN_CHANNELS[how](rephased(stereo, 1)))[0].kind == kind


def synthesizer(seed, hz=220.0, cents=0.0, vibrato_hz=5.0):
    turns = np.cumsum(hz * 2 ** ((cents + 30 * np.sin(2 * np.pi * vibrato_hz * TIMES)) / 1200)) / SR
    phases = np.random.default_rng(seed).random(12)
    return 0.15 * sum(np.sin(2 * np.pi * (n * turns + phase)) / n for n, phase in enumerate(phases, 1))


@pytest.mark.parametrize("hz", [55, 82.4, 220, 523])
def test_a_synthesizer_may_draw_other_phases_but_keeps_its_vibrato(tmp_path, hz):
    golden = Recorder(tmp_path)
    golden.record(None, synthesizer(0, hz), SR, **LOSSY)
    assert [str(own) for seed in range(1, 5) if (own := golden.failure(None, synthesizer(seed, hz), SR, **LOSSY))] == []
    assert hz < 100 or golden.fails(None, synthesizer(1, hz, vibrato_hz=10), SR, **LOSSY)


@pytest.mark.parametrize("mode", ["strict", "lossy", "no_worse"])
@pytest.mark.parametrize("cents", [-20, 10])
def test_every_mode_names_a_shift_of_pitch(tmp_path, mode, cents):
    metrics = [kudio.Metric("one", lambda processed, sr: 1.0, needs="nothing")]
    found = findings(tmp_path, synthesizer(0), synthesizer(1, cents=cents), mode=mode, metrics=metrics)
    assert found[0].kind == "pitch" and found[0].value == pytest.approx(cents, abs=3)


@pytest.mark.parametrize("cents", [-70, -10, 30])
@pytest.mark.parametrize("name", [SPEECH[1], MUSIC[1]])
def test_a_recording_that_is_off_pitch_fails_unless_the_tolerance_allows_it(tmp_path, name, cents):
    old = clip(name)
    new = np.resize(soxr.resample(np.r_[old, old], SR * 2 ** (cents / 1200), SR), len(old))
    (pitch,) = [own for own in findings(tmp_path, old, new) if own.kind == "pitch"]
    assert pitch.value == pytest.approx(cents, abs=3)
    assert "pitch" not in kinds(findings(tmp_path, old, new, tolerance={"pitch": 80}))


def test_a_latency_of_five_milliseconds_fails_and_is_named(tmp_path):
    old = clip()
    found = findings(tmp_path, old, delayed(rephased(old, 1), 80))
    assert found[0].kind == "delay" and found[0].value == pytest.approx(80, abs=20)


def test_a_change_of_length_hides_nothing_else(tmp_path):
    old = clip()
    assert kinds(findings(tmp_path, old, np.r_[np.zeros(400), old]))[:2] == ["delay", "length"]
    longer = np.r_[old, old[:800]]
    assert {"length", "noise"} <= set(kinds(findings(tmp_path, old, longer + 0.1 * noise(0, longer))))


def test_a_failure_says_how_far_and_where_and_calls_no_short_loss_a_filter(tmp_path):
    old = clip(SPEECH[0]) + 0.1 * noise(0, clip())
    new = np.where((TIMES > 1) & (TIMES < 1.75), butterworth(8, 2000, "low", zero_phase=True)(old, SR), old)
    first, *others = findings(tmp_path, old, new)
    assert first.kind == "distance" and "filter" not in kinds(others)
    assert "(the limit is " in first.message and "dB lower between" in first.message and "8 kHz" in first.message
    assert (first.start, first.end) == pytest.approx((1, 1.75), abs=0.2)


@pytest.mark.parametrize("mode", ["strict", "lossy"])
def test_clipping_hides_no_dropout(tmp_path, mode):
    old = clip(MUSIC[1])
    new = np.clip(old, -0.25, 0.25)
    new[SR : SR + 800] = 0
    assert {"clipping", "dropout"} <= set(kinds(findings(tmp_path, old, new, mode=mode)))


@pytest.mark.parametrize("mode", ["strict", "lossy"])
@pytest.mark.parametrize("start", [8400, 19200])
def test_a_dropout_gains_no_click_at_its_own_edge(tmp_path, mode, start):
    source = clip(SPEECH[0])[:24000]
    old = source + 0.03 * noise(0, source)
    new = old.copy()
    new[start : start + 640] = 0
    found = kinds(findings(tmp_path, old, new, source, mode=mode))
    assert found[0] == "dropout" and "click" not in found


def test_a_fault_in_a_long_clip_is_found_and_recorded_as_in_a_fresh_recording(tmp_path):
    old = np.resize(clip()[:-77], 40 * SR)
    at = 7 * (3 * SR - 77) + int(np.abs(clip()).argmax())
    new = old.copy()
    new[at : at + 480] = 0
    (finding,) = findings(tmp_path, old, new)
    assert finding.kind == "dropout" and finding.start == pytest.approx(at / SR, abs=0.002)
    golden = Recorder(tmp_path)
    golden.record(None, new, SR, **LOSSY)
    assert not golden.failure(None, new + 0.002 * noise(0, new), SR, **LOSSY)


def test_a_dc_offset_is_named_when_it_alone_fails_and_reruns_can_allow_it(tmp_path):
    hiss = [0.1 * np.random.default_rng(seed).standard_normal(3 * SR) for seed in range(3)]
    assert kinds(findings(tmp_path, hiss[0], hiss[1] + 0.005)) == ["dc_offset"]
    assert findings(tmp_path, hiss[0], hiss[1] + 0.005, reruns=[hiss[2] - 0.005]) == ()


# Reruns


def arguments(method, output):
    if method == "check_corpus":
        return (kudio.evaluate(None, {"system": [kudio.Audio(output, SR)]}, jobs=1),)
    return (None, output, SR) if method == "check" else (output, SR)


@pytest.mark.parametrize("method", ["check", "check_audio", "check_corpus"])
def test_reruns_are_called_only_when_recording_and_tighten_the_limits(tmp_path, method):
    golden, source, seeds = Recorder(tmp_path, method), clip(), []

    def rerun():
        seeds.append(len(seeds) + 1)
        output = rephased(source, seeds[-1])
        return arguments(method, output)[0] if method == "check_corpus" else output

    def check(output, **keywords):
        return golden.failure(*arguments(method, output), **LOSSY, **keywords)

    slight = effect(pedalboard.PeakFilter, cutoff_frequency_hz=1500, gain_db=1.5)(rephased(source, 50), SR)
    golden.record(*arguments(method, rephased(source, 0)), **LOSSY)
    assert not check(slight, reruns=rerun) and not seeds
    assert "limits from reruns: level" in golden.record(*arguments(method, rephased(source, 0)), reruns=rerun, **LOSSY)
    assert len(seeds) == 8 and not check(rephased(source, 99), reruns=rerun)
    assert "the limit from reruns is" in str(check(slight, reruns=rerun)) and len(seeds) == 8
    assert golden.record(*arguments(method, rephased(source, 98)), reruns=rerun, **LOSSY) == ""


def _muted(samples):
    loudest = int(np.abs(samples).argmax())
    return samples * (np.abs(np.arange(len(samples)) - loudest) > SR // 200)


@pytest.mark.parametrize(
    ("broken", "spoil", "words"),
    [
        (3, lambda samples: 0.7 * samples, "rerun 3 is unlike the others: the level is 3.1 dB"),
        (0, lambda samples: 0.7 * samples, "the output is unlike its reruns: the level is 3.1 dB"),
        (2, _muted, "rerun 2 is unlike the others: it alone has a new dropout"),
    ],
)
def test_one_broken_run_is_refused_and_widens_no_limit(tmp_path, broken, spoil, words):
    speech = kudio.Signals(SR).speech(2)
    runs = [speech + kudio.Signals(SR).white_noise(2, rms=1e-6, seed=seed) for seed in range(5)]
    runs[broken] = spoil(runs[broken])
    golden = Recorder(tmp_path)
    with pytest.raises(AudioAssertionError, match=words):
        golden.record(None, runs[0], SR, reruns=runs[1:], **LOSSY)
    assert not golden.file.exists()


def test_reruns_widen_the_limits_of_a_wild_system_whose_failure_asked_for_them(tmp_path):
    golden, source = Recorder(tmp_path), clip()
    runs = [10 ** (db / 20) * (source + hiss * noise(0, source)) for db, hiss in ((0, 0.01), (1.3, 0.01), (-1, 0.012))]
    golden.record(source, runs[0], SR, metrics="lsd", **LOSSY)
    assert "pass reruns=" in str(golden.failure(source, runs[1], SR, metrics="lsd", **LOSSY))
    assert "pass reruns=" not in str(golden.failure(source, 3 * runs[1], SR, metrics="lsd", **LOSSY))
    golden.record(source, runs[0], SR, metrics="lsd", reruns=runs[1:], **LOSSY)
    assert not any(golden.failure(source, run, SR, metrics="lsd", **LOSSY) for run in runs)
    runs[1][SR : SR + 400] = 0
    assert "dropout" in str(golden.failure(source, runs[1], SR, metrics="lsd", **LOSSY))


def test_a_function_may_write_every_run_into_one_buffer(tmp_path):
    golden, source, seeds = Recorder(tmp_path, "check_audio"), clip(), iter(range(9))
    buffer = np.empty_like(source)

    def run():
        buffer[:] = rephased(source, next(seeds))
        return buffer

    golden.record(run(), SR, reruns=run, **LOSSY)
    assert not golden.failure(rephased(source, 0), SR, mode="exact")


@pytest.mark.parametrize(
    ("error", "words", "keywords"),
    [
        (ValueError, "the mode is 'strict'", {"reruns": [TIMES]}),
        (ValueError, "is empty", {"reruns": [], **LOSSY}),
        (TypeError, "a list of outputs", {"reruns": TIMES, **LOSSY}),
        (AudioAssertionError, "a rerun has 100 samples", {"reruns": [TIMES[:100]], **LOSSY}),
        (AudioAssertionError, "a rerun is silent", {"reruns": [0 * TIMES], **LOSSY}),
        (AudioAssertionError, "a rerun .*NaN", {"reruns": lambda: np.nan * TIMES, **LOSSY}),
    ],
)
def test_reruns_that_cannot_serve_are_refused_and_nothing_is_recorded(tmp_path, error, words, keywords):
    with pytest.raises(error, match=words):
        Recorder(tmp_path).record(None, clip(), SR, **keywords)
    assert not list(tmp_path.rglob("*.json"))


def test_a_pytest_run_prints_the_limits_and_stores_them_in_a_small_file(pytester):
    pytester.makepyfile(
        """
        import numpy as np, pytest

        @pytest.mark.parametrize("channels", [1, 2])
        def test_vocoder(kudio_golden, kudio_signals, channels):
            speech, rng = kudio_signals.speech(4, 48000, channels=channels), np.random.default_rng(0)
            def run():
                return speech + 1e-3 * rng.standard_normal(speech.shape)
            kudio_golden.check(speech, run(), 48000, mode="lossy", reruns=run)
        """
    )
    pytester.runpytest_inprocess(UPDATE).stdout.fnmatch_lines(["*limits from reruns: level*"])
    pytester.runpytest_inprocess().assert_outcomes(passed=2)
    mono, stereo = sorted(pytester.path.rglob("__kudio__/**/*.json"), key=lambda path: path.stat().st_size)
    assert mono.stat().st_size <= 6000 and stereo.stat().st_size <= 12000
    assert "width" in json.loads(stereo.read_text())["limits"]


# The guards of the modes that have a bar


def corpus_of(outputs, clean):
    return kudio.evaluate(kudio.Corpus(clean, sr=SR), {"model": outputs}, metrics=[ANY_SCORE], jobs=1)


ANY_SCORE = kudio.Metric("blind", lambda reference, processed, sr: 1.0)


@pytest.mark.parametrize("mode", ["no_worse", "on_average"])
def test_a_lost_band_and_a_new_tone_fail_whatever_the_metrics_and_less_noise_passes(tmp_path, mode):
    golden, low = Recorder(tmp_path, "check_corpus"), butterworth(12, 3500, "low", zero_phase=True)
    clean = [clip(SPEECH[0]), low(clip(SPEECH[1]), SR)]
    outputs = [own + 0.05 * noise(1, own) for own in clean]
    golden.record(corpus_of(outputs, clean), mode=mode)
    assert not golden.failure(corpus_of([own + 0.001 * noise(2, own) for own in clean], clean), mode=mode)
    (lost,) = golden.failure(corpus_of([low(own, SR) for own in outputs], clean), mode=mode).result.findings
    assert lost.kind == "filter" and "is lost" in lost.message
    whining = [own + 0.15 * own.std() * np.sin(2 * np.pi * 6000 * TIMES) for own in outputs]
    assert set(kinds(golden.failure(corpus_of(whining, clean), mode=mode).result.findings)) == {"tone"}
    offset = [own + 0.15 * own.std() for own in outputs]
    assert set(kinds(golden.failure(corpus_of(offset, clean), mode=mode).result.findings)) == {"dc_offset"}


def test_a_tone_of_the_reference_may_come_back(tmp_path):
    golden, speech = Recorder(tmp_path), clip()
    clean = speech + 0.15 * speech.std() * np.sin(2 * np.pi * 6000 * TIMES)
    keywords = {"mode": "no_worse", "metrics": [ANY_SCORE]}
    golden.record(clean, speech, SR, **keywords)
    assert not golden.failure(clean, 0.99 * clean, SR, **keywords)
    assert golden.fails(clean, butterworth(12, 2000, "low", zero_phase=True)(speech, SR), SR, **keywords)


@pytest.mark.parametrize("hiss", [0, 0.01])
def test_the_steps_at_the_ends_of_an_excerpt_are_no_band_that_can_be_lost(tmp_path, hiss):
    golden, whole = Recorder(tmp_path, "check_corpus"), butterworth(24, 3000, "low", zero_phase=True)(clip(), SR)
    clean = whole[np.argmax(whole[:SR]) : 2 * SR + np.argmax(whole[2 * SR :])]
    golden.record(corpus_of([clean + hiss * noise(1, clean)], [clean]), mode="no_worse")
    faded = clean * signal.windows.tukey(len(clean), 0.002)
    assert not golden.failure(corpus_of([faded], [clean]), mode="no_worse")
