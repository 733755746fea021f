import os
from xml.etree import ElementTree

import pytest

from ..support.project import UPDATE

# The path of testing/example_scripts/junit-10.xsd in pytest's source. Validating against it needs xmlschema.
SCHEMA = os.environ.get("KUDIO_JUNIT_SCHEMA")


@pytest.mark.parametrize("arguments", [[], ["-n1"]])
@pytest.mark.parametrize("family", ["xunit2", "xunit1"])
def test_scores_are_properties_where_the_family_allows_them(project, family, arguments):
    project.write("""
        def test_it(kudio_golden):
            kudio_golden.check(CLEAN, OUT, SR, name="<first>")
            kudio.assert_snr_at_least(np.stack([CLEAN, CLEAN]), np.stack([OUT, CLEAN / 2]), np.float32(3))

        def test_fails(kudio_golden):
            kudio_golden.check(CLEAN, OUT, SR, name="bell \\a")
            kudio.assert_snr_at_least(CLEAN, OUT, 30)
    """)
    result = project.run_here(UPDATE, "--junitxml=out.xml", "-o", f"junit_family={family}", *arguments)
    result.assert_outcomes(passed=1, failed=1)
    suite = ElementTree.parse(project.path / "out.xml").find("testsuite")
    holder, suffix = suite.find("testcase"), ""
    if family == "xunit2":
        if SCHEMA:
            import xmlschema

            xmlschema.validate(str(project.path / "out.xml"), SCHEMA)
        assert suite.find("testcase/properties") is None
        holder, suffix = suite, "@test_it.py::test_it"
    properties = {item.get("name"): float(item.get("value")) for item in holder.iterfind("properties/property")}
    assert properties[f"kudio.<first>.snr{suffix}"] == pytest.approx(13.98, abs=0.01)
    assert properties[f"kudio.snr.channel1{suffix}"] == pytest.approx(6.02, abs=0.01)
