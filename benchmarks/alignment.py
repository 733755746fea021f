"""Alignment and same-recording verdicts over healthy pairs, and over wrong takes."""

import argparse
from collections import Counter
from functools import partial

import numpy as np
import soxr

import pytest_kudio as kudio
from tests.support.alignment_trials import cut_out, denoised_pairs, healthy_pairs, objections
from tests.support.processors import FILTERS, HEALTHY, delayed
from tests.support.recordings import HALVES, RATES, SPEECH, excerpt, names


def passes(check, *arguments):
    try:
        check(*arguments)
    except kudio.AudioAssertionError:
        return False
    return True


def verdicts(rng, clips, clip, name):
    sr = int(rng.choice(RATES))
    source = excerpt(clip, sr, rng.uniform(2.5, 5), rng)
    output, delay, half = HEALTHY[name](source, sr), int(rng.integers(1, 2000)), len(source) // 2
    healthy, planted = (kudio.find_delay(source, samples) for samples in (output, -delayed(output, delay)))
    yield "healthy, not called inverted", not healthy.inverted
    yield "healthy, the same recording", passes(kudio.assert_same_recording, source, output, sr)
    yield "flip and delay found", planted.inverted and abs(planted.delay - healthy.delay - delay) <= 2
    steady = passes(partial(kudio.assert_aligned, delay="auto", length_tolerance=len(source) // 10), source, output, sr)
    yield "healthy, one steady delay", steady
    if name in FILTERS:
        yield "a filter is on time", passes(kudio.assert_aligned, source, output, sr)
    # A half with next to no sound can be lost or silenced without changing the take.
    if source[half:].std() > 0.2 * source.std():
        other = np.resize(excerpt(rng.choice([c for c in clips if c != clip]), sr, 5, rng), len(source) - half)
        endings = {"cut short": [], "half silent": 0 * other, "half replaced": other * output.std() / other.std()}
        for wrong, ending in endings.items():
            yield f"{wrong}, refused", not passes(kudio.assert_same_recording, source, np.r_[output[:half], ending], sr)


def timing(half, rng, clips=None):
    """Sixteen recordings through each healthy processor."""
    if clips is None:
        music = [
            name
            for name in names("songs", "loops", "pads", "instruments", half=half)
            if len(excerpt(name, 8000)) > 20000
        ]
        clips = [*rng.choice(names("speech", half=half), 8, replace=False), *rng.choice(music, 8, replace=False)]
    for clip in clips:
        for name in HEALTHY:
            for title, verdict in verdicts(rng, clips, str(clip), name):
                yield title, verdict, f"{clip} through {name}"


def wide(half, rng):
    for source, processor, *pair in healthy_pairs(half, rng):
        yield "wide material through effects, accepted", not objections(*pair), f"{source} through {processor}"


def denoised(half, rng):
    for source, processor, reference, output, sr in denoised_pairs(half, rng):
        case, middle = f"{source} through {processor}", len(output) // 2
        yield "noisy or denoised speech, accepted", not objections(reference, output, sr), case
        at = int(rng.uniform(0.25, 0.75) * len(output))
        other = np.resize(excerpt(SPEECH[0], sr, 2, rng), len(output) - middle)
        faults = {
            "half silent": np.r_[output[:middle], 0 * output[middle:]],
            "half replaced": np.r_[output[:middle], other * output.std() / other.std()],
            "64 samples lost": cut_out(output, at, 64),
            "100 ppm of drift": soxr.resample(output, sr, sr * 1.0001),
        }
        for fault, faulty in faults.items():
            yield f"noisy or denoised speech, {fault}, refused", bool(objections(reference, faulty, sr)), case


def count(trials):
    right, total = Counter(), Counter()
    for title, verdict, case in trials:
        right[title] += verdict
        total[title] += 1
        if not verdict:
            print(f"  miss: {title}: {case}", flush=True)
    for title in total:
        print(f"{title}: {right[title]} of {total[title]}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (timing, wide, denoised)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--half", choices=HALVES, default="report")
    arguments = parser.parse_args()
    for part in arguments.parts:
        count(parts[part](arguments.half, np.random.default_rng(arguments.seed)))
