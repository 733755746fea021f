"""The terminal, the page, summary.md and `diff` on seeded corpora, whose scores are known by construction."""

import html
import re
from statistics import fmean

import numpy as np
import pytest

from pytest_kudio.cli import main

from ..support.project import REPORT, UPDATE
from ..support.repository import Repository

CASES = 20
MODES = ("strict", "exact", "no_worse", "on_average", "lossy")
SUITE = """
import soundfile
STAGE = os.environ["STAGE"]

@pytest.mark.parametrize("case", range(len(CASES)))
def test_it(kudio_golden, tmp_path, case):
    mode, old, new, unscorable = CASES[case]
    # An update takes no corpus with a file that cannot be scored, so those are removed before it.
    snrs_db = old if STAGE == "old" else {**new, **dict.fromkeys(unscorable * (STAGE == "red"), np.nan)}
    for folder in ("clean", "net"):
        (tmp_path / folder).mkdir()
    for name, snr_db in snrs_db.items():
        clean, noise = (kudio.Signals(SR).white_noise(0.25, rms=0.1, seed=int(name[1:]) + at) for at in (0, 99))
        noise *= 10 ** (-snr_db / 20) * np.linalg.norm(clean) / np.linalg.norm(noise)
        soundfile.write(tmp_path / f"clean/{name}.wav", clean, SR, "FLOAT")
        soundfile.write(tmp_path / f"net/{name}.wav", clean + noise, SR, "FLOAT")
    # One metric has its better side down. Both agree on which way a file went.
    error = kudio.Metric("error", lambda a, b: float(np.log10(np.std(a - b) / np.std(a)) + 9), direction="lower")
    corpus = kudio.Corpus(tmp_path / "clean")
    evaluation = kudio.evaluate(corpus, {"net": tmp_path / "net"}, metrics=["snr", error], jobs=1)
    kudio_golden.check_corpus(evaluation, mode=mode)
"""


def draw(seed):
    """A mode, each file's SNR before and after, and the files that become unscorable."""
    rng = np.random.default_rng(seed)
    names = [f"f{index}" for index in rng.permutation(12)[: rng.integers(4, 9)]]
    old = {name: round(float(rng.uniform(12, 20)), 2) for name in names}
    steps = rng.permutation(np.arange(-6, 7))[: len(names)] * 0.7 + rng.choice([-2.1, 0, 2.1, 4.9])
    new = {name: round(old[name] + float(step), 2) for name, step in zip(names, steps, strict=True)}
    # Something besides the scores changes, so that every mode fails.
    vanished, unscorable, added = [(1, 0, 0), (0, 2, 0), (1, 1, 1), (0, 0, 1)][seed % 4]
    new = {name: new[name] for name in names[vanished + unscorable :]} | ({"f50": 40.0} if added else {})
    return MODES[seed % len(MODES)], old, new, names[vanished : vanished + unscorable]


def parts(text, start):
    """The text of each case, which begins with this pattern."""
    pieces = re.split(start.replace("CASE", r"test_it\\?\[(\d+)\\?\]"), text)
    return {int(case): part for case, part in zip(pieces[1::2], pieces[2::2], strict=True)}


def cards(project):
    page = html.unescape((project.path / "report/index.html").read_text()).partition("<section")[0]
    return parts(page, r'<h2><span class="id">test_it.py::CASE')


def numbers(pattern, text):
    return [float(number) for number in re.search(pattern, text).groups()]


def tabs_and_table(card):
    return re.findall(r'aria-pressed="\w+">net, (f\d+)</button>', card), re.findall(r'"id name">(f\d+)<', card)


def test_the_four_views_agree_with_each_other_and_with_the_truth(project, monkeypatch, capsys):
    cases, repository = [draw(seed) for seed in range(CASES)], Repository(project.path, monkeypatch)
    project.write(f"CASES = {cases!r}\n{SUITE}")
    project.run_here(UPDATE, STAGE="old").assert_outcomes(passed=CASES)
    repository.commit()
    red = project.run_here(REPORT, "--tb=short", "-rN", STAGE="red")
    red.assert_outcomes(failed=CASES)
    failures, red_cards = parts(red.stdout.str().partition("= kudio =")[0], "__ CASE __"), cards(project)
    red_summary = (project.path / "report/summary.md").read_text()
    project.run_here(UPDATE, "--kudio-allow-worse", STAGE="new").assert_outcomes(passed=CASES)
    green = project.run_here(REPORT, "--kudio-base=HEAD", STAGE="new")
    green.assert_outcomes(passed=CASES)
    capsys.readouterr()
    assert main(["diff"]) == 0
    texts = [green.stdout.str(), capsys.readouterr().out, (project.path / "report/summary.md").read_text()]
    diffs, summaries, green_cards = (
        parts(texts[1], "CASE"),
        parts(texts[2].partition("## All")[0], "CASE"),
        cards(project),
    )

    headings = set()
    for case, (_, old, new, unscorable) in enumerate(cases):
        changes = {name: round(new[name] - old[name], 2) for name in old.keys() & new.keys()}
        ranked = sorted((name for name in changes if changes[name]), key=changes.get)
        losers = [name for name in ranked if changes[name] < 0]
        before, now = (fmean(side[name] for name in changes) for side in (old, new))
        means = pytest.approx([before, now, now - before], abs=0.011)
        row = r"(\S+)(?: dB)?"

        # The failure.
        now_first = numbers(rf"test_it\\\[{case}\\\] \| net SNR \| {row} \| {row} \| {row} \|", red_summary)
        cells = re.findall(r'data-value="(.*?)"', red_cards[case].partition("net SNR (dB)")[2])[:3]
        for shown_now, shown_before, shown_change in (now_first, map(float, cells)):
            assert [shown_before, shown_now, shown_change] == means
        for said, files in re.findall(r"SNR mean change (\S+) dB over (\d+)", failures[case]):
            assert (float(said), int(files)) == (pytest.approx(now - before, abs=0.011), len(changes))
        tabs, table = tabs_and_table(red_cards[case])
        assert sorted(table) == sorted({*old, *new})
        assert sorted(table[: len(unscorable)]) == sorted(unscorable)
        assert [name for name in table if name in ranked] == ranked
        assert tabs[:3] == [name for name in table if name in (*unscorable, *ranked)][:3]
        named = re.findall(r"net, (f\d+)", "".join(re.findall("Worst files: .*", failures[case])[:1]))
        assert named == table[: min(len(unscorable + losers), 3)]

        # The update against the revision.
        for text in (diffs[case], summaries[case], re.sub("<.*?>", "", green_cards[case])):
            assert numbers(r"mean SNR\D+([\d.]+) dB\D+([\d.]+) dB\W+mean change (\S+) dB", text) == means
            assert re.findall(r"net, (f\d+) \(", "".join(re.split("[Ff]iles that lost", text)[1:])) == losers
        tabs, table = tabs_and_table(green_cards[case])
        assert [name for name in table if name in ranked] == ranked
        assert tabs == (losers or ranked[:3])
        heading = ("mixed" if now - before > 0.05 else "worse") if losers else "changed"
        said = [re.search(rf"(\w+): test_it.py::test_it\\?\[{case}\\?\]", text)[1].lower() for text in texts]
        assert {*said, re.search(r'badge (\w+)">', green_cards[case])[1]} == {heading}
        verdict = diffs[case].splitlines()[1].strip()
        assert all(verdict in text for text in (texts[0], summaries[case], green_cards[case]))
        headings.add(heading)
    assert headings == {"worse", "mixed", "changed"}
