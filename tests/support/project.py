"""A user's project in a scratch folder, and real pytest runs on it."""

import os
import subprocess
import sys
import sysconfig
import textwrap
from contextlib import contextmanager

from pytest_kudio.golden.store.folder import Folder
from pytest_kudio.golden.store.paths import Place

UPDATE, PRUNE, REPORT = "--kudio-update-golden", "--kudio-prune-golden", "--kudio-report=report"
PRELUDE = """\
import os
import numpy as np
import pytest
import pytest_kudio as kudio

SR = 8000
CLEAN = kudio.Signals(SR).white_noise(0.5)
NOISY = CLEAN + kudio.Signals(SR).white_noise(0.5, rms=0.02, seed=1)
OUT = NOISY * float(os.environ.get("GAIN", 1))
"""


def _starts_workers(arguments):
    return any(str(argument).startswith(("-n", "--tx")) for argument in arguments)


class Project:
    def __init__(self, pytester, monkeypatch):
        self.pytester, self.monkeypatch, self.path = pytester, monkeypatch, pytester.path
        # Only the plugins that a test asks for, which also makes each run faster.
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        monkeypatch.setenv("PYTEST_PLUGINS", "pytest_kudio.plugin")
        monkeypatch.setenv("COLUMNS", "200")
        for name in ("PYTEST_XDIST_WORKER", "PYTEST_XDIST_WORKER_COUNT"):
            monkeypatch.delenv(name, raising=False)

    def write(self, source, name="test_it.py"):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(PRELUDE + textwrap.dedent(source), encoding="utf-8")
        return path

    def run(self, *arguments, **environment):
        if _starts_workers(arguments):
            arguments = ("-p", "xdist.plugin", *arguments)
        with self._setting(environment):
            return self.pytester.runpytest_subprocess("-W", "error", *arguments, timeout=300)

    def run_here(self, *arguments, **environment):
        """In this process, which spares the imports. It does not suit a run that kills or limits its process."""
        if _starts_workers(arguments):
            return self.run(*arguments, **environment)
        project, lasting = self, {}

        class Imports:
            def pytest_unconfigure(self):
                lasting.update(project.lasting_imports())

        with self._setting(environment) as patch:
            patch.setattr(sys, "dont_write_bytecode", True)  # A module may be rewritten within one second.
            result = self.pytester.runpytest_inprocess("-W", "error", "--assert=plain", *arguments, plugins=[Imports()])
        sys.modules.update(lasting)
        return result

    def lasting_imports(self):
        """pytester forgets all that a run or a test imports, but only the project's modules can be imported twice."""
        files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in [*sys.modules.items()]}
        return {name: sys.modules[name] for name, file in files.items() if not str(file).startswith(str(self.path))}

    @contextmanager
    def _setting(self, environment):
        with self.monkeypatch.context() as patch:
            for name, value in environment.items():
                patch.setenv(name, str(value))
            yield patch

    def paste(self, command):
        """Runs a printed command as a shell reads it."""
        path = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
        return subprocess.run(command, shell=True, capture_output=True, text=True, env={**os.environ, "PATH": path})

    def command(self, *arguments):
        return self.pytester.run(sys.executable, "-m", "pytest_kudio", *arguments, timeout=120)

    def files(self):
        paths = (path for path in self.path.rglob("*") if "__kudio__" in path.parts and path.is_file())
        paths = (path for path in paths if path.name != ".gitattributes")
        return {path.relative_to(self.path).as_posix(): path.read_bytes() for path in paths}

    def entries(self):
        """By test and name."""
        folders = [Folder(path) for path in self.path.glob("**/__kudio__/*/")]
        entries = {(place.test, place.name): own.entry for folder in folders for place, own in folder.all().items()}
        assert not [folder.problems for folder in folders if folder.problems]
        return entries

    def file(self, test, name="default"):
        return Place(self.path / "__kudio__/test_it", test, name).file

    def tests(self):
        return {test for test, _ in self.entries()}
