import numpy as np


def test_codec(kudio_golden, kudio_signals):
    speech, rng = kudio_signals.speech(2, 16000), np.random.default_rng()

    def run():
        """Stands in for your system."""
        return speech + 0.001 * rng.standard_normal(len(speech))

    kudio_golden.check(speech, run(), 16000, mode="lossy", reruns=run)
