"""Finding one's way around the report's page, in real browsers."""

import functools
import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
import pytest

from ..support.browsers import served
from ..support.pages import card_of, last_heard, visiting
from ..support.red_run import FAILURES, NASTY

pytestmark = pytest.mark.real_audio


def test_the_first_screen_lists_each_failure_with_its_cause(page):
    page.resize(900, 900)
    rows = page.each(
        "#failures a", "[e.children[0].textContent, e.children[1].textContent, e.getBoundingClientRect().bottom]"
    )
    causes = {test.partition("::")[2]: cause for test, cause, bottom in rows if bottom < 900}
    assert len(causes) == FAILURES
    assert list(causes)[:2] == ["test_case[2]", "test_case[10]"]
    assert f"test_case[{NASTY.encode('unicode_escape').decode()}]" in causes
    assert "click at 1.25 s" in causes["test_denoiser"]
    assert causes["test_plain"].startswith("AssertionError: the model's weights are <b>missing</b>")
    assert page.js("window.performance.getEntriesByType('resource').length") < 12  # only for the card in view
    assert abs(page.each(card_of(page, "test_not_kept"), "e.getBoundingClientRect().top")[0]) < 20


@pytest.mark.parametrize("ranges", [False, True], ids=["server", "range server"])
def test_from_a_server_it_plays_and_a_reload_stays_on_its_failure(browser, folder, ranges):
    with served(folder / "report", ranges) as address, visiting(browser, address):
        browser.click(f"{card_of(browser, 'test_denoiser')} .play")
        assert last_heard(browser).any()
        browser.type("p")
        browser.click("#failures a[href='#failure-10']")
        browser.reload()
        browser.until("document.querySelector('#failure-10 canvas').width")
        assert abs(browser.each("#failure-10", "e.getBoundingClientRect().top")[0]) < 20


@functools.cache
def pasted(command, folder):
    """What a shell prints for it, in another checkout."""
    with tempfile.TemporaryDirectory() as checkout:
        shutil.copytree(folder, checkout, ignore=shutil.ignore_patterns("assets", "temp", ".*"), dirs_exist_ok=True)
        Path(checkout, ".git").mkdir()
        environment = os.environ | {"PATH": f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.check_output(command, shell=True, cwd=checkout, env=environment, text=True)


def test_a_copied_command_takes_that_golden_alone(page, folder):
    card = card_of(page, "onerror")
    page.click(f"{card} .copy")
    page.type("/")
    page.paste()
    command = page.js("document.activeElement.value")
    output = pasted(command, folder)
    assert "1 of 1 golden accepted" in output
    assert "onerror" in output


def rows(page):
    return page.each("#checks tbody tr", "[...e.cells].map(cell => cell.textContent)")


def test_sorting_keeps_a_metric_together_and_a_corpus_among_the_rest(page):
    page.click("#checks th:nth-child(4) button")
    found = [(at, metric, float(now)) for at, (_, _, metric, now, *_) in enumerate(rows(page)) if "SI-SDR" in metric]
    places, metrics, scores = zip(*found, strict=True)
    assert {"SI-SDR (dB)", "model SI-SDR (dB)"} <= set(metrics)
    assert set(np.diff(places)) == {1}
    assert list(scores) == sorted(scores)
    page.click("#checks th:nth-child(1) button")
    cases = [row[0][-4:] for row in rows(page) if re.search(r"case\[\d", row[0])]
    assert list(dict.fromkeys(cases)) == ["e[2]", "[10]"]


def test_filtering_by_test_and_metric(page):
    page.type("/naïve")
    assert len(page.each("article")) == len(page.each("#failures li")) == 1
    assert sorted((metric, result) for _, result, metric, *_ in rows(page)) == [
        ("SI-SDR (dB)", "unchanged"),
        ("SNR (dB)", "failed"),
    ]
    page.type(" SI-SDR")
    assert [row[2] for row in rows(page)] == ["SI-SDR (dB)"]


def test_filtering_by_a_file_of_a_corpus(page):
    page.type("/quiet_room")  # This file has not changed, so no finding names it.
    (card,) = page.each("article .id")[:1]
    assert "test_corpus" in card and len(page.each("article")) == len(page.each("#failures li")) == 1
    assert page.each(".files td.name") == ["quiet_room"] * 2
    assert {row[0] for row in rows(page)} == {card}


def test_the_filter_silences_what_it_hides_and_holds_after_back(page):
    page.click("#failure-1 .play")
    page.until("heard.length")
    page.type("/cutoff\n")
    page.until("heard.every(h => h.node.isOver)")
    card_of(page, "test_cutoff")
    page.type("/ nothing")
    assert page.each("article") == []
    state = "[document.getElementById('search').value, document.querySelectorAll('article:not([hidden])').length]"
    page.back()
    page.until(f"{state}.join() == 'cutoff,1'")
    page.open(page.js("location.href.split('?')[0]"))
    assert page.js(state) == ["", FAILURES]
    page.back()
    page.until(f"{state}.join() == 'cutoff,1'")


def test_a_phone_shows_every_score_and_the_whole_player(page):
    page.resize(375, 667)
    card = card_of(page, "test_denoiser")
    page.click(f"{card} .findings li:first-child button")
    page.settle()
    (top,) = page.each(f"{card} .toolbar", "e.getBoundingClientRect().top")
    assert top >= 0 and page.each(f"{card} .lane.processed", "e.getBoundingClientRect().bottom")[0] <= 668
    assert page.each(f"{card} .lanes", "e.getBoundingClientRect().bottom")[0] - top < 667
    card = card_of(page, "test_cutoff")
    fits = "e.getBoundingClientRect().right <= 375 && e.scrollWidth <= e.clientWidth + 1"
    assert set(page.each(f"{card} td, {card} .toolbar button", fits)) == {True}
    page.each("#checks", "void e.scrollIntoView()")
    page.settle()
    assert set(page.each("#checks td", fits)) == {True}
    assert "at least 0.001" in page.each("#checks td")
    assert page.js("document.documentElement.scrollWidth") <= 375
    light = page.js("getComputedStyle(document.body).backgroundColor")
    page.click("#theme")
    assert page.js("getComputedStyle(document.body).backgroundColor") != light
