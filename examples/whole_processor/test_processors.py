"""Whole processors: a filter in Python, a C function, a program and a VST3 plugin."""

import ctypes
import importlib.util
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import pytest_kudio as kudio

SR = 48000
ZAM_DELAY = Path("/usr/lib/vst3/ZamDelay.vst3")  # It is in Debian's zam-plugins.


class LowPass:
    def __init__(self, sr, hz=1000):
        self.b, self.a = signal.butter(2, min(hz, 0.45 * sr), fs=sr)
        self.reset()

    def reset(self):
        self.state = np.zeros(2)

    def __call__(self, block):
        output, self.state = signal.lfilter(self.b, self.a, block, zi=self.state)
        self.state[abs(self.state) < 1e-30] = 0  # Without this, the tail ends in subnormals.
        return output


def test_a_filter_in_python(kudio_golden):
    low_pass = kudio.Processor(LowPass, parameters={"hz": (20, 20000)})
    kudio.assert_robust(low_pass)
    kudio_golden.check_processor(low_pass, SR)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")
def test_a_c_function(tmp_path, kudio_golden):
    source, library = Path(__file__).with_name("echo.c"), tmp_path / "echo.so"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, source], check=True)
    echo, floats, size = ctypes.CDLL(str(library)).echo, np.ctypeslib.ndpointer(np.float32), ctypes.c_size_t
    echo.argtypes, echo.restype = [floats, size, floats, size, size, ctypes.c_float], size

    def make(sr, seconds=0.25, feedback=0.4):
        line, at = np.zeros(round(seconds * sr), np.float32), 0

        def process(block):
            nonlocal at
            samples = block.astype(np.float32)
            at = echo(samples, len(samples), line, len(line), at, feedback)
            return samples

        return process

    processor = kudio.Processor(make, parameters={"seconds": (0.01, 0.5), "feedback": (0, 0.9)}, rates=[22050, SR])
    kudio.assert_robust(processor)
    kudio_golden.check_processor(processor, SR)


@pytest.mark.skipif(not shutil.which("sox"), reason="needs sox")
def test_a_program():
    command = ["sox", "-t", "f32", "-r", "{sr}", "-c", "{channels}", "-", "-t", "f32", "-", "highpass", "{hz}"]
    high_pass = kudio.Processor.from_command(command, parameters={"hz": (20, 3000)}, rates=[16000, SR])
    kudio.assert_robust(high_pass)
    assert kudio.datasheet(high_pass.at(hz=120), SR)["corner"] == pytest.approx(120, rel=0.01)


@pytest.mark.skipif(not (ZAM_DELAY.exists() and importlib.util.find_spec("pedalboard")), reason="needs zam-plugins")
def test_a_vst3_plugin(kudio_golden):
    delay = kudio.Processor.from_plugin(ZAM_DELAY)
    kudio_golden.check_processor(delay.at(feedback=0.4), SR)
    # This is a real fault: its low-pass lies above half the rate at 8 kHz.
    with pytest.raises(AssertionError, match="at 8000 Hz with its defaults"):
        kudio.assert_robust(delay, blocks=False, state=False, tail=False, rates=False, automation=False)
