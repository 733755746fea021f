"""The report's charts: each shows the figure that failed against its own limit."""

import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import pytest_kudio as kudio
from pytest_kudio.compare.snapshot import Snapshot
from pytest_kudio.golden.explain.plots import band_plots, datasheet_plots
from pytest_kudio.golden.judge.levels import level_changes
from pytest_kudio.golden.settings import Settings
from pytest_kudio.report.page.charts import charts_of
from pytest_kudio.results import Breach, Curve, Plot

from ..support.pages import card_of

SVG = "{http://www.w3.org/2000/svg}"
# Each mark's centre, and the edges of each limit and label, in pixels.
GEOMETRY = """(all => ({
    marks: all(".breach circle").map(([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2]),
    limits: all(".allowed"), labels: all(".breach text"),
    words: [...document.querySelectorAll(".breach text")].map(e => e.textContent),
    ticks: [...document.querySelectorAll("text[text-anchor=end][dx]")].map(e => +e.textContent.replace("−", "-")),
}))(selector => [...document.querySelectorAll(selector)].map(e => e.getBoundingClientRect()).map(
    r => [r.left, r.top, r.right, r.bottom]
))"""
CHART_WIDTH = 330  # A phone leaves this much.


def drawn(page, test):
    """The legend of a failure's first chart, and what the browser lays out for each of its charts."""
    card = card_of(page, test)
    legend, charts = page.each(f"{card} .legend .allowed")[0], []
    page.resize(CHART_WIDTH, 600)
    for source in page.each(f"{card} .chart img", "e.src"):
        page.open(source)
        charts.append(page.js(GEOMETRY))
    return legend, charts


def clear_marks(chart):
    """How many marks lie wholly outside every limit."""

    def distance(x, y, left, top, right, bottom):
        return max(left - x, x - right, top - y, y - bottom)

    return sum(all(distance(*mark, *limit) > 6 for limit in chart["limits"]) for mark in chart["marks"])


@pytest.mark.real_audio
def test_distortion_is_drawn_against_the_limit_that_failed(page):
    legend, charts = drawn(page, "test_distortion")
    assert legend == "allowed: at most -60 dB"
    # The third harmonic of a x^3 has a quarter of a x^2 times the amplitude of x.
    assert [float(word.split()[0]) for word in charts[-1]["words"]] == pytest.approx(
        [20 * np.log10(0.02 * 0.5**2 / 4)], abs=0.1
    )
    assert clear_marks(charts[-1]) == 1


@pytest.mark.real_audio
def test_a_tight_passband_gets_a_close_up(page):
    _, (whole, close) = drawn(page, "test_passband")
    assert (clear_marks(whole), clear_marks(close)) == (0, 1)
    assert close["words"] == [f"{-20 * np.log10(1 + 0.6**8):.3f} dB at 1.20 kHz"]
    assert max(np.abs(close["ticks"])) <= 0.2


@pytest.mark.real_audio
def test_of_nine_breaches_each_can_be_seen_and_a_null_is_labelled_on_a_short_axis(page):
    _, (whole, *close_ups) = drawn(page, "test_nine_breaches")
    assert len(whole["marks"]) == 9
    assert whole["words"][0] == "-300.0 dB at 4.00 kHz" and min(whole["ticks"]) >= -80
    assert clear_marks(whole) + sum(map(clear_marks, close_ups)) >= 9
    for chart in (whole, *close_ups):
        assert all(left >= 0 and right <= CHART_WIDTH for left, _, right, _ in chart["labels"])
        for one, other in itertools.combinations(chart["labels"], 2):
            assert one[2] <= other[0] or other[2] <= one[0] or abs(one[1] - other[1]) >= 11


@pytest.mark.real_audio
def test_the_text_and_the_band_chart_agree(page):
    said = float(re.search(r"[+-][\d.]+(?= dB)", page.each(f"{card_of(page, 'test_cutoff')} .findings li")[0])[0])
    _, (whole, *_) = drawn(page, "test_cutoff")
    assert float(whole["words"][0].split()[0]) == pytest.approx(said, abs=3)


@pytest.mark.real_audio
def test_without_a_before_it_draws_what_the_golden_stores(page, folder):
    card = card_of(page, "test_not_kept")
    assert page.each(f"{card} .lane b") == ["Reference", "Now"]
    assert "what the golden stores" in page.each(f"{card} .no-before")[0]
    page.click(f"{card} .picture .timed", 0.5)
    assert page.until("heard[0]?.offset") == pytest.approx(1.5, abs=0.05)
    assert len(page.each(f"{card} .picture .playhead")) == 1
    (source,) = page.each(f"{card} img[alt^=Level]", "e.getAttribute('src')")
    assert page.js(f"document.querySelector('img[src=\"{source}\"]').decode().then(() => true)")
    assert len(ElementTree.parse(folder / "report" / source).findall(f".//{SVG}polyline")) == 2


