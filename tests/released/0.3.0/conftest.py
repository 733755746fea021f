"""Writes the test set that the manual's samples read."""

from pathlib import Path

import soundfile
from pytest_kudio import Signals

SIGNALS = Signals(16000)
for seed, name in enumerate("abc"):
    clean = SIGNALS.speech(2, seed=seed)
    for folder, samples in {"clean": clean, "noisy": SIGNALS.mix(clean, SIGNALS.white_noise(2, seed=seed), 8)}.items():
        Path(folder).mkdir(exist_ok=True)
        soundfile.write(Path(folder, f"{name}.wav"), samples, 16000, "FLOAT")
