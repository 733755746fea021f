"""Git takes the goldens, and none of the audio that a run leaves in the project."""

import pytest

from ..support.project import REPORT, UPDATE
from ..support.repository import Repository


@pytest.fixture
def repository(project, monkeypatch):
    repository = Repository(project.path, monkeypatch)
    (project.path / ".git/info/exclude").write_text("__pycache__\n/stdout\n/stderr\n/runpytest-*\n")
    project.write("def test_it(kudio_golden):\n    kudio_golden.check(CLEAN, OUT, SR)\n")
    return repository


def added(repository):
    repository.git("add", "--all")
    return {name for name in repository.git("ls-files").stdout.split() if "__kudio__" not in name} - {"test_it.py"}


def record_and_fail(project, *flags):
    project.run_here(UPDATE, *flags).assert_outcomes(passed=1)
    result = project.run_here(*flags, GAIN=0.5)
    result.stdout.fnmatch_lines(["*before.wav*"])
    return result


@pytest.mark.parametrize("cache", [[], ["--kudio-audio-cache=kept"], ["--kudio-audio-cache=report"]])
def test_each_folder_ignores_itself(project, repository, cache):
    record_and_fail(project, REPORT, *cache)
    assert list(project.path.glob("report/assets/*.flac"))
    assert added(repository) == set()


def test_the_users_files_in_those_folders_are_neither_hidden_nor_changed(project, repository):
    mine = {"kept/index.html", "kept/kudio-notes.npy", "report/notes.md", f"report/assets/{'ab' * 10}.js"}
    for path in (project.path / name for name in mine):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    record_and_fail(project, REPORT, "--kudio-audio-cache=kept")
    assert added(repository) == mine
    assert {(project.path / name).read_text() for name in mine} == {"mine"}


@pytest.mark.parametrize("rules", ["*.log\n", None])
def test_the_users_gitignore_is_left_to_them(project, repository, rules):
    path = project.path / ".gitignore"
    if rules:
        path.write_text(rules)
    result = record_and_fail(project, "--kudio-report=.", "--kudio-audio-cache=.")
    result.stdout.fnmatch_lines(["*.gitignore is left to you*"])
    assert (path.read_text() if path.exists() else None) == rules
    assert added(repository) - {".gitignore"} == {"index.html", "results.json", "summary.md", "proposals.json"}


def test_a_report_that_lost_its_hidden_files_is_ignored_once_it_is_accepted(project, repository):
    project.run_here(REPORT).assert_outcomes(failed=1)
    for path in list(project.path.glob("report/**/.gitignore")):
        path.unlink()
    assert project.command("accept", "report").ret == 0
    assert added(repository) == set()


@pytest.mark.parametrize("rule", ["*.wav", "*.json", "__*__/"])
def test_an_update_names_the_goldens_that_git_ignores(project, repository, rule):
    project.write("def test_it(kudio_golden):\n    kudio_golden.check_audio(OUT, SR)\n")
    (project.path / ".gitignore").write_text(f"{rule}\n")
    project.run_here(REPORT)
    for result in (project.command("accept", "report"), project.run_here(UPDATE)):
        assert result.ret == 0
        assert f"by {rule} in .gitignore, line 1" in result.stdout.str()
    (advice,) = [line for line in result.outlines if line.startswith("Put ")]
    (project.path / ".gitignore").write_text("\n".join([rule, *(word for word in advice.split() if "!" in word)]))
    assert "Git ignores" not in project.run_here(UPDATE).stdout.str()
    repository.commit()
    assert set(project.files()) < set(repository.git("ls-files").stdout.split())
