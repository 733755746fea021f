import numpy as np
import pytest
from pystoi import stoi as pystoi

import pytest_kudio as kudio

from ..support.needs import needs

pytestmark = needs("torch")


@pytest.fixture
def torch():
    import torch

    return torch


@pytest.fixture
def make_loss():
    from pytest_kudio.torch import NegSTOILoss

    return NegSTOILoss


@pytest.mark.parametrize("extended", [False, True])
@pytest.mark.parametrize("sr", [8000, 10000, 16000, 44100])
def test_float32_is_the_negated_score_of_each_item(torch, make_loss, sr, extended):
    signals = kudio.Signals(sr)
    clean = signals.speech(2, channels=4).T
    noisy = clean + signals.white_noise(2, channels=4).T * [[0.1], [0.3], [1], [3]]
    estimates, targets = (torch.tensor(side, dtype=torch.float32).reshape(2, 2, -1) for side in (noisy, clean))
    loss = make_loss(sr, extended=extended)(estimates, targets)
    assert loss.shape == (2, 2)
    assert (-loss).flatten().tolist() == pytest.approx(
        [pystoi(*pair, sr, extended) for pair in zip(clean, noisy, strict=True)], abs=1e-4
    )


@pytest.mark.parametrize("options", [{}, {"use_vad": False}, {"do_resample": False}])
@pytest.mark.parametrize("extended", [False, True])
def test_gradcheck(torch, make_loss, clean, noisy, extended, options):
    loss, target = make_loss(16000, extended=extended, **options), torch.tensor(clean[:12000])
    estimate = torch.tensor(noisy[:12000], requires_grad=True)
    score = (kudio.estoi if extended else kudio.stoi)(target, estimate, 16000, **options)
    assert -loss(estimate, target).item() == pytest.approx(score, abs=1e-10)
    assert torch.autograd.gradcheck(lambda x: loss(x, target), [estimate], fast_mode=True, atol=1e-7)


@pytest.mark.parametrize("extended", [False, True])
def test_gradients_are_finite_on_silence(torch, make_loss, clean, extended):
    half = clean * (np.arange(len(clean)) < 20000)
    estimates = torch.tensor(
        np.stack([0 * clean, half, clean, 0 * clean, 1e-25 * clean]), dtype=torch.float32, requires_grad=True
    )
    targets = torch.tensor(np.stack([clean, clean, 0 * clean, 0 * clean, half]), dtype=torch.float32)
    loss = make_loss(16000, extended=extended)(estimates, targets)
    loss.sum().backward()
    assert loss.isfinite().all()
    assert estimates.grad.isfinite().all()


def test_training_raises_pystoi(torch, make_loss, clean):
    noisy = kudio.Signals().mix(clean, kudio.Signals().white_noise(3), -5)
    estimate = torch.tensor(noisy, dtype=torch.float32, requires_grad=True)
    optimiser = torch.optim.Adam([estimate], 0.003)
    for _ in range(8):
        optimiser.zero_grad()
        make_loss(16000)(estimate, torch.tensor(clean, dtype=torch.float32)).backward()
        optimiser.step()
    assert pystoi(clean, estimate.detach().numpy(), 16000) > pystoi(clean, noisy, 16000) + 0.1


def test_wrong_shapes(torch, make_loss):
    with pytest.raises(ValueError, match="one shape"):
        make_loss(16000)(torch.zeros(2, 16000), torch.zeros(16000))
    with pytest.raises(ValueError, match="too short"):
        make_loss(16000)(torch.zeros(16000, 2), torch.zeros(16000, 2))


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("side", [0, 1])
def test_a_sample_that_is_no_number_makes_its_item_nan(torch, make_loss, clean, noisy, side, value):
    for place in (0, 20000, -1):
        sides = torch.tensor(np.array([[noisy, noisy], [clean, clean]]))
        sides[side, 1, place] = value
        assert make_loss(16000)(*sides).isnan().tolist() == [False, True]
