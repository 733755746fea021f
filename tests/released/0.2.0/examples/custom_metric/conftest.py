import numpy as np

from pytest_kudio import Metric


def crest_factor_loss(reference, processed):
    """How many dB of peak-to-RMS ratio the processing takes away."""
    before, after = (np.abs(samples).max() / samples.std() for samples in (reference, processed))
    return 20 * np.log10(before / after)


def pytest_kudio_metrics():
    return [Metric("crest_loss", crest_factor_loss, unit="dB", direction="lower", tolerance=0.05)]
