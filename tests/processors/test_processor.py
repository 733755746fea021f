import sys
from pathlib import Path

import numpy as np
import pytest

import pytest_kudio as kudio
from pytest_kudio.processors.float_mode import keeping_subnormals
from tests.support import effects
from tests.support.needs import needs

SR = 16000
NOISE = kudio.Signals(SR).white_noise(0.2)
ZAM_DELAY = "/usr/lib/vst3/ZamDelay.vst3"
SOX = ["sox", "-R", "-D", "-t", "s16", "-r", "{sr}", "-c", "{channels}", "-", "-t", "s16", "-"]
needs_zam = needs("pedalboard", *([] if Path(ZAM_DELAY).exists() else ["zam-plugins"]))


def test_the_measurements_take_a_processor():
    kudio.assert_frequency_response(effects.Biquad.processor(hz=2000), SR, {2000: -3.01}, tolerance_db=0.01)
    kudio.assert_dynamics(effects.Compressor.processor(), SR, {-40: -40, 0: -15}, attack_ms=50)
    kudio.assert_resampler(kudio.Processor(lambda sr: lambda block: block[::2]), SR, SR // 2, stopband_db=None)
    kudio.assert_block_invariant(effects.Widener.processor(), NOISE, SR)
    with pytest.raises(AssertionError, match="at block size 512"):
        kudio.assert_block_invariant(effects.Biquad.processor("state lost between blocks"), NOISE, SR)


def test_at_leaves_the_original_alone():
    gain = effects.Gain.processor(gain_db=0)
    assert gain.at(gain_db=20).run(NOISE, SR) == pytest.approx(10 * NOISE)
    assert gain.run(NOISE, SR) == pytest.approx(NOISE)


def test_integer_output_is_scaled_and_work_in_place_harms_nothing():
    def quantise(block):
        block *= 32768
        return block.astype(np.int16)

    given = NOISE.copy()
    assert kudio.Processor(lambda sr: quantise).run(given, SR) == pytest.approx(NOISE, abs=1e-4)
    assert (given == NOISE).all()


def broken_factory(sr):
    raise KeyError("no such preset")


@pytest.mark.parametrize(
    ("make", "channels", "message"),
    [
        (broken_factory, 1, r"make\(\d+\) raised KeyError: 'no such preset'"),
        (lambda sr: None, 1, "must return a function of one block, not NoneType"),
        (lambda sr: lambda block: None, 1, "returned None"),
        (lambda sr: lambda block: "done", 1, "output is no audio"),
        (lambda sr: lambda block: block.T, 2, r"returned shape \(2, \d+\) for a block of shape \(\d+, 2\)"),
        (lambda sr: lambda block: block.ravel(), 2, r"must return \(frames,\) or \(frames, channels\)"),
        (lambda sr: lambda block: block[:, None, None], 1, "returned shape"),
        (lambda sr: lambda block: 0 * block, 1, "silent"),
    ],
)
def test_a_broken_processor_gets_a_clear_error(make, channels, message):
    processor = kudio.Processor(make, channels=channels, rates=[SR])
    with pytest.raises(kudio.AudioError, match=message):
        kudio.datasheet(processor, SR)
    with pytest.raises(kudio.AudioAssertionError, match=message):
        kudio.assert_robust(processor)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: kudio.Processor(3), TypeError, "make is a function"),
        (lambda: kudio.Processor(print, parameters={"q": (2, 1)}), ValueError, "rising order"),
        (lambda: kudio.Processor(print, parameters={"q": []}), ValueError, "list of choices"),
        (lambda: kudio.Processor(print, rates=[48]), ValueError, "whole number of Hz"),
        (lambda: kudio.Processor(print, rates=[]), ValueError, "rates is empty"),
        (lambda: kudio.Processor.from_command(["no-such-effect"]), FileNotFoundError, "'no-such-effect' is not found"),
        (lambda: kudio.Processor.from_command("cat -"), TypeError, "list of arguments"),
        (lambda: kudio.Processor.from_command([sys.executable, "{q}"]), ValueError, "not among its parameters"),
        (lambda: kudio.Processor.from_command([sys.executable], parameters={"q": [1]}), ValueError, "needs a {q}"),
        (lambda: kudio.Processor.from_command([sys.executable], format="wav"), ValueError, "unknown format"),
        (lambda: kudio.datasheet(np.tanh, SR), TypeError, "takes a Processor"),
    ],
)
def test_a_wrong_call_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


@needs("sox")
def test_a_program_gets_its_arguments_as_text_and_pcm_in_its_format():
    swap = kudio.Processor.from_command(
        [*SOX, "vol", "{gain}", "swap"], format="s16le", channels=2, parameters={"gain": (0, 1)}
    )
    stereo = np.stack([NOISE, 0 * NOISE], axis=1)
    assert swap.run(stereo, SR) == pytest.approx(0.5 * stereo[:, ::-1], abs=1e-4)
    with pytest.raises(kudio.AudioError, match=r"ended with status 1: .*vol"):
        swap.at(gain="; echo").run(stereo, SR)


@needs("pedalboard")
def test_pedalboard_effects_are_copied_and_give_pedalboards_own_output():
    import pedalboard

    board = pedalboard.Pedalboard([pedalboard.LadderFilter(cutoff_hz=900), pedalboard.PitchShift(2)])
    processor = kudio.Processor.from_plugin(board, channels=1)
    assert processor.run(NOISE, SR) == pytest.approx(board(NOISE.astype("f4"), SR), abs=1e-5)
    assert kudio.frequency_response(kudio.Processor.from_plugin(board[0]).at(mode="HPF24"), SR, [50])[0, 0] < -60
    assert board[0].mode == pedalboard.LadderFilter.Mode.LPF12
    assert {"p0_cutoff_hz", "p0_mode", "p1_semitones"} <= processor.parameters.keys()
    with pytest.raises(kudio.AudioError, match="did you mean 'p0_drive'"):
        processor.at(p0_driv=2).run(NOISE, SR)


@needs_zam
def test_a_plugin_file_declares_its_knobs_and_not_its_meters():
    delay = kudio.Processor.from_plugin(ZAM_DELAY)
    assert set(delay.parameters) == {
        "invert",
        "time_ms",
        "sync_bpm",
        "lpf_hz",
        "divisor",
        "output_gain_db",
        "dry_wet",
        "feedback",
    }
    assert kudio.datasheet(delay.at(time_ms=200), 48000)["echo time"] == pytest.approx(200, abs=1)
    assert sys.float_info.min / 2 > 0  # The plugin is built with -ffast-math, which would flush subnormals.


@needs_zam
def test_a_loaded_plugin_keeps_its_settings():
    import pedalboard

    with keeping_subnormals():
        loaded = pedalboard.load_plugin(ZAM_DELAY)
    loaded.time_ms = 80
    before, delay = loaded.time_ms, kudio.Processor.from_plugin(loaded)
    assert kudio.datasheet(delay.at(time_ms=200), 48000)["echo time"] == pytest.approx(200, abs=1)
    assert loaded.time_ms == before
    assert kudio.datasheet(delay, 48000)["echo time"] == pytest.approx(before, abs=0.1)


@pytest.mark.parametrize("function", [np.tanh, lambda samples, sr: samples])
def test_a_plain_function_is_shown_how_to_become_a_processor(function):
    with pytest.raises(kudio.AudioError, match="lambda sr: lambda block"):
        kudio.Processor(function).run(np.ones(100), SR)
