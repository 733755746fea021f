import re
import shutil

import numpy as np

import pytest_kudio as kudio

from ..support.project import UPDATE


def test_a_run_without_audio_loads_no_numpy(pytester):
    pytester.makepyfile("""
        import sys

        def test_nothing(request):
            assert request.config.pluginmanager.has_plugin("kudio")
    """)
    pytester.makeconftest("""
        import sys

        def pytest_unconfigure():
            print("loaded:", sorted({"numpy", "scipy", "soundfile", "torch"} & set(sys.modules)))
    """)
    result = pytester.runpytest_subprocess("-W", "error", "-p", "no:randomly", "-p", "no:hypothesispytest")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["loaded: [[][]]"])
    assert "= kudio =" not in result.stdout.str()


def test_the_default_path_loads_no_scipy_and_leaves_the_random_state_alone(project):
    project.write("""
        import sys

        def test_it(kudio_golden, kudio_signals):
            np.random.seed(1)
            clean = kudio_signals.speech(2)
            kudio.assert_aligned(clean, clean.copy(), 16000)
            kudio_golden.check(clean, 0.9 * clean, 16000, metrics=["stoi", "estoi", "sdr", "si_sdr"])
            assert np.random.random() == np.random.RandomState(1).random()
            assert not {"scipy", "pystoi", "torch", "matplotlib"} & set(sys.modules)
    """)
    project.run(UPDATE).assert_outcomes(passed=1)


def test_settings_come_from_the_configuration_then_markers_then_the_call(project):
    project.pytester.makeini("[pytest]\nkudio_mode = lossy\nkudio_tolerance =\n  snr = 3\n  segsnr = 3")
    project.write("""
        def test_configured(kudio_golden):
            kudio_golden.check(CLEAN, OUT, SR)

        @pytest.mark.kudio(mode="strict")
        class TestMarked:
            def test_fails(self, kudio_golden):
                kudio_golden.check(CLEAN, OUT, SR)

            @pytest.mark.kudio(tolerance={"waveform": -10, "level": 1, "bands": 1})
            def test_nearer_marker(self, kudio_golden):
                kudio_golden.check(CLEAN, OUT, SR)

            def test_call(self, kudio_golden):
                kudio_golden.check(CLEAN, OUT, SR, mode="lossy")
    """)
    project.run(UPDATE)
    result = project.run(GAIN=1.1)
    result.assert_outcomes(passed=3, failed=1)
    result.stdout.fnmatch_lines(["FAILED*test_fails*"])


def test_a_misspelt_setting_is_an_error(project):
    mistakes = [
        ("mod='lossy'", "", "did you mean 'mode'"),
        ("'lossy'", "", "takes keywords"),
        ("tolerance={'sisdr': 1}", "", "did you mean 'si_sdr'"),
        ("", "tolerance={'wavefrom': -30}", "did you mean 'waveform'"),
        ("", "tolerance={'waveform': 30}", "such as -50"),
        ("", "tolerance={'snr': float('nan')}", "0 or more"),
        ("", "tolerance=0.1", "maps names to numbers"),
        ("", "name='first'", "its own name="),
    ]
    tests = [
        f"""
        @pytest.mark.kudio({marker})
        def test_{number}(kudio_golden):
            kudio_golden.check(CLEAN, OUT, SR, name="first")
            kudio_golden.check(CLEAN, OUT, SR, {call})
        """
        for number, (marker, call, _) in enumerate(mistakes)
    ]
    project.write("".join(tests))
    result = project.run(UPDATE)
    result.assert_outcomes(errors=2, failed=6)
    result.stdout.fnmatch_lines([f"E *{message}*" for _, _, message in mistakes])
    assert not project.files()


def test_a_metric_from_the_hook_is_known_everywhere(project):
    project.pytester.makeconftest("""
        from pytest_kudio import Metric

        def pytest_kudio_metrics():
            return [Metric("peak", lambda reference, processed: abs(processed).max(), direction="lower")]
    """)
    project.write("""
        def test_it(kudio_golden):
            assert "peak" in kudio.available_metrics()
            kudio.assert_score(CLEAN, OUT, metric="peak", at_most=1)
            evaluation = kudio.evaluate(kudio.Corpus([CLEAN], [OUT], sr=SR), {}, metrics="peak", jobs=2)
            assert evaluation.per_file()[0]["peak"] == abs(OUT).max()
            kudio_golden.check(CLEAN, OUT, SR, metrics=["peak"], mode="no_worse")
    """)
    project.run(UPDATE).assert_outcomes(passed=1)
    project.run(GAIN=0.9).assert_outcomes(passed=1)
    project.run(GAIN=1.1).assert_outcomes(failed=1)


def test_a_failure_ends_at_the_users_line_and_leaves_audio_outside_the_tree(project, tmp_path):
    project.write("""
        def test_it():
            kudio.assert_snr_at_least(CLEAN, 9 * np.pad(OUT, (5, 0)), 30, SR)
    """)
    output = project.run(f"--basetemp={tmp_path}", PYTHONIOENCODING="ascii").stdout.str()
    assert "pytest_kudio/" not in output
    assert "\\u" not in output
    folder = re.search(r"difference.wav in (.+)", output)[1]
    assert folder.startswith(str(tmp_path))
    reference, processed, difference = (
        kudio.load(f"{folder}/{name}.wav").samples for name in ("reference", "processed", "difference")
    )
    assert processed.max() > 2
    assert np.allclose(difference[5:], processed[5:] - reference, atol=1e-6)


def test_failure_audio_is_bounded(project, tmp_path):
    project.write("""
        @pytest.mark.parametrize("case", range(18))
        def test_it(case):
            kudio.assert_silent(np.tile(OUT, 750), sr=SR)
    """)
    project.run(f"--basetemp={tmp_path}").stdout.fnmatch_lines(["*No audio files were written*"])
    assert 150e6 < sum(path.stat().st_size for path in tmp_path.rglob("*.wav")) <= 200e6
    shutil.rmtree(tmp_path / "kudio")


def test_faults_far_apart_get_failure_files_each(project, tmp_path):
    project.write("""
        def test_it():
            broken = 0.125 * np.sin(np.arange(4_000_000) / 10)
            broken[[400_000, 3_600_000]] = 0.75, 0.5
            kudio.assert_clean(broken, SR)
    """)
    project.run(f"--basetemp={tmp_path}").stdout.fnmatch_lines(["*Listen (* s to *; * s, a folder each)*"])
    peaks = [kudio.load(path).samples.max() for path in sorted(tmp_path.rglob("processed.wav"))]
    assert peaks == [0.75, 0.5]
