"""`lossy` goldens of chaotic systems, on speech and music: reruns passed, faults caught, and the smallest caught."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import pytest_kudio as kudio
from tests.support import planted
from tests.support.goldens import Recorder
from tests.support.lossy_trials import lossy_trials
from tests.support.systems import KEEP_PITCH

from .models import show

TARGET = 0.95


def in_db(*levels_db):
    return {f"{level_db} dB": 10 ** (level_db / 20) for level_db in levels_db}


def in_ms(*lengths_ms):
    return {f"{length_ms} ms": length_ms / 1000 for length_ms in lengths_ms}


LADDERS = {
    planted.click: {f"{height} of the peak": height for height in (0.5, 0.3, 0.2, 0.1, 0.05)},
    planted.dropout: in_ms(20, 10, 5, 2, 1),
    planted.repeat: in_ms(10, 5, 2.5),
    planted.clipping: {f"{share:.2%} of the samples": share for share in (0.002, 0.0005, 0.0002)},
    planted.hum: in_db(-15, -20, -25, -30, -35),
    planted.hiss: in_db(-25, -30, -35, -40, -45),
    planted.lost_band: {f"{share:.2%} of the energy": share for share in (0.03, 0.01, 0.003, 0.001, 0.0003)},
    planted.gain: {f"{db} dB": db for db in (2, 1.5, 1.2, 1)},
}


def recorded(folder, method, *arguments, **keywords):
    recorder = Recorder(Path(tempfile.mkdtemp(dir=folder)), method)
    recorder.record(*arguments, mode="lossy", **keywords)
    return recorder


def alone(folder, trial):
    """`check` without a reference, where nothing but the output itself can show a change."""
    recorder = recorded(folder, "check", None, trial.runs[0], trial.sr)
    return lambda output: recorder.fails(None, output, trial.sr, mode="lossy")


def stored(folder, trial):
    recorder = recorded(folder, "check_audio", trial.runs[0], trial.sr)
    return lambda output: recorder.fails(output, trial.sr, mode="lossy")


def scored(folder, trial):
    """None where the output is refused as another sound than the reference's, or is meant to be one."""
    if trial.system not in KEEP_PITCH:
        return None
    try:
        recorder = recorded(folder, "check", trial.reference, trial.runs[0], trial.sr, match="spectrum")
    except kudio.AudioAssertionError:
        return None
    return lambda output: recorder.fails(trial.reference, output, trial.sr, mode="lossy", match="spectrum")


def in_corpus(folder, trial):
    def evaluation(output):
        return kudio.evaluate(
            None, {"system": [kudio.Audio(each, trial.sr) for each in (output, trial.runs[2])]}, jobs=1
        )

    recorder = recorded(folder, "check_corpus", evaluation(trial.runs[0]))
    return lambda output: recorder.fails(evaluation(output), mode="lossy")


CHECKS = {"check(None)": alone, "check_audio": stored, 'check(match="spectrum")': scored, "check_corpus": in_corpus}


def reruns(folder, trials):
    print("False alarms on reruns")
    alarms = defaultdict(list)
    for trial in trials:
        for name, check in CHECKS.items():
            if fails := check(folder, trial):
                alarms[name] += (verdicts := [fails(rerun) for rerun in trial.runs[1:]])
                if any(verdicts):
                    print(f"    {name}: {trial.system} on clip {trial.index} ({trial.family})")
    show(alarms)


def faults(folder, trials):
    """The checks take turns."""
    print("Faults caught in a rerun")
    caught = defaultdict(list)
    for at, trial in enumerate(trials):
        name, rng = list(CHECKS)[at % len(CHECKS)], np.random.default_rng([trial.index, at])
        if not (fails := CHECKS[name](folder, trial)):
            name, fails = "check(None)", alone(folder, trial)
        for fault in planted.SIZES:
            caught[fault.__name__].append(fails(planted.planted(fault, trial.runs[1], trial.sr, rng)))
            if fault in LADDERS:
                caught[f"those of the first eight kinds by {name}"].append(caught[fault.__name__][-1])
    show(dict(sorted(caught.items(), key=lambda item: item[0].startswith("those"))))


def smallest(folder, trials):
    print(f"Caught at each size by check(None), down to the first that is under {TARGET:.0%}")
    checks = [(trial, alone(folder, trial)) for trial in trials]
    for fault, sizes in LADDERS.items():
        for label, size in sizes.items():
            rng = np.random.default_rng(0)
            caught = [fails(fault(trial.runs[1], trial.sr, rng, size)) for trial, fails in checks]
            show({f"{fault.__name__}, {label}": caught})
            if np.mean(caught) < TARGET:
                break


PARTS = {part.__name__: part for part in (reruns, faults, smallest)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=20)
    parser.add_argument("--first", type=int, default=20, help="the number of the first clip")
    parser.add_argument("--half", default="report", choices=["tune", "report"])
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the systems' outputs between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trials = list(
            lossy_trials(
                options.half, range(options.first, options.first + options.clips), options.cache or Path(folder)
            )
        )
        print(f"{len(trials)} outputs of up to 3 s, from {options.clips} clips")
        for part in options.parts:
            PARTS[part](folder, trials)
