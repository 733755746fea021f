"""The report's page in real browsers: opened from a file, and from servers with and without Range support."""

import functools
import json
import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import pytest_kudio as kudio

from ..support.browsers import Chromium, Firefox, served
from ..support.needs import needs
from ..support.red_run import NASTY, red_run

pytestmark = pytest.mark.real_audio

SR = 16000
# Notes what is handed to the speakers.
LISTEN = """(() => {
    const start = AudioBufferSourceNode.prototype.start;
    window.heard = [];
    AudioBufferSourceNode.prototype.start = function (when, offset, seconds) {
        heard.push({ node: this, offset, seconds });
        this.addEventListener("ended", () => (this.isOver = true));
        return start.call(this, when, offset, seconds);
    };
})()"""
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("project") / "it's mine"
    path.mkdir()
    output = red_run(path).stdout
    assert "13 failed, 2 passed" in output
    return path


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(Chromium, marks=needs("chromium", "playwright")),
        pytest.param(Firefox, marks=needs("firefox-esr", "geckodriver", "selenium")),
    ],
)
def browser(request):
    started = request.param()
    yield started
    started.close()


@pytest.fixture(scope="module")
def addresses(folder):
    with served(folder / "report", ranges=False) as plain, served(folder / "report", ranges=True) as ranged:
        yield {"file": (folder / "report").as_uri(), "server": plain, "range server": ranged}


@pytest.fixture(params=["file", "server", "range server"])
def page(request, browser, addresses):
    browser.resize(900, 640)
    browser.open(f"{addresses[request.param]}/index.html?{request.node.originalname}")
    browser.js(LISTEN)
    yield browser
    problems, browser.problems[:] = list(browser.problems), []
    assert problems == []


def card_of(page, test):
    """Follows its link in the list, and returns its selector."""
    (target,) = page.each(f"#failures [data-words*='{test}'] a", "e.hash")
    page.click(f"#failures a[href='{target}']")
    page.until(f"[...document.querySelectorAll('{target} .clip:not([hidden]) canvas')].every(e => e.width)")
    return target


def clock(page, card):
    return float(page.each(f"{card} .clock")[0].removesuffix(" s"))


def last_heard(page):
    """The first channel from where playing began, for 1.5 s at most."""
    page.until("heard.length")
    samples = "h.node.buffer.getChannelData(0).slice(Math.round(h.offset * 16000)).slice(0, 24000)"
    text = page.js(f"(h => {samples}.map(x => Math.round(x * 32768)).join())(heard.at(-1))")
    return np.array(text.split(","), dtype=float) / 32768


def failure_file(folder, test, name):
    (path,) = folder.glob(f"temp/kudio/{test}-*/{name}.wav")
    return kudio.load(path).samples


def chart(page, folder, card, title):
    (source,) = page.each(f"{card} img[alt*='{title}']", "e.getAttribute('src')")
    page.each(f"{card} img[alt*='{title}']", "void e.scrollIntoView()")
    assert page.js(f"document.querySelector('{card} img[src=\"{source}\"]').decode().then(() => true)")
    return ElementTree.parse(folder / "report" / source)


def test_the_first_screen_lists_each_failure_with_its_cause(page):
    rows = page.each(
        "#failures a", "[e.children[0].textContent, e.children[1].textContent, e.getBoundingClientRect().bottom]"
    )
    causes = {test.partition("::")[2]: cause for test, cause, bottom in rows if bottom < 640}
    assert len(causes) == 13
    assert list(causes)[:2] == ["test_case[2]", "test_case[10]"]
    assert f"test_case[{NASTY.encode('unicode_escape').decode()}]" in causes
    assert "click at 1.25 s" in causes["test_denoiser"]
    assert causes["test_plain"] == "AssertionError: the model's weights are <b>missing</b>"
    assert page.js("window.performance.getEntriesByType('resource').length") < 12  # only for the card in view
    assert abs(page.each(card_of(page, "test_not_kept"), "e.getBoundingClientRect().top")[0]) < 20


