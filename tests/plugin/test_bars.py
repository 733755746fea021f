"""No new name lowers a bar without --kudio-allow-worse, through real pytest runs and real git."""

import os
import random

import pytest

from pytest_kudio.cli import main

from ..support.project import PRUNE, REPORT, UPDATE
from ..support.repository import Repository

WORSE = "--kudio-allow-worse"
CHECKS = {
    "pair": "kudio_golden.check(CLEAN, at(db), SR, metrics='snr', mode={mode!r}, name={name!r})",
    "values": "kudio_golden.check_values({{'same': 1, {label!r}: -db}}, better={{{label!r}: 'lower'}}, mode={mode!r}, "
    "name={name!r})",
    "corpus": "kudio_golden.check_corpus(scored({{'same': 3, {label!r}: db}}), mode={mode!r}, name={name!r})",
}
HELPERS = """
def at(db):
    return CLEAN + (NOISY - CLEAN) * np.linalg.norm(CLEAN) / np.linalg.norm(NOISY - CLEAN) * 10 ** (-db / 20)

def scored(methods):
    outputs = {method: [at(db), at(db + 1)] for method, db in methods.items()}
    return kudio.evaluate(kudio.Corpus([CLEAN] * 2, sr=SR), outputs, metrics="snr", jobs=1)
"""


def write(project, cases, kind="pair", function="test_a", module="test_it.py", **names):
    """The project's only module, with one case for each id and its score in dB."""
    check = CHECKS[kind].format(**{"mode": "no_worse", "name": "default", "label": "net"} | names)
    for path in project.path.glob("test_*.py"):
        path.unlink()
    parametrize = f"@pytest.mark.parametrize('db', {list(cases.values())}, ids={list(cases)})"
    project.write(f"{HELPERS}\n{parametrize}\ndef {function}(kudio_golden, db):\n    {check}\n", module)


def update(project, *flags):
    return project.run_here(UPDATE, *flags).ret


def refused(project, *lines):
    before = project.files()
    result = project.run_here(UPDATE, PRUNE)
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*not recorded:", *(f"*{WORSE}; *{line}*" for line in lines)])
    assert project.files() == before
    assert update(project, WORSE) == project.run_here().ret == 0


@pytest.fixture
def repository(project, monkeypatch):
    repository = Repository(project.path, monkeypatch)
    (project.path / ".git/info/exclude").write_text("*.py\n.pytest_cache\n")
    return repository


@pytest.mark.parametrize("kind", CHECKS)
@pytest.mark.parametrize("last_db", [10, 11])
def test_case_ids_that_follow_checkpoints(project, kind, last_db):
    for cases in ({"v1": 10}, {"v2": 20}):
        write(project, cases, kind)
        assert update(project, PRUNE) == 0
    write(project, {"v3": last_db}, kind)
    refused(project, "test_it.py::test_a?v2?")


def test_the_highest_of_several_unused_bars_holds_although_a_lower_one_fits_exactly(project):
    write(project, {"a": 10, "b": 20})
    update(project)
    write(project, {"c": 10})
    refused(project, "SNR 10 dB misses the bar SNR 20 dB")


def test_a_value_under_a_new_name(project):
    for values in ({"stoi": 0.9, "pesq": 3}, {"STOI": 0.3, "pesq": 3}):
        better = dict.fromkeys(values, "higher")
        project.write(f"def test(kudio_golden): kudio_golden.check_values({values}, better={better}, mode='no_worse')")
        if "stoi" in values:
            update(project)
    refused(project, "STOI 0.3 misses the bar stoi 0.9")


@pytest.mark.parametrize("mode", ["no_worse", "on_average"])
def test_methods_under_new_names(project, mode):
    def methods(**snrs_db):
        project.write(f"{HELPERS}\ndef test(kudio_golden): kudio_golden.check_corpus(scored({snrs_db}), mode={mode!r})")

    for snrs_db in ({"a": 20}, {"b": 25}, {"b": 25, "stays": 3, "low": 10}, {"c": 25, "stays": 3, "d": 10}):
        methods(**snrs_db)
        assert update(project) == 0
    methods(e=5, stays=3, f=5)
    refused(project, "e SNR 5.5 dB misses the bar c SNR 25.5 dB")


