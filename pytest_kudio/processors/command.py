"""A program that pipes raw PCM, as the `make` of a processor."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import wording
from ..dsp.arrays import Array, Floats
from ..errors import AudioError
from .parameters import Parameters, Range

# These are ffmpeg's names for the formats, with numpy's types.
PIPED_TYPES = {"f32le": "<f4", "f64le": "<f8", "s16le": "<i2", "s32le": "<i4"}
PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")
QUOTED_CHARACTERS = 300  # This much of the end of a failed program's standard error is shown.


class Command:
    def __init__(
        self, arguments: Sequence[str | os.PathLike[str]], format: str, channels: int, parameters: Parameters
    ) -> None:
        if isinstance(arguments, str | bytes) or not isinstance(arguments, Sequence) or not arguments:
            raise TypeError(f"a command is a list of arguments, which runs with no shell, not {arguments!r}")
        if format not in PIPED_TYPES:
            raise ValueError(wording.unknown("format", format, PIPED_TYPES))
        program, *self._arguments = map(str, arguments)
        if not (found := shutil.which(program)):
            raise FileNotFoundError(f"the program {program!r} is not found, or is not executable: check its path")
        self._program, self._type, self._channels = os.path.abspath(found), np.dtype(PIPED_TYPES[format]), channels
        # A command has no defaults of its own.
        self._defaults = {
            name: values.at(0.5) if isinstance(values, Range) else values.extremes[0]
            for name, values in parameters.items()
        }
        used = {name for argument in self._arguments for name in PLACEHOLDER.findall(argument)}
        for name in sorted(used - {"sr", "channels", *parameters}):
            raise ValueError(f"the command has {{{name}}}, which is not among its parameters")
        for name in sorted(parameters.keys() - (used - {"sr", "channels"})):
            raise ValueError(f"the parameter {name!r} needs a {{{name}}} of its own in the command")

    def __call__(self, sr: int, /, **parameters: Any) -> _Run:
        for name in parameters.keys() - self._defaults.keys():
            raise AudioError(f"the command has an {wording.unknown('parameter', name, self._defaults)}")
        values = self._defaults | parameters | {"sr": sr, "channels": self._channels}
        arguments = [PLACEHOLDER.sub(lambda name: _spelt(values[name[1]]), argument) for argument in self._arguments]
        return _Run([self._program, *arguments], self._type, self._channels)


def _spelt(value: Any) -> str:
    """A whole number has no decimal point, since a program may read it as an integer."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


class _Run:
    """Gathers blocks, and runs the program on all of them when it is flushed."""

    def __init__(self, arguments: list[str], sample_type: np.dtype[Any], channels: int) -> None:
        self._arguments, self._type, self._channels = arguments, sample_type, channels
        self._blocks: list[bytes] = []

    def __call__(self, block: Floats) -> None:
        if self._type.kind == "i":
            scale = 2.0 ** (8 * self._type.itemsize - 1)
            block = np.clip(np.round(block * scale), -scale, scale - 1)
        self._blocks.append(block.astype(self._type).tobytes())

    def flush(self) -> Array:
        data, self._blocks = b"".join(self._blocks), []
        done, command = subprocess.run(self._arguments, input=data, capture_output=True), shlex.join(self._arguments)
        if status := done.returncode:
            how = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"ended with status {status}"
            said = " ".join(done.stderr.decode(errors="replace").split())[-QUOTED_CHARACTERS:]
            raise AudioError(f"`{command}` {how}{f': {said}' if said else ''}")
        if not done.stdout or len(done.stdout) % (self._type.itemsize * self._channels):
            raise AudioError(
                f"`{command}` wrote {wording.count(len(done.stdout), 'byte')}: it must write whole frames "
                f"of raw {self._type.name} in {wording.count(self._channels, 'channel')} to its standard output"
            )
        samples = np.frombuffer(done.stdout, self._type)
        return samples if self._channels == 1 else samples.reshape(-1, self._channels)
