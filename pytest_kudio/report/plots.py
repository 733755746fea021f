"""The report's pictures. They are transparent, with colours that read on light and dark pages."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from PIL import Image

from ..audio.facts import SILENT_DB, octave_centres, octave_levels
from ..audio.spectra import hann, padded_frames, power_of_two, squared
from ..audio.track import Array, Floats, Track
from .listening import finite

INK, MARK, GOOD = "#7d8590", "#e5484d", "#2f9e6e"
COLOURS = {"reference": "#3b82d6", "processed": "#d9822b", "difference": "#9b6ddb"}
COLUMNS = 440
RANGE_DB = 90
DPI = 130
STYLE = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
    "font.size": 8.5,
    "axes.facecolor": "none",
    "figure.facecolor": "none",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
    "legend.frameon": False,
}


def style() -> Any:
    """Independent of the user's own matplotlib settings, which it restores."""
    return matplotlib.style.context(["default", STYLE])


def _png(figure: Figure) -> bytes:
    canvas, buffer = FigureCanvasAgg(figure), io.BytesIO()
    canvas.draw()  # type: ignore[no-untyped-call]
    Image.fromarray(np.asarray(canvas.buffer_rgba())).quantize(256, Image.Quantize.FASTOCTREE).save(buffer, "PNG")  # type: ignore[no-untyped-call]
    return buffer.getvalue()


