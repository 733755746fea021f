"""A failed check's pictures and audio, as files and their descriptions."""

from __future__ import annotations

from typing import Any

from .. import wording
from . import plots
from .excerpt import Excerpt
from .folder import asset_name
from .listening import gains_db, playable

MOST_CORPUS_PLOTS = 9


class Media:
    def __init__(self, check: dict[str, Any], excerpt: dict[str, Any] | None) -> None:
        self.files: dict[str, bytes] = {}
        self.description: dict[str, Any] = {"signals": [], "charts": [], "remarks": []}
        with plots.style():
            if excerpt:
                self._add_audio(excerpt, check["findings"])
            if check["response"]:
                self._add_chart(
                    "Measured response, with the allowed gains in green",
                    plots.response_plot(check["response"]),
                )
            if check["corpus"]:
                self._add_corpus(check["corpus"])

    def _file(self, data: bytes, suffix: str) -> str:
        self.files[name := asset_name(data, suffix)] = data
        return name

    def _add_chart(self, caption: str, png: bytes | None) -> None:
        if png:
            self.description["charts"].append({"caption": caption, "image": self._file(png, ".png")})

    def _add_audio(self, data: dict[str, Any], findings: list[dict[str, Any]]) -> None:
        excerpt = Excerpt.decode(data)
        drawn = {
            name: samples[:, min(data["channel"], samples.shape[1] - 1)] for name, samples in excerpt.signals.items()
        }
        marked = [finding for finding in findings if finding["channel"] in (None, data["channel"])]
        panels, gains = (
            plots.signal_panels(drawn, excerpt.sr, excerpt.start, marked),
            gains_db(excerpt.signals),
        )
        for name, samples in excerpt.signals.items():
            audio = self._file(playable(samples, excerpt.sr, gains[name]), ".flac")
            self.description["signals"].append(
                {
                    "name": name,
                    "image": self._file(panels[name], ".png"),
                    "audio": audio,
                    "gain_db": gains[name],
                }
            )
        if "reference" in drawn:
            self._add_chart(
                "Change in each band", plots.band_changes(drawn["reference"], drawn["processed"], excerpt.sr)
            )
        remarks = {
            f"An excerpt: {excerpt.span}.": excerpt.span,
            f"The pictures show the {data['channel_name']}.".replace("the ch", "ch"): data["channel_name"],
            f"The difference is taken after lining up by {wording.count(abs(data['delay']), 'sample')}.": data["delay"]
            and "difference" in drawn,
            f"The check had no sample rate, so {excerpt.sr} Hz is assumed.": not data["has_rate"],
        }
        self.description["remarks"] = [remark for remark, applies in remarks.items() if applies]

    def _add_corpus(self, corpus: dict[str, Any]) -> None:
        for method in dict.fromkeys(row["method"] for row in corpus["rows"]):
            for at, metric in enumerate(corpus["metrics"]):
                pairs = [(row["values"][at], row["golden"][at]) for row in corpus["rows"] if row["method"] == method]
                changes = [new - old for new, old in pairs if new is not None and old is not None]
                if max(map(abs, changes), default=0) > 1e-4 and len(self.description["charts"]) < MOST_CORPUS_PLOTS:
                    label = f"change ({metric['unit']})" if metric["unit"] == "dB" else "change"
                    png = plots.change_plot(changes, label, metric["direction"] == "higher")
                    self._add_chart(f"{method}: {metric['label']} of each file against its golden", png)
