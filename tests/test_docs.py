import inspect
import re
from functools import reduce

import pytest

import pytest_kudio
from pytest_kudio.findings import KINDS

from .support.manual import ROOT, blocks, play
from .support.needs import needs

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
NEEDS = {"metrics": ["torch"], "processors": ["sox"], "README": ["espeak-ng"]}


@pytest.mark.parametrize(
    "page", [pytest.param(page, id=page.stem, marks=needs(*NEEDS.get(page.stem, ()))) for page in PAGES if blocks(page)]
)
def test_the_samples_of_a_page_run_and_print_what_it_shows(project, page):
    play(project, page)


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
