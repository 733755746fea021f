"""Changes that are made to both sides of a pair alike, and so should change nothing that is said about it."""

from typing import NamedTuple

import numpy as np

import pytest_kudio as kudio

from . import trials
from .faults import FAULTS
from .processors import HEALTHY

CHANGES = {
    "silence": lambda samples, sr, gain: np.concatenate([np.zeros((sr // 4, *samples.shape[1:])), samples]),
    "gain": lambda samples, sr, gain: samples * gain,
    "channel order": lambda samples, sr, gain: samples[:, ::-1] if samples.ndim == 2 else samples,
}


class Outcome(NamedTuple):
    kinds: frozenset
    is_aligned: bool
    is_clean: bool


def _passes(assertion, *arguments):
    try:
        assertion(*arguments)
    except kudio.AudioAssertionError:
        return False
    return True


def outcome(reference, processed, sr):
    kinds = frozenset(finding.kind for finding in kudio.explain(reference, processed, sr).findings)
    return Outcome(
        kinds, _passes(kudio.assert_aligned, reference, processed, sr), _passes(kudio.assert_clean, processed, sr)
    )


def outcomes(seed, clips):
    """A planted fault or a healthy effect: its name, its outcome, and the outcome after each change that applies."""
    rng = np.random.default_rng(seed)
    make, names = (trials.single_fault, FAULTS) if rng.random() < 0.6 else (trials.healthy, HEALTHY)
    trial, gain = make(str(rng.choice(sorted(names))), seed, clips), rng.uniform(0.3, 0.9)
    sides, sr = (trial.reference, trial.planted.samples), trial.sr
    changed = {
        name: outcome(*(change(side, sr, gain) for side in sides), sr)
        for name, change in CHANGES.items()
        if name != "channel order" or trial.reference.ndim == 2
    }
    return f"{trial.name} in {trial.clip}", outcome(*sides, sr), changed
