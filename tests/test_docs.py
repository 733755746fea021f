import inspect
import re
from functools import reduce

import pytest

import pytest_kudio
from pytest_kudio.findings import KINDS

from .support.manual import ROOT, blocks, play
from .support.needs import needs

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
NEEDS = {"metrics": ["torch"], "processors": ["sox"], "voices": ["espeak-ng"]}


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, id=page.stem, marks=needs(*NEEDS.get(page.stem, ()))) for page in PAGES[1:] if blocks(page)],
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


# Each "always", "never" or "every" of the manual, and the tests that hold the product to it.
PROMISES = {
    "Every name is importable": ["test_the_reference_has_the_real_signatures"],
    "in every form of pytest's configuration": ["test_every_setting_holds_in_every_form_of_file"],
    "never mixed down": ["test_channels_are_never_mixed_down"],
    "open in every later release": ["test_the_programs_of_a_release_pass_unchanged"],
    "Every mode also fails": [
        "test_every_mode_fails_on_these_against_a_reference",
        "test_without_a_reference_only_timing_depends_on_the_mode",
    ],
    "never records NaN": ["test_an_update_never_records_broken_output"],
    "never removes a golden": ["test_only_pruning_removes_and_only_what_is_gone"],
    "counts every difference": ["test_wer_is_that_of_jiwer"],
    "never depend on the new output": ["test_a_limit_does_not_depend_on_the_new_output"],
    "every later release must read": ["test_format_2_passes_as_it_is", "test_format_3_passes_as_it_is"],
    "never decides a verdict": ["test_a_processors_figures_decide_no_verdict"],
    "the same in every release": ["test_format_3_passes_as_it_is"],
}


def test_each_promise_of_the_manual_has_its_test():
    pages = [re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL) for page in PAGES]
    text = " ".join(" ".join(pages).split())
    for promise in PROMISES:
        assert promise in text
        text = text.replace(promise, "")
    # An interval, as in "every 64 ms", promises nothing.
    assert re.findall(r"(?i).{30}\b(?:always|never|every(?! \d| th\b))\b.{30}", text) == []
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    assert [name for names in PROMISES.values() for name in names if f"def {name}(" not in tests] == []


@needs("espeak-ng")
def test_each_test_of_the_readme_passes_and_then_names_a_change(project):
    play(project, ROOT / "README.md")
    output = project.run_here("--tb=short", "-p", "no:cacheprovider", CHANGED=1)
    output.assert_outcomes(failed=4, passed=1)
    for cause in ("the processor changed: decay", "cents higher", "20 ms dropout at 1.00 s", "slower than the golden"):
        assert cause in output.stdout.str()
