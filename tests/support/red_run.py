"""A project whose second run fails in every way that the report shows."""

import os
import subprocess
import sys

import numpy as np
import soundfile

from .project import REPORT, UPDATE
from .recordings import MUSIC, SPEECH, excerpt

FAILURES = 22
NASTY = "<img src=x onerror=alert(1)>'\"</script>$(x) 音"
SUITE = f"""
import os
import numpy as np
import pytest
import pytest_kudio as kudio
import soundfile

SR = 16000
BROKEN = "BROKEN" in os.environ
CLEAN, MUSIC = (kudio.load(name).samples for name in ("speech.wav", "music.wav"))
NOISY = CLEAN + kudio.Signals(SR).white_noise(3, rms=0.01)

def low_pass(x, hz):
    return np.fft.irfft(np.fft.rfft(x) / (1 + (np.fft.rfftfreq(len(x), 1 / SR) / hz) ** 8), len(x))

def clicked(x, at, size=0.5):
    x = x.copy()
    x[at] += size * BROKEN
    return x

def test_cutoff(kudio_golden):
    kudio_golden.check(CLEAN, low_pass(NOISY, 2400 if BROKEN else 2000), SR, metrics=["si_sdr", "snr"])

def test_denoiser(kudio_golden):
    kudio_golden.check(CLEAN, clicked(low_pass(NOISY, 5000), 20000), SR)

def test_not_kept(kudio_golden):
    output = 0.9 * NOISY
    output[24000:24800] *= not BROKEN
    kudio_golden.check(CLEAN, output, SR)

def test_far_apart():
    output = MUSIC.copy()
    output[12 * SR, 0] += 0.5 * BROKEN
    output[50 * SR : 50 * SR + 320, 1] *= not BROKEN
    kudio.assert_audio_close(MUSIC, output, SR)

def test_excerpt():
    sides = MUSIC[:, 0], clicked(MUSIC[:, 0], 31 * SR)
    kudio.assert_audio_close(*(kudio.Audio(side, SR).between(30, 33) for side in sides))

def test_too_loud(kudio_golden):
    kudio_golden.check_audio(CLEAN[:SR] * (9 if BROKEN else 6), SR)

def test_corpus(kudio_golden):
    parts = [slice(at * 6000, at * 6000 + SR) for at in range(5)]
    for folder, side in (("clean", CLEAN), ("noisy", NOISY)):
        os.makedirs(folder, exist_ok=True)
        for name, part in zip(["car", "cafe", "quiet_room", "street", "wind"], parts):
            soundfile.write(f"{{folder}}/{{name}}.wav", side[part], SR, "DOUBLE")
    corpus = kudio.Corpus("clean", "noisy")
    def method(x, sr):
        number = int(np.argmin([abs(x - NOISY[part]).max() for part in parts]))
        return clicked(low_pass(x, 6000), 2000 * number, dict([(1, 0.3), (3, 0.8)]).get(number, 0))
    kudio_golden.check_corpus(kudio.evaluate(corpus, dict(model=method), metrics=["si_sdr"], jobs=1))

@pytest.mark.parametrize("case", [10, 2, "naïve", {NASTY!r}])
def test_case(kudio_golden, case):
    kudio_golden.check(CLEAN[:SR], NOISY[:SR] * (0.4 if BROKEN else 0.5), SR, metrics=["si_sdr", "snr"])

def test_response():
    limits = {{1000: 0, (4000, 7000): (None, -40)}}
    kudio.assert_frequency_response(lambda x: low_pass(x, 2400 if BROKEN else 2000), SR, limits)

def test_distortion():
    sine = kudio.Signals(SR).sine(997)
    kudio.assert_tone(sine + 0.02 * BROKEN * sine**3, 997, SR, max_thd_db=-60, max_alias_db=-120)

def test_passband():
    limits = {{(20, 1200): (-0.1, 0.1), (4000, 7000): (None, -40)}}
    kudio.assert_frequency_response(lambda x: low_pass(x, 2000 if BROKEN else 2200), SR, limits)

def test_nine_breaches():
    limits = dict([(hz, -0.9) for hz in range(100, 900, 100)] + [(4000, 0)])
    if BROKEN:
        kudio.assert_frequency_response(lambda x: (x + np.pad(x, (2, 0))[:-2]) / 2, SR, limits | {{700: 3, 800: 3}})

def test_eight_clicks():
    output = MUSIC.copy()
    for number, second in enumerate([1, 3.1, 5.6, 7.5, 10.3, 12.4, 15.2, 17.5]):
        output[round(second * 48000), number % 2] += (0.2 + 0.04 * number) * BROKEN
    kudio.assert_audio_close(MUSIC, output, 48000)

def test_crowded():
    output = clicked(clicked(CLEAN, 20000), 22000, 0.4)
    output[20900:21300] *= not BROKEN
    kudio.assert_audio_close(CLEAN, output, SR)

def test_lost_tail():
    kudio.assert_audio_close(CLEAN, CLEAN[: len(CLEAN) - 3000 * BROKEN].copy(), SR)

def test_says():
    heard = "<b>Do</b> take it" if BROKEN else "Do not take it"
    kudio.assert_says(CLEAN[:SR], "Do not take it.", SR, transcribe=lambda samples, sr: heard)

def test_voice(kudio_golden):
    take, heard = (CLEAN[SR : 2 * SR], "Wait fifty minutes") if BROKEN else (CLEAN[:SR], "Wait fifteen minutes")
    voices = dict(voice=[kudio.Audio(take, SR)])
    evaluation = kudio.evaluate(None, voices, text=["Wait fifteen minutes."], transcribe=lambda *_: heard, jobs=1)
    kudio_golden.check_corpus(evaluation, mode="no_worse")

def test_other_shapes(kudio_golden):
    near, far = CLEAN[:SR], CLEAN[SR : 2 * SR]
    corpus = kudio.Corpus([near, 0 * near], [np.c_[near + far / 2, far], np.c_[far / 2, far]], sr=SR)
    def cancel(x, sr):
        rest = x[:, 0] - (0.4 if BROKEN else 0.49) * x[:, 1]
        return kudio.Audio(np.fft.irfft(np.fft.rfft(rest), 3 * len(rest)) * 3, 3 * SR)
    evaluation = kudio.evaluate(corpus, dict(aec=cancel), metrics=["snr"], resample=True, jobs=1)
    kudio_golden.check_corpus(evaluation, mode="no_worse")

def test_plain():
    assert not BROKEN, "the model's weights are <b>missing</b>"

@pytest.mark.parametrize("gain", [1, 3])
def test_fine(gain):
    kudio.assert_snr_at_least(CLEAN, CLEAN + gain * (NOISY - CLEAN), 0.001, SR)
    kudio.assert_stoi_at_least(CLEAN, CLEAN + gain * (NOISY - CLEAN), 0.001, SR)
"""


def red_run(folder):
    """Records, then fails with a report. The old output of test_not_kept is not at hand."""

    def run(*arguments, **environment):
        command = [sys.executable, "-m", "pytest", "-W", "error", f"--basetemp={folder / 'temp'}", *arguments]
        environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pytest_kudio.plugin"}
        return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)

    speech, music = excerpt(SPEECH[1], 16000, 3), excerpt(MUSIC[0], 16000, 55, stereo=True)
    for name, samples in (("speech.wav", speech), ("music.wav", music)):
        soundfile.write(folder / name, 0.4 * samples / np.abs(samples).max(), 16000)
    (folder / "pytest.ini").write_text("[pytest]")
    (folder / "test_it.py").write_text(SUITE, encoding="utf-8")
    for arguments in (["-k", "not not_kept"], ["-k", "not_kept", "-o", "kudio_keep_audio=0"]):
        recorded = run(UPDATE, *arguments)
        assert recorded.returncode == 0, recorded.stdout
    return run(REPORT, BROKEN="1")
