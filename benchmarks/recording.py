"""Records what seeded trials conclude, so that a change that should alter nothing can be shown to alter nothing.

    python -m benchmarks.recording record before.json     # then change the code
    python -m benchmarks.recording record after.json
    python -m benchmarks.recording compare before.json after.json

A trial is one check of one real recording, with one planted fault or none. The trials go through real pytest runs and
public names only, so `--checkout` can point at any other commit. pytest loads this same file as the test module.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import pytest_kudio as kudio
from tests.support.faults import applicable
from tests.support.processors import butterworth
from tests.support.recordings import MUSIC, SPEECH, STEREO, excerpt, with_noise

MODES = ["strict", "lossy", "no_worse"]


def corpus_check(golden, clean, noisy, output, sr, mode):
    def quarters(samples):
        return np.array_split(samples, 4)

    outputs = iter(quarters(output))
    corpus = kudio.Corpus(quarters(clean), quarters(noisy), sr=sr)
    evaluation = kudio.evaluate(corpus, {"model": lambda *_: next(outputs)}, metrics=["si_sdr", "lsd"], jobs=1)
    golden.check_corpus(evaluation, mode=mode)


def values_check(golden, clean, noisy, output, sr, mode):
    values = {"peak": np.nanmax(output), "error": abs(np.nanstd(output) - np.std(clean))}
    golden.check_values(values, mode=mode, better={"peak": "higher", "error": "lower"})


# Each takes the fixture, the clean and the noisy input, the output, the rate and a mode.
GOLDEN_CHECKS = {
    "check": lambda golden, clean, noisy, output, sr, mode: golden.check(clean, output, sr, mode=mode),
    "no_reference": lambda golden, clean, noisy, output, sr, mode: golden.check(None, output, sr, mode=mode),
    "spectrum": lambda golden, clean, noisy, output, sr, mode: golden.check(clean, output, sr, match="spectrum"),
    "check_audio": lambda golden, clean, noisy, output, sr, mode: golden.check_audio(output, sr),
    "check_corpus": corpus_check,
    "on_average": lambda *arguments: corpus_check(*arguments[:-1], "on_average"),
    "check_values": values_check,
}
# Each takes the healthy output, the changed one and the rate.
OTHER_CHECKS = {
    "explain": kudio.explain,
    "aligned": kudio.assert_aligned,
    "same_recording": kudio.assert_same_recording,
    "si_sdr": lambda old, new, sr: kudio.assert_si_sdr_at_least(old, new, 40, sr),
    "close": kudio.assert_audio_close,
    "clean": lambda old, new, sr: kudio.assert_clean(new, sr),
    "level": lambda old, new, sr: kudio.assert_level(new, sr, true_peak=(None, -6)),
}
CHECKS = [*GOLDEN_CHECKS, *OTHER_CHECKS]


def pytest_generate_tests(metafunc):
    wanted = os.environ["TRIAL_CHECKS"].split()
    seeds = [seed for seed in range(int(os.environ["TRIAL_COUNT"])) if CHECKS[seed % len(CHECKS)] in wanted]
    metafunc.parametrize("seed", seeds)


def conclusion_of(call):
    try:
        explanation = call()
    except kudio.AudioAssertionError as error:
        return {"passed": False, "findings": [asdict(found) for found in error.result.findings], "text": str(error)}
    except Exception as error:
        return {"passed": False, "raised": type(error).__name__, "text": str(error)}
    findings = getattr(explanation, "findings", ())
    return {"passed": True, "findings": [asdict(found) for found in findings], "text": "\n".join(map(str, findings))}


def test_trial(kudio_golden, seed):
    rng, check = np.random.default_rng([22, seed]), CHECKS[seed % len(CHECKS)]
    stereo, sr, mode = rng.random() < 0.3, int(rng.choice([8000, 16000, 22050])), str(rng.choice(MODES))
    clean = excerpt(str(rng.choice(STEREO if stereo else SPEECH + MUSIC)), sr, rng.uniform(2, 3), rng, stereo)
    noisy = with_noise(clean, sr, 20, rng)
    output = 0.8 * butterworth(2, 0.35 * sr, "low", zero_phase=True)(noisy, sr)
    faults = [None] * 4 + applicable(output)
    fault = None if os.environ["TRIAL_STAGE"] == "record" else faults[rng.integers(len(faults))]
    changed = fault.plant(output, sr, rng).samples if fault else output.copy()
    if check in GOLDEN_CHECKS:
        found = conclusion_of(lambda: GOLDEN_CHECKS[check](kudio_golden, clean, noisy, changed, sr, mode))
    else:
        found = conclusion_of(lambda: OTHER_CHECKS[check](output, changed, sr))
    name = f"{seed} {check} {mode} {fault.name if fault else 'healthy'} {os.environ['TRIAL_STAGE']}"
    with open("trials.jsonl", "a", encoding="utf-8") as file:
        print(json.dumps([name, found], default=lambda value: value.tolist()).replace(os.getcwd(), ""), file=file)


def record(options):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(__file__, folder / "test_trials.py")
        goldens = [check for check in options.checks if check in GOLDEN_CHECKS]
        for stage, checks, flags in (
            ("record", goldens, ["--kudio-update-golden"]),
            ("kept", options.checks, []),
            ("cold", goldens, ["-p", "no:cacheprovider"]),
        ):
            environment = os.environ | {
                "PYTHONPATH": str(options.checkout.resolve()),
                "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
                "PYTEST_PLUGINS": "pytest_kudio.plugin",
                "TRIAL_STAGE": stage,
                "TRIAL_CHECKS": " ".join(checks),
                "TRIAL_COUNT": str(options.seeds),
            }
            command = [sys.executable, "-m", "pytest", "-q", "-x", "--basetemp=temp", *flags]
            run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
            print(stage, *(run.stdout.splitlines()[-1:] or [run.stderr]))
        trials = dict(map(json.loads, (folder / "trials.jsonl").read_text("utf-8").splitlines()))
        for path in sorted((folder / "__kudio__").rglob("*.*")):
            trials[path.name] = {"bytes": hashlib.sha256(path.read_bytes()).hexdigest()}
    options.file.write_text(json.dumps(trials, indent=1), "utf-8")


def agree(old, new):
    """Equal, but for the last digits of a float, which the order of a sum may change."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and agree([old[key] for key in old], [new[key] for key in old])
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(agree, old, new))
    return old == (pytest.approx(new, rel=1e-4, abs=1e-9, nan_ok=True) if isinstance(new, float) else new)


