"""Which loudspeaker each channel plays, by ffmpeg's names."""

from __future__ import annotations

from typing import TypeAlias

Speakers: TypeAlias = tuple[str, ...]

UNKNOWN = "?"


def named(names: str) -> Speakers:
    return tuple(names.split())


WAV_ORDER = named("FL FR FC LFE BL BR FLC FRC BC SL SR TC TFL TFC TFR TBL TBC TBR")
# This is what a channel count means where nothing else is stated, as FLAC defines it.
USUAL = {
    1: named("FC"),
    2: named("FL FR"),
    3: named("FL FR FC"),
    4: named("FL FR BL BR"),
    5: named("FL FR FC BL BR"),
    6: named("FL FR FC LFE BL BR"),
    7: named("FL FR FC LFE BC SL SR"),
    8: named("FL FR FC LFE BL BR SL SR"),
}
LOW_FREQUENCY = named("LFE LFE2")


def at_the_sides(speakers: Speakers) -> Speakers:
    """The speakers that stand at ear height and 60 to 120 degrees from the front, in the layouts of ITU-R BS.2051."""
    surrounds = named("SL SR SDL SDR SSL SSR")
    if not set(surrounds) & set(speakers):
        surrounds = named("BL BR")  # They stand at 110 degrees in 5.1, but at 135 behind a side pair.
    # Only 22.2, which has a bottom layer too, puts its front pair at 60 degrees.
    wide = named("FL FR") if {"FLC", "FRC", "BFC"} <= set(speakers) else named("WL WR")
    return tuple(speaker for speaker in speakers if speaker in surrounds + wide)


def of_mask(mask: int) -> Speakers:
    """The speakers of a WAV channel mask."""
    return tuple(name for bit, name in enumerate(WAV_ORDER) if mask >> bit & 1)
