"""What a processor does to a steady tone over time: a shift of its pitch, and a periodic change of level or pitch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..dsp.arrays import TINY, Array, Floats, moving_mean, squared
from ..dsp.frames import fade, hann
from ..dsp.peaks import parabolic_peak

SIDEBAND_SHARE = 0.45  # The tone's band reaches this share of its frequency each way, and so holds no harmonic.
ENVELOPE_RATE = 4000
EDGE_SECONDS = 0.1  # The clip fades for this long at each end, and twice that is left out of its envelope.
LEAST_TONE_SHARE = 0.3  # With less of the power in its band, there is no tone. A square wave has 81% there.
LEAST_DEPTH, LEAST_DEPTH_CENTS = 0.01, 0.5  # A tone that moves less than this is steady.
REPEAT_SHARE = 0.1  # At its period, the envelope differs from itself by less than this share of the usual difference.
MOST_PERIOD_SHARE = 0.7  # A period must fit in this share of the clip, so that the rest can show the repeat.


@dataclass(frozen=True)
class Wobble:
    """One channel's tone. `rate_hz` is None if it is steady, or if its changes do not repeat."""

    hz: float
    depth: float  # The level falls by this share of its highest value.
    depth_cents: float  # The pitch swings this far each way, if it does so as a sine.
    rate_hz: float | None
    is_restless: bool  # It still changes in the last third of the clip.


def read_wobble(samples: Floats, sr: int) -> Wobble | None:
    """None if the clip holds no tone."""
    spectrum = np.fft.rfft((samples - samples.mean()) * fade(len(samples), EDGE_SECONDS * sr))
    power, seconds = squared(spectrum), len(samples) / sr
    peak = int(np.argmax(power))
    size = round(ENVELOPE_RATE * seconds)
    reach = min(round(SIDEBAND_SHARE * peak), size // 2 - 1, len(power) - 1 - peak)
    band = slice(peak - reach, peak + reach + 1)
    if peak < 20 * seconds or power[band].sum() <= LEAST_TONE_SHARE * power.sum():
        return None
    sidebands = np.pad(spectrum[band] * fade(2 * reach + 1, max(reach / 2, 1)), (0, size - 2 * reach - 1))
    rate, edge = size / seconds, round(2 * EDGE_SECONDS * ENVELOPE_RATE)
    envelope = np.fft.ifft(np.roll(sidebands, -reach))[edge:-edge]
    offset_hz, depth, depth_cents = _swings(envelope, rate, peak / seconds)
    period = _period(envelope) if _moves(depth, depth_cents) else None
    if period:  # Whole periods give the true mean pitch.
        whole = envelope[: round(len(envelope) // period * period)]
        offset_hz, depth, depth_cents = _swings(whole, rate, peak / seconds)
    is_restless = _moves(*_swings(envelope[-len(envelope) // 3 :], rate, peak / seconds)[1:])
    return Wobble(peak / seconds + offset_hz, depth, depth_cents, period and rate / period, is_restless)


def _moves(depth: float, depth_cents: float) -> bool:
    return depth > LEAST_DEPTH or depth_cents > LEAST_DEPTH_CENTS


def _swings(envelope: Array, rate: float, hz: float) -> tuple[float, float, float]:
    """The mean frequency above `hz`, and both depths. Frequencies count by their power, since a null has no pitch."""
    turns = envelope[1:] * envelope[:-1].conj()
    offsets_hz, weights = np.angle(turns) * rate / (2 * np.pi), np.abs(turns) + TINY
    mean_hz = float(np.average(offsets_hz, weights=weights * hann(len(weights))))
    swing_hz = np.sqrt(2 * np.average((offsets_hz - mean_hz) ** 2, weights=weights))
    lowest, highest = np.quantile(np.abs(envelope), (0.005, 0.995))
    return mean_hz, float(1 - lowest / (highest + TINY)), float(1200 * np.log2(1 + swing_hz / hz))


def _period(envelope: Array) -> float | None:
    """The first lag at which the envelope repeats, by the normalised difference of YIN (de Cheveigné, 2002).

    Only the size of the correlation counts, so a steady offset of the frequency changes nothing.
    """
    lags, energy = int(MOST_PERIOD_SHARE * len(envelope)), np.cumsum(squared(envelope))
    correlation = np.abs(np.fft.ifft(squared(np.fft.fft(envelope, 2 * len(envelope))))[:lags])
    overlap = np.sqrt(energy[::-1][:lags] * (energy[-1] - np.r_[0, energy[: lags - 1]]))
    difference = np.maximum(1 - correlation / (overlap + TINY), 0)
    shares = difference * np.arange(lags) / (np.cumsum(difference) + TINY)
    shares[:2] = 1
    # A strong overtone of the modulation makes a shallow dip before the true period.
    is_low = moving_mean(shares, 3) < min(REPEAT_SHARE, 3 * shares.min() + REPEAT_SHARE / 10)
    is_low |= shares < REPEAT_SHARE / 10
    first = int(np.argmax(is_low))
    lag = first + int(np.argmin(difference[first : first + first // 4 + 2]))
    if not is_low.any() or lag >= lags - 1 or difference[lag + 1] < difference[lag]:
        return None
    return float(lag + parabolic_peak(*-difference[lag - 1 : lag + 2]).offset)
