"""A golden's failure keeps Reference, Before and Now apart, and lists only what changed."""

import numpy as np
import pytest
import soundfile
import soxr

import pytest_kudio as kudio

from ..support.goldens import Recorder
from ..support.project import REPORT, UPDATE

SR = 8000
CLEAN = kudio.Signals(SR).speech(3)
OUTPUT = CLEAN + kudio.Signals(SR).white_noise(3, rms=0.003)


@pytest.mark.parametrize(
    "new",
    [OUTPUT[:-4000], soxr.resample(OUTPUT, 48, 44.1), OUTPUT[::-1], kudio.Signals(SR).white_noise(3, seed=9)],
    ids=["shorter", "faster", "backwards", "other audio"],
)
def test_the_old_output_is_never_called_the_reference(tmp_path, new):
    golden = Recorder(tmp_path, "check_audio")
    golden.record(OUTPUT, SR)
    message = str(golden.failure(new, SR))
    assert "Before" in message and "reference" not in message


def test_a_length_that_returns_to_that_of_the_reference_is_held_against_before(tmp_path):
    golden = Recorder(tmp_path, keep=True)
    golden.record(CLEAN, np.pad(OUTPUT, (0, 4000)), SR)
    assert "processed has 24000 samples and Before 28000" in str(golden.failure(CLEAN, OUTPUT, SR))


def test_before_is_written_and_has_a_player_whatever_became_of_the_output(project):
    project.write("""
        STEREO = np.stack([CLEAN, CLEAN[::-1]], axis=1)
        BROKEN = {"silence": STEREO * 0, "nan": STEREO * np.nan, "dead": STEREO * [1, 0], "mono": CLEAN}

        @pytest.mark.parametrize("how", BROKEN)
        @pytest.mark.parametrize("stored", [False, True])
        def test_it(kudio_golden, how, stored):
            output = BROKEN[how] if os.environ.get("BREAK") else STEREO / 2
            kudio_golden.check_audio(output, SR) if stored else kudio_golden.check(STEREO, output, SR)
    """)
    project.run_here(UPDATE).assert_outcomes(passed=8)
    project.run_here(REPORT, "--basetemp=files", BREAK=1).assert_outcomes(failed=8)
    befores = [soundfile.read(path)[0] for path in project.path.glob("files/kudio/*/before.wav")]
    noise = kudio.Signals(SR).white_noise(0.5)
    assert len(befores) == 8 and all(np.allclose(before[:, 0], noise / 2, atol=1e-6) for before in befores)
    page = (project.path / "report" / "index.html").read_text(encoding="utf-8")
    assert "There is no Before" not in page and page.count(">Before<") >= 8
