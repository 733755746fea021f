"""A small recurrent denoiser in PyTorch. Run this file to train it again, which takes about a minute."""

from pathlib import Path

import numpy as np
import torch
from scipy import signal

import pytest_kudio as kudio

SR, FRAME, UNITS = 16000, 256, 32
WEIGHTS = Path(__file__).with_name("weights.npz")


class MaskNetwork(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = torch.nn.Linear(FRAME // 2 + 1, UNITS)
        self.memory = torch.nn.GRU(UNITS, UNITS, batch_first=True)
        self.last = torch.nn.Linear(UNITS, FRAME // 2 + 1)

    def forward(self, levels):
        return torch.sigmoid(self.last(self.memory(torch.tanh(self.first(levels)))[0]))


def trained():
    network = MaskNetwork()
    network.load_state_dict({name: torch.from_numpy(values) for name, values in np.load(WEIGHTS).items()})
    return network.eval()


def spectra_of(samples):
    return signal.stft(samples, nperseg=FRAME)[2].T


def levels_of(spectra):
    return (np.log10(np.abs(spectra) + 1e-4) + 3).astype(np.float32)


def denoise(noisy, mask_of):
    """`mask_of` runs the network on an array shaped (1, frames, bins)."""
    spectra = spectra_of(noisy)
    return signal.istft((spectra * mask_of(levels_of(spectra)[None])[0]).T, nperseg=FRAME)[1][: len(noisy)]


def noisy_speech(seed, seconds=2):
    signals = kudio.Signals(SR)
    clean = signals.speech(seconds, seed=seed)
    return clean, signals.mix(clean, signals.white_noise(seconds, seed=seed), snr_db=seed % 15)


if __name__ == "__main__":
    torch.manual_seed(0)
    pairs = [noisy_speech(seed, 1) for seed in range(100, 164)]
    clean, noisy = (np.abs([spectra_of(own) for own in side]) for side in zip(*pairs, strict=True))
    levels, clean, noisy = (torch.tensor(own, dtype=torch.float32) for own in (levels_of(noisy), clean, noisy))
    network = MaskNetwork()
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(200):
        batch = torch.randint(len(pairs), (16,))
        optimiser.zero_grad()
        (100 * (network(levels[batch]) * noisy[batch] - clean[batch])).square().mean().backward()
        optimiser.step()
    np.savez(WEIGHTS, **{name: values.numpy() for name, values in network.state_dict().items()})
