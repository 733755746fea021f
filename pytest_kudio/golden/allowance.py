"""How far two recordings of one output may differ before it counts."""

from __future__ import annotations

from dataclasses import dataclass

from ..audio.facts import SILENT_DB
from ..audio.rounding import FLOAT16_SHARE, pcm16_power
from ..audio.sketch import Sketch
from ..audio.spectra import moving_mean
from ..audio.track import Array, Floats
from .format import Entry
from .settings import Settings

WINDOW_CELLS = 3  # about 100 ms, and nine sums to average
SCATTER = 5.0  # how far the largest window's estimate can lie over the true mean
LOCAL_SHARE = 0.1  # float rounding grows with the signal, so a loud passage gets this much more
EMPTY_CHANNEL_SHARE = 1e-7  # of the loudest channel's power, which a silent channel is judged against


@dataclass(frozen=True)
class Allowance:
    """For one channel. `power` is the golden's."""

    power: float
    on_pcm16_grid: bool
    settings: Settings

    @classmethod
    def of(cls, old: Entry, new: Entry, index: int, settings: Settings) -> Allowance:
        level_db = old["level_db"][index]
        power = (
            10 ** (level_db / 10) if level_db > SILENT_DB else EMPTY_CHANNEL_SHARE * 10 ** (max(old["level_db"]) / 10)
        )
        return cls(power, "pcm16" in (old["grid"][index], new["grid"][index]), settings)

    @property
    def share(self) -> float:
        return 10 ** (self.settings.of_fact("waveform") / 10)

    def rounding_power(self, scatter: float = 1.0) -> float:
        pcm16 = pcm16_power(self.power / scatter, self.on_pcm16_grid)
        return self.settings.rounding_weight * scatter * (pcm16 + FLOAT16_SHARE * self.power)

    def exceeded(self, errors: Floats, signal: Floats, cell: int, frames: int) -> Array:
        """Which cells differ, given the energy of the difference and of the golden in each."""
        anywhere = (self.share * self.power + self.rounding_power(SCATTER)) * min(cell, frames)
        allowed = anywhere + LOCAL_SHARE * self.share * moving_mean(signal, WINDOW_CELLS)
        in_changed_window = moving_mean(moving_mean(errors, WINDOW_CELLS) > allowed, WINDOW_CELLS) > 0
        return in_changed_window & (errors > 0.5 * anywhere)


def changed_cells(old: Entry, new: Entry, index: int, settings: Settings) -> Array:
    """For two entries of one rate and length."""
    before, after = (Sketch.parse(entry["sketch"][index]) for entry in (old, new))
    signal = (before.sums**2).sum(axis=1)
    return Allowance.of(old, new, index, settings).exceeded(
        before.error_energies(after), signal, before.cell, old["frames"]
    )


def same_shape(old: Entry, new: Entry) -> bool:
    cells = [[text.partition(" ")[0] for text in entry["sketch"]] for entry in (old, new)]
    return bool(old["frames"] == new["frames"] and cells[0] == cells[1])


def differs_by_rounding(old: Entry, new: Entry, index: int, settings: Settings) -> bool:
    """Whether one side has been rounded, and the two differ, by no more than 16-bit rounding explains."""
    grids = {old["grid"][index], new["grid"][index]}
    if grids == {"fine"} or not same_shape(old, new):
        return False
    before, after = (Sketch.parse(entry["sketch"][index]) for entry in (old, new))
    errors = before.error_energies(after)
    allowed = Allowance.of(old, new, index, settings).rounding_power(1.5 + 12 / len(errors)) * old["frames"]
    return bool((len(grids) > 1 or errors.any()) and errors.sum() <= allowed)
