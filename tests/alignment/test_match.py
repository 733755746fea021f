"""`match="spectrum"` and `match="content"`, the diagnosis of such pairs, and their two scores."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, signal
from scipy.spatial.distance import cdist

import pytest_kudio as kudio
from pytest_kudio.alignment import path
from pytest_kudio.alignment.findings import fault_findings
from pytest_kudio.alignment.phase import Expected
from pytest_kudio.alignment.spectrum import match_spectrum
from pytest_kudio.alignment.warping import match_content
from pytest_kudio.audio.pair import Pair
from pytest_kudio.audio.track import Track
from pytest_kudio.clock import Clock
from pytest_kudio.diagnosis.unlike.rebuilt import rebuilt_findings
from pytest_kudio.findings import Trait

from ..support.needs import needs
from ..support.processors import FILTERS, WET_REVERB, delayed
from ..support.project import UPDATE
from ..support.rebuilt_faults import FAULTS, cut, hissed
from ..support.recordings import MUSIC, SPEECH, excerpt
from ..support.systems import KEEP_PITCH, SYSTEMS, espeak, stretched

SR = 16000
TIME = np.arange(2 * SR) / SR
MATCHES = [match_spectrum, match_content]
real_audio = pytest.mark.real_audio


def rephased(samples):
    return signal.hilbert(samples).imag


def lined(match, reference, processed, delay=0):
    return match(Track(reference), Track(processed), SR, Expected(delay, delay))


def first_fault(match, reference, processed):
    return fault_findings(lined(match, reference, processed)[1], Clock(SR), len(reference))[0]


def findings(reference, processed, match="spectrum"):
    return rebuilt_findings(Pair.of(reference, processed, SR), match)


@cache
def sentences():
    """Two by one speaker."""
    samples = excerpt(SPEECH[2], SR, 8)
    return samples[: 3 * SR], samples[4 * SR : 7 * SR]


@cache
def rebuilt(system="Griffin-Lim", seed=0):
    return SYSTEMS[system](sentences()[0], SR, seed)


@real_audio
@needs("ffmpeg", "c2enc", "librosa")
@pytest.mark.parametrize("system", KEEP_PITCH)
def test_a_real_system_lines_up_and_is_not_accused(system):
    speech, output = sentences()[0], rebuilt(system)
    (own, mismatch), (late, _) = (lined(match_spectrum, speech, y) for y in (output, delayed(output, 320)))
    assert mismatch is None
    assert late.delay - own.delay == pytest.approx(320, abs=80)
    assert (own.delay == 0) == (system not in ("codec2", "wet reverb"))
    assert lined(match_content, speech, output)[1] is None
    assert [finding for finding in findings(speech, output) if finding.has(Trait.BUG)] == []


@real_audio
@pytest.mark.parametrize("name", MUSIC)
def test_music_lines_up_through_a_wet_reverb_and_other_music_does_not(name):
    music, other = excerpt(name, SR, 3), excerpt(MUSIC[MUSIC.index(name) - 1], SR, 3)
    assert lined(match_spectrum, music, WET_REVERB(music, SR))[1] is None
    assert all(lined(match, music, other)[1] for match in MATCHES)


@real_audio
@pytest.mark.parametrize("name", FILTERS)
def test_a_filter_with_noise_and_a_flip_is_on_time(name):
    speech = sentences()[0]
    alignment, mismatch = lined(match_spectrum, speech, -1e-4 * hissed(rephased(FILTERS[name](speech, SR)), 10))
    assert (alignment.delay, alignment.inverted, mismatch) == (0, False, None)


@real_audio
def test_the_uncertainty_covers_a_reverbs_build_up():
    speech = sentences()[0]
    response = np.random.default_rng(0).standard_normal(SR) * 10 ** (-3 * TIME[:SR])
    alignment, mismatch = lined(match_spectrum, speech, signal.fftconvolve(speech, response))
    assert mismatch is None
    assert abs(alignment.delay) <= alignment.uncertainty < 0.05 * SR


WRONG = {
    "another sentence": lambda own, other: other,
    "backwards": lambda own, other: own[::-1],
    "half replaced": lambda own, other: np.r_[own[: len(own) // 2], other[len(own) // 2 :]],
    "half silent": lambda own, other: own * (np.arange(len(own)) < len(own) // 2),
    "half lost": lambda own, other: own[: len(own) // 2],
    "a word lost": lambda own, other: cut(own, SR, 0.5),
    "a word added": lambda own, other: np.r_[own[:SR], other[SR : SR + SR // 2], own[SR:]],
    "silence": lambda own, other: 0 * own,
}


@real_audio
@pytest.mark.parametrize("match", ["spectrum", "content"])
@pytest.mark.parametrize("wrong", WRONG)
def test_wrong_audio_is_refused(match, wrong):
    speech, other = sentences()
    with pytest.raises(kudio.AudioAssertionError) as failure:
        kudio.assert_aligned(speech, WRONG[wrong](rephased(speech), other), SR, match=match)
    first = failure.value.result.findings[0]
    assert ((first.kind, first.start) == ("different_recording", None)) == (wrong in ("another sentence", "backwards"))


@real_audio
@pytest.mark.parametrize("jump", [-4800, -480, 800])
def test_a_splice_is_measured_and_placed(jump):
    speech = sentences()[0]
    output, at = rephased(speech), 3 * SR // 2
    finding = first_fault(match_spectrum, speech, np.r_[output[:at], output[at - jump :]])
    assert (finding.kind, finding.value) == ("splice", pytest.approx(jump, abs=50))
    assert finding.start == pytest.approx(1.5, abs=0.1)


@real_audio
def test_drift_breaks_the_spectrum_match_only():
    speech = excerpt(SPEECH[2], SR, 8)
    drifting = soxr.resample(rephased(speech), SR, 1.006 * SR)
    finding = first_fault(match_spectrum, speech, drifting)
    assert (finding.kind, finding.value) == ("pace", pytest.approx(1.006, abs=0.001))
    assert lined(match_content, speech, drifting)[1] is None


@pytest.mark.parametrize("shape", [np.sin, signal.sawtooth])
@pytest.mark.parametrize("hz", [41, 50, 440])
def test_a_steady_tone_is_ambiguous_and_still_has_to_be_that_tone(shape, hz):
    tone, turned = shape(2 * np.pi * hz * TIME), shape(2 * np.pi * hz * TIME + 2)
    for declared in (0, 800):
        alignment, mismatch = lined(match_spectrum, tone, turned, declared)
        assert (alignment.delay, mismatch) == (declared, None)
    for match in MATCHES:
        assert lined(match, tone, np.sin(2 * np.pi * 1234 * TIME))[1]
        assert lined(match, tone, turned * (TIME < 1))[1]


def test_a_tone_that_starts_late_is_late():
    tone = np.sin(2 * np.pi * 440 * TIME)
    assert lined(match_spectrum, tone, delayed(tone, 1600))[0].delay == pytest.approx(1600, abs=50)


def test_what_lines_up_as_a_waveform_lines_up_under_both():
    sweep = signal.chirp(TIME, 50, 2, 7000, "log")
    halved = signal.sosfilt(signal.butter(8, 500, fs=SR, output="sos"), sweep)
    kudio.assert_same_recording(sweep, halved, SR)
    assert [lined(match, sweep, halved)[1] for match in MATCHES] == [None, None]


@given(st.integers(2, 3000), st.integers(2, 3000), st.sampled_from([None, 8000, 48000]), st.integers(-20, 20))
def test_any_short_pair_gets_an_answer_and_a_copy_matches(length, other_length, sr, exponent):
    rng = np.random.default_rng(length)
    x, y = rng.standard_normal(length) * 10.0**exponent, rng.standard_normal(other_length) * 10.0**exponent
    for match in MATCHES:
        alignment, mismatch = match(Track(x), Track(-x), sr, Expected())
        assert (alignment.delay, mismatch) == (0, None)
        assert np.isfinite(match(Track(x), Track(y), sr, Expected())[0].uncertainty)


@real_audio
@needs("rubberband")
@pytest.mark.parametrize("pace", [0.7, 1.4])
def test_a_time_stretch_has_the_same_content(pace):
    speech, other = sentences()
    output = stretched(speech, SR, pace)
    assert lined(match_content, speech, np.pad(output, (SR, 3 * SR)))[1] is None
    assert lined(match_content, other, output)[1].whole
    lacking = first_fault(match_content, speech, stretched(cut(speech, SR, 0.5), SR, pace))
    assert (lacking.kind, lacking.value) == ("splice", pytest.approx(-0.5 * SR, rel=0.3))
    first = findings(speech, output)[0]
    assert (first.kind, first.value) == ("pace", pytest.approx(1 / pace, rel=0.02))
    with pytest.raises(kudio.AudioAssertionError, match="match='content'"):
        kudio.assert_aligned(speech, output, SR, match="spectrum")


@needs("espeak-ng")
def test_a_voice_at_another_speed_says_the_same_unless_it_skips_a_word():
    text = "Please put the {}folder back on the top shelf."
    slow, fast, skipping = (
        espeak(text.format(word), SR, speed) for word, speed in [("yellow ", 140), ("yellow ", 200), ("", 200)]
    )
    kudio.assert_same_recording(slow, fast, SR, match="content")
    with pytest.raises(kudio.AudioAssertionError, match="lost at"):
        kudio.assert_same_recording(slow, skipping, SR, match="content")


@pytest.mark.parametrize("match", MATCHES)
def test_memory_grows_in_line_with_the_length(match):
    def peak(seconds):
        speech = kudio.Signals(4000).speech(seconds)
        tracemalloc.start()
        try:
            assert match(Track(speech), Track(-speech), 4000, Expected())[1] is None
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(105) < 3.2 * peak(35)


@real_audio
@needs("librosa")
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_a_rerun_is_named_first(fault):
    kind, plant = FAULTS[fault]
    assert findings(rebuilt(), plant(rebuilt(seed=1), SR))[0].kind == kind


@real_audio
@needs("librosa")
def test_a_rerun_has_no_finding_and_faults_have_their_sizes():
    old, new = rebuilt(), rebuilt(seed=1)
    assert findings(old, new) == []
    sizes = {"6 dB down": -6, "low-pass at 2 kHz": 1900, "hum at -20 dB": 60, "hiss at -20 dB": 20, "40 ms late": 640}
    for fault, size in sizes.items():
        assert [finding.value for finding in findings(old, FAULTS[fault][1](new, SR))] == [pytest.approx(size, rel=0.1)]


@real_audio
def test_a_low_pass_that_takes_consonants_away_is_no_dropout():
    speech = excerpt(SPEECH[1], SR, 5)
    dull = FAULTS["low-pass at 2 kHz"][1](rephased(speech), SR)
    assert [finding.kind for finding in findings(speech, dull)] == ["filter"]
    assert [finding.kind for finding in findings(speech, FAULTS["20 ms dropout"][1](dull, SR))] == ["dropout", "filter"]


def test_bad_output_and_single_channels_are_named(stereo):
    output = np.stack([rephased(channel) for channel in stereo.T], axis=1)
    assert [(f.kind, f.channel) for f in findings(stereo, output * [1, 0.25])] == [("gain", 1)]
    assert [(f.kind, f.channel) for f in findings(stereo, output * [0, 1])] == [("silence", 0)]
    assert [f.kind for f in findings(stereo, output * np.nan)] == ["non_finite"]


def test_a_window_keeps_the_whole_clips_clock(clean):
    spliced = np.r_[rephased(clean)[: 2 * SR], rephased(clean)[2 * SR + 800 :]]
    found = rebuilt_findings(Pair.of(*(kudio.Audio(x, SR).between(1) for x in (clean, spliced)), SR), "spectrum")
    assert (found[0].kind, found[0].start) == ("splice", pytest.approx(2, abs=0.1))


def test_a_golden_of_a_rebuilt_output(project):
    project.write("""
        def test_it(kudio_golden):
            speech = kudio.Signals(SR).speech(2)
            output = np.fft.irfft(np.fft.rfft(speech) * np.exp(1j * float(os.environ.get("TURN", 1.5))))
            output = np.roll(output, int(os.environ.get("LATE", 0)))
            kudio_golden.check(speech, output, SR, match="spectrum", mode="lossy")
    """)
    assert project.run(UPDATE).ret == project.run(TURN=4).ret == 0
    project.run(LATE=160).stdout.fnmatch_lines(["E*delay*"])


def powers_by_scipy(samples, sr):
    hop = round(0.008 * sr)
    spectra = signal.spectrogram(samples, 1, "hann", 4 * hop, 3 * hop, detrend=False, return_onesided=False)[2]
    return 2 * spectra[: 2 * hop + 1].T / (4 * hop)


@pytest.mark.parametrize("sr", [8000, 22050])
def test_lsd_agrees_with_scipy(sr):
    speech = kudio.Signals(sr).speech(1)
    output, floor = hissed(rephased(speech), 30), 1e-7 * np.mean(speech**2)
    x, y = powers_by_scipy(speech, sr), powers_by_scipy(output, sr)
    squares = (10 * np.log10(y.clip(floor)) - 10 * np.log10(x.clip(floor))) ** 2
    wanted = np.sqrt(squares.sum(axis=1) / np.sum(x.mean(axis=0) > floor)).mean()
    assert kudio.lsd(speech, output, sr) == pytest.approx(wanted, abs=1e-9)


@needs("librosa")
@pytest.mark.parametrize("sr", [8000, 22050])
def test_mcd_agrees_with_librosa(sr):
    import librosa

    def cepstra(samples):
        size = 4 * round(0.008 * sr)
        bank = librosa.filters.mel(sr=sr, n_fft=size, n_mels=40, fmax=min(8000, sr / 2), htk=True, norm=None)
        mels = (powers_by_scipy(samples, sr) @ bank.T).clip(1e-6 * np.mean(samples**2))
        return fft.dct(np.log(mels) / 2)[:, 1:14] / 40

    speech = kudio.Signals(sr).speech(1)
    output = hissed(soxr.resample(speech, sr, 1.2 * sr), 30)
    costs = 10 / np.log(10) * 2**0.5 * cdist(cepstra(speech), cepstra(output))
    totals = librosa.sequence.dtw(C=costs, weights_mul=np.array([2.0, 1, 1]), backtrack=False)
    assert kudio.mcd(speech, output, sr) == pytest.approx((totals[-1, -1] + costs[0, 0]) / sum(costs.shape), abs=1e-5)


@needs("librosa")
def test_the_path_of_long_sequences_is_still_the_exact_one():
    import librosa

    rng = np.random.default_rng(0)
    a = np.cumsum(rng.standard_normal((2400, 5)), axis=0)
    b = a[np.sort(rng.integers(2400, size=1900))] + 0.3 * rng.standard_normal((1900, 5))
    costs = cdist(a, b)
    totals = librosa.sequence.dtw(C=costs, weights_mul=np.array([2.0, 1, 1]), backtrack=False)
    assert path.warp(a, b).distance == pytest.approx((totals[-1, -1] + costs[0, 0]) / sum(costs.shape), abs=1e-9)


@pytest.mark.parametrize("metric", [kudio.lsd, kudio.mcd])
def test_a_score_ignores_the_level_rounding_and_empty_bands(metric, clean):
    output = hissed(rephased(clean), 40)
    score = metric(clean, output, SR)
    assert metric(clean, clean.copy(), SR) == 0
    assert metric(1e-6 * clean, 1e-6 * output, SR) == pytest.approx(score, abs=1e-9)
    assert metric(clean, np.round(output * 2**15) / 2**15, SR) == pytest.approx(score, abs=0.02)
    upsampled = (signal.resample(x, 3 * len(x)) for x in (clean, output))
    assert metric(*upsampled, 3 * SR) == pytest.approx(score, rel=0.02)
    assert metric(clean, hissed(output, 20), SR) > score + 0.5
    with pytest.warns(kudio.UnmeasurableWarning, match="too short"):
        assert np.isnan(metric(clean[4000:4100], output[4000:4100], SR))


def test_lsd_counts_a_gain_and_mcd_does_not():
    noise = kudio.Signals(SR).white_noise(1)
    assert kudio.lsd(noise, 2 * noise, SR) == pytest.approx(6.02, abs=0.01)
    assert kudio.mcd(noise, 2 * noise, SR) == pytest.approx(0, abs=1e-9)
