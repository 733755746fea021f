"""Our speed beside kudio, pystoi, mir_eval and fast_bss_eval. Needs the `bench` extra."""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import pytest_kudio as ours
from tests.support.processors import delayed
from tests.support.recordings import MUSIC, SPEECH, excerpt, with_noise

from .timing import in_turn, python, write_corpus

sys.modules["pesq"] = None  # or kudio's AudioEvaluate would compute PESQ too
warnings.simplefilter("ignore")

import fast_bss_eval  # noqa: E402
import kudio  # noqa: E402
from mir_eval.separation import bss_eval_sources  # noqa: E402
from pystoi import stoi  # noqa: E402

SR = 16000
CLEAN = excerpt(SPEECH[0], SR, 10)
NOISY = with_noise(CLEAN, SR, 5, np.random.default_rng(0))
OUR_CALLS = "import pytest_kudio as k\ndef run(x, y):\n k.find_delay(x, y, 16000)\n return k.score(x, y, 16000)['stoi']"
THEIR_CALLS = """import kudio as k, pystoi, mir_eval.separation as m
def run(x, y):
 k.find_delay(x, y, 16000), k.snr(x, y), k.si_sdr(x, y), k.segmental_snr(x, y), k.sdi(x, y)
 m.bss_eval_sources(x[None], y[None]), pystoi.stoi(x, y, 16000, extended=True)
 return pystoi.stoi(x, y, 16000)"""


def compare(title, peer, rounds, our_call, their_call, clock=time.process_time):
    our_time, their_time = in_turn(rounds, our_call, their_call, clock=clock)
    print(
        f"{title:42} {our_time * 1000:8.1f} ms   {peer:14} {their_time * 1000:8.1f} ms   {their_time / our_time:5.2f}x",
        flush=True,
    )


def defined(source):
    exec(source, names := {})
    return lambda: names["run"](CLEAN, NOISY)


def metrics():
    x, y = CLEAN, NOISY
    compare("delay and seven metrics, 10 s", "kudio", 15, defined(OUR_CALLS), defined(THEIR_CALLS))
    compare(
        "STOI and ESTOI",
        "pystoi",
        15,
        lambda: ours.score(x, y, SR, ["stoi", "estoi"]),
        lambda: (stoi(x, y, SR), stoi(x, y, SR, True)),
    )
    compare(
        "a passing assert_aligned",
        "find_delay",
        15,
        lambda: ours.assert_aligned(x, y, SR),
        lambda: ours.find_delay(x, y, SR),
    )
    compare("SDR", "mir_eval", 15, lambda: ours.sdr(x, y), lambda: bss_eval_sources(x[None], y[None]))
    compare("SDR", "fast_bss_eval", 15, lambda: ours.sdr(x, y), lambda: fast_bss_eval.sdr(x[None], y[None]))


def runs(folder):
    np.save(folder / "pair.npy", [CLEAN, NOISY])
    for name, calls in (("ours", OUR_CALLS), ("theirs", THEIR_CALLS)):
        (folder / f"test_{name}.py").write_text(
            f"import numpy\n{calls}\ndef test():\n assert run(*numpy.load('pair.npy')) > 0.5"
        )
    (folder / "test_empty.py").write_text("def test():\n pass")

    def run(name, plugin):
        arguments = ["-m", "pytest", "-q", f"test_{name}.py", *["-p", "pytest_kudio.plugin"] * plugin]
        return lambda: python(*arguments, cwd=folder, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTHONDONTWRITEBYTECODE="")

    compare("a one-test pytest run", "kudio", 9, run("ours", True), run("theirs", False), time.perf_counter)
    compare("an empty pytest run", "no plugin", 61, run("empty", True), run("empty", False), time.perf_counter)


def corpus(folder):
    paths = write_corpus(folder, 824)

    def theirs():
        evaluation = kudio.AudioEvaluate(paths["clean"], paths["noisy"])
        evaluation.eval("out", paths["out"])
        return evaluation.get_df()

    pairs = ours.Corpus(paths["clean"], paths["noisy"])
    compare(
        "STOI and SDR of 824 files, two jobs",
        "kudio",
        0,
        lambda: ours.evaluate(pairs, {"out": paths["out"]}, metrics=["stoi", "sdr"], jobs=2),
        theirs,
        time.perf_counter,
    )


def diagnosis():
    for seconds, rounds in ((10, 3), (100, 0)):
        x = np.tile(excerpt(MUSIC[3], 48000, min(seconds, 45), stereo=True), (3, 1))[: seconds * 48000]
        broken = 0.7 * delayed(x, 128)
        broken[48000:49000] = 0
        for name, y in (
            ("three faults", broken),
            ("faults in noise", with_noise(broken, 48000, 15, np.random.default_rng(0))),
        ):
            compare(
                f"explain, {seconds} s of 48 kHz stereo, {name}",
                "pystoi",
                rounds,
                lambda x=x, y=y: ours.explain(x, y, 48000),
                lambda x=x, y=y: [
                    stoi(a, b, 48000, extended) for a, b in zip(x.T, y.T, strict=True) for extended in (False, True)
                ],
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        parts = {
            "metrics": metrics,
            "runs": lambda: runs(Path(scratch)),
            "corpus": lambda: corpus(Path(scratch)),
            "diagnosis": diagnosis,
        }
        for part in sys.argv[1:] or parts:
            parts[part]()
