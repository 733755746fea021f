"""The command line, the configuration file and the `kudio` marker."""

from __future__ import annotations

import importlib.util
import re
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from .. import wording
from ..metrics.hookspec import BACKENDS

if TYPE_CHECKING:
    from ..golden.settings import Settings

INI_KEYS = ("kudio_mode", "kudio_tolerance", "kudio_keep_audio")
MARKER_KEYS = ("mode", "tolerance")


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("kudio", "audio regression testing")
    group.addoption(
        "--kudio-update-golden",
        action="store_true",
        help="record new and changed goldens of the tests that pass",
    )
    group.addoption(
        "--kudio-allow-worse",
        action="store_true",
        help="let --kudio-update-golden record a loss under no_worse or on_average",
    )
    group.addoption("--kudio-prune-golden", action="store_true", help="remove the goldens that provably no test uses")
    group.addoption("--kudio-report", metavar="DIR", help="write index.html, results.json and summary.md to DIR")
    group.addoption(
        "--kudio-audio-cache", metavar="DIR", help="keep goldens' outputs in DIR, and not in pytest's cache"
    )
    group.addoption(
        "--kudio-backend",
        choices=BACKENDS,
        default="builtin",
        help="'reference' computes STOI with pystoi and SDR with mir_eval",
    )
    parser.addini("kudio_mode", "how goldens are compared: strict, lossy, no_worse or on_average", default="strict")
    parser.addini("kudio_tolerance", "golden tolerances, one NAME=NUMBER on each line", type="linelist", default=[])
    parser.addini("kudio_keep_audio", "megabytes of goldens' outputs to keep, to hear a failure beside", default="500")


class Options:
    """Raises a UsageError for a wrong setting. Settings load only when some are given or needed."""

    def __init__(self, config: pytest.Config) -> None:
        self.update: bool = config.option.kudio_update_golden
        self.prune: bool = config.option.kudio_prune_golden
        self.allow_worse: bool = config.option.kudio_allow_worse
        try:
            if self.allow_worse and not self.update:
                raise ValueError(
                    "--kudio-allow-worse has no effect without --kudio-update-golden. "
                    "To take a loss from a report, run: pytest-kudio accept DIR --allow-worse"
                )
            # pytest itself only warns of a misspelt key, and has no public list of them.
            for key in getattr(config, "_get_unknown_ini_keys", list)():
                if key.startswith("kudio"):
                    raise ValueError(wording.unknown("configuration key", key, INI_KEYS))
            self._configured = config.getini("kudio_mode"), _tolerances(config.getini("kudio_tolerance"))
            if self._configured != ("strict", {}):
                self._settings()
            self.kept_bytes = _bytes(config.getini("kudio_keep_audio"))
            self.report = _report_folder(config, config.option.kudio_report)
        except (ValueError, TypeError) as error:
            raise pytest.UsageError(f"pytest-kudio: {error}") from None

    def _settings(self) -> Settings:
        from ..golden.settings import Settings

        return Settings().overridden(*self._configured)

    def settings_of(self, item: pytest.Item) -> Settings:
        """The nearest marker wins, key by key."""
        settings = self._settings()
        for marker in reversed(list(item.iter_markers("kudio"))):
            if marker.args:
                raise TypeError(f"the kudio marker takes keywords, as in kudio(mode='lossy'), not {marker.args[0]!r}")
            for key in marker.kwargs.keys() - MARKER_KEYS:
                raise TypeError(f"the kudio marker got an {wording.unknown('keyword', key, MARKER_KEYS)}")
            settings = settings.overridden(**marker.kwargs)
        return settings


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


def _bytes(text: str) -> int:
    if not (match := re.fullmatch(r"(\d+\.?\d*) *(MB|GB)?", text.strip(), re.IGNORECASE)):
        raise ValueError(f"kudio_keep_audio is a size in megabytes, such as 500, not {text!r}")
    return round(float(match[1]) * (10**9 if (match[2] or "").upper() == "GB" else 10**6))


def _report_folder(config: pytest.Config, name: str | None) -> Path | None:
    if name is None:
        return None
    from ..report.folder import claim

    if not importlib.util.find_spec("jinja2"):
        raise ValueError("--kudio-report needs jinja2: pip install 'pytest-kudio[report]'")
    folder = config.invocation_params.dir / Path(name).expanduser()
    if not hasattr(config, "workerinput"):
        claim(folder)
    return folder
