import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import pytest_kudio as kudio

from .support.needs import needs
from .support.processors import FILTERS, HEALTHY, WET_REVERB, codec, delayed, fractionally_delayed
from .support.recordings import MUSIC, SPEECH, excerpt

SR = 16000
SIGNALS = kudio.Signals(SR)


@given(st.integers(0, 99), st.integers(-3000, 3000), st.booleans(), st.floats(-5, 5), st.floats(0, 40))
def test_any_delay_sign_and_gain_is_found_in_noise(seed, delay, inverted, log_gain, snr_db):
    source = SIGNALS.pink_noise(1, seed=seed)
    output = SIGNALS.mix(delayed(source, delay), SIGNALS.white_noise(1, seed=seed), snr_db) * 10**log_gain
    found = kudio.find_delay(source, -output if inverted else output)
    assert (found.delay, found.inverted, found.ambiguous) == (delay, inverted, False)


@given(st.floats(-20, 20))
def test_fractions(clean, delay):
    assert kudio.find_delay(clean, fractionally_delayed(clean, delay)).fractional_delay == pytest.approx(
        delay, abs=0.02
    )


def test_text_and_apply(clean, stereo):
    found = kudio.find_delay(clean, -delayed(clean, -32), SR)
    assert str(found) == "leads by 32 samples (2.0 ms), correlation 1.000, polarity inverted"
    first, second = found.apply(stereo, delayed(stereo, -32))
    assert np.array_equal(first, stereo[32:])
    assert np.array_equal(second, first)


def test_a_linear_phase_filter_is_late_by_half_its_length(clean):
    assert kudio.find_delay(clean, signal.lfilter(signal.firwin(101, 0.3), 1, clean)).delay == 50


@pytest.mark.parametrize("kind", ["lowpass", "highpass"])
@pytest.mark.parametrize("window", ["boxcar", "hamming"])
def test_a_linear_phase_filter_has_the_polarity_of_its_passband(clean, kind, window):
    output = signal.lfilter(signal.firwin(65, 0.2, window=window, pass_zero=kind), 1, clean)
    found = [kudio.find_delay(clean, sign * output) for sign in (1, -1)]
    assert [(one.delay, one.inverted) for one in found] == [(32, False), (32, True)]


def test_a_tone_is_settled_by_its_onset_or_is_ambiguous():
    tone = SIGNALS.sine(1000 / 3, 1)
    found = kudio.find_delay(tone, np.r_[np.zeros(128), tone])
    assert (found.delay, found.inverted, found.ambiguous) == (128, False, False)
    steady = SIGNALS.sine(500, 1)
    assert kudio.find_delay(steady, np.roll(steady, 40)).ambiguous
    kudio.assert_aligned(steady, np.roll(steady, 40), delay=40)


def test_a_tight_bound_is_refused_and_not_misread(clean):
    with pytest.raises(kudio.AlignmentError, match=r"128 samples.*max_seconds"):
        kudio.find_delay(clean, delayed(clean, 128), SR, max_seconds=0.007)


def test_long_audio(clean):
    source = np.concatenate([SIGNALS.speech(10, seed=seed) for seed in range(8)])
    assert kudio.find_delay(source, delayed(source, 200_001)).delay == 200_001


def test_a_score_assertion_sees_a_delay_of_whole_periods():
    bar = SIGNALS.speech(0.5)
    for source, delay in ((SIGNALS.sine(500, 2), 128), (np.tile(bar, 8), len(bar))):
        with pytest.raises(kudio.AudioAssertionError, match=f"lags by {delay} samples"):
            kudio.assert_snr_at_least(source, delayed(source, delay), 0, SR)


def test_align(clean):
    with pytest.warns(kudio.PolarityWarning):
        first, second = kudio.align(clean, -delayed(clean, 100))
    assert np.array_equal(first, -second)
    with pytest.raises(kudio.AlignmentError, match="overlap"):
        kudio.align(clean, clean[:12000].copy())
    assert len(kudio.align(clean, clean[:12000].copy(), min_overlap=0)[0]) == 12000
    other = SIGNALS.speech(3, seed=5)
    with pytest.raises(kudio.AlignmentError, match="do not look like the same recording"):
        kudio.align(clean, other)


@needs("ffmpeg")
@pytest.mark.real_audio
@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_processing_is_the_same_take_and_a_planted_flip_is_found(name):
    rng, found = np.random.default_rng([7, *name.encode()]), []
    for clip, sr in zip(SPEECH + MUSIC, [16000, 8000, 22050, 48000, 44100, 16000, 22050, 16000], strict=True):
        source = excerpt(clip, sr, 3, rng)
        output = HEALTHY[name](source, sr)
        kudio.assert_same_recording(source, output, sr)
        healthy, planted = (kudio.find_delay(source, y, sr) for y in (output, -delayed(output, 200)))
        assert not healthy.inverted, clip
        found.append(planted.inverted and abs(planted.delay - healthy.delay - 200) <= 2)
        if name in FILTERS:
            kudio.assert_aligned(source, output, sr)
    assert sum(found) >= 7


@pytest.mark.real_audio
def test_wet_reverb_is_the_same_take():
    source = excerpt(SPEECH[0], SR)
    kudio.assert_same_recording(source, WET_REVERB(source, SR), SR)


@pytest.mark.real_audio
@pytest.mark.parametrize("clip", [*SPEECH, *MUSIC[1:]])
def test_wrong_takes_are_refused(clip):
    source, other = excerpt(clip, SR), excerpt(SPEECH[clip == SPEECH[0]], SR)
    half, other = len(source) // 2, np.resize(other, len(source)) * source.std() / other.std()
    hum = SIGNALS.sine(50, len(source) / SR, amplitude=2.5 * source.std())
    for reference, wrong in (
        (source, source[:half]),
        (source, source[::-1]),
        (source, np.r_[source[:20000], np.zeros(12000), source[32000:]]),
        (source, source[half // 2 :]),
        (source, np.r_[source[:half], 0 * source[half:]]),
        (source, np.r_[source[:half], other[half:]]),
        (source, np.delete(source, slice(half // 2, half))),
        (source + hum, other + hum),
    ):
        with pytest.raises(kudio.AudioAssertionError, match="same recording"):
            kudio.assert_same_recording(reference, wrong.copy(), SR)


@needs("ffmpeg")
@pytest.mark.real_audio
def test_a_real_codec_delay():
    source = excerpt(SPEECH[0], SR)
    assert kudio.find_delay(source, codec("-c:a aac -b:a 64k", "aac", trim=False)(source, SR)).delay == 1024
