"""Duration, pauses, pitch and the ending, of a made-up voice whose right answers are known."""

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

import pytest_kudio as kudio
from pytest_kudio.audio.track import Track
from pytest_kudio.speech.prosody import Prosody
from tests.support.goldens import Recorder

SR = 16000
FILES = 8
STEADY = kudio.Metric("steady", lambda processed, sr: 1.0, needs="nothing")


def syllables(hz, seconds, sr=SR):
    """Six of them on a falling pitch, whose median is `hz`, between two tenths of a second of faint noise."""
    share = np.linspace(0, 1, round(seconds * sr))
    rhythm = share + np.sin(2 * np.pi * share) * np.sin(1000 * seconds) / 12  # Each take has its own.
    phase = 2 * np.pi * np.cumsum(hz * 1.9 ** (0.5 - share)) / sr
    sound = sum(np.sin(order * phase) / order for order in range(1, 8)) * np.abs(np.sin(6 * np.pi * rhythm)) ** 0.7
    sound = np.pad(0.2 * sound, sr // 10)
    return sound + 5e-4 * np.random.default_rng(len(sound)).standard_normal(len(sound))


def takes(seed, hz=200, pace=1):
    scatter = np.exp(np.random.default_rng(seed).normal(0, 0.02, (FILES, 2)))
    return [syllables(hz * pitch, 1.5 * pace * length) for pitch, length in scatter]


def evaluated(clips):
    return kudio.evaluate(None, {"voice": [kudio.Audio(clip, SR) for clip in clips]}, metrics=STEADY)


def with_one(change):
    return [change(clip) if at == 3 else clip for at, clip in enumerate(takes(1))]


def paused(clip):
    return np.insert(
        clip,
        len(clip) // 2 - 800 + np.abs(clip[len(clip) // 2 - 800 :][:1600]).argmin(),
        0.003 * np.random.default_rng(0).standard_normal(SR),
    )


def cut_off(clip):
    return clip[: -round(0.22 * SR)]


@given(st.floats(90, 350), st.floats(0.8, 3), st.sampled_from([8000, 22050, 48000]))
def test_the_figures_are_those_of_the_voice(hz, seconds, sr):
    found = Prosody.of(Track(syllables(hz, seconds, sr)), sr)
    assert found.pitch_hz[1] == pytest.approx(hz, rel=0.03)
    assert found.seconds == pytest.approx(seconds, rel=0.05)


@pytest.mark.parametrize("samples", [np.array([0.0, 1.0]), np.eye(1, SR, 99)[0], kudio.Signals(SR).white_noise(1)])
def test_what_is_no_voice_has_no_pitch(samples):
    assert Prosody.of(Track(samples), SR).pitch_hz == ()


@pytest.fixture(scope="module")
def golden(tmp_path_factory):
    (recorder := Recorder(tmp_path_factory.mktemp("voice"), "check_corpus")).record(
        evaluated(takes(0)), mode="no_worse"
    )
    return recorder


@pytest.mark.parametrize("mode", ["no_worse", "on_average"])
def test_other_takes_pass_with_other_padding_too(golden, mode):
    assert golden.failure(evaluated([np.pad(clip, SR // 8) for clip in takes(1)]), mode=mode) is None


@pytest.mark.parametrize(
    ("clips", "kind", "message"),
    [
        (lambda: takes(1, hz=110), "speaker", r"another speaker, or another pitch: the median is 1\d\d Hz"),
        (lambda: takes(1, pace=1.2), "pace", r"slower than the golden: it takes 1\.[12]\d times"),
        (lambda: takes(1, pace=0.8), "pace", "faster than the golden"),
        (lambda: [soxr.resample(clip, 24000, 22050) for clip in takes(1)], "sample_rate", "played too fast"),
        (lambda: with_one(paused), "pause", r"voice, 3: a pause of 1\.0\d s at 0\.[789]"),
        (lambda: with_one(cut_off), "cut_off", "voice, 3: the ending is cut off"),
        (lambda: with_one(lambda clip: syllables(100, 1.5)), "speaker", "voice, 3: another speaker"),
    ],
)
def test_a_change_fails_by_its_name_alone(golden, clips, kind, message):
    with pytest.raises(kudio.AudioAssertionError, match=message) as failure:
        raise golden.failure(evaluated(clips()), mode="on_average")
    assert [finding.kind for finding in failure.value.result.findings] == [kind]


@pytest.mark.parametrize(("files", "amplitude"), [(FILES, 0.003), (1, 0.02)])
def test_a_faint_tone_in_all_takes_fails_and_so_does_a_loud_one_in_one(golden, files, amplitude):
    clips = takes(1)
    clips[:files] = [clip + amplitude * np.sin(2 * np.pi * 5000 / SR * np.arange(len(clip))) for clip in clips[:files]]
    assert "added tone" in str(golden.failure(evaluated(clips), mode="on_average"))


def test_tolerances_let_a_change_pass_and_are_refused_where_unused(golden):
    changed = evaluated([paused(clip) for clip in takes(1, hz=170, pace=0.8)])
    tolerance = {"duration": 0.3, "pitch": 400, "pause": 1.5}
    assert golden.failure(changed, mode="no_worse", tolerance=tolerance) is None
    with pytest.raises(ValueError, match="duration applies only without a reference, under no_worse"):
        golden.failure(changed, tolerance={"duration": 0.3})


@pytest.mark.parametrize("keep", [False, True])
def test_one_clip_is_held_too(tmp_path, keep):
    golden, keywords = Recorder(tmp_path, keep=keep), {"metrics": STEADY, "mode": "no_worse"}
    golden.record(None, clip := syllables(200, 1.5), SR, **keywords)
    assert golden.failure(None, syllables(220, 1.7), SR, **keywords) is None
    faults = {
        "speaker": syllables(110, 1.5),
        "pace": syllables(200, 2.2),
        "pause": paused(clip),
        "cut_off": cut_off(clip),
    }
    for kind, faulty in faults.items():
        assert kind in [own.kind for own in golden.failure(None, faulty, SR, **keywords).result.findings]


def test_a_golden_without_these_figures_still_passes(tmp_path):
    golden, keywords = Recorder(tmp_path), {"metrics": STEADY, "mode": "no_worse"}
    golden.record(None, syllables(200, 1.5), SR, **keywords)
    golden.store({key: value for key, value in golden.entry.items() if key != "prosody"})
    assert golden.failure(None, syllables(200, 2.2), SR, **keywords) is None


def test_a_denoiser_that_bares_the_pauses_passes(tmp_path):
    golden, keywords, clean = Recorder(tmp_path), {"metrics": STEADY, "mode": "no_worse"}, paused(syllables(200, 1.5))
    golden.record(None, clean + 0.02 * np.random.default_rng(1).standard_normal(len(clean)), SR, **keywords)
    assert golden.failure(None, np.pad(clean, (320, 0)), SR, **keywords) is None


def bright(clips):
    """With a hiss in each syllable, which stands for the consonants."""
    return [clip + 0.2 * clip * np.random.default_rng(0).standard_normal(len(clip)) for clip in clips]


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        (lambda clip: soxr.resample(soxr.resample(clip, SR, 8000), 8000, SR), "filter"),
        (lambda clip: clip + 0.1 * clip.std() * np.random.default_rng(1).standard_normal(len(clip)), "noise"),
        (lambda clip: clip[: -round(0.47 * SR)], "cut_off"),
    ],
)
def test_a_fault_of_all_takes_is_named_alone(tmp_path, change, kind):
    golden = Recorder(tmp_path, "check_corpus")
    golden.record(evaluated(bright(takes(0))), mode="on_average")
    failure = golden.failure(evaluated(map(change, bright(takes(1, pace=1.03)))), mode="on_average")
    assert {finding.kind for finding in failure.result.findings} == {kind}
