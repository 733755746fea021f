import csv
import io
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from pystoi import stoi as pystoi
from scipy import stats

import pytest_kudio as kudio
from pytest_kudio import Corpus, CorpusError, evaluate

from ..support.golden_trials import HARMLESS
from ..support.goldens import Recorder
from ..support.processors import delayed
from ..support.project import PRUNE, UPDATE

SR = 8000
SIGNALS = kudio.Signals(SR)
CLEAN = [SIGNALS.speech(1, seed=seed) for seed in range(40)]
NOISY = [SIGNALS.mix(clean, SIGNALS.white_noise(1, seed=seed), 5 + seed / 4) for seed, clean in enumerate(CLEAN)]


def smooth(samples, sr):
    return np.convolve(samples, [0.25, 0.5, 0.25], "same")


def write(folder, names, clips):
    for name, samples in zip(names, clips, strict=False):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, samples, SR)
    return folder


@pytest.fixture
def folders(tmp_path):
    names = [f"p{number}.wav" for number in range(5)]
    return write(tmp_path / "clean", names, CLEAN), write(tmp_path / "noisy", names, NOISY)


def test_nested_folders_mixed_suffixes_and_stray_files(tmp_path):
    clean = write(tmp_path / "clean", ["a/x.wav", "b/x.FLAC", "caf\u00e9.v2.wav"], CLEAN)
    noisy = write(tmp_path / "noisy", ["a/x.flac", "b/x.wav", "cafe\u0301.v2.wav", ".cache/x.wav"], NOISY)
    for stray in (".DS_Store", "._x.wav", "Thumbs.db", "log.txt"):
        (noisy / stray).write_text("stray")
    corpus = Corpus(clean, str(noisy))
    assert list(map(str, corpus)) == ["a/x", "b/x", "caf\u00e9.v2"]
    assert corpus[1].sr == SR
    assert np.allclose([corpus[1].reference, corpus[1].noisy], [CLEAN[1], NOISY[1]], atol=1e-4)


@pytest.mark.parametrize("key", [r"fileid_(\d+)", r"(\d+)$", r"(\d+)\.wav", lambda path: path.stem.split("_")[-1]])
def test_an_id_inside_different_names(tmp_path, key):
    clean = write(tmp_path / "clean", ["clean_fileid_12.wav", "clean_fileid_2.wav"], CLEAN)
    noisy = write(tmp_path / "noisy", ["z_snr5_fileid_12.wav", "a_snr9_fileid_2.wav"], NOISY)
    rows = evaluate(Corpus(clean, noisy, key=key), {"same": noisy}, jobs=1).per_file()
    assert [(row["name"], round(row["snr"], 2)) for row in rows] == [("12", 5), ("2", 5.25)] * 2
    with pytest.raises(CorpusError, match="pass key="):
        Corpus(clean, noisy)


def test_what_cannot_be_paired_is_named(folders, tmp_path):
    clean, noisy = folders
    (noisy / "p3.wav").rename(noisy / "p1.flac")
    (tmp_path / "none").mkdir()
    for arguments, message in (
        ((clean, noisy), r"p1.flac and .*p1.wav have the same key"),
        ((clean, tmp_path / "none"), "none is empty"),
        ((tmp_path / "absent",), "absent does not exist"),
        (([],), "empty"),
        ((sorted(clean.iterdir()), sorted(noisy.iterdir())[:4]), "p4.wav has no partner"),
    ):
        with pytest.raises(CorpusError, match=message):
            Corpus(*arguments)
    (noisy / "p1.flac").unlink()
    for arguments in ((clean, noisy), (noisy, clean)):
        with pytest.raises(CorpusError, match=r"no partner.*p3.wav"):
            Corpus(*arguments)


MANIFEST = (
    "reference,noisy,snr\nclean/p0.wav,noisy/p0.wav,10\nclean/p1.wav,noisy/p1.wav,-5\nclean/p2.wav,noisy/p2.wav,10\n"
)


