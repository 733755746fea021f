"""Two settings of noisereduce over a folder of files."""

import noisereduce
import pytest
import soundfile

import pytest_kudio as kudio

SR = 16000


@pytest.fixture
def corpus(tmp_path, kudio_signals):
    """Stands in for your test set."""
    for seed in range(4):
        clean = kudio_signals.speech(2, SR, seed=seed)
        noisy = kudio_signals.mix(clean, kudio_signals.white_noise(2, SR, seed=seed), snr_db=0)
        for folder, samples in (("clean", clean), ("noisy", noisy)):
            (tmp_path / folder).mkdir(exist_ok=True)
            soundfile.write(tmp_path / folder / f"speaker{seed}.wav", samples, SR)
    return kudio.Corpus(tmp_path / "clean", tmp_path / "noisy")


def test_settings(kudio_golden, corpus):
    methods = {
        "adaptive": noisereduce.reduce_noise,
        "stationary": lambda samples, sr: noisereduce.reduce_noise(samples, sr, stationary=True, prop_decrease=0.9),
    }
    evaluation = kudio.evaluate(corpus, methods, metrics=["si_sdr", "estoi"])
    print(evaluation)
    kudio_golden.check_corpus(evaluation)
