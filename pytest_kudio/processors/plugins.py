"""pedalboard's effects, and the VST3 and Audio Unit files that it hosts, as the `make` of a processor."""

from __future__ import annotations

import os
import re
import weakref
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from .. import wording
from ..dsp.arrays import Array, Floats
from ..errors import AudioError, require
from .float_mode import keeping_subnormals
from .parameters import ParametersLike

PLUGIN_SUFFIXES = (".vst3", ".component", ".appex")  # The last two are Audio Units.
HOST_BLOCK = 512  # A plugin gets blocks of at most this many frames, as in a typical host.
MOST_LATENCY_SECONDS = 4
MOST_CHOICES = 32  # A plugin's parameter with more steps than this counts as continuous.
# A program would overwrite the other parameters, and MIDI controllers are listed by the thousand.
HOST_VALUES = re.compile(r"(Current )?Program$|MIDI (CC|Ch)")

_SHARE, _HZ, _DB, _Q = (0, 1), (20, 20000), (-24, 24), (0.1, 10)
# pedalboard's own effects declare no ranges. These are the usual ones of such knobs, within what it accepts.
KNOBS: dict[str, Any] = {
    **dict.fromkeys(("mix", "depth", "resonance", "room_size", "damping", "wet_level", "dry_level", "width"), _SHARE),
    **dict.fromkeys(("cutoff_frequency_hz", "cutoff_hz", "centre_frequency_hz"), _HZ),
    "attack_ms": (0.1, 100),
    "bit_depth": (2, 24),
    "centre_delay_ms": (1, 30),
    "delay_seconds": (0, 1),
    "drive": (1, 10),
    "drive_db": (0, 40),
    "feedback": (0, 0.9),
    "gain_db": _DB,
    "q": _Q,
    "rate_hz": (0.1, 10),
    "ratio": (1, 20),
    "release_ms": (10, 1000),
    "semitones": (-12, 12),
    "threshold_db": (-60, 0),
}


class Host:
    """Makes a fresh copy of a plugin for each call.

    A plugin file that the user has loaded cannot be copied. That object is reset instead, and gets its settings back.
    """

    def __init__(self, plugin: Any, channels: int | None, parameters: ParametersLike | None) -> None:
        pedalboard = require("pedalboard", "Processor.from_plugin", "plugins")
        self.is_file = isinstance(plugin, str | os.PathLike)
        if self.is_file and not os.path.exists(plugin):
            raise FileNotFoundError(f"the plugin {os.fspath(plugin)} does not exist")
        if not self.is_file and not isinstance(plugin, pedalboard.Plugin):
            raise TypeError(f"plugin is a pedalboard object or the path of a plugin, not {type(plugin).__name__}")
        self._source = os.path.abspath(plugin) if self.is_file else _copied(plugin)
        self._channels, self._parameters = channels, parameters
        self._is_external = self.is_file or isinstance(plugin, pedalboard.ExternalPlugin)
        loaded = [part for part in _parts(plugin) if isinstance(part, pedalboard.ExternalPlugin)]
        self._settings = [(own, own.raw_value) for part in loaded for own in part.parameters.values()]
        self.is_shared, self._users = bool(loaded), 0

    def __getstate__(self) -> dict[str, Any]:
        """Another process loads the plugin for itself."""
        return {name: value for name, value in vars(self).items() if name != "_declared"}

    def __call__(self, sr: int, /, **parameters: Any) -> Hosted:
        hosted = Hosted(self, self._fresh(), sr)
        self._users += 1
        weakref.finalize(hosted, self._restore, self._users)
        hosted.set(**parameters)
        return hosted

    @cached_property
    def channels(self) -> int:
        """Two, unless it takes only one."""
        if self._channels:
            return self._channels
        plugin = self._fresh()
        try:
            plugin.process(np.zeros((2, HOST_BLOCK), np.float32), 48000)
        except ValueError:
            return 1
        return 2

    @cached_property
    def parameters(self) -> ParametersLike:
        if self._parameters is not None:
            return self._parameters
        if not self._is_external:
            knobs = {name: _knob_values(*knob) for name, knob in _knobs(self._source).items()}
            return {name: values for name, values in knobs.items() if values}
        declared = {name: _declared_values(own) for name, own in self._declared.items()}
        return {name: values for name, values in declared.items() if len(values) > 1}

    def turn(self, plugin: Any, name: str, value: Any) -> None:
        known: dict[str, Any] = self._declared if self._is_external else _knobs(plugin)
        if name not in known:
            raise AudioError(f"the plugin has an {wording.unknown('parameter', name, known)}")
        if self._is_external:
            plugin._get_parameter(known[name].name).raw_value = known[name].get_raw_value_for(value)
        else:
            owner, attribute = known[name]
            choices = getattr(getattr(owner, attribute), "__members__", {})
            setattr(owner, attribute, choices.get(value, value))

    @cached_property
    def _declared(self) -> dict[str, Any]:
        """Meters and the host's own values, such as the buffer size, are listed too. They are not automatable."""
        pedalboard = require("pedalboard", "a plugin", "plugins")
        plugin = self._fresh() if self.is_file else self._source
        names = [own.name for own in plugin._parameters if own.is_automatable and not HOST_VALUES.match(own.name)]
        return {own.python_name: own for own in map(partial(pedalboard.AudioProcessorParameter, plugin), names)}

    def _restore(self, user: int) -> None:
        """Only the latest user of a shared plugin may do so."""
        for declared, raw_value in self._settings if user == self._users else ():
            if declared.is_automatable and not HOST_VALUES.match(declared.name):
                declared.raw_value = raw_value

    def _fresh(self) -> Any:
        if not self.is_file:
            plugin = _copied(self._source)
            plugin.reset()
            self._restore(self._users)
            return plugin
        import pedalboard

        is_audio_unit = Path(self._source).suffix in PLUGIN_SUFFIXES[1:]
        loader = getattr(pedalboard, "AudioUnitPlugin" if is_audio_unit else "VST3Plugin", None)
        if loader is None:
            raise AudioError(f"{self._source} is an Audio Unit, which loads only on macOS")
        # pedalboard reads a thousand values of every parameter at each load, which takes a convolver minutes.
        unscanned = mock.patch.object(loader, "__set_initial_parameter_values__", lambda *_: None)
        try:
            with unscanned, keeping_subnormals():
                plugin = loader(self._source)
        except ImportError as error:
            raise AudioError(f"{self._source} cannot be loaded: {error}") from None
        if not plugin.is_effect:
            raise AudioError(f"{self._source} is an instrument, and takes no audio: play it in a Processor of your own")
        plugin.reset()  # Until its first reset, pedalboard does not take the plugin's latency out.
        return plugin


