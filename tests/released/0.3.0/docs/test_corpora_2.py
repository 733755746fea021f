import pytest_kudio as kudio

sources = kudio.Signals().speech(channels=2).T  # (sources, time)
estimates = (sources + 0.1 * sources[::-1])[::-1]

scores = kudio.separation_scores(sources, estimates)
assert scores.permutation == (1, 0)
kudio.assert_separation(sources, estimates, 19, 16000, metric="si_sir")
