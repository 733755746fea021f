"""Programs and packages that a test can do without, except in CI."""

import importlib.util
import os
import shutil

import pytest


def needs(*names):
    missing = [name for name in names if not (shutil.which(name) or importlib.util.find_spec(name))]
    return pytest.mark.skipif(bool(missing) and not os.environ.get("KUDIO_REQUIRE_ALL"), reason=f"needs {missing}")
