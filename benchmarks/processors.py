"""`check_processor`, `datasheet` and `assert_robust` on real effects, on formulas and on planted bugs.

Name the parts to run: knobs, float32, truth, planted, correct, zam, board or speed. Without names, all run.
"""

import math
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import pedalboard

import pytest_kudio as kudio
from pytest_kudio.golden.checks.processor import check_processor
from pytest_kudio.golden.record.kept import KeptOutputs
from pytest_kudio.golden.record.reruns import Reruns
from pytest_kudio.golden.settings import Settings
from pytest_kudio.golden.store.format import parse, serialise
from pytest_kudio.processors.figures import figure_of
from pytest_kudio.processors.robust import CHECKS
from tests.support import effects
from tests.support.formulas import known_figures, relative_error
from tests.support.knobs import KNOBS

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


def golden(entry, processor):
    """What `check_processor` makes of it, with no kept output."""
    return check_processor(entry, processor, SR, Settings(), KeptOutputs(), Reruns())


def verdict(entry, processor):
    return golden(entry, processor).verdict()


def recorded(processor):
    return parse(serialise("test", "default", golden(None, processor).update().entry), "")[2]


def in_float32(processor):
    """The input and the output are rounded."""

    def make(sr):
        instance = processor.start(sr)
        return lambda block: instance.play(block.astype("f4")).astype("f4")

    return kudio.Processor(make, channels=processor.channels)


def knobs():
    counts = Counter()
    for index, (name, make, knob, old, new, words) in enumerate(KNOBS):
        half, entry = ("tuning", "unseen")[index % 2], recorded(make(**{knob: old}))
        result = verdict(entry, make(**{knob: new})).result
        lead = result.findings[0] if result.findings else None
        is_named = bool(lead and lead.kind == "figure" and figure_of(lead.value).word in words.split())
        is_alarm = bool(golden(entry, make(**{knob: old})).failure)
        counts.update({(half, "knobs"): 1, (half, "fail"): not result.passed, (half, "named"): is_named})
        counts[half, "rerun alarms"] += is_alarm
        print(half, name, "ok" if is_named else "MISNAMED", lead, "RERUN ALARM" * is_alarm, flush=True)
    print(dict(counts))


def float32():
    names = [name for name, own in effects.CORRECT.items() if golden(recorded(own), in_float32(own)).failure]
    print(f"float32 raises an alarm on {len(names)} of {len(effects.CORRECT)}: {names}")


def truth():
    errors = defaultdict(list)
    for seed, sr in enumerate((48000, 44100, 16000, 48000, 22050, 96000), 1):
        for processor, truths in known_figures(seed, sr):
            sheet = kudio.datasheet(processor, sr)
            for key, value in truths.items():
                errors[key].append(relative_error(key, sheet[key], value) if key in sheet else math.inf)
    for key, own in errors.items():
        print(f"{key}: worst {100 * max(own):.2g}% of {len(own)}")
    everything = [error for own in errors.values() for error in own]
    print(f"{sum(error <= 0.05 for error in everything)} of {len(everything)} within 5%")


def at_a_hundred_times_real_time(effect):
    """Each block takes at least a hundredth of its length at 48 kHz in CPU time, so twice that at 96 kHz."""

    class Slowed(effect):
        def __call__(self, block):
            end, output = time.process_time() + len(block) / SR / 100, super().__call__(block)
            while time.process_time() < end:
                pass
            return output

    return Slowed.processor()


def speed():
    def timed(function, *arguments):
        start, result = time.process_time(), function(*arguments)
        return f"{time.process_time() - start:.2f} s", result

    recorded(effects.Gain.processor())  # This loads the modules.
    for effect, turned in (
        (effects.Biquad, {"hz": 1200}),
        (effects.Compressor, {"ratio": 2}),
        (effects.Reverb, {"seconds": 1.4}),
        (effects.Widener, {"width": 1}),
    ):
        processor = at_a_hundred_times_real_time(effect)
        recording, entry = timed(recorded, processor)
        passing, failing = (timed(verdict, entry, own)[0] for own in (processor, processor.at(**turned)))
        print(f"{effect.__name__}: check_processor records in {recording}, passes in {passing}, fails in {failing}")
        if len(effect.RANGES) == 5:
            print(f"{effect.__name__}: assert_robust takes {timed(kudio.assert_robust, processor)[0]}")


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
    PARTS = {part.__name__: part for part in (knobs, float32, truth, planted, correct, zam, board, speed)}
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
