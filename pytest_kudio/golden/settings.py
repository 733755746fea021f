"""A golden's mode and tolerances, from the configuration, markers and the call."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from .. import wording
from .modes import FACTS, INPUTS, MODES, OPTIONAL_FACTS, STRICT, WAVEFORM_DB, Mode

if TYPE_CHECKING:
    from ..metrics.record import Metric

INPUT_WAVEFORM_DB = -40.0  # Inputs that are rounded to bfloat16 are still the same inputs.
# Noise of 1e-7 on the input moves AAC at 32 kbit/s by up to 4 dB SI-SDR, and 2 dB segmental SNR.
PHASE_FREE_DB = {"snr": 6.0, "si_sdr": 6.0, "sdr": 6.0, "segsnr": 3.0}
FULL_ALLOWANCE_DB = -50.0  # The allowances for rounding and for one sample are sized for this `waveform`.
FINE_SKETCH_DB = -70  # A 16-bit sketch is good to about -80 dB.


@dataclass(frozen=True)
class Settings:
    mode: Mode = STRICT
    tolerance: Mapping[str, float] = field(default_factory=dict)
    # These tolerances were given together with a mode. A later mode that does not judge them drops them.
    of_mode: frozenset[str] = frozenset()

    def overridden(self, mode: str | None = None, tolerance: Mapping[str, float] | None = None) -> Settings:
        if mode is not None and not (isinstance(mode, str) and mode in MODES):
            raise ValueError(wording.unknown("mode", mode, MODES))
        if tolerance is not None and not isinstance(tolerance, Mapping):
            raise TypeError(f"tolerance maps names to numbers, as in {{'si_sdr': 0.2}}, but is {tolerance!r}")
        checked = {key: _checked(key, value) for key, value in (tolerance or {}).items()}
        if mode is None:
            return Settings(self.mode, {**self.tolerance, **checked}, self.of_mode - checked.keys())
        dropped = self.of_mode.difference(MODES[mode].judges)
        kept = {key: value for key, value in self.tolerance.items() if key not in dropped}
        return Settings(MODES[mode], kept | checked, self.of_mode.union(checked).intersection(OPTIONAL_FACTS))

    def judges(self, fact: str) -> bool:
        """A tolerance for `waveform` or `bands` asks for that comparison in any mode."""
        return fact in self.mode.judges or fact in self.tolerance

    def with_fingerprint(self) -> Settings:
        """Where reruns differ, the fingerprint judges the sound, and the waveform's scores only catch a collapse."""
        return replace(self, tolerance={**PHASE_FREE_DB, **self.tolerance}) if self.mode.reruns_differ else self

    def for_inputs(self) -> Settings:
        """A corpus's inputs may move neither way, since easier ones are no gain."""
        if self.mode.reruns_differ:
            return self
        return Settings(INPUTS, {"waveform": INPUT_WAVEFORM_DB if self.mode.has_bar else WAVEFORM_DB, **self.tolerance})

    @property
    def sketch_bits(self) -> int:
        return 32 if self.of_fact("waveform") < FINE_SKETCH_DB else 16

    def check_tolerances(self, metric_names: Iterable[str]) -> None:
        known = [*dict.fromkeys(metric_names), *FACTS]
        for key, value in self.tolerance.items():
            if key not in known:
                raise ValueError(wording.unknown("tolerance", key, known))
            if key != "waveform" and not value >= 0:
                raise ValueError(f"the tolerance for {key} must be 0 or more, not {value!r}")

    def of_fact(self, name: str) -> float:
        return self.tolerance.get(name, self.mode.tolerances[name])

    def of_metric(self, metric: Metric) -> float:
        return self.tolerance.get(metric.name, metric.lossy_tolerance if self.mode.reruns_differ else metric.tolerance)

    @property
    def rounding_weight(self) -> float:
        """How much of the allowance for rounding is left by a waveform tolerance stricter than the default."""
        waveform_db = self.of_fact("waveform")
        return 1.0 if waveform_db >= WAVEFORM_DB else 10 ** ((waveform_db - FULL_ALLOWANCE_DB) / 10)

    def follows_waveform(self, name: str) -> bool:
        """Whether a score or a fact may move as far as a change within a loosened `waveform` can move it."""
        is_loosened = "waveform" in self.mode.judges and self.of_fact("waveform") > WAVEFORM_DB
        return is_loosened and name not in self.tolerance


def _checked(key: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"the tolerance for {key} must be a number, not {value!r}")
    if key == "waveform" and not float(value) < 0:
        raise ValueError(f"the tolerance for waveform is in dB against the clip's level, such as -50, not {value!r}")
    return float(value)
