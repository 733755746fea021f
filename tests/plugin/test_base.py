"""`--kudio-base`, through real runs in real repositories."""

import json
import re
import shutil
from pathlib import Path

import pytest
import soundfile

from ..support.project import REPORT, UPDATE
from ..support.repository import Repository

BASE = "--kudio-base=HEAD"
SUITE = """
NEW = "GAIN" in os.environ

def test_pair(kudio_golden):
    kudio_golden.check(CLEAN, np.pad(OUT, (16 * NEW, 0)), SR, metrics="snr", mode="strict" if NEW else "exact")

def test_audio(kudio_golden):
    kudio_golden.check_audio(OUT, SR)

def test_values(kudio_golden):
    kudio_golden.check_values({"first": OUT[0]})

def test_same(kudio_golden):
    kudio_golden.check(CLEAN[::-1], NOISY[::-1], SR, metrics="snr")

def test_corpus(kudio_golden):
    outputs = {"big" if NEW else "small": [NOISY, OUT]}
    kudio_golden.check_corpus(kudio.evaluate(kudio.Corpus([CLEAN] * 2, sr=SR), outputs, metrics="snr", jobs=1))

def test_before(kudio_golden):
    kudio_golden.check(CLEAN[:2000], OUT[:2000], SR, metrics="snr")

def test_removed(kudio_golden):
    kudio_golden.check_values({"new" if NEW else "old": 1})
"""


def reviewed(project):
    goldens = json.loads((project.path / "report/results.json").read_text())["base"]["goldens"]
    return {golden["golden"].partition("::")[2]: golden for golden in goldens}


def signals(project, golden):
    """Of its first player."""
    found = (golden["media"] or {"signals": []})["signals"]
    first = [own for own in found if own["file"] == found[0]["file"]]
    return {own["name"]: soundfile.read(project.path / "report" / own["audio"])[0] for own in first}


def report_files(project):
    return {path.name: path.read_bytes() for path in (project.path / "report").rglob("*") if path.is_file()}


def test_each_kind_of_golden_is_shown_and_heard_old_against_new(project, monkeypatch):
    repository = Repository(project.path, monkeypatch)
    project.write(SUITE)
    project.run_here(UPDATE).assert_outcomes(passed=7)
    repository.commit()
    project.write(SUITE.replace("test_before", "test_after").replace("test_removed", "test_added"))
    project.run_here(UPDATE, "--kudio-prune-golden", REPORT, BASE, GAIN=0.5).assert_outcomes(passed=7)
    assert "before" in signals(project, reviewed(project)["test_corpus"])  # An update shows its own change.

    result = project.run_here(REPORT, BASE, GAIN=0.5)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["Goldens against HEAD: 3 worse, 2 changed, 1 removed, 1 added"])
    goldens = reviewed(project)
    assert {test: golden["heading"] for test, golden in goldens.items()} == {
        **dict.fromkeys(["test_pair", "test_corpus", "test_after"], "worse"),
        **dict.fromkeys(["test_audio", "test_values"], "changed"),
        "test_removed": "removed",
        "test_added": "added",
    }
    assert "new: big takes the place of small" in goldens["test_corpus"]["notes"]
    for test in ("test_pair", "test_audio", "test_corpus", "test_after"):
        heard = signals(project, goldens[test])
        assert ("reference" in heard) == (test != "test_audio")
        assert heard["before"].std() > 0.05
        assert heard["processed"] == pytest.approx(heard["before"] / 2, abs=1e-4)

    serial = report_files(project)
    assert project.run(REPORT, BASE, "-n2", GAIN=0.5).ret == 0
    assert report_files(project) == serial

    assert project.run_here(REPORT, BASE, "-p", "no:cacheprovider", "-k", "pair", GAIN=0.5).ret == 0
    assert signals(project, reviewed(project)["test_pair"]).keys() == {"reference", "processed"}
    page = (project.path / "report/index.html").read_text()
    assert (page.count("on a checkout of the base"), page.count("no audio of this change")) == (1, 3)

    project.run_here(REPORT, BASE, "-k", "pair or same", GAIN=0.25).assert_outcomes(passed=1, failed=1)
    assert reviewed(project)["test_pair"]["media"] is None  # This run's output is not that of the new golden.


def test_a_processor_is_heard_without_being_played_again(project, monkeypatch):
    repository = Repository(project.path, monkeypatch)
    project.write("""
        def test_it(kudio_golden):
            kudio_golden.check_processor(kudio.Processor(lambda sr: lambda x: x * OUT[0] / NOISY[0]), SR)
    """)
    project.run_here(UPDATE)
    repository.commit()
    assert project.run_here(UPDATE, REPORT, BASE, GAIN=0.5).ret == 0
    golden = reviewed(project)["test_it"]
    heard = signals(project, golden)
    assert "gain" in golden["verdict"]
    assert heard["processed"] == pytest.approx(heard["before"] / 2, abs=1e-4)


