"""A command-line program that reads and writes raw PCM. sox stands in for yours."""

import shutil
import subprocess

import pytest

import pytest_kudio as kudio

pytestmark = pytest.mark.skipif(not shutil.which("sox"), reason="needs sox")

SR = 48000


def sox(effect, output_sr=SR):
    """A function from samples to the program's output: 32-bit floats go in, and 16-bit integers come out."""
    command = f"sox -R -t f32 -L -r {SR} -c 1 - -t s16 -L -r {output_sr} - {effect}".split()

    def process(samples):
        piped = subprocess.run(command, input=samples.astype("<f4").tobytes(), capture_output=True, check=True)
        return kudio.load(piped.stdout, format="s16le", sr=output_sr, channels=1)

    return process


def test_gain(kudio_signals):
    output = sox("gain -6")(kudio_signals.sine(997, 1, SR))
    kudio.assert_level(output, rms=-12, tolerance_db=0.05)
    kudio.assert_tone(output, 997, max_thd_n_db=-80)


def test_rate():
    kudio.assert_resampler(sox("rate", 16000), SR, 16000, passband=(7000, 0.01), stopband_db=100, min_snr=85)


def test_low_pass():
    kudio.assert_frequency_response(sox("lowpass 1000"), SR, {100: 0, 1000: -3, 4000: (None, -24)})


def test_reverb(kudio_signals):
    response = sox("reverb --wet-only 50")(kudio_signals.impulse(3, SR, amplitude=0.9))
    kudio.assert_decay(response, (0.8, 1.5))
    kudio.assert_level(response.between(0.3, 0.4), rms=(-80, None))
    kudio.assert_silent(response.between(2), below_db=-80)
