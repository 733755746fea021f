"""A report changes no outcome, and `accept` takes each golden that failed, or says why not."""

import json
import os
import re
import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_kudio import Finding
from pytest_kudio.cli import main
from pytest_kudio.golden.store.ledger import Proposal
from pytest_kudio.report.records import Check, FinishedTest, Unsettled, decode, encode
from pytest_kudio.results import CheckResult, Score

from ..support.project import REPORT, UPDATE

WAVE = "def test_wave(kudio_golden):\n    kudio_golden.check_audio(OUT, SR)\n"
WAYS = """
import concurrent.futures, contextlib, threading, unittest

MOVED = "GAIN" in os.environ

@pytest.fixture
def check(kudio_golden):
    return lambda name="default": kudio_golden.check_audio(OUT, SR, name=name)

@pytest.fixture
def before(check):
    check()

@pytest.fixture
def after(check):
    yield
    check()

def test_taken_in_setup(before): pass
def test_taken_in_teardown(after): pass
def test_taken_scores(kudio_golden):
    kudio_golden.check(CLEAN, OUT, SR)

def test_taken_raised_again(check):
    try: check()
    except AssertionError: raise

def test_taken_chained(check):
    try: check()
    except AssertionError as error: raise AssertionError("the model changed") from error

def test_taken_reported(check):
    try: check()
    except AssertionError as error: pytest.fail(str(error))

def test_taken_finally(check):
    try: check("a")
    finally: check("b")

def test_taken_group(check, request):
    for name in "ab":
        request.addfinalizer(lambda name=name: check(name))

def test_taken_future(check):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(check).result()

def taken_doctest():
    ">>> getfixture('check')()"

@pytest.mark.usefixtures("kudio_golden")
class Case(unittest.TestCase):
    def test_taken_before_a_skip(self):
        self.kudio_golden.check_audio(OUT, SR)
        if MOVED: self.skipTest("later")

def test_raises(check):
    expectation = pytest.raises(kudio.AudioAssertionError) if MOVED else contextlib.nullcontext()
    with expectation: check()

def test_swallowed(check):
    with contextlib.suppress(AssertionError): check()

@pytest.mark.xfail(MOVED, reason="known")
def test_known(check):
    check()

def test_other_message(check):
    with pytest.raises(AssertionError, match="no such words") if MOVED else contextlib.nullcontext(): check()

@pytest.mark.filterwarnings("ignore")
def test_thread(check):
    thread = threading.Thread(target=check)
    thread.start()
    thread.join()

def test_fails_too(after):
    assert not MOVED

def test_nan(kudio_golden):
    kudio_golden.check_audio(OUT * (np.nan if MOVED else 1), SR)

def test_two(check):
    check("first")
    check("second")
"""


@pytest.fixture
def accept(project, capsys):
    """The command's exit status and output."""

    def run(*arguments, report="report"):
        capsys.readouterr()
        status = main(["accept", str(project.path / report), *arguments])
        return status, "".join(capsys.readouterr())

    return run


def outcomes(result):
    return sorted(re.findall(r"^(?:PASSED|FAILED|ERROR|XFAIL|SKIPPED) \S+", result.stdout.str(), re.MULTILINE))


