import numpy as np
import pytest
import pytest_kudio as kudio


def test_the_gate_closes():
    output = kudio.Audio(np.r_[kudio.Signals(16000).speech(2), np.zeros(16000)], 16000)
    kudio.assert_silent(output.between(2))
    with pytest.raises(kudio.AudioAssertionError, match=r"sound from 1\.\d+ s"):
        kudio.assert_silent(output.between(1, 3))