def test_the_text_and_the_band_chart_agree(page, folder):
    card = card_of(page, "test_cutoff")
    said = float(re.search(r"[+-][\d.]+(?= dB)", page.each(f"{card} .findings li")[0])[0])
    drawn = [float(text.text) for text in chart(page, folder, card, "octave").iterfind(f".//{SVG}text[@class='value']")]
    assert min(drawn) > -0.5
    assert max(drawn) == pytest.approx(said, abs=3)


def test_each_signal_has_one_meaning_and_switching_keeps_the_place(page, folder):
    card = card_of(page, "test_denoiser")
    page.click(f"{card} [data-action=loop]")
    for key, name in zip("1234", ["reference", "before", "processed", "difference"], strict=True):
        page.click(f"{card} .overview", 0.2)
        page.type(key)
        assert page.each(f"{card} [data-signal][aria-pressed=true]", "e.dataset.signal") == [name]
        offset, samples = page.js("heard.at(-1).offset"), last_heard(page)
        assert offset > 0.59
        assert abs(samples - failure_file(folder, "test_denoiser", name)[round(offset * SR) :][:24000]).max() < 1e-4
    page.until(f"parseFloat(document.querySelector('{card} .clock').textContent) > {offset + 0.05}")

    card = card_of(page, "test_too_loud")  # check_audio
    assert page.each(f"{card} .lane b") == ["Before", "Now", "Difference"]
    page.click(f"{card} .play")
    page.until(f"heard.at(-1).node.buffer.length == {SR}")
    gain_db = float(re.fullmatch(r"turned down by (\d+) dB", page.each(f"{card} .processed .gain")[0])[1])
    peak = page.js("Math.max(...heard.at(-1).node.buffer.getChannelData(0).map(Math.abs))")
    assert peak < 1
    assert peak * 10 ** (gain_db / 20) == pytest.approx(
        abs(failure_file(folder, "test_too_loud", "processed")).max(), 1e-3
    )


def test_without_a_before_it_draws_what_the_golden_stores(page, folder):
    card = card_of(page, "test_not_kept")
    assert page.each(f"{card} .lane b") == ["Reference", "Now"]
    assert "what the golden stores" in page.each(f"{card} .no-before")[0]
    assert len(chart(page, folder, card, "Level").findall(f".//{SVG}polyline")) == 2
    page.click(f"{card} .picture .timed", 0.5)
    assert page.until("heard[0]?.offset") == pytest.approx(1.5, abs=0.05)
    assert len(page.each(f"{card} .picture .playhead")) == 1


def test_a_corpus_shows_its_worst_files(page):
    card = card_of(page, "test_corpus")
    assert page.each(f"{card} .files td.name")[:2] == ["3", "1"]
    assert page.each(f"{card} .tabs button") == ["model, 3", "model, 1"]
    page.click(f"{card} .tabs button:last-child")
    assert page.each(f"{card} .lane b") == ["Reference", "Before", "Now", "Difference"]
    assert len(page.each(f"{card} .clip .chart")) == 1
    page.type("4")
    page.click(f"{card} .clip .findings button")
    assert np.flatnonzero(abs(last_heard(page)) > 0.01).tolist() == [2000]


def test_faults_far_apart_are_each_drawn_and_heard_on_the_clips_clock(page):
    card = card_of(page, "test_far_apart")
    page.type("4")
    page.click(f"{card} .findings [data-start^='12']")
    assert np.flatnonzero(last_heard(page)).tolist() == [round(0.75 * SR)]
    assert 11.25 <= clock(page, card) <= 12.76
    assert page.each(f"{card} .lanes .mark") == ["click"]
    assert page.each(f"{card} .channel", "e.selectedOptions[0].text") == ["Left channel"]

    page.type("p")
    page.js("heard.length = 0")
    page.click(f"{card} .overview .mark[data-channel='1']")
    assert np.flatnonzero(last_heard(page))[[0, -1]] == pytest.approx([12000, 12320], abs=4)
    assert 49.24 <= clock(page, card) <= 50.78
    page.settle()
    assert page.each(f"{card} .lanes .mark") == ["dropout"]
    assert len(page.each(f"{card} .lanes .playhead")) == 1


