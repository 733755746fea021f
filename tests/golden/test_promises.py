"""What the manual promises of goldens, with no kept output, as on a fresh CI runner."""

import numpy as np
import pytest
import soxr

import pytest_kudio as kudio
from pytest_kudio.fingerprint.distances import DISTANCES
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


@pytest.mark.parametrize("mode", ["exact", "strict", "lossy", "no_worse"])
def test_an_update_never_records_broken_output(tmp_path, mode):
    golden = Recorder(tmp_path, allow_worse=True)
    broken = [replaced(100, np.full((1, 2), np.nan)), 0 * OUTPUT, -OUTPUT, OUTPUT[::-1], OUTPUT[: len(OUTPUT) // 2]]
    for _ in ("with no golden", "over a golden"):
        for output in broken:
            with pytest.raises(kudio.AudioAssertionError):
                golden.propose(CLEAN, output, SR, mode=mode)
        golden.record(CLEAN, OUTPUT, SR, mode=mode)


def test_channels_are_never_mixed_down(tmp_path):
    same_sum = OUTPUT + kudio.Signals(SR).white_noise(2)[:, None] * [1, -1]
    assert max(kudio.snr(CLEAN, same_sum)) < 0
    assert Recorder(tmp_path).failure(CLEAN, OUTPUT.mean(axis=1), SR).result.findings[0].kind == "channel_count"


def test_a_limit_does_not_depend_on_the_new_output(tmp_path):
    golden = Recorder(tmp_path)
    golden.record(None, OUTPUT[:, 0], SR, mode="lossy")
    wave = np.sin(2 * np.pi * 12 * np.arange(len(OUTPUT)) / SR)
    failures = [golden.failure(None, OUTPUT[:, 0] * (1 + depth * wave), SR, mode="lossy") for depth in (0.4, 0.5)]
    limits = [{own.value[1] for own in failure.result.findings if own.kind == "distance"} for failure in failures]
    assert limits[0] and limits[0] <= limits[1] <= {distance.limit for distance in DISTANCES.values()}


def test_another_model_may_let_the_dc_offset_of_its_input_through(tmp_path):
    golden, corpus = Recorder(tmp_path, "check_corpus"), kudio.Corpus([CLEAN], [2 * OUTPUT - CLEAN + 0.01], sr=SR)

    def evaluated(offset):
        return kudio.evaluate(corpus, {"model": [OUTPUT + offset]}, metrics="si_sdr")

    golden.record(evaluated(0), mode="no_worse")
    assert golden.failure(evaluated(0.01), mode="no_worse") is None
    assert golden.failure(evaluated(0.03), mode="no_worse").result.findings[0].kind == "dc_offset"


def test_a_processors_figures_decide_no_verdict(tmp_path):
    golden, processor = Recorder(tmp_path, "check_processor"), kudio.Processor(lambda sr: np.tanh)
    golden.record(processor, 8000)
    golden.store(golden.entry | {"figures": {"gain": -40.0}})
    assert golden.failure(processor, 8000) is None


@pytest.mark.parametrize("mode", ["no_worse", "on_average"])
def test_a_bypassed_model_fails_even_where_its_input_scores_higher(tmp_path, mode):
    golden, corpus = Recorder(tmp_path, "check_corpus"), kudio.Corpus([CLEAN], [OUTPUT], sr=SR)
    golden.record(kudio.evaluate(corpus, {"model": [OUTPUT + 0.1 * np.roll(OUTPUT, 800, 0)]}), mode=mode)
    assert "as if the model were bypassed" in str(
        golden.failure(kudio.evaluate(corpus, {"model": [OUTPUT]}), mode=mode)
    )
