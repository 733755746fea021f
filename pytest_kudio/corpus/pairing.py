"""`Corpus`: pairing references with noisy files, and with each method's outputs."""

from __future__ import annotations

import copy
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias, overload

from .. import wording
from ..audio.container import AudioLike, checked_rate, needed_rate
from ..audio.pair import as_audio
from ..errors import AudioError, CorpusError
from .clip import Clip
from .folders import PairingKey, index, names_of, plain_name, require_partners
from .manifest import PATH_COLUMNS, read_manifest
from .source import Source, of_files, paths_of

Files: TypeAlias = str | os.PathLike[str] | Iterable[AudioLike]


class Corpus(Sequence[Clip]):
    """Clips from two folders, paired by relative path less its suffix, or from two lists, by position.

    A list of folders stands for one folder, whose clips have the file of each as their channels.
    `key` pairs other names in folders: a regular expression, whose groups are the key, or a function of the path.
    `sr` is the rate of arrays, and files must be at it too. `reference` is None if there are no clean versions.
    """

    def __init__(
        self, reference: Files | None, noisy: Files | None = None, *, key: PairingKey = None, sr: float | None = None
    ) -> None:
        self._key = key
        self._clips: list[Clip]
        if reference is None:
            if noisy is None:
                raise TypeError("a corpus needs references, noisy files or both")
            self._clips = [Clip(clip.name, None, clip.reference_source) for clip in Corpus(noisy, key=key, sr=sr)]
        elif noisy is not None and bool(_folders(reference)) != bool(_folders(noisy)):
            raise TypeError("reference and noisy must both be folders, or both be lists")
        elif folders := _folders(reference):
            self._clips = _from_folders(folders, _folders(noisy), key)
        elif key is not None:
            raise TypeError("lists are paired by position, so key= does not apply: leave it out, or pass folders")
        else:
            self._clips = _from_lists(_sources(reference, sr), None if noisy is None else _sources(noisy, sr))
        if reference is not None and (rate := checked_rate(sr)):
            _require_rate(self._clips, rate)

    @classmethod
    def from_manifest(cls, csv: str | os.PathLike[str]) -> Corpus:
        """A CSV file with the columns `reference` (or `clean`), and perhaps `noisy` and `name`.

        Paths start from the manifest's folder. A cell may join the files of several channels with `+`.
        Other columns are kept, for `summary(by=...)`.
        """
        rows = read_manifest(_path(csv))
        sides: list[list[Source]] = [
            [of_files([*map(Path, row.pop(side).split("\n"))]) for row in rows]
            for side in PATH_COLUMNS
            if side in rows[0]
        ]
        corpus = cls.__new__(cls)
        corpus._key = None
        corpus._clips = _from_lists(sides[0], sides[1] if len(sides) > 1 else None, rows)
        return corpus

    @classmethod
    def of_outputs(cls, methods: list[Files]) -> Corpus:
        """A corpus without audio, which has a clip for each file that any of these methods has."""
        if not methods:
            raise ValueError("there is nothing to evaluate: pass a method's folder or files")
        named = [files for files in methods if _folders(files)] or methods[:1]
        corpus = cls.__new__(cls)
        corpus._key = None
        corpus._clips = [
            Clip(name, None, None) for name in dict.fromkeys(c.name for files in named for c in cls(files))
        ]
        return corpus

    def __len__(self) -> int:
        return len(self._clips)

    @overload
    def __getitem__(self, index: int) -> Clip: ...
    @overload
    def __getitem__(self, index: slice) -> Corpus: ...
    def __getitem__(self, index: int | slice) -> Clip | Corpus:
        if not isinstance(index, slice):
            return self._clips[index]
        part = copy.copy(self)
        part._clips = self._clips[index]
        return part

    def __repr__(self) -> str:
        return f"Corpus({wording.count(len(self), 'clip')})"

    def outputs(self, files: Files, method: str) -> list[Source | None]:
        """A method's output for each clip, or None where its folder has none."""
        if not (folders := _folders(files)):
            assert isinstance(files, Iterable)
            given: list[Source | None] = [_path(item) if _is_path(item) else as_audio(item) for item in files]
            if len(given) != len(self):
                raise CorpusError(f"the method {method!r} lists {len(given)} files, and the corpus has {len(self)}")
            return given
        found = index(folders, self._key)
        # An output may be named after the clip, its noisy file or its reference, as long as that is unique.
        namings = [[clip.name for clip in self]]
        for sources in ([clip.noisy_source for clip in self], [clip.reference_source for clip in self]):
            if paths := _first_paths(sources):
                namings += [names_of(paths), [plain_name(Path(path.name)) for path in paths]]
        names = max((n for n in namings if len(set(n)) == len(self)), key=lambda n: len(found.keys() & n))
        if not found.keys() & names:
            raise CorpusError(
                f"no file of the method {method!r} has a partner in the corpus: {files} has "
                f"{wording.listed(list(found), 2)}, and the corpus {wording.listed(names, 2)}"
            )
        return [found.get(name) for name in names]


