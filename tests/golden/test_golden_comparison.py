import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pytest_kudio as kudio

from ..support.golden_trials import HARMLESS, catch_trial, click_trial, lossy_trial
from ..support.goldens import Recorder
from ..support.needs import needs
from ..support.processors import butterworth, delayed

SR = 16000


@pytest.fixture
def golden(tmp_path):
    return Recorder(tmp_path)


@pytest.fixture
def waveform(tmp_path):
    return Recorder(tmp_path, "check_audio")


def kinds(failure):
    return [finding.kind for finding in failure.result.findings]


def changed(samples, where, value):
    copy = samples.copy()
    copy[where] = value
    return copy


@pytest.mark.parametrize(
    ("spoil", "kind", "message"),
    [
        (
            lambda y: delayed(y, 128),
            "delay",
            "processed lags by 128 samples (8.0 ms) against the golden, which was on time",
        ),
        (lambda y: np.stack([y[:, 0], delayed(y[:, 1], 3)], 1), "delay", "right channel lags by 3 samples"),
        (lambda y: y * [1, -1], "polarity", "right channel inverted"),
        (lambda y: y[:, ::-1], "channel_swap", "left and right are swapped"),
        (lambda y: y + 0.1 * y[:, ::-1], "channel_mix", "0.1 x the old right channel"),
        (lambda y: y * 0.01, "gain", "40.00 dB lower"),
        (lambda y: y * [1, 1.02], "gain", "right channel: level is 0.17 dB higher"),
        (lambda y: y + 0.001, "dc_offset", "DC offset is +0.001"),
        (lambda y: y + 0.003 * np.sin(np.arange(len(y)) * np.pi / 160)[:, None], "tone", "50 Hz"),
        (lambda y: y[:-50], "length", "50 samples (3.1 ms) shorter"),
        (lambda y: changed(y, np.s_[16000:16320, 1], 0), "dropout", "right channel: 20 ms dropout at 1.00 s"),
        (lambda y: changed(y, np.s_[20000:20002, 0], 0.4), "click", "left channel: click at 1.25 s"),
        (lambda y: changed(y, np.s_[::512], 0), "block_edges", "every 512 samples"),
        (lambda y: np.delete(y, np.s_[9000:9064], 0), "splice", "64 samples (4.0 ms) lost"),
        (lambda y: np.clip(y, -0.15, 0.15), "clipping", "clipping at 0.15"),
        (lambda y: butterworth(4, 3000, "low", True)(y, SR), "filter", "low-pass"),
    ],
)
def test_a_failure_leads_with_what_changed(golden, stereo, spoil, kind, message):
    output = stereo + kudio.Signals().white_noise(3, rms=0.01, channels=2)
    golden.record(stereo, output, SR)
    failure = golden.failure(stereo, spoil(output), SR)
    assert kinds(failure)[0] == kind, failure
    assert message in str(failure)
    assert str(failure).startswith("your output changed")
    assert len(str(failure).splitlines()) <= 12


def test_a_fault_that_the_golden_had_is_not_blamed(golden, clean, noisy):
    output = changed(noisy, np.s_[16000:16320], 0)
    golden.record(clean, output, SR)
    assert "dropout" not in kinds(golden.failure(clean, changed(output, 30000, 0.5), SR))


@given(st.integers(0, 47990), st.sampled_from([2, 4, 8]))
def test_a_click_of_even_length_does_not_cancel_in_the_sketch(tmp_path_factory, clean, noisy, start, length):
    golden, blind = Recorder(tmp_path_factory.mktemp("click")), {"metrics": "sdi", "tolerance": {"sdi": 1}}
    golden.record(clean, noisy, SR, **blind)
    assert golden.fails(
        clean, noisy + 0.02 * (np.abs(np.arange(48000) - start - length / 2 + 0.5) < length / 2), SR, **blind
    )


def test_a_changed_reference_is_told_from_a_changed_output(golden, clean, noisy):
    golden.record(clean, noisy, SR)
    assert golden.failure(clean.astype(np.float16), noisy, SR) is None
    for mode in ("strict", "no_worse", "lossy"):
        assert str(golden.failure((clean + noisy) / 2, noisy, SR, mode=mode)).startswith(
            "your reference changed since its golden was recorded\n"
        )


