"""How often `on_average` raises a false alarm, and catches the loss that it says it could see."""

import numpy as np

from tests.support.averages import SCATTERS, average_trial

TRIALS = {10: 2000, 30: 1000, 100: 1000, 1000: 200}

if __name__ == "__main__":
    rng = np.random.default_rng(2026)
    for scatter in SCATTERS:
        for files, trials in TRIALS.items():
            alarms, caught = np.sum([average_trial(rng, files, scatter) for _ in range(trials)], axis=0)
            print(
                f"{scatter}, {files} files: {alarms} false alarms in {trials}, {caught / trials:.1%} of losses caught"
            )
