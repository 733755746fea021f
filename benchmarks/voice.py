"""A piper voice, which differs on every run, gated by DNSMOS under `on_average`.

Synthesis and scoring are slow, so each sentence is spoken a few times, and each trial draws its golden and its rerun
from that pool. The trials therefore share takes, and are not independent.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import pytest_kudio as kudio
from tests.support.goldens import Recorder
from tests.support.processors import butterworth
from tests.support.rebuilt_faults import hissed
from tests.support.systems import piper

SR = 22050
METRICS = ["dnsmos_ovrl", "dnsmos_p808"]
SENTENCES = [
    "The ferry leaves at seven tonight.",
    "Put the blue folder on the top shelf.",
    "Nobody noticed the kettle boiling.",
    "A cold wind came down from the hills.",
    "She paid and forgot her umbrella.",
    "Turn left when you reach the bakery.",
    "My neighbour keeps bees in his garden.",
    "The meeting was moved to Thursday.",
    "Fresh snow covered every roof.",
    "Your parcel should arrive by noon.",
    "He painted the old fence bright green.",
    "Is there a pharmacy near the station?",
    "The children built a raft from barrels.",
    "Press the round button to start again.",
    "We watched the swallows until dusk.",
    "This bridge is closed to heavy trucks.",
    "Add two eggs and a pinch of salt.",
    "The library opens at half past nine.",
    "Thunder rolled across the valley.",
    "Would you like a window seat?",
]
FAULTS = {
    "hiss 30 dB down": lambda samples: hissed(samples, 30),
    "a low-pass at 3 kHz": lambda samples: butterworth(8, 3000, "low")(samples, SR),
}


def evaluated(takes):
    """DNSMOS remembers the audio that it has scored in this process."""
    return kudio.evaluate(None, {"voice": [kudio.Audio(take, SR) for take in takes]}, metrics=METRICS, jobs=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--takes", type=int, default=4)
    parser.add_argument("--trials", type=int, default=20)
    arguments, rng, failures = parser.parse_args(), np.random.default_rng(14), Counter()
    pool = [[0.5 * piper(sentence, SR) for _ in range(arguments.takes)] for sentence in SENTENCES]
    # The faults are planted in each sentence's last take, so their goldens come from the others.
    faulty = {name: evaluated([plant(takes[-1]) for takes in pool]) for name, plant in FAULTS.items()}
    for _ in range(arguments.trials):
        stored = rng.integers(arguments.takes - 1, size=len(pool))
        rerun = (stored + rng.integers(1, arguments.takes, size=len(pool))) % arguments.takes
        old, new = (evaluated([takes[i] for takes, i in zip(pool, picks, strict=True)]) for picks in (stored, rerun))
        with tempfile.TemporaryDirectory() as folder:
            golden = Recorder(Path(folder), "check_corpus")
            golden.record(old, mode="on_average")
            if failure := golden.failure(new, mode="on_average"):
                print(f"  false alarm: {failure}", flush=True)
            failures["a rerun"] += bool(failure)
            failures.update({name: golden.fails(scores, mode="on_average") for name, scores in faulty.items()})
    for name, count in failures.items():
        print(f"{name} fails in {count} of {arguments.trials} trials")


if __name__ == "__main__":
    main()