def _chart(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure((4.4, 2.3), DPI)
    axes = figure.add_axes((0.15, 0.2, 0.82, 0.75), xlabel=x_label, ylabel=y_label)
    axes.grid(axis="y", color=INK, alpha=0.2, linewidth=0.5)
    return figure, axes


def signal_panels(
    signals: dict[str, Array], sr: int, start: int, findings: Sequence[dict[str, Any]]
) -> dict[str, bytes]:
    """A waveform over a spectrogram for each mono signal, all on the same axes."""
    frames = max(map(len, signals.values()))
    span = start / sr, (start + frames) / sr
    padded = {name: Track(finite(samples)).read(0, frames) for name, samples in signals.items()}
    levels = {name: _spectrogram(samples, sr) for name, samples in padded.items()}
    top_db = 10 * np.ceil(max(max(level.max() for level in levels.values()), -150) / 10)
    peak = 1.08 * (max(float(np.abs(samples).max()) for samples in padded.values()) or 1)

    figure = Figure((4.4, 3.3), DPI)
    wave = figure.add_axes((0.15, 0.66, 0.7, 0.28), xlim=span, ylim=(-peak, peak), ylabel="amplitude")
    wave.tick_params(labelbottom=False)
    wave.yaxis.set_major_locator(MaxNLocator(3, symmetric=True))
    spectrum = figure.add_axes((0.15, 0.13, 0.7, 0.49), xlabel="time (s)", ylabel="frequency (kHz)")
    image = spectrum.imshow(
        levels["processed"],
        "magma",
        vmin=top_db - RANGE_DB,
        vmax=top_db,
        origin="lower",
        aspect="auto",
        extent=(*span, 0, sr / 2000),
    )
    figure.colorbar(image, figure.add_axes((0.865, 0.13, 0.018, 0.49))).ax.set_title("dBFS", fontsize=7.5, loc="left")
    _mark(wave, spectrum, findings, span)
    panels, edges = {}, np.unique(np.linspace(0, frames, 2 * COLUMNS, endpoint=False).astype(int))
    for name, samples in padded.items():
        low, high = (reduce.reduceat(samples, edges) for reduce in (np.minimum, np.maximum))
        outline = wave.fill_between((start + edges) / sr, low, high, color=COLOURS[name], linewidth=0.5)
        image.set_data(levels[name])
        panels[name] = _png(figure)
        outline.remove()
    return panels


def _spectrogram(samples: Floats, sr: int) -> Floats:
    size = max(16, min(power_of_two(0.025 * sr), 1024))
    frames = padded_frames(samples, size, max(1, min(len(samples) // COLUMNS, size // 2)))
    return 10 * np.log10(squared(np.fft.rfft(frames * hann(size)) * 4 / size) + 1e-30).T


def _mark(wave: Axes, spectrum: Axes, findings: Sequence[dict[str, Any]], span: tuple[float, float]) -> None:
    width, labelled = span[1] - span[0], list[float]()
    for finding in findings:
        if finding["start"] is None or finding["end"] < span[0] or finding["start"] > span[1]:
            continue
        low, high = (
            max(finding["start"] - 0.004 * width, span[0]),
            min(finding["end"] + 0.004 * width, span[1]),
        )
        wave.axvspan(low, high, color=MARK, alpha=0.25, linewidth=0)
        spectrum.plot(
            [low, high],
            [0.985, 0.985],
            color="#5eead4",
            linewidth=3,
            transform=spectrum.get_xaxis_transform(),
            scalex=False,
        )
        if all(abs(low - other) > 0.25 * width for other in labelled):
            labelled.append(low)
            wave.text(
                (low + high) / 2,
                1.04,
                finding["kind"].replace("_", " "),
                color=MARK,
                ha="center",
                transform=wave.get_xaxis_transform(),
            )


def band_changes(reference: Array, processed: Array, sr: int) -> bytes | None:
    before, after = (
        np.array(octave_levels(Track(finite(x)), sr)) if len(x) else np.array([SILENT_DB])
        for x in (reference, processed)
    )
    if min(before.max(), after.max()) == SILENT_DB:
        return None
    changes = after - before
    figure, axes = _chart("octave band (Hz)", "processed − reference (dB)")
    names = [f"{hz / 1000:g}k" if hz >= 1000 else f"{hz:.0f}" for hz in octave_centres(sr)]
    bars = axes.bar(range(len(names)), changes, color=COLOURS["processed"], tick_label=names)
    axes.bar_label(bars, [f"{change:+.1f}" for change in changes.round(1) + 0.0], fontsize=7.5, padding=2)
    axes.axhline(0, color=INK, linewidth=0.6)
    reach = max(1.0, float(np.ptp([0, *changes])))
    axes.set_ylim(min(changes.min(), 0) - 0.2 * reach, max(changes.max(), 0) + 0.2 * reach)
    return _png(figure)


def response_plot(response: dict[str, Any]) -> bytes:
    figure, axes = _chart("frequency (Hz)", "gain (dB)")
    hz, gains = np.array(response["hz"]), np.array(response["gain_db"])
    ends = [end for limit in response["limits"] for end in limit[2:] if end is not None]
    bottom, top = max(min(gains.min(), *ends), min(ends) - 30) - 5, max(gains.max(), *ends) + 5
    for low, high, least, most in response["limits"]:
        least, most, low = bottom if least is None else least, top if most is None else most, max(low, hz[0])
        if low < high:
            axes.fill_between([low, high], least, most, color=GOOD, alpha=0.3, linewidth=0.8)
        else:
            axes.plot([low, low], [least, most], color=GOOD, marker="_", markersize=8)
    axes.semilogx(hz, gains.T, color=COLOURS["processed"], linewidth=1.2)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(ylim=(bottom, top), xlim=(hz[0], hz[-1]))
    return _png(figure)


def change_plot(changes: Sequence[float], label: str, higher_is_better: bool) -> bytes:
    """Each file's change against its golden, the worst first."""
    ordered = np.array(sorted(changes, reverse=not higher_is_better))
    figure, axes = _chart("files, worst first", label)
    worse, edges = ordered < 0 if higher_is_better else ordered > 0, np.arange(len(ordered) + 1) + 0.5
    for chosen, colour in ((worse, MARK), (~worse, GOOD)):
        axes.stairs(ordered * chosen, edges, fill=True, color=colour)
    axes.axhline(ordered.mean(), color=INK, linestyle="--", linewidth=0.8, label=f"mean {ordered.mean():+.3g}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return _png(figure)
