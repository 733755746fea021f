"""Seeded trials of the diagnosis. The tests run a few, and benchmarks/ runs many."""

import numpy as np
import pedalboard

from pytest_kudio import explain

from .faults import FAULTS, Planted, applicable
from .processors import HEALTHY, codec, through_tool
from .recordings import MUSIC, RATES, SPEECH, STEREO, excerpt

VALUE_TOLERANCE = {"delay": 0.05, "gain": 0.05, "length": 0, "block_edges": 0, "splice": 0, "quantisation": 0}
VALUE_TOLERANCE |= {"dropout": 0.002, "noise": 1.0, "tone": 1.0}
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


def value_is_right(finding, planted):
    if planted.start is not None and abs(finding.start - planted.start) > 0.002:
        return False
    if planted.value is None:
        return True
    tolerance = VALUE_TOLERANCE.get(finding.kind, RELATIVE_TOLERANCE.get(finding.kind, 0) * abs(planted.value))
    return abs(finding.value - planted.value) <= tolerance


def single_fault(name, seed):
    """The planted fault, the findings, and a description of the clip."""
    rng = np.random.default_rng([seed, *name.encode()])
    clip, samples, sr = random_clip(rng, True if FAULTS[name].stereo_only else None)
    planted = FAULTS[name].plant(samples, sr, rng)
    return planted, explain(samples, planted.samples, sr).findings, f"{clip} at {sr} Hz"


def three_faults(seed):
    """Three faults of different kinds, in random order; the findings; and a description of the clip."""
    rng = np.random.default_rng(seed)
    clip, samples, sr = random_clip(rng)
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
    return faults, explain(samples, processed, sr).findings, f"{clip} at {sr} Hz"


ACCUSATIONS = ("click", "dropout", "splice", "channel_swap", "polarity")


def healthy(name, seed):
    """What a healthy processor's output is falsely accused of, and a description of the clip."""
    rng = np.random.default_rng([seed, *name.encode()])
    clip, samples, sr = random_clip(rng)
    findings = explain(samples, HEALTHY[name](samples, sr), sr).findings
    return [finding for finding in findings if finding.kind in ACCUSATIONS], f"{clip} at {sr} Hz"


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


def tool_fault(name, seed):
    """Whether the fault is named with the right value, the findings, and a description of the clip."""
    rng = np.random.default_rng([seed, *name.encode()])
    process, kind, value = TOOL_FAULTS[name]
    clip, samples, sr = random_clip(rng, True if "remix" in name else None)
    findings = explain(samples, process(samples, sr), sr).findings
    named = any(finding.kind == kind and value_is_right(finding, Planted(None, value)) for finding in findings)
    return named, findings, f"{clip} at {sr} Hz"
