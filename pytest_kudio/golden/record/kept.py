"""The outputs that goldens were recorded from, kept outside git so that a failure can be heard beside them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ...audio.cache import AudioCache
from ...audio.container import Audio
from ...audio.facts import Outline
from ...audio.pair import bad_samples
from ...audio.sketch import MAX_CELLS
from ...compare.snapshot import Snapshot
from ..judge.allowance import have_same_waveform
from ..judge.diff import diff
from ..modes import WAVEFORM_DB
from ..settings import Settings
from .entries import sketch_seconds

HOW_TO_GET = "The old output is not at hand. To hear it and compare with it, run this test once where it passes."
NONE_KEPT = (
    "The old output is not at hand: that needs pytest's cache or --kudio-audio-cache, and kudio_keep_audio over 0."
)


@dataclass(frozen=True)
class KeptOutputs:
    """A copy is filed under its golden's sketch, so it survives a renamed test and serves any branch."""

    cache: AudioCache | None = None

    @property
    def absence(self) -> str:
        return HOW_TO_GET if self.cache else NONE_KEPT

    def keep(self, golden: Snapshot, output: Callable[[], Audio | None], settings: Settings) -> None:
        """For an output that agrees with this golden, or that it is being recorded from."""
        key = _key(golden, settings)
        if self.cache and not self.cache.touch(key) and (audio := output()) is not None:
            self.cache.keep(key, audio)

    def spare(self, goldens: Iterable[Snapshot], settings: Settings) -> None:
        """For goldens that are replaced. A review plays their copies, so the new ones must not push them out first."""
        for golden in goldens:
            if self.cache:
                self.cache.touch(_key(golden, settings))

    def before(self, golden: Snapshot, settings: Settings) -> Audio | None:
        key = _key(golden, settings)
        audio = self.cache.fetch(key, golden.sr) if self.cache else None
        if self.cache is None or audio is None or _agrees(audio, golden, settings):
            return audio
        self.cache.forget(key)  # The next run that passes writes it again.
        return None


def _key(golden: Snapshot, settings: Settings) -> str:
    sketches = (str(s if s.is_rounded else s.rounded(settings.sketch_bits)) for s in golden.output.sketches)
    return " ".join([str(golden.sr), str(golden.output.frames), *sketches, *golden.checksums * settings.mode.is_exact])


def _agrees(audio: Audio, golden: Snapshot, settings: Settings) -> bool:
    """Whether a copy is the recorded output or, where reruns differ, a rerun that passes."""
    if (audio.frames, audio.channels) != (golden.output.frames, golden.channels) or any(map(bad_samples, audio.tracks)):
        return False
    # The copy is in float32, so a stricter tolerance than the default cannot be asked of it.
    loose = Settings(tolerance={"waveform": max(settings.of_fact("waveform"), WAVEFORM_DB)})
    if have_same_waveform(golden.output, Outline.of(audio, MAX_CELLS, sketch_seconds(golden)), loose):
        return True
    if not settings.mode.reruns_differ:
        return False
    own = Snapshot.of_audio(audio, sketch_seconds(golden))
    copy = replace(golden, output=own.output, dc=own.dc, octaves_db=own.octaves_db).with_fingerprints(audio)
    return not diff(golden, copy, (), settings).changes
