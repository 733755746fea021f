import html
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import pytest_kudio as kudio
from pytest_kudio.report.gathering import Gathering
from pytest_kudio.report.listening.lineup import Lineup, passages
from pytest_kudio.report.listening.players import players
from pytest_kudio.report.numbers import ScoreCells
from pytest_kudio.report.page.html import page
from pytest_kudio.report.page.media import Assets, share_out
from pytest_kudio.report.proposals import Offers
from pytest_kudio.report.records import Check, FinishedTest
from pytest_kudio.report.summary import Summary
from pytest_kudio.results import CheckResult, Score
from pytest_kudio.verdict import Evidence

from ..support.project import REPORT, UPDATE

NASTY = "<img src=x onerror=alert(1)>|`*[a](//b)*/../音 @all"
SUITE = f"""
def test_scores(kudio_golden):
    kudio_golden.check(CLEAN, OUT, SR)

def test_second(kudio_golden):
    kudio_golden.check(CLEAN, OUT / 2, SR, name="second")

def test_wave(kudio_golden):
    kudio_golden.check_audio(9 * OUT, SR)

def test_corpus(kudio_golden):
    corpus = kudio.Corpus([CLEAN] * 3, [CLEAN + (NOISY - CLEAN) * n for n in (1, 3, 2)], sr=SR)
    kudio_golden.check_corpus(kudio.evaluate(corpus, {{{NASTY!r}: lambda x, sr: x * OUT[0] / NOISY[0]}}, jobs=1))

@pytest.mark.parametrize("case", [0], ids=[{NASTY!r}])
def test_named(kudio_golden, case):
    kudio_golden.check(CLEAN, OUT, SR, name={NASTY!r})

def test_fine():
    kudio.assert_snr_at_least(CLEAN, NOISY, 10)
"""
OTHERS = """
def test_long():
    clean = kudio.Signals(SR).white_noise(60)
    broken = clean.copy()
    broken[40 * SR : 40 * SR + 160] = 0
    kudio.assert_audio_close(clean, broken, SR)

def test_response():
    kudio.assert_frequency_response(lambda x: x / 2, SR, {1000: 0, (0, 100): (None, -40)})

def test_nan():
    kudio.assert_clean(np.r_[CLEAN, np.nan, np.inf])

def test_expected():
    with pytest.raises(kudio.AudioAssertionError):
        kudio.assert_silent(CLEAN)

def test_plain():
    assert False
"""


def results(project):
    return json.loads((project.path / "report/results.json").read_text())


def report_files(project):
    return {path.name: path.read_bytes() for path in (project.path / "report").rglob("*") if path.is_file()}


@pytest.fixture
def red(project):
    project.write(SUITE)
    project.run(UPDATE).assert_outcomes(passed=6)
    project.write(OTHERS, "test_others.py")
    project.run(REPORT, GAIN=0.9).assert_outcomes(passed=2, failed=9)
    return project


