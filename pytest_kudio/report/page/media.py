"""The failures' charts and audio as files, within the room that the report has."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ...results import Plot
from ..folder import asset_name
from ..gathering import ReportedCheck
from ..records import Player
from .charts import Chart, charts_of

SCRIPT_GROWTH = 1.4  # Audio grows this much as base64 in a script.


@dataclass(frozen=True)
class Loadable:
    """A player, with the files that the page loads for it."""

    player: Player
    scripts: list[list[str]]  # by passage and signal
    charts: list[tuple[Chart, str]]


@dataclass
class Media:
    """The charts and the audio that one failure had room for."""

    charts: list[tuple[Chart, str]] = field(default_factory=list)
    players: list[Loadable] = field(default_factory=list)
    signals: list[dict[str, Any]] = field(default_factory=list)  # plain audio files, as results.json lists them
    is_shortened: bool = False
    is_incomplete: bool = False

    def as_json(self) -> dict[str, Any] | None:
        if not (self.charts or self.players):
            return None
        charts = [*self.charts, *(chart for loadable in self.players for chart in loadable.charts)]
        return {
            "signals": self.signals,
            "charts": [{"caption": chart.plot.title, "image": image} for chart, image in charts],
            "remarks": [remark for loadable in self.players for remark in loadable.player.remarks],
        }


class Assets:
    """The report's media files. They are named by content, so a shared reference is stored once."""

    def __init__(self, room_bytes: int) -> None:
        self.files: dict[str, bytes] = {}
        self.room_bytes = room_bytes

    def add(self, contents: Sequence[bytes], suffix: str, spare_bytes: float = 0) -> list[str] | None:
        """Add all and return their names, or add none if that would leave less than `spare_bytes` of room."""
        names = [asset_name(data, suffix) for data in contents]
        new = {name: data for name, data in zip(names, contents, strict=True) if name not in self.files}
        if (size := sum(map(len, new.values()))) > max(self.room_bytes - spare_bytes, 0):
            return None
        self.files |= new
        self.room_bytes -= size
        return names


def share_out(failures: Sequence[ReportedCheck], assets: Assets) -> list[Media]:
    """Give out the room: first charts and brief audio for all failures, then full audio, then plain FLAC files."""
    media = [Media() for _ in failures]
    for entry, own in zip(failures, media, strict=True):
        own.charts = _charts(entry.result.plots, assets)
        own.is_incomplete = len(own.charts) < len(entry.result.plots)
    spare_bytes = SCRIPT_GROWTH * sum(entry.sizes[1] for entry in failures)
    for entry, own in zip(failures, media, strict=True):
        spare_bytes -= SCRIPT_GROWTH * entry.sizes[1]
        full = _loadable(entry.players, assets, spare_bytes)
        own.players = full or _loadable(entry.brief_players, assets, 0)
        own.is_shortened = bool(own.players) and not full and entry.sizes[1] < entry.sizes[0]
        own.is_incomplete |= any(entry.sizes) and not own.players
    for own in media:
        own.signals = [signal for loadable in own.players for signal in _plain_files(loadable.player, assets)]
    return media


def _charts(plots: Sequence[Plot], assets: Assets) -> list[tuple[Chart, str]]:
    charts = [chart for plot in plots for chart in charts_of(plot)]
    return list(zip(charts, assets.add([chart.svg() for chart in charts], ".svg") or (), strict=False))


def _loadable(players: Sequence[Player], assets: Assets, spare_bytes: float) -> list[Loadable]:
    scripts = [_script(files) for player in players for passage in player.passages for files in passage.files]
    if not (added := assets.add(scripts, ".js", spare_bytes)):
        return []
    names = iter(added)
    return [
        Loadable(p, [[next(names) for _ in passage.files] for passage in p.passages], _charts(p.plots, assets))
        for p in players
    ]


def _script(files: Sequence[bytes]) -> bytes:
    """A page that is opened from a file may not read other files, but it may run them."""
    return f"document.currentScript.flac={json.dumps([base64.b64encode(file).decode() for file in files])}\n".encode()


def _plain_files(player: Player, assets: Assets) -> list[dict[str, Any]]:
    parts = [
        (signal, passage, file)
        for passage in player.passages
        for signal, files in zip(player.signals, passage.files, strict=True)
        for file in files
    ]
    names = assets.add([file for _, _, file in parts], ".flac") or ()
    return [
        {"name": signal.name, "audio": name, "gain_db": signal.gain_db, "start": passage.start, "file": player.name}
        for (signal, passage, _), name in zip(parts, names, strict=False)
    ]
