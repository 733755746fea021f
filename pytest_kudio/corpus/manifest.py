"""Reading a CSV manifest, as a person or a spreadsheet saves it."""

from __future__ import annotations

import csv
import io
import unicodedata
from pathlib import Path

from ..errors import CorpusError

ALIASES = {"clean": "reference"}
PATH_COLUMNS = ("reference", "noisy")


def read_manifest(path: Path) -> list[dict[str, str]]:
    """Each row by lower-case column name, with absolute paths."""
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
        header, rows = _table(text, path)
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
            records.append(
                record
                | {name: _file(record[name], name, path.parent, where) for name in PATH_COLUMNS if name in record}
            )
    if not records:
        raise CorpusError(f"the manifest {path} is empty: it lists no files")
    return records


def _header(cells: list[str]) -> list[str]:
    names = [cell.lower() for cell in cells]
    return names if "reference" in names else [ALIASES.get(name, name) for name in names]


def _table(text: str, path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header is the first row with a `reference` column, which also tells the separator."""
    tables = []
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        rows = [
            (line, cells)
            for line, cells in rows
            if any(cells) and not (cells[0].startswith("#") and not any(cells[1:]))
        ]
        tables += [
            (_header(cells), rows[at + 1 :]) for at, (_, cells) in enumerate(rows) if "reference" in _header(cells)
        ][:1]
    if not tables:
        raise CorpusError(
            f"the manifest {path} has no column named 'reference' or 'clean': "
            f"its header should read like 'reference,noisy', and it starts with {text.strip()[:40]!r}"
        )
    return max(tables, key=lambda table: len(table[0]))


def _file(cell: str, column: str, folder: Path, where: str) -> str:
    if not cell:
        raise CorpusError(f"{where} has no {column} file: fill it in, or remove the row")
    # A manifest from Windows has backslashes, and macOS may spell accents in two code points.
    for spelling in (
        cell,
        *(unicodedata.normalize(form, cell.replace("\\", "/")) for form in ("NFC", "NFD")),
    ):
        if (folder / spelling).is_file():
            return str((folder / spelling).parent.resolve() / Path(spelling).name)
    raise CorpusError(f"{where}: the {column} file {cell!r} does not exist (paths start from {folder})")