def test_the_files_of_a_report(red):
    document = results(red)
    assert (document["format"], document["totals"]) == (1, {"failed": 8, "passed": 1, "expected": 1})
    assert document["other_failures"] == ["test_others.py::test_plain"]
    assert [bool(check["media"]) for check in document["checks"]] == [True] * 8 + [False] * 2
    (long,) = [check for check in document["checks"] if "test_long" in check["test"]]
    assert re.fullmatch(r"The page holds 33\.\d+ s to 53\.\d+ s, of a clip of 60.00 s\.", long["media"]["remarks"][0])
    (wave,) = [check for check in document["checks"] if "test_wave" in check["test"]]
    gains = {signal["name"]: signal["gain_db"] for signal in wave["media"]["signals"]}
    assert gains["before"] == gains["processed"] < 0
    assert all(abs(soundfile.read(red.path / "report" / s["audio"])[0]).max() < 0.99 for s in wave["media"]["signals"])
    assert all(ElementTree.parse(red.path / "report" / chart["image"]) for chart in wave["media"]["charts"])
    assert document["other_messages"] == {"test_others.py::test_plain": "assert False"}
    for name in ("index.html", "summary.md"):
        assert "<img src=x" not in (red.path / "report" / name).read_text()
    assert r"&gt;\|\`\*\[a\](//b)\*/" in (red.path / "report/summary.md").read_text()

    serial = report_files(red)
    red.run(REPORT, "-n2", GAIN=0.9)
    assert report_files(red) == serial

    # It removes only its own files.
    edited = next(red.path.glob("report/assets/*.svg"))
    mine = [red.path / "report/notes.txt", red.path / "report/assets/mine.png", edited]
    for path in mine:
        path.write_text("mine")
    red.run(REPORT, "test_it.py").assert_outcomes(passed=6)
    assert set(report_files(red)) == {
        ".gitignore",
        "index.html",
        "results.json",
        "summary.md",
        "proposals.json",
        *(path.name for path in mine),
    }
    (red.path / "report/index.html").write_text("my site")
    red.run(REPORT).stderr.fnmatch_lines(["*index.html is not from a report*"])
    assert (red.path / "report/index.html").read_text() == "my site"


def test_a_report_that_is_short_of_room_shortens_audio_before_it_drops_any():
    gathering, result = Gathering(), CheckResult("assert_clean", False, "")
    for case in range(8):
        evidence = Evidence(None, kudio.Audio(kudio.Signals(16000).white_noise(20, seed=case), 16000))
        check = Check(result, *players(result, [(evidence, Lineup.of(result, evidence))]))
        gathering.add(f"test_{case}", FinishedTest("", "", "failed", (), (), (check,), None))
    full_bytes, brief_bytes = np.sum([entry.sizes for entry in gathering.entries()], axis=0)

    media = share_out(gathering.entries(), assets := Assets(full_bytes))
    assert all(own.players for own in media)
    assert 0 < sum(own.is_shortened for own in media) < 8
    assert sum(map(len, assets.files.values())) <= full_bytes
    media = share_out(gathering.entries(), Assets(brief_bytes))
    bare = [own for own in media if not own.players]
    assert 0 < len(bare) < 8
    offers = Offers.of([], Path(), complete=True)
    summary = Summary.of(gathering.entries(), media, {}, offers, interrupted=False)
    assert f"left out for {len(bare)} failure" in page(summary, offers, "accept")
    assert "Audio is cut shorter" in summary.remarks[0]


def test_other_errors_keep_their_message_and_matplotlib_is_not_needed(project):
    project.pytester.makeconftest("import sys\nsys.modules['matplotlib'] = None")
    project.write("import no_such_module", "test_broken.py")
    project.write("""
        def test_caught():
            with pytest.raises(kudio.AudioAssertionError):
                kudio.assert_silent(CLEAN)
            raise KeyError("the real cause")

        def test_failed():
            kudio.assert_silent(CLEAN)
    """)
    project.run(REPORT, "--continue-on-collection-errors", "--color=yes")
    text = (project.path / "report/index.html").read_text()
    assert results(project)["other_messages"]["test_broken.py"].endswith("No module named 'no_such_module'")
    assert text.count("also failed outside") == text.count("the real cause") == 1
    assert "\x1b" not in text


def test_the_command_of_a_card_takes_a_loss(project):
    project.write("""
        def test_it(kudio_golden):
            kudio_golden.check(CLEAN, CLEAN + (NOISY - CLEAN) * OUT[0] / NOISY[0], SR, mode="no_worse")
    """)
    project.run(UPDATE)
    project.run(REPORT, GAIN=2).assert_outcomes(failed=1)
    *_, command = re.findall("<code>(.*?)</code>", (project.path / "report/index.html").read_text())
    assert "1 of 1 golden accepted" in project.paste(html.unescape(re.sub("<.*?>", "", command))).stdout


