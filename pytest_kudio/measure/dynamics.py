"""The static curve, attack and release of a compressor, limiter, expander or gate."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from .. import wording
from ..audio.container import needed_rate
from ..audio.pair import side
from ..dsp.arrays import Floats
from ..errors import AudioError
from ..keywords import checked_number
from .figures import FLOOR_DB, FigureMapping, PerChannel, by_channel, floored_db
from .probe import Probe, Process
from .settling import Cells

TONE_HZ = 1000
LEAST_DYNAMICS_RATE = 4 * TONE_HZ
HOLD_SECONDS = (1, 4, 16, 64)  # Each level is held for the first of these, and for the next if the output still moves.
READ_FROM, READ_TO = 0.6, 0.9  # This part of a hold is read. After it, a look-ahead sees the next step coming.
HELD_BACK_SECONDS = 0.25  # The input goes on for this long, because a processor may hold back its last block.
GAIN_CELL_SECONDS = 0.01
SETTLED_DB = 0.01  # The output is steady if the halves of what is read differ by less than this.
TIMED_SHARE = 1 - np.exp(-1)  # Timing this share of the change makes a one-pole smoother read its time constant.
LEAST_STEP_DB = 0.5  # A smaller change of gain is lost in a detector's ripple.
MOST_STEP_DB = 60.0  # A larger change counts as this, because a gate goes on to minus infinity.
LEVEL_RANGE_DB = (-140, 40)


@dataclass(frozen=True, eq=False)
class Dynamics(FigureMapping):
    """`curve` maps each input level to the steady output level, in dBFS.

    `attack_ms` and `release_ms` are the times in which the gain in dB covers 63% of its change, after a step from the
    lowest level to the highest, and back. They are None if a channel's gain does not change. `settling` is the longest
    wait for a steady output, in seconds.
    """

    curve: dict[float, PerChannel]
    attack_ms: PerChannel | None
    release_ms: PerChannel | None
    settling: float


@dataclass(frozen=True)
class GainMove:
    """One channel's gain in dB, from the moment that a step of the level comes out."""

    gain_db: Floats
    from_db: float
    to_db: float
    sr: int

    @property
    def mark_db(self) -> float:
        return float(self.from_db + TIMED_SHARE * (self.to_db - self.from_db))

    @property
    def ms(self) -> float | None:
        if abs(self.to_db - self.from_db) < LEAST_STEP_DB:
            return None
        short = np.sign((self.mark_db - self.gain_db) * (self.to_db - self.from_db))
        # Ripple crosses the mark many times, so this is the moment that best divides "short of it" from "past it".
        return 1000 * int(np.argmax(np.cumsum(np.r_[0, short]))) / self.sr


