"""What the timed benchmarks share."""

import os
import statistics
import subprocess
import sys
import time

import numpy as np
import soundfile

from tests.support.recordings import SPEECH, excerpt, with_noise


def in_turn(rounds, *functions, clock=time.perf_counter):
    """Each function's median time. They take turns, so that a busy moment slows all alike."""
    times = [[] for _ in functions]
    for turn in range(rounds + 1):
        for function, taken in zip(functions, times, strict=True):
            start = clock()
            function()
            if turn > 0 or rounds == 0:  # the first round warms up
                taken.append(clock() - start)
    return [statistics.median(taken) for taken in times]


def python(*arguments, cwd=None, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, stdout=subprocess.PIPE, check=True).stdout


def time_and_memory(*arguments, **options):
    """In seconds and MB. A small launcher stands between, because a child starts with its parent's peak."""
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    kilobytes = int(python("-c", launcher, sys.executable, *arguments, **options))
    return time.perf_counter() - start, kilobytes / 1000


def smooth(samples, sr):
    return np.convolve(samples, [0.25, 0.5, 0.25], "same")


def write_corpus(folder, count):
    """Real speech in real noise, 2 to 4 s each as in VoiceBank-DEMAND, and one method's outputs. Returns the paths."""
    rng, paths = np.random.default_rng(0), {"clean": [], "noisy": [], "out": []}
    for number in range(count):
        clean = excerpt(SPEECH[number % 4], 16000, rng.uniform(2, 4), rng)
        noisy = with_noise(clean, 16000, 2.5 + 5 * (number // 4 % 4), rng)
        for side, samples in zip(paths, (clean, noisy, (clean + noisy) / 2), strict=True):
            (folder / side).mkdir(exist_ok=True)
            paths[side].append(str(folder / side / f"{number:04}.wav"))
            soundfile.write(paths[side][-1], samples * 0.9 / max(np.abs(noisy).max(), 0.9), 16000)
    return paths
