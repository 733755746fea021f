import numpy as np
import pytest

import pytest_kudio as kudio

from ..support.needs import needs


def test_layouts(stereo, clean):
    for layout in (stereo, stereo.T, stereo.T[None], stereo[:, None, :]):
        assert np.array_equal(kudio.Audio(layout, 16000).samples, stereo)
    for layout in (clean[:, None], clean[None], clean.tolist()):
        assert np.array_equal(kudio.Audio(layout, 16000).samples, clean)
    assert kudio.Audio(np.zeros((2, 1)), 16000, time_axis=1).channels == 2


@pytest.mark.parametrize(
    ("dtype", "values"),
    [("int16", [-32768, 16384]), (">i2", [-32768, 16384]), ("int32", [-(2**31), 2**30]), ("uint8", [0, 192])],
)
def test_integers_are_pcm(dtype, values):
    assert kudio.Audio(np.array(values, dtype), 16000).samples.tolist() == [-1, 0.5]


@pytest.mark.parametrize(
    "samples", [np.arange(9), np.ones(9, complex), np.ones(9, bool), None, 3.0, (np.ones(9), 16000)]
)
def test_what_is_no_audio_is_a_wrong_call(samples, clean):
    with pytest.raises(TypeError):
        kudio.assert_aligned(clean, samples)


def test_a_batch_is_refused():
    with pytest.raises(ValueError, match="one item of the batch"):
        kudio.Audio(np.ones((4, 2, 100)), 16000)


@needs("torch")
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_tensors_with_gradients(clean, noisy, dtype):
    import torch

    tensor = torch.tensor(noisy, dtype=getattr(torch, dtype), requires_grad=True)
    assert kudio.si_sdr(clean, tensor * 1) == pytest.approx(kudio.si_sdr(clean, noisy), abs=0.01)


@needs("jax")
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int16"])
def test_jax_arrays(stereo, dtype):
    import jax.numpy as jnp

    array = jnp.asarray(np.round(stereo.T * 32768) if dtype == "int16" else stereo.T, dtype=dtype)
    audio = kudio.Audio(array, 16000)
    assert (audio.sample_type, audio.channels) == (dtype, 2)
    assert np.allclose(audio.samples, stereo, rtol=2**-8 if dtype == "bfloat16" else 1e-7, atol=2**-16)
    kudio.assert_block_invariant(lambda: jnp.negative, array, block_sizes=[16000])


@pytest.mark.parametrize(
    ("signal", "keywords"), [("sweep", {"high": 0}), ("silence", {"channels": 0}), ("pink_noise", {"rms": -20})]
)
def test_a_signal_refuses_what_it_cannot_make(signal, keywords):
    with pytest.raises(ValueError, match="must"):
        getattr(kudio.Signals(), signal)(**keywords)
