"""Finding metrics by name: the built-in records, and those that the hook returns."""

from __future__ import annotations

import importlib.metadata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypeAlias, TypedDict

from .. import wording
from . import bss, dnsmos, energy, hookspec, pesq, spectral, stoi, zimtohrli
from .record import BlockwiseMetric, Metric, Needs
from .wer import WER, Transcribe, wer_by

SCORE_METRICS = ("snr", "si_sdr", "segsnr", "sdi", "stoi", "estoi", "sdr")
MetricLike: TypeAlias = str | Metric


class MetricKeywords(TypedDict, total=False):
    pesq_mode: str
    pesq_scale: str
    pesq_split: bool
    backend: str | None
    resample: bool
    transcribe: Transcribe | None


def _ratio(name: str, function: Callable[..., float], label: str, **options: int) -> BlockwiseMetric:
    return BlockwiseMetric(name, function, "dB", tolerance=0.05, label=label, options=options)


def _distance(name: str, function: Callable[..., float], needs: Needs) -> BlockwiseMetric:
    # Reruns of vocoders and codecs move these by up to 0.09 dB.
    return BlockwiseMetric(
        name, function, "dB", "lower", 0.1, label=name.upper(), needs=needs, most_lossy_tolerance=0.5
    )


def _dnsmos(part: str) -> BlockwiseMetric:
    return dnsmos.DnsmosMetric(
        f"dnsmos_{part}",
        partial(dnsmos.dnsmos, part=part),
        tolerance=dnsmos.DNSMOS_TOLERANCES[part],
        label=f"DNSMOS {part.upper()}",
        options=dnsmos.WHOLE_CLIP,
        package="speechmos",
        needs="nothing",
        sr=dnsmos.DNSMOS_RATE,
        most_lossy_tolerance=0.2,  # Listeners hear a larger change.
    )


BUILTIN = {
    metric.name: metric
    for metric in (
        _ratio("snr", energy.snr, "SNR"),
        _ratio("si_sdr", energy.si_sdr, "SI-SDR"),
        _ratio("segsnr", energy.segmental_snr, "segmental SNR", frame_length=512, hop_length=256),
        BlockwiseMetric("sdi", energy.sdi, direction="lower", label="SDI"),
        BlockwiseMetric("stoi", partial(stoi.stoi, extended=False), label="STOI", needs="spectrum"),
        BlockwiseMetric("estoi", partial(stoi.stoi, extended=True), label="ESTOI", needs="spectrum"),
        _ratio("sdr", bss.sdr, "SDR"),
        pesq.PesqMetric("pesq", pesq.pesq, tolerance=0.01, label="PESQ", package="pesq", needs="spectrum"),
        _distance("lsd", spectral.lsd, "spectrum"),
        _distance("mcd", spectral.mcd, "content"),
        BlockwiseMetric(
            "zimtohrli",
            zimtohrli.zimtohrli,
            tolerance=zimtohrli.ZIMTOHRLI_TOLERANCE,
            label="Zimtohrli",
            package="zimtohrli",
            needs="spectrum",
            sr=zimtohrli.ZIMTOHRLI_RATE,
        ),
        *map(_dnsmos, dnsmos.DNSMOS_PARTS),
        WER,
    )
}
_REFERENCE = {
    "stoi": replace(BUILTIN["stoi"], function=partial(stoi.reference_stoi, extended=False), package="pystoi"),
    "estoi": replace(BUILTIN["estoi"], function=partial(stoi.reference_stoi, extended=True), package="pystoi"),
    "sdr": replace(BUILTIN["sdr"], function=bss.reference_sdr, package="mir_eval"),
    **{name: replace(metric, options={}) for name, metric in BUILTIN.items() if metric.package == "speechmos"},
}


