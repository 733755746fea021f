"""What we ask of git: which commit a run tested, and which of our files it leaves out of a commit."""

from __future__ import annotations

import os
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...errors import GoldenError
from .paths import STAGED, real_folder, repository_of, write_whole

USUAL_DEFAULT_BRANCHES = ("main", "master")
IGNORE_HEADING = "# Written by pytest-kudio. Git ignores this file, and the files of pytest-kudio in this folder."


def git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    """The command's output. Raises GoldenError with git's own reason."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=given, capture_output=True, check=False)
    except FileNotFoundError:
        raise GoldenError("git is not installed") from None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").partition("\n")[0]
        raise GoldenError(f"git says: {reason.removeprefix('fatal: ')}")
    return done.stdout


def _answer(folder: Path, *arguments: str) -> str:
    """The command's output, or nothing if it fails."""
    with suppress(GoldenError):
        return git(folder, *arguments).decode(errors="replace").strip()
    return ""


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    subject: str
    branch: str  # It is empty on a detached HEAD, which is how CI checks out a pull request.

    @classmethod
    def checked_out(cls, folder: Path) -> Commit | None:
        """None outside a repository, and before its first commit."""
        if not (head := _answer(folder, "rev-parse", "--verify", "HEAD")):
            return None
        # The raw object still names its parents in a shallow clone, where `git log` hides them.
        header, _, message = _answer(folder, "cat-file", "commit", head).partition("\n\n")
        parents = [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]
        return cls(head, tuple(parents), message.partition("\n")[0], _answer(folder, "branch", "--show-current"))

    def __str__(self) -> str:
        return f"{self.id[:12]} ({self.subject})" + (f" on {self.branch}" if self.branch else "")

    def belongs_with(self, head: Commit, folder: Path) -> bool:
        """Whether this is a commit of the branch that is checked out at `head`, or of that branch's pull request."""
        if self.id == head.id:
            return True
        if self.branch and head.branch and self.branch != head.branch:
            return False
        defaults = _default_branches(folder)
        is_on_default = head.branch in defaults
        inherited = [f"^refs/{place}/{name}" for name in defaults for place in ("heads", "remotes/origin")]
        history = "rev-list", "--first-parent", "--ignore-missing", "HEAD", *(() if is_on_default else inherited), "--"
        own = _answer(folder, *history).split()
        if self.id in own:
            return True
        # CI tests a pull request by merging its commit, the second parent, into the target. That merge is on no branch.
        if len(self.parents) != 2 or self.parents[1] not in (head.id, *own):
            return False
        if _answer(folder, "for-each-ref", f"--contains={self.id}", "refs/heads", "refs/remotes"):
            return False
        # A branch that merges the default one in has the same second parent, but does not name its id as GitHub does.
        return self.parents[1] in self.subject or (not is_on_default and self.parents[1] in own)


def _default_branches(folder: Path) -> tuple[str, ...]:
    name = _answer(folder, "symbolic-ref", "refs/remotes/origin/HEAD").removeprefix("refs/remotes/origin/")
    return (name, *USUAL_DEFAULT_BRANCHES) if name else USUAL_DEFAULT_BRANCHES


def keep_out_of_git(folder: Path, patterns: Iterable[str]) -> bool:
    """Have git ignore only these files, since the user may keep others here. Returns False if that cannot be done.

    The user's own .gitignore is never edited, and the place for one at the top of a repository is theirs too.
    """
    path, lines = folder / ".gitignore", [IGNORE_HEADING, "/.gitignore", f".*{STAGED}"]
    if os.path.lexists(path):
        lines = os.fsdecode(path.read_bytes()).splitlines() if path.is_file() else []
    if lines[:1] != [IGNORE_HEADING] or (folder / ".git").exists():
        return False
    if missing := [pattern for pattern in patterns if pattern not in lines]:
        write_whole(path, os.fsencode("\n".join([*lines, *missing, ""])))
    return True


def ignored_goldens(modules: Iterable[Path]) -> dict[Path, str]:
    """Those golden files of these test modules that `git add` would leave out, each with the rule that hides it."""
    by_repository: dict[Path, list[Path]] = defaultdict(list)
    for folder in map(real_folder, set(modules)):
        if top := repository_of(folder):
            by_repository[top] += (path for path in folder.glob("*") if path.suffix in (".json", ".wav", ".flac"))
    ignored = {}
    for top, paths in by_repository.items():
        with suppress(GoldenError):  # git also exits with an error if nothing is ignored.
            found = git(top, "check-ignore", "--verbose", "-z", "--stdin", given=b"\0".join(map(os.fsencode, paths)))
            fields = os.fsdecode(found).split("\0")
            for at in range(0, len(fields) - 1, 4):
                source, line, pattern, name = fields[at : at + 4]
                if not pattern.startswith("!"):
                    ignored[Path(name)] = f"{pattern} in {source}, line {line}"
    return ignored
