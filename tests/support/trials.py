"""Seeded trials of the diagnosis. The tests run a few, and benchmarks/ runs many."""

import numpy as np

from pytest_kudio import explain

from .faults import FAULTS, applicable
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
