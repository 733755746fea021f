"""Every number and flag of every call is honoured or refused, and every recorded figure has its direction."""

import inspect
from functools import partial

import numpy as np
import pytest
import soxr

import pytest_kudio as kudio

from ..support.bench import compressor, decaying_noise, failure, static_curve

SR = 8000
SIGNALS = kudio.Signals(SR)
SINE, SPEECH = SIGNALS.sine(997, 0.5), SIGNALS.speech(2)
NOISE = SIGNALS.white_noise(2, rms=0.001)
PCM = np.round(SINE * 32767).astype("i2")
SOURCES = np.array([SPEECH, SIGNALS.speech(2, seed=1)])
TAIL = decaying_noise(1, SR, 2)
HALVE = partial(soxr.resample, in_rate=SR, out_rate=SR // 2)
CURVE = {level: static_curve(level) for level in (-40, 0)}

# Calls that pass, with a whole number for each numeric argument.
CALLS = [
    partial(kudio.assert_audio_close, SINE, SINE.copy(), sr=SR, atol=0, rtol=0, strict=True),
    partial(kudio.assert_audio_close, PCM, PCM + 2, steps=2),
    partial(kudio.assert_silent, NOISE, sr=SR, below_db=-30),
    partial(kudio.assert_differs, SINE, -SINE, sr=SR),
    partial(kudio.assert_length, SINE, np.r_[SINE, SINE, 0], ratio=2, tolerance=1),
    partial(kudio.assert_block_invariant, lambda: np.copy, SINE, sr=SR, latency=64, atol=0, rtol=0),
    partial(kudio.assert_block_invariant, lambda: np.copy, PCM, block_sizes=[64], steps=1),
    partial(kudio.assert_level, SINE, sr=SR, peak=-7, true_peak=-7, rms=-7, tolerance_db=2),
    partial(kudio.assert_loudness, SINE, lufs=-10, sr=SR, tolerance=2, max_true_peak=-1),
    partial(kudio.assert_tone, SINE, frequency=997, sr=SR, cents=2, max_thd_db=-80, max_thd_n_db=-80, max_alias_db=-80),
    partial(kudio.assert_decay, TAIL, seconds=1, sr=SR, band=2000),
    partial(kudio.assert_dynamics, compressor(SR, 10, 100), sr=SR, curve=CURVE, tolerance_db=1, attack_ms=10),
    partial(kudio.assert_dynamics, compressor(SR, 10, 100), SR, CURVE, release_ms=100),
    partial(kudio.assert_frequency_response, HALVE, sr=SR, expected={100: 0}, tolerance_db=1, output_sr=SR // 2),
    partial(kudio.assert_frequency_response, np.copy, SR, phase_degrees={100: 0}, group_delay_ms={100: (-1, 1)}),
    partial(kudio.assert_frequency_response, np.copy, SR, {100: 0}, inputs=(1, 0), mix=(1, 1)),
    partial(kudio.assert_resampler, HALVE, sr=SR, output_sr=SR // 2, passband=(1500, 1), stopband_db=80, min_snr=80),
    partial(
        kudio.assert_resampler, HALVE, SR, SR // 2, stopband_db=80, latency=0, length_tolerance=1, stopband_hz=2500
    ),
    partial(kudio.assert_score, SPEECH, SPEECH + NOISE, sr=SR, metric="snr", at_least=10, at_most=90),
    partial(kudio.assert_snr_at_least, SPEECH, SPEECH + NOISE, minimum=10, sr=SR),
    partial(kudio.assert_si_sdr_at_least, SPEECH, SPEECH + NOISE, minimum=10, sr=SR),
    partial(kudio.assert_improves, SPEECH, SPEECH + 9 * NOISE, SPEECH + NOISE, by=10, sr=SR, metric="snr"),
    partial(kudio.assert_separation, SOURCES, SOURCES + NOISE, minimum=10, sr=SR, permute=True, scaling=True),
    partial(kudio.assert_separation, SOURCES, NOISE - SOURCES, 10, metric="si_sdr", mixture=None, any_polarity=True),
    partial(kudio.frequency_response, HALVE, sr=SR, frequencies=[100], output_sr=SR // 2),
    partial(kudio.frequency_response, np.copy, SR, [100], figure="gain_db", inputs=(1, 0), mix=(1, 1)),
    partial(kudio.dynamics, np.tanh, sr=SR, levels=[-20]),
    partial(kudio.decay_time, TAIL, sr=SR, band=2000),
    *(partial(measure, SINE, sr=SR) for measure in (kudio.tone, kudio.level, kudio.loudness, kudio.true_peak)),
]
each_call = pytest.mark.parametrize("call", CALLS, ids=lambda call: call.func.__name__)


def converted(value, convert):
    """With `convert` applied to each whole number in it."""
    if isinstance(value, dict):
        return {convert(key): item for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(map(convert, value))
    return convert(value) if type(value) is int else value


def test_the_calls_cover_every_keyword():
    for function in {call.func for call in CALLS}:
        given = {name for call in CALLS if call.func is function for name in call.keywords}
        parameters = inspect.signature(function).parameters.values()
        assert {each.name for each in parameters if each.default is not each.empty} - given <= {"flush"}


@each_call
@pytest.mark.parametrize("convert", [float, np.int16, np.float32])
def test_a_whole_number_may_have_any_type(call, convert):
    np.testing.assert_equal(call(**{name: converted(value, convert) for name, value in call.keywords.items()}), call())


@each_call
@pytest.mark.parametrize("wrong", [np.nan, "1", 1j])
def test_what_is_no_number_is_refused(call, wrong):
    for name, value in call.keywords.items():
        changed = wrong if isinstance(value, (bool, str)) else converted(value, lambda _: wrong)
        if changed is not value:
            with pytest.raises((TypeError, ValueError)) as caught:
                call(**{name: changed})
            assert not isinstance(caught.value, kudio.AudioAssertionError), name


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (partial(kudio.assert_level, SINE, SR, peak=(None, -1), tolerance_db=2), "tolerance_db applies"),
        (partial(kudio.assert_dynamics, np.copy, SR, {0: (-1, 1)}, tolerance_db=2), "tolerance_db applies"),
        (partial(kudio.assert_frequency_response, np.copy, SR, {9: (-1, 1)}, tolerance_db=2), "tolerance_db applies"),
        (partial(kudio.assert_resampler, np.copy, SR, 2 * SR, stopband_db=60, stopband_hz=5000), "lies between"),
        (partial(kudio.assert_pesq_at_least, SPEECH, SPEECH, 1, SR, mode="wb", pesq_mode="nb"), "one option"),
        (partial(kudio.assert_separation, SOURCES, SOURCES, 1, mixture=SPEECH), "si_sdri"),
        (partial(kudio.assert_separation, SOURCES, SOURCES, 1, any_polarity=True, inverted=True), "pass one"),
        (partial(kudio.assert_block_invariant, lambda: np.copy, SINE, latency=0.5), "whole number"),
        (partial(kudio.assert_block_invariant, lambda: np.copy, SINE, flush=False), "flush is a function"),
    ],
)
def test_a_keyword_that_could_not_be_honoured_is_refused(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()


def test_half_a_sample_of_tolerance_allows_no_whole_one():
    failure(kudio.assert_length, SINE, SINE[1:], tolerance=0.5)


def test_a_ceiling_is_better_lower_and_a_target_has_no_better_side():
    def directions(*arguments, **keywords):
        return {score.metric: score.direction for score in failure(*arguments, **keywords)[0].scores}

    assert directions(kudio.assert_loudness, SINE, -23, SR, max_true_peak=-1) == {"loudness": "", "true_peak": "lower"}
    levels = directions(kudio.assert_level, SINE, SR, peak=0, true_peak=(None, -1), rms=(-20, None))
    assert levels == {"peak": "", "true_peak": "lower", "rms": "higher"}
    assert directions(kudio.assert_tone, SINE, 440, SR, max_thd_db=-60) == {"frequency": "", "thd_db": "lower"}
    assert directions(kudio.assert_decay, TAIL, 3, SR) == {"decay_time": ""}
    resampler = directions(kudio.assert_resampler, HALVE, SR, SR // 2, passband=(1500, 1), min_snr=170, stopband_db=60)
    assert resampler == {"latency": "", "passband_db": "", "snr": "higher", "stopband_db": "lower"}
