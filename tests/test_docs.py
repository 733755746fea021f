import inspect
import re
from functools import reduce
from pathlib import Path

import pytest

import pytest_kudio
from pytest_kudio.findings import KINDS

from .support.needs import needs
from .support.project import UPDATE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}", marks=[needs("torch")] * ("import torch" in code))
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
]


@pytest.mark.parametrize("code", SAMPLES)
def test_a_code_sample_runs(project, code):
    (project.path / "test_sample.py").write_text(
        code + "\n\ndef test_imported():\n    assert __name__ == 'test_sample'\n"
    )
    assert project.run(UPDATE).ret == 0
    assert project.run().ret == 0


def test_every_public_name_and_cause_is_documented():
    reference, causes = ((ROOT / "docs" / name).read_text("utf-8") for name in ("api.md", "diagnosis.md"))
    assert [name for name in pytest_kudio.__all__ if not re.search(rf"\b{name}\b", reference)] == []
    assert [kind for kind in KINDS if f"`{kind}`" not in causes] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_reference_has_the_real_signatures():
    lines = re.findall(r"^([\w.]+)\((.*)\)$", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE)
    assert len(lines) > 60
    for name, listed in lines:
        if name != "NegSTOILoss":
            parameters = inspect.signature(reduce(getattr, name.split("."), pytest_kudio)).parameters.values()
            real = [p.name for p in parameters if p.name != "self" and p.kind != p.VAR_KEYWORD]
            assert re.findall(r"(?:^|, )([a-z_]\w*)", listed) == real, name
