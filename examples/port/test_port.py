"""A model's ports, held to the output of the original. Rounding moves the waveform a little, and a bug moves it more.

The goldens are recorded from PyTorch in float32. Every other run checks the ports against them, under `strict` with
one tolerance.
"""

import os

import pytest

import pytest_kudio as kudio

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
torch, onnxruntime, _ = map(pytest.importorskip, ("torch", "onnxruntime", "onnx"))

from onnxruntime.quantization import quantize_dynamic  # noqa: E402
from recurrent_denoiser import FRAME, SR, denoise, noisy_speech, trained  # noqa: E402

pytestmark = [
    pytest.mark.kudio(tolerance={"waveform": -45}),
    pytest.mark.filterwarnings("ignore:::torch", "ignore::DeprecationWarning"),
]


@pytest.fixture(scope="module")
def runtimes(tmp_path_factory):
    network, folder = trained(), tmp_path_factory.mktemp("ports")
    names = {"input_names": ["levels"], "dynamic_axes": {"levels": {1: "frames"}}}
    torch.onnx.export(network, (torch.zeros(1, 8, FRAME // 2 + 1),), folder / "onnx.onnx", dynamo=False, **names)
    quantize_dynamic(folder / "onnx.onnx", folder / "int8.onnx", per_channel=True, reduce_range=True)

    def port(name):
        session = onnxruntime.InferenceSession(folder / f"{name}.onnx")
        return lambda levels: session.run(None, {"levels": levels})[0]

    def original(levels):
        return network(torch.from_numpy(levels)).detach().numpy()

    return {"float32": original, "onnx": port("onnx"), "int8": port("int8")}


@pytest.mark.parametrize("port", ["onnx", "int8"])
def test_port(kudio_golden, runtimes, request, port):
    clean, noisy = noisy_speech(seed=5)
    runtime = "float32" if request.config.getoption("--kudio-update-golden") else port
    kudio_golden.check(clean, denoise(noisy, runtimes[runtime]), SR)


def test_the_original_removes_noise(runtimes):
    clean, noisy = noisy_speech(seed=5)
    kudio.assert_si_sdr_at_least(clean, denoise(noisy, runtimes["float32"]), 10, SR)