@pytest.mark.parametrize(
    "text",
    [
        MANIFEST,
        "\ufeff" + MANIFEST.replace("\n", "\r\n").replace(",", ";") + ";;\r\n\r\n",
        "sep=;\nTest set;;\n\n" + MANIFEST.replace(",", ";").replace("reference;noisy;snr", "Clean; NOISY ;SNR"),
        MANIFEST.replace(",", "\t").replace("/", "\\").replace("\n", "\t\t\r"),
        MANIFEST.replace("clean/p0.wav,", '"./noisy/../clean/p0.wav", '),
    ],
)
def test_a_manifest_as_a_spreadsheet_saves_it(folders, tmp_path, text):
    (tmp_path / "set.csv").write_bytes(text.encode())
    corpus = Corpus.from_manifest(tmp_path / "set.csv")
    assert [(clip.name, clip.columns) for clip in corpus] == [
        ("p0", {"snr": "10"}),
        ("p1", {"snr": "-5"}),
        ("p2", {"snr": "10"}),
    ]
    summary = evaluate(corpus, {}, jobs=1).summary(by="SNR")
    assert [(row["manifest_snr"], row["files"], round(row["snr"], 2)) for row in summary] == [
        ("-5", 1, 5.25),
        ("10", 2, 5.25),
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (MANIFEST.encode("utf-16"), "CSV UTF-8"),
        (b"a,b\n1,2", "no column named 'reference'"),
        (b"reference,noisy\n", "empty"),
        (MANIFEST.replace("noisy/p1", "noisy/q").encode(), "line 3.*noisy/q.wav"),
        (MANIFEST.replace("noisy/p1.wav", "").encode(), "line 3 has no noisy file"),
        (MANIFEST.replace("-5", "2,5").encode(), "line 3 has more cells"),
        (MANIFEST.replace("p1", "p0").encode(), "duplicate clip 'p0'"),
    ],
)
def test_a_bad_manifest_names_the_cause(folders, tmp_path, data, message):
    (tmp_path / "set.csv").write_bytes(data)
    with pytest.raises(CorpusError, match=message):
        Corpus.from_manifest(tmp_path / "set.csv")


def test_means_are_a_plain_loops_wherever_they_are_computed(folders):
    corpus, methods = (
        Corpus(*folders),
        {"smooth": lambda samples, sr: smooth(samples, sr), "files": sorted(folders[1].iterdir())},
    )
    before, after = (
        np.mean([pystoi(clip.reference, method(clip.noisy), SR) for clip in corpus])
        for method in (np.copy, lambda x: smooth(x, SR))
    )
    with ThreadPoolExecutor(2) as threads:
        for where in ({"jobs": 1}, {"jobs": 2}, {}, {"executor": threads}):
            summary = evaluate(corpus, methods, metrics=["stoi"], **where).summary()
            assert [(row["method"], row["files"]) for row in summary] == [("baseline", 5), ("smooth", 5), ("files", 5)]
            assert [row["stoi"] for row in summary] == pytest.approx([before, after, before], abs=1e-9)
            assert summary[1]["stoi_improvement"] == pytest.approx(after - before)


@pytest.mark.parametrize(
    ("trouble", "problem"),
    [
        (lambda x: 1 / 0, "ZeroDivisionError"),
        (lambda x: kudio.Audio(x, 16000), "8000 Hz and the output at 16000 Hz"),
        (lambda x: delayed(x, 5), "lags by 5 samples"),
        (lambda x: -x, "inverted"),
        (lambda x: x[:-9], "tail of 9 samples"),
        (lambda x: x * np.nan, "NaN"),
    ],
)
def test_trouble_costs_its_own_row_and_fails_the_golden(folders, tmp_path, trouble, problem):
    corpus = Corpus(*folders)
    first = corpus[1].noisy[:9]
    methods = {"bad": lambda x, sr: trouble(x) if (x[:9] == first).all() else x, "good": smooth}
    evaluation = evaluate(corpus, methods)
    ((row),) = [row for row in evaluation.per_file() if row["problem"]]
    assert (row["method"], row["name"]) == ("bad", "p1")
    assert problem in row["problem"]
    assert np.isnan(row["snr"])
    assert [(row["files"], row["left_out"], row["problems"]) for row in evaluation.summary()] == [
        (4, 1, 0),
        (4, 1, 1),
        (4, 1, 0),
    ]
    assert "4 of 5" in str(evaluation)
    with pytest.raises(kudio.AudioAssertionError, match=f"bad, p1: .*{problem}"):
        Recorder(tmp_path, "check_corpus").record(evaluation)


