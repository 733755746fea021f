"""Where `evaluate` runs the user's code, and what it scores."""

import importlib
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
import soundfile

import pytest_kudio as kudio
from pytest_kudio import Corpus, Metric, evaluate
from pytest_kudio.metrics.record import BlockwiseMetric

from ..support.goldens import Recorder
from ..support.needs import needs
from ..support.processors import delayed

SR = 8000
SIGNALS = kudio.Signals(SR)
CLEAN = [SIGNALS.speech(1 + (seed > 0), seed=seed) for seed in range(12)]
CORPUS = Corpus(CLEAN, [SIGNALS.mix(clean, SIGNALS.white_noise(2), 15) for clean in CLEAN], sr=SR)
LEVEL = Metric("level_db", lambda x, sr: 10 * np.log10(np.mean(x**2) + 1e-12), "dB", "lower", needs="nothing")


def problems(evaluation):
    return [(row["method"], row["name"]) for row in evaluation.per_file() if row["problem"]]


@pytest.mark.parametrize("jobs", [None, 2])
def test_the_patched_model_is_the_one_that_is_scored(tmp_path, monkeypatch, jobs):
    source = "SECONDS = 9\n\ndef enhance(x, sr):\n    x[SECONDS * sr :] = 0\n    return x"
    (tmp_path / f"patched_{jobs}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(model := importlib.import_module(f"patched_{jobs}"), "SECONDS", 1)
    assert problems(evaluate(CORPUS[:3], {"model": model.enhance}, jobs=jobs)) == [("model", "1"), ("model", "2")]


def test_methods_and_metrics_with_state_score_the_same_at_any_jobs():
    def scores(jobs):
        rng, buffer, lock = np.random.default_rng(0), np.zeros(2 * SR), threading.Lock()

        def method(samples, sr):  # it cannot be pickled, and reuses its output
            with lock:
                return np.add(samples, rng.normal(0, 0.01, len(samples)), out=buffer[: len(samples)])

        metrics = ["snr", Metric("drawn", lambda reference, processed: rng.random())]
        return [evaluate(CORPUS, {"it": method}, metrics=chosen, jobs=jobs).to_csv() for chosen in (metrics, "snr")]

    assert scores(1) == scores(2)


class Model:
    """Notes each copy of itself that is made or unpacked."""

    def __init__(self, log):
        self.log = log

    def __getstate__(self):
        note(self.log, "packed")
        return vars(self)

    def __setstate__(self, state):
        vars(self).update(state)
        note(self.log, f"unpacked in {os.getpid()}")

    def __call__(self, samples, sr):
        return samples / 2


def note(log, line):
    with open(log, "a") as file:
        print(line, file=file)


def test_a_model_is_sent_once_to_each_process_that_runs_it(tmp_path):
    (log := tmp_path / "log").touch()
    here = evaluate(CORPUS, {"model": Model(log)}, jobs=2).per_file()
    with ThreadPoolExecutor(2) as threads:
        assert evaluate(CORPUS, {"model": Model(log)}, executor=threads).per_file() == here
    assert log.read_text() == ""
    with ProcessPoolExecutor(2, get_context("spawn")) as processes:
        assert evaluate(CORPUS, {"model": Model(log)}, executor=processes).per_file() == here
        lock = threading.Lock()
        with pytest.raises(TypeError, match="leave executor= out"):
            evaluate(CORPUS, {"locked": lambda samples, sr: lock.locked() or samples}, executor=processes)
    lines = log.read_text().splitlines()
    assert 2 <= len(lines) == len(set(lines)) <= 3


def test_a_worker_that_cannot_see_our_files_gets_the_model_over_the_wire(tmp_path):
    class Elsewhere(ThreadPoolExecutor):
        def submit(self, function, path, task, data, *rest):
            sizes.append(len(data or b""))
            return super().submit(function, str(tmp_path / "absent"), task, data, *rest)

    sizes = []
    with Elsewhere(1) as executor:
        assert problems(evaluate(CORPUS, {"model": Model(tmp_path / "log")}, executor=executor)) == []
    assert np.count_nonzero(sizes) == 1


def crash_on_the_short_clip(channel):
    return os._exit(1) if len(channel) == SR else 1.0


def test_a_crash_in_a_metric_costs_its_own_clip():
    metric = BlockwiseMetric("crash", crash_on_the_short_clip)
    evaluation = evaluate(CORPUS[:3], {}, metrics=[metric], jobs=2)
    assert problems(evaluation) == [("baseline", "0")]
    assert "worker process died" in str(evaluation)


def test_a_method_that_crashes_a_process_pool_costs_its_own_row():
    healthy = {"healthy": lambda x, sr: x / 2}
    methods = {"crashes": lambda x, sr: os._exit(1) if len(x) == SR else x, **healthy}
    with ProcessPoolExecutor(1, get_context("spawn")) as processes:
        # Python 3.10 cannot shut a broken pool down while a large task still waits in its pipe.
        jobs = 1 if sys.version_info < (3, 11, 5) else None
        evaluation = evaluate(CORPUS[:3], methods, metrics="snr", executor=processes, jobs=jobs)
    assert problems(evaluation) == [("crashes", "0")]
    assert "worker process died" in str(evaluation)
    assert evaluation.per_file()[6:] == evaluate(CORPUS[:3], healthy, metrics="snr").per_file()[3:]


@needs("distributed")
def test_dask_runs_every_attempt_though_it_keeps_results():
    script = """if 1:
        import distributed, pytest_kudio as kudio
        with distributed.Client(n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
            executor, futures, submit = client.get_executor(pure=True), [], client.submit
            # Dask drops a result some time after its future is gone. Holding the futures takes chance out of that.
            client.submit = lambda *args, **options: futures.append(submit(*args, **options)) or futures[-1]
            corpus = kudio.Corpus([kudio.Signals().speech(1)], sr=16000)
            kudio.evaluate(corpus, {"half": lambda x, sr: x / 2}, metrics="snr", executor=executor)
            print(len(futures), len({future.key for future in futures}))
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["2", "2"]


def test_files_at_another_rate_than_sr_are_refused(tmp_path):
    for side, sr in (("clean", SR), ("noisy", 2 * SR)):
        (tmp_path / side).mkdir()
        soundfile.write(tmp_path / side / "a.wav", CLEAN[0], sr)
    clean, noisy = tmp_path / "clean", tmp_path / "noisy"
    assert Corpus(clean, sr=SR)[0].sr == SR
    for sides in ((noisy,), (clean, noisy), (None, noisy), ([noisy / "a.wav"],), ([CLEAN[0]], [noisy / "a.wav"])):
        with pytest.raises(kudio.CorpusError, match=r"a\.wav is at 16000 Hz, but sr=8000"):
            Corpus(*sides, sr=SR)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Corpus(CLEAN, CLEAN, sr=SR, key=r"(\d+)"), "paired by position"),
        (lambda: evaluate(CORPUS, {}, executor=4), "must be a concurrent.futures.Executor"),
        (lambda: evaluate(CORPUS, {}, metrics="pesq", pesq_mode={"baseline": "nb"}), "PESQ mode"),
        (lambda: evaluate(CORPUS, {}, pesq_mode="nb"), "add 'pesq' to the metrics"),
    ],
)
def test_a_keyword_that_cannot_be_honoured_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_workers_end_with_a_terminated_parent():
    script = """if 1:
        import multiprocessing, time, pytest_kudio as kudio
        def method(samples, sr):
            if children := multiprocessing.active_children():
                print(*(child.pid for child in children), flush=True)
                time.sleep(600)
            return samples / 2
        kudio.evaluate(kudio.Corpus([kudio.Signals().speech(1)] * 9, sr=16000), {"m": method}, jobs=2)
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        workers = [Path("/proc", pid.decode(), "cmdline") for pid in parent.stdout.readline().split()]
        parent.send_signal(signal.SIGTERM)
    assert len(workers) == 2

    def is_alive(worker):
        try:
            return bool(worker.read_bytes())
        except OSError:
            return False

    for _ in range(300):
        if any(map(is_alive, workers)):
            time.sleep(0.1)
    assert not any(map(is_alive, workers))


def test_a_metric_that_cannot_run_leaves_the_others_their_scores(tmp_path):
    picky = Metric("picky", lambda reference, processed: 1 / (len(reference) - SR))
    evaluation = evaluate(CORPUS[:3], {"half": lambda x, sr: x / 2}, metrics=["snr", picky, "si_sdr"])
    row = evaluation.per_file()[3]
    assert (row["name"], np.isnan(row["picky"]), round(row["si_sdr"])) == ("0", True, 15)
    assert "picky failed: ZeroDivisionError" in row["problem"]
    summary = evaluation.summary()[1]
    assert (summary["files"], summary["picky_files"], summary["problems"], summary["picky"]) == (3, 2, 1, 1 / SR)
    assert " of 2" in str(evaluation)
    assert Recorder(tmp_path, "check_corpus").fails(evaluation)


def test_each_method_may_have_its_own_delay():
    methods = {"late": lambda x, sr: delayed(x, 80), "on time": lambda x, sr: x}
    assert problems(evaluate(CORPUS[:2], methods, delay={"late": 80})) == []
    assert problems(evaluate(CORPUS[:2], methods, delay=80)) == [("on time", "0"), ("on time", "1")]
    with pytest.raises(ValueError, match="did you mean 'late'"):
        evaluate(CORPUS, methods, delay={"lat": 80})


def test_corpora_without_references(tmp_path):
    for number, samples in enumerate(CLEAN[:3]):
        soundfile.write(tmp_path / f"{number}.wav", samples, SR)
    recordings = Corpus(None, tmp_path)
    assert (recordings[0].reference, recordings[0].sr, len(recordings[0].noisy)) == (None, SR, SR)
    summary = evaluate(recordings, {"half": lambda x, sr: x / 2}, metrics=LEVEL).summary()
    assert summary[1]["level_db_improvement"] == pytest.approx(6.02, abs=0.01)
    for files in (tmp_path, sorted(tmp_path.glob("*.wav")), (kudio.Audio(samples, SR) for samples in CLEAN[:3])):
        (voice,) = evaluate(None, {"voice": files}, metrics=LEVEL).summary()
        assert (voice["files"], voice["level_db"]) == (3, pytest.approx(summary[0]["level_db"], abs=0.01))
    with pytest.raises(ValueError, match="needs a reference"):
        evaluate(recordings, {}, metrics="snr")
    with pytest.raises(TypeError, match="needs inputs"):
        evaluate(None, {"half": lambda x, sr: x / 2}, metrics=LEVEL)


def test_a_clip_of_noise_alone_is_scored_where_no_reference_is_needed(tmp_path):
    corpus = Corpus([CLEAN[0], np.zeros(SR)], [CORPUS[0].noisy, SIGNALS.white_noise(1)], sr=SR)
    evaluation = evaluate(corpus, {"half": lambda x, sr: x / 2}, metrics=LEVEL)
    assert [round(row["level_db_improvement"]) for row in evaluation.per_file()] == [0, 0, 6, 6]
    golden = Recorder(tmp_path, "check_corpus")
    golden.record(evaluation)
    assert not golden.fails(evaluation)
    assert problems(evaluate(corpus, {}, metrics=[LEVEL, "snr"])) == []
