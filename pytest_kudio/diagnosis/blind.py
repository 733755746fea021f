"""Faults that show without a reference."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from .. import wording
from ..audio.container import Audio
from ..audio.pair import BLOWN_UP, bad_samples, describe_bad_samples
from ..audio.rounding import on_pcm16_grid
from ..audio.spectra import cell_means, runs
from ..audio.track import PCM16_STEP, Array, Floats, Track, amplitude_db, correlation, frames_of, spans
from ..findings import Finding
from .blocks import EXAMINED_SAMPLES, block_finding, find_period, innovation, spikiness
from .clipping import clipping_finding
from .gaps import dropout_findings
from .merging import merged
from .scene import Clock

SILENT_PEAK = 10 ** (-90 / 20)
DC_SHARE = 0.05  # of the RMS
PILE_UP = 6.0  # a sine spends 2.4 times as long at its top step as at the next
SHORTEST_GAP_SECONDS = 0.001
RIPPLE_SHARE = 0.003  # of the mean step between samples
AUDIBLE_EDGE = 10 ** (-50 / 20)  # of the RMS: a fade or a decay is below this where it reaches zero
LONGEST_PADDING_SECONDS, LONGEST_PADDING_SHARE = 0.5, 0.2
CLICK_TOWER = 8.0


def blind_findings(audio: Audio, kinds: Collection[str]) -> list[Finding]:
    by_channel = []
    for track in audio.tracks:
        samples, findings, clock = track.read(), [], Clock(audio.sr)
        if found := bad_samples(track):
            start = clock.seconds(found[0])
            findings.append(Finding("non_finite", describe_bad_samples(found, audio.sr), None, start, start, start))
            samples = samples[np.abs(samples) < BLOWN_UP]
        if len(samples):
            cleaned = Track(samples)
            detectors = (
                [_silence, _dc_offset]
                if cleaned.silent
                else [d for kind, d in DETECTORS.items() if set(kind) & set(kinds)]
            )
            findings += [finding for detect in detectors for finding in detect(samples, clock)]
        # Gaps that recur are block edges and dropouts alike, and a discontinuity as well.
        edges = [finding for finding in findings if finding.kind == "block_edges"]
        by_channel.append([finding for finding in findings if finding.kind in kinds and finding not in edges[1:]])
    return merged(by_channel)


def _silence(samples: Floats, clock: Clock) -> list[Finding]:
    swing = float(np.ptp(samples)) / 2
    if swing >= SILENT_PEAK:
        return []
    message = f"silent: it peaks at {amplitude_db(swing):.0f} dBFS" if swing > 1e-12 else "silent"
    return [clock.local("silence", message, 0, len(samples), clock.seconds(0))]


def _dc_offset(samples: Floats, clock: Clock) -> list[Finding]:
    offset = float(samples.mean())
    # An unfinished period or rumble has a mean too, but not the same one under a window, or in each part.
    windowed = float(np.average(samples, weights=np.hanning(len(samples) + 2)[1:-1]))
    parts = cell_means(samples, max(len(samples) // 4, 1))[:4]
    large = min(abs(offset), abs(windowed)) > max(
        DC_SHARE * samples.std(), SILENT_PEAK, 4 * samples.std() / len(samples) ** 0.5
    )
    return (
        [Finding("dc_offset", f"DC offset of {offset:+.3g}", value=offset)]
        if large and (parts * offset > 0).all()
        else []
    )


def _clipping(samples: Floats, clock: Clock) -> list[Finding]:
    clipped, levels = np.zeros(len(samples), dtype=bool), []
    for side in (samples, -samples):
        top, centre = float(side.max()), float(side.mean())
        if top - centre < 0.05 * np.ptp(samples):
            continue  # the resting level of a one-sided signal
        values, counts = np.unique(
            np.round((top - side[side > (top + centre) / 2]) / (top - centre), 6), return_counts=True
        )
        at_top = side >= top - 5e-7 * (top - centre)
        if len(counts) == 1 and not runs(at_top, shortest=3):
            continue  # a tone with a period of a few samples has one value up here
        if counts[0] >= 3 and counts[0] >= PILE_UP * counts[1:4].max(initial=0) / (
            2 if _is_cut_flat(side, at_top, values) else 1
        ):
            clipped |= at_top
            levels.append(abs(top))
    peak = float(np.abs(samples).max())
    if levels:
        finding = clipping_finding(float(np.mean(levels)), int(np.count_nonzero(clipped)), len(samples))
    elif peak > 1:
        clipped = np.abs(samples) > 1
        what = f"{wording.count(int(clipped.sum()), 'sample')} past full scale, up to {amplitude_db(peak):+.1f} dBFS"
        finding = Finding("clipping", f"{what}: playing it or saving it as PCM will clip", value=peak)
    else:
        return []
    first, last = np.flatnonzero(clipped)[[0, -1]]
    return [replace(finding, start=clock.seconds(first), end=clock.seconds(last + 1))]


def _is_cut_flat(side: Floats, at_top: Array, depths: Floats) -> bool:
    """A run of three at the top, entered by a step far larger than the signal's resolution."""
    flats = runs(at_top, shortest=3)
    return (
        bool(flats) and len(depths) > 8 and side.max() - side[flats[0][0] - 1] > 8 * np.diff(depths).min() * side.max()
    )