def resolve(
    metrics: MetricLike | Iterable[MetricLike],
    *,
    pesq_mode: str = "auto",
    pesq_scale: str = "lqo",
    pesq_split: bool = False,
    backend: str | None = None,
    resample: bool = False,
    transcribe: Transcribe | None = None,
) -> list[Metric]:
    """Records for names, with their options applied."""
    pesq_options = pesq.checked_options(pesq_mode, pesq_scale, pesq_split)
    is_reference_asked = backend == "reference"
    backend = backend or (hookspec.runs[-1].backend if hookspec.runs else "builtin")
    if backend not in hookspec.BACKENDS:
        raise ValueError(wording.unknown("backend", backend, hookspec.BACKENDS))
    known: dict[str, Metric] = {**BUILTIN, **(_REFERENCE if backend == "reference" else {})}
    known["pesq"] = replace(BUILTIN["pesq"], options=pesq_options, sr=16000 if resample else None)
    known["wer"] = wer_by(transcribe)
    wanted = [metrics] if isinstance(metrics, (str, Metric)) else list(metrics)
    if not all(isinstance(metric, (str, Metric)) for metric in wanted):
        raise TypeError(f"metrics are names or Metric records, not {metrics!r}")
    if hookspec.runs or any(isinstance(metric, str) and metric not in known for metric in wanted):
        known |= _from_hook()
    records: dict[str, Metric] = {}
    for metric in wanted:
        if metric == energy.SUPPRESSION.name and metric not in known:
            raise ValueError("evaluate() scores each clip with a silent reference by suppression unasked: leave it out")
        if isinstance(metric, str) and metric not in known:
            raise ValueError(wording.unknown("metric", metric, known))
        record = known[metric] if isinstance(metric, str) else metric
        if records.setdefault(record.name, record) != record:
            raise ValueError(f"two different metrics are named {record.name!r}: rename one")
    if "pesq" not in records and (pesq_mode, pesq_scale, pesq_split) != ("auto", "lqo", False):
        raise ValueError("pesq_mode, pesq_scale and pesq_split apply only to PESQ: add 'pesq' to the metrics")
    if transcribe is not None and records.get("wer") is not known["wer"]:
        raise ValueError("transcribe applies only to the word error rate: pass text=, and add 'wer' to any metrics")
    if is_reference_asked and not any(record.package for record in records.values()):
        raise ValueError(f"backend='reference' applies only to {', '.join(_REFERENCE)}: add one, or leave it out")
    if not records:
        raise ValueError(f"no metric was given; choose from {', '.join(known)}")
    return list(records.values())


def for_text(metrics: MetricLike | Iterable[MetricLike]) -> list[MetricLike]:
    """With `wer` added, unless one of them takes the text already."""
    wanted = [metrics] if isinstance(metrics, (str, Metric)) else list(metrics)
    return wanted if wanted and any(own.needs == "text" for own in resolve(wanted)) else [*wanted, "wer"]


def known_names() -> list[str]:
    return [*BUILTIN, *_from_hook()]


def available_metrics() -> list[str]:
    """The names of the metrics that can run here: built-in or from the hook, with their packages installed."""
    return [metric.name for metric in resolve(known_names()) if _can_run(metric)]


def _can_run(metric: Metric) -> bool:
    try:
        metric.load()
    except ImportError:
        return False
    return True


def backend_version(metric: Metric) -> str:
    """`pesq 0.0.4`; empty for our own code and for a package that is not installed."""
    return ", ".join(filter(None, map(_version, metric.packages)))


@cache
def _version(package: str) -> str:
    try:
        return f"{package} {importlib.metadata.version(package)}"
    except importlib.metadata.PackageNotFoundError:
        return ""


def _from_hook() -> dict[str, Metric]:
    found: dict[str, Metric] = {}
    for result in hookspec.runs[-1].call_hook() if hookspec.runs else _from_installed_plugins():
        for metric in result if isinstance(result, Iterable) else [result]:
            if not isinstance(metric, Metric):
                raise TypeError(f"pytest_kudio_metrics must return Metric records, not {metric!r}")
            if metric.name in BUILTIN or metric.name in found:
                raise ValueError(f"pytest_kudio_metrics defines {metric.name!r}, which exists already: rename it")
            found[metric.name] = metric
    return found


def _from_installed_plugins() -> Iterator[Any]:
    """Outside pytest, ask the plugins of the distributions that depend on this one."""
    for entry in importlib.metadata.entry_points(group="pytest11"):
        needs = (entry.dist.requires if entry.dist else None) or []
        if entry.name != "kudio" and any(need.replace("_", "-").startswith("pytest-kudio") for need in needs):
            yield getattr(entry.load(), hookspec.pytest_kudio_metrics.__name__, list)() or []
