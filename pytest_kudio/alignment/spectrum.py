"""`match="spectrum"`: the same sound at the same times, in any phase.

Two things speak for it, and survive a filter, noise and a reverb: the onsets in each band, and the partials. Speech and
drums have the first, and a held chord has the second. They are asked of the whole clip, and of each stretch in it.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from ..audio.pair import describe_silence
from ..audio.track import Track, shared_part
from ..dsp.arrays import moving_mean, runs
from ..dsp.correlation import cross_spectrum
from ..dsp.frames import NOMINAL_RATE, SWEEP_SAMPLES, fast_length, is_sweep, power_of_two
from ..dsp.peaks import parabolic_peak
from .delay import Alignment, measure_alignment
from .envelopes import GRID_MISFIT, SOUNDING_SHARE, BandEnvelopes, likeness, loudness, overlap, power_spectra
from .identity import MIN_CORRELATION, Mismatch, find_mismatch
from .phase import Expected
from .time_map.model import TimeMap
from .time_map.rough import rough_map

BIAS_SHARE = 0.03  # A reverb or a filter can move this share of the misfit between lags, however long the clip is.
FINEST_SECONDS = 0.003  # A filter's group delay moves envelopes this far.
BUILD_UP_SECONDS = 0.1  # A reverb takes at most this long to build up.
BUILD_UP_FACTOR = 1.5  # A reverb delays the onsets by up to this many times what it then delays whole syllables.
PHRASE_SECONDS = 0.6  # This holds a few syllables, which another sentence rarely matches.
LOST_SECONDS = 0.25  # A shorter gap is a dropout, and a shorter missing tail is a matter of length.
VANISHED_SHARE = 0.03  # A frame with under this share of the reference's mean log level is silent.
CERTAIN_AGREEMENT = 0.75  # No stretch of unrelated audio agrees this well, however short it is.
KEPT_AGREEMENT = 0.35  # A stretch with under this share of the good stretches' agreement holds other audio.
SURE_ONSETS = 0.6  # Where the onsets correlate this well, the waveform has nothing to add about the delay.
LEAST_SHARED = 0.6  # Some part of any waveform matches, so this share of the shorter clip has to.
STEADY_FRAME_SECONDS = 0.25  # This holds five periods of the lowest note.
STEADY_CHANGE = 0.05  # A spectrum that never changes by more than this share of its power has no envelope.
NEAR_SECONDS = 0.12  # A delay this close to the expected one is near it.
NEAR_CHANCE, FAR_CHANCE = 0.85, 1.2  # Chance agreement is scaled by these, as few lags are near and many are far.


def match_spectrum(
    reference: Track, processed: Track, sr: int | None, expected: Expected
) -> tuple[Alignment, Mismatch | TimeMap | None]:
    """Line up one channel by its band envelopes. Where the evidence allows several delays, give the expected one."""
    if not has_sound(reference, processed):
        return Alignment(0, 0.0, 0.0, False, sr=sr), Mismatch(0, len(reference), 0.0, whole=True)
    envelopes = BandEnvelopes.of(reference, processed, sr)
    alignment = _onset_delay(envelopes, sr, expected)
    if alignment.delay != round(expected.nearest(0)) and not envelopes.lead and _is_steady(reference, envelopes.rate):
        # What was timed is the phase of a low note, whose periods an envelope's frame is too short to hide.
        delay = round(expected.nearest(0))
        alignment = Alignment(delay, delay, alignment.correlation, False, True, len(reference), sr)
    lag = round(alignment.delay / envelopes.hop)
    if moved := rough_map(envelopes, lag):
        return alignment, moved
    mismatch = _other_audio(envelopes, lag, expected.distance(alignment.delay) < NEAR_SECONDS * envelopes.rate)
    in_doubt = alignment.correlation < SURE_ONSETS and expected.distance(alignment.delay) > alignment.uncertainty
    if (mismatch or in_doubt) and (exact := _by_waveform(reference, processed, sr, expected, mismatch)):
        alignment, mismatch = exact, None
    return alignment, mismatch


def has_sound(reference: Track, processed: Track) -> bool:
    return bool(len(reference) and len(processed) and not (reference.silent or describe_silence(reference, processed)))


def _onset_delay(envelopes: BandEnvelopes, sr: int | None, expected: Expected) -> Alignment:
    """The lag at which the onsets correlate best. Its uncertainty covers what chance and bias could explain."""
    a, b = envelopes.onsets
    hop, shortest = envelopes.hop, min(a.shape[1], b.shape[1])
    lags, size = np.arange(1 - a.shape[1], b.shape[1]), fast_length(a.shape[1] + b.shape[1])
    sums = np.fft.irfft(sum(cross_spectrum(*bands, size) for bands in zip(a, b, strict=True)), size)[lags]
    best = int(lags[np.argmax(sums)])
    peak = parabolic_peak(*(float(likeness(*overlap(a, b, best + step))) for step in (-1, 0, 1)))
    lag, height, bend = best + float(peak.offset), min(float(peak.height), 1.0), max(peak.curvature, 1e-9)
    slack = (BIAS_SHARE + shortest**-0.5) * (1 - height)
    doubt = math.hypot(min(math.sqrt(2 * slack / bend), shortest) * hop, FINEST_SECONDS * envelopes.rate)
    delay, ambiguous = lag * hop, height <= slack
    allowed = (lags > expected.low / hop - 1) & (lags < expected.high / hop + 1)
    if expected.distance(delay) <= doubt:
        delay = expected.nearest(delay)
    elif allowed.any():
        rival = int(lags[allowed][np.argmax(sums[allowed])])
        shared = overlap(a, b, rival)
        another_peak = ambiguous or sums[slice(*np.searchsorted(lags, sorted((rival, best))))].min(initial=1) < 0
        if another_peak and 2 * shared[0].shape[1] >= shortest and likeness(*shared) > height - slack - GRID_MISFIT:
            delay, ambiguous = expected.nearest(rival * hop), True
    if delay > 0 and expected.distance(0) == 0 and delay <= (wider := doubt + _build_up(envelopes, best)):
        doubt = wider  # A reverb's build-up is no latency.
    return Alignment(round(delay), float(round(delay)), max(height, 0.0), False, ambiguous, doubt, sr)


def _build_up(envelopes: BandEnvelopes, lag: int) -> float:
    """How many samples of the delay a reverb may account for. It makes whole syllables later than their onsets."""
    a, b = (levels - moving_mean(levels, envelopes.frames(3 * BUILD_UP_SECONDS)) for levels in envelopes.levels)
    later = max(range(envelopes.frames(BUILD_UP_SECONDS)), key=lambda step: float(likeness(*overlap(a, b, lag + step))))
    return BUILD_UP_FACTOR * later * envelopes.hop


def _by_waveform(
    reference: Track, processed: Track, sr: int | None, expected: Expected, mismatch: Mismatch | None
) -> Alignment | None:
    """A shared waveform is the stronger evidence: it shows under noise, and in a clip too short for an envelope."""
    exact, rate = measure_alignment(reference, processed, sr, expected), sr or NOMINAL_RATE
    on_time = expected.distance(exact.delay) <= 1
    shared = len(shared_part(reference, processed, exact.delay)[0]) / min(len(reference), len(processed))
    worth_asking = (on_time or shared > LEAST_SHARED) if mismatch else on_time and exact.correlation > MIN_CORRELATION
    if not worth_asking or find_mismatch(reference, processed, sr, exact.delay, MIN_CORRELATION):
        return None
    # The waveform has to match just where the envelopes did not, but a filter may take away any stretch of a sweep.
    if mismatch and len(reference) > rate and not is_sweep(reference.cut(0, SWEEP_SAMPLES).read()):
        cuts = np.linspace(mismatch.start, mismatch.stop, 3 if mismatch.whole else 2).astype(int).tolist()
        for start, stop in itertools.pairwise(cuts):
            x, y = shared_part(reference.cut(start, stop), processed, start + exact.delay)
            if (
                len(x)
                and x.variance > SOUNDING_SHARE * reference.variance
                and find_mismatch(x, y, sr, 0, MIN_CORRELATION)
            ):
                return None
    doubt = max(exact.uncertainty, FINEST_SECONDS * rate)
    return Alignment(exact.delay, exact.delay, exact.correlation, False, exact.ambiguous, doubt, sr)


def _is_steady(track: Track, rate: int) -> bool:
    size = power_of_two(STEADY_FRAME_SECONDS * rate)
    spectra = np.concatenate(list(power_spectra(track, size, max(size // 2, len(track) // 64))))
    mean = spectra.mean(axis=0)
    return len(spectra) > 2 and bool(np.abs(spectra - mean).sum(axis=1).max() < STEADY_CHANGE * mean.sum())


def _other_audio(envelopes: BandEnvelopes, lag: int, as_expected: bool) -> Mismatch | None:
    """Where processed, taken `lag` frames late, is silent or has another sound."""
    due, output = overlap(envelopes.loudness, loudness(envelopes.processed), lag)
    first, count, end = max(-lag, 0), len(due), envelopes.sample(len(envelopes.loudness))
    if count < 2:
        return Mismatch(0, end, 0.0, whole=True)
    width = min(envelopes.frames(PHRASE_SECONDS), max(count // 3, 1))
    overall, local = float(envelopes.agreement(lag)), envelopes.agreement(lag, width=width)
    around, output = moving_mean(due, width), moving_mean(output, width)
    judged = around >= min(2 * SOUNDING_SHARE, around.max())
    good = float(np.quantile(local[judged], 0.75))
    if overall < envelopes.chance(count) * (NEAR_CHANCE if as_expected else FAR_CHANCE) and good < CERTAIN_AGREEMENT:
        return Mismatch(0, end, overall, whole=True)

    wanted, heard = (levels.sum(axis=0) for levels in overlap(*envelopes.levels, lag))
    shortest = min(envelopes.frames(LOST_SECONDS), width)
    for start, stop in runs(heard < VANISHED_SHARE * wanted.mean(), shortest=shortest):
        if np.count_nonzero(due[start:stop] > SOUNDING_SHARE) > shortest / 2:
            return Mismatch(envelopes.sample(first + start), envelopes.sample(first + stop), 0.0, silent=True)
    # In a pause of the reference, a reverb's tail only falls and noise stays under the clip's level.
    judged |= (output > 1) & (output >= output[(np.arange(count) - width).clip(0)])
    if stretches := runs(judged & (local < KEPT_AGREEMENT * good), bridge=width, shortest=width // 4):
        start, stop = max(stretches, key=lambda run: run[1] - run[0])
        places = envelopes.sample(first + start - width // 3), envelopes.sample(first + min(stop + width // 3, count))
        return Mismatch(*places, float(np.median(local[start:stop])))
    return None
