"""The fingerprint of one channel, and its text. docs/internals/fingerprint.md specifies it."""

from __future__ import annotations

import math
import string
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..audio.track import Track
from ..dsp.arrays import TINY_FLOAT32, Array, Floats
from ..dsp.decibels import power_db, powers_of
from ..dsp.frames import NOMINAL_RATE
from ..glitches.glitch import SUSPECTS, Glitch
from ..measure.pitch import fine_frequencies, fine_spectrum
from .grid import WAVER_EDGES, FingerprintGrid, grid_at, quiet_powers, stored_db, whole_frames
from .inherited import inherited
from .rescan import Earlier, peaks_and_suspects

VERSION = "1"
LEVEL_STEP_DB, WIDE_STEP_DB, NARROW_STEP_DB, FINE_STEP_DB = 1.0, 1.5, 0.05, 0.75
HIGHEST_RATE = 10**8
BASE64_DIGITS = np.frombuffer(
    (string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/").encode(), np.uint8
)
_DIGIT_VALUES = np.full(256, -1)
_DIGIT_VALUES[BASE64_DIGITS] = np.arange(64)


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Levels are in dB of full scale, as a mean square; `peaks_db` are of the whitened audio's largest samples."""

    rate: int
    length: int
    rms_db: float
    cells_db: Array  # There is one for every 10 ms.
    peaks_db: Array  # There is one for every 20 ms.
    wide_db: Array  # Its shape is (frames of 64 ms, wide bands).
    mean_db: Array  # Each narrow band has its mean over the clip here.
    quiet_db: Array  # Each narrow band has its mean over its quietest frames here.
    glitches: tuple[Glitch, ...]  # Only the strongest of each kind are stored.
    # A golden of format 2 lacks the next four.
    waver_db: Array | None = None  # This is how much the mean frequency wavers, at each rate.
    fine_db: Array | None = None  # This is the fine spectrum, which shows the pitch.
    pair_db: Array | None = None  # These are the wide bands of the sum and the difference with the channel before.
    inherited: frozenset[Glitch] = frozenset()  # The reference or the noisy input has these glitches too.
    # The rest is never stored.
    reference_db: Array | None = None  # These are the reference's cells, lined up, and against its own RMS.
    reference_bands_db: Array | None = None  # These are its mean and quiet levels in whole frames, against its RMS.

    @classmethod
    def of(
        cls,
        output: Track,
        sr: int | None,
        reference: Track | None = None,
        source: Track | None = None,
        delay: int = 0,
        earlier: Earlier | None = None,
    ) -> Fingerprint:
        """`output` must be finite and not empty. It is `delay` samples later than `reference` and `source`."""
        rate = sr or NOMINAL_RATE
        grid, (peaks_db, glitches) = grid_at(rate), peaks_and_suspects(output, rate, earlier)
        rms_db = power_db(output.power + TINY_FLOAT32)
        narrow = grid.narrow_powers(output)
        inputs = [track for track in (reference, source) if track is not None]
        return cls(
            rate,
            len(output),
            rms_db,
            stored_db(grid.cell_powers(output)),
            peaks_db,
            stored_db(grid.widened(narrow)),
            stored_db(narrow.sum(axis=0) * grid.hop / len(output)),
            stored_db(quiet_powers(narrow)),
            glitches,
            stored_db(grid.waver_powers(output)),
            stored_db(powers_of(fine_spectrum(output, rate))),
            None,
            inherited(glitches, inputs, delay, rate),
            None if reference is None else _relative_cells_db(reference, grid, len(output), delay),
        )

    @classmethod
    def parse(cls, text: str) -> Fingerprint:
        try:
            fields = dict(field.split("=") for field in text.split(" "))
            rate, length, rms_db = int(fields["rate"]), int(fields["length"]), float(fields["rms"])
            if fields["v"] != VERSION or not 0 < rate < HIGHEST_RATE or length < 1 or not abs(rms_db) < 999:
                raise ValueError("its version, rate, length or level is not possible")
            grid, marked = grid_at(rate), fields.get("inherited", "").split(",")
            glitches = tuple(_parse_glitch(kind, item) for kind in SUSPECTS for item in fields[kind].split(",") if item)
            return cls(
                rate,
                length,
                rms_db,
                _decode(fields["cells"], 1, (-(-length // grid.level_cell),)),
                _decode(fields["peaks"], 1, (-(-length // grid.peak_cell),)),
                _decode(fields["wide"], 1, (grid.frames(length), len(grid.wide_starts))),
                _decode(fields["mean"], 2, (len(grid.edges) - 1,)),
                _decode(fields["quiet"], 2, (len(grid.edges) - 1,)),
                glitches,
                _decode(fields["waver"], 2, (len(WAVER_EDGES) - 1,)) if "waver" in fields else None,
                _decode(fields["fine"], 1, fine_frequencies(rate).shape) if "fine" in fields else None,
                _decode(fields["pair"], 2, (2, len(grid.wide_starts))) if "pair" in fields else None,
                frozenset(glitch for glitch in glitches if _glitch_name(glitch) in marked),
            )
        except KeyError as error:
            raise ValueError(f"damaged fingerprint: it lacks {error}") from None
        except ValueError as error:
            raise ValueError(f"damaged fingerprint: {error}") from None

    def __str__(self) -> str:
        marked = [_glitch_name(own) for kind in SUSPECTS for own in self.strongest(kind) if own in self.inherited]
        fields = {
            "v": VERSION,
            "rate": self.rate,
            "length": self.length,
            "rms": f"{self.rms_db:.2f}",
            **{kind: ",".join(map(_glitch_text, self.strongest(kind))) for kind in SUSPECTS},
            "inherited": ",".join(marked) or None,
            "mean": _encode(self.mean_db, NARROW_STEP_DB, 2),
            "quiet": _encode(self.quiet_db, NARROW_STEP_DB, 2),
            "cells": _encode(self.cells_db, LEVEL_STEP_DB, 1),
            "peaks": _encode(self.peaks_db, WIDE_STEP_DB, 1),
            "wide": _encode(self.wide_db, WIDE_STEP_DB, 1),
            "waver": None if self.waver_db is None else _encode(self.waver_db, NARROW_STEP_DB, 2),
            "fine": None if self.fine_db is None else _encode(self.fine_db, FINE_STEP_DB, 1),
            "pair": None if self.pair_db is None else _encode(self.pair_db, NARROW_STEP_DB, 2),
        }
        return " ".join(f"{name}={value}" for name, value in fields.items() if value is not None)

    def as_stored(self) -> Fingerprint:
        return self.parse(str(self))

    def with_bands_of(self, reference: Track) -> Fingerprint:
        if reference.silent:
            return self
        return replace(self, reference_bands_db=reference.derived(_relative_bands_db, self.rate))

    def beside(self, neighbour: Fingerprint, tracks: Sequence[Track]) -> Fingerprint:
        """With its relation to the channel before it. `tracks` are that channel and its own."""
        grid = self.grid
        difference = grid.narrow_powers(tracks[0], tracks[1].scaled(-1)).sum(axis=0) * grid.hop / self.length
        # The powers of a sum and a difference add up to twice those of the two parts, which saves a transform.
        total = np.maximum(2 * (powers_of(neighbour.mean_db) + powers_of(self.mean_db)) - difference, 0)
        return replace(self, pair_db=stored_db(grid.widened(np.stack([total, difference]))))

    @property
    def grid(self) -> FingerprintGrid:
        return grid_at(self.rate)

    @property
    def most_stored(self) -> int:
        """How many glitches of one kind the text holds."""
        return 2 + self.length // (3 * self.rate)

    def strongest(self, kind: str) -> list[Glitch]:
        found = [glitch for glitch in self.glitches if glitch.kind == kind]
        return sorted(found, key=lambda glitch: -glitch.strength_db)[: self.most_stored]

    def may_end_below(self, level_db: float) -> bool:
        """A stored level that lies on the last step of its digit stands for any level under that."""
        depth_db = self.cells_db.max() - self.cells_db[-1]
        return bool(self.cells_db[-1] < level_db or np.isclose(depth_db, (len(BASE64_DIGITS) - 1) * LEVEL_STEP_DB))

    def levels_db(self) -> tuple[Floats, Floats]:
        """The middle of each 10 ms in seconds, and its RMS level in dBFS."""
        times = (np.arange(len(self.cells_db)) + 0.5) * self.grid.level_cell / self.rate
        return times, self.cells_db.astype(np.float64)


def _relative_bands_db(reference: Track, rate: int) -> Array:
    grid = grid_at(rate)
    narrow = grid.narrow_powers(reference) / reference.power
    return stored_db(np.stack([whole_frames(narrow).mean(axis=0), quiet_powers(narrow)]))


def _relative_cells_db(reference: Track, grid: FingerprintGrid, length: int, delay: int) -> Array:
    first = max(-(-delay // grid.level_cell), 0)
    shared = reference.cut(first * grid.level_cell - delay, length - delay)
    cells = np.zeros(-(-length // grid.level_cell))
    if len(shared) and (cell_powers := grid.cell_powers(shared)).any():
        cells[first:][: len(cell_powers)] = cell_powers / cell_powers.mean()
    return stored_db(cells)


def _encode(levels_db: Array, step_db: float, digits: int) -> str:
    """`top:step:digits`, where base64 digits count the steps down from the top, as far as they reach."""
    top = round(float(levels_db.max()), 2)
    steps = np.minimum(np.round((top - levels_db.ravel()) / step_db), 64**digits - 1).astype(int)
    places = steps[:, None] >> 6 * np.arange(digits)[::-1] & 63
    return f"{top:.2f}:{step_db:g}:{BASE64_DIGITS[places].tobytes().decode()}"


def _decode(text: str, digits: int, shape: tuple[int, ...]) -> Array:
    top, step, data = text.split(":")
    places = _DIGIT_VALUES[np.frombuffer(data.encode("ascii"), np.uint8)]
    if (
        len(places) != digits * math.prod(shape)
        or (places < 0).any()
        or not 0 < float(step) < 10
        or not abs(float(top)) < 999
    ):
        raise ValueError("a list of levels is damaged")
    steps = places.reshape(-1, digits) @ 64 ** np.arange(digits)[::-1]
    return (float(top) - float(step) * steps).astype(np.float32).reshape(shape)


def _glitch_text(glitch: Glitch) -> str:
    return f"{glitch.start}:{glitch.stop - glitch.start}:{round(glitch.strength_db)}:{round(glitch.height_db)}"


def _glitch_name(glitch: Glitch) -> str:
    return f"{glitch.kind}:{glitch.start}"


def _parse_glitch(kind: str, text: str) -> Glitch:
    start, length, strength_db, height_db = map(int, text.split(":"))
    return Glitch(kind, start, start + length, strength_db, height_db=height_db)