def test_each_failed_check_is_taken_or_named(project, accept):
    project.write(WAYS)
    run = ["--doctest-modules", "-rA", "--tb=no"]
    assert project.run(UPDATE, *run).ret == 0
    before = project.entries()
    plain = outcomes(project.run(*run, GAIN=0.9))
    assert {"PASSED test_it.py::test_raises", "FAILED test_it.py::Case::test_taken_before_a_skip"} < set(plain)
    assert outcomes(project.run(*run, REPORT, "-n1", GAIN=0.9)) == plain
    crossed = (project.path / "report/proposals.json").read_bytes()
    assert outcomes(project.run(*run, REPORT, GAIN=0.9)) == plain
    assert (project.path / "report/proposals.json").read_bytes() == crossed

    status, output = accept("-k", "RAISES")
    assert (status, output.splitlines()[-1]) == (0, "0 of 1 golden accepted")
    assert "0 of 2 goldens" in accept("-k", "raises", "-k", "swallowed")[1]
    assert accept("-k", "raises", "-k", "no such test")[0] == 2
    assert accept("-k", "taken*scores")[1].startswith("changed test_it.py::test_taken_scores: ")
    status, output = accept()
    assert status == 1
    assert "14 of 22 goldens accepted" in output
    assert dict(re.findall(r"::(.+) is left alone, because ([^:\n]+)", output)) == {
        "test_raises": "its test caught the failure",
        "test_swallowed": "its test caught the failure",
        "test_other_message": "its test caught the failure",
        "test_known": "its test is marked xfail",
        "test_thread": "it failed in a thread whose exception did not fail the test",
        "test_fails_too": "its test failed for another reason",
        "test_nan": "it cannot be recorded",
        "test_two (second)": "its test failed before it checked this one",
    }
    changed = {key for key, entry in project.entries().items() if entry != before[key]}
    assert changed == {key for key in before if "taken" in key[0] or key[1] == "first"}
    accepted = project.files()
    assert project.run(UPDATE, *run, "-k", "taken and not skip", GAIN=0.9).ret == 0
    assert project.files() == accepted


def test_a_run_that_was_cut_short_or_too_large_says_so(project, accept):
    thirty_megabytes = "np.tile(OUT.astype(float) / 3, 700)"
    project.write("".join(WAVE.replace("wave", name).replace("OUT", thirty_megabytes) for name in "abc"))
    project.run(REPORT, "--maxfail=2")
    status, output = accept()
    assert status == 1
    assert "test_b is left alone, because the report had no room for it" in output
    assert "did not get through all its tests" in output
    assert "1 of 2 goldens accepted" in output


def test_a_waveform_is_held_once_until_it_is_written(project):
    project.pytester.makeconftest("""
        import tracemalloc

        def pytest_unconfigure():
            print("peak bytes:", tracemalloc.get_traced_memory()[1])
    """)
    project.write("""
        import tracemalloc

        def test_it(kudio_golden):
            kudio_golden.check_audio(OUT, SR, name="imports")
            # Many short channels, so that the sketch's cached signs are those of the first check.
            audio = np.tile(OUT.astype("f4")[:, None], (32, 8))
            tracemalloc.start()
            kudio_golden.check_audio(audio, SR)
            tracemalloc.reset_peak()
    """)
    peak_bytes = int(re.search(r"peak bytes: (\d+)", project.run(UPDATE).stdout.str())[1])
    assert 1 < peak_bytes / max(map(len, project.files().values())) < 1.5


def test_a_golden_that_has_changed_since_is_refused(project, accept):
    project.write(WAVE)
    project.run(REPORT)
    project.run(UPDATE, GAIN=0.5)
    before = project.files()
    status, output = accept()
    assert (status, project.files()) == (1, before)
    assert "test_wave is left alone, because its golden has changed since" in output


@pytest.mark.parametrize("with_git", [True, False])
def test_a_monorepo_gets_the_right_place_or_a_refusal(project, accept, monkeypatch, with_git):
    for checkout in ("ci", "mine"):
        for module in ("tests/test_model.py", "package/tests/test_model.py"):
            project.write(WAVE, f"{checkout}/{module}")
            (project.path / checkout / module).parents[1].joinpath("pytest.ini").touch()
        if with_git:
            (project.path / checkout / ".git").mkdir()
    monkeypatch.chdir("ci/package")
    project.run("--kudio-report=../../report")
    for start in ("mine", "mine/package/tests"):
        monkeypatch.chdir(project.path / start)
        assert accept()[0] == 0
        assert {name.partition("/__kudio__")[0] for name in project.files()} == {"mine/package/tests"}

    shutil.rmtree(project.path / "mine/package/tests/__kudio__")
    monkeypatch.chdir(project.path / "mine")
    (project.path / "mine/package").rename(project.path / "mine/renamed")
    project.write(WAVE.replace("OUT", "CLEAN"), "mine/tests/test_model.py")
    status, output = accept()
    assert (status, project.files()) == (1, {})
    assert "may not be the module that ran" in output


