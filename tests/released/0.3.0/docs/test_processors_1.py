import numpy as np
import pytest_kudio as kudio


def saturator(sr, drive=2.0):
    return lambda block: np.tanh(drive * block) / drive


SATURATOR = kudio.Processor(saturator, parameters={"drive": (0.1, 20)})


def test_it_sounds_the_same(kudio_golden):
    kudio_golden.check_processor(SATURATOR, 48000)


def test_it_is_robust():
    kudio.assert_robust(SATURATOR, rates=False)


def test_it_is_clean_when_quiet():
    assert kudio.datasheet(SATURATOR, 48000)["THD at -40 dBFS"] < -80
