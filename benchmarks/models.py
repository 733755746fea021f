"""Goldens of two real neural denoisers, on real speech in real noise: faults caught, and harmless changes passed."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np

import pytest_kudio as kudio
from pytest_kudio.golden.judge import sound
from tests.support import planted
from tests.support.goldens import Recorder
from tests.support.model_trials import RESETS, ModelTrial
from tests.support.models import MODELS, SR

FAULTS = (planted.click, planted.dropout, planted.repeat, *RESETS)
MODES = ("strict", "lossy", "no_worse")
RMS = kudio.Metric("rms", lambda processed, sr: processed.std(), needs="nothing")  # no_worse wants some score


class Gate:
    """A golden of some outputs: of the first by `check`, or of all by `check_corpus`."""

    def __init__(self, folder, trials, outputs, method, with_reference=True):
        self.trials, self.method, self.with_reference = trials, method, with_reference
        self.recorder = Recorder(Path(tempfile.mkdtemp(dir=folder)), method)
        self.recorder.record(*self.arguments(outputs), **self.keywords)

    @property
    def keywords(self):
        return {"metrics": ["si_sdr" if self.with_reference else RMS]} if self.method == "check" else {}

    def arguments(self, outputs):
        clean, noisy = (list(side) for side in zip(*(trial.inputs for trial in self.trials), strict=True))
        if self.method == "check":
            return clean[0] if self.with_reference else None, outputs[0], SR
        return (kudio.evaluate(kudio.Corpus(clean, noisy, sr=SR), {"model": outputs}, metrics=["si_sdr"], jobs=1),)

    def judge(self, outputs, *modes):
        """For each mode, whether it fails, and in how many files it finds a local fault."""
        arguments, verdicts, new_glitches = self.arguments(outputs), {}, sound.new_glitches

        def counting(*given, **keywords):
            found.append(new_glitches(*given, **keywords))
            return list(found[-1])

        for mode in modes:
            found = []
            with patch.object(sound, "new_glitches", counting):
                verdicts[mode] = self.recorder.fails(*arguments, mode=mode, **self.keywords), sum(map(bool, found))
        return verdicts


def show(counts):
    for label, outcomes in counts.items():
        print(f"  {label}: {sum(outcomes)} of {len(outcomes)}", flush=True)


def faults(folder, trials, rivals):
    """A perturbed output may fail for its perturbation, so a fault counts only where a local fault is found."""
    print("Caught as a local fault, with the rest of the output perturbed too")
    caught = defaultdict(list)
    for at, trial in enumerate(trials):
        rng, others = np.random.default_rng([trial.index, len(trial.model)]), [trials[at - 1], trials[at - 2]]
        one = Gate(folder, [trial], [trial.output], "check")
        corpus = Gate(folder, [trial, *others], [each.output for each in (trial, *others)], "check_corpus")
        replaced = Gate(folder, [trial], [rivals[at].output], "check")
        rest = [other.perturbed(other.output, rng) for other in others]
        for fault in FAULTS:
            faulty = trial.faulty(fault, rng)
            for where, verdicts in (
                ("one file", one.judge([faulty], *MODES)),
                ("in a corpus of three", corpus.judge([faulty, *rest], *MODES, "on_average")),
                ("against the other model's golden", replaced.judge([faulty], "no_worse")),
            ):
                for mode, (fails, named) in verdicts.items():
                    caught[f"{fault.__name__}, {where}, {mode}"].append(fails and named > 0)
    show(caught)


def reruns(folder, trials, rivals):
    print("False alarms")
    alarms, corpus = defaultdict(list), Gate(folder, trials, [trial.output for trial in trials], "check_corpus")
    for trial in trials:
        one, rng = Gate(folder, [trial], [trial.output], "check"), np.random.default_rng(trial.index)
        for name, rerun in trial.reruns.items():
            alarms[f"{name}, one file, lossy"].append(one.judge([rerun], "lossy")["lossy"][0])
        for fault in (planted.click, planted.dropout, planted.repeat):
            faulty = planted.planted(fault, trial.output, SR, rng)
            verdicts = Gate(folder, [trial], [faulty], "check", False).judge([trial.perturbed(faulty, rng)], "no_worse")
            alarms["a golden that has a fault, against its perturbed output"].append(verdicts["no_worse"][1])
    for name in trials[0].reruns:
        for mode, (fails, _) in corpus.judge([trial.reruns[name] for trial in trials], "lossy", "on_average").items():
            alarms[f"{name}, the corpus, {mode}"].append(fails)
    show(alarms)


def upgrade(folder, trials, rivals):
    print(f"In place of {rivals[0].model}")
    corpus = Gate(folder, trials, [rival.output for rival in rivals], "check_corpus")
    fails, named = corpus.judge([trial.output for trial in trials], "on_average")["on_average"]
    print(f"  the corpus {'fails' if fails else 'passes'} on_average, with a local fault in {named} files")
    accused = defaultdict(list)
    for trial, rival in zip(trials, rivals, strict=True):
        for label, with_reference in (("with a reference", True), ("without one", False)):
            gate = Gate(folder, [trial], [rival.output], "check", with_reference)
            accused[f"single files accused, {label}"].append(gate.judge([trial.output], "no_worse")["no_worse"][1])
    show(accused)


PARTS = {part.__name__: part for part in (faults, reruns, upgrade)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=40)
    parser.add_argument("--half", default="report", choices=["tune", "report"])
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the models' outputs between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cache = options.cache or Path(folder)
        by_model = {name: [ModelTrial(name, options.half, at, cache) for at in range(options.clips)] for name in MODELS}
        for model in options.models:
            print(f"{model}, {options.clips} clips of 3 s")
            (rivals,) = (trials for name, trials in by_model.items() if name != model)
            for part in options.parts:
                PARTS[part](folder, by_model[model], rivals)