def test_zoom_goes_down_to_samples(page):
    card = card_of(page, "test_excerpt")
    assert page.each(f"{card} .axis span")[0] == "30.0 s"
    page.click(f"{card} .lane.processed .wave", 0.5, drag_to=0.6)
    page.settle()
    assert page.each(f"{card} .difference .peak") == ["silent"]
    page.type("0")
    page.click(f"{card} .lanes .mark span")
    page.type("ps")
    page.settle()
    assert "496000" in page.each(f"{card} .axis span")
    assert page.each(f"{card} .difference .peak") == ["peak −6.0 dBFS"]
    top_row = "[...e.getContext('2d').getImageData(0, 3, e.width, 1).data].filter((_, at) => at % 4 == 3)"
    (ink,) = page.each(f"{card} .difference .wave", top_row)
    assert np.flatnonzero(ink) == pytest.approx(len(ink) / 2, abs=5)
    assert any(ink)


def test_keys_act_on_the_card_in_view(page):
    def playing():
        return page.js(
            "[...document.querySelectorAll('.play')].find(e => e.textContent == 'Pause')?.closest('article').id"
        )

    page.click("#failure-1 .play")
    page.type("1")
    assert page.each("#failure-1 [data-signal][aria-pressed=true]") == ["Reference"]
    page.type("jp")
    assert playing() == "failure-2"
    page.each("#failure-7", "void e.scrollIntoView()")
    page.settle()
    page.type("p")
    assert playing() == "failure-7"
    page.type("kp")
    assert playing() == "failure-6"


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


def test_filtering_and_sorting(page):
    def rows():
        return page.each("#checks tbody tr", "[...e.cells].map(cell => cell.textContent)")

    page.click("#checks th:nth-child(4) button")
    scores = [(metric, float(now)) for _, _, metric, now, *_ in rows() if now]
    assert scores == sorted(scores, key=lambda score: (score[0].lower(), score[1]))
    assert len(dict(scores)) > 3
    page.click("#checks th:nth-child(1) button")
    assert list(dict.fromkeys(row[0][-4:] for row in rows() if re.search(r"case\[\d", row[0]))) == ["e[2]", "[10]"]
    page.type("/naïve")
    assert len(page.each("article")) == len(page.each("#failures li")) == 1
    assert sorted((metric, result) for _, result, metric, *_ in rows()) == [
        ("SI-SDR (dB)", "unchanged"),
        ("SNR (dB)", "worse"),
    ]
    page.type(" SI-SDR")
    assert [row[2] for row in rows()] == ["SI-SDR (dB)"]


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
    page.open(page.js("new URL('../index.html', document.querySelector('img').src).href"))
    assert page.js(state) == ["", 13]
    page.back()
    page.until(f"{state}.join() == 'cutoff,1'")


def test_breaches_are_marked_and_a_phone_shows_every_score(page, folder):
    page.resize(375, 700)
    picture = chart(page, folder, card_of(page, "test_response"), "esponse")
    assert len(picture.findall(f".//{SVG}g[@class='breach']/{SVG}circle")) == 1
    assert len(picture.findall(f".//{SVG}rect[@class='allowed']")) == 2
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


def test_a_goldens_difference_file_holds_the_fault_alone(folder):
    assert np.flatnonzero(abs(failure_file(folder, "test_denoiser", "difference")) > 1e-6).tolist() == [20000]
    assert sorted(path.stem for path in folder.glob("temp/kudio/test_not_kept-*/*")) == ["processed", "reference"]
    worst = sorted(folder.glob("temp/kudio/test_corpus-*/*/difference.wav"))
    assert [np.flatnonzero(abs(kudio.load(path).samples) > 1e-6).tolist() for path in worst] == [[6000], [2000]]
    checks = json.loads((folder / "report/results.json").read_text())["checks"]
    assert all(check["media"] for check in checks if check["outcome"] == "failed")
