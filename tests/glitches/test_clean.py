import tracemalloc

import numpy as np
import pedalboard
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import pytest_kudio as kudio

from ..support import clean_trials as trials
from ..support.clean_trials import findings, pcm16
from ..support.material import drum_pattern, pluck
from ..support.recordings import excerpt, names, recording

SR = 16000
SIGNALS = kudio.Signals(SR)
TIME = np.arange(SR) / SR
SPEECH = SIGNALS.speech(2)
LOUDEST = int(np.argmax(SPEECH[4000:20000])) + 4000


def kinds(samples, sr=SR, **checks):
    return {finding.kind for finding in findings(samples, sr, **checks)}


def phase(hz, sr=SR):
    return 2 * np.pi * hz * np.arange(sr) / sr


def sine(hz=440, sr=SR):
    return 0.5 * np.sin(phase(hz, sr))


def note(hz):
    return (sine(hz) * np.exp(-50 * TIME))[5:2005]


def noise(length=SR, seed=0):
    return 0.1 * np.random.default_rng(seed).standard_normal(length)


def put(samples, at, values):
    changed = samples.copy()
    changed[at : at + np.size(values)] = values
    return changed


def zeroed(samples, at, count):
    return put(samples, at, np.zeros(count))


def again(samples, at, size, times=1):
    return put(samples, at, np.tile(samples[at - size : at], times))


def in_blocks(process, samples, size):
    return np.concatenate([process(samples[start : start + size]) for start in range(0, len(samples), size)])


def low_pass(samples):
    return signal.lfilter(*signal.butter(2, 0.2), samples)


def response(plugin, seconds=1.0, sr=SR):
    return plugin(SIGNALS.impulse(seconds, sr).astype(np.float32), sr)


def rng(seed=0):
    return np.random.default_rng(seed)


