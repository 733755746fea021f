"""A user's code, for `mypy --strict`. Each ignore comment fails that check if its mistake goes unnoticed."""

from pathlib import Path

import numpy as np

import pytest_kudio as kudio


def use_it_all(golden: kudio.Golden, signals: kudio.Signals) -> tuple[float, int, str]:
    clean = signals.speech(2, 16000)
    output = signals.mix(clean, signals.pink_noise(), 5).astype(np.float32)
    kudio.assert_aligned(clean, Path("out.wav"), 16000, delay=(0, 8), tolerance=0.5)
    kudio.assert_si_sdr_at_least("in.wav", kudio.Audio(output, 16000), 10, delay="auto", inverted=True)
    kudio.assert_si_sdr_at_least(clean, output, 10, dealy=3)  # type: ignore[call-arg]
    kudio.assert_score(clean, output, metric=kudio.Metric("peak", lambda a, b: 1.0, direction="lower"), at_most=1)
    kudio.assert_clean(output, clipping=False)
    kudio.assert_block_invariant(lambda: np.tanh, output, block_sizes=[1, (3, 64)])
    kudio.assert_frequency_response(lambda samples: samples, 16000, {1000: 0, (0, 100): (None, -40)})
    kudio.assert_separation([clean, output], np.stack([clean, output]), 10)
    golden.check(clean, output, 16000, metrics=["stoi"], tolerance={"stoi": 0.01}, mode="lossy", delay=3)
    golden.check_audio(output, 16000, name=3)  # type: ignore[arg-type]

    corpus = kudio.Corpus("clean", Path("noisy"), key=lambda path: path.stem)
    evaluation = kudio.evaluate(corpus, {"a": "out", "b": [Path("x.wav")], "c": lambda samples, sr: samples / 2})
    golden.check_corpus(evaluation)
    quality: float = kudio.si_sdr(corpus[0].reference, output) + kudio.stoi(clean, output, 16000)
    quality += kudio.score(clean, output, 16000)["sdr"] + kudio.separation_scores([clean], [output]).si_sdr[0]
    return quality, kudio.find_delay(*kudio.align(clean, output)).delay, kudio.explain(clean, output).findings[0].kind