def _is_path(files: object) -> bool:
    return isinstance(files, (str, os.PathLike))


def _folders(files: Files | None) -> list[Path]:
    """It is empty for a list of files or arrays."""
    if isinstance(files, (list, tuple)) and all(map(_is_path, files)) and any(map(os.path.isdir, files)):
        return list(map(_path, files))
    return [_path(files)] if _is_path(files) else []


def _first_paths(sources: Iterable[Source | None]) -> list[Path]:
    return [path for source in sources for path in paths_of(source)[:1]]


def _path(path: AudioLike) -> Path:
    assert isinstance(path, (str, os.PathLike))
    return Path(path).absolute()  # A worker may have another working directory.


def _sources(files: Files, sr: float | None) -> list[Source]:
    assert isinstance(files, Iterable)
    sources: list[Source] = []
    for item in files:
        if _is_path(item):
            sources.append(path := _path(item))
            if not path.is_file():
                raise CorpusError(f"{path} does not exist")
        else:
            sources.append(audio := as_audio(item, sr))
            needed_rate(audio.sr, "a corpus of arrays")
    return sources


def _require_rate(clips: list[Clip], sr: int) -> None:
    sources = (source for clip in clips for source in (clip.reference_source, clip.noisy_source))
    for path in dict.fromkeys(path for source in sources for path in paths_of(source)):
        own_sr: int | None = sr
        with suppress(AudioError):  # A file that cannot be read costs only its own rows, later.
            own_sr = as_audio(path).sr
        if own_sr != sr:
            raise CorpusError(f"{path} is at {own_sr} Hz, but sr={sr}. A corpus converts nothing: leave sr out")


def _from_folders(reference: list[Path], noisy: list[Path], key: PairingKey) -> list[Clip]:
    references, inputs = index(reference, key), index(noisy, key) if noisy else {}
    if noisy:
        require_partners(references, inputs, noisy[0])
        require_partners(inputs, references, reference[0])
    return [Clip(name, path, inputs.get(name)) for name, path in references.items()]


def _from_lists(
    references: list[Source], noisy: list[Source] | None, rows: list[dict[str, str]] | None = None
) -> list[Clip]:
    if not references:
        raise CorpusError("the corpus is empty: the list of references has no items")
    if noisy is not None and len(noisy) != len(references):
        extra = max(references, noisy, key=len)[min(len(references), len(noisy))]
        raise CorpusError(
            f"there are {len(references)} references and {len(noisy)} noisy files: {extra} has no partner"
        )
    rows = rows or [{} for _ in references]
    names = [row.pop("name", "") or name for row, name in zip(rows, _default_names(references, noisy), strict=True)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise CorpusError(f"duplicate clip {twice[0]!r}: list each pair once, or give each its own name")
    return [Clip(name, references[i], noisy[i] if noisy else None, rows[i]) for i, name in enumerate(names)]


def _default_names(references: list[Source], noisy: list[Source] | None) -> list[str]:
    """The references' names, or the noisy files' where one reference serves several."""
    names = [str(position) for position in range(len(references))]
    for sources in (references, noisy or []):
        paths = _first_paths(sources)
        if len(paths) == len(references) and len(set(names := names_of(paths))) == len(names):
            break
    return names
