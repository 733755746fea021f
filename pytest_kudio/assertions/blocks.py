"""`assert_block_invariant`: streaming must give what one call gives."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .. import wording
from ..audio.container import Audio, AudioLike, is_file, needed_rate, stacked, to_numpy
from ..audio.pair import Pair, as_audio, require_usable
from ..errors import AudioError
from ..keywords import checked_count
from ..measure.probe import Runnable
from ..verdict import Verdict, conclude, judged, passed
from .null import FLOAT_ATOL, SampleTolerance, describe_difference, mismatch

__tracebackhide__ = True

BlockFunction: TypeAlias = Callable[..., Any]
Sizes: TypeAlias = float | Sequence[float]

# The largest comes first, as a host announces it: JUCE-based processors reset when a block outgrows all before.
VARYING_SIZES = (1000, 1, 3, 256, 17, 64, 2, 511, 100)
BLOCK_SIZES: tuple[Sizes, ...] = (512, 441, 64, 37, 1, VARYING_SIZES)
MOST_BLOCKS = 4096  # A default size is used for this many blocks, and larger ones for the rest of a long clip.


def assert_block_invariant(
    make_processor: Callable[[], BlockFunction] | Runnable,
    audio: AudioLike,
    sr: float | None = None,
    *,
    block_sizes: Iterable[Sizes] = BLOCK_SIZES,
    latency: float = 0,
    flush: Callable[[Any], Any] | None = None,
    atol: float | None = None,
    rtol: float = 0,
    steps: float | None = None,
) -> None:
    """A fresh `make_processor()`, called block by block, gives what one call gives.

    Blocks have the input's own type and layout. A size is a number, or a sequence to cycle through.
    `flush(processor)` returns what is still held at the end; by default, its `flush` method does.
    `latency` is by how many samples the stream may be late, or short at the end.
    """
    tolerance = SampleTolerance(atol, rtol, steps)
    plans, most_late = _plans(block_sizes), checked_count(latency, "latency")
    if flush is not None and not callable(flush):
        raise TypeError(f"flush is a function of the processor that returns what it still holds, not {flush!r}")

    def judge() -> Verdict:
        source = as_audio(audio, sr)
        require_usable(source, "the input")
        samples = stacked(source.tracks) if isinstance(audio, Audio) or is_file(audio) else audio
        samples = samples if hasattr(samples, "shape") else np.asarray(samples)
        if callable(make_processor):
            stream = _Stream(make_processor, samples, source, flush)
        else:
            stream = _stream_of(make_processor, source, flush)
        whole = stream.run([source.frames])
        require_usable(whole, "the output of one call")
        if all(track.silent for track in whole.tracks):
            raise AudioError(
                "the output of one call is silent, which proves nothing: pass an input that makes it sound"
            )
        peak = max(track.peak for track in whole.tracks)
        # The null test's own default would let anything pass on a quiet signal.
        allowed = tolerance.absolute(Pair(whole, whole), min(FLOAT_ATOL, 10 * FLOAT_ATOL * peak))
        tried = [plan for plan in plans if plan[0] < source.frames]
        if not tried:
            raise ValueError(f"no block size is below the input's {source.frames} samples, so nothing could fail")
        failures = {}
        for plan in tried:
            output = stream.run(_sizes(plan, source, MOST_BLOCKS if block_sizes is BLOCK_SIZES else None), _named(plan))
            if problem := _difference(whole, output, most_late, allowed, rtol):
                failures[_named(plan)] = problem, output
        if not failures:
            return passed(f"the same in blocks of {wording.listed([_named(plan) for plan in tried], 8)}")
        name, (problem, output) = next(iter(failures.items()))
        verdict = mismatch(f"at block size {name}, the output differs from one call's: {problem}", Pair(whole, output))
        if _difference(whole, stream.run([source.frames]), 0, allowed, rtol):
            return verdict.noting("Two whole calls differ too: make_processor must return a fresh, seeded processor.")
        held_back = "If it holds samples back, pass flush= or latency=." if output.frames != whole.frames else ""
        return verdict.noting(f"It fails at block size {wording.listed(list(failures), 8)}. {held_back}".strip())

    conclude("assert_block_invariant", judged(judge))


def _plans(block_sizes: Iterable[Sizes]) -> list[tuple[int, ...]]:
    """Each entry as the sizes to cycle through."""
    entries = [np.atleast_1d(entry).tolist() for entry in block_sizes] if isinstance(block_sizes, Iterable) else []
    if not entries or not all(entries):
        raise ValueError(f"block_sizes holds positive numbers of samples, or sequences of them, not {block_sizes!r}")
    return [tuple(checked_count(size, "each of block_sizes", 1) for size in entry) for entry in entries]


@dataclass(frozen=True)
class _Stream:
    make_processor: Callable[[], BlockFunction]
    samples: Any
    source: Audio
    flush: Callable[[Any], Any] | None

    def run(self, sizes: Iterable[int], name: str | None = None) -> Audio:
        process = self.make_processor()
        if not callable(process):
            raise TypeError(f"make_processor() must return a function of one block, not {type(process).__name__}")
        shape = list(self.samples.shape)
        axis, outputs, start = shape.index(self.source.frames), [], 0
        for size in sizes:
            block = self.samples[(slice(None),) * axis + (slice(start, start + size),)]
            # Blocks are copied both ways, since a processor may work in place or reuse its output buffer.
            try:
                outputs.append(_copied(process(block.clone() if hasattr(block, "clone") else block.copy())))
            except Exception as error:
                if name is None:
                    raise
                raise AudioError(
                    f"at block size {name}, the block at sample {self.source.origin + start} raised {error!r}, "
                    "and one call did not"
                ) from error
            if (start := start + size) >= self.source.frames:
                break
        if self.flush or hasattr(process, "flush"):
            outputs.append(_copied(self.flush(process) if self.flush else process.flush()))  # type: ignore[attr-defined]
        parts = [output for output in outputs if output.size] or [np.zeros(0)]
        # An output with fewer or more axes than the input has time last, unless the input had it first.
        time_axis = axis if parts[0].ndim == len(shape) > 1 else 0 if len(shape) > 1 and axis == 0 else -1
        if len(shape) == 1 and parts[0].ndim > 1:
            time_axis = int(np.argmax(parts[0].shape))
        try:
            joined = Audio(np.concatenate(parts, axis=time_axis), self.source.sr, time_axis=time_axis)
        except ValueError:
            shapes = wording.listed(sorted({str(part.shape) for part in parts}), 3)
            raise AudioError(
                f"at block size {name}, the outputs do not keep one layout: their shapes are {shapes}"
            ) from None
        joined.origin = self.source.origin
        return joined


def _stream_of(processor: Runnable, source: Audio, flush: Callable[[Any], Any] | None) -> _Stream:
    """A `Processor` gets blocks in its own type and layout, whatever the input's are."""
    if not isinstance(processor, Runnable):
        raise TypeError(f"make_processor must be a function or a Processor, not {type(processor).__name__}")
    rate = needed_rate(source.sr, "a Processor")
    samples = processor.start(rate).shaped(source.samples)
    return _Stream(lambda: processor.start(rate).function, samples, Audio(samples, rate, time_axis=0), flush)