def test_without_the_extra_the_flag_fails_at_start_up(project):
    project.pytester.makeconftest("import sys\nsys.modules['jinja2'] = None")
    result = project.run(REPORT)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*needs jinja2: pip install 'pytest-kudio[[]report]'"])


def player_of(evidence, check="kudio_golden.check"):
    result = CheckResult(check, False, "")
    (player,), _ = players(result, [(evidence, Lineup.of(result, evidence))])
    return player


def as_played(player, passage=0):
    return {
        signal.name: np.hstack([soundfile.read(io.BytesIO(file), always_2d=True)[0] for file in files])
        for signal, files in zip(player.signals, player.passages[passage].files, strict=True)
    }


def test_before_is_lined_up_and_a_faint_change_survives(noisy):
    now = np.pad(noisy, (40, 0))
    now[9040] += 1e-5
    player = player_of(Evidence(None, kudio.Audio(now, 16000), before=kudio.Audio(noisy, 16000), before_delay=40))
    played = as_played(player)
    assert np.flatnonzero(played["difference"]).tolist() == [9040]
    assert played["difference"].max() == pytest.approx(1e-5 * 10 ** (player.signals[-1].gain_db / 20), rel=1e-3)
    assert np.allclose(played["before"], played["processed"], atol=1e-4)
    assert player.remarks == ("Before is moved 40 samples later, to line up with Now.",)


AUDIO = st.builds(
    lambda frames, channels, sr, scale, odd: kudio.Audio(
        np.r_[np.full((1, channels), odd), scale * np.random.default_rng(frames).normal(size=(frames, channels))],
        sr,
        time_axis=0,
    ),
    st.sampled_from([0, 1, 700]),
    st.sampled_from([1, 1, 2, 10]),
    st.sampled_from([None, 100, 16000, 16000, 88205, 768000]),
    st.sampled_from([0, 1e-300, 0.1, 32768, 1e300]),
    st.sampled_from([0, np.nan, np.inf, -1.7e308]),
)


@given(AUDIO, AUDIO, st.integers(-900, 900), st.booleans())
def test_any_audio_plays_below_full_scale(now, other, delay, alike):
    before = kudio.Audio(-now.samples, now.sr, time_axis=0) if alike else other
    evidence = Evidence(other, now, delay, before, -delay)
    player = player_of(evidence)
    for name, samples in as_played(player).items():
        assert abs(samples).max() <= 0.99
        assert samples.shape[1] == {"reference": other, "before": before}.get(name, now).channels
    assert all(0 <= level <= 100 for level in player.outline)


@given(
    st.integers(1, 10**6).flatmap(
        lambda n: st.tuples(st.just(n), st.lists(st.integers(0, n - 1), min_size=1, max_size=32))
    ),
    st.integers(500, 10**5),
)
def test_passages_hold_every_fault_within_their_room(clip, room):
    frames, faults = clip
    spans = passages(faults, frames, room)
    assert all(any(start <= fault < stop for start, stop in spans) for fault in faults)
    assert sum(stop - start for start, stop in spans) <= room
    assert np.all(np.diff([-1, *np.ravel(spans), frames + 1]) > 0)


@pytest.mark.parametrize(
    ("values", "golden", "direction", "expected"),
    [
        ((12.00001,), (12.0,), "higher", ("12.000", "+0.000", "unchanged")),
        ((3.0, 1.0), (2.0, 1.5), "higher", ("3.000 / 1.000", "+1.000 / -0.500", "worse")),
        ((2e-5,), (3e-5,), "lower", ("0.0000200", "-0.0000100", "better")),
        ((float("nan"),), (1.0,), "higher", ("–", "–", "")),
    ],
)
def test_a_score_beside_its_golden(values, golden, direction, expected):
    figures = ScoreCells.of(Score("m", "m", "", values, "", golden, direction))
    assert (figures.now.text, figures.change.text, figures.trend) == expected
