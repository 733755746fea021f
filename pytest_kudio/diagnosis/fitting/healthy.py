"""The rival of every cause: a healthy processor, whose error follows the signal.

Such a processor puts a smooth gain on the signal, over time and over frequency. What else it leaves lies where the
signal is, or rings on after it. So it cannot put a steady sound into the gaps between notes and between partials.
"""

from __future__ import annotations

import numpy as np

from ...alignment.fits import MISFIT_FRAME_SECONDS
from ...dsp.arrays import TINY, Floats, moving_mean, squared
from ...dsp.frames import frame_spectra, frames_of, hann, power_of_two
from .evidence import CLEAR_ODDS, FEWEST_SAMPLES, SLIVER_SHARE
from .fit import STEADY_QUANTILE, WORST_SPAN_SAMPLES, Fit

TAIL_FRAMES = (4, 16)  # A small room's tail and a large one's fall to a third of their power in this many frames.
PAUSE_SHARE = 10 ** (-22 / 10)  # What lies this far under the clip's level is a pause, which a processor may empty.
ONSET_RATIO = 2.0  # At an onset, the reference grows by this factor.
OPENING_RATIO = 10.0  # It grows by this factor where a gate opens, which may change nothing else.
QUIET_ERROR_SHARE = 1e-3  # An error over this share of the signal's power may be real noise, or a processor's.
USUAL_QUANTILE = 0.7  # This leaves a burst out of the level around it, and the reference's own clicks too.
OVER_OWN = 2.5  # A fault has to be this many times what the processor's residue may reach.
SHOWN_SHARE = 0.4  # The output itself must bend by this share of the error's sharpest bend.
SHORTEST_NOISE_SECONDS = 0.1  # Anything is steady for a shorter time.
IN_PHASE_SHARE = 0.1  # By chance, less than this share of an added sound is in phase with the signal.
SPLIT_ROUNDS = 30  # The shares have settled to a few percent by then.
UNDECIDED_WEIGHT = 0.02  # A band in which the signal is steady too counts this much beside one that can tell.


def is_copy(fit: Fit, error_power: float) -> bool:
    """Whether no processor is at work, given the error's power apart from the faults."""
    return fit.is_exact and error_power < QUIET_ERROR_SHARE * fit.signal_power


def explains_burst(fit: Fit, start: int, stop: int, reach: int) -> bool:
    """Whether a healthy processor may leave this brief error, judged by what it does within `reach` samples."""
    wrong = np.abs(fit.residual[start:stop]) > 0.1 * np.abs(fit.residual[start:stop]).max()
    heard, own = fit.observed[start:stop][wrong], max(1, abs(fit.gain)) * fit.model[start:stop][wrong]
    is_sudden = _has_no_past(fit, start, stop, reach)
    if (is_sudden or len(own) > FEWEST_SAMPLES) and np.all((heard * own > 0) & (np.abs(heard) <= np.abs(own))):
        return True  # The gain of a gate or a limiter may move within a few samples, but it only turns them down.
    # Its residue peaks where the signal bends most.
    around = start - reach, stop + reach
    bends, errors = _bends(max(1, abs(fit.gain)) * fit.model, *around), _bends(fit.residual, *around)
    usual_bend, usual_error = (np.quantile(values, USUAL_QUANTILE) + fit.floor_power**0.5 for values in (bends, errors))
    share = 1 if is_sudden else min(usual_error / usual_bend, 1)
    shown, error = (_bends(samples, start - 2, stop + 2).max() for samples in (fit.observed, fit.residual))
    # A low-pass errs at the reference's own edges, where the output has none.
    return bool(min(shown, error) < max(OVER_OWN * share * bends.max(), SHOWN_SHARE * error))


