"""`match="spectrum"`: the same sound at the same times, in any phase.

Two things speak for it, and survive a filter, noise and a reverb: the onsets in each band, and the partials. Speech and
drums have the first, and a held chord has the second. They are asked of the whole clip, and of each stretch in it.
"""

from __future__ import annotations

import itertools

import numpy as np

from ..audio.pair import describe_silence
from ..audio.track import Track, shared_part
from ..dsp.arrays import moving_mean, runs
from ..dsp.frames import NOMINAL_RATE, is_sweep, power_of_two
from .delay import Alignment, measure_alignment
from .envelopes import LOUD_SHARE, Envelopes, loudness, overlap, power_spectra
from .identity import MIN_CORRELATION, Mismatch, find_mismatch
from .moves import find_moves
from .onsets import FINEST_SECONDS, envelope_delay
from .parts import Spliced
from .phase import Expected

STRETCH_SECONDS = 0.6  # a few syllables, which another sentence rarely matches
LOST_SECONDS = 0.25  # a shorter gap is a dropout, and a shorter tail is the length's business
MUTED_SHARE = 0.03  # of the reference's log levels
CERTAIN_AGREEMENT = 0.75  # no stretch of unrelated audio has this much, however short
SURE_ONSETS = 0.6  # with this correlation the waveform has nothing to add about the delay
LEAST_SHARED = 0.6  # of the shorter clip: some part of any waveform matches
STEADY_FRAME_SECONDS = 0.25  # five periods of the lowest note
STEADY_CHANGE = 0.05  # of the power: a spectrum that never changes by more has no envelope
NEAR_SECONDS = 0.12  # from the expected delay
NEAR_CHANCE, FAR_CHANCE = 0.85, 1.2  # there are few lags near it to be lucky at, and many far from it
KEPT_SHARE = 0.35  # of the clip's good stretches' agreement: a stretch with less holds other audio


def match_spectrum(
    reference: Track, processed: Track, sr: int | None, expected: Expected
) -> tuple[Alignment, Mismatch | None]:
    """Line up one channel by its band envelopes. Where the evidence allows several delays, give the expected one."""
    if not has_sound(reference, processed):
        return Alignment(0, 0.0, 0.0, False, sr=sr), Mismatch(0, len(reference), 0.0, whole=True)
    envelopes = Envelopes.of(reference, processed, sr)
    alignment = envelope_delay(envelopes, sr, expected)
    if alignment.delay != round(expected.nearest(0)) and not envelopes.lead and _is_steady(reference, envelopes.rate):
        # What was timed is the phase of a low note, whose periods an envelope's frame is too short to hide.
        delay = round(expected.nearest(0))
        alignment = Alignment(delay, delay, alignment.correlation, False, True, len(reference), sr)
    lag = round(alignment.delay / envelopes.hop)
    if moves := find_moves(envelopes, lag):
        return alignment, moves[0]
    mismatch = _other_audio(envelopes, lag, expected.distance(alignment.delay) < NEAR_SECONDS * envelopes.rate)
    in_doubt = alignment.correlation < SURE_ONSETS and expected.distance(alignment.delay) > alignment.uncertainty
    if (mismatch or in_doubt) and (exact := _by_waveform(reference, processed, sr, expected, mismatch)):
        alignment, mismatch = exact, None
    return alignment, mismatch or _lost_tail(envelopes, len(reference), len(processed), alignment)


def has_sound(reference: Track, processed: Track) -> bool:
    return bool(len(reference) and len(processed) and not (reference.silent or describe_silence(reference, processed)))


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
    # It has to show just where the envelopes did not. A filter may take away any stretch of a sweep, though.
    if mismatch and len(reference) > rate and not is_sweep(reference.read(0, min(len(reference), 1 << 20))):
        cuts = np.linspace(mismatch.start, mismatch.stop, 3 if mismatch.whole else 2).astype(int).tolist()
        for start, stop in itertools.pairwise(cuts):
            x, y = shared_part(reference.cut(start, stop), processed, start + exact.delay)
            if len(x) and x.variance > LOUD_SHARE * reference.variance and find_mismatch(x, y, sr, 0, MIN_CORRELATION):
                return None
    doubt = max(exact.uncertainty, FINEST_SECONDS * rate)
    return Alignment(exact.delay, exact.delay, exact.correlation, False, exact.ambiguous, doubt, sr)


def _is_steady(track: Track, rate: int) -> bool:
    size = power_of_two(STEADY_FRAME_SECONDS * rate)
    spectra = np.concatenate(list(power_spectra(track, size, max(size // 2, len(track) // 64))))
    mean = spectra.mean(axis=0)
    return len(spectra) > 2 and bool(np.abs(spectra - mean).sum(axis=1).max() < STEADY_CHANGE * mean.sum())


def _other_audio(envelopes: Envelopes, lag: int, as_expected: bool) -> Mismatch | None:
    """Where processed, taken `lag` frames late, is silent or has another sound."""
    due, output = overlap(envelopes.loudness, loudness(envelopes.processed), lag)
    first, count, end = max(-lag, 0), len(due), envelopes.sample(len(envelopes.loudness))
    if count < 2:
        return Mismatch(0, end, 0.0, whole=True)
    width = min(envelopes.frames(STRETCH_SECONDS), max(count // 3, 1))
    overall, local = float(envelopes.agreement(lag)), envelopes.agreement(lag, width=width)
    around, output = moving_mean(due, width), moving_mean(output, width)
    judged = around >= min(2 * LOUD_SHARE, around.max())
    good = float(np.quantile(local[judged], 0.75))
    if overall < envelopes.chance(count) * (NEAR_CHANCE if as_expected else FAR_CHANCE) and good < CERTAIN_AGREEMENT:
        return Mismatch(0, end, overall, whole=True)

    wanted, heard = (levels.sum(axis=0) for levels in overlap(*envelopes.levels, lag))
    shortest = min(envelopes.frames(LOST_SECONDS), width)
    for start, stop in runs(heard < MUTED_SHARE * wanted.mean(), shortest=shortest):
        if np.count_nonzero(due[start:stop] > LOUD_SHARE) > shortest / 2:
            return Mismatch(envelopes.sample(first + start), envelopes.sample(first + stop), 0.0, silent=True)
    # In a pause of the reference, a reverb's tail only falls and noise stays under the clip's level.
    judged |= (output > 1) & (output >= output[(np.arange(count) - width).clip(0)])
    if stretches := runs(judged & (local < KEPT_SHARE * good), bridge=width, shortest=width // 4):
        start, stop = max(stretches, key=lambda run: run[1] - run[0])
        places = envelopes.sample(first + start - width // 3), envelopes.sample(first + min(stop + width // 3, count))
        return Mismatch(*places, float(np.median(local[start:stop])))
    return None


def _lost_tail(envelopes: Envelopes, wanted: int, heard: int, alignment: Alignment) -> Mismatch | None:
    """Sound that processed is too short for. What its delay pushes out is a matter of timing."""
    end = heard - min(alignment.delay, 0)
    lost = envelopes.loudness[(end + envelopes.lead) // envelopes.hop :]
    if np.count_nonzero(lost > LOUD_SHARE) * envelopes.hop < min(LOST_SECONDS * envelopes.rate, wanted / 4):
        return None
    return Spliced(end, wanted, alignment.correlation, at=heard, jump=end - wanted)
