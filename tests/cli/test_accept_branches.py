"""`accept` takes a run of this branch or of its pull request, and no other."""

import io
import json
import re
import shutil
import socketserver
import tempfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from pytest_kudio.cli import main

from ..support.project import UPDATE
from ..support.repository import Repository


class Team:
    """A server's repository, a developer's clone on the branch `mine`, and CI's shallow checkouts."""

    def __init__(self, project, monkeypatch, capsys):
        self.project, self.monkeypatch, self.capsys = project, monkeypatch, capsys
        project.write("def test_it(kudio_golden):\n    kudio_golden.check_audio(OUT, SR)\n", "server/test_it.py")
        project.run(UPDATE, "server").assert_outcomes(passed=1)
        self.server = Repository(project.path / "server", monkeypatch)
        self.server.commit()
        for branch in ("mine", "theirs", "main"):
            self.server.git("checkout", "-B", branch, "main")
            self.server.git("commit", "--allow-empty", f"--message=Work on {branch}")
        self.clone = project.path / "clone"
        self.server.git("clone", "--branch=mine", self.server.path.as_uri(), self.clone)

    def id_of(self, revision):
        return self.server.git("rev-parse", revision).stdout.strip()

    def pull_request(self, branch, subject=None):
        """The merge that a forge makes for CI. No clone fetches it."""
        subject = subject or f"Merge {self.id_of(branch)} into {self.id_of('main')}"
        merge = self.server.git("commit-tree", "main^{tree}", "-p", "main", "-p", branch, "-m", subject).stdout.strip()
        self.server.git("update-ref", "refs/pull/1/merge", merge)
        return "refs/pull/1/merge"

    def run_ci(self, ref, attached=False):
        (folder := self.project.path / "ci").mkdir()
        ci = Repository(folder, self.monkeypatch)
        ci.git("fetch", "--depth=1", self.server.path.as_uri(), ref)
        ci.git("checkout", *(("-B", ref) if attached else ("--detach",)), "FETCH_HEAD")
        self.run_in(folder)

    def run_in(self, folder):
        self.monkeypatch.chdir(folder)
        self.project.run("--kudio-report=../report", GAIN=0.5).assert_outcomes(failed=1)

    def git(self, *arguments):
        return self.server.git("-C", self.clone, *arguments).stdout

    def accept(self, *flags):
        """The exit status, the output, and whether a golden changed."""
        self.monkeypatch.chdir(self.clone)
        self.capsys.readouterr()
        status = main(["accept", "../report", *flags])
        return status, "".join(self.capsys.readouterr()), "__kudio__" in self.git("status", "--short")


@pytest.fixture
def team(project, monkeypatch, capsys):
    return Team(project, monkeypatch, capsys)


@pytest.mark.parametrize("run", ["theirs", "main", "their pull request"])
def test_another_branchs_report_is_refused_unless_forced(team, run):
    ref = team.pull_request("theirs") if " " in run else run
    team.run_ci(ref)
    status, output, changed = team.accept()
    assert (status, changed) == (1, False)
    assert team.id_of(ref)[:12] in output
    assert team.id_of("mine")[:12] in output
    assert team.accept("--force")[::2] == (0, True)


def test_a_branch_that_this_one_started_from_or_was_merged_into_is_another_branch(team):
    team.server.git("checkout", "theirs")
    team.server.git("merge", "--no-edit", "mine")
    team.run_ci("theirs", attached=True)
    assert team.accept()[::2] == (1, False)
    team.git("pull", "--ff-only", "origin", "theirs")
    team.git("commit", "--allow-empty", "--message=Mend what they broke")
    assert team.accept()[::2] == (1, False)


@pytest.mark.parametrize("run", ["push", "GitHub's merge", "GitLab's merge"])
def test_this_branchs_report_is_taken_even_after_a_later_commit(team, run):
    subject = "Merge branch 'mine' into 'main'" if "GitLab" in run else None
    team.run_ci("mine" if run == "push" else team.pull_request("mine", subject), attached=run == "push")
    assert team.accept()[::2] == (0, True)
    team.git("stash", "--include-untracked")
    team.git("commit", "--allow-empty", "--message=Go on")
    assert team.accept()[::2] == (0, True)
    team.git("stash", "--include-untracked")
    team.git("checkout", "main")
    assert team.accept()[::2] == (1, False)


def test_a_report_of_no_commit_needs_force(team):
    team.run_in(shutil.copytree(team.clone, team.project.path / "export", ignore=shutil.ignore_patterns(".git")))
    status, output, changed = team.accept()
    assert (status, "names no commit" in output, changed) == (1, True, False)
    assert team.accept("--force")[::2] == (0, True)


class GitHub(BaseHTTPRequestHandler):
    """The part of GitHub's API that `gh run` uses. Run 2, of another branch, is the newest."""

    RUNS = ({"id": 2, "head_branch": "theirs", "workflow_id": 7}, {"id": 1, "head_branch": "mine", "workflow_id": 7})

    def do_GET(self):
        url = urlsplit(self.path)
        run = next(iter(re.findall(r"/(?:runs|zip)/(\d+)", url.path)), "2")
        workflow = {"id": 7, "name": "audio", "path": ".github/workflows/audio.yml", "state": "active"}
        branches = parse_qs(url.query).get("branch", ["mine", "theirs"])
        answer = workflow | {
            "workflows": [workflow],
            "workflow_runs": [run for run in self.RUNS if run["head_branch"] in branches],
            "artifacts": [{"name": "kudio-report", "archive_download_url": f"https://api.github.com/zip/{run}"}],
        }
        body = io.BytesIO()
        if "/zip/" in url.path:
            with zipfile.ZipFile(body, "w") as archive:
                archive.writestr("run", run)
        else:
            body.write(json.dumps(answer).encode())
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.getvalue())

    def log_message(self, *arguments):
        pass


@pytest.mark.skipif(not shutil.which("gh") or not hasattr(socketserver, "UnixStreamServer"), reason="needs gh")
@pytest.mark.parametrize(("branch", "fetched"), [("mine", ["1"]), ("without-a-run", [])])
def test_the_manuals_download_fetches_this_branchs_run(project, monkeypatch, branch, fetched):
    manual = (Path(__file__).parents[2] / "docs/ci.md").read_text("utf-8")
    (command,) = re.findall(r"gh run (?:[^`\n\\]|\\\n)+", manual)
    Repository(project.path, monkeypatch).git("checkout", "-b", branch)
    with tempfile.TemporaryDirectory() as home, socketserver.UnixStreamServer(f"{home}/api", GitHub) as server:
        Path(home, "config.yml").write_text(f"http_unix_socket: {home}/api\n")  # All of gh's requests go there.
        settings = {"CONFIG_DIR": home, "REPO": "ada/audio", "TOKEN": "made-up", "NO_UPDATE_NOTIFIER": "1"}
        for name, value in settings.items():
            monkeypatch.setenv(f"GH_{name}", value)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        done = project.paste(command)
        server.shutdown()
    assert (done.returncode, done.stderr) == (0, "")
    assert [path.read_text() for path in project.path.glob("kudio-report/run")] == fetched
