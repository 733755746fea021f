"""Real systems that rebuild their output, so that it shares little or no waveform with the input.

Each of `SYSTEMS` takes mono `(samples, sr, seed=0)` and gives as many samples at that rate. A seed is a rerun: it
draws Griffin-Lim's first phases, and for the others it adds noise of 1e-6 to the input (none for seed 0).
"""

import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pedalboard
import soundfile
import soxr

from .processors import WET_REVERB, codec, effect, through_tool

RERUN_NOISE = 1e-6
PIPER_VOICE = "en/en_US/{0}/medium/en_US-{0}-medium.onnx"


def _fitted(samples, frames):
    return np.pad(samples[:frames], (0, max(frames - len(samples), 0)))


def _rerunnable(process):
    def rerun(samples, sr, seed=0):
        noise = RERUN_NOISE * np.random.default_rng(seed).standard_normal(samples.shape) if seed else 0
        return _fitted(process(samples + noise, sr), len(samples))

    return rerun


def griffin_lim(mels=None, iterations=32):
    def process(samples, sr, seed=0):
        import librosa

        size = 1 << round(np.log2(0.04 * sr))
        magnitudes = np.abs(librosa.stft(samples.astype(np.float32), n_fft=size))
        if mels:
            bank = librosa.filters.mel(sr=sr, n_fft=size, n_mels=mels)
            magnitudes = np.maximum(np.linalg.pinv(bank) @ (bank @ magnitudes), 0)
        rebuilt = librosa.griffinlim(magnitudes, n_iter=iterations, length=len(samples), random_state=seed)
        return rebuilt.astype(np.float64)

    return process


def codec2(samples, sr, bits_per_second=3200):
    """A speech vocoder at 8 kHz. Its output is about 20 ms late."""
    pcm = np.round(soxr.resample(samples, sr, 8000) * 32768).clip(-32768, 32767).astype("<i2").tobytes()
    for tool in ("c2enc", "c2dec"):
        pcm = subprocess.run([tool, str(bits_per_second), "-", "-"], input=pcm, check=True, capture_output=True).stdout
    return soxr.resample(np.frombuffer(pcm, "<i2") / 32768, 8000, sr)


SYSTEMS = {
    "Griffin-Lim": griffin_lim(),
    "Griffin-Lim from mels": griffin_lim(mels=80),
    "codec2": _rerunnable(codec2),
    "Opus 8k": _rerunnable(codec("-c:a libopus -b:a 8k", "opus")),
    "AAC 16k": _rerunnable(codec("-c:a aac -b:a 16k", "m4a")),
    "pitch shift": _rerunnable(effect(pedalboard.PitchShift, semitones=3)),
    "wet reverb": _rerunnable(WET_REVERB),
}
KEEP_PITCH = [name for name in SYSTEMS if name != "pitch shift"]
SPEECH_ONLY = ["codec2"]


def stretched(samples, sr, pace):
    """By rubberband. A `pace` over 1 is faster."""
    return through_tool(samples, sr, f"rubberband --quiet --tempo {pace} in.wav out.wav")


def espeak(text, sr, words_per_minute=175, voice="en-us"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "out.wav"
        command = ["espeak-ng", "-v", voice, "-s", str(words_per_minute), "-w", path, "--stdin"]
        subprocess.run(command, input=text.encode(), check=True, capture_output=True)
        return soxr.resample(*soundfile.read(path), sr)


@cache
def _piper_voice(name):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from piper import PiperConfig, PiperVoice

    path = PIPER_VOICE.format(name)
    model, config = (hf_hub_download("rhasspy/piper-voices", path + suffix) for suffix in ("", ".json"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return PiperVoice(session=session, config=PiperConfig.from_dict(json.loads(Path(config).read_text("utf-8"))))


def piper(text, sr, voice="ljspeech"):
    """Another take at each call. piper-tts is GPL and the voice is a download, so this is for benchmarks only."""
    chunks = list(_piper_voice(voice).synthesize(text))
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks]).astype(np.float64)
    return soxr.resample(samples, chunks[0].sample_rate, sr)
