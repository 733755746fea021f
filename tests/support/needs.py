"""Programs and packages that a test can do without, except in CI, and the one line that says how to get them."""

import importlib.util
import os
import re
import shutil

import pytest

# What a skip's reason names, and the Debian package that has it.
_DEBIAN = {name: name for name in ("chromium", "espeak-ng", "ffmpeg", "firefox-esr", "gh", "zam-plugins")} | {
    "c2enc": "codec2",
    "cc": "gcc",
    "pocketsphinx_continuous": "pocketsphinx pocketsphinx-en-us pocketsphinx-testdata lincity-ng-data",
    "rubberband": "rubberband-cli",
    "sox": "sox libsox-fmt-all",
}
_OTHER = {
    "geckodriver": "put geckodriver (from conda-forge) on the PATH",
    "recordings": "run `make .recordings` on a system with apt",
    "torch": "run `.venv/bin/pip install torch`",
}


def needs(*names):
    missing = [name for name in names if not (shutil.which(name) or importlib.util.find_spec(name))]
    is_skipped = bool(missing) and not os.environ.get("KUDIO_REQUIRE_ALL")
    return pytest.mark.skipif(is_skipped, reason=f"needs {', '.join(missing)}")


def skipped_line(reasons):
    named = {word for reason in reasons for word in re.findall(r"[\w-]+", reason)}
    packages = " ".join(package for name, package in sorted(_DEBIAN.items()) if name in named)
    steps = [f"run `sudo apt-get install {packages}`"] * bool(packages) + [
        _OTHER[name] for name in sorted(named & {*_OTHER})
    ]
    remedy = f"To run them, {'; '.join(steps)}. " * bool(steps)
    return f"Skipped: {len(reasons)}. {remedy}`pytest -rs` gives each reason."
