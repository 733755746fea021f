import re
from functools import partial

import numpy as np
import pedalboard
import pytest
import soxr
from scipy import signal

import pytest_kudio as kudio
from pytest_kudio import AudioAssertionError

SR = 16000


@pytest.mark.parametrize("layout", [lambda x: x, np.transpose, lambda x: x[:, 0]])
@pytest.mark.parametrize(
    "plugin", [pedalboard.LowpassFilter, partial(pedalboard.Compressor, -35, 4), pedalboard.Reverb]
)
def test_pedalboard_streams_unless_it_is_reset(stereo, plugin, layout):
    samples = layout(stereo[:9000].astype(np.float32))
    for sizes in ({}, {"block_sizes": [1, 2]}):
        kudio.assert_block_invariant(lambda: partial(plugin(), sample_rate=SR, reset=False), samples, SR, **sizes)
    with pytest.raises(AudioAssertionError, match=r"at block size 512.* the first is sample (\d+)") as failure:
        kudio.assert_block_invariant(lambda: partial(plugin(), sample_rate=SR, reset=True), samples, SR)
    assert int(re.search(r"first is sample (\d+)", str(failure.value))[1]) >= 512


def test_soxr_streams_unless_it_is_reset(clean):
    def stream():
        return soxr.ResampleStream(SR, 22050, 1, "float64").resample_chunk

    kudio.assert_block_invariant(stream, clean, flush=lambda chunk: chunk(np.zeros(0), last=True))
    with pytest.raises(AudioAssertionError, match=r"at block size 512.*first is sample"):
        kudio.assert_block_invariant(lambda: lambda block: soxr.resample(block, SR, 22050), clean)


class WholeFrames:
    """Holds samples back until it has 100."""

    held = np.zeros(0)

    def __call__(self, block):
        joined = np.r_[self.held, block]
        ready, self.held = np.split(joined, [len(joined) // 100 * 100 if len(block) < 2000 else len(joined)])
        return ready


def test_latency_and_flush(clean):
    samples = clean[:4050]
    with pytest.raises(AudioAssertionError, match=r"(?s)it has 4000 samples.*flush= or latency="):
        kudio.assert_block_invariant(WholeFrames, samples)
    kudio.assert_block_invariant(WholeFrames, samples, latency=99)
    kudio.assert_block_invariant(type("Flushing", (WholeFrames,), {"flush": lambda self: self.held}), samples)


def test_blocks_keep_their_layout_and_the_input_stays_whole(stereo):
    shapes, samples = set(), stereo[:600].T.copy()

    def in_place(block):
        shapes.add(block.shape)
        block *= 2
        return block

    kudio.assert_block_invariant(lambda: in_place, samples, block_sizes=[1])
    assert shapes == {(2, 600), (2, 3), (2, 1)}
    assert np.array_equal(samples, stereo[:600].T)


def test_block_checks_that_prove_nothing_do_not_pass(clean):
    with pytest.raises(AudioAssertionError, match="silent"):
        kudio.assert_block_invariant(lambda: np.zeros_like, clean)
    with pytest.raises(AudioAssertionError, match="at block size 512"):
        kudio.assert_block_invariant(lambda: partial(signal.lfilter, [0.5, 0.5], 1), clean * 1e-5)
    with pytest.raises(ValueError, match="nothing could fail"):
        kudio.assert_block_invariant(lambda: np.tanh, clean, block_sizes=[10**6])
    with pytest.raises(AudioAssertionError, match="Two whole calls differ"):
        kudio.assert_block_invariant(lambda: lambda x: x + np.random.default_rng().random(len(x)), clean[:2000])
