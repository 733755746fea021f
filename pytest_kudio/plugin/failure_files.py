"""A failure's audio as float WAV files, in pytest's temporary folder, which keeps only the last runs."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pytest

from ..audio.wav import wav_bytes
from ..dsp.arrays import Array, Floats
from ..golden.store.paths import slug
from ..report.listening.lineup import Lineup, faults, passages
from ..results import CheckResult
from ..verdict import Evidence

RUN_BYTES = 200_000_000
WHOLE_CLIP_SAMPLES = 3_000_000  # This is 12 MB, or half a minute of 48 kHz stereo.
PASSAGE_SAMPLES = 1_000_000  # The passages of a longer clip share these, which keeps its memory near that of a pass.


class FailureFiles:
    def __init__(self, config: pytest.Config) -> None:
        # The fixture of this name cannot be asked for in mid-test; xdist reads the same attribute.
        self._factory: pytest.TempPathFactory | None = getattr(config, "_tmp_path_factory", None)
        self._bytes_left = RUN_BYTES // getattr(config, "workerinput", {}).get("workercount", 1)
        self._written = 0

    def write(self, function: str, result: CheckResult, heard: Sequence[tuple[Evidence, Lineup]]) -> str | None:
        """Write the files, and return the line that says where. Each clip or distant fault gets a folder."""
        if self._factory is None or not heard:
            return None
        parts = [part for evidence, lineup in heard for part in _parts(result, evidence, lineup, len(heard))]
        files: dict[Path, bytes] = {}
        for number, (label, lineup, span) in enumerate(parts if self._bytes_left > 0 else (), 1):
            inner = Path(f"{number}-{slug(label)[:40]}" if len(parts) > 1 else "")
            for name in lineup.names:
                files[inner / f"{name}.wav"] = wav_bytes(_float32(lineup.unshifted(name, *span)), lineup.rate(name))
        self._bytes_left -= sum(map(len, files.values()))
        if self._bytes_left <= 0:
            return f"No audio files were written: this run has reached its limit of {RUN_BYTES // 10**6} MB."
        self._written += 1
        try:
            folder = self._factory.getbasetemp() / "kudio" / f"{slug(function)[:40]}-{self._written}"
            for path, data in files.items():
                (folder / path.parent).mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(data)
        except OSError as error:
            return f"No audio files were written ({error.strerror})."
        labels = "; ".join(label for label, _, _ in parts)
        which = f" ({labels}, a folder each)" if len(parts) > 1 else f" ({labels})" if labels else ""
        return f"Listen{which}: {', '.join(dict.fromkeys(path.name for path in files))} in {folder}"


def _parts(
    result: CheckResult, evidence: Evidence, lineup: Lineup, shared_by: int
) -> list[tuple[str, Lineup, tuple[int, int]]]:
    width = lineup.now.channels * shared_by
    if lineup.frames * width <= WHOLE_CLIP_SAMPLES:
        return [(evidence.name, lineup, (0, lineup.frames))]
    places = faults(lineup, evidence.findings or result.findings, result.timeline)
    spans = passages(places, lineup.frames, PASSAGE_SAMPLES // width)
    return [(f"{evidence.name} {lineup.describe(*span)}".strip(), lineup, span) for span in spans]


def _float32(samples: Floats) -> Array:
    with np.errstate(over="ignore"):
        return samples.astype(np.float32)
