"""Options, fixtures and hooks. Every pytest run imports this, so nothing here loads numpy."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

from ..metrics import hookspec
from .collection import Collection
from .controller import Controller
from .options import Options, add_options
from .worker import Worker

if TYPE_CHECKING:
    from ..audio.signals import Signals
    from ..golden.fixture import Golden

_WORKER = pytest.StashKey[Worker]()


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspec)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "kudio(mode=None, tolerance=None): how this test's audio goldens are compared")
    options, collection = Options(config), Collection(config)
    defaults = hookspec.RunDefaults(config.hook.pytest_kudio_metrics, config.option.kudio_backend)
    hookspec.runs.append(defaults)
    config.add_cleanup(lambda: hookspec.runs.remove(defaults))
    config.stash[_WORKER] = Worker(config, options)
    config.pluginmanager.register(config.stash[_WORKER], "kudio-worker")
    config.pluginmanager.register(collection, "kudio-collection")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Controller(config, options, collection), "kudio-controller")


@pytest.fixture
def kudio_golden(request: pytest.FixtureRequest) -> Golden:
    """Compares audio with what --kudio-update-golden recorded: check, check_audio and check_corpus."""
    golden = request.config.stash[_WORKER].golden()
    if request.instance is not None:  # a unittest.TestCase cannot take a fixture as an argument
        request.instance.kudio_golden = golden
    return golden


@pytest.fixture(scope="session")
def kudio_signals() -> Signals:
    """Seeded test signals: sine, sweep, impulse, white_noise, pink_noise, speech and mix."""
    from ..audio.signals import Signals

    return Signals()
