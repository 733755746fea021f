"""Clipping, at any level and on either side, and integer overflow."""

from __future__ import annotations

import numpy as np

from ..audio.track import Array, amplitude_db, dot
from ..findings import Finding
from .fit import Effect, Fit

EXPLAINED_SHARE = 0.55  # of the error at the peaks, which a filter after the clipper blurs


def clipping(fit: Fit) -> Effect | None:
    if wrapped := _wrap_around(fit):
        return wrapped
    sides = [side for sign in (1, -1) if (side := _flat_top(fit, sign) or _blurred_top(fit, sign))]
    if not sides:
        return None
    ruins = np.logical_or.reduce([samples for _, samples in sides])
    level = float(np.mean([abs(level) for level, _ in sides]))
    clipped = np.flatnonzero(ruins)
    finding = clipping_finding(level, len(clipped), len(ruins))
    times = fit.clock.seconds(clipped[0]), fit.clock.seconds(clipped[-1] + 1)
    return Effect((Finding(finding.kind, finding.message, None, *times, level),), ruins=ruins)


def clipping_finding(level: float, clipped: int, total: int) -> Finding:
    message = f"clipping at {level:.3g} ({amplitude_db(level):.1f} dBFS) on {100 * clipped / total:.2g}% of the samples"
    return Finding("clipping", message.replace("1e+02%", "100%"), value=level)


def _flat_top(fit: Fit, sign: int) -> tuple[float, Array] | None:
    """One value that the output takes wherever the model is highest."""
    due, observed = sign * fit.expected, sign * fit.observed
    candidates = np.flatnonzero(fit.trusted & (due > 0.5 * due.max(where=fit.trusted, initial=0)))
    highest = candidates[np.argsort(due[candidates])[-12:]]
    if len(highest) == 0:
        return None
    values, counts = np.unique(observed[highest], return_counts=True)
    level = values[np.argmax(counts + 1e-3 * np.arange(len(values)))]
    at_level = fit.trusted & (observed == level)
    above = np.count_nonzero(fit.trusted & (observed > level))
    count = np.count_nonzero(at_level)
    if count < 2 or above > 0.2 * count + 0.002 * len(due) or level <= np.median(observed[::7]):
        return None
    # Coarse steps also repeat a value, but the step below is then at least as common.
    below = observed[fit.trusted & (observed < level)].max(initial=-np.inf)
    if np.count_nonzero(observed == below) >= count / 2 > 1 or due[at_level].max() - level < min(
        level - below, 4 * fit.mean_power(fit.residual) ** 0.5
    ):
        return None
    excess = due[at_level] - level
    biased = count > 0.01 * len(due) and np.std(excess) > 0.02 * abs(level)
    return (
        (sign * float(level), at_level)
        if biased or fit.beyond_rounding(excess.clip(min=0), due[at_level]).any()
        else None
    )


def _blurred_top(fit: Fit, sign: int) -> tuple[float, Array] | None:
    """The level at which clipping the model removes most error, for a top that is no longer flat."""
    due, observed = sign * fit.expected, sign * fit.observed
    peak = due.max(where=fit.trusted, initial=0)
    top = np.flatnonzero(fit.trusted & (due > 0.15 * peak))
    if len(top) < 32:
        return None
    top = top[np.argsort(-due[top])]
    added = fit.added("tone")
    added = added[top] if added.any() else added
    best = None
    for high, seen in ((due[top], observed[top]), (due[top] - sign * added, observed[top] - sign * added))[
        : 1 + added.any()
    ]:
        order = np.argsort(-high, kind="stable")
        high, seen = high[order], seen[order]
        counts = np.arange(1, len(top) + 1)
        # Clipping the highest `count` samples at their mean leaves their variance.
        means, before = np.cumsum(seen) / counts, np.cumsum((seen - high) ** 2)
        after = np.cumsum(seen**2) - counts * means**2
        saved = np.where(means <= high * 1.05, before - after, 0)
        last = int(np.argmax(saved))
        if best is None or saved[last] > best[0]:
            best = saved[last], before[last], means[last], top[order[: last + 1]]
    assert best is not None
    saved_energy, error_energy, level, samples = best
    if len(samples) < 4 or saved_energy < EXPLAINED_SHARE * error_energy or level < 0.1 * peak:
        return None
    total, elsewhere = dot(fit.residual, fit.residual), np.delete(fit.residual, samples)
    # In steady noise the top need only stand out. In a processor's residue it has to matter.
    loud = np.abs(np.delete(due, samples)) > 0.5 * level
    usual = np.mean(elsewhere[loud] ** 2) if loud.any() else 0.0
    in_noise = usual < 2 * fit.mean_power(fit.residual) and saved_energy > 40 * usual
    if not (
        saved_energy > 0.2 * total
        or (in_noise and saved_energy > 4 * usual * len(samples) and saved_energy > 0.002 * total)
    ):
        return None
    if not fit.beyond_rounding(due[samples] - level, due[samples]).any() or np.cov(
        due[samples], observed[samples], bias=True
    )[0, 1] > 0.5 * np.var(due[samples]):
        return None
    # A compressor also lowers the peaks, but lowers the samples between them as much.
    near = np.unique((samples[:2000, None] + np.arange(-64, 65, 3)).clip(0, len(due) - 1))
    near = near[fit.trusted[near] & (np.abs(due[near]) < 0.7 * level)]
    if len(near) and fit.residual[near] @ fit.expected[near] < -0.1 * (due[near] @ due[near]):
        return None
    ruins = np.zeros(len(due), dtype=bool)
    ruins[samples[observed[samples] < level + 0.5 * (peak - level)]] = True
    return sign * float(level), ruins


def _wrap_around(fit: Fit) -> Effect | None:
    over = fit.trusted & (np.abs(fit.model) >= 1)
    wrapped = over & (np.abs(fit.observed - fit.model + 2 * np.sign(fit.model)) < 0.01)
    if not wrapped.any() or np.count_nonzero(wrapped) < 0.8 * np.count_nonzero(over):
        return None
    first, count = int(np.argmax(wrapped)), np.count_nonzero(wrapped)
    message = f"integer overflow: {count} samples past full scale wrap around, from {fit.clock.moment(first)}"
    return Effect((fit.clock.local("clipping", message, first, first + 1, 1.0),), ruins=wrapped)