FINITE = st.floats(-1e9, 1e9)
NUMBERS = FINITE | st.sampled_from([np.nan, -np.inf])


@given(st.lists(st.tuples(NUMBERS, NUMBERS), max_size=20), st.booleans(), st.text(), st.tuples(*[FINITE] * 4))
@example([(1.0, 0.0), (1e-299, 0.0), (5e-324, 0.0)], True, "", (0.0, 5e-324, 0.0, 0.0))
def test_any_plot_is_a_picture_with_its_points_inside(points, log_x, text, missed):
    curve = Curve(text, tuple(x for x, _ in points), tuple(y for _, y in points))
    x, y, start, high = missed
    (plot,) = Plot(text, text, text, (curve,), log_x=log_x).marking(
        [Breach(x, y, text, (start, start + 1, None, high))]
    )
    whole, *_ = [ElementTree.fromstring(chart.svg()) for chart in charts_of(plot)]
    (line,) = whole.iter(f"{SVG}polyline")
    assert all(0 <= float(place) <= 100 for place in line.get("points").replace(",", " ").split())


@st.composite
def breaches(draw):
    hz, edge = draw(st.floats(20, 20000)), draw(st.floats(-150, 20))
    excess, width = 10 ** draw(st.floats(-5, 2.5)), draw(st.none() | st.floats(0, 50))
    span = hz / draw(st.floats(1, 2)), hz * draw(st.floats(1, 2))
    if draw(st.booleans()):
        return Breach(hz, edge + excess, f"{excess:g} over", (*span, None if width is None else edge - width, edge))
    return Breach(hz, edge - excess, f"{excess:g} under", (*span, edge, None if width is None else edge + width))


@given(st.lists(breaches(), min_size=1, max_size=9))
def test_any_breach_is_drawn_apart_from_its_limit_and_the_worst_is_labelled(missed):
    (plot,) = Plot("", "Hz", "dB", (Curve("", (10, 24000), (0, -200)),), log_x=True).marking(missed)
    charts = charts_of(plot)

    def gap(chart, breach):
        _, top, _, height = chart.box(breach.limit)
        return max(top - chart.down(breach.y), chart.down(breach.y) - top - height) if breach in chart.breaches else 0

    assert all(max(gap(chart, breach) for chart in charts) > 4.5 for breach in missed)
    worst = max(missed, key=lambda breach: breach.excess)
    assert charts[0].labels()[0].text == worst.label


@pytest.mark.parametrize("seed", range(20))
def test_a_goldens_charts_mark_just_what_its_judge_failed(seed):
    rng = np.random.default_rng(seed)
    spectrum = np.fft.rfft(rng.normal(0, 0.1, 8000)) * np.geomspace(1, 10 ** -rng.uniform(0, 4), 4001)
    gains_db = np.interp(range(4001), [0, 125, 500, 2000, 4000], rng.normal(0, 0.1, 5)) + rng.choice([0, 1])
    old, new = (Snapshot.of_audio(kudio.Audio(np.fft.irfft(spectrum * 10 ** (db / 20)), 16000)) for db in (0, gains_db))
    judged = {finding.kind: finding.value for finding in level_changes(old, new, Settings())}
    marked = {plot.title: sorted(y for _, y, _ in plot.breaches) for plot in band_plots(old, new, Settings())}
    assert marked.get("Change of each octave band", []) == sorted(change for *_, change in judged.get("bands", ()))
    assert marked.get("Change of the level", [None]) == [judged.get("gain")]


def test_a_datasheet_marks_the_figure_that_moved():
    old = {"corner": 1000.0} | {f"gain at {hz} Hz": -10 * np.log10(1 + (hz / 1000) ** 2) for hz in (250, 1000, 4000)}
    new = {"corner": 1030.0} | {f"gain at {hz} Hz": -10 * np.log10(1 + (hz / 1030) ** 2) for hz in (250, 1000, 4000)}
    (plot,) = datasheet_plots(old, new)
    (breach,) = plot.marked
    assert (breach.x, breach.label) == (1030, "corner 1000 Hz -> 1030 Hz") and breach.limit[0] < 1000 < breach.limit[1]
    assert any(chart.shows(breach) for chart in charts_of(plot))
    (plot,) = datasheet_plots(old, old | {"gain at 4000 Hz": -12.5})
    assert plot.breaches == ((4000, -12.5, "-12.3 dB -> -12.5 dB"),)
