"""The null test, silence, time windows, and one buffer on both sides."""

import numpy as np
import pytest
import soundfile

import pytest_kudio as kudio
from pytest_kudio import Audio, AudioAssertionError

SR = 16000


@pytest.fixture
def pcm16(clean):
    return np.round(clean / np.abs(clean).max() * 12000).astype(np.int16)


@pytest.mark.parametrize("limit", [{"atol": 2}, {"atol": 1}, {"steps": 40000}])
def test_a_tolerance_as_wide_as_the_range_is_refused(pcm16, limit):
    with pytest.raises(ValueError, match=r"anything would pass.*steps="):
        kudio.assert_audio_close(pcm16, -pcm16, **limit)
    with pytest.raises(ValueError, match=r"anything would pass.*steps="):
        kudio.assert_block_invariant(lambda: np.flip, pcm16, **limit)


def test_other_tolerances_that_nothing_could_break(clean, pcm16):
    for expected, limit in ((clean, {"atol": 2}), (pcm16.astype(np.int32), {"atol": 1e-4}), (clean, {"rtol": 2})):
        with pytest.raises(ValueError, match=r"would (let silence )?pass"):
            kudio.assert_audio_close(expected, -expected, **limit)
    with pytest.raises(ValueError, match="silence pass"):
        kudio.assert_block_invariant(lambda: np.flip, clean, rtol=1)


def test_floats_on_an_integer_scale_take_a_large_atol(pcm16):
    kudio.assert_audio_close(pcm16 * 1.0, pcm16 + 2.0, atol=2)
    with pytest.raises(AudioAssertionError):
        kudio.assert_audio_close(pcm16 * 1.0, pcm16 + 3.0, atol=2)


@pytest.mark.parametrize("dtype", ["int16", "int32", "uint8"])
def test_steps(dtype):
    expected = np.arange(200).astype(dtype)
    kudio.assert_audio_close(expected, expected + 2, steps=2)
    with pytest.raises(AudioAssertionError, match=r"200 of 200 samples differ.*3 steps"):
        kudio.assert_audio_close(expected, expected + 3, steps=2)
    with pytest.raises(AudioAssertionError, match="1 step;"):
        kudio.assert_audio_close(expected, expected + 1, steps=0)


@pytest.mark.parametrize("options", [{"steps": 2}, {"steps": 2, "atol": 1e-3}, {"steps": -1}])
def test_steps_that_mean_nothing_are_refused(clean, options):
    with pytest.raises(ValueError, match="steps"):
        kudio.assert_audio_close(clean, clean.copy(), **options)


def test_strict_keeps_type_and_layout(stereo):
    kudio.assert_audio_close(stereo.T, stereo.T.copy(), strict=True)
    kudio.assert_audio_close(Audio(stereo.T, SR).between(1, 2), stereo[SR : 2 * SR].T.copy(), strict=True)
    for actual, message in ((stereo.astype("f4"), "is float32.*float64"), (stereo.T.copy(), r"\(2, 48000\).*48000, 2")):
        kudio.assert_audio_close(stereo, actual)
        with pytest.raises(AudioAssertionError, match=message):
            kudio.assert_audio_close(stereo, actual, strict=True)


def test_two_empty_outputs_are_close(clean):
    kudio.assert_audio_close(np.zeros((2, 0)), np.zeros((2, 0)), strict=True)
    for sides in ((clean, clean[:0]), (clean[:0], clean)):
        with pytest.raises(AudioAssertionError, match="empty"):
            kudio.assert_audio_close(*sides)


def test_narrow_values_in_int32_are_not_taken_for_silence(tmp_path, pcm16):
    for samples, below_db in ((pcm16.astype(np.int32), -90), (pcm16.astype(np.int32) << 8, -40)):
        with pytest.raises(AudioAssertionError, match=r"ambiguous.*full scale"):
            kudio.assert_silent(samples, below_db=below_db)
    kudio.assert_silent(np.zeros(100, np.int32))
    kudio.assert_silent(np.tile(np.int32([1, -1]), 50))
    soundfile.write(tmp_path / "a.wav", pcm16.astype(np.int32), SR, "PCM_32")
    kudio.assert_silent(tmp_path / "a.wav")  # a file states its full scale


def test_a_window_keeps_the_whole_clips_clock(clean):
    output = np.r_[clean[: 2 * SR], np.zeros(SR)]
    whole = Audio(output, SR)
    assert len(whole.samples) == 3 * SR
    assert np.array_equal(whole.between(0.5, 2).between(0.5, 1).samples, output[SR : SR + SR // 2])
    assert whole.between(0.5, 2).between(0.5, 1).origin == SR
    kudio.assert_silent(whole.between(2))

    output[40000] = 0.5
    with pytest.raises(AudioAssertionError, match=r"from 2\.50 s"):
        kudio.assert_silent(whole.between(2))
    with pytest.raises(AudioAssertionError, match=r"sample 40000 \(2\.50 s\)"):
        kudio.assert_audio_close(np.zeros(SR), whole.between(2, 3))
    output[40000] = np.nan
    with pytest.raises(AudioAssertionError, match=r"NaN.*from 2\.50 s"):
        kudio.assert_silent(whole.between(2))


@pytest.mark.parametrize("times", [(3,), (2, 4), (2, 1), (-1, 1), (16000, 32000), (np.nan, 1), (0, np.inf)])
def test_a_window_outside_the_clip_is_refused(clean, times):
    with pytest.raises(ValueError, match="seconds"):
        Audio(clean, SR).between(*times)


@pytest.mark.parametrize(
    "check",
    [
        kudio.assert_audio_close,
        kudio.assert_aligned,
        kudio.si_sdr,
        kudio.align,
        kudio.explain,
        lambda x, y, sr: kudio.assert_snr_at_least(x, y, 60, sr),
        lambda x, y, sr: kudio.assert_improves(x, x + 0.01 * np.sin(np.arange(len(x))), y, 3, sr),
    ],
)
def test_a_processor_that_overwrites_its_input_passes_with_one_warning(clean, check):
    def in_place(samples):
        samples *= 0.5
        return samples[:]

    samples = clean.copy()
    with pytest.warns(kudio.KudioWarning, match="one buffer.*overwrites its input") as caught:
        check(samples, in_place(samples), SR)
    assert [warning.filename for warning in caught] == [__file__]


def test_what_only_looks_like_one_buffer_does_not_warn(tmp_path, clean):
    both = np.stack([clean, clean], axis=1)
    soundfile.write(tmp_path / "a.wav", clean, SR)
    for sides in ((both[:, 0], both[:, 1]), (both, both[:, ::-1]), (tmp_path / "a.wav",) * 2):
        kudio.assert_audio_close(*sides)