def test_unreadable_and_missing_files(folders, tmp_path):
    outputs = shutil.copytree(folders[1], tmp_path / "out")
    (outputs / "p0.wav").unlink()
    (outputs / "p1.wav").write_text("broken")
    (folders[0] / "p4.wav").write_text("broken")
    rows = evaluate(Corpus(*folders), {"out": outputs}, jobs=1).per_file()
    assert [(row["method"], row["name"]) for row in rows if row["problem"]] == [
        ("baseline", "p4"),
        ("out", "p0"),
        ("out", "p1"),
        ("out", "p4"),
    ]


def test_exports_keep_names_as_text(tmp_path):
    names = ["=cmd|x", "+1", "-2", "@a", 'a,"b"', "ü"]
    evaluation = evaluate(
        Corpus(write(tmp_path / "a", [f"{name}.wav" for name in names], CLEAN)), {"=m": lambda x, sr: 3 * x}, jobs=1
    )
    evaluation.to_csv(tmp_path / "out.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig"))))
    assert {row["name"] for row in rows} == {"'=cmd|x", "'+1", "'-2", "'@a", 'a,"b"', "ü"}
    assert (rows[0]["method"], float(rows[0]["snr"])) == ("'=m", pytest.approx(-6.02, abs=0.01))
    assert sorted(evaluation.to_pandas()["name"]) == sorted(names)


def scored(loss_db=0.0, convert=np.asarray, files=slice(None)):
    losses = np.broadcast_to(loss_db, 40)
    outputs = [
        convert(clean + (noisy - clean) * 0.3 * 10 ** (loss / 20))
        for clean, noisy, loss in zip(CLEAN, NOISY, losses, strict=True)
    ]
    return evaluate(Corpus(CLEAN[files], sr=SR), {"model": outputs[files]}, jobs=1)


def test_check_corpus(tmp_path):
    golden = Recorder(tmp_path, "check_corpus")
    assert golden.record(scored()).startswith("40 files: model SI-SDR")
    for harmless in (scored(1e-6), scored(convert=HARMLESS["16-bit"]), scored(np.eye(40)[3] * 0.03)):
        assert golden.failure(harmless) is None

    losses = 0.03 + 0.01 * np.sin(np.arange(40))
    low, high = stats.ttest_1samp(-losses, 0).confidence_interval()
    text = str(golden.failure(scored(losses), mode="no_worse"))
    assert (
        f"SNR mean change {-losses.mean():+.3g} dB over 40 files (95% confidence interval {low:+.3g} to {high:+.3g})"
        in text
    )
    assert "no single file past the tolerance; worst: 33" in text
    assert golden.failure(scored(-0.03))
    assert golden.failure(scored(-0.03), mode="no_worse") is None
    assert "1 file past the tolerance; worst: 7 (-1.00 dB)" in str(
        golden.failure(scored(np.eye(40)[7] * 1.5 - 0.5), mode="no_worse")
    )
    assert "38 and 39: in the golden, but missing" in str(golden.failure(scored(files=slice(38)), mode="no_worse"))
    assert "20.00 dB lower" in str(golden.failure(scored(convert=lambda x: x / 10), mode="no_worse"))
    assert golden.record(scored(-0.03), mode="no_worse")
    assert golden.failure(scored(), mode="no_worse")


