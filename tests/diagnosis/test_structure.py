"""Pitch, speed, splices, delays and mixes: named where they are the cause, and not where a knob was turned."""

import numpy as np
import pytest

import pytest_kudio as kudio

from ..support.goldens import Recorder
from ..support.needs import needs
from ..support.recordings import MUSIC, SPEECH, excerpt

SR = 16000
MELODY, HELD = [220, 277, 330, 440], [196]


def synthesiser(notes, cents=0.0, decay=2.0):
    t = np.arange(2 * SR // len(notes)) / SR
    shape = 0.2 * np.exp(-decay * t) * np.minimum(1, 100 * np.minimum(t, t[::-1]))
    phases = [2 * np.pi * note * 2 ** (cents / 1200) * t for note in notes]
    return np.concatenate([shape * sum(np.sin(k * phase) / k for k in range(1, 9)) for phase in phases])


def board(effect, samples, **knobs):
    import pedalboard

    return getattr(pedalboard, effect)(**knobs)(samples.T.astype(np.float32), SR).T


def kinds(findings):
    return [finding.kind for finding in findings]


@pytest.mark.parametrize("match", ["waveform", "spectrum"])
@pytest.mark.parametrize(("notes", "decay", "cents"), [(MELODY, 2, -20), (HELD, 0, -20), (HELD, 2, 100)])
def test_a_synthesiser_out_of_tune_is_named_with_its_cents(notes, decay, cents, match):
    found = kudio.explain(synthesiser(notes, 0, decay), synthesiser(notes, cents, decay), SR, match=match).findings
    assert kinds(found) == ["pitch"]
    assert found[0].value == pytest.approx(cents, abs=2)


@needs("pedalboard")
@pytest.mark.parametrize("name", [SPEECH[1], MUSIC[3]])
def test_a_pitch_shifter_that_moved_is_named_by_a_golden(tmp_path, name):
    old, new = (board("PitchShift", excerpt(name, SR, 3), semitones=semitones) for semitones in (3, 3.3))
    golden = Recorder(tmp_path, keep=True)
    golden.record(None, old, SR)
    first = golden.failure(None, new, SR).result.findings[0]
    assert (first.kind, first.value) == ("pitch", pytest.approx(30, abs=4))