def _gaps(samples: Floats, clock: Clock) -> list[Finding]:
    """Flat stretches that the sound runs into at full level. A rest is reached by a fade or a decay."""
    shortest, near = max(8, clock.samples(SHORTEST_GAP_SECONDS)), max(4, clock.samples(0.001))
    steps = np.abs(np.diff(samples))
    if len(samples) < 4 * shortest:
        return []
    resolution = steps.min(where=steps > 0, initial=steps.max()) * (len(np.unique(steps[steps > 0][:4096])) > 8)
    audible, rails = max(AUDIBLE_EDGE * samples.std(), 16 * resolution), (samples.min(), samples.max())

    def is_abrupt(beside: Floats, held: float, ripple: float) -> bool:
        close, far = (float(np.sqrt(np.mean((beside[:width] - held) ** 2))) for width in (near, 4 * near))
        moves = np.abs(np.diff(beside[: 4 * near]))
        if np.count_nonzero(moves) <= 2 or moves[:near].mean() < 15 * ripple:
            return False
        return bool(abs(beside[0] - held) > max(audible, 2 * np.median(moves)) or close > max(audible, 0.3 * far))

    gaps: list[tuple[int, int]] = []
    findings, padding = [], min(clock.samples(LONGEST_PADDING_SECONDS), LONGEST_PADDING_SHARE * len(samples))
    # First exactly flat, and then as flat as dither or a DC blocker leaves a gap.
    for ripple in (0.0, max(2.01 * resolution, RIPPLE_SHARE * steps.mean())):
        taken = np.zeros(len(samples), dtype=bool)
        for start, stop in gaps:
            taken[start:stop] = True
        for start, last in runs(steps <= ripple, shortest=shortest * (2 if ripple else 1) - 1):
            held, stop = samples[start], last + 1
            if taken[start:stop].any() or (held in rails and held != 0):
                continue
            if start == 0:
                if not ripple and 2 * padding < stop < len(samples) and is_abrupt(samples[stop:], held, ripple):
                    findings.append(
                        clock.local("silence", f"silent until {clock.moment(stop)}", 0, stop, clock.seconds(0))
                    )
            elif is_abrupt(samples[start - 1 :: -1], held, ripple):
                gaps.append((start, stop))
    gaps.sort()
    if gaps and gaps[-1][1] == len(samples) and len(samples) - (start := gaps.pop()[0]) > padding:
        message = f"silent from {clock.moment(start)} to the end"
        findings.append(clock.local("silence", message, start, len(samples), clock.seconds(start)))
    return [*findings, *dropout_findings(gaps, clock)]


def _block_edges(samples: Floats, clock: Clock) -> list[Finding]:
    rounding = 4 * PCM16_STEP**2 * on_pcm16_grid(Track(samples))
    for start, stop in spans(len(samples), EXAMINED_SAMPLES):
        part = samples[start:stop]
        spikes = spikiness(part, 1e-9 * part.var() + rounding)
        # In noise no sample is a surprise, but one that is exactly zero in every block is.
        lost = np.r_[False, (part[1:-1] == 0) & (np.abs(part[:-2] + part[2:]) > 0.1 * part.std()), False]
        for evidence in (spikes, 3.0 * lost):
            if (
                (found := find_period(evidence))
                and _stands_alone(evidence, found[0])
                and not _is_own_edge(part, found[0])
            ):
                return [block_finding(found[0], "a discontinuity", clock.sr)]
    return []


def _stands_alone(spikes: Floats, period: int) -> bool:
    """Looped noise and a saturated tone also repeat their spikes, but have many in each period."""
    profile = frames_of(spikes, period, period).mean(axis=0)
    return len(runs(profile > 0.4 * np.median(profile) + 0.6 * profile.max(), bridge=16)) <= 3


def _is_own_edge(samples: Floats, period: int) -> bool:
    """A sawtooth, a square wave or a saturated tone repeats, and has an edge or a bend in each of its cycles."""
    repeated = max(correlation(Track(samples[lag:]), Track(samples[:-lag])) for lag in (period, 2 * period))
    power = np.median(frames_of(innovation(samples)[32:] ** 2, 2 * period, 2 * period), axis=0)
    cycles = 1 + int(np.argmax(np.abs(np.fft.rfft(frames_of(samples, 2 * period, 2 * period)))[:, 1:].mean(axis=0)))
    steps = np.abs(np.diff(samples[-2 * period - 1 :]))
    edges = max(len(runs(power > 0.1 * power.max(), bridge=16)), len(runs(steps > 0.3 * np.ptp(samples), bridge=1)))
    return bool(repeated > 0.9 and (cycles <= 2 * edges or power.max() < 300 * np.median(power)))


DETECTORS: dict[tuple[str, ...], Callable[[Floats, Clock], list[Finding]]] = {
    ("silence",): _silence,
    ("clipping",): _clipping,
    ("dc_offset",): _dc_offset,
    ("dropout", "silence", "block_edges"): _gaps,
    ("block_edges",): _block_edges,
}


def lone_click(track: Track, start: int, stop: int, clock: Clock) -> Finding | None:
    """The click in a stretch that is known to have changed, if one sample there stands far out."""
    margin = max(stop - start, 256)
    first = max(start - margin, 0)
    spikes = np.abs(innovation(track.cut(first, stop + margin).read()))
    inside = spikes[start - first : stop - first]
    if len(spikes) < 128 or not inside.any():
        return None
    strong = start + np.flatnonzero(inside > 0.4 * inside.max())
    around = np.delete(spikes, slice(max(strong[0] - first - 4, 0), strong[-1] - first + 24))
    if strong[-1] - strong[0] > 24 or inside.max() < CLICK_TOWER * np.sqrt(np.mean(around**2)):
        return None
    at = int(strong[0])
    return clock.local(
        "click",
        f"click at {clock.moment(at)}",
        at,
        int(strong[-1]) + 1,
        (int(strong[-1]) + 1 - at) / (clock.sr or 1),
    )
