"""Audio kept on disk up to a size, the least recently used going first. Nothing that fails here is an error."""

from __future__ import annotations

import hashlib
import os
import re
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..dsp.arrays import spans
from .container import Audio

_OURS = re.compile(r"kudio-[0-9a-f]{32}(\.npy|\.[0-9a-f]{32}\.part)")
GIT_PATTERNS = (f"/kudio-{'[0-9a-f]' * 32}.npy", f"/kudio-{'[0-9a-f]' * 32}.*.part")  # These match _OURS.
RECOUNT_SHARE = 0.05  # After writing this share of the limit, a process counts what the others have written.


class AudioCache:
    """Any number of processes may share the folder. Samples are kept as float32, which holds 24 bits exactly."""

    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self.folder, self.limit_bytes = folder, limit_bytes
        self._room_bytes = 0.0

    def _path(self, key: str) -> Path:
        return self.folder / f"kudio-{hashlib.sha256(key.encode('utf-8', 'replace')).hexdigest()[:32]}.npy"

    def touch(self, key: str) -> bool:
        """Mark the audio as just used, and return whether it is there."""
        try:
            os.utime(self._path(key))
        except OSError:
            return False
        return True

    def keep(self, key: str, audio: Audio) -> None:
        header = {"descr": "<f4", "fortran_order": False, "shape": (audio.channels, audio.frames)}
        size, path = 4 * audio.channels * audio.frames + 128, self._path(key)
        if size > self.limit_bytes:
            return
        if size > self._room_bytes:
            self._room_bytes = size + min(self._make_room(size), RECOUNT_SHARE * self.limit_bytes)
        self._room_bytes -= size
        part = path.with_suffix(f".{uuid.uuid4().hex}.part")
        with suppress(OSError), np.errstate(over="ignore"):
            try:
                with part.open("wb") as file:
                    np.lib.format.write_array_header_1_0(file, header)
                    for track in audio.tracks:
                        file.writelines(track.read(*span).astype("<f4").data for span in spans(audio.frames))
                part.replace(path)
            finally:
                part.unlink(missing_ok=True)

    def fetch(self, key: str, sr: int | None) -> Audio | None:
        try:
            return Audio(np.load(self._path(key), allow_pickle=False), sr, time_axis=-1)
        except Exception:  # a damaged header can raise nearly anything
            self.forget(key)
            return None

    def forget(self, key: str) -> None:
        with suppress(OSError):
            self._path(key).unlink()

    def trim(self) -> None:
        self._make_room(0)

    def _make_room(self, needed_bytes: int) -> int:
        """Remove the oldest files until these bytes fit, and return how many more would."""
        files = []
        with suppress(OSError):
            for entry in os.scandir(self.folder):
                with suppress(OSError):  # another process may just have removed it
                    if _OURS.fullmatch(entry.name):
                        files.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
        free = self.limit_bytes - needed_bytes - sum(size for _, size, _ in files)
        for _, size, path in sorted(files):
            if free >= 0:
                break
            with suppress(OSError):
                os.unlink(path)
            free += size
        return free
