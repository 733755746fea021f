"""Seeded trials that lie close to a threshold of the diagnosis, so that a careless change gets them wrong."""

from functools import partial

import pytest

from ..support import trials
from ..support.material import TEST_SIGNALS, any_clip, recorded_clip
from ..support.needs import needs

RATES = [8000, 8000, 16000, 16000, 16000, 22050, 44100]
RECORDED = partial(recorded_clip, half="tune", rates=RATES, seconds=(1.5, 2.2))
ANY = partial(any_clip, half="tune", rates=RATES)


def signal_or_hit(rng):
    while True:
        name, samples, sr = ANY(rng)
        if name.split(" at ")[0] in TEST_SIGNALS:
            return name, samples[: int(rng.uniform(12000, 24000))], sr
        if len(samples) < min(sr, 40000):
            return name, samples, sr


healthy, brief = (partial(trials.healthy, clips=clips) for clips in (ANY, signal_or_hit))
reported = partial(trials.healthy, clips=partial(any_clip, half="report"))
fault = partial(trials.single_fault, clips=RECORDED)

CASES = [
    (brief, "AAC", 323),
    (brief, "compressor", 303),
    (brief, "compressor", 315),
    (brief, "high-pass", 302),
    (brief, "reverb", 315),
    (brief, "zero-phase high-pass", 307),
    (brief, "zero-phase low-pass", 302),
    (fault, "block_played_again", 0),
    (fault, "decimated_without_filter", 100),
    (fault, "high_pass", 0),
    (fault, "noise", 0),
    (fault, "quantisation", 104),
    (fault, "reversed_stretch", 100),
    (fault, "stale_buffer", 0),
    (fault, "wow", 101),
    (reported, "echo", 3000),
    (reported, "echo", 3004),
    (reported, "limiter", 3002),
    (reported, "peak", 3001),
    (reported, "zero-phase low-pass", 3007),
    (healthy, "chorus", 1),
    (healthy, "chorus", 201),
    (healthy, "compressor", 101),
    (healthy, "compressor", 108),
    (healthy, "compressor", 6),
    (healthy, "distortion", 205),
    (healthy, "high shelf", 4),
    (healthy, "large reverb", 100),
    (healthy, "low shelf", 100),
    (healthy, "stationary denoiser", 1),
    (healthy, "stationary denoiser", 3),
    (healthy, "steeper low-pass", 100),
    (healthy, "zero-phase low-pass", 113),
]


@needs("ffmpeg")
@pytest.mark.real_audio
@pytest.mark.parametrize(("make", "name", "seed"), CASES, ids=[f"{name}-{seed}" for _, name, seed in CASES])
def test_a_fault_is_named_alone_and_a_healthy_processor_is_not_accused(make, name, seed):
    trial = make(name, seed)
    if trial.kinds:
        assert {finding.kind for finding in trial.findings} == set(trial.kinds), trial
    else:
        assert not trial.accusations, trial


@pytest.mark.real_audio
@pytest.mark.parametrize("seed", [60112, 142010])
def test_clipping_and_the_faults_around_it_are_all_named(seed):
    assert trials.three_faults(seed, partial(recorded_clip, half="report")).all_named
