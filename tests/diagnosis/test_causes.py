"""Each cause against its rivals, on the inputs that were once misnamed."""

import numpy as np
import pedalboard
import pytest
import soxr
from scipy import signal

import pytest_kudio as kudio
from pytest_kudio.findings import Trait

from ..support.material import drum_pattern
from ..support.needs import needs
from ..support.processors import butterworth, delayed, effect, through_tool
from ..support.recordings import SPEECH, STEREO, excerpt
from ..support.reported import blocks_of, from_bytes, pcm16, rebuilt_phase, wav_bytes

pytestmark = pytest.mark.real_audio
SR = 16000


@pytest.fixture(scope="module")
def x():
    samples = excerpt(SPEECH[0], SR, 2.5)
    return 0.6 * samples / np.abs(samples).max()


@pytest.fixture(scope="module")
def wide():
    return excerpt(STEREO[2], SR, 2.5, stereo=True) / 2


def found(reference, processed, sr=SR, **options):
    return kudio.explain(reference, processed, sr, **options).findings


def kinds(*pair, **options):
    return [finding.kind for finding in found(*pair, **options)]


def replaced(x, start, samples):
    y = x.copy()
    y[start : start + len(samples)] = samples
    return y


def test_zeros_after_each_block_are_block_edges_with_their_gap(x):
    (finding,) = found(x, np.concatenate([np.pad(block, (0, 32)) for block in blocks_of(x, 960)]))
    assert (finding.kind, finding.value) == ("block_edges", 992)
    assert "a gap of 32 inserted samples" in finding.message


@pytest.mark.parametrize("times", [1, 3])
def test_a_stale_buffer_is_a_repeat(x, times):
    (finding,) = found(x, replaced(x, 16000, np.tile(x[16000 - 1024 : 16000], times)))
    assert (finding.kind, finding.start, finding.value) == pytest.approx(("repeat", 1, times * 0.064), abs=0.001)


@pytest.mark.parametrize(("level", "lag", "words"), [(0.3, 1600, "-10.5 dB"), (0.03, -480, "-30.5 dB")])
def test_a_copy_is_an_echo(x, level, lag, words):
    x = x + 0.02  # the copy brings its share of the reference's own offset
    (finding,) = found(x, x + level * delayed(x, lag))
    assert (finding.kind, finding.value) == ("echo", lag)
    assert words in finding.message


def test_an_inverse_stft_without_its_window_sum_is_modulation(x):
    window, y = signal.get_window("hann", 512), np.zeros(len(x) + 1024)
    padded = np.pad(x, 512)
    for start in range(0, len(x) + 512, 256):
        y[start : start + 512] += np.fft.irfft(np.fft.rfft(padded[start : start + 512] * window)) * window
    (finding,) = found(x, y[512:-512])
    assert (finding.kind, finding.value) == ("modulation", 256)
    assert "between -6.0 and " in finding.message


def test_saturation_is_distortion_at_the_level_of_its_harmonics(x):
    assert kinds(x, np.tanh(2 * x)) == ["distortion"]
    sine = kudio.Signals(48000).sine(1000)
    (finding,) = found(sine, np.tanh(2 * sine), 48000)
    lines = np.abs(np.fft.rfft(np.tanh(2 * sine)))[1000::1000] ** 2
    assert (finding.kind, finding.value) == pytest.approx(
        ("distortion", 10 * np.log10(lines[0] / lines[1:].sum())), abs=0.1
    )


@pytest.mark.parametrize(
    "resample",
    [
        soxr.resample,
        lambda x, down, up: signal.resample_poly(x, up, down),
    ],
)
def test_decimation_without_a_filter_is_aliasing(resample):
    full = excerpt(STEREO[0], 24000, 2, np.random.default_rng(0))
    proper = resample(full, 3, 1)
    (finding,) = found(proper, full[::3], 8000)
    below_db = 10 * np.log10(np.var(proper) / np.var(full[::3] - proper))
    assert (finding.kind, finding.value) == pytest.approx(("aliasing", below_db), abs=0.5)


def test_linear_interpolation_is_aliasing_and_another_passband_is_not(x):
    crude = np.interp(np.arange(3 * len(x)) / 3, np.arange(len(x)), x)
    assert kinds(soxr.resample(x, 1, 3), crude, 3 * SR) == ["aliasing"]
    assert "aliasing" not in kinds(butterworth(8, 5000, "low", zero_phase=True)(x, SR), x)


