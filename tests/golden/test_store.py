"""Golden files: their names and text, real git merges, and the move from older formats."""

import itertools
import json
import os
import re
import shutil
import unicodedata
from pathlib import Path, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_kudio.cli import main
from pytest_kudio.errors import GoldenError
from pytest_kudio.golden.store import format, writer
from pytest_kudio.golden.store.folder import Folder
from pytest_kudio.golden.store.ledger import Proposal
from pytest_kudio.golden.store.paths import Place

from ..support import merge_trials
from ..support.project import UPDATE
from ..support.repository import Repository

FORMATS = Path(__file__).parents[1] / "formats"
VALUES = {"kind": "values", "scores": {"a": [1]}}


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    return merge_trials.recordings(tmp_path_factory.mktemp("recordings"))


def file_name(test, name="default"):
    return Place(Path(), test, name).file.name


def test_a_file_name_shows_the_test_and_its_case():
    assert re.fullmatch(r"testit-test_speech-16k-tail\.\w{10}\.json", file_name("TestIt::test_speech[16k]", "tail"))
    assert re.fullmatch(r"test_long_x+--x+-p232\.\w{10}\.json", file_name(f"test_long_{'x' * 300}[p232]"))


@given(st.text(), st.text(min_size=1))
def test_file_names_are_distinct_and_valid_on_every_system(test, name):
    tests = {test, test.swapcase(), f"{test}.", "con", "NUL[1]", f"{'a' * 99}{test}{'a' * 99}", f"{test}\udc80"}
    tests |= {unicodedata.normalize(form, f"{test}é") for form in ("NFC", "NFD")}
    names = {file_name(own, check) for own in tests for check in (name, "default")}
    assert len(names) == len(tests) * len({name, "default"})
    for own in names:
        assert re.fullmatch(r"[a-z0-9_.-]{1,66}", own)
        assert PureWindowsPath(own).name.partition(".")[0] not in ("con", "nul")
    assert format.parse(format.serialise(f"{test}\udc80", name, VALUES), "") == (f"{test}\udc80", name, VALUES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_after_a_formatter_or_an_editor(takes, encoding):
    for entry, _ in takes:
        text = json.dumps(json.loads(format.serialise("ä", "b", entry)), indent="\t", sort_keys=True)
        assert format.parse(text.replace("\n", "\r\n").encode(encoding), "") == ("ä", "b", entry)


def test_scores_stand_first_and_unknown_fields_are_kept(takes):
    entry = takes[2][0] | {"later": {"a": [1]}}
    text = format.serialise("test", "default", entry).decode()
    assert list(json.loads(text))[:7] == ["format", "test", "name", "id", "means", "scores", "kind"]
    top = text[: text.index('"kind"')]
    assert all(f'"{clip}": {json.dumps(own["scores"])}' in top for clip, own in entry["methods"]["net"].items())
    assert not re.search(r"[\w+/]{30}", top)
    assert format.parse(text.encode(), "")[2] == entry


@pytest.mark.parametrize(
    "fields",
    [
        {"grid": ["Fine"]},
        {"level_db": [1e300]},
        {"sr": 0},
        {"dc": [10**400]},
        {"metrics": {"snr": {"unit": 1}}},
        {"bar": {}},
        {"bar": {"snr": [None]}},
        {"bar": {"snr": ["20"]}},
        {"file": "../conftest.py"},
        {"methods": {}},
        {"methods": 1},
        {"format": 2},
    ],
)
def test_a_value_that_no_recording_has_is_refused(takes, fields):
    document = json.loads(format.serialise("test", "default", takes[0][0])) | fields
    with pytest.raises(GoldenError, match="corrupt"):
        format.parse(json.dumps(document).encode(), "file")


def test_a_file_that_was_renamed_by_hand_is_not_taken_for_another_golden(tmp_path):
    (tmp_path / file_name("b")).write_bytes(format.serialise("a", "default", VALUES))
    with pytest.raises(GoldenError, match=f"belongs in {file_name('a')}"):
        Folder(tmp_path).get("b", "default")


def test_a_merge_is_right_or_a_conflict_over_one_golden(tmp_path, monkeypatch, takes):
    repository = Repository(tmp_path, monkeypatch)
    results = {merge_trials.trial(repository, takes, seed) for seed in range(12)}
    assert results - {("one golden", "right")} == {("different goldens", "right"), ("one golden", "conflict")}


def test_changes_to_distant_lines_of_one_golden_conflict_and_the_advice_works(project, monkeypatch):
    repository = Repository(project.path, monkeypatch)
    project.write("def test(kudio_golden): kudio_golden.check_values({n: n == os.environ['N'] for n in 'abcdefghij'})")
    for letter, checkout in [("-", ["-b", "other"]), ("a", ["main"]), ("j", [])]:
        assert project.run_here(UPDATE, N=letter).ret == 0
        repository.commit()
        repository.git("checkout", *checkout)
    assert "CONFLICT" in repository.git("merge", "other", check=False).stdout
    project.run_here(UPDATE, N="j").stdout.fnmatch_lines(["E *merge conflict*git checkout BRANCH -- FILE*"])
    repository.git("checkout", "other", "--", project.file("test"))
    project.run_here(UPDATE, N="j").stdout.fnmatch_lines(["1 golden changed:"])


def contents(top):
    """Each golden's entry and the bytes of its waveform."""
    folders = [Folder(path) for path in top.glob("__kudio__/*/")]
    found = {place: own for folder in folders for place, own in folder.all().items()}
    assert not [folder.problems for folder in folders if folder.problems]
    return {place: (own.entry, own.waveform and own.waveform.read_bytes()) for place, own in found.items()}


def files(top):
    return {path: path.read_bytes() for path in top.glob("__kudio__/**/*") if path.is_file()}


@pytest.mark.parametrize("version", ["1", "2"])
def test_one_golden_moves_its_whole_file_and_diff_sees_no_change(tmp_path, monkeypatch, capsys, version):
    shutil.copytree(FORMATS / version, tmp_path, dirs_exist_ok=True)
    Repository(tmp_path, monkeypatch).commit()
    before = contents(tmp_path)
    one_of_each_file = {place.folder / place.function: place for place in before}.values()
    assert len(writer.apply([], checked=one_of_each_file).moved) == len(one_of_each_file) < len(before)
    assert contents(tmp_path) == before
    assert len(files(tmp_path)) == sum(2 if waveform else 1 for _, waveform in before.values())
    monkeypatch.chdir(tmp_path)
    assert main(["diff"]) == 0
    assert capsys.readouterr().out == "Goldens against HEAD: no change\n"


class Killed(BaseException):
    pass


@pytest.mark.parametrize("trouble", [Killed, OSError])
def test_a_move_that_stops_at_any_step_loses_nothing(tmp_path, monkeypatch, takes, trouble):
    """A kill leaves the files as they are at that call, since no call after it succeeds."""
    for fatal in itertools.count():
        top, calls = tmp_path / str(fatal), itertools.count()
        shutil.copytree(FORMATS / "1/__kudio__/suite", top / "__kudio__/suite")
        before = contents(top)
        place, *others = (place for place in before if place.function == "test_audio")
        entry, waveform = takes[1]
        replaces = format.digest(before[place][0])
        change = [(place.module, Proposal(entry, "", waveform, test=place.test, name=place.name, replaces=replaces))]

        def failing(real, calls=calls, fatal=fatal):
            def call(*arguments, **keywords):
                if (number := next(calls)) == fatal or (number > fatal and trouble is Killed):
                    raise trouble(28, "No space left on device")
                return real(*arguments, **keywords)

            return call

        with monkeypatch.context() as patch:
            for owner, name in ((os, "fsync"), (os, "replace"), (Path, "unlink")):
                patch.setattr(owner, name, failing(getattr(owner, name)))
            try:
                errors = writer.apply(change).errors
            except Killed:
                errors = ["killed"]
        after = before | {place: takes[1]}
        assert contents(top) in ([before] if "none was changed" in str(errors) else [before, after])
        assert not writer.apply(change, checked=others).errors
        assert contents(top) == after
        assert not [path for path in files(top) if path.name == "test_audio.json" or "staged" in path.name]
        if not errors:
            break
    assert fatal > 15


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize("mine", [b"", b"*.wav filter=lfs\n"])
def test_our_merge_rule_covers_only_old_files_and_goes_with_the_last(tmp_path, monkeypatch, mine, ending):
    shutil.copytree(FORMATS / "2", tmp_path, dirs_exist_ok=True)
    repository, path = Repository(tmp_path, monkeypatch), tmp_path / "__kudio__/.gitattributes"
    path.write_bytes((path.read_bytes() + mine).replace(b"\n", ending))
    first, *others = sorted(contents(tmp_path))
    writer.apply([], checked=[first])
    rules = repository.git("check-attr", "merge", first.file, "__kudio__/suite/test_values.json").stdout
    assert re.findall(r"merge: (\w+)", rules) == ["unspecified", "union"]
    writer.apply([], checked=others)
    assert (path.read_bytes() if path.exists() else None) == (mine.replace(b"\n", ending) or None)


def test_a_branch_that_changes_an_old_file_never_gives_two_truths(project, monkeypatch):
    shutil.copytree(FORMATS / "2", project.path, dirs_exist_ok=True)
    repository, old = Repository(project.path, monkeypatch), project.path / "__kudio__/suite/test_values.json"
    repository.commit()
    repository.git("checkout", "-b", "behind")
    old.write_text(re.sub(r'("scores": \{"\w+": \[-?)', r"\g<1>1", old.read_text()))
    repository.commit()
    repository.git("checkout", "main")
    project.run_here("suite.py::test_values", UPDATE).stdout.fnmatch_lines(["1 file moved to format 3:"])
    repository.commit()
    assert "CONFLICT" in repository.git("merge", "behind", check=False).stdout

    repository.commit()  # The user keeps both files.
    before = project.files()
    result = project.run_here("suite.py::test_values", UPDATE)
    result.stdout.fnmatch_lines(["E *test_values.*.json and the older *test_values.json hold two recordings*"])
    assert (result.ret, project.files()) == (1, before)
    old.unlink()
    assert project.run_here("suite.py::test_values").ret == 0


def test_what_the_union_merge_left_in_a_file_of_format_2(tmp_path):
    text = (FORMATS / "2/__kudio__/suite/test_values.json").read_text()
    (tmp_path / "test_values.json").write_text(text + text.replace("test_values", "test_values[b]"))
    assert [place.test for place in Folder(tmp_path).places] == ["test_values", "test_values[b]"]
    (tmp_path / "test_values.json").write_text(text + text.replace('"id": "', '"id": "0'))
    with pytest.raises(GoldenError, match="two recordings"):
        Folder(tmp_path).get("test_values", "default")
