"""A failure's audio as float WAV files, in pytest's temporary folder, which keeps only the last runs."""

from __future__ import annotations

import pytest

from ..golden.format import slug
from ..results import CheckResult
from ..verdict import Evidence

RUN_BYTES = 200_000_000
FILE_SAMPLES = 3_000_000  # 12 MB: half a minute of 48 kHz stereo


class FailureFiles:
    def __init__(self, config: pytest.Config) -> None:
        # The fixture of this name cannot be asked for in mid-test; xdist reads the same attribute.
        self._factory: pytest.TempPathFactory | None = getattr(config, "_tmp_path_factory", None)
        self._bytes_left = RUN_BYTES // getattr(config, "workerinput", {}).get("workercount", 1)
        self._written = 0

    def write(self, function: str, result: CheckResult, evidence: Evidence) -> str | None:
        """The line that says where they are."""
        from ..audio.wav import wav_bytes
        from ..report.excerpt import Excerpt

        if self._factory is None:
            return None
        if self._bytes_left > 0:
            excerpt = Excerpt.of(result, evidence, FILE_SAMPLES // evidence.processed.channels)
            files = {name: wav_bytes(samples, excerpt.sr) for name, samples in excerpt.signals.items()}
            self._bytes_left -= sum(map(len, files.values()))
        if self._bytes_left <= 0:
            return f"No audio files were written: this run has reached its limit of {RUN_BYTES // 10**6} MB."
        self._written += 1
        try:
            folder = self._factory.getbasetemp() / "kudio" / f"{slug(function)[:40]}-{self._written}"
            folder.mkdir(parents=True, exist_ok=True)
            for name, data in files.items():
                (folder / f"{name}.wav").write_bytes(data)
        except OSError as error:
            return f"No audio files were written ({error.strerror})."
        span, names = f" ({excerpt.span})" * bool(excerpt.span), ", ".join(f"{name}.wav" for name in files)
        return f"Listen{span}: {names} in {folder}"
