"""One report, and one start of each browser, for all tests of the page."""

import pytest

from ..support.browsers import Chromium, Firefox
from ..support.needs import needs
from ..support.pages import visiting
from ..support.red_run import FAILURES, red_run


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("project") / "it's mine"
    path.mkdir()
    assert f"{FAILURES} failed, 2 passed" in red_run(path).stdout
    return path


@pytest.fixture(
    scope="package",
    params=[
        pytest.param(Chromium, marks=needs("chromium", "playwright")),
        pytest.param(Firefox, marks=needs("firefox-esr", "geckodriver", "selenium")),
    ],
)
def browser(request):
    started = request.param()
    yield started
    started.close()


@pytest.fixture
def page(browser, folder):
    """The report, opened from its file."""
    with visiting(browser, (folder / "report").as_uri()):
        yield browser
