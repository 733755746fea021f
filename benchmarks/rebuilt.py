"""Vocoders, low-rate codecs and time stretching under `match="spectrum"` and `match="content"`."""

import argparse
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import pytest_kudio as kudio
from pytest_kudio.audio.pair import Pair
from pytest_kudio.diagnosis.unlike.rebuilt import rebuilt_findings
from pytest_kudio.findings import Trait
from tests.support.processors import delayed
from tests.support.rebuilt_faults import FAULTS, cut
from tests.support.recordings import excerpt, names, recording
from tests.support.systems import KEEP_PITCH, SPEECH_ONLY, SYSTEMS, stretched

PACES = (0.7, 0.85, 1.2, 1.4)


@dataclass
class Take:
    """An excerpt, and `other`: another sentence by its speaker, or other music."""

    name: str
    family: str
    samples: np.ndarray
    other: np.ndarray
    sr: int

    @cached_property
    def outputs(self):
        systems = [name for name in KEEP_PITCH if self.family == "speech" or name not in SPEECH_ONLY]
        return {name: SYSTEMS[name](self.samples, self.sr) for name in systems}


def seconds_of(name):
    samples, sr = recording(name)
    return len(samples) / sr


def takes(half, rng):
    speech = [name for name in names("speech", half=half) if seconds_of(name) > 5]
    for name in 3 * speech:
        sr, seconds = int(rng.choice([16000, 22050])), rng.uniform(2.5, 5)
        speaker = [other for other in speech if other != name and other.split("/")[:3] == name.split("/")[:3]]
        if speaker:
            samples = excerpt(name, sr, seconds, rng)
            yield Take(name, "speech", samples, excerpt(rng.choice(speaker), sr, seconds, rng), sr)
    music = [name for name in names("loops", "pads", "instruments", half=half) if seconds_of(name) > 1]
    music += 4 * names("songs", half=half)
    for name in music:
        sr = int(rng.choice([22050, 44100]))
        samples = excerpt(name, sr, 4, rng if seconds_of(name) > 20 else None)
        other = np.resize(excerpt(rng.choice([other for other in music if other != name]), sr, 4), len(samples))
        yield Take(name, "music", samples, other, sr)


def passes(take, output, match):
    """At any one delay."""
    try:
        kudio.assert_aligned(
            take.samples, output, take.sr, match=match, **{"delay": "auto"} if match == "spectrum" else {}
        )
    except kudio.AudioAssertionError:
        return False
    return True


def spectrum(take, rng):
    corpus = kudio.Corpus([take.samples], sr=take.sr)
    for system, output in take.outputs.items():
        methods = {"as it is": [output], "late": [delayed(output, take.sr // 50)]}
        rows = kudio.evaluate(corpus, methods, match="spectrum", delay="auto", jobs=1).rows
        yield "lines up", system, rows[0].problem is None
        if rows[0].problem is None:
            moved = rows[1].snapshot and rows[1].snapshot.delays[0] - rows[0].snapshot.delays[0]
            yield "20 ms found to 5 ms", system, bool(moved) and abs(moved / take.sr - 0.02) <= 0.005
    for system in rng.choice(list(take.outputs), 2, replace=False):
        output, half = take.outputs[system], len(take.samples) // 2
        other = SYSTEMS[system](take.other, take.sr)
        yield "another take refused", system, not passes(take, other, "spectrum")
        # A half with next to no sound can be lost without changing the take.
        if take.samples[half:].std() > 0.3 * take.samples.std():
            ending = other[half:] * output.std() / other.std()
            yield "half replaced refused", system, not passes(take, np.r_[output[:half], ending], "spectrum")
            yield "half silent refused", system, not passes(take, np.r_[output[:half], 0 * ending], "spectrum")


def content(take, rng):
    for pace in PACES:
        yield "stretched accepted", pace, passes(take, stretched(take.samples, take.sr, pace), "content")
    pace = rng.choice(PACES)
    yield "another take refused", pace, not passes(take, stretched(take.other, take.sr, pace), "content")
    lacking = stretched(cut(take.samples, take.sr, 0.5), take.sr, pace)
    yield "0.5 s lacking refused", pace, not passes(take, lacking, "content")


def diagnosis(take, rng):
    def findings(reference, processed):
        return rebuilt_findings(Pair.of(reference, processed, take.sr), "spectrum")

    for system, output in take.outputs.items():
        yield "healthy, not accused", system, not any(f.has(Trait.BUG) for f in findings(take.samples, output))
    system = rng.choice(list(take.outputs))
    old, new = take.outputs[system], SYSTEMS[system](take.samples, take.sr, seed=1)
    yield "a rerun has no finding", system, not findings(old, new)
    for fault, (kind, plant) in FAULTS.items():
        kinds = [finding.kind for finding in findings(old, plant(new, take.sr))]
        yield f"named first in a rerun: {fault}", f"{system}: {kinds}", kinds[:1] == [kind]


def reruns(clips):
    """How far the scores move with nothing changed, which their default tolerances have to cover."""
    moves = defaultdict(list)
    for take in clips:
        for system, output in take.outputs.items():
            rerun = SYSTEMS[system](take.samples, take.sr, seed=1)
            for metric in (kudio.lsd, kudio.mcd):
                old, new = (metric(take.samples, samples, take.sr) for samples in (output, rerun))
                moves[metric.__name__, system].append(abs(new - old))
    for (metric, system), values in sorted(moves.items()):
        print(f"{metric} of {system}: median {np.median(values):.3f} dB, most {max(values):.3f} dB, of {len(values)}")


def count(trial, clips, seed):
    right, total = Counter(), Counter()
    for take in clips:
        for title, case, verdict in trial(take, np.random.default_rng([seed, len(take.samples), len(take.name)])):
            right[take.family, title] += verdict
            total[take.family, title] += 1
            if not verdict:
                print(f"  miss: {title}: {take.name} at {take.sr} Hz, {case}", flush=True)
    for family, title in sorted(total):
        print(f"{trial.__name__}, {family}, {title}: {right[family, title]} of {total[family, title]}")


def main():
    parts = {"spectrum": spectrum, "content": content, "diagnosis": diagnosis, "reruns": reruns}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--half", default="report", choices=["tune", "report"])
    parser.add_argument("--seed", type=int, default=14)
    arguments = parser.parse_args()
    clips = list(takes(arguments.half, np.random.default_rng(arguments.seed)))
    for name in [arguments.only] if arguments.only else parts:
        if name == "reruns":
            reruns(clips[::3])
        else:
            count(parts[name], clips[:: 2 if name == "diagnosis" else 1], arguments.seed)


if __name__ == "__main__":
    main()
