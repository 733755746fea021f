"""What a denoiser gives for one clip: as it is, after harmless changes, and with planted faults."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from .faults import sounding_place
from .models import FRAME, MODELS, SR, bfloat16, float16, noisy_speech, write_rounded_weights
from .planted import planted


def kept(path, make):
    """Models and codecs are slow, so each output is made once."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, make().astype(np.float32))
    return np.load(path).astype(float)


@dataclass(frozen=True)
class ModelTrial:
    model: str
    half: str
    index: int
    cache: Path

    def _kept(self, name, make):
        return kept(self.cache / f"{self.model}-{self.half}-{self.index}-{name}.npy", make)

    @cached_property
    def inputs(self):
        """Clean and noisy."""
        return tuple(
            kept(self.cache / f"{self.half}-{self.index}.npy", lambda: np.stack(noisy_speech(self.half, self.index)))
        )

    @cached_property
    def output(self):
        return self._kept("output", lambda: MODELS[self.model](self.inputs[1]))

    @cached_property
    def reruns(self):
        """Outputs that differ by rounding or by input noise only."""
        run, noisy = MODELS[self.model], self.inputs[1]
        noise = 1e-7 * np.random.default_rng(self.index).standard_normal(len(noisy))
        reruns = {
            "fp16 output": float16(self.output),
            "bfloat16 output": bfloat16(self.output),
            "1e-7 of input noise": self._kept("noise", lambda: run(noisy + noise)),
            "fp16 input": self._kept("fp16", lambda: run(float16(noisy))),
            "bfloat16 input": self._kept("bf16", lambda: run(bfloat16(noisy))),
        }
        if self.model == "DeepFilterNet":  # RNNoise's weights are compiled in
            if not (weights := self.cache / "bfloat16.tar.gz").exists():
                write_rounded_weights(weights, bfloat16)
            reruns["bfloat16 weights"] = self._kept("weights", lambda: run(noisy, weights=weights))
        return reruns

    @cached_property
    def restart(self):
        """A frame's edge where there is sound, and what a fresh state makes of the input from there on."""
        run = MODELS[self.model]
        heard = sounding_place(self.output, SR, np.random.default_rng(self.index))
        edge = -(-(heard + run.latency) // FRAME) * FRAME
        return edge, self._kept("restart", lambda: run.late(self.inputs[1][edge:]))

    def perturbed(self, samples, rng):
        """Changed everywhere, as by a new release: 2 to 6% of dry signal, a gain within 1 dB, or rounding."""
        mix, gain = rng.uniform(0.02, 0.06), 10 ** (rng.uniform(-1, 1) / 20)
        changes = [(1 - mix) * samples + mix * self.inputs[1], gain * samples, bfloat16(samples)]
        return changes[rng.integers(len(changes))]

    def faulty(self, fault, rng):
        """A rerun with one fault, which the perturbation comes before or after."""
        rerun = list(self.reruns.values())[rng.integers(len(self.reruns))]
        if fault in RESETS:
            return self.perturbed(fault(rerun, *self.restart, MODELS[self.model].latency), rng)
        if rng.random() < 0.5:
            return planted(fault, self.perturbed(rerun, rng), SR, rng)
        return self.perturbed(planted(fault, rerun, SR, rng), rng)


def state_reset(output, edge, fresh, latency):
    """In mid-stream, so that the audio that the model held is lost with its memory."""
    return np.concatenate([output[: edge - latency], fresh])


def seamless_reset(output, edge, fresh, latency):
    """Two runs joined with no sample lost: only the model's memory is."""
    return np.concatenate([output[:edge], fresh[latency:]])


RESETS = (state_reset, seamless_reset)