def first_difference(old, new):
    def parts(trial):
        findings = trial.get("findings", [])
        return {
            "golden bytes": trial.get("bytes"),
            "verdict": [trial.get("passed"), trial.get("raised")],
            "kinds": [[found["kind"], found["channel"]] for found in findings],
            "figures": [[found[key] for key in ("start", "end", "value")] for found in findings],
            "wording": trial.get("text"),
        }

    old, new = parts(old), parts(new)
    return next((part for part in old if not agree(old[part], new[part])), None)


def compare(options):
    before, after = (json.loads(path.read_text("utf-8")) for path in (options.before, options.after))
    shared, counts = [name for name in before if name in after], {}
    for name in shared:
        if part := first_difference(before[name], after[name]):
            counts[part] = counts.get(part, 0) + 1
            old, new = (trials[name].get("text", "").splitlines() for trials in (before, after))
            lines = [f"- {line}" for line in old if line not in new] + [f"+ {line}" for line in new if line not in old]
            print(f"{name}: {part}", *lines, sep="\n  ")
    print(f"{len(shared)} trials and files in both, {len(before.keys() ^ after.keys())} in one. Differences: {counts}")
    return bool(counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    recorder = commands.add_parser("record")
    recorder.add_argument("file", type=Path)
    recorder.add_argument("--seeds", type=int, default=1400, help="a seed gives two trials on average")
    recorder.add_argument("--checks", nargs="+", choices=CHECKS, default=CHECKS)
    recorder.add_argument("--checkout", type=Path, default=Path(__file__).parents[1])
    recorder.set_defaults(run=record)
    comparer = commands.add_parser("compare")
    comparer.add_argument("before", type=Path)
    comparer.add_argument("after", type=Path)
    comparer.set_defaults(run=compare)
    options = parser.parse_args()
    sys.exit(options.run(options))


if __name__ == "__main__":
    main()