def _has_no_past(fit: Fit, start: int, stop: int, reach: int) -> bool:
    """At a cut or an onset, and where a filter rings beside ruined samples, the error before is no guide."""
    near = slice(start - reach // 5, stop + reach // 5)
    if start < reach or stop > len(fit.model) - reach or not (fit.is_exact or fit.trusted[near].all()):
        return True
    earlier, now = (np.abs(fit.model[span]).max(initial=0) for span in (slice(start - reach, near.start), near))
    return bool(now > (OPENING_RATIO if is_copy(fit, fit.mean_power(fit.residual)) else ONSET_RATIO) * earlier)


def _bends(samples: Floats, start: int, stop: int) -> Floats:
    """The size of the second differences in a stretch, with silence beyond the clip's ends."""
    part = np.pad(samples[max(start, 0) : stop], (2 * (start < 0), 2 * (stop > len(samples))))
    return np.abs(np.diff(part, 2))


def is_added_noise(fit: Fit, span: slice) -> bool:
    """Whether most of the error in `span` is steady, and has made the output louder.

    In each band, the error's power is fitted as a sum of a constant and of shapes that follow the signal.
    """
    if span.stop - span.start < fit.clock.samples(SHORTEST_NOISE_SECONDS):
        return False
    size = max(min(power_of_two(fit.clock.samples(MISFIT_FRAME_SECONDS)), power_of_two(len(fit.model) / 16)), 4)
    hop = size // 2
    # What sounded before the span may ring on into it.
    first = span.start - min(span.start // hop, 4 * max(TAIL_FRAMES)) * hop
    heard = slice(first, min(span.stop, span.start + WORST_SPAN_SAMPLES))
    seen = frames_of(fit.trusted[heard], size, hop).mean(axis=1)
    seen[: (span.start - first) // hop] = 0
    if not seen.any():
        return False
    kept = seen >= 0.9 * np.median(seen[seen > 0])
    sides = fit.model * fit.trusted, fit.signal, fit.residual
    source, own, errors = (frame_spectra(samples[heard], hann(size), hop) for samples in sides)
    shapes, own, errors = _shapes(squared(own))[:, kept], own[kept], errors[kept]
    powers, shares, votes = squared(errors), np.zeros(hop + 1), squared(errors).mean(axis=0)
    before, now = squared(source[kept]).mean(axis=0), squared(own + errors).mean(axis=0)
    # A change of gain is in phase with the signal or against it, and a gate's comes in bursts.
    cross, levels = (errors * own.conj()).real, powers.sum(axis=1)
    is_apart = abs(np.sum(powers * cross / (np.abs(errors * own) + TINY))) < IN_PHASE_SHARE * powers.sum()
    is_added = bool(fit.is_exact and is_apart and np.median(levels) > SLIVER_SHARE * levels.mean())
    edges = np.unique(np.r_[0, np.round(hop * 2.0 ** -np.arange(0.5, np.log2(hop / 4), 0.5)), hop + 1]).astype(int)
    for band in map(slice, edges[:-1], edges[1:]):
        shares[band], can_tell = _steady_share(shapes[..., band], powers[:, band], is_added)
        if votes[band].sum() > max(2 * abs((now - before)[band].sum()), before[band].sum() / CLEAR_ODDS):
            shares[band] = 0  # So loud an error would raise the band's level, unless it took the place of the signal.
        votes[band] *= 1 if can_tell else UNDECIDED_WEIGHT
    if fit.added("gain").any():  # A moving gain leaves a steady ripple too, but it stays under the signal.
        shares *= powers.mean(axis=0) > np.quantile(shapes[1], STEADY_QUANTILE, axis=0)
    # Only where the signal is weak does it show whether a sound came or went.
    floors = shares * powers.mean(axis=0)
    weights = floors**2 / (floors + shapes[1] + TINY)
    louder = np.sum(weights * (powers + 2 * cross))
    return bool(2 * shares @ votes > votes.sum() and 2 * louder > np.sum(weights * powers))


def _shapes(power: Floats) -> Floats:
    """(shape, frame, bin): a constant, the signal, its tails, and its level spread over all bins by a nonlinearity."""
    near = moving_mean(moving_mean(power, 3).T, 3).T
    tails = np.stack([near] * len(TAIL_FRAMES))
    falls = np.exp(-1 / np.array(TAIL_FRAMES))[:, None]
    for frame in range(1, len(power)):
        tails[:, frame] += falls * tails[:, frame - 1]
    spread = np.broadcast_to(near.mean(axis=1, keepdims=True), near.shape)
    return np.stack([np.ones(near.shape), near, *tails, spread]).clip(min=0)


def _steady_share(shapes: Floats, power: Floats, is_added: bool) -> tuple[float, bool]:
    """The constant's share of `power`, and whether the band can tell. Beside a steady signal all shapes are alike."""
    bins, shapes, power = power.shape[1], shapes.reshape(len(shapes), -1), power.ravel()
    shapes, power = shapes / (shapes.mean(axis=1, keepdims=True) + TINY), power / (power.mean() + TINY)
    weights, saved = _likeliest_mix(shapes, power)
    cost = len(shapes) * np.log(len(power)) / 2
    # Noise that comes and goes fits any shape a little. It does so in all bins at once, so fewer of them count.
    misses = (power / (weights @ shapes + 1e-9)).reshape(-1, bins).mean(axis=1)
    if saved > cost * (max(bins * np.var(misses) / 2, 1) if is_added else 1):
        return float(weights[0] / (weights.sum() + TINY)), True
    return 1.0, _likeliest_mix(shapes[1:], power)[1] < -cost


def _likeliest_mix(shapes: Floats, power: Floats) -> tuple[Floats, float]:
    """The weights, and the nats that they save over a constant. The updates are Itakura-Saito's (Févotte 2009)."""
    weights = np.full(len(shapes), 1 / len(shapes))
    for _ in range(SPLIT_ROUNDS):
        inverse = 1 / (weights @ shapes + 1e-9)
        weights *= shapes @ (power * inverse**2) / (shapes @ inverse + TINY)
    return weights, float(np.sum(1 + np.log(inverse) - power * inverse))
