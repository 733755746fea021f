import json
import re
import shutil

import pytest
import soundfile

from .support.needs import needs
from .support.project import UPDATE

REPORT = "--kudio-report=report"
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
    assert re.fullmatch(r"An excerpt: 38\.\d+ s to 43\.\d+ s of 60.00 s\.", long["media"]["remarks"][0])
    (wave,) = [check for check in document["checks"] if "test_wave" in check["test"]]
    gains = {signal["name"]: signal["gain_db"] for signal in wave["media"]["signals"]}
    assert gains["reference"] == gains["processed"] < 0
    assert all(abs(soundfile.read(path)[0]).max() < 0.99 for path in red.path.glob("report/assets/*.flac"))
    for name in ("index.html", "summary.md"):
        assert "<img src=x" not in (red.path / "report" / name).read_text()
    assert r"&gt;\|\`\*\[a\](//b)\*/" in (red.path / "report/summary.md").read_text()

    serial = report_files(red)
    red.run(REPORT, "-n2", GAIN=0.9)
    assert report_files(red) == serial


@needs("chromium")
def test_the_page_in_a_browser(red):
    from playwright.sync_api import expect, sync_playwright

    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
        page.goto((red.path / "report/index.html").as_uri())
        failures, rows = page.locator("article:visible"), page.locator("#checks tbody tr:visible")
        expect(failures).to_have_count(8)
        assert NASTY in page.locator("article", has_text="test_named").locator("h2").inner_text()

        page.select_option("#outcome", "passed")
        expect(failures).to_have_count(0)
        expect(rows).to_have_count(1)
        page.select_option("#outcome", "")
        page.locator("#checks th", has_text="Score").locator("button").press("Enter")
        scores = [float(text) for text in rows.locator("td:nth-child(4)").all_inner_texts() if text]
        assert len(set(scores)) > 5
        assert scores == sorted(scores)
        corpus = page.locator("article table.sortable")
        for _ in range(2):
            corpus.locator("th", has_text="File").locator("button").click()
        assert corpus.locator("td:nth-child(2)").all_inner_texts() == list("221100")

        page.keyboard.press("/")
        page.keyboard.type("LONG\n")
        expect(failures).to_have_count(1)
        page.keyboard.type("jp")
        audio = failures.locator("audio").element_handle()
        page.wait_for_function("audio => audio.currentTime > 0.1", arg=audio)
        audio.evaluate("audio => { audio.pause(); audio.currentTime = 3; }")
        for key, button in zip("123", failures.locator("[data-audio]").all(), strict=True):
            page.keyboard.press(key)
            page.wait_for_function("audio => audio.readyState >= 2 && !audio.seeking", arg=audio)
            state = audio.evaluate("a => [a.currentSrc.slice(-25), a.currentTime, a.duration]")
            assert state == [button.get_attribute("data-audio")[-25:], 3, 5]
        assert (
            failures.locator("img").evaluate_all(
                "all => Promise.all(all.map(i => i.decode().then(() => i.naturalWidth)))"
            )
            == [572] * 4
        )

        light = page.evaluate("getComputedStyle(document.body).backgroundColor")
        page.click("#theme")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
        page.fill("#search", "")
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        browser.close()
    assert problems == []


def test_a_report_removes_only_its_own_files(red):
    edited = next(red.path.glob("report/assets/*.png"))
    mine = [red.path / "report/notes.txt", red.path / "report/assets/mine.png", edited]
    for path in mine:
        path.write_text("mine")
    red.run(REPORT, "test_it.py").assert_outcomes(passed=6)
    assert set(report_files(red)) == {
        "index.html",
        "results.json",
        "summary.md",
        "proposals.json",
        *(path.name for path in mine),
    }
    (red.path / "report/index.html").write_text("my site")
    red.run(REPORT).stderr.fnmatch_lines(["*index.html is not from a report*"])
    assert (red.path / "report/index.html").read_text() == "my site"


def test_what_is_left_out_for_size_is_stated(project):
    project.pytester.makeconftest("from pytest_kudio.report import write\nwrite.FOLDER_BYTES = 300_000")
    project.write("""
        @pytest.mark.parametrize("case", range(6))
        def test_it(case):
            kudio.assert_aligned(CLEAN, -OUT / (case + 1), SR)
    """)
    project.run(REPORT)
    bare = [check for check in results(project)["checks"] if not check["media"]]
    assert 0 < len(bare) < 6
    assert f"left out for {len(bare)} failure" in (project.path / "report/index.html").read_text()
    assert sum(path.stat().st_size for path in project.path.glob("report/assets/*")) < 300_000


def test_without_the_extra_the_flag_fails_at_start_up(project):
    project.pytester.makeconftest("import sys\nsys.modules['matplotlib'] = None")
    result = project.run(REPORT)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*needs matplotlib: pip install 'pytest-kudio[[]report]'"])