def test_a_value_that_moves_to_another_test_keeps_its_bar(project):
    check = "def test_{}(kudio_golden): kudio_golden.check_values({}, better={}, mode='no_worse')\n".format
    project.write(check("a", {"n": 1, "wer": 0.05}, {"wer": "lower"}))
    update(project)
    project.write(check("a", {"n": 1}, {}) + check("b", {"wer": 0.6}, {"wer": "lower"}))
    refused(project, "it drops the bar for test_it.py::test_b", "wer 0.6 misses")


@pytest.mark.parametrize("kind", CHECKS)
def test_honest_changes_need_no_flag(project, kind):
    for cases, function in [
        ({"a": 10, "b": 20}, "test_a"),
        ({"a": 10, "b": 20, "hard": 4}, "test_a"),  # a new case beside the old ones
        ({"x": 10, "y": 20, "z": 4}, "test_a"),  # new ids
        ({"x": 11, "y": 21, "z": 5}, "test_b"),  # a new function, and a gain
        ({"x": 11, "y": 21, "z": 5, "harder": 3.5}, "test_b"),  # beside replaced goldens that were never pruned
    ]:
        write(project, cases, kind, function)
        assert update(project) == project.run_here().ret == 0, cases


@pytest.mark.parametrize(("kind", "mode"), [("pair", "no_worse"), ("corpus", "on_average")])
def test_renames_cannot_sink_the_bar_by_small_steps(project, kind, mode):
    statuses = []
    for step in range(3):
        write(project, {f"v{step}": 20 - 0.03 * step}, kind, mode=mode)
        statuses.append(update(project, PRUNE))
    assert statuses == [0, 0, 1]


def test_going_back_to_an_old_id_does_not_bring_its_bar_back(project):
    for cases in ({"v1": 10}, {"v2": 20}):
        write(project, cases)
        result = project.run_here(UPDATE)
    result.stdout.fnmatch_lines(["1 golden marked as replaced*", "  test_it.py::test_a?v1?"])
    write(project, {"v1": 10})
    result = project.run_here()
    assert result.ret == 1
    result.stdout.fnmatch_lines(
        ["1 golden below the bar*", "*replaced by test_a?v2?, and is in use again; *-10.00 dB*"]
    )
    refused(project, "test_a?v2?: SNR 20.00 dB -> 10.00 dB")


@pytest.mark.parametrize(
    ("trouble", "flags"),
    [("", []), ("", [UPDATE, "-k", "nothing"]), ("at = None", [UPDATE]), ("at = None", [UPDATE, "-n1"]), ("1 / 0", [])],
)
def test_pruning_keeps_a_bar_until_its_heir_is_recorded(project, trouble, flags):
    write(project, {"a": 20})
    update(project)
    before = project.files()
    write(project, {"a": 20}, function="test_b", module="test_moved.py")
    with (project.path / "test_moved.py").open("a") as file:
        file.write(trouble)
    project.run_here(PRUNE, *flags).stdout.fnmatch_lines(["1 golden kept:", "*it may be the bar for test_moved.py*"])
    assert project.files() == before


def test_one_heir_does_not_free_the_bar_that_another_misses(project):
    write(project, {"a": 20})
    update(project)
    write(project, {"good": 25, "bad": 5})
    assert update(project, PRUNE) == 1
    assert project.tests() == {"test_a[a]", "test_a[good]"}
    assert update(project, PRUNE) == 1


@pytest.mark.parametrize("how", ["update", "update and prune", "accept"])
def test_a_rename_conflicts_with_a_raised_bar(project, repository, how):
    write(project, {"a": 10})
    update(project)
    repository.commit()
    repository.git("checkout", "-b", "renamed")
    write(project, {"b": 10})
    if how == "accept":
        project.run_here(REPORT)
        assert main(["accept", "report"]) == 0
    else:
        assert update(project, *([PRUNE, "test_it.py::test_a"] if "prune" in how else [])) == 0
    repository.commit()
    repository.git("checkout", "main")
    write(project, {"a": 20})
    update(project)
    repository.commit()
    assert "CONFLICT" in repository.git("merge", "renamed", check=False).stdout


