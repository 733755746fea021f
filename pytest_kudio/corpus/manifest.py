"""Reading a CSV manifest, as a person or a spreadsheet saves it."""

from __future__ import annotations

import csv
import io
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..audio.formats.signatures import SUFFIXES
from ..errors import CorpusError
from .source import JOINER

PATH_COLUMNS = ("reference", "noisy")
_HEADERS = {"reference": ("'reference' or 'clean'", "reference,noisy"), "text": ("'text'", "name,text")}
_SEPARATORS = ",;\t|"
_END = "<end of the manifest>"


class _ManifestRow(NamedTuple):
    line: int
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#") and not any(self.cells[1:])


def read_manifest(path: Path, needed: str = "reference") -> list[dict[str, str]]:
    """Each row by lower-case column name, with absolute paths. The column `needed` tells which row is the header."""
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
        header, rows = _table(text, path, needed)
    except OSError as error:
        raise CorpusError(f"the manifest {path} cannot be read ({error.strerror})") from None
    except UnicodeDecodeError:
        raise CorpusError(f"the manifest {path} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise CorpusError(f"the manifest {path} is not valid CSV ({error})") from None
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise CorpusError(f"the manifest {path} has the column {twice[0]!r} twice: rename one")
    records = []
    for line, cells in rows:
        where = f"{path}, line {line}"
        if any(cells[len(header) :]):
            raise CorpusError(
                f"{where} has more cells than the header: put quotes around a cell that holds the separator"
            )
        if _header(cells) != header:
            record = {name: cell for name, cell in zip(header, cells + [""] * len(header), strict=False) if name}
            files = {name: _files(record[name], name, path.parent, where) for name in PATH_COLUMNS if name in record}
            records.append(record | files)
    if not records:
        raise CorpusError(f"the manifest {path} is empty: it lists no files")
    return records


def _header(cells: list[str]) -> list[str]:
    names = [cell.lower() for cell in cells]
    return names if "reference" in names else ["reference" if name == "clean" else name for name in names]


def _table(text: str, path: Path, needed: str) -> tuple[list[str], list[_ManifestRow]]:
    """The header is the first row with the column `needed`, which also tells the separator."""
    tables = []
    for separator in _SEPARATORS:
        rows = [row for row in _rows(text, separator) if any(row.cells) and not row.is_comment]
        if header := next((row for row in rows if needed in _header(row.cells)), None):
            tables.append((_header(header.cells), rows[rows.index(header) + 1 :], separator))
    if not tables:
        for separator in _SEPARATORS:
            _refuse_open_quotes(text, separator, path)
        named, example = _HEADERS[needed]
        raise CorpusError(
            f"the manifest {path} has no column named {named}: "
            f"its header should read like {example!r}, and it starts with {text.strip()[:40]!r}"
        )
    names, rows, separator = max(tables, key=lambda table: len(table[0]))
    _refuse_open_quotes(text, separator, path)
    return names, rows


def _refuse_open_quotes(text: str, separator: str, path: Path) -> None:
    for row in _rows(text, separator):
        if _swallows_rows(row, separator):
            raise CorpusError(
                f"{path}, line {row.line} opens a quote that is not closed on that line, so the rows after it "
                'would be lost: close it, or write a quote inside a quoted cell as ""'
            )


def _rows(text: str, separator: str) -> Iterator[_ManifestRow]:
    # The added line ends up inside a cell only if its quote is never closed.
    reader, line = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            if cells != [_END]:
                yield _ManifestRow(line, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:  # In a long file, an open quote runs into the limit of a cell's size first.
        raise csv.Error(f"line {line} opens a quote that is never closed, or is damaged: {error}") from None


def _swallows_rows(row: _ManifestRow, separator: str) -> bool:
    """Whether a quote runs to the end of the file, or to another stray quote some rows on."""
    later_lines = [line for cell in row.cells for line in cell.split("\n")[1:]]
    return any(line == _END or _names_a_file(line.split(separator)) for line in later_lines)


def _names_a_file(cells: list[str]) -> bool:
    return any(Path(cell.strip(' "')).suffix.lower() in SUFFIXES for cell in cells)


def _files(cell: str, column: str, folder: Path, where: str) -> str:
    """One line for each file. A cell may join the files of several channels, unless it is a file's own name."""
    parts = [part.strip() for part in cell.split(JOINER)]
    are_files = all(_names_a_file([part]) for part in parts) and not (folder / cell).is_file()
    return "\n".join(_file(part, column, folder, where) for part in (parts if are_files else [cell]))


def _file(cell: str, column: str, folder: Path, where: str) -> str:
    if not cell:
        raise CorpusError(f"{where} has no {column} file: fill it in, or remove the row")
    # A manifest from Windows has backslashes, and macOS may spell accents in two code points.
    for spelling in (cell, *(unicodedata.normalize(form, cell.replace("\\", "/")) for form in ("NFC", "NFD"))):
        if (folder / spelling).is_file():
            return str((folder / spelling).parent.resolve() / Path(spelling).name)
    raise CorpusError(f"{where}: the {column} file {cell!r} does not exist (paths start from {folder})")
