"""What a reviewer decides from, in real browsers: the order of files, the means, the rows that failed, and the base."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from ..support.pages import card_of, last_heard, visiting
from ..support.project import UPDATE
from ..support.red_run import NASTY
from ..support.repository import Repository

SUITE = f"""
import os
import numpy as np, pytest, pytest_kudio as kudio
SR, NEW = 8000, "NEW" in os.environ
SIGNALS = kudio.Signals(SR)
CLEAN = [SIGNALS.white_noise(0.5, rms=0.1, seed=seed) for seed in range(12)]

def noisy(at, snr_db):
    return SIGNALS.mix(CLEAN[at], SIGNALS.white_noise(0.5, seed=99), snr_db)

def scored(outputs, method="net", metrics="snr"):
    return kudio.evaluate(kudio.Corpus(CLEAN[: len(outputs)], sr=SR), {{method: outputs}}, metrics=metrics, jobs=1)

def swapped(method):
    outputs = [noisy(at, {{2: 11, 5: 9, 7: 14}}.get(at, 19 + at / 4) if NEW else 15) for at in range(12)]
    np.save(f"{{'now' if NEW else 'before'}}.npy", outputs[5])
    return scored(outputs, method)

def test_upgrade(kudio_golden):
    kudio_golden.check_corpus(swapped({NASTY!r}), mode="on_average")

def test_gains(kudio_golden):
    kudio_golden.check_corpus(swapped("net"))

def test_clicks(kudio_golden):
    outputs = [noisy(at, 4 if NEW and at == 3 else 15) for at in range(5)]
    for output in outputs[:3]:
        output[2000] += 0.9 * NEW
    kudio_golden.check_corpus(scored(outputs))

def test_vanished(kudio_golden):
    kudio_golden.check_corpus(scored([noisy(at, 10 + 2 * at) for at in range(3 if NEW else 5)]))

def test_many_findings(kudio_golden):
    outputs = [noisy(at, 4 if NEW and at == 7 else 15) for at in range(8)]
    if NEW:
        outputs[:3] = [outputs[0] + 0.002, outputs[1] * 0.97, outputs[2] * 1.02]
    kudio_golden.check_corpus(scored(outputs, metrics=["sdi", "snr", "si_sdr", "segsnr"]))

def test_values(kudio_golden):
    kudio_golden.check_values({{"steady": 2.5, "stoi": 0.97812 if NEW else 0.97803}})

def test_loss(kudio_golden):
    kudio_golden.check(CLEAN[0], noisy(0, 10 if NEW else 15), SR, metrics="snr", mode="no_worse")

def test_figures():
    kudio.assert_level(CLEAN[0], SR, peak=(None, 0), rms=(None, -30 if NEW else 0))

def test_numpy():
    np.testing.assert_allclose(1, 1 + NEW)