def _copied(output: Any) -> Any:
    return np.zeros(0) if output is None else np.array(to_numpy(output), ndmin=1)


def _named(plan: tuple[int, ...]) -> str:
    return str(plan[0]) if len(plan) == 1 else f"varying {plan}"


def _sizes(plan: tuple[int, ...], source: Audio, most: int | None) -> Iterator[int]:
    cycle = itertools.cycle(plan)
    if most is not None and source.frames > most * sum(plan) / len(plan):
        # The small blocks go where the input is loudest, since silence would show nothing.
        large = itertools.repeat(most // 2)
        loudest = int(np.argmax(source.tracks[0].cell_energies(most // 2)))
        return itertools.chain(itertools.islice(large, max(loudest - 1, 1)), itertools.islice(cycle, most), large)
    # A first block of (2, 1) or (2, 2) does not show which axis is time, so a longer one leads.
    return itertools.chain([source.channels + 1] * (plan[0] <= source.channels > 1), cycle)


def _difference(whole: Audio, output: Audio, latency: int, atol: float, rtol: float) -> str | None:
    Pair(whole, output).usable()
    problems = []
    for late in dict.fromkeys((latency, 0)):
        shared = min(whole.frames, output.frames - late)
        problem = describe_difference(Pair(whole.cut(0, shared), output.cut(late, late + shared)), atol, rtol)
        if not problem and (shared <= 0 or abs(output.frames - late - whole.frames) > latency):
            problem = f"it has {output.frames} samples, and one call gives {whole.frames}"
        problems.append(problem)
    return problems[0] if all(problems) else None
