"""Recording and pruning, through real pytest runs. No live entry may be lost or wrongly changed."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ..support.project import PRUNE, REPORT, UPDATE

CHECK = """
def test_one(kudio_golden):
    kudio_golden.check(CLEAN, OUT, SR)
"""
# TROUBLE makes the middle case of test_cases, and what lies around it, misbehave.
SUITE = """
import signal
TROUBLE = os.environ.get("TROUBLE")
if TROUBLE == "collection":
    raise ImportError
if TROUBLE == "module skip":
    pytest.skip("not here", allow_module_level=True)

@pytest.fixture
def guard(case):
    if (TROUBLE, case) == ("setup", "b"):
        raise RuntimeError
    yield
    if (TROUBLE, case) == ("teardown", "b"):
        raise RuntimeError

@pytest.mark.parametrize("case", ["a", pytest.param("b", marks=[pytest.mark.xfail] * (TROUBLE == "xpass")), "c"])
def test_cases(kudio_golden, guard, case):
    trouble = TROUBLE if case == "b" else None
    assert trouble != "before"
    output = OUT * (0.5 if TROUBLE and case == "b" else 1)
    kudio_golden.check(CLEAN, output, SR)
    assert trouble != "after"
    if trouble in ("skip", "xfail", "exit"):
        getattr(pytest, trouble)("now")
    if trouble == "interrupt":
        raise KeyboardInterrupt
    if trouble == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    kudio_golden.check_audio(output, SR, name="wave")

class TestClass:
    @pytest.mark.slow
    def test_method(self, kudio_golden):
        kudio_golden.check(CLEAN, OUT, SR)

if not TROUBLE:
    class TestOnThisPlatform(TestClass):
        pass

    def test_on_this_platform(kudio_golden):
        kudio_golden.check(CLEAN, OUT, SR)
