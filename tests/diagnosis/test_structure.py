"""Pitch, speed, splices, delays and mixes: named where they are the cause, and not where a knob was turned."""

from functools import partial

import numpy as np
import pytest
import soxr
from scipy import signal

import pytest_kudio as kudio
from pytest_kudio.findings import Trait

from ..support.goldens import Recorder
from ..support.invariance import CHANGES, outcomes
from ..support.material import recorded_clip
from ..support.needs import needs
from ..support.processors import fractionally_delayed, through_tool
from ..support.recordings import MUSIC, SPEECH, excerpt

SR = 16000
MELODY, HELD = [220, 277, 330, 440], [196]


def synthesiser(notes, cents=0.0, decay=2.0):
    t = np.arange(2 * SR // len(notes)) / SR
    shape = 0.2 * np.exp(-decay * t) * np.minimum(1, 100 * np.minimum(t, t[::-1]))
    phases = [2 * np.pi * note * 2 ** (cents / 1200) * t for note in notes]
    return np.concatenate([shape * sum(np.sin(k * phase) / k for k in range(1, 9)) for phase in phases])


def board(effect, samples, **knobs):
    import pedalboard

    return getattr(pedalboard, effect)(**knobs)(samples.T.astype(np.float32), SR).T


def kinds(findings):
    return [finding.kind for finding in findings]


@pytest.mark.parametrize("match", ["waveform", "spectrum"])
@pytest.mark.parametrize(("notes", "decay", "cents"), [(MELODY, 2, -20), (HELD, 0, -20), (HELD, 2, 100)])
def test_a_synthesiser_out_of_tune_is_named_with_its_cents(notes, decay, cents, match):
    found = kudio.explain(synthesiser(notes, 0, decay), synthesiser(notes, cents, decay), SR, match=match).findings
    assert kinds(found) == ["pitch"]
    assert found[0].value == pytest.approx(cents, abs=2)


@needs("pedalboard")
@pytest.mark.parametrize("name", [SPEECH[1], MUSIC[3]])
def test_a_pitch_shifter_that_moved_is_named_by_a_golden(tmp_path, name):
    old, new = (board("PitchShift", excerpt(name, SR, 3), semitones=semitones) for semitones in (3, 3.3))
    golden = Recorder(tmp_path, keep=True)
    golden.record(None, old, SR)
    first = golden.failure(None, new, SR).result.findings[0]
    assert (first.kind, first.value) == ("pitch", pytest.approx(30, abs=4))


@pytest.mark.parametrize("name", [SPEECH[1], MUSIC[3]])
@pytest.mark.parametrize(("start", "stop", "speed"), [(2, 4, 1.1), (0, 1.5, 0.95), (1.3, 2.6, 1.05)])
def test_a_speed_that_holds_for_a_part_is_named_with_its_place(name, start, stop, speed):
    x = excerpt(name, SR, 4)
    head, part, tail = np.split(x, [round(start * SR), round(stop * SR)])
    y = np.concatenate([head, soxr.resample(part, speed, 1), tail])
    with pytest.raises(kudio.AudioAssertionError) as refused:
        kudio.assert_aligned(x, y, SR)
    for findings in (kudio.explain(x, y, SR).findings, refused.value.result.findings):
        first = findings[0]
        assert (first.kind, first.value) == ("pace", pytest.approx(1 / speed, rel=2e-3))
        assert (first.start, first.end) == pytest.approx((start, start + (stop - start) / speed), abs=0.02)
        assert not any(finding.has(Trait.BUG) for finding in findings)


@needs("ffmpeg")
def test_a_time_stretcher_in_the_second_half_is_a_pace_and_no_row_of_splices():
    x = excerpt(SPEECH[0], SR, 5)
    head, tail = np.split(x, 2)
    y = np.concatenate([head, through_tool(tail, SR, "ffmpeg -v error -i in.wav -af atempo=1.1 out.wav")])
    (found,) = kudio.explain(x, y, SR).findings
    assert (found.kind, found.value, found.start) == (
        "pace",
        pytest.approx(1 / 1.1, abs=0.02),
        pytest.approx(2.5, abs=0.3),
    )


@needs("pedalboard")
@pytest.mark.parametrize("name", [SPEECH[0], SPEECH[1], MUSIC[2]])
def test_a_longer_delay_line_is_no_splice_delay_or_phase(name):
    old, new = (board("Delay", excerpt(name, SR, 3), delay_seconds=seconds) for seconds in (0.2, 0.22))
    assert not {"splice", "delay", "phase", "different_recording"} & {*kinds(kudio.explain(old, new, SR).findings)}


@needs("pedalboard")
def test_a_splice_after_a_delay_line_is_still_one():
    old = board("Delay", excerpt(SPEECH[1], SR, 3), delay_seconds=0.2)
    first = kudio.explain(old, np.delete(old, slice(SR, SR + 320)), SR).findings[0]
    assert (first.kind, first.value) == ("splice", -320)


@needs("pedalboard")
def test_a_chorus_at_another_rate_is_not_out_of_tune():
    old, new = (board("Chorus", excerpt(MUSIC[2], SR, 3), rate_hz=rate) for rate in (1, 1.5))
    assert "pitch" not in kinds(kudio.explain(old, new, SR).findings)


def test_a_fraction_of_a_sample_is_named_only_if_undoing_it_gains():
    x, noise = excerpt(SPEECH[1], SR, 3), kudio.Signals(SR).white_noise(3, rms=1, seed=3)
    early = fractionally_delayed(x, -0.06)
    assert kinds(kudio.explain(x, early, SR).findings) == ["delay"]
    hiss = signal.sosfilt(signal.butter(8, 7000, "high", fs=SR, output="sos"), noise)
    assert kinds(kudio.explain(x, early + x.std() * hiss, SR).findings) == ["noise"]


def test_a_long_pause_in_a_voice_is_named():
    x = excerpt(SPEECH[1], SR, 4)
    (found,) = kudio.explain(x, np.insert(x, 2 * SR, np.zeros(3 * SR)), SR).findings
    assert (found.kind, found.value, found.start) == ("splice", 3 * SR, pytest.approx(2, abs=0.01))


def test_a_wrong_rate_that_also_stretches_the_silence_before_the_sound_is_no_delay():
    x = np.pad(excerpt(SPEECH[1], SR, 2), (SR // 2, 0))
    y = np.where(np.abs(y := soxr.resample(x, 44100, 48000)) < 1e-6, 0, y)
    assert "delay" not in (found := kinds(kudio.explain(x, y, SR).findings)) and found[0] == "sample_rate"


def test_silence_before_both_sides_leaves_times_and_lengths_those_of_the_clip():
    x = np.pad(excerpt(SPEECH[1], SR, 2), (SR, 0))
    y = x[:-800].copy()
    y[2 * SR : 2 * SR + 640] = 0
    found = {finding.kind: finding for finding in kudio.explain(x, y, SR).findings}
    assert found["dropout"].start == pytest.approx(2, abs=0.002)
    assert f"has {len(y)} samples and the reference {len(x)}" in str(found["length"])


def test_a_click_in_the_silence_before_the_sound_is_not_taken_for_its_start():
    y = np.pad(kudio.Signals(SR).speech(2), (SR // 4, 0))
    y[SR // 8] = 0.5
    assert kinds(kudio.explain(np.where(y == 0.5, 0, y), y, SR).findings) == ["click"]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.real_audio
@needs("ffmpeg", "sox")
def test_what_is_done_to_both_sides_alike_changes_nothing(seed):
    name, plain, changed = outcomes(seed, partial(recorded_clip, half="tune", rates=[8000], seconds=(1.5, 2)))
    assert changed == dict.fromkeys(changed, plain), name


@pytest.mark.parametrize("change", ["gain", "channel order"])
def test_a_scrambled_buffer_has_no_other_cause(change):
    x = excerpt(MUSIC[1], 8000, 1.5, stereo=True)
    sides = (CHANGES[change](side, 8000, 0.5) for side in (x, x.T.reshape(-1, 2)))
    assert kinds(kudio.explain(*sides, 8000).findings) == ["channel_mix"]


@pytest.mark.parametrize("cents", [-20, 35, -100])
def test_assert_aligned_calls_a_retuned_held_note_a_pitch(cents):
    with pytest.raises(kudio.AudioAssertionError) as caught:
        kudio.assert_aligned(synthesiser(HELD), synthesiser(HELD, cents), SR)
    assert kinds(caught.value.result.findings) == ["pitch"]


def test_a_tone_that_lost_its_noise_still_has_its_waveform():
    tone = kudio.Signals(SR).sine(440, 1)
    noisy = tone + kudio.Signals(SR).white_noise(1, rms=tone.std() / 14)
    assert not {"phase", "noise", "different_recording"} & {*kinds(kudio.explain(noisy, tone, SR).findings)}