# Each gives samples at 16 kHz, or samples and their rate.
HEALTHY = {
    "drum pattern": lambda: 0.5 * drum_pattern(SR, 3, rng(0)),
    "drums over a bass": lambda: 0.4 * drum_pattern(SR, 3, rng(1)) + 0.1 * SIGNALS.sine(55, 3),
    "kicks": lambda: np.tile((sine(60) * np.exp(-12 * TIME))[:4000], 8),
    "kicks cut off in their decay": lambda: np.tile(zeroed(sine(61) * np.exp(-25 * TIME), 3200, 800)[:4000], 3),
    "one hat, again and again": lambda: np.tile(np.r_[noise(800) * np.exp(-150 * TIME[:800]), np.zeros(1300)], 12),
    "metronome": lambda: np.tile(np.r_[sine(1000)[:400], np.zeros(7600)], 5),
    "undamped reverb": lambda: response(pedalboard.Reverb(0.5, 0), 1.5),
    "large reverb": lambda: (response(pedalboard.Reverb(0.95, 0.5, dry_level=0), 0.8, 8000), 8000),
    "early reflections": lambda: (response(pedalboard.Reverb(0.1, 0), 0.25, 48000), 48000),
    "echoes of an impulse": lambda: (response(pedalboard.Delay(0.1, 0.5), sr=44100), 44100),
    "a FIR's response": lambda: (np.r_[signal.firwin(101, 0.3), np.zeros(9000)], 48000),
    "impulse": lambda: SIGNALS.impulse(at=0.5),
    "impulse in noise": lambda: 0.5 * SIGNALS.impulse(at=0.5) + noise() / 1000,
    "impulse train": lambda: 0.5 * (np.arange(SR) % 160 == 0),
    "pluck": lambda: 0.4 * pluck(SR, 2, rng(3)),
    "overdriven sine": lambda: (np.tanh(2 * np.sin(phase(1000, 48000))), 48000),
    "overdriven sine, many cycles to a period": lambda: pcm16(0.5 * np.tanh(5 * np.sin(phase(440)))),
    "overdriven until flat": lambda: pcm16(0.5 * np.tanh(12 * np.sin(phase(100)))),
    "overdriven in one step": lambda: 0.8 * np.tanh(20 * np.sin(phase(1000))),
    "overdriven at full scale": lambda: np.tanh(14 * np.sin(phase(733))),
    "band-limited square": lambda: 0.5 * sum(np.sin(n * phase(220)) / n for n in range(1, 36, 2)),
    "naive square": lambda: signal.square(phase(440)),
    "high naive square": lambda: 0.5 * np.sign(np.sin(phase(3000))),
    "filtered square": lambda: low_pass(0.5 * signal.square(phase(100))),
    "sawtooth": lambda: signal.sawtooth(phase(1000)),
    "sawtooth that slips": lambda: 0.5 * signal.sawtooth(phase(SR * 13 / 197)),
    "sawtooth that seldom slips": lambda: signal.sawtooth(phase(SR / 21.0017)),
    "low sawtooth": lambda: 0.5 * signal.sawtooth(phase(31)),
    "triangle": lambda: 0.5 * signal.sawtooth(phase(100), 0.5),
    "gated burst": lambda: sine() * (np.abs(TIME - 0.3) < 0.1),
    "gated bursts": lambda: sine() * (TIME % 0.2 < 0.1),
    "burst that is gated in mid-cycle": lambda: np.pad(sine()[9:4009], (3000, 8000)),
    "stepped sine": lambda: 0.5 * np.sin(np.cumsum(2 * np.pi / SR * np.repeat([262, 330, 440, 523, 660], 4000))),
    "level step at a zero crossing": lambda: sine() * np.where(TIME > 0.5, 1, 0.1),
    "linear envelope": lambda: (
        sine(3000, 48000) * np.interp(np.arange(48000) / 48000, [0.1, 0.11, 0.2, 0.6, 0.7], [0, 1, 0.5, 0.5, 0]),
        48000,
    ),
    "fade into silence": lambda: sine() * np.interp(TIME, [0.5, 0.51], [1, 0]),
    "8-bit sine": lambda: (np.round(sine(1000, 44100) * 127) / 128, 44100),
    "faint 16-bit sine": lambda: pcm16(sine(50) / 300),
    "faint 16-bit speech": lambda: np.round(SPEECH * 600).astype("i2"),
    "an unfinished cycle": lambda: sine(25)[:1600],
    "uniform noise": lambda: rng().uniform(-1, 1, SR),
    "sweep at full scale": lambda: SIGNALS.sweep(amplitude=1),
    "padding": lambda: np.r_[sine(), np.zeros(1000)],
    "latency": lambda: np.r_[np.zeros(2000), sine()],
    "a note that is played twice": lambda: np.r_[note(300), note(451), note(451), note(300)],
    "float32 bursts": lambda: trials.healthy_signal("gated bursts", rng([27, 12])),
    "uneven kicks": lambda: np.concatenate(
        [np.pad((sine(61) * np.exp(-25 * TIME))[:3200], (0, n)) for n in (500, 1700, 90)]
    ),
    "muted noise floor": lambda: np.r_[sine() * np.hanning(SR), zeroed(noise() / 1000, 8000, 800)],
    "reverb with few loops": lambda: trials.healthy_signal("reverb response", rng([18, 15])),
    "saturated at 8 kHz": lambda: trials.healthy_signal("overdriven sine", rng([37, 15])),
    "three cycles of a low wave": lambda: trials.healthy_signal("low wave", rng([26, 8])),
    "notes that start from zero": lambda: pcm16(
        np.tile(sine(400)[:160] * np.hanning(160), 100) * (1 + np.sin(7 * TIME)) / 2
    ),
    "slow saturation": lambda: (np.tanh(12 * np.sin(phase(50, 48000))), 48000),
    "float32 sine": lambda: sine(2000).astype("f4"),
}

