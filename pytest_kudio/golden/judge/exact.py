"""Whether any sample differs at all from the golden's."""

from __future__ import annotations

import numpy as np

from ... import finding_of, wording
from ...audio.checksums import changed_parts
from ...audio.container import Audio
from ...clock import Clock
from ...compare.snapshot import Snapshot
from ...dsp.arrays import spans
from ...findings import Finding


def sample_changes(old: Snapshot, new: Snapshot) -> list[Finding]:
    """For snapshots of one shape."""
    if old.waveform is not None and new.waveform is not None:
        return first_difference(old.waveform, new.waveform)
    if not old.checksums:
        return [finding_of.metric("the golden was recorded in another mode, and has no checksums of its samples")]
    frames, sides = new.output.frames, enumerate(zip(old.checksums, new.checksums, strict=True))
    changed = [(span, index) for index, texts in sides for span in changed_parts(*texts, frames)]
    if not changed:
        return []
    span, index = min(changed)
    place = Clock(new.sr, new.origin).place(*span, frames)
    return [finding_of.sample(f"the first sample that differs lies {place.during}", place, index, new.channels)]


def first_difference(before: Audio, now: Audio) -> list[Finding]:
    """For audio of one shape."""
    for start, stop in spans(now.frames):
        old, new = (np.stack([track.read(start, stop) for track in side.tracks], axis=1) for side in (before, now))
        if (differs := old != new).any():
            at, index = divmod(int(differs.argmax()), now.channels)
            place = Clock(now.sr, now.origin).place(start + at, start + at + 1)
            when = f" ({wording.moment(now.origin + start + at, now.sr)})" if now.sr else ""
            values = f"{float(old[at, index])!r} -> {float(new[at, index])!r}"
            what = f"the first sample that differs is number {now.origin + start + at}{when}: {values}"
            return [finding_of.sample(what, place, index, now.channels)]
    return []
