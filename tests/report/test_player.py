"""Hearing and seeing a failure's audio on the report's page, in real browsers."""

import json
import re

import numpy as np
import pytest

import pytest_kudio as kudio

from ..support.pages import card_of, clock, last_heard

pytestmark = pytest.mark.real_audio

SR = 16000


def failure_file(folder, test, name):
    (path,) = folder.glob(f"temp/kudio/{test}-*/{name}.wav")
    return kudio.load(path).samples


def test_each_signal_has_one_meaning_and_switching_keeps_the_place(page, folder):
    card = card_of(page, "test_denoiser")
    # A kept copy may come from any run that passed, so it is not called the recorded one.
    assert page.each(f"{card} .before .meaning") == ["the old output, from a run that matched the old golden"]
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


def test_a_corpus_shows_its_worst_files(page):
    card = card_of(page, "test_corpus")
    assert page.each(f"{card} .files td.name")[:2] == ["street", "cafe"]
    assert page.each(f"{card} .tabs button") == ["model, street", "model, cafe"]
    page.click(f"{card} .tabs button:last-child")
    assert page.each(f"{card} .lane b") == ["Reference", "Before", "Now", "Difference"]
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


def test_each_of_many_clicks_plays_and_a_part_that_is_not_held_says_so(page):
    card, seconds = card_of(page, "test_eight_clicks"), 55 / 3
    page.click(f"{card} [data-action=loop]")
    page.type("4")
    page.click(f"{card} .overview", 0.9 / seconds)
    assert np.flatnonzero(last_heard(page)) == pytest.approx([0.1 * 48000], abs=0.03 * 48000)
    assert page.each(f"{card} .lane.processed .rows span") == ["L", "R"]
    page.js("heard.length = 0")
    page.click(f"{card} .overview", 9.1 / seconds)
    assert "does not hold the audio at 9." in page.each(f"{card} .trouble")[0]
    assert page.each(f"{card} .play") == ["Play"] and page.js("heard.length") == 0
    gaps = page.each(
        f"{card} .absent", "[e.offsetLeft, e.offsetLeft + e.offsetWidth].map(x => x / e.parentElement.offsetWidth)"
    )
    assert any(start < 9.1 / seconds < stop for start, stop in gaps)


def test_labels_do_not_overprint_and_zooming_parts_them(page):
    def labels():
        page.settle()
        shown = "getComputedStyle(e).visibility == 'visible' && (r => [r.left, r.right])(e.getBoundingClientRect())"
        return sorted(filter(None, page.each(f"{card} .lanes .mark span", shown)))

    card = card_of(page, "test_crowded")
    assert 0 < len(crowded := labels()) < 3 and (np.diff(np.ravel(crowded)) > 0).all()
    page.type("++")
    assert len(parted := labels()) == 3 and (np.diff(np.ravel(parted)) > 0).all()


def test_a_lost_tail_is_marked_and_its_finding_plays_it(page):
    card = card_of(page, "test_lost_tail")
    assert page.each(f"{card} .lanes .mark", "[e.textContent, +e.dataset.start, +e.dataset.end]") == [
        ["length", 45000 / SR, 3]
    ]
    page.click(f"{card} .findings button")
    assert page.until("heard[0]?.offset") > 1


def test_a_voices_words_stand_beside_its_audio_as_text(page):
    assert page.each(f"{card_of(page, 'test_says')} .player .words dd") == ["Do not take it.", "<b>Do</b> take it"]
    words = page.each(f"{card_of(page, 'test_voice')} .player .words dd")
    assert words == ["Wait fifteen minutes.", "Wait fifty minutes"]


def test_a_corpus_of_other_shapes_plays_at_its_outputs_rate(page):
    card, peaks = card_of(page, "test_other_shapes"), {}
    for number in (1, 2):
        page.click(f"{card} .tabs button:nth-of-type({number})")
        page.js("heard.length = 0")
        page.type("3p")
        assert page.until("heard[0] && [heard[0].node.buffer.sampleRate, heard[0].node.buffer.duration]") == [48000, 1]
        page.settle()
        (name,) = page.each(f"{card} .tabs [aria-pressed=true]")
        peaks[name] = page.each(f"{card} .peak")
    assert peaks["aec, 1"][0] == "silent" != peaks["aec, 0"][0]
    before_db, now_db = (float(peak.split()[1].replace("−", "-")) for peak in peaks["aec, 1"][1:3])
    assert now_db - before_db == pytest.approx(20, abs=0.2)  # A tenth of the echo is left, and was a hundredth.


def playing(page):
    return list(filter(None, page.each(".play", "e.textContent == 'Pause' && e.closest('article').id")))


def heard_signal(page, card):
    return page.each(f"{card} [data-signal][aria-pressed=true]", "e.dataset.signal")[0]


def test_keys_follow_the_cards_and_their_help_stands_above_them(page):
    assert page.each(".keys", "e.getBoundingClientRect().top") < page.each(
        "#failure-1", "e.getBoundingClientRect().top"
    )
    page.click("#failure-1 .play")
    page.type("1")
    assert heard_signal(page, "#failure-1") == "reference"
    page.type("jp")
    assert playing(page) == ["failure-2"]
    page.each("#failure-7", "void e.scrollIntoView()")
    page.settle()
    page.type("2p")
    assert heard_signal(page, "#failure-2") == "before" and playing(page) == []
    page.type("p")
    assert playing(page) == ["failure-7"]
    page.type("kp")
    assert playing(page) == ["failure-6"]


def test_keys_act_on_a_finding_low_on_the_screen_and_one_sound_plays(page):
    page.click("#failure-1 .play")
    page.until("heard.length")
    page.click("#failure-1 .copy")
    page.each("#failure-2 .findings", "void e.scrollIntoView({block: 'end'})")
    page.tab()
    page.tab()
    assert page.js("document.activeElement.matches('#failure-2 .findings button')")
    assert page.each("#failure-2", "e.getBoundingClientRect().top")[0] > 400
    page.type("2p")
    assert [heard_signal(page, card) for card in ("#failure-1", "#failure-2")] == ["processed", "before"]
    assert playing(page) == ["failure-2"]
    page.until("heard.filter(h => !h.node.isOver).length == 1")


def test_a_goldens_difference_file_holds_the_fault_alone(folder):
    assert np.flatnonzero(abs(failure_file(folder, "test_denoiser", "difference")) > 1e-6).tolist() == [20000]
    assert sorted(path.stem for path in folder.glob("temp/kudio/test_not_kept-*/*")) == ["processed", "reference"]
    worst = sorted(folder.glob("temp/kudio/test_corpus-*/*/difference.wav"))
    assert [np.flatnonzero(abs(kudio.load(path).samples) > 1e-6).tolist() for path in worst] == [[6000], [2000]]
    checks = json.loads((folder / "report/results.json").read_text())["checks"]
    assert all(check["media"] for check in checks if check["outcome"] == "failed")