def test_a_first_recording_blesses_no_bug(golden, clean, noisy):
    for output, message in (
        (-noisy, "inverted"),
        (noisy[:-1], "lost"),
        (noisy - clean, "same recording"),
        (np.r_[noisy[:24000], np.zeros(24000)], "silent"),
        (changed(noisy, 5, np.nan), "NaN"),
    ):
        with pytest.raises(kudio.AudioAssertionError, match=message):
            golden.record(clean, output, SR)
    with pytest.raises(kudio.AudioAssertionError, match="too short"):
        golden.record(clean[:3000], noisy[:3000], SR, metrics=["stoi"])
    with pytest.raises(kudio.AudioAssertionError, match="lags by 9"):
        golden.record(clean, delayed(noisy, 9), SR, delay=0)
    assert not golden.file.exists()
    assert golden.record(clean, -np.pad(noisy, (128, 30)), SR, inverted=True).endswith(
        "lags by 128 samples (8.0 ms), 30 samples (1.9 ms) of padding"
    )
    assert golden.failure(clean, np.pad(noisy, (128, 30)), SR)


def test_a_first_recording_shows_what_is_odd(golden, clean, stereo):
    for output, message in ((changed(clean, np.s_[-6000:], 0), "silent from"), (clean[18000:].copy(), "leaves only")):
        with pytest.raises(kudio.AudioAssertionError, match=message):
            golden.record(clean, output, SR)
    assert "integer/float" in golden.record(clean, clean * 32768, SR)


def test_an_update_blesses_no_bug_either(golden, clean, noisy):
    golden.record(clean, noisy, SR)
    with pytest.raises(kudio.AudioAssertionError, match=r"will not record this.*inverted=True"):
        golden.record(clean, -noisy, SR)


def test_no_worse_is_a_ratchet(golden, clean, noisy):
    better, mode = (clean + noisy) / 2, {"mode": "no_worse"}
    golden.record(clean, noisy, SR, **mode)
    assert golden.failure(clean, better, SR)
    assert golden.failure(clean, better, SR, **mode) is None
    assert "gain" in kinds(golden.failure(clean, better * 0.6, SR, metrics="si_sdr", **mode))
    assert "delay" in kinds(golden.failure(clean, delayed(better, 1), SR, **mode))
    assert "SI-SDR 12.0" in golden.record(clean, better, SR, **mode)
    assert "score" in kinds(golden.failure(clean, noisy, SR, **mode))


@pytest.mark.parametrize("level", [1, 0.03, 0.002])
@pytest.mark.parametrize("residue", [1, 1e-2, 1e-3, 0])
def test_rounding_passes_on_quiet_clips_and_high_scores(golden, clean, noisy, level, residue):
    output, options = (
        level * (clean + residue * (noisy - clean)),
        {"metrics": ["si_sdr", "snr", "segsnr", "stoi", "sdr"]},
    )
    golden.record(level * clean, output, SR, **options)
    for name, rounded in HARMLESS.items():
        assert golden.failure(level * clean, rounded(output), SR, **options) is None, name
    assert golden.failure(level * clean, 1.2 * output, SR, **options)


def test_the_waveform_tolerance(golden, clean, noisy):
    bfloat16 = (noisy.astype(np.float32).view(np.uint32) + 0x8000 & 0xFFFF0000).view(np.float32)
    hiss = kudio.Signals().white_noise(3, rms=noisy.std(), seed=9)
    golden.record(clean, noisy, SR)
    assert golden.failure(clean, noisy + 10 ** (-62 / 20) * hiss, SR) is None
    assert golden.failure(clean, bfloat16 + 10 ** (-45 / 20) * hiss, SR)
    assert golden.failure(clean, bfloat16 + 10 ** (-45 / 20) * hiss, SR, tolerance={"waveform": -35}) is None
    fine = {"tolerance": {"waveform": -120}}
    assert "too coarse" in str(golden.failure(clean, noisy, SR, **fine))
    golden.record(clean, noisy, SR, **fine)
    assert golden.failure(clean, noisy.astype(np.float32), SR, **fine) is None
    assert golden.failure(clean, noisy + 10 ** (-110 / 20) * hiss, SR, **fine)
    assert golden.failure(clean, HARMLESS["16-bit"](noisy), SR, **fine)


