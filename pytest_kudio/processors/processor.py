"""`Processor`: an effect that can be made afresh at any rate and setting."""

from __future__ import annotations

import copy
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ..audio.container import Audio, needed_rate, to_numpy
from ..dsp.arrays import Array, Floats
from ..errors import AudioError, DependencyError
from ..keywords import checked_count
from .command import Command
from .parameters import Parameters, ParametersLike, Setting, checked_parameters
from .plugins import Host, Hosted

Make: TypeAlias = Callable[..., Callable[[Any], Any]]

RATES = (8000, 22050, 44100, 48000, 96000, 192000)
MOST_CHANNELS = 64  # A wider output has its axes swapped.
HOW_TO_MAKE = ". For a function of the samples and the rate, pass Processor(lambda sr: lambda block: f(block, sr))"


class Processor:
    """`make(sr, **parameters)` returns a fresh function of one block, shaped (frames,) or (frames, channels).

    That function may have the methods `reset()`, `flush()` and `set(**parameters)`. `channels` counts the inputs.
    `parameters` maps a name to `(low, high)` or to a list of choices, and `rates` are those that it has to work at.
    """

    def __init__(
        self,
        make: Make,
        *,
        channels: int = 1,
        parameters: ParametersLike | None = None,
        rates: Iterable[float] | None = None,
    ) -> None:
        if not callable(make):
            raise TypeError(f"make is a function of the rate that returns a function of one block, not {make!r}")
        if not isinstance(rates, Iterable | None):
            raise TypeError(f"rates is a list of sample rates, not {rates!r}")
        self.make = make
        self.rates = tuple(sorted({_rate(sr) for sr in (RATES if rates is None else rates)}))
        if not self.rates:
            raise ValueError("rates is empty: name at least one sample rate")
        self.defaults: Setting = {}
        self._channels, self._parameters = checked_count(channels, "channels", 1), checked_parameters(parameters)

    @classmethod
    def from_plugin(
        cls,
        plugin: str | os.PathLike[str] | Any,
        *,
        channels: int | None = None,
        parameters: ParametersLike | None = None,
        rates: Iterable[float] | None = None,
    ) -> Processor:
        """A pedalboard object, or the path of a VST3 or an Audio Unit. `parameters` replaces those that it declares."""
        host = Host(plugin, channels, parameters)
        return cls(host, channels=1 if channels is None else channels, parameters=parameters, rates=rates)

    @classmethod
    def from_command(
        cls,
        arguments: Sequence[str | os.PathLike[str]],
        *,
        format: str = "f32le",
        channels: int = 1,
        parameters: ParametersLike | None = None,
        rates: Iterable[float] | None = None,
    ) -> Processor:
        """A program that pipes raw PCM. `{sr}`, `{channels}` and each parameter's `{name}` are filled in."""
        command = Command(arguments, format, checked_count(channels, "channels", 1), checked_parameters(parameters))
        return cls(command, channels=channels, parameters=parameters, rates=rates)

    # A plugin file is asked only on first use, so that `assert_robust` can load it in another process.

    @cached_property
    def channels(self) -> int:
        return self.make.channels if isinstance(self.make, Host) else self._channels

    @cached_property
    def parameters(self) -> Parameters:
        return checked_parameters(self.make.parameters) if isinstance(self.make, Host) else self._parameters

    def at(self, /, **parameters: Any) -> Processor:
        """The same processor with other defaults."""
        turned = copy.copy(self)
        turned.defaults = self.defaults | parameters
        return turned

    def start(self, sr: float) -> Instance:
        """A fresh instance."""
        rate = _rate(sr)
        arguments = ", ".join([str(rate), *(f"{name}={value!r}" for name, value in self.defaults.items())])
        with _blaming(f"make({arguments})", after_type_error=HOW_TO_MAKE):
            function = self.make(rate, **self.defaults)
        if not callable(function):
            found = type(function).__name__
            raise AudioError(f"make({arguments}) must return a function of one block, not {found}{HOW_TO_MAKE}")
        return Instance(function, rate, self.channels)

    def run(self, samples: Any, sr: float) -> Floats:
        """A fresh instance's whole output, as (frames,) or (frames, channels). Mono goes to every input."""
        output = self.start(sr).render(Audio(samples, sr).samples)
        return output[:, 0] if output.shape[1] == 1 else output


