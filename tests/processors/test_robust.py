import itertools
import json
import random
import shlex
import sys

import pytest

import pytest_kudio as kudio
from pytest_kudio.cli import main
from pytest_kudio.cli.flags import ROBUST_CHECKS
from pytest_kudio.processors.cases import corners
from pytest_kudio.processors.parameters import checked_parameters
from pytest_kudio.processors.robust import CHECKS
from tests.processors.test_processor import ZAM_DELAY, needs_zam
from tests.support import effects
from tests.support.needs import needs


def only(check):
    return {name: name == check for name in CHECKS}


@pytest.mark.parametrize(("check", "effect", "bug"), effects.PLANTED[1::4])
def test_a_planted_bug_is_found_and_repeats_as_printed(check, effect, bug):
    names = {"assert_robust": kudio.assert_robust, "processor": effect.processor(bug)}
    with pytest.raises(AssertionError, match=f"fails {check}") as found:
        kudio.assert_robust(names["processor"], **only(check))
    with pytest.raises(AssertionError) as again:
        eval(effects.printed_call(found.value), names)
    assert again.value.result.findings == found.value.result.findings
    eval(effects.printed_call(found.value), names | {"processor": effect.processor()})


@pytest.mark.parametrize("name", ["gain", "chorus"])
def test_a_correct_processor_passes(name):
    kudio.assert_robust(effects.CORRECT[name])


def test_parameters_that_do_not_matter_are_left_out():
    bug = "unstable", lambda p: p["q"] > 9 and p["hz"] > 15000
    with pytest.raises(AssertionError, match=r"at 48000 Hz with hz=20000\.0, q=10\.0 on impulse"):
        kudio.assert_robust(effects.Biquad.processor(bug), **only("finite"))


def test_every_three_extremes_meet():
    rows = list(corners(checked_parameters(dict.fromkeys("abcde", (0, 1))), random.Random(0)))
    for names in itertools.combinations("abcde", 3):
        assert len({tuple(row[name] for name in names) for row in rows}) == 8


def test_a_check_that_could_play_no_case_does_not_pass():
    with pytest.raises(AssertionError, match=r"state: .*NaN"):
        kudio.assert_robust(kudio.Processor(lambda sr: lambda block: block * float("nan")), **only("state"))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        (only("automation"), "nothing could fail"),
        ({"timeout": 5}, "timeout is for a plugin file or a program"),
        ({"case": {"check": "finite", "sr": 8000, "variant": "pink"}}, "unknown variant"),
        ({"case": {"check": "tail", "sr": 8000}, "tail": False}, "unknown check"),
        ({"case": "finite"}, "as a failure prints it"),
        ({"tail": "no"}, "True or False"),
    ],
)
def test_a_wrong_call_is_refused(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kudio.assert_robust(effects.Fir.processor(), **keywords)


@needs("sh")
@pytest.mark.parametrize(
    ("misdeed", "timeout", "message"),
    [
        ("kill -SEGV $$", None, r"crashed \(Segmentation fault"),
        ("exec sleep 60", 3, "it hangs"),
        ("kill -SEGV $PPID", None, r"crashes its process \(SIGSEGV\)"),
    ],
)
def test_a_crash_or_a_hang_is_a_failure_with_its_case(misdeed, timeout, message):
    script = f"if [ {{mode}} = bad ]; then {misdeed}; else cat; fi"
    program = kudio.Processor.from_command(["sh", "-c", script], parameters={"mode": ["good", "bad"]}, rates=[8000])
    with pytest.raises(AssertionError, match=f"with mode='bad'.*{message}"):
        kudio.assert_robust(program, timeout=timeout, **only("finite"))


@needs_zam
def test_the_command_finds_zamdelays_nan_and_repeats_it(capsys):
    others = [f"--skip={check}" for check in ROBUST_CHECKS[1:]]
    assert main(["robust", ZAM_DELAY, *others]) == 1
    printed = capsys.readouterr().out
    assert "finite: at 8000 Hz with its defaults" in printed
    assert main(["robust", ZAM_DELAY, *shlex.split(printed.partition("Repeat it: add")[2])]) == 1
    assert "not finite" in capsys.readouterr().out
    assert tuple(CHECKS) == ROBUST_CHECKS


@needs_zam
def test_a_plugins_latency_is_the_same_in_blocks_and_after_a_reset():
    limiter = kudio.Processor.from_plugin(ZAM_DELAY.replace("ZamDelay", "ZaMaximX2"))
    kudio.assert_robust(limiter, case={"check": "state", "sr": 8000})


@needs("sox")
def test_the_command_prints_a_programs_datasheet(capsys):
    sox = shlex.split("sox -t f32 -r {sr} -c 1 - -t f32 - highpass {hz}")
    assert main(["datasheet", "--json", "--sr=16000", "--set", "hz=300", "--", *sox]) == 0
    assert json.loads(capsys.readouterr().out)["corner"] == pytest.approx(300, rel=0.01)
    assert main(["datasheet", "--", sys.executable + "-missing"]) == 2
    assert "is not found" in capsys.readouterr().err