MISREAD = {
    "swapped": lambda x: from_bytes(pcm16(x).tobytes(), x, ">i2"),
    "one byte off": lambda x: from_bytes(pcm16(x).tobytes()[1:], x),
    "read as unsigned": lambda x: from_bytes(pcm16(x).tobytes(), x, "<u2"),
    "header of 44 bytes": lambda x: from_bytes(wav_bytes(x, SR), x),
    "4 more times": lambda x: from_bytes(b"".join(wav_bytes(block, SR) for block in blocks_of(x, 8000)), x),
    "stereo was read as mono": lambda x: np.repeat(x, 2),
    "mono was read as stereo": lambda x: x.reshape(-1, 2),
    "floats were read as 16-bit": lambda x: np.frombuffer(x.astype("<f4").tobytes(), "<i2"),
    "floats were read as 32-bit": lambda x: np.frombuffer(x.astype("<f4").tobytes(), "<i4"),
    "read as 8-bit": lambda x: np.frombuffer(pcm16(x).tobytes(), np.uint8),
}


@pytest.mark.parametrize("words", MISREAD)
def test_misread_bytes_are_an_encoding_and_nothing_else(x, words):
    (finding,) = found(x, MISREAD[words](x))
    assert finding.kind == "encoding"
    assert words in finding.message


@needs("sox")
@pytest.mark.parametrize("read_as", ["unsigned -b 8", "signed -b 16"])
def test_mu_law_read_as_pcm_is_an_encoding(x, read_as):
    y = through_tool(x, SR, "sox -D in.wav -t raw -e mu-law raw", f"sox -t raw -r {SR} -c 1 -e {read_as} raw out.wav")
    assert "mu-law" in found(x, y)[0].message


def test_twice_the_rate_is_no_encoding(x):
    assert kinds(x, soxr.resample(x, 1, 2)) == ["sample_rate"]


def test_integers_clipped_to_full_scale_are_a_mix_up_and_a_fuzz_is_not(x):
    gain, clipping = found(x, np.clip(pcm16(x), -1.0, 1.0))
    assert "integer/float mix-up" in gain.message
    assert clipping.kind == "clipping"
    assert "mix-up" not in str(found(x, np.clip(2000 * x, -1, 1)))


def test_drift_of_one_channel(wide):
    y = wide.copy()
    y[:, 1] = soxr.resample(wide[:, 1], 1, 1.0003, "VHQ")[: len(y)]
    (finding,) = found(wide, y)
    assert (finding.kind, finding.channel, finding.value) == pytest.approx(("drift", 1, 300), abs=1)


@pytest.mark.parametrize(("gain", "kind"), [(-1, "polarity"), (0.5, "gain")])
@pytest.mark.parametrize(("channels", "stop"), [([0, 1], 40000), ([1], 40000), ([0], 30000)])
def test_a_change_from_mid_clip_has_its_place_and_channel(wide, gain, kind, channels, stop):
    y = wide.copy()
    y[20000:stop, channels] *= gain
    (finding,) = found(wide, y)
    assert (finding.kind, finding.channel) == (kind, channels[0] if len(channels) == 1 else None)
    assert (finding.start, finding.end) == pytest.approx((1.25, stop / SR), abs=0.001)


def test_undecoded_mid_and_side(wide):
    (finding,) = found(wide, wide @ [[0.5, 0.5], [0.5, -0.5]])
    assert (finding.kind, finding.value) == ("channel_mix", ((0.5, 0.5), (0.5, -0.5)))


def test_a_steep_low_pass_on_drums_is_a_filter_alone():
    drums = drum_pattern(SR, 2, np.random.default_rng(0)) / 2
    assert kinds(drums, butterworth(8, 2000, "low", zero_phase=True)(drums, SR)) == ["filter"]


def test_another_room_or_release_is_not_misnamed(x):
    small, large = (effect(pedalboard.Reverb, room_size=size)(x, SR) for size in (0.4, 0.7))
    assert kinds(small, large) == ["unexplained"]
    quick, slow = (effect(pedalboard.Compressor, threshold_db=-30, ratio=4, release_ms=ms)(x, SR) for ms in (50, 300))
    assert set(kinds(quick, slow)) <= {"gain", "unexplained"}


def test_a_reversed_stretch_has_no_name_but_a_place(x):
    explanation = kudio.explain(x, replaced(x, 24000, x[24000:28800][::-1]), SR)
    (finding,) = explanation.findings
    assert (finding.kind, finding.start, finding.end) == pytest.approx(("unexplained", 1.5, 1.8), abs=0.02)
    assert 1.5 <= (np.argmax(explanation.timeline) + 0.5) / len(explanation.timeline) * 2.5 <= 1.8


