"""How far DNSMOS and Zimtohrli lie from their packages, and what harmless changes do to them."""

from collections import defaultdict

import noisereduce
import numpy as np

import pytest_kudio as kudio
from pytest_kudio.metrics.functions import dnsmos, zimtohrli
from tests.support.processors import butterworth
from tests.support.recordings import excerpt, names, with_noise

SECONDS = 5  # doubled, it fills exactly one of DNSMOS's windows
HARMLESS = {
    "noise of 1e-7": lambda x: x + 1e-7 * np.random.default_rng(0).standard_normal(len(x)),
    "saved as 16-bit": lambda x: np.round(x * 32768) / 32768,
}


def clips(sr, *families):
    """Each recording, and an output made from it: noisy, denoised, or without its upper band."""
    rng = np.random.default_rng(0)
    long_enough = (x for name in names(*families) if len(x := excerpt(name, sr, SECONDS)) == SECONDS * sr)
    for index, clean in enumerate(list(long_enough)[::2][:12]):
        clean = 0.5 * clean / np.abs(clean).max()
        if index % 4 == 0:
            yield "noisy", clean, with_noise(clean, sr, 40, rng)
        elif index % 4 == 1:
            yield "low-passed", clean, butterworth(8, sr / 5, "low")(clean, sr)
        else:
            yield "denoised", clean, noisereduce.reduce_noise(with_noise(clean, sr, 15, rng), sr, stationary=True)


def main():
    kudio.available_metrics()  # imports onnxruntime with its telemetry off
    from speechmos.dnsmos import run
    from zimtohrli import mos_from_signals

    moves = defaultdict(list)
    for kind, _, output in clips(16000, "speech"):
        scores, theirs = dnsmos(output, 16000), run(output, 16000)
        others = {change: dnsmos(apply(output), 16000) for change, apply in HARMLESS.items()}
        others["its package, on every core"] = {name: theirs[f"{name.removeprefix('dnsmos_')}_mos"] for name in scores}
        for change, other in others.items():
            for name in scores:
                moves[name, change, kind].append(abs(other[name] - scores[name]))
    for kind, clean, output in clips(48000, "songs", "loops", "pads", "speech"):
        score = zimtohrli(clean, output, 48000)
        others = {change: zimtohrli(clean, apply(output), 48000) for change, apply in HARMLESS.items()}
        others["its package"] = mos_from_signals(clean, output)
        for change, other in others.items():
            moves["zimtohrli", change, kind].append(abs(other - score))
    for key, found in sorted(moves.items()):
        print(f"{', '.join(key):56} median {np.median(found):.1e}, most {max(found):.1e} of {len(found)} clips")


if __name__ == "__main__":
    main()