def test_easier_inputs_are_no_gain(tmp_path):
    golden = Recorder(tmp_path, "check_corpus")
    golden.record(evaluate(Corpus(CLEAN[:3], NOISY[:3], sr=SR), {"model": smooth}, jobs=1))
    easier = Corpus(CLEAN[:3], (np.add(CLEAN[:3], NOISY[:3]) / 2), sr=SR)
    assert "baseline: SNR mean change +6.02" in str(
        golden.failure(evaluate(easier, {"model": smooth}, jobs=1), mode="no_worse")
    )


def test_one_test_for_each_file_is_summed_up(project, folders):
    project.write(f"""
        @pytest.mark.parametrize("clip", kudio.Corpus(*{list(map(str, folders))}), ids=str)
        def test_it(kudio_golden, clip):
            noise = (clip.noisy - clip.reference) * float(os.environ.get("GAIN", 1)) ** int(clip.name[1])
            kudio_golden.check(clip.reference, clip.reference + noise, clip.sr, metrics="snr")
    """)
    project.run(UPDATE).stdout.fnmatch_lines(
        ["test_it.py::test_it, over 5 files:", "  SNR: mean 5.5 dB; worst: p0 (5), p1 (5.25), *"]
    )
    project.run("-n2", GAIN=10 ** (1 / 20)).stdout.fnmatch_lines(
        ["  SNR: mean 3.5 dB, mean change -2 dB over 5 files (95% *; worst: p4 (-4), *"]
    )


REMOTE_SUITE = """
def halve(samples, sr):
    return samples / 2

def test_corpus(kudio_golden, executor):
    corpus = kudio.Corpus([CLEAN, CLEAN[::-1]], [OUT, OUT[::-1]], sr=SR)
    kudio_golden.check_corpus(kudio.evaluate(corpus, {"half": halve, "same": lambda x, sr: x}, executor=executor))

def test_wave(kudio_golden):
    kudio_golden.check_audio(OUT, SR)

@pytest.fixture
def executor():
    if not os.environ.get("DASK"):
        yield None
        return
    from distributed import Client, LocalCluster

    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        yield client.get_executor()
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
"""


def test_a_dask_cluster_gives_the_same_goldens(project):
    project.write(REMOTE_SUITE)
    project.run(UPDATE).assert_outcomes(passed=2)
    local = project.files()
    shutil.rmtree(project.path / "__kudio__")
    project.run(UPDATE, "-W", "ignore", "--import-mode=importlib", DASK=1).assert_outcomes(passed=2)
    assert project.files() == local


@pytest.mark.parametrize("ini", [False, True])
def test_a_socket_worker_gives_the_same_goldens_on_the_controller(project, tmp_path, ini):
    project.write(REMOTE_SUITE, "tests/test_it.py")
    if ini:
        project.pytester.makeini("[pytest]")
    project.run(UPDATE).assert_outcomes(passed=2)
    local = project.files()
    shutil.rmtree(project.path / "tests/__kudio__")

    def remotely(*arguments):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        serve = [sys.executable, "-u", "-m", "execnet.script.socketserver", address]
        with subprocess.Popen(serve, cwd=tmp_path, stdout=subprocess.PIPE) as server:
            try:
                server.stdout.readline()
                return project.run(
                    "-d",
                    f"--tx=socket={address}//chdir=work",
                    "--rsyncdir=.",
                    "-W",
                    "ignore",
                    project.path / "tests",
                    *arguments,
                )
            finally:
                server.kill()

    remotely(UPDATE, PRUNE).assert_outcomes(passed=2)
    assert list(tmp_path.rglob("test_it.py"))
    assert not list(tmp_path.rglob("__kudio__"))
    assert project.files() == local
    remotely(PRUNE).assert_outcomes(passed=2)
    assert project.files() == local