def test_a_rebuilt_phase_has_no_invented_gain_and_keeps_a_real_one(x):
    y = rebuilt_phase(x, SR, np.random.default_rng(0)).samples
    assert kinds(x, y) == ["phase"]
    assert kinds(x, y, match="spectrum") == []
    assert "no fault shows in the spectrum" in str(kudio.explain(x, y, SR, match="spectrum"))
    assert [(f.kind, f.value) for f in found(x, y / 2)[1:]] == [("gain", pytest.approx(-6, abs=0.6))]
    with pytest.raises(ValueError, match="did you mean 'spectrum'"):
        found(x, y, match="spectra")


@needs("espeak-ng")
def test_another_take_has_no_invented_gain_or_delay(x):
    words = "The_birch_canoe_slid_on_the_smooth_planks"
    first, second = (
        through_tool(x, SR, f"espeak-ng {options} -w out.wav {words}") for options in ("-s 170", "-s 160 -p 58")
    )
    (finding,) = found(first, second, 22050)
    assert "another take" in finding.message
    assert kinds(first, second, 22050, match="content") == []


def test_unrelated_stereo_is_another_recording_and_nothing_else():
    first, second = (kudio.Signals().speech(2, channels=2, seed=seed) for seed in (0, 99))
    assert kinds(first, second) == ["different_recording"]


def test_noise_before_a_filter_is_named_with_it():
    signals = kudio.Signals()
    clean = signals.speech()
    noisy = signals.mix(clean, np.random.default_rng(0).standard_normal(len(clean)), 12)
    assert sorted(kinds(clean, butterworth(4, 2500, "low", zero_phase=True)(noisy, SR))) == ["filter", "noise"]


def test_a_stretch_keeps_the_whole_clips_clock(x):
    sides = (kudio.Audio(z, SR).between(0.5, 2) for z in (x, replaced(x, 16000, np.zeros(320))))
    explanation = kudio.explain(*sides)
    assert [finding.start for finding in explanation.findings] == [1.0]
    assert explanation.timeline_end == "2.00 s"


@pytest.mark.parametrize("kind", ["click", "dropout", "clipping", "block_edges"])
def test_a_glitch_is_named_amid_a_processors_own_work(x, kind):
    y = effect(pedalboard.Reverb, room_size=0.3)(x, SR)
    assert not any(finding.has(Trait.BUG) for finding in found(x, y))
    broken = {
        "click": replaced(y, 16000, [0.9]),
        "dropout": replaced(y, int(np.argmax(y)), np.zeros(320)),
        "clipping": y.clip(-0.25, 0.25),
        "block_edges": y * (np.arange(len(y)) % 512 > 0),
    }
    assert [finding.kind for finding in found(x, broken[kind]) if finding.has(Trait.BUG)] == [kind]


def test_blocks_cut_before_a_change_of_rate_keep_their_size(x):
    y = soxr.resample(x * (np.arange(len(x)) % 500 > 0), 44100, 48000, "VHQ")
    assert [(f.kind, f.value) for f in found(x, y)][1:2] == [("block_edges", 500)]


def test_underruns_at_no_period_are_one_splice(x):
    gaps = np.random.default_rng(0).integers(1, 60, 125)
    (finding,) = found(
        x,
        np.concatenate(
            [np.pad(b, (gap, 0)) for b, gap in zip(blocks_of(x, 320), gaps * (np.arange(125) > 0), strict=True)]
        ),
    )
    assert (finding.kind, finding.value) == ("splice", gaps[1:].sum())


def test_a_resampler_without_state_has_block_edges(x):
    fine = soxr.resample(x, 1, 3)
    (finding,) = found(
        soxr.resample(fine, 3, 1), np.concatenate([soxr.resample(b, 3, 1) for b in blocks_of(fine, 480)])
    )
    assert (finding.kind, finding.value) == ("block_edges", 160)


def test_a_fade_to_silence_is_a_gain_and_no_dropout(x):
    (finding,) = found(x, x * np.minimum(np.arange(len(x))[::-1] / 8000, 1))
    assert (finding.kind, finding.start) == pytest.approx(("gain", 2.05), abs=0.06)


def test_full_scale_that_wraps_is_an_overflow(x):
    (finding,) = found(x / x.max(), np.round(x / x.max() * 32768).astype(int).astype(np.int16))
    assert "integer overflow" in finding.message


def test_another_room_around_one_impulse_is_no_glitch_and_no_distortion():
    impulse = kudio.Signals().impulse(1)
    small, large = (effect(pedalboard.Reverb, room_size=size)(impulse, SR) for size in (0.4, 0.7))
    assert not [f for f in found(small, large) if f.has(Trait.BUG) or f.kind in ("distortion", "modulation")]
