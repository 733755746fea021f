"""What docs/goldens.md says that all modes catch, with no kept output, as on a fresh CI runner."""

import numpy as np
import pytest
import soxr

import pytest_kudio as kudio
from pytest_kudio.golden.modes import MODES

from ..support.goldens import Recorder

SR = 16000
CLEAN = kudio.Signals(SR).speech(2)[:, None] * [1, 0.7]
OUTPUT = CLEAN + kudio.Signals(SR).white_noise(2, rms=0.002, channels=2)
LOUDEST = int(np.argmax(np.convolve(OUTPUT[:, 0] ** 2, np.ones(1024), "same")))
PEAK = np.abs(OUTPUT).max()
# It needs no reference, and sees none of the faults, so that the mode has to.
BLIND = kudio.Metric("blind", lambda processed, sr: 1.0, needs="nothing")


def replaced(start, samples):
    output = OUTPUT.copy()
    output[start : start + len(samples)] = samples
    return output


CHANGES = {
    "click": replaced(LOUDEST, np.full((1, 2), 2 * PEAK)),
    "dropout": replaced(LOUDEST, np.zeros((320, 2))),
    "repeat": replaced(LOUDEST, OUTPUT[LOUDEST - 512 : LOUDEST]),
    "clipping": np.clip(OUTPUT, -PEAK / 2, PEAK / 2),
    "block edges": OUTPUT * (np.arange(len(OUTPUT)) % 256 != 0)[:, None],
    "rate": kudio.Audio(OUTPUT, 22050),
    "channel count": OUTPUT[:, 0],
    "level": OUTPUT / 2,
    "pitch": soxr.resample(OUTPUT, SR, SR * 1.02)[: len(OUTPUT)],
}
LATE = np.pad(OUTPUT, ((32, 0), (0, 0)))[:-32]
TIMING = {"delay": LATE, "polarity": -OUTPUT, "one channel's polarity": OUTPUT * [1, -1]}


def passing(folder, mode, reference, changes):
    """The changes that pass."""
    is_corpus = MODES[mode].by_mean
    golden = Recorder(folder, "check_corpus" if is_corpus else "check")

    def call(method, output, reference=reference):
        output = output if isinstance(output, kudio.Audio) else kudio.Audio(output, SR)
        if is_corpus:
            corpus = None if reference is None else kudio.Corpus([reference], sr=SR)
            return method(kudio.evaluate(corpus, {"model": [output]}, metrics=BLIND), mode=mode)
        return method(reference, output, metrics=BLIND, mode=mode)

    call(golden.record, OUTPUT)
    assert not call(golden.fails, OUTPUT)
    assert reference is None or call(golden.fails, OUTPUT, reference * 0.9)
    return [name for name, output in changes.items() if not call(golden.fails, output)]


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_fails_on_these_against_a_reference(tmp_path, mode):
    assert passing(tmp_path, mode, CLEAN, CHANGES | TIMING) == []


@pytest.mark.parametrize("mode", MODES)
def test_without_a_reference_only_timing_depends_on_the_mode(tmp_path, mode):
    free = {"exact": [], "strict": [], "lossy": ["polarity"]}.get(mode, [*TIMING])
    assert passing(tmp_path, mode, None, CHANGES | TIMING) == free