def test_what_defines_a_score_is_recorded(golden, clean, noisy):
    golden.record(clean, noisy, SR, metrics=["pesq"])
    assert "options of pesq changed" in str(golden.failure(clean, noisy, SR, metrics=["pesq"], pesq_mode="nb"))
    assert "no stoi score" in str(golden.failure(clean, noisy, SR, metrics=["stoi"]))
    entry = golden.entry
    entry["scores"]["pesq"][0] += 0.5
    entry["metrics"]["pesq"]["backend"] = "pesq 0.0.1"
    golden.store(entry)
    assert "from pesq 0.0.1 to pesq 0.0." in str(golden.failure(clean, noisy, SR, metrics=["pesq"]))


@pytest.mark.parametrize(("first", "second"), [("builtin", "reference"), ("reference", "builtin")])
def test_goldens_pass_under_either_back_end(golden, clean, noisy, first, second):
    gated, clean = changed(noisy, np.s_[20000:28000], 0), changed(clean, np.s_[20000:28000], clean[20000:28000] / 9)
    golden.record(clean, gated, SR, metrics=["stoi", "estoi", "sdr"], backend=first)
    assert golden.failure(clean, gated, SR, metrics=["stoi", "estoi", "sdr"], backend=second) is None


def test_a_silent_channel_is_recorded_as_silent(golden, stereo):
    golden.record(stereo * [1, 0], stereo * [0.5, 0], SR)
    assert golden.failure(stereo * [1, 0], stereo * [0.5, 0], SR) is None
    assert golden.failure(stereo * [1, 0], stereo * [0.5, 0.01], SR)


def test_a_golden_is_small_and_sees_a_short_fault_in_a_long_clip(golden):
    for seconds, most_bytes in ((4, 6000), (200, 130_000)):
        samples = kudio.Signals(8000).white_noise(seconds)
        golden.record(samples, samples.copy(), 8000)
        assert golden.file.stat().st_size < most_bytes
        assert "dropout" in kinds(golden.failure(samples, changed(samples, np.s_[20000:20040], 0), 8000))


@pytest.mark.parametrize(
    ("convert", "suffix", "bytes_per_sample"),
    [
        (HARMLESS["16-bit"], ".flac", 1.6),
        (HARMLESS["24-bit"], ".flac", 2.7),
        (lambda x: 9 * x.astype("f4"), ".wav", 4.01),
        (np.copy, ".wav", 8.01),
    ],
)
def test_check_audio_is_lossless_compact_and_repeatable(tmp_path, stereo, convert, suffix, bytes_per_sample):
    files = []
    for folder, layout in (("a", np.asarray), ("b", np.transpose)):
        (tmp_path / folder).mkdir()
        recorder = Recorder(tmp_path / folder, "check_audio")
        recorder.record(layout(convert(stereo)), SR)
        files += recorder.file.parent.glob("*" + suffix)
    assert np.array_equal(kudio.load(files[0]).samples, convert(stereo))
    assert files[0].stat().st_size < bytes_per_sample * stereo.size
    assert (files[0].name, files[0].read_bytes()) == (files[1].name, files[1].read_bytes())


def test_check_audio_failures(waveform, clean):
    with pytest.raises(kudio.AudioAssertionError, match="allow_silence"):
        waveform.record(clean * 0, SR)
    waveform.record(clean * 0, SR, allow_silence=True)
    assert waveform.failure(clean * 0, SR, allow_silence=True) is None
    assert waveform.failure(clean * 1e-3, SR, allow_silence=True)
    waveform.record(clean, SR)
    assert len(list(waveform.file.parent.iterdir())) == 2
    assert all(waveform.failure(rounded(clean), SR) is None for rounded in HARMLESS.values())
    assert kinds(waveform.failure(-0.5 * delayed(clean, 7), SR)) == ["delay", "polarity", "gain"]
    assert kinds(waveform.failure(clean, 8000)) == ["sample_rate"]
    assert "channel_count" in kinds(waveform.failure(np.stack([clean, clean]), SR))
    loudest = int(np.argmax(clean))
    for mode in ("strict", "no_worse", "lossy"):
        assert kinds(waveform.failure(changed(clean, np.s_[loudest : loudest + 160], 0), SR, mode=mode)) == ["dropout"]
    assert waveform.failure(clean * 1.05, SR, mode="lossy") is None


