"""The goldens of a git repository, as its working tree or a revision has them."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from ...audio.container import Audio
from ...errors import AudioError, GoldenError
from . import format
from .folder import Folder, Recording
from .git import git
from .paths import FOLDER, Place
from .waveforms import read_waveform

LINK_MODE = b"120000"


class Goldens:
    """One side of a comparison, such as "at HEAD". Paths start at the top of the repository."""

    def __init__(self, where: str, read: Callable[[Path], bytes], files: Iterable[Path]) -> None:
        self._where, self._read = where, read
        self.recordings: dict[Place, Recording] = {}
        self.problems: dict[Path, str] = {}  # of files that cannot be read
        for path, own in groupby(sorted(files), lambda file: file.parent):
            folder = Folder(path, [file.name for file in own], read, self.name)
            self.recordings |= folder.all()
            self.problems |= folder.problems

    def waveform(self, place: Place) -> Audio | None:
        """The stored waveform. If it cannot be read, this notes the problem and returns None."""
        path = self.recordings[place].waveform
        assert path is not None
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, path.name)
            try:
                copy.write_bytes(self._read(path))
                return read_waveform(copy, self.recordings[place].entry["sr"])
            except AudioError as error:
                self.problems[path] = str(error).replace(str(copy), self.name(path))
            except OSError as error:
                self.problems[path] = f"{self.name(path)} cannot be read ({error.strerror})"
        return None

    def name(self, path: Path) -> str:
        return f"{path.as_posix()} {self._where}"


class Repository:
    def __init__(self, start: Path, user: str) -> None:
        """`user` is the command or the flag that an error names."""
        try:
            self.top = Path(os.fsdecode(git(start, "rev-parse", "--show-toplevel").removesuffix(b"\n")))
        except GoldenError as error:
            raise GoldenError(
                f"{user} needs the working tree of a git repository (run it in a clone, with git installed): {error}"
            ) from None
        # Each line is a status letter and a path. S marks what a sparse checkout leaves out.
        # Tracked files are listed even if they were deleted.
        listed = git(self.top, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard").split(b"\0")[:-1]
        tags = {os.fsdecode(line[2:]): line[:1] for line in listed}
        self._files = [name for name in tags if name.endswith(".json")]
        self._not_checked_out = {name for name, tag in tags.items() if tag == b"S" and not (self.top / name).exists()}
        self._links = self._links_among(Path(name) for name in tags if FOLDER in name.split("/")[-2:])

    def working_tree(self) -> Goldens:
        files = [golden for name in self._files if (golden := self._golden(name)) and (self.top / name).is_file()]
        return Goldens("in the working tree", lambda path: (self.top / path).read_bytes(), files)

    def at(self, revision: str) -> Goldens:
        blobs: dict[Path, tuple[str, bytes]] = {}
        commit = self._commit(revision)
        for line in git(self.top, "ls-tree", "-r", "-z", commit).split(b"\0")[:-1] if commit else ():
            about, _, name = line.partition(b"\t")
            mode, _, blob = about.split()
            if mode != LINK_MODE and (golden := self._golden(os.fsdecode(name))):
                blobs[golden] = os.fsdecode(name), blob
        files = [path for path in blobs if path.suffix == ".json"]
        contents = dict(zip(files, self._contents([blobs[path][1] for path in files]), strict=True))

        def read(path: Path) -> bytes:
            if path in contents and not contents[path].startswith(format.LFS_POINTER):
                return contents[path]
            if path not in blobs:
                raise FileNotFoundError(0, "it was not committed")
            name, blob = blobs[path]
            try:  # A checkout's filters are what turns a Git LFS pointer into its file.
                return git(self.top, "cat-file", "--filters", f"--path={name}", blob.decode())
            except GoldenError:
                return self._contents([blob])[0]

        return Goldens(f"at {revision}", read, files)

    def _commit(self, revision: str) -> str | None:
        """The revision's commit id, or None for HEAD before the first commit."""
        with suppress(GoldenError):
            found = git(self.top, "rev-parse", "--verify", "--end-of-options", revision).decode().strip()
            git(self.top, "cat-file", "-e", f"{found}^{{commit}}")
            return found
        if revision == "HEAD":
            return None
        remedy = "name one commit, such as origin/main, and fetch it first"
        if git(self.top, "rev-parse", "--is-shallow-repository").strip() == b"true":
            remedy = (
                "this clone is shallow, and may lack it. Run `git fetch --deepen=1` for HEAD^, or "
                "`git fetch origin BRANCH:refs/remotes/origin/BRANCH` for origin/BRANCH. "
                "In GitHub Actions, give the checkout fetch-depth: 2, or 0 for every branch"
            )
        raise GoldenError(f"unknown revision {revision!r}: {remedy}")

    def _links_among(self, paths: Iterable[Path]) -> dict[Path, Path]:
        """Each folder of the repository that holds goldens under another name, and a link that leads to it."""
        targets = {Path(os.path.realpath(self.top / path)): path for path in paths if (self.top / path).is_symlink()}
        return {real.relative_to(self.top): link for real, link in targets.items() if real.is_relative_to(self.top)}

    def _golden(self, name: str) -> Path | None:
        """The path by which tests know this file, if it is one of a golden."""
        if (FOLDER not in name and not self._links) or name in self._not_checked_out:
            return None
        path = Path(name)
        linked = (link / path.relative_to(real) for real, link in self._links.items() if path.is_relative_to(real))
        return next((own for own in (path, *linked) if own.parent.parent.name == FOLDER), None)

    def _contents(self, blobs: list[bytes]) -> list[bytes]:
        data = git(self.top, "cat-file", "--batch=%(objectsize)", given=b"".join(blob + b"\n" for blob in blobs))
        contents, at = [], 0
        for _ in blobs:
            start = data.index(b"\n", at) + 1
            # git prints no size for a missing object.
            size = int(data[at:start]) if data[at : start - 1].isdigit() else -1
            contents.append(data[start : start + size])
            at = start + size + 1
        return contents
