"""A lag that does not hold through the clip: it steps at a splice, or slopes with drift."""

from __future__ import annotations

import itertools

import numpy as np

from .. import wording
from ..audio.track import Track
from ..dsp.arrays import Array, moving_mean
from ..dsp.correlation import convolve_centred
from ..dsp.frames import NOMINAL_RATE, hann
from ..findings import Finding
from .phase import RIVAL_HEIGHT, Expected, Response
from .search import read_timing
from .survey import NEAR_LAG, SURE_SIGMAS, Segments

DRIFT_SEGMENTS, DRIFT_SECONDS = 5, 1.0  # over less, a phaser's sweep is a straight line too
DRIFT_SCATTER = 0.06  # of the whole change: a step leaves three times as much around a line
SMALLEST_STEP = 0.7  # samples: a slip is a whole one
WHOLE_SHARE, WHOLE_ERROR = 0.8, 0.1  # of the segments, and in samples: the others may straddle a step
END_SHARE = 0.02  # of the loudest segment: where the sound is over, an echo has a lag of its own
LOCATED_SAMPLES = 1 << 18  # a splice in a longer pause has no one place


def slips(x: Track, y: Track, found: Segments, sr: int | None, origin: int, allowed: float) -> list[Finding]:
    """Changes of `allowed` samples or more. It takes sound with a wide spectrum, and a step well within a frame."""
    sure = np.flatnonzero(found.peak > SURE_SIGMAS)
    lags, places = found.lag[sure], (found.start + found.stop)[sure] / 2
    if len(sure) < 2 or np.ptp(lags) < allowed / 2:
        return []
    if len(sure) >= DRIFT_SEGMENTS and np.ptp(places) > DRIFT_SECONDS * (sr or NOMINAL_RATE):
        slope = float(np.polyfit(places, lags, 1)[0])
        if np.std(lags - slope * places) < DRIFT_SCATTER * abs(slope) * np.ptp(places):
            return [_drift(slope, len(x))] if abs(slope) * len(x) >= allowed else []
    # A segment needs a neighbour at its lag: it may straddle a step, and a click beside a drum hit has a lag too.
    joined = np.abs(np.diff(lags)) < SMALLEST_STEP / 2
    sounding = found.wanted > END_SHARE * found.wanted.max()
    clear_ends = (found.peak * sounding)[sure[[0, -1]]] > RIVAL_HEIGHT * np.median(found.peak[sure])
    sure = sure[np.r_[clear_ends[0], joined] | np.r_[joined, clear_ends[1]]]
    plateaus, findings = np.split(sure, np.flatnonzero(np.abs(np.diff(found.lag[sure])) > SMALLEST_STEP) + 1), []
    # A phaser, a reverb or a codec moves the lag by a few samples too, but not by whole ones.
    whole = np.quantile(np.abs(lags - lags.round()), WHOLE_SHARE) < WHOLE_ERROR
    for before, after in itertools.pairwise(plateaus):
        old, new = (float(np.median(found.lag[side])) for side in (before, after))
        if abs(new - old) >= max(allowed, SMALLEST_STEP if whole and min(len(before), len(after)) > 1 else NEAR_LAG):
            span = int(found.start[before[-1]]), int(found.stop[after[0]])
            jump = round(new - old)
            what = f"{wording.samples_and_time(abs(jump), sr)} {'inserted' if jump > 0 else 'lost'}"
            if span[1] - span[0] > LOCATED_SAMPLES:
                start, stop = span[0] + origin, span[1] + origin
                what += f" between {wording.moment(start, sr)} and {wording.moment(stop, sr)}"
            else:
                start = origin + _joint(x, y, int(found.start[before[-4:][0]]), *span, round(old), jump)
                stop, what = start + max(jump, 0), f"{what} at {wording.moment(start, sr)}"
            findings.append(Finding("splice", what, None, sr and start / sr, sr and stop / sr, jump))
    return findings


def _drift(slope: float, length: int) -> Finding:
    pace = f"it runs {'slow' if slope > 0 else 'fast'}, by {abs(slope) * length:.4g} samples over the clip"
    return Finding("drift", f"processed drifts by {slope * 1e6:+.4g} ppm: {pace}", value=slope * 1e6)


def _joint(x: Track, y: Track, lead: int, start: int, stop: int, lag: int, jump: int) -> int:
    """Where in `y` the old lag stops fitting, with the filter that the pair has from `lead` on, and whitened."""
    end = max(start, lead + (stop - start) // 2)
    lag = round(read_timing(x.cut(lead, end), y.cut(lead, end), Expected(lag, lag)).lag)
    response = Response.measure(x.read(lead, end), y.read(lead + lag, end + lag))
    whitening = (moving_mean(response.output_power, 9) + 1e-4 * response.output_power.mean() + 1e-100) ** -0.5
    gain = response.cross / (response.input_power + 1e-9 * response.input_power.max() + 1e-100)

    def filtered(track: Track, shift: int, by: Array) -> Array:
        kernel, margin = np.fft.fftshift(np.fft.irfft(by)) * hann(response.size), response.size
        return convolve_centred(track.read(start - shift - margin, stop - shift + margin), kernel)[margin:-margin]

    heard = filtered(y, 0, whitening)
    errors = [(heard - filtered(x, shift, whitening * gain)) ** 2 for shift in (lag, lag + jump)]
    # On a log scale, a match in a quiet passage counts as much as one in a loud passage.
    floor = 10 * np.median(np.minimum(*errors)) + 1e-6 * np.mean(heard**2) + 1e-100
    old, new = (np.cumsum(np.log((error + floor) / (heard**2 + floor))) for error in errors)
    inserted = min(max(jump, 0), len(old) - 1)
    return start + int(np.argmin(old[: len(old) - inserted] - new[inserted:])) + 1
