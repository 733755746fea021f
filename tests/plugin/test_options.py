"""Each flag and setting is honoured or refused, in every form of configuration file."""

import pytest

from ..support.project import PRUNE, REPORT, UPDATE

CHECK = "def test_it(kudio_golden):\n    kudio_golden.check(CLEAN, OUT, SR)\n"
INI = "kudio_mode = lossy\nkudio_keep_audio = 0\nkudio_tolerance =\n  level = 7\n  bands = 7\n  snr = 20\n  segsnr = 20"
TOLERANCES = ["level=7", "bands=7", "snr=20", "segsnr=20"]
TOML = "kudio_mode = 'lossy'\nkudio_keep_audio = {}\nkudio_tolerance = {}"
NEEDS_9 = pytest.mark.skipif(pytest.version_tuple < (9,), reason="pytest.toml came with pytest 9")
FILES = [
    ("pytest.ini", f"[pytest]\n{INI}"),
    ("tox.ini", f"[pytest]\n{INI}"),
    ("setup.cfg", f"[tool:pytest]\n{INI}"),
    ("pyproject.toml", "[tool.pytest.ini_options]\n" + TOML.format(0, TOLERANCES)),
    (
        "pyproject.toml",
        "[tool.pytest.ini_options]\n" + TOML.format("'0'", "'''\n  {}\n  '''".format("\n".join(TOLERANCES))),
    ),
    ("pyproject.toml", "[tool.pytest]\n" + TOML.format(0, TOLERANCES)),
    ("pyproject.toml", "[tool.pytest]\n" + TOML.format(0.0, "{" + ", ".join(TOLERANCES) + "}")),
    pytest.param("pytest.toml", "[pytest]\n" + TOML.format("'0 MB'", repr(", ".join(TOLERANCES))), marks=NEEDS_9),
]


@pytest.mark.parametrize(("name", "text"), FILES, ids=range(len(FILES)))
def test_every_setting_holds_in_every_form_of_file(project, name, text):
    (project.path / name).write_text(text)
    project.write(CHECK)
    project.run_here(UPDATE, "--strict-config").assert_outcomes(passed=1)
    project.run_here(GAIN=1.5).assert_outcomes(passed=1)  # This needs both the mode and the tolerances.
    assert not list(project.path.rglob("*.npy"))


def test_an_override_wins_over_the_file(project):
    (project.path / "pyproject.toml").write_text("[tool.pytest]\n" + TOML.format(100, TOLERANCES))
    project.write(CHECK)
    project.run_here(UPDATE, "-n1").assert_outcomes(passed=1)
    assert list(project.path.rglob("*.npy"))
    project.run_here("-o", "kudio_mode=strict", GAIN=1.5).assert_outcomes(failed=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o kudio_mode=lose", "unknown mode 'lose'"),
        ("-c misspelt.ini", "did you mean 'kudio_tolerance'"),
        ("-c misspelt.toml", "did you mean 'kudio_keep_audio'"),
        ("-o kudio_mod=lossy", "did you mean 'kudio_mode'"),
        ("-o kudio_tolerance=snr", "lines such as"),
        ("-o kudio_tolerance=snr=1,snr=2", "names snr twice"),
        ("-o kudio_keep_audio=-1", "a size in megabytes"),
        ("--kudio-allow-worse", "no effect without --kudio-update-golden"),
        ("--kudio-report=", "needs a folder"),
        ("--kudio-audio-cache=", "needs a folder"),
        ("--kudio-audio-cache=misspelt.ini", "cannot make the folder"),
        ("--kudio-audio-cache=kept -o kudio_keep_audio=0", "no effect while kudio_keep_audio is 0"),
    ],
)
def test_a_wrong_option_is_a_usage_error(project, arguments, message):
    (project.path / "misspelt.ini").write_text("[pytest]\nkudio_tolerence = snr=1")
    (project.path / "misspelt.toml").write_text("[tool.pytest.ini_options]\nkudio-keep-audio = 1")
    result = project.run_here(*arguments.split())
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in result.stderr.str()


@pytest.mark.parametrize("flag", [UPDATE, PRUNE, REPORT])
def test_a_run_of_no_test_says_that_the_flag_did_nothing(project, flag):
    project.write(CHECK)
    project.run_here(flag, "--collect-only").stdout.fnmatch_lines(["No test was run, so *"])


def test_a_marker_that_no_golden_reads_is_refused(project):
    project.write("""
        @pytest.mark.kudio(tolerance={"snr": 3})
        def test_assertion():
            kudio.assert_snr_at_least(CLEAN, OUT, 10)

        @pytest.mark.kudio(mode="lossy")
        class TestShared:
            def test_plain(self): pass

        @pytest.mark.kudio(mod="lossy")
        class TestMisspelt:
            def test_plain(self): pass
    """)
    result = project.run_here()
    result.assert_outcomes(passed=1, failed=1, errors=1)
    result.stdout.fnmatch_lines(["*did you mean 'mode'*", "*this test does not use kudio_golden*"])