class Hosted:
    def __init__(self, host: Host, plugin: Any, sr: int) -> None:
        self._host, self._plugin, self._sr = host, plugin, sr
        self.is_whole = False  # The next block is all that it gets.
        self._owed = 0  # pedalboard takes a plugin's latency out, and so returns this many frames too few.
        self._silence: Floats = np.zeros(0)
        self._waiting: list[Floats] = []

    def __call__(self, block: Floats) -> Array | None:
        self._owed += len(block)
        frames = np.concatenate([*self._waiting, block.reshape(len(block), -1)])
        # pedalboard takes the longer axis for time, so a block of one or two frames waits for the next.
        self._waiting = [frames] if len(frames) <= frames.shape[1] else []
        if not self._silence.size:
            self._silence = np.zeros((min(max(len(frames), frames.shape[1] + 1), HOST_BLOCK), frames.shape[1]))
        if self._waiting:
            return None
        samples = np.ascontiguousarray(frames.T, np.float32)
        output = self._plugin.process(samples, self._sr, buffer_size=HOST_BLOCK, reset=self.is_whole).T
        self._owed -= len(output)
        return output

    def flush(self) -> Array | None:
        owed, outputs = self._owed, list[Any]()
        for _ in range(MOST_LATENCY_SECONDS * self._sr // max(len(self._silence), 1)):
            if sum(map(len, outputs)) >= owed:
                break
            outputs.append(self(self._silence))
        self._owed = 0
        return np.concatenate(outputs)[:owed] if outputs else None

    def reset(self) -> None:
        self._plugin.reset()
        self._owed, self._waiting = 0, []

    def set(self, /, **parameters: Any) -> None:
        for name, value in parameters.items():
            self._host.turn(self._plugin, name, value)


def _declared_values(declared: Any) -> Any:
    values = list(dict.fromkeys(declared.valid_values))
    return (min(values), max(values)) if declared.type is float and len(values) > MOST_CHOICES else values


def _knob_values(owner: Any, attribute: str) -> Any:
    return list(getattr(getattr(owner, attribute), "__members__", ())) or KNOBS.get(attribute)


def _settable(plugin: Any) -> list[str]:
    if hasattr(plugin, "raw_state"):  # It is a loaded file in a chain, and keeps the settings that it has.
        return []
    members = {name: getattr(type(plugin), name) for name in dir(type(plugin))}
    return [name for name, member in members.items() if isinstance(member, property) and member.fset]


def _parts(plugin: Any) -> list[Any]:
    is_chain = hasattr(plugin, "__iter__") and not isinstance(plugin, str)
    return [leaf for part in plugin for leaf in _parts(part)] if is_chain else [plugin]


def _knobs(plugin: Any) -> dict[str, tuple[Any, str]]:
    """Each knob's effect and attribute. In a chain its name starts with the effect's place, as in `p0_gain_db`."""
    if hasattr(plugin, "__iter__"):
        return {f"p{place}_{name}": knob for place, part in enumerate(plugin) for name, knob in _knobs(part).items()}
    return {name: (plugin, name) for name in _settable(plugin)}


def _copied(plugin: Any) -> Any:
    """pedalboard's objects cannot be copied or pickled, so this builds one with the same settings."""
    import pedalboard

    if isinstance(plugin, pedalboard.ExternalPlugin):
        return plugin
    if hasattr(plugin, "__iter__"):
        return type(plugin)([_copied(part) for part in plugin])
    if isinstance(plugin, pedalboard.Convolution):
        if not plugin.impulse_response_filename:
            raise TypeError("a Convolution keeps no rate for its array: make it from a file, or in Processor(make)")
        return pedalboard.Convolution(plugin.impulse_response_filename, plugin.mix)
    fresh = type(plugin)()
    for name in _settable(plugin):
        setattr(fresh, name, getattr(plugin, name))
    return fresh