"""


@pytest.fixture(scope="module")
def first_recording():
    return {}


@pytest.fixture
def recorded(project, first_recording):
    project.write(SUITE)
    project.pytester.makeini("[pytest]\nmarkers = slow")
    if not first_recording:
        project.run_here(UPDATE).assert_outcomes(passed=6)
        first_recording.update(project.files())
    (project.path / "__kudio__/test_it").mkdir(parents=True, exist_ok=True)
    for name, data in first_recording.items():
        (project.path / name).write_bytes(data)
    assert len(project.entries()) == 9
    return project.files()


def test_record_pass_and_fail(project):
    project.write(CHECK)
    result = project.run_here()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*there is no golden yet*", "*run: pytest test_it.py::test_one --kudio-update-golden"])
    assert not project.files()

    result = project.run_here(UPDATE)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["1 golden recorded:", "  test_it.py::test_one: SI-SDR 1*dB, SNR 13.98 dB, *"])
    files = project.files()
    assert list(files) == ["__kudio__/test_it/test_one.138eadeac2.json"]
    project.run_here(UPDATE, GAIN=1.00001).stdout.fnmatch_lines(["No golden was changed."])
    assert project.files() == files

    result = project.run_here(GAIN=0.5)
    result.stdout.fnmatch_lines(
        ["*your output changed*", "*gain*6.02 dB lower*", "test_it.py:*: AudioAssertionError", "1 golden moved:"]
    )
    assert project.files() == files
    project.run_here(UPDATE, GAIN=0.5).stdout.fnmatch_lines(["1 golden changed:", "*SNR 13.98 -> 5.* dB*"])
    project.run_here(GAIN=0.5).assert_outcomes(passed=1)


@pytest.mark.parametrize(
    "arguments",
    [
        "-m slow -p no:cacheprovider",
        "test_it.py::test_cases[a] test_it.py::TestClass",
        "test_it.py::test_cases --deselect test_it.py::test_cases[b]",
        "test_it.py::test_cases -n1 -k [a]",
    ],
)
def test_a_partial_run_loses_nothing(project, recorded, arguments):
    assert project.run_here(UPDATE, PRUNE, *arguments.split()).ret == 0
    assert project.files() == recorded


@pytest.mark.parametrize("option", ["--collect-only", "--setup-plan"])
def test_a_dry_run_changes_nothing(project, recorded, option):
    (project.path / "test_it.py").rename(project.path / "test_renamed.py")
    assert project.run_here(UPDATE, PRUNE, option, GAIN=2).ret == 0
    assert project.files() == recorded


@pytest.mark.parametrize(
    ("trouble", "arguments"),
    [
        (trouble, "")
        for trouble in (
            "before",
            "after",
            "skip",
            "xfail",
            "xpass",
            "setup",
            "teardown",
            "collection",
            "module skip",
            "interrupt",
            "exit",
            "kill",
        )
    ]
    + [("after", "-n1 -x"), ("kill", "-n1"), ("collection", "--continue-on-collection-errors")],
)
def test_a_test_that_does_not_pass_whole_changes_nothing(project, recorded, trouble, arguments):
    named = [] if trouble in ("collection", "module skip") else ["test_it.py::test_cases"]
    run = project.run if trouble in ("kill", "interrupt") else project.run_here
    result = run(UPDATE, PRUNE, *named, *arguments.split(), TROUBLE=trouble)
    assert "INTERNALERROR" not in result.stdout.str()
    assert result.parseoutcomes() != {"passed": 3} if (trouble, arguments) != ("kill", "") else result.ret < 0
    assert project.files() == recorded


def test_ctrl_c_records_not_even_what_passed(project, recorded):
    project.run(UPDATE, TROUBLE="interrupt", GAIN=2).stdout.fnmatch_lines(["*interrupted, so no golden was changed*"])
    assert project.files() == recorded


def test_last_failed_loses_nothing(project, recorded):
    project.write(CHECK, "test_other.py")
    project.run_here().assert_outcomes(passed=6, failed=1)
    project.run_here(UPDATE, PRUNE, "--lf").assert_outcomes(passed=1)
    assert project.files().items() > recorded.items()


@pytest.mark.parametrize("arguments", [[], ["-n1"]])
def test_only_pruning_removes_and_only_what_is_gone(project, recorded, arguments):
    deleted = project.path / "deep/__kudio__/test_deleted"
    deleted.mkdir(parents=True)
    shutil.copy(project.file("test_on_this_platform"), deleted)
    (deleted / "notes.txt").write_text("mine")
    project.write(
        SUITE.replace(', "c"]', "]")
        .replace("test_method", "test_renamed")
        .replace("kudio_golden.check_audio", "dict #")
    )
    project.run_here(UPDATE, *arguments).stdout.fnmatch_lines(["3 goldens unused (remove with --kudio-prune-golden):"])
    assert len(list(project.path.glob("**/__kudio__/*/*.json"))) == 12

    project.run_here(PRUNE, *arguments).stdout.fnmatch_lines(
        [
            "3 goldens removed:",
            "  deep/test_deleted.py::*",
            "4 goldens kept:",
            f"*run: pytest test_it.py::test_cases {PRUNE}",
        ]
    )
    project.run_here("test_it.py::test_cases", PRUNE, *arguments).stdout.fnmatch_lines(["4 goldens removed:"])
    assert sorted(project.entries()) == [
        (test, "default")
        for test in (
            "TestClass::test_renamed",
            "TestOnThisPlatform::test_renamed",
            "test_cases[a]",
            "test_cases[b]",
            "test_on_this_platform",
        )
    ]
    assert [name for name in project.files() if not name.endswith(".json")] == ["deep/__kudio__/test_deleted/notes.txt"]


def test_pruning_keeps_what_only_another_run_uses(project):
    project.pytester.makeconftest("""
        def pytest_addoption(parser):
            parser.addoption("--gpu", action="store_true")

        def pytest_generate_tests(metafunc):
            if "device" in metafunc.fixturenames:
                metafunc.parametrize("device", ["cpu", "gpu"] if metafunc.config.option.gpu else ["cpu"])
    """)
    doctest = ">>> getfixture('kudio_golden').check_audio(getfixture('kudio_signals').sine(440, 0.1), 16000)"
    (project.path / "test_it.txt").write_text(doctest)
    module = project.write(f"""
        def helper():
            "{doctest}"

        def test_devices(kudio_golden, device, request):
            kudio_golden.check_audio(OUT, SR)
            if request.config.option.gpu:
                kudio_golden.check_audio(OUT, SR, name="half")

        class Base:
            if os.environ.get("FULL"):
                def test_inherited(self, kudio_golden):
                    kudio_golden.check_audio(OUT, SR)

        class TestChild(Base):
            def test_own(self):
                pass
    """)
    module.write_text(f'"{doctest}"\n{module.read_text()}')
    project.write(
        """
        def make(name):
            globals()[f"test_{name}"] = lambda kudio_golden: kudio_golden.check_audio(OUT, SR)

        if os.environ.get("FULL"):
            make("made")
    """,
        "test_made.py",
    )
    project.run_here(UPDATE, "--gpu", "--doctest-modules", FULL=1).assert_outcomes(passed=8)
    before = project.files()
    assert len(project.entries()) == 9
    project.run_here(PRUNE).stdout.fnmatch_lines(["No unused golden was removed.", "3 goldens kept:"])
    assert project.files() == before
    # A case's id names that case alone.
    project.run_here(PRUNE, "test_it.py::test_devices[cpu]").stdout.fnmatch_lines(["1 golden removed:", "*cpu] (half)"])


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_folders_that_share_their_goldens_through_a_link(project):
    for folder in "abc":
        project.write(CHECK, f"{folder}/test_{folder}.py")
        project.write(
            CHECK.replace("one", folder) + CHECK.replace("OUT", f"OUT / {ord(folder)}"), f"{folder}/test_all.py"
        )
    (project.path / "a/__kudio__").mkdir()
    for folder in "bc":
        (project.path / folder / "__kudio__").symlink_to("../a/__kudio__")
    result = project.run(UPDATE, PRUNE, "--import-mode=importlib")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["6 goldens recorded:", "3 goldens not recorded:", "*tests that share it disagree*"])
    assert "unused" not in project.run("--import-mode=importlib", "-k", "not test_one").stdout.str()
    before = project.files()
    assert len(before) == 6
    for folder in "ab":  # the links' target, which cannot tell that from itself, and a link
        result = project.run(PRUNE, folder, "-k", "not test_one")
        result.stdout.fnmatch_lines(["4 goldens kept:", "*through a link"])
    assert project.files() == before


def test_every_change_is_listed_by_its_path(project):
    for folder in "ab":
        project.write(
            '@pytest.mark.parametrize("n", range(11))' + CHECK.replace("golden)", "golden, n)"),
            f"{folder}/test_model.py",
        )
    labels = sorted(f"{folder}/test_model.py::test_one[{n}]" for folder in "ab" for n in range(11))

    def listed(*arguments, **environment):
        output = project.run("--import-mode=importlib", *arguments, **environment).stdout.str()
        return sorted(re.findall(r"^  (\S+\])", output.replace("\\", "/"), re.MULTILINE))

    assert listed(UPDATE, "--no-summary") == labels
    assert listed(UPDATE, "-qq", GAIN=2) == labels
    for folder in "ab":
        project.write("", f"{folder}/test_model.py")
    assert listed(PRUNE) == labels


@pytest.mark.skipif(sys.platform == "win32", reason="pastes into a POSIX shell")
def test_a_printed_command_runs_when_pasted(project):
    awkward = """
        @pytest.mark.parametrize("n", [1, 2], ids=["it's $HOME; `a::b]` \\\\ ü\\n", "other"])
        def test_it(kudio_golden, n):
            kudio_golden.check_audio(OUT, SR)
    """
    project.write(awkward, "-my tests/test_a.py")
    project.write(awkward, "take [2]/test_b.py")
    project.write(
        """
        def helper():
            ">>> getfixture('kudio_golden').check_audio(OUT, SR)"
    """,
        "helpers.py",
    )
    output = project.run_here("--doctest-modules", "-k", "not other", "-rN", "--tb=short").stdout.str()
    commands = set(re.findall(r"To record it, run: (.+golden\)?)$", output, re.MULTILINE))
    assert [project.paste(command).returncode for command in commands] == [0] * 3
    assert len(project.files()) == 6
    assert not [test for test in project.tests() if "other" in test]


def test_every_way_to_run_writes_the_same_bytes(project, recorded):
    for runs in (
        [["-n2", "--import-mode=importlib"]],
        [["-k", "a", "-p", "pytest_randomly", "-p", "no:cacheprovider", "-p", "no:warnings"], ["-k", "not a"]],
    ):
        shutil.rmtree(project.path / "__kudio__")
        for arguments in runs:
            project.run(UPDATE, PRUNE, *arguments)
        assert project.files() == recorded, runs


def test_goldens_travel(project, recorded, monkeypatch):
    for name, data in recorded.items():
        if name.endswith(".json"):
            (project.path / name).write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    saved = project.files()
    monkeypatch.chdir(project.pytester.mkdir("elsewhere"))
    for arguments in (["--rootdir=.", "--kudio-backend=reference"], ["--rootdir=/", UPDATE, PRUNE]):
        project.run("../test_it.py", *arguments).assert_outcomes(passed=6)
    assert project.files() == saved


def test_awkward_ids_each_get_their_own_entry(project):
    project.write("""
        IDS = ["+6dB", "-6dB", "A", "a", "x/../y", "q" * 400, "ü音", "a::b]", 'it\\'s "x"']

        @pytest.mark.parametrize("n", range(len(IDS)), ids=IDS)
        def test_ids(kudio_golden, n):
            kudio_golden.check_audio(OUT / (n + 1), SR)

        def test_IDS(kudio_golden):
            kudio_golden.check(CLEAN, OUT, SR, name="../../x")
    """)
    project.run_here(UPDATE, PRUNE).assert_outcomes(passed=10)
    project.run_here(PRUNE).assert_outcomes(passed=10)
    assert len(project.entries()) == 10
    assert {Path(name).parent.as_posix() for name in project.files()} == {"__kudio__/test_it"}


def test_a_rerun_records_the_attempt_that_passed(project):
    project.write("""
        attempts = []

        def test_flaky(kudio_golden):
            attempts.append(1)
            kudio_golden.check(CLEAN, OUT / len(attempts), SR)
            assert len(attempts) == 2
    """)
    result = project.run_here(UPDATE, "-p", "pytest_rerunfailures", "--reruns=2")
    assert result.ret == 0
    assert "not recorded" not in result.stdout.str()
    assert project.entries()["test_flaky", "default"]["scores"]["snr"][0] < 7


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
def test_subtests_and_unittest(project):
    project.write("""
        import unittest

        def test_sub(kudio_golden, subtests):
            for name in "ab":
                with subtests.test(name):
                    kudio_golden.check(CLEAN, OUT, SR, name=name)
                    assert name != os.environ.get("FAIL")

        @pytest.mark.usefixtures("kudio_golden")
        class Case(unittest.TestCase):
            def test_sub(self):
                for name in "ab":
                    with self.subTest(name):
                        self.kudio_golden.check(CLEAN, OUT, SR, name=name)
                        self.assertNotEqual(name, os.environ.get("FAIL"))
    """)
    assert project.run_here(UPDATE, "-n1", FAIL="a").ret == 1
    assert not project.files()
    assert project.run_here(UPDATE).ret == 0
    assert set(project.entries()) == {(test, name) for test in ("test_sub", "Case::test_sub") for name in "ab"}
    assert project.run_here(REPORT, GAIN=2).ret == 1
    project.command("accept", "report").stdout.fnmatch_lines(["4 of 4 goldens accepted"])


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
@pytest.mark.parametrize("arguments", [[], ["-n1"]])
def test_a_subtest_is_recorded_whatever_its_siblings_skip(project, arguments):
    project.write("""
        import unittest

        @pytest.mark.parametrize("leave", [pytest.skip, pytest.xfail], ids=["skip", "xfail"])
        def test_sub(kudio_golden, subtests, leave):
            for name in "abc":
                with subtests.test(name):
                    if name != os.environ["RUN"]:
                        leave("not here")
                    kudio_golden.check(CLEAN, OUT, SR, name=name)

        @pytest.mark.usefixtures("kudio_golden")
        class Case(unittest.TestCase):
            def test_sub(self):
                for name in "abc":
                    with self.subTest(name):
                        if name != os.environ["RUN"]:
                            self.skipTest("not here")
                        self.kudio_golden.check(CLEAN, OUT, SR, name=name)
    """)
    tests = "test_sub[skip]", "test_sub[xfail]", "Case::test_sub"
    assert project.run_here(UPDATE, *arguments, RUN="b").ret == 0
    assert set(project.entries()) == {(test, "b") for test in tests}
    assert project.run_here(UPDATE, PRUNE, *arguments, *(f"test_it.py::{test}" for test in tests), RUN="c").ret == 0
    assert set(project.entries()) == {(test, name) for test in tests for name in "bc"}


DAMAGE = [
    (lambda text: text[:200], "corrupt*restore it"),
    (lambda text: "", "corrupt"),
    (lambda text: re.sub(r'"format": \d+', '"format": 99', text), "newer format 99*upgrade"),
    (lambda text: f"<<<<<<< HEAD\n{text}=======\n{text}>>>>>>> other\n", "merge conflict"),
    (lambda text: text.replace('"scores": {', '"scores": {"snr": [0],'), "stands twice"),
    (lambda text: text.replace('"snr": [', '"snr": [NaN], "x": ['), "corrupt"),
    (lambda text: re.sub(r'"snr": .[\d.]+', '"snr": [null', text), "has null"),
    (lambda text: text.replace('"sketch"', '"other"'), "lacks 'sketch'"),
]


def test_a_damaged_file_is_named_and_left_alone(project):
    project.write("".join(CHECK.replace("one", str(number)) for number in range(len(DAMAGE))))
    project.run_here(UPDATE)
    for number, (damage, _) in enumerate(DAMAGE):
        path = project.file(f"test_{number}")
        path.write_text(damage(path.read_text()))
    before = project.files()
    result = project.run_here(UPDATE, PRUNE)
    result.assert_outcomes(failed=len(DAMAGE))
    result.stdout.fnmatch_lines([f"E *test_{number}.*.json*{message}*" for number, (_, message) in enumerate(DAMAGE)])
    assert project.files() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")
def test_a_full_disk_changes_nothing_and_fails_the_run(project, recorded):
    project.pytester.makeconftest("""
        import resource, pytest

        @pytest.hookimpl(tryfirst=True)
        def pytest_sessionfinish():
            resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))
    """)
    result = project.run(UPDATE, "-q", GAIN=2)
    assert result.ret == 1
    result.stdout.fnmatch_lines(["ERROR: the goldens could not be written*none was changed"])
    assert project.files() == recorded


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")
@pytest.mark.parametrize(("function", "call"), [("fsync", 3), ("replace", 2)])
def test_a_kill_during_the_write_leaves_every_entry_whole(project, recorded, function, call):
    entries = project.entries()
    conftest = project.pytester.makeconftest(f"""
        import itertools, os, pytest

        @pytest.hookimpl(tryfirst=True)
        def pytest_sessionfinish():
            real, calls = os.{function}, itertools.count(1)
            os.{function} = lambda *a: os.kill(os.getpid(), 9) if next(calls) == {call} else real(*a)
    """)
    assert project.run(UPDATE, "-p", "no:cacheprovider", "--assert=plain", GAIN=2).ret < 0
    conftest.unlink()
    assert project.entries().keys() == entries.keys()
    assert all(
        project.file(*key).with_suffix(f".{entry['file']}").exists()
        for key, entry in project.entries().items()
        if "file" in entry
    )
    assert project.run(UPDATE, GAIN=2).ret == 0
    project.run(GAIN=2).assert_outcomes(passed=6)
    assert not [name for name in project.files() if "staged" in name]


def test_runs_at_once_keep_each_others_entries(project):
    project.write("""
        @pytest.mark.parametrize("case", range(4))
        def test_cases(kudio_golden, case):
            kudio_golden.check(CLEAN, OUT, SR)
    """)
    # All reach the write together, and linger in it.
    project.pytester.makeconftest("""
        import os, pathlib, time, pytest

        @pytest.hookimpl(tryfirst=True)
        def pytest_sessionfinish():
            pathlib.Path(f"ready{os.getpid()}").touch()
            deadline = time.monotonic() + 60
            while len(list(pathlib.Path().glob("ready*"))) < 4 and time.monotonic() < deadline:
                time.sleep(0.01)
            os.fsync = lambda descriptor: time.sleep(0.2)
    """)
    commands = [
        [sys.executable, "-m", "pytest", "-q", UPDATE, PRUNE, f"test_it.py::test_cases[{case}]"] for case in range(4)
    ]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [run.wait(120) for run in runs] == [0] * 4
    assert len(project.entries()) == 4
