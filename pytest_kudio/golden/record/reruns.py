"""`reruns=`: the limits of a `lossy` golden, from other outputs of the same system that are just as good."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any, TypeAlias, TypeVar

from ... import wording
from ...audio.container import Audio, AudioLike
from ...audio.pair import as_audio, require_usable
from ...compare.snapshot import Snapshot
from ...errors import AudioError
from ...findings import Finding
from ...fingerprint.distances import DISTANCES, readings, views_of
from ...glitches.glitch import is_plain
from ..judge.scores import score_limit_name
from ..judge.sound import local_faults
from ..settings import Settings

Output = TypeVar("Output")
RerunsLike: TypeAlias = Sequence[Output] | Callable[[], Output]
Limits: TypeAlias = Mapping[str, float]

CALLS = 8
# A limit is the largest distance among the reruns times 1 + this over the root of their count: about 2 for eight.
HEADROOM = 3.0
# This share of the fixed limit is added, for rounding and for what a system does only once in many runs.
MARGIN_SHARE = 0.2
LIMIT_DIGITS = 3
NEAR_FACTOR = 2.5  # Reruns of the most chaotic systems reach this many times a fixed limit.
# A run is broken if it lies further from the output than the fixed limit plus this many times the usual distance.
BROKEN_TIMES = 2.0
FEWEST_TO_OUTVOTE = 3  # Among fewer reruns, nothing tells which one is odd.
NOT_RECORDED = "the golden has no limits from reruns yet, so the fixed ones hold: --kudio-update-golden records them"
BROKEN_ADVICE = "Limits from these runs would let that through: mend the system, or give only good outputs"
HOW_TO_GIVE = (
    "This lies near the fixed limit. If your system differs that much by itself, pass reruns=, a function that runs it "
    "again or a list of other good outputs, and record the golden again."
)


@dataclass(frozen=True)
class Reruns:
    """What a test gave as `reruns=`. It is run only while goldens are being recorded."""

    given: RerunsLike[Any] | None = None
    is_recording: bool = False
    calls: int = CALLS

    @classmethod
    def of(cls, given: RerunsLike[Any] | None, settings: Settings, is_recording: bool) -> Reruns:
        if given is None:
            return cls()
        if not settings.mode.reruns_differ:
            raise ValueError(f"reruns= sets the limits of mode='lossy', but the mode is {settings.mode.name!r}")
        if not (callable(given) or isinstance(given, (list, tuple))):
            wanted = "a list of outputs, or a function of no arguments that makes one"
            raise TypeError(f"reruns must be {wanted}, not {type(given).__name__}")
        if not callable(given) and not given:
            raise ValueError("reruns is empty: give at least one other output, or leave it out")
        return cls(given, is_recording)

    def outputs(self) -> Iterator[Any]:
        """One at a time, since a function may write each into the same buffer. There are none unless recording."""
        given = self.given if self.is_recording and self.given is not None else ()
        return (given() for _ in range(self.calls)) if callable(given) else iter(given)

    def safe(self, output: Audio) -> Audio:
        """A copy, if the function is going to run: it may write into the buffer of the output."""
        return copy.deepcopy(output) if self.is_recording and callable(self.given) else output

    def limited(self, golden: Snapshot, reruns: Sequence[Snapshot], old: Limits, file: str = "") -> Snapshot:
        """With the limits to store. A run that only proposes an update passes on those of the old golden."""
        if reruns:
            return replace(golden, limits=_limits_from(golden, reruns, file))
        return replace(golden, limits={} if self.given is None else old)

    def remarks(self, limits: Limits) -> tuple[str, ...]:
        return (NOT_RECORDED,) if self.given is not None and not limits else ()


def rerun_audio(rerun: AudioLike, output: Audio) -> Audio:
    """Refuses what could never pass beside the output."""
    audio = as_audio(rerun, output.sr, "a rerun")
    require_usable(audio, "a rerun")
    shapes = [f"{own.frames} samples in {wording.count(own.channels, 'channel')}" for own in (audio, output)]
    if shapes[0] != shapes[1]:
        raise AudioError(f"a rerun has {shapes[0]}, and the output {shapes[1]}: a golden holds its output to one shape")
    if any(own.silent and not given.silent for own, given in zip(audio.tracks, output.tracks, strict=True)):
        raise AudioError("a rerun is silent, and the output is not: give only outputs that are just as good")
    return audio


def _limits_from(golden: Snapshot, reruns: Sequence[Snapshot], file: str) -> Limits:
    """For each distance and score; and for each kind of local fault, how many the system makes by itself."""
    stored, factor = golden.as_stored(), 1 + HEADROOM / len(reruns) ** 0.5
    sizes, faults = [_distances(stored, own) for own in reruns], [_faults(stored, own) for own in reruns]
    if len(reruns) >= FEWEST_TO_OUTVOTE and (problem := _lone_fault(reruns, faults) or _far_run(reruns, sizes)):
        raise AudioError(f"{file and f'for {file}, '}{problem}. {BROKEN_ADVICE}")
    limits = {name: factor * size + MARGIN_SHARE * DISTANCES[name].limit for name, size in _largest(sizes).items()}
    limits["dc"] = factor * max(abs(now - was) for own in reruns for was, now in zip(golden.dc, own.dc, strict=True))
    for name, scores in golden.scores.items():
        pairs = (pair for rerun in reruns for pair in zip(scores, rerun.scores.get(name, ()), strict=False))
        moves = (abs(now - before) for before, now in pairs if before is not None and now is not None)
        limits[score_limit_name(name)] = factor * max(moves, default=0)
    rounded = {name: float(f"{limit:.{LIMIT_DIGITS}g}") for name, limit in limits.items() if limit}
    return rounded | _largest(faults)


def _distances(golden: Snapshot, rerun: Snapshot) -> Limits:
    return _largest({own.name: own.size} for own in readings(views_of(golden.fingerprints, rerun.fingerprints)))


def _faults(golden: Snapshot, rerun: Snapshot) -> Limits:
    return Counter(finding.kind for finding in local_faults(golden, rerun))


def _largest(tables: Iterable[Limits]) -> dict[str, float]:
    largest: dict[str, float] = {}
    for table in tables:
        largest |= {name: max(size, largest.get(name, 0)) for name, size in table.items()}
    return largest


def _far_run(reruns: Sequence[Snapshot], sizes: Sequence[Limits]) -> str | None:
    """Which run is unlike all the others, if one is. It may be the output itself."""
    for name, largest in _largest(sizes).items():
        distance, own = DISTANCES[name], [table[name] for table in sizes]
        if largest > distance.limit + BROKEN_TIMES * median(own):
            return (
                f"rerun {own.index(largest) + 1} is unlike the others: {distance.title} is {largest:.3g} "
                f"{distance.unit} from the output's, and usually {median(own):.3g}"
            )
    usual = {name: median(table[name] for table in sizes) for name in sizes[0]}
    far = [name for name in usual if usual[name] > DISTANCES[name].limit]
    among = [_distances(reruns[0], other) for other in reruns[1:]] if far else []
    for name in far:
        distance, apart = DISTANCES[name], median(table[name] for table in among)
        if usual[name] > distance.limit + BROKEN_TIMES * apart:
            return (
                f"the output is unlike its reruns: {distance.title} is {usual[name]:.3g} {distance.unit} from theirs, "
                f"which lie {apart:.3g} apart"
            )
    return None


def _lone_fault(reruns: Sequence[Snapshot], faults: Sequence[Limits]) -> str | None:
    """A glitch of a kind that only one rerun has. A mere dip of the level is none, since codecs have those."""
    for number, (rerun, own) in enumerate(zip(reruns, faults, strict=True), 1):
        plain = {glitch.kind for channel in rerun.fingerprints for glitch in channel.glitches if is_plain(glitch)}
        for kind in sorted(plain.intersection(own)):
            if sum(kind in table for table in faults) == 1:
                return f"rerun {number} is unlike the others: it alone has a new {kind.replace('_', ' ')} fault"
    return None


def need_new_limits(old: Snapshot, reruns: Sequence[Snapshot]) -> bool:
    """Whether a golden that passes has no limits for these reruns. Otherwise an update leaves it alone.

    This measures them against the old golden, which later runs must pass. New limits belong to the new output.
    """
    if not old.limits or old.lacks_fingerprint:
        return bool(reruns)
    tables = (measure(old, rerun) for rerun in reruns for measure in (_distances, _faults))
    return any(size > old.limits.get(name, 0) for table in tables for name, size in table.items())


def described(limits: Iterable[Limits]) -> str:
    """Of a corpus's files, the widest."""
    if not (widest := _largest(limits)):
        return "with the fixed limits"
    parts = (f"{name} {limit:g} {DISTANCES[name].unit if name in DISTANCES else ''}" for name, limit in widest.items())
    return f"limits from reruns: {', '.join(part.rstrip() for part in parts)}"


def advice(findings: Iterable[Finding]) -> tuple[str, ...]:
    """For a failure whose distances all lie near their fixed limits."""
    values = [finding.value for finding in findings if finding.kind == "distance"]
    is_near = all(size < NEAR_FACTOR * limit and not is_from_reruns for size, limit, is_from_reruns in values)
    return (HOW_TO_GIVE,) if values and is_near else ()
