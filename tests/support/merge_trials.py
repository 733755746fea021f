"""Seeded pairs of branches that edit goldens, merged or rebased by real git, against a plain model of the result."""

import copy
import itertools
import random
import shutil
from collections import Counter

import pytest_kudio as kudio
from pytest_kudio.golden.store import format, writer
from pytest_kudio.golden.store.folder import Folder
from pytest_kudio.golden.store.ledger import Proposal
from pytest_kudio.golden.store.paths import Place, folder_of

from .goldens import Recorder

SR = 8000
KEYS = [(f"test_{module}.py", f"test_{function}[{case}]") for module in "ab" for function in "xy" for case in "pPqr"]


def recordings(folder):
    """Entries of every kind, each with its waveform. Many are alike, as git's search for renames likes them."""
    signals = kudio.Signals(SR)
    clean, noise = signals.white_noise(0.2), signals.white_noise(0.2, rms=0.02, seed=1)
    proposals = []
    for take in range(3):
        noisy = clean + noise / (1 + take)
        outputs = {"net": [noisy if index == take else clean + noise for index in range(3)]}
        corpus = kudio.evaluate(kudio.Corpus([clean] * 3, sr=SR), outputs, metrics="snr", jobs=1)
        proposals += Recorder(folder).propose(clean, noisy, SR, metrics="snr", mode="no_worse")
        proposals += Recorder(folder, "check_audio").propose(noisy, SR)
        proposals += Recorder(folder, "check_corpus").propose(corpus)
        proposals += Recorder(folder, "check_values").propose({f"v{at:02}": at + (at == 9 * take) for at in range(20)})
    return [(proposal.entry, proposal.waveform) for proposal in proposals]


def stored(top):
    """Each golden by module and test. A damaged file, or a missing or stray waveform, makes it None."""
    folders = [Folder(path) for path in top.glob("__kudio__/*")]
    found = {place: own for folder in folders for place, own in folder.all().items()}
    files = {path for own in found.values() for path in (own.file, own.waveform) if path}
    if files != set(top.glob("__kudio__/*/*")):
        return None
    return {
        (p.module.name, p.test): (own.entry, own.waveform and own.waveform.read_bytes()) for p, own in found.items()
    }


def record(top, goldens):
    """Bring the working tree to these goldens, through the product's writer."""
    now, proposals = stored(top), []
    for (module, test), (entry, waveform) in goldens.items():
        replaces = format.digest(now.get((module, test), [None])[0])
        proposals.append((top / module, Proposal(entry, "", waveform, test=test, name="default", replaces=replaces)))
    unused = {Place(folder_of(top / key[0]), key[1], "default"): now[key][0] for key in now.keys() - goldens.keys()}
    applied = writer.apply(proposals, unused)
    assert not applied.errors + applied.refused


def edited(base, takes, rng):
    goldens = copy.copy(base)
    for edit in rng.choices(["add", "remove", "rename", "change"], k=rng.randint(1, 3)):
        old, new = rng.choice(sorted(goldens)), rng.choice([key for key in KEYS if key not in goldens])
        if edit == "add":
            goldens[new] = rng.choice(takes)
        elif edit == "change":
            goldens[old] = rng.choice([take for take in takes if take[0]["kind"] == goldens[old][0]["kind"]])
        elif edit == "rename":
            goldens[new] = goldens.pop(old)
        else:
            del goldens[old]
    return goldens


def trial(repository, takes, seed):
    """Whether the branches edited one golden, and whether the result was right, wrong or a conflict."""
    rng, top = random.Random(seed), repository.path
    base = {key: rng.choice(takes) for key in rng.sample(KEYS, rng.randint(5, 10))}
    ours, theirs = edited(base, takes, rng), edited(base, takes, rng)
    shutil.rmtree(top / "__kudio__", ignore_errors=True)
    repository.git("config", "core.autocrlf", rng.choice(["true", "false"]))
    for branch, start, goldens in (("base", (), base), ("theirs", ("base",), theirs), ("ours", ("base",), ours)):
        repository.git("checkout", "-B", branch, *start)
        record(top, goldens)
        repository.commit()
    mine, other = (_edits(base, side) for side in (ours, theirs))
    edits, command = "one golden" if mine & other else "different goldens", rng.choice(["merge", "rebase"])
    if repository.git(command, "theirs", check=False).returncode:
        repository.git(command, "--abort")  # It fails unless git had stopped at a conflict.
        return edits, "conflict"
    for side, changed in ((ours, theirs), (theirs, ours)):
        _follow_moves(base, side, changed)
    mine, other = (_edits(base, side) for side in (ours, theirs))
    expected = {key: own for key in KEYS if (own := (ours if key in mine else theirs).get(key))}
    agree = all(ours.get(key) == theirs.get(key) for key in mine & other)
    return edits, "right" if agree and stored(top) == expected else "wrong"


def _edits(base, side):
    return {key for key in KEYS if side.get(key) != base.get(key)}


def _follow_moves(base, side, changed):
    """Where one side only moved a golden to another module, the other side's change rightly moves with it."""
    for old, new in itertools.product(base.keys() - side.keys(), side.keys() - base.keys() - changed.keys()):
        if old[1] == new[1] and base[old] == side[new] and old in changed:
            side[new] = changed.pop(old)


def trials(repository, scratch, seeds):
    takes = recordings(scratch)
    return Counter(trial(repository, takes, seed) for seed in seeds)
