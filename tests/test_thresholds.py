"""Thresholds of the diagnosis, each with an input that is named rightly with it and wrongly without it."""

import importlib
from dataclasses import replace
from functools import partial

import pytest

from .support import trials
from .support.material import TEST_SIGNALS, any_clip, recorded_clip
from .support.needs import needs

RATES = [8000, 8000, 16000, 16000, 16000, 22050, 44100]
RECORDED = partial(recorded_clip, half="tune", rates=RATES, seconds=(1.5, 2.2))
ANY = partial(any_clip, half="tune", rates=RATES)
NEVER = 1e30


def signal_or_hit(rng):
    while True:
        name, samples, sr = ANY(rng)
        if name.split(" at ")[0] in TEST_SIGNALS:
            return name, samples[: int(rng.uniform(12000, 24000))], sr
        if len(samples) < min(sr, 40000):
            return name, samples, sr


healthy, brief = (partial(trials.healthy, clips=clips) for clips in (ANY, signal_or_hit))
fault = partial(trials.single_fault, clips=RECORDED)

# The threshold, the value that switches it off, and the trial.
CASES = [
    ("aliasing.EDGE_SIGMAS", NEVER, fault, "decimated_without_filter", 100),
    ("aliasing.KEPT_SLACK", NEVER, fault, "decimated_without_filter", 100),
    ("blocks.ALIKE", NEVER, brief, "compressor", 315),
    ("blocks.HALF", -1, healthy, "compressor", 6),
    ("blocks.OWN_SIGMAS", NEVER, healthy, "high shelf", 4),
    ("channels.RELATED", 0, healthy, "large reverb", 100),
    ("clicks.LONGEST_IN_RESIDUE", 1, brief, "AAC", 323),
    ("clicks.ONSET", NEVER, healthy, "compressor", 101),
    ("clicks.OVER_OWN", 0, healthy, "chorus", 1),
    ("clicks.RINGING", 0, healthy, "compressor", 108),
    ("clicks.RINGING_IN_COPY", 0, healthy, "zero-phase low-pass", 113),
    ("clicks.SHOWN", 0, brief, "zero-phase low-pass", 302),
    ("clicks.STEADY_SPREAD", NEVER, brief, "AAC", 323),
    ("clipping.LEVEL_SLACK", NEVER, brief, "compressor", 303),
    ("distortion.CLEARLY_SMOOTH", 0, healthy, "distortion", 205),
    ("distortion.FEWEST_LEVELS", 1, fault, "quantisation", 104),
    ("envelope.KNOT_PARAMETERS", 0, fault, "noise", 0),
    ("envelope.MOST", -1, fault, "reversed_stretch", 100),
    ("gaps.EMPTY", NEVER, healthy, "stationary denoiser", 1),
    ("gaps.GATED_SHARE", 0, brief, "zero-phase high-pass", 307),
    ("gaps.RAIL", NEVER, brief, "reverb", 315),
    ("remainder.SLIVER", 0, fault, "high_pass", 0),
    ("repeats.MISFIT_SHARE", 0.99, fault, "stale_buffer", 0),
    ("scene.CHANCE", 0, healthy, "steeper low-pass", 100),
    ("scene.NEARLY_AS_GOOD", NEVER, healthy, "low shelf", 100),
    ("speed.MOMENT_SECONDS", 0, healthy, "chorus", 201),
    ("takes.BRIEF_SECONDS", 0, brief, "high-pass", 302),
    ("takes.CLEARLY_BETTER", 0, fault, "wow", 101),
    ("takes.SHORT_SECONDS", 0, healthy, "stationary denoiser", 3),
    ("timing.BRIEF_SECONDS", 0, fault, "block_played_again", 0),
]


def is_right(trial):
    return {finding.kind for finding in trial.findings} == set(trial.kinds) if trial.kinds else not trial.accusations


@needs("ffmpeg")
@pytest.mark.real_audio
@pytest.mark.parametrize(("threshold", "off", "make", "name", "seed"), CASES, ids=[case[0] for case in CASES])
def test_a_threshold_is_needed(monkeypatch, threshold, off, make, name, seed):
    trial = make(name, seed)
    assert is_right(trial), trial
    module, constant = threshold.split(".")
    monkeypatch.setattr(importlib.import_module(f"pytest_kudio.diagnosis.{module}"), constant, off)
    assert not is_right(replace(trial))
