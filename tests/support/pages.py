"""Using a report's page in a browser, and hearing what it plays."""

import itertools
from contextlib import contextmanager

import numpy as np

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
_VISITS = itertools.count()


@contextmanager
def visiting(browser, address):
    """Loads the page afresh, and fails on any error of its scripts."""
    browser.resize(900, 640)
    browser.open(f"{address}/index.html?{next(_VISITS)}")
    browser.js(LISTEN)
    yield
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
    """The first channel from where playing began, 24,000 samples at most."""
    page.until("heard.length")
    samples = "h.node.buffer.getChannelData(0).slice(Math.round(h.offset * h.node.buffer.sampleRate)).slice(0, 24000)"
    text = page.js(f"(h => {samples}.map(x => Math.round(x * 32768)).join())(heard.at(-1))")
    return np.array(text.split(","), dtype=float) / 32768