def test_diff_lists_a_rename_whose_old_golden_is_only_marked(project, repository, capsys):
    for cases in ({"a": 20}, {"b": 5}):
        repository.commit()
        write(project, cases)
        update(project, WORSE)
    assert main(["diff"]) == 0
    assert "1 worse\n\nworse: test_it.py::test_a[b]\n  renamed from test_it.py::test_a[a]" in capsys.readouterr().out


def test_accept_refuses_what_an_update_refuses(project):
    write(project, {"a": 20})
    update(project)
    before = project.files()
    write(project, {"b": 5})
    project.run_here(REPORT)
    assert (main(["accept", "report"]), project.files()) == (1, before)
    assert main(["accept", "report", "--allow-worse"]) == project.run_here().ret == 0


def test_without_a_bar_a_rename_is_recorded_and_shows_its_loss(project):
    for cases, function, lines in [
        ({"a": 20}, "test_a", ["1 golden recorded:"]),
        ({"b": 20}, "test_b", ["1 golden renamed:", "*test_b?b?: renamed from *test_a?a?: no change"]),
        ({"c": 5}, "test_c", ["1 golden renamed with a LOSS:", "*test_c?c?: renamed from *?b?: SNR *(-15.00 dB)*"]),
    ]:
        write(project, cases, function=function, mode="strict")
        project.run_here(UPDATE, PRUNE).stdout.fnmatch_lines(lines)
        assert len(project.tests()) == 1


class Story:
    """One model's history. `best` is the highest score that a green update has recorded, under whatever name."""

    def __init__(self, project, rng):
        self.project, self.rng, self.kind = project, rng, rng.choice(list(CHECKS))
        self.names = {"function": "test_a", "module": "test_it.py", "name": "default", "label": "net"}
        self.case, self.db, self.best, self.others = "v0", 10, 10, {}

    def run(self, *flags):
        write(self.project, {self.case: self.db, **self.others}, self.kind, **self.names)
        target = f"{self.names['module']}::{self.names['function']}"
        return self.project.run_here(*(flag or target for flag in flags)).ret

    def step(self):
        rng = self.rng
        if rng.random() < 0.2:
            self.db = self.best
            assert self.run(UPDATE, WORSE) == 0  # This only ends the last step, with the model at its best again.
            self.others[f"hard{rng.randrange(10**6)}"] = rng.uniform(4, 8)
            assert self.run(UPDATE) == 0, "an honest new case was refused"
            return
        self.case = f"v{rng.randrange(4)}"  # With so few, old ids come back.
        for key in rng.sample(list(self.names), rng.randrange(3)):
            self.names[key] = f"test_{rng.randrange(3)}" + ".py" * (key == "module")
        self.db = self.best + rng.choice([-5, -1, 0, 0, 4])
        flags = rng.choice([[UPDATE], [UPDATE, PRUNE], [UPDATE, PRUNE, None], [PRUNE], [PRUNE, "-k", "nothing"]])
        if self.run(*flags) == 0 and UPDATE in flags:
            self.best = max(self.best, self.db)
        self.check()

    def check(self):
        if self.db < self.best:
            assert self.run(UPDATE, PRUNE) == self.run() == 1, f"{self.db} dB passes, and the bar was {self.best} dB"


@pytest.mark.parametrize("seed", range(int(os.environ.get("KUDIO_BAR_STORIES", 4))))
def test_no_history_of_renames_prunes_and_merges_lowers_a_bar(project, repository, seed):
    rng = random.Random(seed)
    story = Story(project, rng)
    assert story.run(UPDATE) == 0
    for _ in range(4):
        story.step()
    repository.commit()
    other = Story(project, rng)
    vars(other).update(vars(story), names=dict(story.names), others=dict(story.others))
    for side, checkout in ((other, ["-b", "other"]), (story, ["main"])):
        repository.git("checkout", *checkout)
        side.step()
        repository.commit()
    if repository.git(rng.choice(["merge", "rebase"]), "other", check=False).returncode == 0:
        for side in (story, other):  # Either branch's test may be the one that is kept.
            side.best = max(story.best, other.best)
            side.check()
            repository.git("reset", "--hard")
            repository.git("clean", "-fd", "__kudio__")
