import os
import sys

import pytest
from hypothesis import settings

from pytest_kudio import Signals

from .support.needs import skipped_line
from .support.project import Project
from .support.recordings import DEBIAN, MUSIC, names, path_of

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # onnxruntime reports home by default
os.environ["RECORDINGS"] = str(DEBIAN)  # The examples read it.
settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_audio") and not all(path_of(name).exists() for name in names("speech") + MUSIC):
        # CI sets this, so that a missing package cannot pass as a skip.
        stop = pytest.fail if os.environ.get("KUDIO_REQUIRE_ALL") else pytest.skip
        stop("needs recordings")


def pytest_terminal_summary(terminalreporter):
    if reasons := [report.longrepr[2] for report in terminalreporter.stats.get("skipped", [])]:
        terminalreporter.write_line(skipped_line(reasons))


@pytest.fixture(scope="session")
def clean():
    samples = Signals().speech(3)
    samples.flags.writeable = False
    return samples


@pytest.fixture(scope="session")
def noisy(clean):
    samples = Signals().mix(clean, Signals().white_noise(3), 12)
    samples.flags.writeable = False
    return samples


@pytest.fixture(scope="session")
def stereo():
    samples = Signals().speech(3, channels=2)
    samples.flags.writeable = False
    return samples


@pytest.fixture
def lasting_imports():
    """It is set up before pytester, and so puts back what pytester's teardown forgets."""
    yield (modules := {})
    sys.modules.update(modules)


@pytest.fixture
def project(lasting_imports, pytester, monkeypatch):
    yield (project := Project(pytester, monkeypatch))
    lasting_imports.update(project.lasting_imports())
