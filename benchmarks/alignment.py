"""Alignment and same-recording verdicts over healthy pairs, and over wrong takes."""

import argparse
from collections import Counter
from functools import partial

import numpy as np

import pytest_kudio as kudio
from tests.support.processors import FILTERS, HEALTHY, delayed
from tests.support.recordings import MUSIC, RATES, SPEECH, excerpt


def passes(check, *arguments):
    try:
        check(*arguments)
    except kudio.AudioAssertionError:
        return False
    return True


def verdicts(rng, clip, name):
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
        other = np.resize(excerpt(rng.choice([c for c in SPEECH + MUSIC if c != clip]), sr, 5, rng), len(source) - half)
        endings = {"cut short": [], "half silent": 0 * other, "half replaced": other * output.std() / other.std()}
        for wrong, ending in endings.items():
            yield f"{wrong}, refused", not passes(kudio.assert_same_recording, source, np.r_[output[:half], ending], sr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1000)
    rng, right, total = np.random.default_rng(parser.parse_args().seed), Counter(), Counter()
    for clip in 2 * (SPEECH + MUSIC):
        for name in HEALTHY:
            for title, verdict in verdicts(rng, clip, name):
                right[title] += verdict
                total[title] += 1
                if not verdict:
                    print(f"  miss: {title}: {clip} through {name}", flush=True)
    for title in total:
        print(f"{title}: {right[title]} of {total[title]}")