def test_only_goldens_under_the_project_are_written(project, accept, tmp_path):
    module = project.write(WAVE)
    project.run(REPORT)
    shutil.copy(module, tmp_path)
    path = project.path / "report/proposals.json"
    text = path.read_text()
    outside = os.path.relpath(tmp_path / module.name)
    for edit in (
        lambda offer: offer["module"].update(path=str(tmp_path / "other.py"), in_repository=None),
        lambda offer: offer["module"].update(path=f"/{outside}x/../{module.name}x", in_repository=outside),
        lambda offer: offer["golden"]["proposal"]["entry"].update(file="../../conftest.py"),
        lambda offer: offer["golden"]["proposal"].update(waveform="AAAA"),
        lambda offer: offer["golden"]["proposal"].update(test=3),
        lambda offer: offer.update(module=None),
        lambda offer: (project.path / "__kudio__").symlink_to(tmp_path),
    ):
        document = json.loads(text)
        edit(document["goldens"][0])
        path.write_text(json.dumps(document))
        status, output = accept()
        assert status > 0
        assert output.count("error:") == 1
        assert [path.name for path in tmp_path.iterdir()] == [module.name]
        assert not project.files()


def test_a_loss_is_written_only_with_allow_worse(project, accept):
    project.write("""
        def test_it(kudio_golden):
            noise = (NOISY - CLEAN) * float(os.environ.get("NOISE", 1))
            kudio_golden.check(CLEAN, CLEAN + noise, SR, mode="no_worse")
    """)
    project.run(UPDATE)
    before = project.files()
    result = project.run(UPDATE, REPORT, NOISE=2)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines([f"*run: *{UPDATE} --kudio-allow-worse", "1 golden not recorded:", "*lowers the bar*"])
    status, output = accept()
    assert (status, project.files()) == (1, before)
    assert "test_it is left alone, because it lowers the bar" in output
    assert accept("--allow-worse")[0] == accept("--kudio-allow-worse")[0] == 0
    assert project.files() != before
    project.run(UPDATE, "--kudio-allow-worse", NOISE=3).stdout.fnmatch_lines(["1 golden changed:"])


@pytest.mark.skipif(sys.platform == "win32", reason="pastes into a POSIX shell")
def test_the_printed_command_takes_the_report(project, accept):
    project.write(WAVE)
    output = project.run("--kudio-report=-it's a $report").stdout.str()
    assert project.paste(re.search("To take the proposed golden: (.+)", output)[1]).returncode == 0
    assert project.tests() == {"test_wave"}


def test_a_report_and_tests_on_another_windows_drive(project):
    project.pytester.makeconftest(
        """
import ntpath, os, types
from pytest_kudio.golden.store import paths

def relpath(path, start):
    return ntpath.relpath(f"D:{path}", f"C:{start}")

paths.os = types.SimpleNamespace(**vars(os) | {"path": types.SimpleNamespace(**vars(os.path) | {"relpath": relpath})})
"""
    )
    module = project.write(WAVE)
    result = project.run(REPORT)
    result.assert_outcomes(failed=1)
    assert f"run: pytest {module}::test_wave {UPDATE}" in result.stdout.str()
    assert f"pytest-kudio accept {project.path / 'report'}" in result.stdout.str()


@given(st.text(), st.binary(), st.lists(st.none() | st.floats(allow_nan=False)).map(tuple))
def test_a_record_crosses_a_process_unchanged(text, data, values):
    result = CheckResult(text, False, text, scores=(Score("a", "b", "", values),), findings=(Finding("gain", text),))
    golden = Unsettled(text, text, Proposal({text: [1.5]}, text, data, test=text, name=text, replaces=None))
    record = FinishedTest(text, text, "failed", (text,), (golden,), (Check(result),), None)
    assert decode(FinishedTest, json.loads(encode(record))) == record
