"""What `assert_clean` passes and what it catches. `python -m benchmarks.clean [tune]`"""

import sys
import time

import numpy as np
from scipy import signal

from tests.support import clean_trials as trials
from tests.support.clean_trials import findings
from tests.support.recordings import HALVES, _decoded, names

FAMILIES = ("speech", "songs", "loops", "pads", "instruments", "hits", "noise")
SIGNAL_TRIALS, GLITCH_TRIALS, FAULT_TRIALS, SIZE_TRIALS = 25, 150, 40, 20
SMALL_SIZES = {
    trials.click: (0.001, 0.003, 0.01, 0.03),
    trials.lost_samples: (1, 2, 4, 8, 16),
    trials.zeroed_samples: (1, 2, 4, 8),
    trials.repeated_frame: (8, 16, 32, 64),
    trials.wrap_around: (1.001, 1.01, 1.02),
}


def is_real(finding, samples):
    """By plain arithmetic on the samples, which shares nothing with the check."""
    channels = samples.T if finding.channel is None else samples.T[[finding.channel]]
    if finding.kind == "dc_offset":
        return all(abs(np.average(x, weights=signal.windows.hann(len(x)))) > 0.05 * x.std() for x in channels)
    if finding.kind == "clipping":
        return all(np.abs(x).max() > 1 or max(np.sum(x == x.max()), np.sum(x == x.min())) >= 6 for x in channels)
    return False


def untouched(title, files):
    passed = real = seconds = spent = 0
    for name in files:
        samples, sr = _decoded.__wrapped__(name, longest_seconds=3600)
        start = time.process_time()
        found = findings(samples, sr)
        seconds, spent = seconds + samples.size / sr, spent + time.process_time() - start
        if doubtful := [finding for finding in found if not is_real(finding, samples)]:
            print(f"  {name}: {'; '.join(map(str, doubtful))}")
        passed, real = passed + (not found), real + bool(found and not doubtful)
    print(f"{title}: {passed} of {len(files) - real} pass; {real} more really clip or have an offset")
    print(f"  {seconds / spent:.0f} seconds of a channel in a CPU second")


def count(trial, times, *seed):
    return sum(bool(trial(np.random.default_rng([*seed, index]))) for index in range(times))


def main(half):
    seed = 2026 + HALVES.index(half)
    untouched("recordings", names(*FAMILIES, half=half))
    if shared := sorted(set(names(*FAMILIES, shared=True)) - set(names(*FAMILIES))):
        untouched("further recordings", shared)
    for name in trials.HEALTHY:
        alarms = count(lambda rng, name=name: findings(*trials.healthy_signal(name, rng)), SIGNAL_TRIALS, seed)
        print(f"{name}: {SIGNAL_TRIALS - alarms} of {SIGNAL_TRIALS} pass")
    for glitch, (low, high) in trials.GLITCH_SIZES.items():

        def caught(times, size=None, glitch=glitch):
            return count(lambda rng: findings(*trials.glitched_tone(glitch, rng, size)[:2]), times, seed)

        small = ", ".join(f"{size}: {caught(SIZE_TRIALS, size)}" for size in SMALL_SIZES[glitch])
        print(f"{glitch.__name__}, {low} to {high}: {caught(GLITCH_TRIALS)} of {GLITCH_TRIALS} fail")
        print(f"  of {SIZE_TRIALS} at each size, {small}")
    for name in trials.RECORDING_FAULTS:

        def is_named(rng, name=name):
            samples, sr, kind = trials.faulty_recording(name, rng, half)
            return kind in {finding.kind for finding in findings(samples, sr)}

        print(f"{name} in speech and songs: {count(is_named, FAULT_TRIALS, seed)} of {FAULT_TRIALS} named")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "report")
