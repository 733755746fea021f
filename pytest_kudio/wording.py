"""How messages spell times, frequencies, channels and counts."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Sequence

REFERENCE = "the reference"


def count(number: float, noun: str) -> str:
    digits = f"{number:.2f}".rstrip("0").rstrip(".")
    return f"{digits} {noun}" if digits == "1" else f"{digits} {noun}s"


def duration(samples: float, sr: int | None) -> str:
    if sr is None:
        return count(round(samples), "sample")
    seconds = samples / sr
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def samples_and_time(samples: float, sr: int | None) -> str:
    """`128 samples (8.0 ms)`."""
    if sr is None:
        return count(samples, "sample")
    seconds = samples / sr
    time = f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{1 if seconds >= 1e-4 else 3}f} ms"
    return f"{count(samples, 'sample')} ({time})"


def moment(sample: float, sr: int | None) -> str:
    if sr is None:
        return f"sample {round(sample)}"
    return f"{sample / sr:.3f}".removesuffix("0") + " s"


def lag(samples: float, sr: int | None) -> str:
    if round(samples, 2) == 0:
        return "is on time"
    return f"{'lags' if samples > 0 else 'leads'} by {samples_and_time(abs(samples), sr)}"


def frequency(cycles_per_sample: float, sr: int | None) -> str:
    if sr is None:
        return f"{cycles_per_sample:.3g} of the sample rate"
    hz = cycles_per_sample * sr
    return f"{hz / 1000:.3g} kHz" if hz >= 999.5 else f"{hz:.3g} Hz"


def against_signal(below_db: float) -> str:
    return f"{abs(below_db):.1f} dB {'below' if below_db > 0 else 'above'} the signal"


def channel(index: int, channels: int, whole: str = "processed") -> str:
    """`right channel`, `channel 3`, or `whole` for mono."""
    if channels == 1:
        return whole
    return f"{('left', 'right')[index]} channel" if channels == 2 else f"channel {index}"


def on_channel(index: int, channels: int) -> str:
    """` on the right channel`, or nothing for mono."""
    return "" if channels == 1 else f" on {'the ' * (channels == 2)}{channel(index, channels)}"


def listed(items: Sequence[str], most: int = 5) -> str:
    if len(items) > most:
        return f"{', '.join(items[:most])} and {len(items) - most} more"
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


@functools.cache
def natural(text: str) -> tuple[list[str | int], str]:
    """A key that sorts [2] before [10]."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]{1,18})", text))], text


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    import difflib  # here, because every pytest run imports this module

    names = list(known)
    close = difflib.get_close_matches(str(name).lower(), names, n=1)
    guess = f" (did you mean {close[0]!r}?)" if close else ""
    return f"unknown {what} {name!r}{guess}; choose from {', '.join(names)}"