class Instance:
    """One running function of blocks. Whatever it raises, and an output of the wrong shape, is an `AudioError`."""

    def __init__(self, function: Any, sr: int, channels: int) -> None:
        self.function, self.sr, self.channels = function, sr, channels
        self._outputs: list[Floats] = []

    def has(self, method: str) -> bool:
        return callable(getattr(self.function, method, None))

    def call(self, method: str, /, **keywords: Any) -> Any:
        with _blaming(f"{method}({', '.join(f'{name}={value!r}' for name, value in keywords.items())})"):
            return getattr(self.function, method)(**keywords)

    def shaped(self, samples: Floats) -> Floats:
        """In the layout of its blocks, with mono on every input."""
        frames = samples.reshape(len(samples), -1)
        if frames.shape[1] not in (1, self.channels):
            raise ValueError(f"the audio has {frames.shape[1]} channels, and the processor takes {self.channels}")
        return frames[:, 0] if self.channels == 1 else np.broadcast_to(frames, (len(frames), self.channels))

    def feed(self, samples: Floats, sizes: Sequence[int] = ()) -> None:
        """In blocks that cycle through `sizes`, or else in one."""
        frames, start, cycle = self.shaped(samples), 0, itertools.cycle(sizes or [len(samples)])
        while start < len(frames):
            block = np.array(frames[start : (start := start + next(cycle))], order="C")  # It may work in place.
            with _blaming("the processor"):
                output = self.function(block)
            if output is None and not self.has("flush"):
                raise AudioError("the processor returned None: it must return its output")
            self._keep(output, block.shape)

    def take(self) -> Floats:
        """All that came out since it was last taken, as (frames, channels)."""
        outputs, self._outputs = self._outputs, []
        return np.concatenate(outputs or [np.zeros((0, 1))])

    def finish(self) -> Floats:
        """The same after a flush."""
        if self.has("flush"):
            self._keep(self.call("flush"), ())
        if not self._outputs:
            raise AudioError("the processor returned no samples")
        return self.take()

    def play(self, samples: Floats, sizes: Sequence[int] = ()) -> Floats:
        self.feed(samples, sizes)
        return self.finish()

    def render(self, samples: Floats) -> Floats:
        """One whole signal. pedalboard has a call of its own for that, and its pitch shifter works only there."""
        if isinstance(self.function, Hosted):
            self.function.is_whole = True
        return self.play(samples)

    def _keep(self, returned: Any, given: tuple[int, ...]) -> None:
        try:
            output = np.zeros(0) if returned is None else to_numpy(returned)
        except TypeError as error:
            raise AudioError(f"the processor's output is no audio: {error}") from None
        if not output.size:
            return
        if not self._fits(output, given):
            call = f"for a block of shape {given}" if given else "from flush()"
            raise AudioError(
                f"the processor returned shape {output.shape} {call}: "
                "it must return (frames,) or (frames, channels), with the same channels each time"
            )
        samples = output.astype(float) if output.dtype.kind == "f" else Audio(output, None, time_axis=0).samples
        self._outputs.append(samples.reshape(len(samples), -1))

    def _fits(self, output: Array, given: tuple[int, ...]) -> bool:
        if output.ndim not in (1, 2):
            return False
        channels = output.size // len(output)
        if len(given) == 2 and output.shape == (given[0] * given[1],):  # The channels are still interleaved.
            return False
        return channels == self._outputs[0].shape[1] if self._outputs else channels <= MOST_CHANNELS


def checked_processor(processor: object, function: str) -> Processor:
    if not isinstance(processor, Processor):
        raise TypeError(
            f"{function} takes a Processor, not {type(processor).__name__}: "
            "pass Processor(make), Processor.from_plugin(plugin) or Processor.from_command(arguments)"
        )
    return processor


def _rate(sr: object) -> int:
    return needed_rate(sr, "a processor")


@contextmanager
def _blaming(what: str, after_type_error: str = "") -> Iterator[None]:
    try:
        yield
    except (AudioError, DependencyError):
        raise
    except Exception as error:
        remedy = after_type_error if isinstance(error, TypeError) else ""
        raise AudioError(f"{what} raised {type(error).__name__}: {error}{remedy}") from error