FAULTY = {
    "click": (lambda: put(sine(), 8000, 0.4), "click"),
    "faint click": (lambda: put(sine(), 8000, 0.01), "click"),
    "click in speech": (lambda: put(SPEECH, LOUDEST, 0.7), "click"),
    "click at 192 kHz": (lambda: (put(sine(1000, 192000)[:19200], 9600, 0.4), 192000), "click"),
    "two clicks, 10 ms apart": (lambda: put(put(sine(), 8000, 0.4), 8160, -0.4), "click"),
    "swells that stop in mid-cycle": (
        lambda: (
            sine(443) * np.where(TIME % 0.125 < 0.07, np.sin(TIME % 0.125 * 22) ** 2, 0.01 * (0.125 - TIME % 0.125))
        ),
        "click",
    ),
    "a decay that starts late and dies": (lambda: np.pad((sine() * np.exp(-TIME))[9:8009], (3000, 8000)), "silence"),
    "a note with no release": (lambda: np.pad(sine()[:4009], (3000, 8000)), "click"),
    "notes with an attack and no release": (
        lambda: np.tile(np.pad((sine() * np.minimum(TIME / 0.005, 1))[:2009], (0, 2000)), 4),
        "click",
    ),
    "50 samples lost": (lambda: np.delete(sine(), slice(8000, 8050)), "click"),
    "50 samples lost, of a tone that divides the rate": (lambda: np.delete(sine(100), slice(8000, 8050)), "click"),
    "one sample lost in a sweep": (lambda: np.delete(SIGNALS.sweep(), 11000), "click"),
    "32 samples zeroed": (lambda: (zeroed(sine(440, 48000), 24007, 32), 48000), "dropout"),
    "gap in a tone that divides the rate": (lambda: zeroed(sine(1000), 8003, 800), "dropout"),
    "gap in a tone at a quarter of the rate": (lambda: zeroed(sine(4000).round(9), 8002, 800), "dropout"),
    "gap in a decay": (lambda: zeroed(sine() * np.exp(-12 * TIME), 2003, 800), "dropout"),
    "gap in faint, dithered noise": (
        lambda: np.round(zeroed(noise(), 8000, 320) * 1000 + rng().triangular(-1, 0, 1, SR)).astype("i2"),
        "dropout",
    ),
    "gap in noise": (lambda: zeroed(noise(), 8000, 20), "dropout"),
    "held value": (lambda: put(sine(), 8003, np.full(200, sine()[8003])), "dropout"),
    "two gaps": (lambda: zeroed(zeroed(sine(), 3003, 800), 6003, 800), "dropout"),
    "gap under dither": (
        lambda: np.round(zeroed(SPEECH, LOUDEST, 320) * 32768 + rng().triangular(-1, 0, 1, len(SPEECH))).astype("i2"),
        "dropout",
    ),
    "gap before a DC blocker": (lambda: signal.lfilter([1, -1], [1, -0.999], zeroed(SPEECH, LOUDEST, 320)), "dropout"),
    "repeated frame": (lambda: again(SPEECH, LOUDEST, 1024), "repeat"),
    "repeated frame under noise": (lambda: again(SPEECH, LOUDEST, 1024) + noise(len(SPEECH)) / 10000, "repeat"),
    "repeated frame of noise": (lambda: again(noise(), 8000, 512), "repeat"),
    "repeated frame of a tone": (lambda: again(sine(100), 8007, 1024), "repeat"),
    "stuck buffer": (lambda: again(SPEECH, LOUDEST, 512, times=3), "repeat"),
    "wrapped sine": (lambda: pcm16(2.4 * sine(1000)), "clipping"),
    "one wrapped peak": (lambda: pcm16(1.02 * SPEECH / np.abs(SPEECH).max()), "clipping"),
    "clipped sine": (lambda: np.clip(sine(1000), -0.45, 0.45), "clipping"),
    "clipped low sine": (lambda: (np.clip(sine(100, 48000), -0.25, 0.25), 48000), "clipping"),
    "slightly clipped slow sine": (lambda: (np.clip(sine(50.3, 48000), -0.495, 0.495), 48000), "clipping"),
    "clipped noise": (lambda: np.clip(noise(), -0.3, 0.3), "clipping"),
    "speech clipped to two levels": (lambda: np.clip(SPEECH * 1e9, -1, 1), "clipping"),
    "past full scale": (lambda: SPEECH * 32768, "clipping"),
    "offset": (lambda: SPEECH + 0.01, "dc_offset"),
    "offset under a decay": (lambda: sine() * np.exp(-5 * TIME) + 0.02, "dc_offset"),
    "offset under a high tone": (lambda: sine(7000) + 0.05, "dc_offset"),
    "rectified sine": (lambda: np.maximum(sine(1000), 0), "dc_offset"),
    "zeros": (lambda: np.zeros(SR), "silence"),
    "next to nothing": (lambda: SPEECH * 1e-5, "silence"),
    "speech that dies": (lambda: SPEECH * (np.arange(len(SPEECH)) < LOUDEST), "silence"),
    "tone that comes late and dies": (lambda: np.r_[np.zeros(400), sine()[:8003], np.zeros(8000)], "silence"),
    "swell after a pause that dies": (lambda: np.pad((sine() * TIME)[:8003], (2000, 8000)), "silence"),
    "late start": (lambda: np.r_[np.zeros(30000), SPEECH[LOUDEST:][:9000]], "silence"),
    "NaN": (lambda: put(sine(), 8003, np.full(300, np.nan)), "non_finite"),
    "sample lost in each block": (lambda: sine(1000)[3:] * (np.arange(SR - 3) % 512 > 0), "block_edges"),
    "sample of noise lost in each block": (lambda: noise() * (np.arange(SR) % 256 > 0), "block_edges"),
    "state reset in each block": (lambda: in_blocks(low_pass, sine(), 256), "block_edges"),
    "state reset in long blocks of speech": (lambda: in_blocks(low_pass, SPEECH, 1024), "block_edges"),
    "state reset in a decaying note": (lambda: in_blocks(low_pass, sine() * np.exp(-3 * TIME), 256), "block_edges"),
    "phase reset in each block": (lambda: np.resize(sine()[:512], SR), "block_edges"),
    "gap after each block": (lambda: in_blocks(lambda x: np.r_[x, np.zeros(32)], SPEECH, 960), "block_edges"),
    "half of each block unwritten": (lambda: SPEECH * (np.arange(len(SPEECH)) % 2048 < 1024), "block_edges"),
}


