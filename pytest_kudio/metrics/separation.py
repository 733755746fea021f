"""Scale-invariant separation scores (Le Roux et al., "SDR - half-baked or well done?", ICASSP 2019)."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np

from .. import wording
from ..audio.container import Audio, AudioLike, to_numpy
from ..audio.pair import as_audio, describe_silence, require_usable
from ..audio.track import Track
from ..dsp.arrays import TINY, Floats
from ..errors import AudioError, UnmeasurableWarning
from .bss import FEWEST_BSS_SAMPLES, mir_eval_sources
from .record import decibels

Sources: TypeAlias = Sequence[AudioLike] | Any

MAX_SOURCES = 64  # A larger count means that time is on the wrong axis.
DEPENDENT_SHARE = 1e-6  # A reference is a mix of the others if they explain all but this share of its norm.
_decibels = np.vectorize(decibels, otypes=[float])


@dataclass(frozen=True)
class SeparationScores:
    """In dB, in the references' order: (sources,) for mono, and else (sources, channels).

    `permutation[j]` is the index of reference j's estimate. `si_sdri` needs the mixture, and BSS
    Eval's `sdr`, `sir` and `sar` need `bss_eval=True`. Each can also be read as `scores["si_sdr"]`.
    """

    permutation: tuple[int, ...]
    si_sdr: Floats
    si_sir: Floats
    si_sar: Floats
    si_sdri: Floats | None = None
    sdr: Floats | None = None
    sir: Floats | None = None
    sar: Floats | None = None

    def __getitem__(self, name: str) -> Any:
        return {field.name: getattr(self, field.name) for field in fields(self)}[name]


def separation_scores(
    references: Sources,
    estimates: Sources,
    *,
    mixture: AudioLike | None = None,
    permute: bool = True,
    scaling: bool = True,
    bss_eval: bool = False,
) -> SeparationScores:
    """Scores of (sources, time) or (sources, channels, time) arrays, or of lists of audio, as given.

    One permutation serves all channels. With `scaling` off, a wrong gain counts as error.
    """
    sides = as_sources(references, estimates, mixture, None)
    lengths = {audio.frames for side in sides for audio in side}
    if len(lengths) > 1:
        raise AudioError(f"the sources differ in length ({min(lengths)} to {max(lengths)} samples): trim them to one")
    first, second, mixed = (block(side, 0, min(lengths)) for side in sides)
    order = best_permutation(first, second)[0] if permute else tuple(range(len(first)))
    scores, problems = score_sources(first, second, mixed, order, scaling, bss_eval)
    for problem in problems:
        warnings.warn(problem, UnmeasurableWarning, stacklevel=2)
    return scores


def as_sources(
    references: Sources, estimates: Sources, mixture: AudioLike | None, sr: float | None
) -> list[list[Audio]]:
    """References, estimates, and the mixture in a list of its own, all at one rate and channel count."""
    sides = {
        "reference": _split(references),
        "estimate": _split(estimates),
        "mixture": [] if mixture is None else [as_audio(mixture)],
    }
    if len(sides["reference"]) != len(sides["estimate"]) or not sides["reference"]:
        raise AudioError(
            f"there are {len(sides['reference'])} references and {len(sides['estimate'])} estimates: pass as many"
        )
    rate = sr or next((audio.sr for side in sides.values() for audio in side if audio.sr), None)
    for role, side in sides.items():
        for index, audio in enumerate(side):
            name = "the mixture" if role == "mixture" else f"{role} {index}"
            side[index] = as_audio(audio, rate, name)
            require_usable(audio, name)
            if audio.channels != sides["reference"][0].channels:
                raise AudioError(
                    f"{name} has {wording.count(audio.channels, 'channel')}, unlike reference 0: pass the same ones"
                )
            if role != "estimate" and all(track.silent for track in audio.tracks):
                raise AudioError(
                    f"{name} is silent, so it has no score: leave it out, and use assert_silent on its estimate"
                )
    return list(sides.values())


def _split(sources: Sources) -> list[Audio]:
    if isinstance(sources, (list, tuple)):
        return [as_audio(source) for source in sources]
    array = to_numpy(sources)
    if array.ndim not in (2, 3) or max(array.shape[:-1]) > min(MAX_SOURCES, array.shape[-1]):
        raise ValueError(
            f"sources are (sources, time), (sources, channels, time) or a list of audio, not of shape {array.shape}"
        )
    return [Audio(source, None, time_axis=-1) for source in array]


def block(side: Sequence[Audio], start: int, stop: int) -> Floats:
    """(sources, channels, time), exactly zero where a channel is silent."""
    parts = [[track.cut(start, stop) for track in audio.tracks] for audio in side]
    return np.array([[np.zeros(len(t)) if t.silent else t.read() for t in tracks] for tracks in parts])


def _centred(sources: Floats) -> Floats:
    return sources - sources.mean(axis=-1, keepdims=True)


def best_permutation(references: Floats, estimates: Floats) -> tuple[tuple[int, ...], float]:
    """The order of the estimates that gives the highest mean SI-SDR, and that mean."""
    from scipy.optimize import linear_sum_assignment

    first, second = (
        side / np.maximum(np.linalg.norm(side, axis=-1, keepdims=True), TINY)
        for side in map(_centred, (references, estimates))
    )
    shares = (first.swapaxes(0, 1) @ second.transpose(1, 2, 0)) ** 2
    sounding = np.abs(references).max(axis=-1).T[..., None] > 0
    pairwise = (_decibels(shares, 1 - shares) * sounding).sum(axis=0) / np.maximum(sounding.sum(axis=0), 1)
    rows, order = linear_sum_assignment(pairwise, maximize=True)
    return tuple(order.tolist()), float(pairwise[rows, order].mean())


def score_sources(
    references: Floats,
    estimates: Floats,
    mixture: Floats,
    order: tuple[int, ...],
    scaling: bool,
    bss_eval: bool,
) -> tuple[SeparationScores, list[str]]:
    """The scores, and the reason for each NaN that is not a channel silent on both sides."""
    estimates, (count, channels, frames) = estimates[list(order)], references.shape
    names = ["si_sdr", "si_sir", "si_sar"] + ["si_sdri"] * len(mixture) + ["sdr", "sir", "sar"] * bss_eval
    scores, problems = {name: np.full((count, channels), np.nan) for name in names}, []
    if bss_eval and frames < (fewest := FEWEST_BSS_SAMPLES * count):
        raise AudioError(f"the clip is too short for BSS Eval ({frames} samples): pass at least {fewest}")
    for channel in range(channels):
        where = wording.on_channel(channel, channels)
        live = np.flatnonzero(references[:, channel].any(axis=-1))
        heard = []
        for source in range(count):
            beside = references[source, channel] if source in live else max(estimates[source], key=np.var)
            silence = describe_silence(Track(beside), Track(estimates[source, channel]))
            if source in live and silence:
                problems.append(f"estimate {order[source]} is silent{where}, so source {source} cannot be scored")
            elif source not in live and not silence:
                problems.append(f"reference {source} is silent{where}, but its estimate has sound there")
            elif source in live:
                heard.append(source)
        if not heard:
            continue
        basis, wanted = _basis(references[live, channel], live, where), references[heard, channel]
        found = _ratios(wanted, estimates[heard, channel], basis, scaling)
        if len(mixture):
            found.append(found[0] - _ratios(wanted, mixture[0, channel][None], basis, scaling)[0])
        if bss_eval:
            # mir_eval takes no silent estimate, so a stand-in keeps that source among the interferers.
            whole = np.where(np.isin(live, heard)[:, None], estimates[live, channel], references[live, channel])
            found += [values[np.isin(live, heard)] for values in mir_eval_sources(references[live, channel], whole)]
        for name, values in zip(names, found, strict=True):
            scores[name][heard, channel] = values
    shaped = {name: values[:, 0] if channels == 1 else values for name, values in scores.items()}
    return SeparationScores(order, **shaped), problems


def _basis(references: Floats, indices: Any, where: str) -> Floats:
    """Orthonormal columns that span the references."""
    references = _centred(references)
    basis, triangle = np.linalg.qr((references / np.linalg.norm(references, axis=-1, keepdims=True)).T)
    for position, own in enumerate(np.abs(np.diag(triangle))):
        if own < DEPENDENT_SHARE:
            raise AudioError(
                f"the references are linearly dependent{where}: reference {indices[position]} is a mix of those "
                "before it, so interference has no meaning. Leave out the copy or the mixture"
            )
    return basis


def _ratios(references: Floats, estimates: Floats, basis: Floats, scaling: bool) -> list[Floats]:
    references, estimates = _centred(references), _centred(estimates)
    gains = (references * estimates).sum(axis=-1) / (references**2).sum(axis=-1) if scaling else np.ones(1)
    target = gains[:, None] * references
    residual = estimates - target
    interference = residual @ basis @ basis.T
    return [
        _decibels((target**2).sum(axis=-1), (part**2).sum(axis=-1))
        for part in (residual, interference, residual - interference)
    ]