"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """A project with a red report, a green one against the base, and one of no test."""
    path = tmp_path_factory.mktemp("deciding")

    def run(*arguments, **environment):
        environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pytest_kudio.plugin"}
        command = [sys.executable, "-m", "pytest", "-W", "error", *arguments]
        return subprocess.run(command, cwd=path, env=os.environ | environment, capture_output=True, text=True).stdout

    with pytest.MonkeyPatch.context() as patch:
        repository = Repository(path, patch)
        (path / "test_it.py").write_text(SUITE, encoding="utf-8")
        assert "9 passed" in run(UPDATE)
        repository.commit()
        assert "8 failed" in run("--kudio-report=red", "-k", "not upgrade", NEW="1")
        green = run(
            UPDATE, "--kudio-allow-worse", "--kudio-report=green", "--kudio-base=main", "-k", "upgrade", NEW="1"
        )
        assert "1 passed" in green
        run("--kudio-report=none", "-k", "nothing")
    return path


@pytest.fixture
def red(browser, reports):
    with visiting(browser, (reports / "red").as_uri()):
        yield browser


def test_the_first_screen_of_a_green_run_decides_and_the_worst_file_plays(browser, reports):
    with visiting(browser, (reports / "green").as_uri()):
        for size in ((1366, 768), (390, 844)):
            browser.resize(*size)
            browser.settle()
            fits = "(r => r.bottom <= innerHeight && r.right <= innerWidth)(e.getBoundingClientRect())"
            assert browser.each(".verdict, .each-file, article ol li:first-child", fits) == [True] * 3
        assert browser.each(".badge")[:2] == ["1 passed", "mixed"]
        (verdict,) = browser.each(".verdict")
        assert verdict.startswith("On average better in SNR (+3.")
        assert verdict.endswith(f"3 of 12 files lost in some way, most of all {NASTY}, 5 (SNR -6.00 dB).")
        bars = browser.each(".each-file rect", "[e.getAttribute('class'), e.getBoundingClientRect().height]")
        assert [trend for trend, _ in bars] == ["worse"] * 3 + ["better"] * 9
        assert [height / bars[2][1] for _, height in bars[:2]] == pytest.approx([6, 4], rel=0.05)
        assert browser.each(".tabs button") == [f"{NASTY}, {clip}" for clip in (5, 2, 7)]
        browser.resize(900, 640)
        for signal, name in (("before", "before"), ("processed", "now")):
            browser.click(f".clip:not([hidden]) button[data-signal={signal}]")
            browser.until("[...document.querySelectorAll('.clip:not([hidden]) canvas')].every(e => e.width)")
            browser.js("heard.length = 0")
            browser.click(".clip:not([hidden]) .overview", 0.3)
            heard = last_heard(browser)
            assert len(heard) > 2000
            assert heard == pytest.approx(np.load(reports / f"{name}.npy")[-len(heard) :], abs=1e-4)
    summary = (reports / "green/summary.md").read_text()
    assert re.search("`worse [▁-█]{3}│[▁-█]{9} better`", summary)
    assert "<img" not in summary


@pytest.mark.parametrize(("test", "worst"), [("test_clicks", "3"), ("test_gains", "527")])
def test_the_text_the_table_and_the_player_start_with_the_largest_loss(red, test, worst):
    card = card_of(red, test)
    (text,) = [note for note in red.each(f"{card} p.aside") if note.startswith("Worst files")]
    orders = [re.findall(r"net, (\d+)", own) for own in (text, " ".join(red.each(f"{card} .tabs button")))]
    assert orders[0] == orders[1] == red.each(f"{card} .files td.name")[:3]
    assert orders[0][: len(worst)] == list(worst)


def test_files_that_vanish_move_no_mean(red):
    card = card_of(red, "test_vanished")
    assert red.each(f"{card} .scores .number[data-label]") == ["12.000", "12.000", "+0.000"]
    assert red.each(f"{card} .files td.wide").count("in the golden, but missing from this run") == 2


def test_only_the_figure_that_failed_is_marked_and_its_digits_show_why(red):
    def rows(test):
        return red.each(f"#checks tr[data-check$='{test}']", "[...e.cells].slice(1, 6).map(cell => cell.textContent)")

    assert [row[0] for row in rows("test_figures") if "peak" in row[1]] == ["passed"]
    assert [row[0] for row in rows("test_figures") if "RMS" in row[1]] == ["failed"]
    assert rows("test_values") == [
        ["unchanged", "steady", "2.500", "2.500", "+0.000"],
        ["failed", "stoi", "0.978120", "0.978030", "+0.000090"],
    ]
    assert [row[0] for row in rows("test_vanished")] == ["failed", "unchanged"]
    card = card_of(red, "test_values")
    assert red.each(f"{card} .scores td.metric") == ["steady", "stoi failed"]
    assert "(it should stay within 0.0001%)" in red.each(f"{card} .findings")[0]


def test_another_error_shows_its_first_words_and_no_test_is_not_green(browser, reports):
    with visiting(browser, (reports / "red").as_uri()):
        assert "Not equal to tolerance" in browser.each("#failures [data-words*=test_numpy] .cause")[0]
    badges = {}
    for name in ("none", "green"):
        with visiting(browser, (reports / name).as_uri()):
            badges |= dict(browser.each("h1 .badge", "[e.textContent, getComputedStyle(e).color]"))
    assert badges["none ran"] != badges["1 passed"]


def test_the_summary_starts_with_the_worst_findings_and_counts_the_rest(reports):
    summary = (reports / "red/summary.md").read_text()
    items = re.findall("^- (.*)", summary.partition("test_many_findings")[2].partition("###")[0], re.MULTILINE)
    assert len(items) == 7
    assert re.fullmatch(r"and \d+ more", items[-1])
    assert re.search(r"\b7\b", items[0])
    assert any(item.startswith("**score**") and "worst: 7 (" in item for item in items)


def test_each_command_takes_as_many_goldens_as_the_page_says(red, reports, tmp_path):
    (offer,) = red.each("#accept-all")
    assert re.search("the 5 of 6 proposed goldens with no loss.*all 6 proposed goldens, and lower 1 bar", offer, re.S)
    subprocess.run(["git", "clone", "--quiet", reports, tmp_path], check=True)
    first, second = (
        subprocess.run(
            f"{sys.executable} -m {command.replace('-', '_', 1)}",
            shell=True,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        for command in red.each("#accept-all code")
    )
    assert "5 of 6 goldens accepted" in first.stdout
    assert first.stderr.endswith("which needs --allow-worse\n")
    assert (second.returncode, "6 of 6 goldens accepted" in second.stdout) == (0, True)