def with_rate(made):
    return made if isinstance(made, tuple) else (made, SR)


@pytest.mark.parametrize("name", HEALTHY)
def test_a_sounds_own_edges_pass(name):
    kudio.assert_clean(*with_rate(HEALTHY[name]()))


@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_has_one_name_and_its_keyword_turns_it_off(name):
    make, kind = FAULTY[name]
    samples, sr = with_rate(make())
    assert kinds(samples, sr) == {kind}
    kudio.assert_clean(samples, sr, **{kind: False})


@pytest.mark.parametrize("name", trials.HEALTHY)
def test_test_signals_pass_at_any_rate_length_and_type(name):
    for seed in range(3):
        kudio.assert_clean(*trials.healthy_signal(name, rng(seed)))


@pytest.mark.parametrize("sr", [8000, 44100, 96000])
def test_tones_pass_at_any_level(sr):
    for hz in (20, 50, 1000, sr / 4):
        for level in (0.01, 1):
            tone = SIGNALS.sine(hz, 0.51, sr, amplitude=level)
            for stored in (tone, pcm16(tone)):
                kudio.assert_clean(stored, sr)


@pytest.mark.parametrize(("hz", "sr"), [(100, 48000), (440, 16000), (440, 44100), (1000, 16000), (3000, 48000)])
@pytest.mark.parametrize(("before", "after"), [(1, 0.9), (1, 0.1), (0.5, 1), (0.1, 1), (1, 0.001), (1, 0)])
def test_a_gain_that_steps_at_a_crest_is_a_click_and_a_ramp_is_none(before, after, hz, sr):
    tone, places = sine(hz, sr), np.arange(sr)
    crest = int(0.9 * sr) + int(tone[int(0.9 * sr) :][: sr // hz].argmax())
    stepped = tone * np.where(places < crest, before, after)
    (found,) = findings(stepped, sr)
    assert (found.kind, found.start) == ("click", pytest.approx(crest / sr, abs=2e-4))
    kudio.assert_clean(stepped, sr, click=False)
    ramp = np.sin(np.interp(places, [crest, crest + sr // 50], [0, np.pi / 2])) ** 2
    kudio.assert_clean(tone * (before + (after - before) * ramp), sr)


@pytest.mark.parametrize(("hz", "sr"), [(220, 48000), (440, 16000), (440, 44100), (997, 48000), (1000, 48000)])
@pytest.mark.parametrize("settings", [(0.1, 0.3, 0.5), (0.037, 0.7, 0.4), (0.2, 0.9, 0.3), (0.25, 0, 0.5)])
def test_the_echoes_of_a_tones_start_pass_and_hide_no_fault(settings, hz, sr):
    echoed = pedalboard.Delay(*settings)(SIGNALS.sine(hz, 2, sr, amplitude=0.1).astype(np.float32), sr)
    kudio.assert_clean(echoed, sr)
    assert kinds(np.delete(echoed, slice(sr // 2, sr // 2 + 7)), sr)
    assert "block_edges" in kinds(in_blocks(low_pass, echoed, 512), sr)


@pytest.mark.parametrize("hz", [440, 1000])
def test_block_edges_that_die_away_with_their_note_are_no_echoes(hz):
    assert kinds(in_blocks(low_pass, sine(hz) * np.exp(-3 * TIME), 1000)) == {"block_edges"}


def test_short_noise_has_no_offset_and_no_click():
    assert not any(kinds(noise(100 + 10 * seed, seed)) for seed in range(100))


@pytest.mark.parametrize("glitch", trials.GLITCH_SIZES, ids=lambda glitch: glitch.__name__)
def test_glitches_in_tones_and_sweeps_fail(glitch):
    assert sum(bool(findings(*trials.glitched_tone(glitch, rng(seed))[:2])) for seed in range(20)) >= 18


@given(st.floats(60, 3000), st.integers(1000, 15000), st.floats(0.02, 0.45))
def test_a_click_is_placed(hz, at, height):
    tone = sine(hz)
    (found,) = findings(put(tone, at, tone[at] + height), SR)
    assert (found.kind, found.start) == ("click", pytest.approx(at / SR, abs=1e-4))


@pytest.mark.real_audio
@pytest.mark.parametrize("family", ["speech", "songs", "loops", "pads", "instruments", "hits", "noise"])
def test_recordings_pass(family):
    """Many pass full scale as Vorbis decodes them, or have an offset; benchmarks/clean.py checks those findings."""
    for name in set(names(family, half="tune")) - set(trials.FLAWED):
        samples, sr = recording(name)
        assert not findings(0.5 * samples[: 4 * sr], sr, dc_offset=False), name


@pytest.mark.real_audio
@pytest.mark.parametrize("name", trials.FLAWED)
def test_faults_that_came_with_the_recordings_are_found(name):
    assert kinds(*recording(name), clipping=False, dc_offset=False) == {trials.FLAWED[name]}


@pytest.mark.real_audio
@pytest.mark.parametrize("name", trials.PLAIN_FAULTS)
def test_faults_in_speech_and_music_fail(name):
    planted = [trials.faulty_recording(name, rng(seed), "tune") for seed in range(10)]
    assert sum(kind in kinds(samples, sr) for samples, sr, kind in planted) >= 8


@pytest.mark.real_audio
def test_a_real_filter_that_is_reset_in_each_block_fails():
    speech, plugin = excerpt(names("speech")[0], SR).astype(np.float32) / 2, pedalboard.LowpassFilter(2000)
    kudio.assert_clean(in_blocks(lambda block: plugin(block, SR, reset=False), speech, 512), SR)
    with pytest.raises(kudio.AudioAssertionError, match=r"every 512 samples \(32.0 ms\)"):
        kudio.assert_clean(in_blocks(lambda block: plugin(block, SR, reset=True), speech, 512), SR)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: put(x, 24000, 0.4), r"click at 1.50 s \(-8 dBFS\)"),
        (lambda x: zeroed(x, 24003, 160), "10 ms dropout at 1.50 s"),
        (lambda x: again(x, 24000, 512), r"at 1.50 s repeat what was played 512 samples before"),
        (lambda x: put(x, 24000, np.nan), "NaN sample .* from 1.50 s"),
        (lambda x: zeroed(x, 24003, 7997), "silent from 1.50 s"),
        (lambda x: pcm16(x * np.interp(np.arange(len(x)), [23000, 24000], [1, 2.01])), "wrap around, from 1.499"),
    ],
)
def test_messages_keep_the_whole_clips_clock(spoil, message):
    stereo = np.stack([SIGNALS.sine(441, 2), spoilt := spoil(SIGNALS.sine(441, 2))], axis=1)
    stereo[:, 1] /= 32768 if spoilt.dtype == np.int16 else 1
    with pytest.raises(kudio.AudioAssertionError, match=f"right channel.*{message}") as failure:
        kudio.assert_clean(kudio.Audio(stereo, SR).between(1, 2))
    assert failure.value.result.findings[0].start == pytest.approx(1.5, abs=0.005)


def test_many_clicks_are_one_finding_and_need_no_rate():
    tone = sine()
    tone[[2000, 3500, 5700, 8100, 9900, 12345, 14000]] += 0.3
    (found,) = findings(tone)
    assert "click at sample 2000" in found.message
    assert "the first of 7" in found.message


def test_long_audio_is_searched_in_blocks():
    tone = SIGNALS.sine(441.3, 300).astype(np.float32)
    tone[1 << 20] += 0.1
    tone[(1 << 21) - 100 : (1 << 21) + 60] = 0
    tracemalloc.start()
    found = findings(tone, SR)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [str(finding)[:18] for finding in found] == ["10 ms dropout at 1", "click at 65.536 s "]
    assert peak < 12 * len(tone)


def test_bad_input():
    with pytest.raises(kudio.AudioAssertionError, match="empty"):
        kudio.assert_clean(SPEECH[:0], SR)
    with pytest.raises(TypeError, match="did you mean 'clipping'"):
        kudio.assert_clean(SPEECH, cliping=False)


@pytest.mark.parametrize("value", [0.01, 0, "no", None])
def test_a_check_takes_only_true_or_false(value):
    with pytest.raises(TypeError, match="dc_offset turns a check on or off"):
        kudio.assert_clean(SPEECH, SR, dc_offset=value)


@given(st.lists(st.sampled_from([0, 0, 1, -1, 0.3, 1e-310, 1e12, np.nan]), min_size=1, max_size=30), st.integers(1, 99))
def test_odd_samples_get_a_verdict(values, hold):
    held = np.repeat(values, hold)
    for samples in (held, np.tile(values, hold), held * np.sin(np.arange(len(held)) / 3)):
        for sr in (None, 100, 48000):
            assert ("non_finite" in kinds(samples.astype(float), sr)) == np.isnan(values).any()
