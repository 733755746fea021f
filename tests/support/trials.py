"""Seeded trials of the diagnosis. The tests run a few, and benchmarks/ runs many."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pedalboard

from pytest_kudio import explain
from pytest_kudio.findings import Trait

from .faults import FAULTS, Planted, applicable
from .processors import HEALTHY, codec, through_tool
from .recordings import MUSIC, RATES, SPEECH, STEREO, excerpt
from .reported import NAMELESS, REPORTED

VALUE_TOLERANCE = {"delay": 0.05, "gain": 0.05, "length": 0, "block_edges": 0, "splice": 0, "quantisation": 0}
VALUE_TOLERANCE |= {"dropout": 0.002, "noise": 1.0, "tone": 1.0, "repeat": 0.002, "echo": 0, "modulation": 0}
RELATIVE_TOLERANCE = {"drift": 0.05, "sample_rate": 0.001, "dc_offset": 0.05, "clipping": 0.02}
# Each of a pair hides the other, or the two add up to one.
INDISTINGUISHABLE = [{"drift", "sample_rate"}, {"noise", "quantisation"}, {"silence", "length"}]
# Faults come in random order, but for those that another would erase (a DC offset before a high-pass,
# coarse steps before anything) or that would erase another (a lost tail after a click in it).
STAGE = {"silence": -1, "length": -1, "dc_offset": 1, "quantisation": 2, "non_finite": 3}


def random_clip(rng, stereo=None):
    stereo = rng.random() < 0.3 if stereo is None else stereo
    name, sr = str(rng.choice(STEREO if stereo else SPEECH + MUSIC)), int(rng.choice(RATES))
    return name, excerpt(name, sr, rng.uniform(2.5, 5), rng, stereo), sr


@dataclass(frozen=True, repr=False)
class Trial:
    """A pair, and the kinds that must be named in it. With none, the processing is healthy."""

    name: str
    clip: str
    reference: np.ndarray
    planted: Planted
    sr: int
    kinds: tuple[str, ...] = ()

    @cached_property
    def findings(self):
        return explain(self.reference, self.planted.samples, self.sr).findings

    @property
    def first(self):
        return self.findings[0].kind if self.findings else "nothing"

    @property
    def all_named(self):
        return set(self.kinds) <= {finding.kind for finding in self.findings}

    @property
    def accusations(self):
        return [finding for finding in self.findings if finding.has(Trait.BUG) and finding.kind not in self.kinds]

    @property
    def value_is_right(self):
        return any(f.kind == self.kinds[0] and value_is_right(f, self.planted) for f in self.findings)

    def __repr__(self):
        said = " | ".join(f"{finding.kind}: {finding}" for finding in self.findings)
        return f"{self.name} in {self.clip} (value {self.planted.value}, start {self.planted.start}) -> {said}"


def value_is_right(finding, planted):
    slack = 0.05 if finding.kind == "unexplained" else 0.002
    if planted.start is not None and (finding.start is None or abs(finding.start - planted.start) > slack):
        return False
    if planted.value is None:
        return True
    tolerance = VALUE_TOLERANCE.get(finding.kind, RELATIVE_TOLERANCE.get(finding.kind, 0) * abs(planted.value))
    return abs(finding.value - planted.value) <= (tolerance if planted.tolerance is None else planted.tolerance)


def single_fault(name, seed, clips):
    """`clips` draws a clip from a generator, in stereo if asked."""
    rng, fault = np.random.default_rng([seed, *name.encode()]), (FAULTS | REPORTED | NAMELESS)[name]
    clip, samples, sr = clips(rng, stereo=True if fault.stereo_only else None)
    planted = fault.plant(samples, sr, rng)
    reference = samples if planted.reference is None else planted.reference
    return Trial(f"{name} {seed}", clip, reference, planted, planted.sr or sr, (fault.kind,))


def three_faults(seed, clips):
    """Of different kinds, in random order."""
    rng = np.random.default_rng(seed)
    clip, samples, sr = clips(rng)
    candidates = [fault for fault in applicable(samples) if fault.combines]
    while True:
        faults = [candidates[index] for index in rng.choice(len(candidates), 3, replace=False)]
        kinds = {fault.kind for fault in faults}
        if len(kinds) == 3 and not any(pair <= kinds for pair in INDISTINGUISHABLE):
            break
    faults.sort(key=lambda fault: STAGE.get(fault.kind, 0))
    processed = samples
    for fault in faults:
        processed = fault.plant(processed, sr, rng).samples
    name = f"{', '.join(fault.name for fault in faults)} {seed}"
    return Trial(name, clip, samples, Planted(processed), sr, tuple(fault.kind for fault in faults))


def healthy(name, seed, clips):
    clip, samples, sr = clips(np.random.default_rng([seed, *name.encode()]))
    return Trial(f"{name} {seed}", clip, samples, Planted(HEALTHY[name](samples, sr)), sr)


def sox(effects, options=""):
    return lambda samples, sr: through_tool(samples, sr, f"sox -R in.wav {options} out.wav {effects}")


def reset_at_every_block(plugin, **settings):
    def process(samples, sr):
        blocks = np.split(samples.astype(np.float32), range(512, len(samples) - 2, 512))
        return np.concatenate([plugin(**settings)(block, sr) for block in blocks])

    return process


# Each real tool's fault, the kind that it should be given first, and the value.
TOOL_FAULTS = {
    "sox speed 1.0005": (sox("speed 1.0005"), "drift", -499.75),
    "sox speed 1.0884": (sox("speed 1.088435"), "sample_rate", 44100 / 48000),
    "sox dcshift": (sox("dcshift 0.02"), "dc_offset", 0.02),
    "sox gain": (sox("gain -3"), "gain", -3),
    "sox remix 2 1": (sox("remix 2 1"), "channel_swap", None),
    "sox remix 1,2 1,2": (sox("remix 1,2 1,2"), "channel_mix", None),
    "sox 8-bit": (sox("", "-b 8"), "quantisation", 8),
    "ffmpeg ADTS AAC": (codec("-c:a aac -b:a 96k", "aac", trim=False), "delay", 1024),
    "ffmpeg MP3 without header": (codec("-b:a 64k -write_xing 0", "mp3", trim=False), "delay", 1105),
    "pedalboard low-pass, reset": (
        reset_at_every_block(pedalboard.LowpassFilter, cutoff_frequency_hz=2000),
        "block_edges",
        512,
    ),
    "pedalboard compressor, reset": (
        reset_at_every_block(pedalboard.Compressor, threshold_db=-35, ratio=4),
        "block_edges",
        512,
    ),
}


def tool_fault(name, seed, clips):
    process, kind, value = TOOL_FAULTS[name]
    clip, samples, sr = clips(np.random.default_rng([seed, *name.encode()]), stereo=True if "remix" in name else None)
    return Trial(f"{name} {seed}", clip, samples, Planted(process(samples, sr), value), sr, (kind,))
