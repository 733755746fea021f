"""Golden files under real git merges."""

import copy
import itertools
import json
import random
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import pytest_kudio as kudio
from pytest_kudio.errors import GoldenError
from pytest_kudio.golden.store import format, writer

from ..support.goldens import Recorder
from ..support.project import UPDATE
from ..support.repository import Repository

SR = 8000
CLEAN = kudio.Signals(SR).white_noise(0.3)
NOISY = CLEAN + kudio.Signals(SR).white_noise(0.3, rms=0.02, seed=1)
FILE = Path("__kudio__/test_it/test.json")


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """A file's entries from parameters or clips, each with the number of its recording."""
    folder = tmp_path_factory.mktemp("recordings")
    pairs, corpora = [], []
    for gain in (1, 0.5, 0.25):
        evaluation = kudio.evaluate(kudio.Corpus([CLEAN], sr=SR), {"net": [NOISY * gain]}, metrics="snr", jobs=1)
        pairs.append(Recorder(folder).propose(CLEAN, NOISY * gain, SR, metrics="snr")[0].entry)
        corpora.append(Recorder(folder, "check_corpus").propose(evaluation)[0].entry)

    def entries(kind, recordings):
        if kind == "parameters" or not recordings:
            return {f"test[{key}]": {"default": copy.deepcopy(pairs[take])} for key, take in recordings.items()}
        ((clip, reference),) = corpora[0]["references"].items()
        clips = {key: corpora[take]["methods"]["net"][clip] for key, take in recordings.items()}
        references = dict.fromkeys(recordings, reference)
        return {"test": {"default": {**corpora[0], "references": references, "methods": {"net": clips}}}}

    return entries


@pytest.fixture
def repository(tmp_path, monkeypatch):
    return Repository(tmp_path, monkeypatch)


def record(repository, tests):
    stored = format.read(repository.path / FILE)
    proposals = [
        writer.Proposal("test", test, "default", own["default"], format.digest(stored.get(test, {}).get("default")), "")
        for test, own in tests.items()
    ]
    assert not writer.apply((repository.path / "test_it.py", proposal) for proposal in proposals).errors
    repository.commit()


def branch(repository, base, ours, theirs):
    record(repository, base)
    repository.git("checkout", "-b", "other")
    record(repository, theirs)
    repository.git("checkout", "main")
    record(repository, ours)


def keep_both_sides(path):
    text = re.sub(rb"(?ms)^\|{7}.*?^(?=={7})", b"", path.read_bytes())
    path.write_bytes(re.sub(rb"(?m)^(<{7}|={7}|>{7}).*\n", b"", text))


BASE = {"c": 0, "m": 0}
STORIES = {
    "adjacent": (BASE, {"d": 0}, {"e": 1}),
    "first": (BASE, {"a": 0}, {"b": 0}),
    "last": (BASE, {"y": 0, "z": 1}, {"x": 2}),
    "new file": ({}, {"a": 0, "c": 1}, {"b": 0}),
    "the same on both": (BASE, {"d": 1, "e": 0}, {"d": 1, "f": 0}),
    "one changes, and the other adds around it": (BASE, {"c": 1, "m": 2}, {"a": 0, "d": 0, "z": 0}),
    "each changes its own": (BASE, {"c": 1}, {"m": 2}),
}
WAYS = {
    "merge": ("merge", {}),
    "rebase": ("rebase", {}),
    "diff3": ("merge", {"merge.conflictStyle": "diff3"}),
    "crlf": ("merge", {"core.autocrlf": "true"}),
    "by hand": ("merge", {}),
    "by hand, crlf and diff3": ("rebase", {"core.autocrlf": "true", "merge.conflictStyle": "diff3"}),
}


@pytest.mark.parametrize("kind", ["parameters", "clips"])
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("story", STORIES)
def test_a_merge_loses_neither_side(repository, build, kind, way, story):
    (base, ours, theirs), (command, settings) = STORIES[story], WAYS[way]
    for setting in settings.items():
        repository.git("config", *setting)
    branch(repository, *(build(kind, base | own) for own in ({}, ours, theirs)))
    if "by hand" in way:
        (repository.path / ".git/info").mkdir(exist_ok=True)
        (repository.path / ".git/info/attributes").write_text("*.json merge=text\n")
    if repository.git(command, "other", check=False).returncode:
        assert "by hand" in way
        with pytest.raises(GoldenError, match="keeping both sides"):
            format.read(repository.path / FILE)
        keep_both_sides(repository.path / FILE)
    assert (b"\r\n" in (repository.path / FILE).read_bytes()) == ("crlf" in way)
    assert format.read(repository.path / FILE) == build(kind, base | ours | theirs)


def union(folder, *versions):
    for name, data in zip(("ours", "base", "theirs"), versions, strict=True):
        (folder / name).write_bytes(data)
    command = ["git", "merge-file", "--union", "--stdout", "ours", "base", "theirs"]
    return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout


