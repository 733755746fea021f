"""The command line, the configuration file and the `kudio` marker."""

from __future__ import annotations

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from .. import wording
from ..metrics.hookspec import BACKENDS
from .configuration import SETTINGS, Configuration

if TYPE_CHECKING:
    from ..golden.review.base import Base
    from ..golden.settings import Settings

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
        "--kudio-base", metavar="REV", help="in the report, also compare each golden with that of the git revision REV"
    )
    group.addoption(
        "--kudio-audio-cache", metavar="DIR", help="keep goldens' outputs in DIR, and not in pytest's cache"
    )
    group.addoption(
        "--kudio-backend",
        choices=BACKENDS,
        default="builtin",
        help="'reference' computes STOI with pystoi and SDR with mir_eval",
    )
    for key, meaning in SETTINGS.items():
        parser.addini(key, meaning, default=None)


class Options:
    """What the run was asked for. Raises a UsageError for a wrong flag or setting."""

    def __init__(self, config: pytest.Config) -> None:
        self.update: bool = config.option.kudio_update_golden
        self.prune: bool = config.option.kudio_prune_golden
        self.allow_worse: bool = config.option.kudio_allow_worse
        self.junit = bool(config.getoption("xmlpath", None))
        try:
            if self.allow_worse and not self.update:
                raise ValueError(
                    "--kudio-allow-worse has no effect without --kudio-update-golden. "
                    "To take a loss from a report, run: pytest-kudio accept DIR --allow-worse"
                )
            self._configured = Configuration(config)
            if self._configured.mode is not None or self._configured.tolerance:
                self._settings()  # This refuses a wrong value before any test runs.
            self.kept_bytes = self._configured.kept_bytes
            self.audio_cache = _audio_cache_folder(config, self.kept_bytes)
            self.report = _report_folder(config)
            self.base = _base(config, self.report)
        except (ValueError, TypeError) as error:
            raise pytest.UsageError(f"pytest-kudio: {error}") from None

    def _settings(self) -> Settings:
        from ..golden.settings import Settings

        return Settings().overridden(self._configured.mode, self._configured.tolerance)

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


def _folder(config: pytest.Config, flag: str) -> Path | None:
    if (name := config.getoption(flag)) == "":
        raise ValueError(f"{flag} needs a folder, as in {flag}=DIR")
    return None if name is None else config.invocation_params.dir / Path(name).expanduser()


def _audio_cache_folder(config: pytest.Config, kept_bytes: int) -> Path | None:
    if (folder := _folder(config, "--kudio-audio-cache")) is None:
        return None
    if not kept_bytes:
        raise ValueError("--kudio-audio-cache has no effect while kudio_keep_audio is 0: leave one of them out")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(f"--kudio-audio-cache cannot make the folder {folder} ({error.strerror})") from None
    return folder


def _report_folder(config: pytest.Config) -> Path | None:
    if (folder := _folder(config, "--kudio-report")) is None:
        return None
    from ..report.folder import claim

    if not importlib.util.find_spec("jinja2"):
        raise ValueError("--kudio-report needs jinja2: pip install 'pytest-kudio[report]'")
    if not hasattr(config, "workerinput"):
        claim(folder)
    return folder


def _base(config: pytest.Config, report: Path | None) -> Base | None:
    if (revision := config.option.kudio_base) is None:
        return None
    if report is None:
        raise ValueError(
            "--kudio-base shows its comparison in the report: add --kudio-report=DIR, or run: pytest-kudio diff REV"
        )
    from ..errors import GoldenError
    from ..golden.review.base import Base
    from ..golden.store.paths import repository_of

    try:
        return Base(config.rootpath if repository_of(config.rootpath) else config.invocation_params.dir, revision)
    except GoldenError as error:
        if hasattr(config, "workerinput"):  # A remote worker may lack the repository, and then sends no audio.
            return None
        raise ValueError(str(error)) from None
