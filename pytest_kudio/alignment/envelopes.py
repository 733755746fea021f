"""Band envelopes: what is left of a sound once its phase is forgotten."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..audio.track import Track
from ..dsp.arrays import BLOCK_SAMPLES, TINY, TINY_FLOAT32, Array, Floats, moving_mean, spans, squared
from ..dsp.bands import across_bands, hertz, mel
from ..dsp.frames import NOMINAL_RATE, fast_length, frame_spectra

ENVELOPE_FRAME_SECONDS = 0.032  # This resolves a voice's harmonics, and still follows its syllables.
HOPS_PER_FRAME = 4
FEWEST_ENVELOPE_FRAMES = 8  # A short clip gets shorter frames, so that it has an envelope.
BAND_MELS = 44.0  # A band is about one bin wide at the bottom, and a semitone wide from 1 kHz up.
RANGE_SHARE = 0.01  # Under this share of its mean power a band pauses, and systems treat pauses as they like.
EMPTY_SHARE = 1e-6  # Under this share of the strongest band lie leakage and rounding.
PADDING_SHARE = 1e-3  # Under this share of the mean power lie padding and digital silence.
QUIET_QUANTILE = 0.2  # A band's steady noise lies at this quantile of its levels.
RUNNING_SHARE = 0.01  # A track whose first milliseconds have this share of its power starts in the middle of a sound.
FILTER_BANDS = 9  # A filter's response is smooth over this many bands.
PARTIAL_BANDS = 5  # A partial fills up to three bands, so it stands out of a mean over this many.
UNBROKEN_SHARE = 0.4  # A sound whose quiet frames have this share of its mean power has no pauses.
SOUNDING_SHARE = 0.05  # Under this share of the mean power, a gate may empty a frame and noise may cover it.
LEAST_AGREEMENT = 0.15  # Unrelated clips of any length agree this well, by their key or their voice.
CHANCE_AGREEMENT = 0.2  # Chance adds this much to that in a clip of one second.
ONE_HIT_SECONDS = 0.4  # Asking still more agreement of a shorter clip would refuse its own reverb.
HELD_WEIGHT = 0.3  # Partials that never change get this weight, so that a hum as loud as the sound proves nothing.
CHANGING_SHARE = 0.3  # They keep their full weight if the changing partials have under this share of their energy.
RIPPLE = 0.02  # This is added to each frame's squared features, so that a steady tone's ripple correlates with nothing.
GRID_MISFIT = 0.03  # A lag halfway between two frames loses this much correlation.
VOCODER_FRAME_SECONDS = 0.04  # Vocoders and speech codecs pad their output to whole frames, of up to this length.


def power_spectra(track: Track, size: int, hop: int, start: int = 0) -> Iterator[Floats]:
    """(frames, bins) of every whole Hann frame, a block at a time. The bins of a frame add up to its power."""
    window = np.hanning(size + 1)[:-1] * (16 / 3) ** 0.5 / size
    for first, last in spans(max(len(track) - start - size, 0) // hop + 1, BLOCK_SAMPLES // size + 1):
        samples = track.read(start + first * hop, start + (last - 1) * hop + size)
        yield squared(frame_spectra(samples, window, hop))


@dataclass(frozen=True)
class BandEnvelopes:
    """Both sides' power as (bands, frames), each relative to the power of its whole track."""

    reference: Array
    processed: Array
    hop: int
    rate: int
    lead: int  # This many samples of silence precede both, so that a sound at the very start has an onset.
    edges: Floats  # These are the bands' edges, in cycles per sample.

    @classmethod
    def of(cls, reference: Track, processed: Track, sr: int | None) -> BandEnvelopes:
        """Both tracks must have sound."""
        rate, shortest = sr or NOMINAL_RATE, min(len(reference), len(processed))
        hop = fast_length(
            max(min(round(ENVELOPE_FRAME_SECONDS * rate), shortest // FEWEST_ENVELOPE_FRAMES) // HOPS_PER_FRAME, 2)
        )
        size, tracks = hop * HOPS_PER_FRAME, (reference, processed)
        hz = hertz(np.arange(0.0, float(mel(rate / 2)) - BAND_MELS / 2, BAND_MELS))
        starts = np.unique(np.round(hz * size / rate).astype(int).clip(1, size // 2))
        # Where both are cut out of a running sound, the cuts coincide whatever the delay.
        lead = 0 if all(track.cut(0, hop).variance > RUNNING_SHARE * track.variance for track in tracks) else size

        def bands(track: Track) -> Array:
            blocks = power_spectra(track.centred().scaled(track.variance**-0.5), size, hop, -lead)
            return np.concatenate([np.add.reduceat(b, starts, axis=1).T.astype(np.float32) for b in blocks], axis=1)

        return cls(bands(reference), bands(processed), hop, rate, lead, np.r_[starts - 0.5, size / 2] / size)

    def frames(self, seconds: float) -> int:
        return max(1, round(seconds * self.rate / self.hop))

    def sample(self, frame: float) -> int:
        """Where a frame's own share of the time begins."""
        return max(round((frame + (HOPS_PER_FRAME - 1) / 2) * self.hop) - self.lead, 0) if frame > 0 else 0

    @cached_property
    def levels(self) -> tuple[Array, Array]:
        """Log powers with gain and filter taken out."""
        return self._levels(1)

    @cached_property
    def onsets(self) -> tuple[Array, Array]:
        return _rises(self.levels[0]), _rises(self.levels[1])

    @cached_property
    def partials(self) -> tuple[Array, Array]:
        """How far each band stands over its neighbours: the notes and harmonics, which a steady sound has too."""
        first, second = (
            moving_mean(levels - across_bands(levels, PARTIAL_BANDS), 2 * HOPS_PER_FRAME).astype(np.float32)
            for levels in self._levels(FILTER_BANDS)
        )
        # Two recordings may share a hum or a drone, so what never changes counts only where little else does.
        held = np.median(first[:, ::HOPS_PER_FRAME], axis=1, keepdims=True)
        if first.var(axis=1).sum() > CHANGING_SHARE * (held**2).sum():
            first, second = (
                side - np.median(side[:, ::HOPS_PER_FRAME], axis=1, keepdims=True) * (1 - HELD_WEIGHT)
                for side in (first, second)
            )
        return first, second

    @cached_property
    def loudness(self) -> Floats:
        return loudness(self.reference)

    def agreement(self, lag: int, start: int = 0, stop: int | None = None, width: int | None = None) -> Floats:
        """From 0 to 1: how far a stretch of the reference has processed's onsets and partials, `lag` frames late."""
        features = (overlap(a[:, start:stop], b, start + lag) for a, b in (self.onsets, self.partials))
        return np.sqrt(np.mean([np.maximum(likeness(*pair, width), 0) ** 2 for pair in features], axis=0))

    def chance(self, frames: int) -> float:
        """The agreement that unrelated audio stays under, at its best lag."""
        return LEAST_AGREEMENT + CHANCE_AGREEMENT * min(self.frames(1) / max(frames, 1), 1 / ONE_HIT_SECONDS) ** 0.5

    def _levels(self, smoothing_bands: int) -> tuple[Array, Array]:
        """Log powers relative to each band's mean. Both sides get the higher of their two noise floors."""
        sides, means, floor = (self.reference, self.processed), [], np.array(RANGE_SHARE)
        for side in sides:
            sounding = side.sum(axis=0) >= PADDING_SHARE * side.sum(axis=0).mean()  # Padding must not move the mean.
            mean = across_bands(side.mean(axis=1, keepdims=True, where=sounding), smoothing_bands) + 1e-12
            means.append(mean)
            quiet = np.quantile(side[:, ::2], QUIET_QUANTILE, axis=1, keepdims=True)
            quiet = np.exp(across_bands(np.log(quiet + TINY_FLOAT32), smoothing_bands))
            floor = np.maximum(floor, np.maximum(quiet, EMPTY_SHARE * mean.max()) / mean)
        first, second = (np.log1p(s / (m * floor).astype(np.float32)) for s, m in zip(sides, means, strict=True))
        return first, second


def _rises(levels: Array) -> Array:
    """How far each band has risen within one frame's length. A reverb smears the falls, but not these."""
    before = levels[:, np.maximum(np.arange(levels.shape[1]) - HOPS_PER_FRAME, 0)]
    rise = np.maximum(levels - before, 0)
    return rise - rise.mean(axis=1, keepdims=True)


def loudness(bands: Array) -> Floats:
    """The power in each frame, less the steady noise under it unless the sound itself is steady."""
    power = bands.sum(axis=0, dtype=np.float64)
    quiet = float(np.quantile(power, QUIET_QUANTILE))
    return power - quiet if quiet < UNBROKEN_SHARE * power.mean() else power


def products(a: Array, b: Array) -> Floats:
    """Each frame's dot product over the bands."""
    return np.einsum("ij,ij->j", a, b).astype(np.float64)


def overlap(a: Array, b: Array, lag: int) -> tuple[Array, Array]:
    """The frames that coincide when `b` is `lag` frames late."""
    start = max(-lag, 0)
    stop = max(min(a.shape[-1], b.shape[-1] - lag), start)
    return a[..., start:stop], b[..., start + lag : stop + lag]


def likeness(a: Array, b: Array, width: int | None = None) -> Floats:
    """The correlation of two features in the `width` frames around each frame, or as a whole."""
    sums = np.stack([products(a, b), products(a, a) + RIPPLE, products(b, b) + RIPPLE])
    shared, first, second = sums.sum(axis=1) if width is None else moving_mean(sums, width)
    return shared / np.sqrt(first * second + TINY)
