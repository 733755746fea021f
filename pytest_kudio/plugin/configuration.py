"""Our settings in pytest's configuration file, or after `-o`."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Any

import pytest

from .. import wording

SETTINGS = {
    "kudio_mode": "how goldens are compared: exact, strict (the default), lossy, no_worse or on_average",
    "kudio_tolerance": "golden tolerances, one NAME=NUMBER on each line",
    "kudio_keep_audio": "megabytes of goldens' outputs to keep, to hear a failure beside (default: 500)",
}
KEPT_MEGABYTES = 500


class Configuration:
    """Raises ValueError for a wrong key or value."""

    def __init__(self, config: pytest.Config) -> None:
        given = _from_toml(path) if (path := _toml_file(config)) else _from_ini(config)
        given |= {key: value for key, _, value in (item.partition("=") for item in config.option.override_ini or ())}
        for key in given:
            if key.lower().startswith("kudio") and key not in SETTINGS:  # pytest itself only warns of a misspelt key
                raise ValueError(wording.unknown("configuration key", key, SETTINGS))
        self.mode: str | None = given.get("kudio_mode")
        self.tolerance = _tolerances(given.get("kudio_tolerance", {}))
        self.kept_bytes = _bytes(given.get("kudio_keep_audio", KEPT_MEGABYTES))


def _toml_file(config: pytest.Config) -> Path | None:
    if config.inipath or pytest.version_tuple >= (9,):
        return config.inipath if config.inipath and config.inipath.suffix == ".toml" else None
    # pytest 8.0 passes over a pyproject.toml that has only [tool.pytest].
    candidates = (folder / "pyproject.toml" for folder in (config.rootpath, *config.rootpath.parents))
    return next(filter(Path.is_file, candidates), None)


def _from_toml(path: Path) -> dict[str, Any]:
    """`getini` cannot do this: before pytest 9.2 it allows a key only one type, and it never allows a table."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib  # pytest depends on it

    document = tomllib.loads(path.read_text("utf-8-sig"))
    table = document.get("tool", {}).get("pytest", {})
    own_table = document.get("pytest", {}) if path.name != "pyproject.toml" else {}
    return {**table, **table.get("ini_options", {}), **own_table}


def _from_ini(config: pytest.Config) -> dict[str, Any]:
    unknown: list[str] = getattr(config, "_get_unknown_ini_keys", list)()  # pytest has no public list of them
    return dict.fromkeys(unknown) | {key: value for key in SETTINGS if (value := config.getini(key)) is not None}


def _tolerances(given: object) -> dict[str, float]:
    if isinstance(given, dict):
        return given
    tolerances = {}
    lines = map(str, given) if isinstance(given, list) else str(given).splitlines()
    for line in filter(str.strip, lines):
        for item in re.split(r",\s*(?=[^\d\s])", line):
            name, _, number = map(str.strip, item.replace(":", "=").partition("="))
            if name in tolerances:
                raise ValueError(f"kudio_tolerance names {name} twice")
            try:
                tolerances[name] = float(number)
            except ValueError:
                raise ValueError(f"kudio_tolerance takes lines such as 'si_sdr=0.2', not {line!r}") from None
    return tolerances


def _bytes(given: object) -> int:
    if not (match := re.fullmatch(r"(\d+\.?\d*) *(MB|GB)?", str(given).strip(), re.IGNORECASE)):
        raise ValueError(f"kudio_keep_audio is a size in megabytes, such as 500, not {given!r}")
    return round(float(match[1]) * (10**9 if (match[2] or "").upper() == "GB" else 10**6))
