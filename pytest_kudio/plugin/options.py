"""The command line, the configuration file and the `kudio` marker."""

from __future__ import annotations

import importlib.util
import re
from pathlib import Path
from typing import NamedTuple

import pytest

from .. import wording
from ..golden.settings import Settings
from ..metrics.hookspec import BACKENDS

INI_KEYS = ("kudio_mode", "kudio_tolerance")


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("kudio", "audio regression testing")
    group.addoption(
        "--kudio-update-golden",
        action="store_true",
        help="record new and changed goldens of the tests that pass",
    )
    group.addoption("--kudio-prune-golden", action="store_true", help="remove the goldens that provably no test uses")
    group.addoption("--kudio-report", metavar="DIR", help="write index.html, results.json and summary.md to DIR")
    group.addoption(
        "--kudio-backend",
        choices=BACKENDS,
        default="builtin",
        help="'reference' computes STOI with pystoi and SDR with mir_eval",
    )
    parser.addini("kudio_mode", "how goldens are compared: strict, no_worse or lossy", default="strict")
    parser.addini("kudio_tolerance", "golden tolerances, one NAME=NUMBER on each line", type="linelist", default=[])


class Options(NamedTuple):
    update: bool
    prune: bool
    report: Path | None
    settings: Settings

    @classmethod
    def of(cls, config: pytest.Config) -> Options:
        report = config.option.kudio_report
        try:
            # pytest itself only warns of a misspelt key, and has no public list of them.
            for key in getattr(config, "_get_unknown_ini_keys", list)():
                if key.startswith("kudio"):
                    raise ValueError(wording.unknown("configuration key", key, INI_KEYS))
            settings = Settings().overridden(config.getini("kudio_mode"), _tolerances(config.getini("kudio_tolerance")))
            folder = None if report is None else _report_folder(config, report)
        except (ValueError, TypeError) as error:
            raise pytest.UsageError(f"pytest-kudio: {error}") from None
        return cls(config.option.kudio_update_golden, config.option.kudio_prune_golden, folder, settings)


def _tolerances(lines: list[str]) -> dict[str, float]:
    tolerances = {}
    for line in lines:
        for item in re.split(r",\s*(?=[^\d\s])", line):
            name, _, number = item.replace(":", "=").partition("=")
            try:
                tolerances[name.strip()] = float(number)
            except ValueError:
                raise ValueError(f"kudio_tolerance takes lines such as 'si_sdr=0.2', not {line!r}") from None
    return tolerances


def _report_folder(config: pytest.Config, name: str) -> Path:
    from ..report.folder import claim

    if missing := [package for package in ("jinja2", "matplotlib") if not importlib.util.find_spec(package)]:
        raise ValueError(f"--kudio-report needs {wording.listed(missing)}: pip install 'pytest-kudio[report]'")
    folder = config.invocation_params.dir / Path(name).expanduser()
    if not hasattr(config, "workerinput"):
        claim(folder)
    return folder


def marked(item: pytest.Item, settings: Settings) -> Settings:
    """The nearest marker wins, key by key."""
    for marker in reversed(list(item.iter_markers("kudio"))):
        if marker.args:
            raise TypeError(f"the kudio marker takes keywords, as in kudio(mode='lossy'), not {marker.args[0]!r}")
        for key in marker.kwargs.keys() - {"mode", "tolerance"}:
            raise TypeError(f"the kudio marker got an {wording.unknown('keyword', key, ('mode', 'tolerance'))}")
        settings = settings.overridden(**marker.kwargs)
    return settings
