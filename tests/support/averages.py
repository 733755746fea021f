"""Simulated corpora for `on_average`: per-file gains in dB, judged by the code that judges real ones."""

import numpy as np

from pytest_kudio.golden.judge.scores import Move
from pytest_kudio.golden.judge.trends import AverageTrend
from pytest_kudio.golden.settings import Settings
from pytest_kudio.metrics.registry import BUILTIN

METRIC = BUILTIN["si_sdr"]
SCATTERS = {
    "normal": lambda rng, files: rng.standard_normal(files),
    "Laplace": lambda rng, files: rng.laplace(size=files) / 2**0.5,
    "Student's t, 5 degrees": lambda rng, files: rng.standard_t(5, files) * 0.6**0.5,
}


def trend(gains, tests=1, **tolerance):
    moves = {str(at): [Move(METRIC, 0, 1, 0.0, gain, gain)] for at, gain in enumerate(np.asarray(gains).tolist())}
    return AverageTrend("model", METRIC, moves, Settings("on_average", tolerance), tests)


def average_trial(rng, files, scatter="normal"):
    """Whether a rerun with three independent metrics fails; and whether another one fails with the stated loss."""
    size_db = 10 ** rng.uniform(-1, 0.5)
    reruns = [trend(size_db * SCATTERS[scatter](rng, files), 3) for _ in range(3)]
    lossy = trend(size_db * SCATTERS[scatter](rng, files) - reruns[0].visible_loss, 3)
    return any(rerun.fails for rerun in reruns), lossy.fails