class LevelProbe:
    """Plays a processor a 1 kHz sine at changing levels."""

    def __init__(
        self, process: Process, sr: float, levels: Iterable[float], holds: Sequence[int] = HOLD_SECONDS
    ) -> None:
        self.sr = needed_rate(sr, "dynamics")
        self.levels = sorted({checked_number(level, "a level") for level in levels})
        if self.sr < LEAST_DYNAMICS_RATE:
            raise ValueError(
                f"the test tone of {TONE_HZ} Hz needs a rate of {LEAST_DYNAMICS_RATE} Hz or more, not {sr!r}"
            )
        if not self.levels or self.levels[0] < LEVEL_RANGE_DB[0] or self.levels[-1] > LEVEL_RANGE_DB[1]:
            raise ValueError(f"input levels are in dBFS, such as [-40, -20, 0], not {self.levels}")
        self._probe = Probe(process, self.sr, self.sr)
        self._holds, self.longest_hold = holds, holds[0]

    def curve(self) -> dict[float, Floats]:
        """Each channel's output level, by input level."""
        curve = {level: self.steady_db(level) for level in self.levels}
        for index, loudest_db in enumerate(channels := np.max(list(curve.values()), axis=0)):
            if loudest_db <= FLOOR_DB:
                role = side("the output", index, len(channels))
                raise AudioError(f"{role} is silent at every level: check that process returns its result")
        return curve

    def moves(self) -> list[tuple[GainMove, GainMove]]:
        """Each channel's attack and release."""
        latencies, steps_db = self._latencies(), np.array([self.levels[0], self.levels[-1], self.levels[0]])
        for seconds in self._holds:
            hold = seconds * self.sr
            amplitude = np.pad(np.repeat(10 ** (steps_db / 20), hold), (0, max(latencies)), "edge")
            # A sine and a cosine together give the envelope at every sample, whatever the processor does to the phase.
            power = self._play(amplitude) ** 2 + self._play(amplitude, np.pi / 2) ** 2
            holds = np.stack(
                [row[late:][: 3 * hold].reshape(3, -1) for row, late in zip(power, latencies, strict=True)]
            )
            gains_db = floored_db(holds) - steps_db[:, None]
            gains_db = np.maximum(gains_db, _read(gains_db).mean(axis=2).max(axis=1)[:, None, None] - MOST_STEP_DB)
            if all(self._is_steady(gain_db) for channel in _read(gains_db) for gain_db in channel):
                self.longest_hold = max(self.longest_hold, seconds)
                return [
                    (GainMove(gain_db[1], before, loud, self.sr), GainMove(gain_db[2], loud, after, self.sr))
                    for gain_db, (before, loud, after) in zip(gains_db, _read(gains_db).mean(axis=2), strict=True)
                ]
        raise _restless(f"a step between {self.levels[0]:g} and {self.levels[-1]:g} dBFS")

    def steady_db(self, level: float) -> Floats:
        """Each channel's output level for one input level."""
        for seconds in self._holds:
            output = _read(self._play(np.full(seconds * self.sr, 10 ** (level / 20))))
            power = 2 * (output - output.mean(axis=1, keepdims=True)) ** 2
            cells = Cells.of(power.shape[1], GAIN_CELL_SECONDS * self.sr)
            if all(_is_flat(floored_db(cells.means(row))) for row in power):
                self.longest_hold = max(self.longest_hold, seconds)
                return floored_db(power.mean(axis=1))
        raise _restless(f"a steady tone at {level:g} dBFS")

    def _is_steady(self, gain_db: Floats) -> bool:
        return _is_flat(Cells.of(len(gain_db), GAIN_CELL_SECONDS * self.sr).means(gain_db))

    def _latencies(self) -> list[int]:
        """Each channel's latency, found from a flip of the tone's sign, which no level detector notices."""
        output = self._play(np.repeat([1, -1], self.sr) * 10 ** (self.levels[-1] / 20), np.pi / 2)
        turned = output * np.exp(-2j * np.pi * TONE_HZ / self.sr * np.arange(output.shape[1]))
        agreement = (turned * turned[:, : self.sr].sum(axis=1, keepdims=True).conj()).real
        latencies = np.argmax(np.cumsum(agreement[:, self.sr - 1 :], axis=1), axis=1)
        if latencies.max() == self.sr or not output[:, : self.sr].any(axis=1).all():
            raise AudioError("the loudest tone does not come out within a second, so its steps cannot be timed")
        return latencies.tolist()

    def _play(self, amplitude: Floats, phase: float = 0.0) -> Floats:
        padded = np.pad(amplitude, (0, round(HELD_BACK_SECONDS * self.sr)), "edge")
        second = np.sin(2 * np.pi * TONE_HZ / self.sr * np.arange(self.sr) + phase)
        output = self._probe(padded * np.resize(second, len(padded)))
        if output.shape[1] < len(amplitude):
            raise AudioError(
                f"the output is too short: {wording.duration(output.shape[1], self.sr)} for an input of "
                f"{wording.duration(len(padded), self.sr)}. Check that it is flushed, and that it keeps its rate"
            )
        return output[:, : len(amplitude)]


def _read(holds: Floats) -> Floats:
    return holds[..., round(READ_FROM * holds.shape[-1]) : round(READ_TO * holds.shape[-1])]


def _is_flat(cells_db: Floats) -> bool:
    first, second = np.array_split(cells_db, 2)
    # Noise moves the halves apart by up to three standard errors.
    by_chance = 4 * np.median(np.abs(np.diff(cells_db, 2))) / np.sqrt(len(cells_db))
    return bool(abs(first.mean() - second.mean()) <= SETTLED_DB + by_chance)


def _restless(stimulus: str) -> AudioError:
    return AudioError(
        f"the output's level still moves {READ_FROM * HOLD_SECONDS[-1]:.0f} s after {stimulus}: "
        "turn off any modulation, and look for a smoother that does not converge"
    )


def dynamics(process: Process, sr: float, levels: Iterable[float]) -> Dynamics:
    """Measure `process(samples)` with a 1 kHz sine at each of `levels`, in dBFS."""
    probe = LevelProbe(process, sr, levels)
    curve = {
        int(level) if level.is_integer() else level: by_channel(db.tolist()) for level, db in probe.curve().items()
    }
    attack = release = None
    if len(curve) > 1:
        attack, release = (_times(moves) for moves in zip(*probe.moves(), strict=True))
    return Dynamics(curve, attack, release, READ_FROM * probe.longest_hold)


def _times(moves: tuple[GainMove, ...]) -> PerChannel | None:
    times = [ms for move in moves if (ms := move.ms) is not None]
    return by_channel(times) if len(times) == len(moves) else None
