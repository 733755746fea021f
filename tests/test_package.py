import ast
import graphlib
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest_kudio

from .support.needs import skipped_line

PACKAGE = Path(pytest_kudio.__file__).parent
LAYERS = [
    "errors",
    "wording",
    "keywords",
    "findings",
    "results",
    "text",
    "sink",
    "dsp",
    "clock",
    "finding_of",
    "audio",
    "glitches",
    "verdict",
    "alignment",
    "speech",
    "metrics",
    "measure",
    "fingerprint",
    "compare",
    "diagnosis",
    "corpus",
    "assertions",
    "processors",
    "golden",
    "report",
    "plugin",
    "cli",
    "torch",
    "__main__",
]


def runtime_imports(node):
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        yield node
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from runtime_imports(child)


def test_imports_point_one_way_and_only_the_plugin_knows_pytest():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        for node in runtime_imports(ast.parse(path.read_text("utf-8"))):
            names = (
                [getattr(node, "module", None)]
                if getattr(node, "module", None)
                else [alias.name for alias in node.names]
            )
            for target in {name.partition(".")[0] for name in names} - {"__version__"}:
                if getattr(node, "level", 0) == len(parts):
                    assert LAYERS.index(target) < LAYERS.index(parts[0]), (path, target)
                assert target not in ("pytest", "_pytest") or parts[0] == "plugin", path


def test_no_modules_import_each_other_in_a_circle():
    modules = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    imports = {name.removesuffix(".__init__"): set() for name in modules}
    for name, path in modules.items():
        for node in runtime_imports(ast.parse(path.read_text("utf-8"))):
            if getattr(node, "level", 0):
                source = importlib.util.resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                members = (f"{source}.{alias.name}" for alias in node.names)
                imports[name.removesuffix(".__init__")] |= {own if own in imports else source for own in members}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(modules)


def test_findings_are_built_in_one_place():
    builders = {
        path.name
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "Finding"
    }
    assert builders == {"finding_of.py"}


def test_a_users_code_passes_strict_mypy(tmp_path):
    names = "".join(f"from pytest_kudio import {name}\n" for name in pytest_kudio.__all__)
    (tmp_path / "user.py").write_text(names + (Path(__file__).parent / "support/typed_user.py").read_text())
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "user.py"]
    result = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, env={"MYPYPATH": str(PACKAGE.parent)}
    )
    assert result.returncode == 0, result.stdout
    assert all(getattr(pytest_kudio, name) for name in pytest_kudio.__all__)


def test_the_line_on_skipped_tests_says_how_to_run_them():
    line = skipped_line(["Skipped: needs sox, c2enc", "Skipped: could not import 'torch'", "Skipped: reads /proc"])
    assert line.startswith("Skipped: 3. To run them, run `sudo apt-get install codec2 sox libsox-fmt-all`; run `.venv")
    assert "To run them" not in skipped_line(["Skipped: reads /proc"])
