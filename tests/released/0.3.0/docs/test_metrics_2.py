import numpy as np
from pytest_kudio import Metric


def peak_error(reference, processed):
    return np.abs(reference - processed).max()


def pytest_kudio_metrics():
    return [Metric("peak_error", peak_error, direction="lower", tolerance=1e-3)]