@pytest.mark.parametrize("kind", ["parameters", "clips"])
def test_random_branches_merge_whole_or_are_refused(tmp_path, build, kind):
    rng, refused = random.Random(0), 0
    for _ in range(100):
        base = dict.fromkeys(rng.sample("abcdefghij", rng.randrange(8)), 0)
        ours, theirs = ({key: rng.choice(takes) for key in rng.sample("abcdefghij", 3)} for takes in ([1], [1, 2]))
        versions = [format.serialise(build(kind, base | own)) if base | own else b"" for own in (ours, {}, theirs)]
        merged = union(tmp_path, *versions)
        if any(theirs.get(key, take) != take for key, take in ours.items()):
            refused += 1
            with pytest.raises(GoldenError, match="two recordings"):
                format.parse(merged, "file")
        else:
            assert format.parse(merged, "file") == build(kind, base | ours | theirs)
    assert 20 < refused < 80


@pytest.mark.parametrize("kind", ["parameters", "clips"])
def test_a_removal_on_one_branch_loses_nothing_that_the_other_adds(tmp_path, build, kind):
    base = dict.fromkeys("bdf", 0)
    for gone, keys in itertools.product(base, itertools.combinations("aceg", 2)):
        added = dict.fromkeys(keys, 1)
        ours = {key: take for key, take in base.items() if key != gone}
        merged = union(tmp_path, *(format.serialise(build(kind, own)) for own in (ours, base, base | added)))
        # Next to an addition, git keeps what was removed.
        assert format.parse(merged, "file") in (build(kind, ours | added), build(kind, base | added))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_after_a_formatter_or_an_editor(build, encoding):
    tests = build("clips", {"ä": 0, "b": 1})
    text = json.dumps(json.loads(format.serialise(tests)), indent="\t", sort_keys=True).replace("\n", "\r\n")
    assert format.parse(text.encode(encoding), "file") == tests


@pytest.mark.parametrize(
    "fields",
    [{"grid": ["Fine"]}, {"level_db": [1e300]}, {"sr": 0}, {"dc": [10**400]}, {"metrics": {"snr": {"unit": 1}}}],
)
def test_a_value_that_no_recording_has_is_refused(build, fields):
    tests = build("parameters", {"a": 0})
    tests["test[a]"]["default"] |= fields
    with pytest.raises(GoldenError, match=r"corrupt .*holds"):
        format.parse(format.serialise(tests), "file")


def test_changes_to_different_fields_of_one_entry_do_not_mix(repository, build):
    base, ours, theirs = (build("parameters", BASE) for _ in range(3))
    ours["test[c]"]["default"]["scores"]["snr"] = [1.0]
    theirs["test[c]"]["default"]["sketch"] = build("parameters", {"c": 1})["test[c]"]["default"]["sketch"]
    branch(repository, base, ours, theirs)
    repository.git("merge", "other")
    with pytest.raises(GoldenError, match=r"two recordings.*near test\[c\].*git checkout"):
        format.read(repository.path / FILE)


def test_a_conflict_that_is_resolved_for_one_side_here_and_the_other_there_is_refused(build):
    ours, theirs = (format.serialise(build("parameters", {"c": take})) for take in (1, 2))
    with pytest.raises(GoldenError, match="two recordings"):
        format.parse(ours[: ours.index(b'"sketches"')] + theirs[theirs.index(b'"sketches"') :], "file")


def test_two_branches_that_each_rewrite_a_format_1_file_merge(tmp_path, build):
    base = json.dumps({"format": 1, "tests": build("parameters", BASE)}, indent=1).encode()
    ours, theirs = (format.serialise(build("parameters", BASE | {key: 1})) for key in "de")
    merged = format.parse(union(tmp_path, ours, base, theirs), "file")
    assert merged == build("parameters", BASE | {"d": 1, "e": 1})


def test_scores_and_means_stand_above_all_base64(build):
    text = format.serialise(build("clips", {"a": 0, "b": 1})).decode()
    clips = build("clips", {"a": 0, "b": 1})["test"]["default"]["methods"]["net"]
    scores = [clip["scores"]["snr"][0] for clip in clips.values()]
    top = text[: text.index('"level_db"')]
    assert all(f"{score}" in top for score in scores)
    assert f'"snr": {np.mean(scores):.5g}' in top
    assert not re.search(r"[\w+/]{30}", top)
    assert json.loads(text)["format"] == 2


def test_the_advice_after_both_changed_one_golden_works(project, monkeypatch):
    repository = Repository(project.path, monkeypatch)
    (project.path / ".gitignore").write_text("*\n!*/\n!__kudio__/**\n")
    project.write("def test(kudio_golden):\n    kudio_golden.check(CLEAN, OUT, SR)")
    for gain, checkout in [(1, ["-b", "other"]), (2, ["main"]), (3, [])]:
        assert project.run(UPDATE, GAIN=gain).ret == 0
        repository.commit()
        repository.git("checkout", *checkout)
    repository.git("merge", "other")
    result = project.run(UPDATE, GAIN=3)
    assert result.ret == 1
    result.stdout.fnmatch_lines(["E *test.json*two recordings*(near test)*git checkout BRANCH -- FILE*"])
    repository.git("checkout", "other", "--", str(FILE))
    project.run(UPDATE, GAIN=3).stdout.fnmatch_lines(["1 golden changed:"])
