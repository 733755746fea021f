"""`check_processor`, `datasheet` and `assert_robust` on real effects, on formulas and on planted bugs.

Name the parts to run: knobs, truth, planted, correct, zam, pedalboard or speed. Without names, all run.
"""

import sys
import time
from pathlib import Path

import pedalboard

import pytest_kudio as kudio
from pytest_kudio.processors.robust import CHECKS
from tests.support import effects

SR = 48000
BOARD = (
    "Bitcrush BrickwallLimiter Chorus Clipping Compressor Delay Distortion Gain GSMFullRateCompressor HighShelfFilter "
    "HighpassFilter Invert LadderFilter Limiter LowShelfFilter LowpassFilter MP3Compressor NoiseGate PeakFilter Phaser "
    "PitchShift Resample Reverb"
)


def failure(check, *arguments, **keywords):
    try:
        check(*arguments, **keywords)
    except kudio.AudioAssertionError as error:
        return error
    return None


def planted():
    found = repeated = 0
    for check, effect, bug in effects.PLANTED:
        processor = effect.processor(bug)
        error = failure(kudio.assert_robust, processor, **{name: name == check for name in CHECKS})
        if error is None:
            print("missed:", check, effect.__name__, bug)
            continue
        again = failure(
            eval, effects.printed_call(error), {"assert_robust": kudio.assert_robust, "processor": processor}
        )
        found, repeated = found + 1, repeated + bool(again and again.result.findings[0].value == check)
    print(f"{found} of {len(effects.PLANTED)} planted bugs found by their own check, {repeated} repeat as printed")


def correct():
    errors = {name: failure(kudio.assert_robust, processor) for name, processor in effects.CORRECT.items()}
    print(*(f"false alarm, {name}: {error}" for name, error in errors.items() if error), sep="\n")
    print(f"{sum(not error for error in errors.values())} of {len(errors)} correct processors pass")


def survey(processors):
    for name, processor in processors:
        start, error = time.perf_counter(), failure(kudio.assert_robust, processor)
        print(
            f"{name} ({time.perf_counter() - start:.0f} s)",
            *(error.result.findings if error else ["passes"]),
            sep="\n  ",
            flush=True,
        )


def zam():
    survey((path.stem, kudio.Processor.from_plugin(path)) for path in sorted(Path("/usr/lib/vst3").glob("Za*.vst3")))


def board():
    survey((name, kudio.Processor.from_plugin(getattr(pedalboard, name)())) for name in BOARD.split())


if __name__ == "__main__":
    PARTS = {"planted": planted, "correct": correct, "zam": zam, "pedalboard": board}
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