def test_a_damaged_waveform_is_named_and_left_alone(waveform, clean):
    waveform.record(clean, SR)
    (path,) = waveform.file.parent.glob("*.wav")
    whole = path.read_bytes()
    for data, message in (
        (whole[:-8] + bytes(8), "is corrupt"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ):
        path.write_bytes(data)
        with pytest.raises(kudio.AudioAssertionError, match=message):
            waveform.record(clean, SR)
        assert path.read_bytes() == data
    path.unlink()
    assert ".gitignore" in str(waveform.failure(clean, SR))
    waveform.record(clean, SR)
    assert path.read_bytes() == whole


@pytest.mark.real_audio
@pytest.mark.parametrize("seed", [1, 4])
def test_planted_bugs_are_caught_and_rounding_is_not(tmp_path, seed):
    trial = catch_trial(tmp_path, seed)
    assert len(trial.caught) >= 20
    assert [name for name, caught in trial.caught.items() if not caught] == [], trial.clip
    assert trial.false_alarms == [], trial.clip


@needs("ffmpeg")
@pytest.mark.real_audio
@pytest.mark.parametrize("seed", range(3))
def test_lossy_passes_real_codecs_and_catches_real_faults(tmp_path, seed):
    trial = lossy_trial(tmp_path, seed)
    assert all(trial.caught.values()), trial
    assert trial.false_alarms == [], trial.clip


@pytest.mark.real_audio
@pytest.mark.parametrize("seed", range(7))
def test_strict_sees_one_wrong_sample_at_any_rate(tmp_path, seed):
    trial = click_trial(tmp_path, seed)
    assert all(trial.caught.values()), trial
    assert trial.false_alarms == [], trial.clip


def both_kinds(tmp_path, reference):
    for method, first in (("check", (reference,)), ("check_audio", ())):
        (tmp_path / method).mkdir()
        yield Recorder(tmp_path / method, method), first


def test_a_click_on_a_sine_fails_as_a_click(tmp_path):
    sine = kudio.Signals(48000).sine(amplitude=0.5)
    for golden, first in both_kinds(tmp_path, sine):
        golden.record(*first, 0.9 * sine, 48000)
        failure = golden.failure(*first, changed(0.9 * sine, 30000, 0.9 * sine[30000] + 0.06), 48000)
        assert str(failure).startswith("your output changed")
        assert (kinds(failure)[0], failure.result.findings[0].start) == ("click", pytest.approx(0.625, abs=0.001))


def test_a_limit_cycle_in_silence_fails_and_dither_does_not(tmp_path):
    burst = np.r_[kudio.Signals().sine(seconds=1, amplitude=0.9), np.zeros(SR)]
    cycle = np.r_[np.zeros(SR + 4000), kudio.Signals().sine(1000, 0.75, amplitude=10 ** (-70 / 20))]
    dither = np.random.default_rng(0).triangular(-1, 0, 1, len(burst))
    for golden, first in both_kinds(tmp_path, burst):
        golden.record(*first, 0.9 * burst, SR)
        assert golden.fails(*first, 0.9 * burst + cycle, SR)
        assert not golden.fails(*first, np.round(0.9 * burst * 2**15 + dither) / 2**15, SR)


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize(
    ("spoil", "kind"),
    [
        (lambda y: delayed(y, 128), "delay"),
        (lambda y: y + 0.01 * np.sin(np.arange(len(y)) * np.pi / 160), "tone"),
        (lambda y: butterworth(8, 2500, "low", True)(y, SR), "filter"),
    ],
)
def test_consequences_are_left_out(tmp_path, clean, noisy, keep, spoil, kind):
    golden = Recorder(tmp_path, keep=keep)
    golden.record(clean, noisy, SR)
    failure = golden.failure(clean, spoil(noisy), SR)
    assert [found for found in kinds(failure) if found != "score"] == [kind], failure
    assert "normalisation" not in str(failure)


def test_check_audio_holds_at_most_three_copies(waveform):
    samples = kudio.Signals(48000).white_noise(60).astype(np.float32)
    for call in (waveform.record, waveform.failure):
        tracemalloc.start()
        call(samples, 48000)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 3 * samples.nbytes
