"""`pytest-kudio diff` on real repositories."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import pytest_kudio as kudio
from pytest_kudio import Golden, Metric
from pytest_kudio.cli import main
from pytest_kudio.golden.settings import Settings
from pytest_kudio.golden.store import format, writer
from pytest_kudio.golden.store.folder import Folder
from pytest_kudio.golden.store.ledger import Ledger
from pytest_kudio.golden.store.paths import Place, folder_of

from ..support.project import REPORT, UPDATE
from ..support.repository import Repository

SR = 8000
SIGNALS = kudio.Signals(SR)
CLEAN, OTHER, NOISE = (SIGNALS.white_noise(0.5, rms=0.1, seed=seed) for seed in range(3))
FORMAT_1 = Path(__file__).parents[1] / "formats/1"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX file names, links and a shell")


def at_snr(snr_db, clean=CLEAN):
    return clean + NOISE * 10 ** (-snr_db / 20) * np.linalg.norm(clean) / np.linalg.norm(NOISE)


class Work(Repository):
    """Records goldens without a pytest run, and runs the command."""

    def __init__(self, path, monkeypatch, capsys):
        super().__init__(path, monkeypatch)
        self.capsys = capsys
        monkeypatch.chdir(path)

    def record(self, test, method, *arguments, module="test_it.py", **keywords):
        module = self.path / module
        module.parent.mkdir(parents=True, exist_ok=True)
        ledger = Ledger(Folder(folder_of(module)), test, True, lambda *_: "pytest", True)
        getattr(Golden(ledger, Settings()), method)(*arguments, **keywords)
        assert writer.apply([(module, own.proposal) for own in ledger.conclusions], allow_worse=True).written

    def pair(self, test, snr_db, clean=CLEAN, **keywords):
        self.record(test, "check", clean, at_snr(snr_db, clean), SR, **{"metrics": "snr", **keywords})

    def corpus(self, test, snrs_db):
        clips = [SIGNALS.white_noise(0.5, seed=10 + index) for index in range(len(snrs_db))]
        outputs = {"net": list(map(at_snr, snrs_db, clips))}
        self.record(test, "check_corpus", kudio.evaluate(kudio.Corpus(clips, sr=SR), outputs, metrics="snr", jobs=1))

    def file(self, test):
        return Place(self.path / "__kudio__/test_it", test, "default").file

    def entry(self, test):
        return format.parse(self.file(test).read_bytes(), "")[2]

    def start_over(self):
        self.commit()
        shutil.rmtree(self.path / "__kudio__")

    def diff(self, *arguments, status=0):
        self.capsys.readouterr()
        assert main(["diff", *arguments]) == status
        captured = self.capsys.readouterr()
        return captured.out + captured.err

    def headings(self, *arguments, **keywords):
        return re.findall(r"^(\w+): test_\w+\.py::(.*)", self.diff(*arguments, **keywords), re.MULTILINE)


@pytest.fixture
def work(tmp_path, monkeypatch, capsys):
    return Work(tmp_path, monkeypatch, capsys)


def test_everything_is_listed_worst_first_from_any_folder(work, monkeypatch):
    for test in ("test_slight", "test_large", "test_gain", "test_same", "test_late"):
        work.pair(test, 20)
    work.pair("test_gone", 20, OTHER)
    work.commit()
    assert work.diff() == "Goldens against HEAD: no change\n"
    for test, snr_db in [("test_slight", 19), ("test_large", 5), ("test_gain", 30)]:
        work.pair(test, snr_db)
    work.record("test_late", "check", CLEAN, np.pad(at_snr(20), (16, 0)), SR, metrics="snr")
    work.record("test_untracked", "check_values", {"thd_db": -92.1})
    work.file("test_gone").unlink()
    assert work.headings() == [
        ("worse", "test_large"),
        ("worse", "test_slight"),
        ("changed", "test_late"),
        ("removed", "test_gone"),
        ("better", "test_gain"),
        ("added", "test_untracked"),
    ]
    text = work.diff()
    assert "SNR 20.00 dB -> 5.00 dB (-15.00 dB)" in text
    assert "lags by 16 samples" in text
    assert "thd_db -92.1" in text
    (work.path / "deep/down").mkdir(parents=True)
    monkeypatch.chdir(work.path / "deep/down")
    assert work.diff() == text
    work.commit()
    assert work.diff("main~1") == text.replace("HEAD", "main~1")


def test_a_lower_score_is_better_where_the_metric_says_so(work):
    error = Metric("error", lambda a, b: float(np.std(a - b)), direction="lower")
    fit = Metric("fit", lambda a, b: -float(np.std(a - b)))
    for snr_db in (20, 30):
        work.commit()
        for metric in (error, fit, "sdi"):
            work.pair(f"test_{getattr(metric, 'name', metric)}", snr_db, metrics=metric)
    assert {state for state, _ in work.headings()} == {"better"}


def test_a_loss_on_one_channel_is_not_hidden_by_a_gain_on_the_other(work):
    for snrs_db in [(20, 20), (30, 15)]:
        work.commit()
        work.record("test", "check", np.c_[CLEAN, CLEAN], np.stack([*map(at_snr, snrs_db)], 1), SR, metrics="snr")
    assert work.headings() == [("worse", "test")]
    assert "(+10.00 / -5.00 dB)" in work.diff()


def test_a_bar_that_sank_alone_is_a_loss(work):
    for snr_db in (30, 20):
        work.pair("test", snr_db, mode="no_worse")
    entry = work.entry("test")
    for bar_db in (30, 20):
        work.commit()
        work.file("test").write_bytes(format.serialise("test", "default", entry | {"bar": {"snr": [bar_db]}}))
    assert work.headings() == [("worse", "test")]


def test_a_corpus_shows_its_mean_change_its_worst_files_and_new_ones(work):
    work.corpus("test", [20, 20, 20, 20])
    work.commit()
    work.corpus("test", [21, 11, 20, 16, 40])
    text = work.diff()
    assert work.headings() == [("worse", "test")]
    assert "SNR 20.00 dB -> 17.00 dB, mean change -3 dB over 4 files" in text
    assert "worst first:\n    net, 1 (SNR -9.00 dB)\n    net, 3 (SNR -4.00 dB)\n" in text
    assert re.search(r"new: net, \S*4: added", text)


def test_a_file_that_collapses_is_not_hidden_by_a_mean_that_rose(work):
    work.corpus("test", [20] * 5)
    work.commit()
    work.corpus("test", [25, 25, 5, 25, 25])
    assert work.headings() == [("mixed", "test")]
    assert "1 of 5 files lost in some way, namely net, 2 (SNR -15.00 dB)." in work.diff()


def test_scores_that_fell_are_shown_although_their_bar_stays(work):
    clips = [SIGNALS.white_noise(0.5, seed=10 + index) for index in range(6)]
    for snr_db, fits in [(20, [0.9] * 6), (25, [0.8, 0.95, 0.85, 0.97, 0.8, 0.95])]:
        work.commit()
        fit = Metric("fit", lambda a, b, left=fits: left.pop(0))
        outputs = {"net": [at_snr(snr_db, clip) for clip in clips]}
        evaluation = kudio.evaluate(kudio.Corpus(clips, sr=SR), outputs, metrics=["snr", fit], jobs=1)
        work.record("test", "check_corpus", evaluation, mode="on_average")
    assert {clip["bar"]["fit"][0] for clip in work.entry("test")["methods"]["net"].values()} == {0.9}
    assert re.search(r"mixed: (.|\n)*mean fit 0.900 -> 0.887.*worse on 3, better on 3", work.diff())


@pytest.mark.parametrize("method", ["check", "check_audio"])
@pytest.mark.parametrize(("keywords", "noise_db"), [({"tolerance": {"waveform": -120}}, 75), ({"mode": "exact"}, 130)])
def test_a_change_that_only_a_strict_test_sees_is_a_change(work, method, keywords, noise_db):
    for audio in (CLEAN, at_snr(noise_db)):
        work.commit()
        work.record("test", method, *[None] * (method == "check"), audio, SR, **keywords)
    assert work.headings() == [("changed", "test")]


def test_a_metric_that_only_some_files_have_keeps_its_own_mean(work):
    for leak in (0.1, 0.01):
        work.commit()
        corpus = kudio.Corpus([CLEAN, 0 * CLEAN], [at_snr(10), NOISE], sr=SR)
        work.record("test", "check_corpus", kudio.evaluate(corpus, {"net": [at_snr(20), leak * NOISE]}, metrics="snr"))
    assert work.headings() == [("better", "test")]
    assert re.search(r"SNR .*same on 1 file.*\n.*suppression 20.00 dB -> 40.00 dB.*over 1 file", work.diff())


def test_a_voice_shows_the_words_that_it_lost(work):
    for heard in ("do not stop", "do stop"):
        work.commit()
        voice = {"voice": [kudio.Audio(SIGNALS.speech(1), SR)]}
        evaluation = kudio.evaluate(None, voice, text=["Do not stop."], transcribe=lambda *_, own=heard: own, jobs=1)
        work.record("test", "check_corpus", evaluation, mode="no_worse")
    assert work.headings() == [("worse", "test")]
    assert re.search(r'mean WER 0 -> 0.333(.|\n)*"not" is missing', work.diff())


def test_values_are_ranked_by_the_way_that_is_better(work):
    for thd_db in (-90, -80):
        work.commit()
        for better in ("higher", "lower"):
            work.record(f"test_{better}", "check_values", {"thd_db": thd_db}, better={"thd_db": better})
    assert work.headings() == [("worse", "test_lower"), ("better", "test_higher")]


def test_values_show_old_and_new(work):
    work.record("test", "check_values", {"thd_db": -92.1, "gone": 1, "curve": np.arange(20)})
    work.commit()
    work.record("test", "check_values", {"thd_db": -80, "fresh": 2, "curve": [*range(19), 25]})
    for line in ("thd_db -92.1 -> -80 (+12.1)", "gone 1 (removed)", "fresh 2 (added)", "index 19: 19 -> 25"):
        assert line in work.diff()


def test_a_waveform_gets_its_cause(work):
    audio = SIGNALS.speech(1)
    work.record("test_gain", "check_audio", audio, SR)
    work.record("test_click", "check_audio", audio, SR)
    work.commit()
    work.record("test_gain", "check_audio", audio / 2, SR)
    work.record("test_click", "check_audio", audio + 0.5 * (np.arange(SR) == SR // 2), SR)
    assert work.headings() == [("worse", "test_click"), ("changed", "test_gain")]
    assert re.search(r"click: .*0\.50 s(.|\n)*gain: .*6\.0", work.diff())


@pytest.mark.parametrize(
    ("test", "keywords"),
    [
        ("test_new[a]", {}),
        ("TestIt::test_old[a]", {}),
        ("test_old[b]", {}),
        ("test_old[a]", {"name": "tail"}),
        ("test_old[a]", {"module": "sub/test_moved.py"}),
    ],
)
def test_a_rename_is_shown_with_its_change(work, test, keywords):
    work.pair("test_old[a]", 20)
    work.start_over()
    work.pair(test, 5, **keywords)
    assert re.search(r"1 worse\n\nworse: .*\n  renamed from test_it.py::test_old\[a\]\n(.|\n)*-15.00 dB", work.diff())


def test_every_kind_can_be_renamed(work):
    for name in ("old", "new"):
        work.record(f"test_{name}_audio", "check_audio", CLEAN, SR)
        work.record(f"test_{name}_values", "check_values", {"a": 1})
        work.record(f"test_{name}_alone", "check", None, OTHER, SR)
        work.corpus(f"test_{name}_corpus", [20, 20])
        if name == "old":
            work.start_over()
    assert [state for state, _ in work.headings()] == ["renamed"] * 4


def test_goldens_of_one_reference_are_told_apart_by_their_ids_or_outputs(work):
    for test, snr_db in [("test_a[8]", 8), ("test_a[16]", 16), ("test_b[x]", 30), ("test_b[y]", 40)]:
        work.pair(test, snr_db)
    work.start_over()
    for test, snr_db in [("test_c[8]", 7), ("test_c[16]", 14), ("test_b[p]", 40), ("test_b[q]", 30)]:
        work.pair(test, snr_db)
    assert dict(re.findall(r"::(.*)\n  renamed from .*::(.*)", work.diff())) == {
        "test_c[8]": "test_a[8]",
        "test_c[16]": "test_a[16]",
        "test_b[p]": "test_b[y]",
        "test_b[q]": "test_b[x]",
    }


def test_no_rename_is_guessed(work):
    work.pair("test[a]", 20)
    work.pair("test[b]", 21)
    work.record("test_audio", "check_audio", CLEAN, SR)
    work.start_over()
    work.pair("test[c]", 5)
    work.pair("test[d]", 20, OTHER)
    work.record("test_sound", "check_audio", OTHER, SR)
    assert [state for state, _ in work.headings()] == ["removed"] * 3 + ["added"] * 3


def test_gaining_what_format_2_adds_is_no_change(project, monkeypatch, capsys):
    shutil.copytree(FORMAT_1, project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    work = Work(project.path, monkeypatch, capsys)
    work.commit()
    assert project.run_here("suite.py", UPDATE).ret == 0
    assert work.diff() == "Goldens against HEAD: 4 rewritten with no change of the audio\n"
    work.commit()
    work.git("restore", "--source=main~1", "--", "__kudio__")
    assert work.diff() == "Goldens against HEAD: 4 rewritten with no change of the audio\n"
    assert project.run_here("suite.py", UPDATE, GAIN=0.5).ret == 0
    assert len(re.findall(r"^  gain: .*6\.0", work.diff("main~1"), re.MULTILINE)) == 7


def test_undoing_a_fraction_that_format_1_left_is_no_gain(work):
    work.corpus("test", [20])
    entry, path = work.entry("test"), work.path / "__kudio__/test_it/test.json"
    work.file("test").unlink()
    (clip,) = entry["methods"]["net"].values()
    clip |= {"delay": [10.5], "fractional_delay": [10.5]}
    new = format.serialise("test", "default", entry)
    for field in ("fractional_delay", "dc", "octaves_db", "fingerprint"):
        del clip[field]
    clip |= {"delay": [11], "scores": {"snr": [12]}}
    path.write_text(json.dumps({"format": 1, "tests": {"test": {"default": entry}}}))
    work.commit()
    path.unlink()
    work.file("test").write_bytes(new)
    assert work.headings() == [("changed", "test")]
    assert re.findall(r"^  (\w+): (?!mean)", work.diff(), re.MULTILINE) == ["metric"]


def test_before_the_first_commit_everything_is_added(work):
    work.pair("test", 20)
    assert work.headings() == [("added", "test")]


@pytest.mark.parametrize(
    "revision", ["nowhere", "--output=written", "--all", "main..main", "^main", "HEAD:", "", "a\nb"]
)
def test_an_unknown_revision_takes_one_line(work, revision):
    work.commit()
    (line,) = work.diff("--", revision, status=2).splitlines()
    assert f"unknown revision {revision!r}" in line
    assert os.listdir(work.path) == [".git"]


def test_outside_git_or_without_it_takes_one_line(work, monkeypatch):
    (work.path / "plain").mkdir()
    monkeypatch.chdir(work.path / "plain")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(work.path))
    assert re.fullmatch(r".*needs the working tree of a git repository.*\n", work.diff(status=2))
    monkeypatch.setenv("PATH", "")
    assert re.fullmatch(r".*git is not installed\n", work.diff(status=2))


@posix_only
def test_odd_ids_and_file_names_stay_text(work):
    test = "test[a|b <img> **x** `y` @ada \x1b[2J\n# z\u202e]"
    for snr_db in (20, 5):
        work.commit()
        work.pair(test, snr_db, module='-a b/ü"\n*/test_:(x).py')
    text, markdown = work.diff(), work.diff("--markdown")
    assert 'worse: -a b/ü"\\n*/test_:(x).py::test[a|b <img> **x** `y` @ada \\x1b[2J\\n# z\\u202e]\n' in text
    assert r"a\|b &lt;img&gt; \*\*x\*\* \`y\` @&#8203;ada \\x1b\[2J\\n\# z" in markdown
    assert "| SNR | 20.00 dB | 5.00 dB | -15.00 dB |" in markdown
    assert (text + markdown).replace("\n", "").isprintable()


def test_markdown_fits_a_comment(work):
    work.record("test", "check_values", {"a": 1})
    for test in (f"test[{index}]" for index in range(999)):
        work.file(test).write_bytes(format.serialise(test, "default", work.entry("test")))
    markdown = work.diff("--markdown")
    assert len(markdown) < 65536
    assert markdown.count("### ") + int(re.search(r"And (\d+) more", markdown)[1]) == 1000


def damage_fingerprint(path):
    path.write_text(json.dumps(json.loads(path.read_text()) | {"fingerprint": ["nonsense"]}))


@pytest.mark.parametrize("side", ["at HEAD", "in the working tree"])
@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("test_bad.*", lambda path: path.write_text("{"), "corrupt"),
        ("test_bad.*", lambda path: path.write_text(POINTER), "LFS pointer"),
        ("test_bad.*", lambda path: path.write_text(json.dumps({"format": 99})), "newer format"),
        ("test_bad.*", damage_fingerprint, "damaged fingerprint"),
        ("*.wav", lambda path: path.write_text(POINTER), "LFS pointer"),
        ("*.wav", lambda path: path.write_bytes(path.read_bytes()[:-1] + b"\1"), "corrupt"),
        ("*.wav", Path.unlink, "cannot be read"),
    ],
)
def test_a_damaged_file_is_named_and_the_rest_is_shown(work, side, pattern, damage, message):
    for where, snr_db in [("at HEAD", 20), ("in the working tree", 5)]:
        work.pair("test_good", snr_db)
        work.pair("test_bad", 20)
        work.record("test_audio", "check_audio", at_snr(snr_db), SR)
        if where == side:
            damage(next(work.path.glob(f"__kudio__/*/{pattern}")))
        if where == "at HEAD":
            work.start_over()
    text = work.diff(status=1)
    assert re.search(rf"unreadable: __kudio__/test_it/\S+ {side}.*{message}", text)
    assert "worse: test_it.py::test_good" in text
    assert not re.search("^(added|removed):", text, re.MULTILINE)


@posix_only
def test_a_revision_is_read_through_the_filter_that_stores_it(work):
    """As Git LFS does it: the commit holds a pointer, and a checkout holds the file."""
    work.git("config", "filter.big.clean", f"printf '{POINTER}'; cat")
    work.git("config", "filter.big.smudge", "tail -n +4")
    (work.path / ".gitattributes").write_text("**/__kudio__/*/* filter=big\n")
    for gain in (1, 0.5):
        work.commit()
        work.record("test", "check_audio", CLEAN * gain, SR)
    assert work.git("show", f"HEAD:__kudio__/test_it/{work.file('test').name}").stdout.startswith(POINTER)
    assert "gain: " in work.diff()


@posix_only
def test_goldens_behind_a_link_are_compared_once(work):
    (work.path / "store").mkdir()
    (work.path / "__kudio__").symlink_to("store")
    for snr_db in (20, 5):
        work.commit()
        work.pair("test", snr_db)
    assert work.headings() == [("worse", "test")]


def test_what_a_sparse_checkout_leaves_out_is_not_removed(work):
    work.pair("test", 20, module="far/test_it.py")
    work.commit()
    work.git("sparse-checkout", "set", "--cone", "near")
    assert not (work.path / "far").exists()
    assert "no change" in work.diff()


def test_accept_takes_only_the_golden_whose_whole_label_is_given(project):
    project.write("""
        @pytest.mark.parametrize("case", ["a", "A"])
        def test_old(kudio_golden, case):
            kudio_golden.check_values(1)
    """)
    project.run_here(REPORT)
    assert project.command("accept", "report", "-k", "test_it.py::test_old[a] (default)").ret == 0
    assert project.tests() == {"test_old[a]"}


def test_what_a_model_lets_through_from_its_input_is_no_fault(work):
    sr = 16000
    clean = kudio.Signals(sr).speech(2)
    hiss, click = (clean.std() * own for own in (np.random.default_rng(0).normal(size=2 * sr), np.arange(2 * sr) == sr))
    corpus = kudio.Corpus([clean], [clean + 0.1 * hiss + 8 * click + 0.02], sr=sr)
    for output in (clean + 0.1 * hiss, clean + 0.01 * hiss + 8 * click + 0.02):
        work.commit()
        evaluation = kudio.evaluate(corpus, {"net": [output]}, metrics="si_sdr")
        work.record("test", "check_corpus", evaluation, mode="no_worse")
    assert not re.search("click|DC", work.diff())
    assert work.headings() == [("better", "test")]
