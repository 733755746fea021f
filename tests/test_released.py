"""The two promises: a release's programs keep working, and its goldens open whole.

tests/released holds each release's examples, or a choice of them, and the programs of its manual, with its goldens.
tests/formats holds a sample of each golden format. Neither may ever be edited or recorded again.
"""

import json
import shutil
from pathlib import Path

import pytest

from .support.needs import needs
from .support.project import PRUNE, UPDATE

TESTS = Path(__file__).parent


def formats(project):
    return {json.loads(data)["format"] for name, data in project.files().items() if name.endswith(".json")}


@pytest.mark.real_audio
@needs("ffmpeg", "sox", "torch", "pedalboard", "pyrnnoise", "piper", "pocketsphinx_continuous", "espeak-ng")
@pytest.mark.parametrize("release", sorted(path.name for path in (TESTS / "released").iterdir()))
def test_the_programs_of_a_release_pass_unchanged(project, release):
    shutil.copytree(TESTS / "released" / release, project.path, dirs_exist_ok=True)
    before = project.files()
    outcomes = project.run().parseoutcomes()
    assert outcomes.keys() == {"passed"}
    assert project.files() == before


def test_format_1_passes_as_it_is_and_an_update_adds_what_it_lacks(project):
    shutil.copytree(TESTS / "formats/1", project.path, dirs_exist_ok=True)
    before, entries = project.files(), project.entries()
    assert formats(project) == {1}
    project.run_here("suite.py", PRUNE).assert_outcomes(passed=7)
    project.run_here("suite.py", GAIN=1.1).assert_outcomes(failed=7)
    assert project.files() == before

    project.run_here("suite.py", UPDATE).stdout.fnmatch_lines(["4 goldens changed:", "*adds the fingerprint*"])
    project.run_here("suite.py").assert_outcomes(passed=7)
    project.run_here("suite.py", GAIN=1.1).assert_outcomes(failed=7)
    assert formats(project) == {1, 3}  # half_sample.py has not run
    for key, entry in project.entries().items():
        for metric, values in entries[key].get("scores", {}).items():
            assert entry["scores"][metric] == [value and pytest.approx(value, rel=1e-6) for value in values]
        assert entry.get("delay") == entries[key].get("delay")


def test_a_format_1_golden_is_scored_at_its_whole_delay(project):
    shutil.copytree(TESTS / "formats/1", project.path, dirs_exist_ok=True)
    project.run_here("half_sample.py").assert_outcomes(passed=2)
    project.run_here("half_sample.py", "-o", "kudio_mode=no_worse", NOISE=0.05).assert_outcomes(failed=2)


def test_format_2_passes_as_it_is(project):
    shutil.copytree(TESTS / "formats/2", project.path, dirs_exist_ok=True)
    before = project.files()
    assert formats(project) == {2}
    project.run_here("suite.py", PRUNE).assert_outcomes(passed=9)
    project.run_here("suite.py", GAIN=0.5).assert_outcomes(failed=9)
    assert project.files() == before

    project.run_here("suite.py", UPDATE).assert_outcomes(passed=9)
    assert formats(project) == {2, 3}  # later_modes.py has not run
    project.run_here("suite.py").assert_outcomes(passed=9)
    project.run_here("suite.py", GAIN=0.5).assert_outcomes(failed=9)


@pytest.mark.parametrize("is_moved", [False, True])
def test_format_2_still_catches_its_bugs_in_every_mode(project, is_moved):
    shutil.copytree(TESTS / "formats/2", project.path, dirs_exist_ok=True)
    if is_moved:
        assert "moved to format 3" in project.run_here("later_modes.py", UPDATE).stdout.str()
    project.run_here("later_modes.py").assert_outcomes(passed=11)
    for bug in ("dropout", "quiet"):
        project.run_here("later_modes.py", BUG=bug).assert_outcomes(failed=11)


def test_format_3_passes_as_it_is(project):
    shutil.copytree(TESTS / "formats/3", project.path, dirs_exist_ok=True)
    before = project.files()
    assert formats(project) == {3}
    project.run_here("suite.py", PRUNE).assert_outcomes(passed=11)
    for bug in ("dropout", "quiet"):
        project.run_here("suite.py", BUG=bug).assert_outcomes(failed=11)
    assert project.files() == before
