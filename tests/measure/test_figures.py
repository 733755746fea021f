from contextlib import suppress
from functools import partial

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import pytest_kudio as kudio

from ..support.bench import decaying_noise, failure
from ..support.project import UPDATE

SR = 16000
SIGNALS = kudio.Signals(SR)
SINE = SIGNALS.sine(997)


PIECES = {
    "silence": np.zeros,
    "constant": np.ones,
    "ramp": lambda size: np.arange(size) / size,
    "sine": lambda size: SINE[:size],
    "half_rate": lambda size: (-1.0) ** np.arange(size),
    "decay": lambda size: decaying_noise(size / SR, SR, size / SR),
}


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(list(PIECES)), st.integers(1, 1500), st.integers(-9, 2)), max_size=4))
def test_any_clip_gives_finite_figures_or_a_refusal(pieces):
    clip = np.concatenate([[], *(PIECES[name](size) * 10.0**power for name, size, power in pieces)])
    for measure in (kudio.tone, kudio.level, lambda *given: {"decay": kudio.decay_time(*given)}):
        with suppress(kudio.AudioError):
            assert all(np.isfinite(value) for value in measure(clip, SR).values() if not isinstance(value, dict))
    for check in (
        partial(kudio.assert_tone, clip, 1234, SR, max_thd_db=-170, max_thd_n_db=-170, max_alias_db=-170),
        partial(kudio.assert_level, clip, SR, peak=(-7.7, -7.7), true_peak=(None, -170), rms=(70, None)),
        partial(kudio.assert_decay, clip, (500, None), SR),
        partial(kudio.assert_differs, clip, clip, SR),
    ):
        failure(check)


def test_results_go_into_goldens_and_survive_another_cpus_rounding(project):
    project.write("""
        def test_it(kudio_golden):
            signals, gain = kudio.Signals(SR), float(os.environ.get("GAIN", 1))
            last_bits = 1 + float(os.environ.get("JITTER", 0)) * CLEAN
            sine = signals.sine(997, 0.5, amplitude=gain) * last_bits
            kudio_golden.check_values(kudio.tone(np.c_[sine, np.tanh(sine)], SR), name="tone")
            kudio_golden.check_values(kudio.level(sine, SR), name="level")
            kudio_golden.check_values(kudio.dynamics(lambda x: np.tanh(gain * x), SR, [-40, 0]), name="dynamics")
    """)
    assert project.run(UPDATE).ret == 0
    assert project.run(JITTER=1e-14).ret == 0
    project.run(GAIN=0.9).stdout.fnmatch_lines(["*level_db 0 / *"])
