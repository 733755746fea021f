"""A golden's failure keeps Reference, Before and Now apart, and lists only what changed."""

import numpy as np
import pytest
import soundfile
import soxr

import pytest_kudio as kudio

from ..support.faults import sounding_place
from ..support.goldens import Recorder
from ..support.needs import needs
from ..support.processors import butterworth, through_tool
from ..support.project import REPORT, UPDATE
from ..support.recordings import MUSIC, SPEECH, excerpt, names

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


@pytest.mark.parametrize("keep", [True, False], ids=["kept", "not kept"])
@pytest.mark.parametrize("seed", [0, 5, 16, 108])
def test_a_dropout_in_low_passed_speech_is_all_that_is_listed(tmp_path, seed, keep):
    rng, golden = np.random.default_rng(seed), Recorder(tmp_path, keep=keep)
    speech = excerpt(str(rng.choice(names("speech"))), 16000, 3, rng)
    old = butterworth(int(rng.choice([2, 4, 8])), rng.uniform(1500, 4000), "low", bool(seed % 2))(speech, 16000)
    new, at = old.copy(), sounding_place(old, 16000, rng)
    new[at : at + 640] = 0
    golden.record(speech, old, 16000)
    assert causes(golden.failure(speech, new, 16000)) == ["dropout"]


@needs("pedalboard", "sox")
@pytest.mark.parametrize("name", [SPEECH[1], MUSIC[2]])
def test_a_replaced_pitch_shifter_leads_with_its_level_and_not_with_its_dc(tmp_path, name):
    import pedalboard

    source, golden = excerpt(name, 16000, 3), Recorder(tmp_path)
    old = pedalboard.PitchShift(3)(source.astype(np.float32), 16000)
    new = np.resize(through_tool(source, 16000, "sox -R in.wav out.wav pitch 300"), len(old))
    golden.record(None, old + 0.0006, 16000)
    failure = golden.failure(None, new * 1.46 * old.std() / new.std() + 0.002, 16000)
    assert failure.result.findings[0].value == pytest.approx(3.3, abs=0.1)
    assert causes(failure)[0] == "gain" and "waveform" in causes(failure) and "dc_offset" not in causes(failure)


@pytest.mark.parametrize(
    ("gain", "offset", "order"), [(2, 0.03, ["gain", "dc_offset"]), (1.05, 0.1, ["dc_offset", "gain"])]
)
def test_without_the_old_output_the_larger_of_two_changes_leads(tmp_path, gain, offset, order):
    golden, tone = Recorder(tmp_path), kudio.Signals(SR).sine(440, 2, amplitude=0.1)
    golden.record(None, tone, SR)
    assert causes(golden.failure(None, gain * tone + offset, SR)) == order


def causes(failure):
    return [finding.kind for finding in failure.result.findings if finding.kind != "score"]
