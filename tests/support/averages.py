"""Simulated corpora for `on_average`: per-file gains in dB, judged by the code that judges real ones."""

import numpy as np

from pytest_kudio.golden.judge.scores import ChannelChange
from pytest_kudio.golden.judge.trends import AverageTrend
from pytest_kudio.golden.modes import MODES
from pytest_kudio.golden.settings import Settings
from pytest_kudio.metrics.registry import BUILTIN

METRIC = BUILTIN["si_sdr"]
SCATTERS = {
    "normal": lambda rng, files: rng.standard_normal(files),
    "Laplace": lambda rng, files: rng.laplace(size=files) / 2**0.5,
    "Student's t, 5 degrees": lambda rng, files: rng.standard_t(5, files) * 0.6**0.5,
}


def trend(gains, tests=1, metric=METRIC, old=0.0, **tolerance):
    """Of files that scored `old`, and gained so much."""
    news = old + np.asarray(gains, float) * (1 if metric.direction == "higher" else -1)
    changes = {
        str(at): [ChannelChange(old, new, metric.direction, metric.tolerance, metric=metric)]
        for at, new in enumerate(news.tolist())
    }
    return AverageTrend("model", metric, changes, Settings(MODES["on_average"], tolerance), tests)


def average_trial(rng, files, scatter="normal"):
    """Whether a rerun with three independent metrics fails; and whether another one fails with the stated loss."""
    size_db = 10 ** rng.uniform(-1, 0.5)
    reruns = [trend(size_db * SCATTERS[scatter](rng, files), 3) for _ in range(3)]
    lossy = trend(size_db * SCATTERS[scatter](rng, files) - reruns[0].visible_loss, 3)
    return any(rerun.fails for rerun in reruns), lossy.fails
