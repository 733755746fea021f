import pytest_kudio as kudio

sources = kudio.Signals().speech(channels=2).T
estimates = (sources + 0.1 * sources[::-1])[::-1]

scores = kudio.separation_scores(sources, estimates, mixture=sources.sum(axis=0))
assert scores.permutation == (1, 0)
kudio.assert_separation(sources, estimates, 19, 16000)