@pytest.mark.parametrize("updated_here", [True, False])
def test_the_old_output_of_the_worst_file_outlasts_a_full_cache(project, monkeypatch, updated_here):
    repository = Repository(project.path, monkeypatch)
    project.write("""
        def test_it(kudio_golden):
            clips = [np.roll(CLEAN, 50 * at) for at in range(20)]
            gains = np.linspace(0.5, 0.8, 20) if "GAIN" in os.environ else np.linspace(1, 0.9, 20)
            outputs = {"net": [np.roll(NOISY, 50 * at) * gain for at, gain in enumerate(gains)]}
            kudio_golden.check_corpus(kudio.evaluate(kudio.Corpus(clips, sr=SR), outputs, metrics="snr", jobs=1))
    """)
    room = "-o", "kudio_keep_audio=0.48"  # This holds 29 of the 40 outputs.
    project.run_here(UPDATE, *room)
    repository.commit()
    project.run_here(UPDATE, *(room if updated_here else ("-p", "no:cacheprovider")), GAIN=0.5)
    assert project.run_here(REPORT, BASE, *room, GAIN=0.5).ret == 0
    golden = reviewed(project)["test_it"]
    assert golden["corpus"]["rows"][0]["name"] == "0"
    assert "before" in signals(project, golden)


@pytest.mark.parametrize("number", ["1", "2"])
def test_a_revision_may_hold_an_older_format(project, monkeypatch, number):
    sample = Path(__file__).parents[1] / "formats" / number
    shutil.copytree(sample, project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    Repository(project.path, monkeypatch).commit()
    assert project.run_here("suite.py", REPORT, BASE).ret == 0
    assert reviewed(project) == {}
    assert project.run_here("suite.py", UPDATE, "--kudio-allow-worse", REPORT, BASE, GAIN=0.5).ret == 0
    heard = [signals(project, golden) for golden in reviewed(project).values()]
    with_before = [own for own in heard if "before" in own]
    assert len(with_before) >= 3
    assert all(own["processed"].std() == pytest.approx(own["before"].std() / 2, rel=0.01) for own in with_before)


def test_a_damaged_golden_of_the_revision_changes_no_outcome(project, monkeypatch):
    repository = Repository(project.path, monkeypatch)
    project.write("def test_it(kudio_golden):\n    kudio_golden.check(CLEAN, OUT, SR, metrics='snr')")
    project.run_here(UPDATE)
    good = project.file("test_it").read_text()
    project.file("test_it").write_text(json.dumps(json.loads(good) | {"fingerprint": ["nonsense"]}))
    repository.commit()
    project.file("test_it").write_text(good)
    result = project.run_here(REPORT, BASE)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["Goldens against HEAD: 1 file unreadable", "  unreadable: * at HEAD: *corrupt*"])


def test_what_cannot_work_is_refused_with_its_remedy_before_any_test(project, monkeypatch):
    def refusal(*arguments, **environment):
        result = project.run_here(*arguments, **environment)
        assert (result.ret, result.stdout.str()) == (pytest.ExitCode.USAGE_ERROR, "")
        return result.stderr.str()

    project.write("def test_it():\n    pass")
    assert "run it in a clone" in refusal(REPORT, BASE, GIT_CEILING_DIRECTORIES=project.path.parent)
    repository = Repository(project.path, monkeypatch)
    repository.commit()
    repository.commit()
    assert "add --kudio-report=DIR" in refusal(BASE)
    assert "git is not installed" in refusal(REPORT, BASE, PATH="")
    for revision in ("nowhere", ""):
        assert re.search(f"unknown revision '{revision}'.*fetch it", refusal(REPORT, f"--kudio-base={revision}"))
    repository.git("clone", "--depth=1", project.path.as_uri(), project.path / "shallow")
    monkeypatch.chdir(project.path / "shallow")
    remedy = re.search("is shallow.*?`(.*?)`", refusal(REPORT, "--kudio-base=HEAD^"))[1]
    assert project.paste(remedy).returncode == 0
    assert project.run_here(REPORT, "--kudio-base=HEAD^").ret == 0


def test_the_workflow_of_the_manual_reports_a_green_pull_request(project, monkeypatch, tmp_path):
    (workflow,) = re.findall(r"```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs/ci.md").read_text("utf-8"), re.S)
    assert re.search(r"if: \$\{\{ !cancelled\(\) \}\}\n +uses: actions/upload-artifact", workflow)
    depth = re.search(r"fetch-depth: (\d+)", workflow)[1]
    repository, cache = Repository(project.path, monkeypatch), tmp_path / "cache"
    project.write("def test_it(kudio_golden):\n    kudio_golden.check(CLEAN, OUT, SR, metrics='snr')")
    repository.commit()
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    for gain in ("1", "0.5"):  # A push to main, and then a pull request.
        monkeypatch.setenv("GAIN", gain)
        monkeypatch.chdir(project.path)
        project.run_here(UPDATE, "-p", "no:cacheprovider")
        repository.commit()
        repository.git("clone", f"--depth={depth}", project.path.as_uri(), runner := tmp_path / gain)
        if cache.exists():
            shutil.copytree(cache, runner / ".kudio-audio")
        monkeypatch.chdir(runner)
        for command in re.findall(r"run: ((?:pytest|cat) .*)", workflow):
            done = project.paste(command)
            assert done.returncode == 0, done.stdout
        shutil.copytree(runner / ".kudio-audio", cache, dirs_exist_ok=True)
    assert "### Worse: test_it.py::test_it" in (tmp_path / "summary").read_text()
    assert 'data-signal="before"' in (runner / "kudio-report/index.html").read_text()
