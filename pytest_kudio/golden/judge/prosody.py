"""Whether output without a reference is still the golden's voice, at its pace. Another take of that voice passes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean

from ... import finding_of
from ...clock import Clock
from ...compare.snapshot import Snapshot
from ...findings import Finding, merged
from ...fingerprint.distances import views_of
from ...fingerprint.spectral_faults import bands_lost_since_golden
from ...measure.pitch import shift_cents
from ...speech.prosody import MOST_PAUSES, Prosody
from ..settings import Settings
from .chance import mean_lost
from .diff import Diff
from .trends import usual_levels

CENTS = 1200 / math.log(2)  # Changes are held as natural logarithms of ratios, and one of those is this many cents.
# Two takes of a sentence by piper differ by up to 25% in duration and 400 cents in pitch. One file may move this far.
FILE_DURATION, FILE_PITCH = math.log(1.3), 500 / CENTS
FILE_SECONDS = 0.25  # A single word varies by a larger share, but by less than this.
# A mean that moves less is not heard as a change, however consistent it is.
LEAST_DURATION, LEAST_PITCH = math.log(1.05), 100 / CENTS
RATE_SPREAD = 3.0  # A wrong rate moves pitch and duration by one factor. Their measured changes agree within this.
# A shorter pause is no fault. The second holds for a clip with pauses of its own, which may come at any comma.
PAUSE_SECONDS, COMMA_PAUSE_SECONDS, OWN_PAUSE_SECONDS = 0.7, 0.95, 0.3
# The pause at a comma varies most between takes: by up to this factor, or by this many seconds.
PAUSE_FACTOR, PAUSE_GROWTH_SECONDS = 3.0, 0.95
SAME_PLACE_SHARE = 0.1  # Two takes reach one word within this share of their length.
ADDED_TIME_SHARE = 1 / 3  # A pause that adds less of its length to the clip is only a quieter background.
CUT_OFF_DB, CUT_OFF_RISE_DB = -33.0, 12.0  # An ending this loud, and this much louder than the golden's, is cut off.
OVER_BACKGROUND_DB = 6.0  # An ending that is no louder than this over the background is only that background.
# A background this loud, and this much louder than the golden's, is new noise.
NOISY_DB, BACKGROUND_RISE_DB = -38.0, 12.0
LOWEST_STEADY_HZ = 300.0  # Lower bands come and go with the pitch of a take.
LONE_SHARE, FAINT_DB = 0.2, -30.0  # A tone in no more of the files, and under this level, is chance.
LATENCY_SECONDS = 0.05  # Two models of one processor differ in length by less than this.


@dataclass(frozen=True)
class _Takes:
    old: Snapshot
    new: Snapshot
    before: Prosody
    now: Prosody

    @property
    def _lengths(self) -> tuple[float, float]:
        return self.old.output.frames / (self.old.sr or 1), self.new.output.frames / (self.new.sr or 1)

    @property
    def duration(self) -> float:
        """Padding changes only the clip's length, and a quieter background only its time with sound."""
        was, now = self._lengths
        return sorted([0, math.log(now / was), math.log(self.now.seconds / self.before.seconds)])[1]

    @property
    def pitch(self) -> float | None:
        was, now = self.before.pitch_hz, self.now.pitch_hz
        if not (was and now):
            return None
        change = math.log(now[1] / was[1])
        # The median of two speakers, or of a chord, jumps about while their range stays.
        is_jump = abs(change) > FILE_PITCH and (was[0] < now[1] < was[2] or now[0] < was[1] < now[2])
        return None if is_jump else change

    def faults(self, settings: Settings, is_timed: bool) -> list[Finding]:
        (was, now), found, clock = self._lengths, [], Clock(self.new.sr, self.new.origin)
        least = COMMA_PAUSE_SECONDS if self.before.pauses[0][0] > OWN_PAUSE_SECONDS else PAUSE_SECONDS
        for (length, start), share in zip(self.now.pauses, _places(self.now), strict=True):
            had = self._pause_at(share)
            most = max(least, min(PAUSE_FACTOR * had, had + PAUSE_GROWTH_SECONDS))
            most = had + settings.tolerance["pause"] if "pause" in settings.tolerance else most
            if length > most and now - was > ADDED_TIME_SHARE * (length - had):
                place = clock.place(start * (clock.sr or 1), (start + length) * (clock.sr or 1))
                found.append(finding_of.pause(place, had))
        loudest_db = max(self.before.ending_db + CUT_OFF_RISE_DB, self.now.background_db + OVER_BACKGROUND_DB)
        if not is_timed and self.now.ending_db > max(CUT_OFF_DB, loudest_db):
            frames = self.new.output.frames
            how = f"it stops in full sound, at {self.now.ending_db:+.0f} dB against its vowels"
            found.append(finding_of.cut_off(how, clock.place(frames - 1, frames)))
        return found + self._sound_faults() if self.new.hearings or not is_timed else found

    def _sound_faults(self) -> list[Finding]:
        """A voice has no input to bring noise in, so its golden stands in for a reference."""
        channels = views_of(self.old.fingerprints, self.new.fingerprints)
        found = merged([bands_lost_since_golden(views, self.new.sr, LOWEST_STEADY_HZ) for views in channels])
        if self.now.background_db > max(NOISY_DB, self.before.background_db + BACKGROUND_RISE_DB):
            found.append(
                finding_of.raised_floor("behind the voice", self.now.background_db - self.before.background_db)
            )
        return found

    def _pause_at(self, share: float) -> float:
        """The golden's pause there. Where it has stored none, one may be as long as the shortest that it has."""
        pauses = zip(self.before.pauses, _places(self.before), strict=True)
        near = (length for (length, _), own in pauses if abs(own - share) < SAME_PLACE_SHARE)
        return max(near, default=self.before.pauses[-1][0] if len(self.before.pauses) == MOST_PAUSES else 0.0)

    @property
    def has_its_length(self) -> bool:
        was, now = self._lengths
        return abs(now - was) < LATENCY_SECONDS

    @property
    def has_faint_background(self) -> bool:
        """Under the voice counts too, since a take without a pause has its partials in its quietest frames."""
        sides = zip(self.old.fingerprints, self.new.fingerprints, strict=True)
        return all(((now.quiet_db < now.rms_db + FAINT_DB) | (now.quiet_db < was.mean_db)).all() for was, now in sides)

    @property
    def has_its_partials(self) -> bool:
        was, now = (side.fingerprints[0].fine_db for side in (self.old, self.new))
        cents = None if was is None or now is None else shift_cents(was, now)
        return cents is not None and abs(cents) < CENTS * LEAST_PITCH


def _places(prosody: Prosody) -> list[float]:
    """For each pause, about what share of the speech comes before it."""
    pauses = prosody.pauses
    return [(start - sum(own for own, at in pauses if at < start)) / prosody.seconds for _, start in pauses]


def with_prosody(
    sides: Mapping[str, tuple[Snapshot, Snapshot]], diffs: dict[str, Diff], settings: Settings
) -> dict[str, Diff]:
    """One method's diffs by clip, with what changed in all its files, or else in single ones."""
    takes = {
        clip: _Takes(old, new, old.prosody, new.prosody)
        for clip, (old, new) in sides.items()
        if settings.mode.has_bar and old.prosody and new.prosody and old.is_comparable(new)
    }
    if not takes:
        return diffs
    # An input sets a processor's timing. The noise that it leaves covers the ending, and can move the median pitch.
    is_timed = all(own.has_its_length for own in takes.values())
    faults = {clip: own.faults(settings, is_timed) for clip, own in takes.items()}
    # A take that is cut off is shorter, and noise fills its pauses, at any pace.
    whole = {
        clip: own
        for clip, own in takes.items()
        if not any(finding.kind in ("cut_off", "noise") for finding in (*faults[clip], *diffs[clip].changes))
    }
    durations = {clip: own.duration for clip, own in whole.items()}
    free = {clip: own for clip, own in whole.items() if not (is_timed and own.has_its_partials)}
    pitches = {clip: own.pitch for clip, own in free.items() if own.pitch is not None}
    shared = _changes(takes, durations, pitches, settings)
    usual = usual_levels(durations, FILE_DURATION)
    usual -= pitches.keys() - usual_levels(pitches, FILE_PITCH)
    # The few quiet frames of one take may ring faintly. A hum or a whistle of the voice is in the others too.
    tones = sum(any(finding.kind == "tone" for finding in diffs[clip].changes) for clip in takes)
    is_lone_tone = not is_timed and tones <= LONE_SHARE * len(takes)
    judged = dict(diffs)
    for clip, own in takes.items():
        alone = [{clip: figures[clip]} if clip in figures else {} for figures in (durations, pitches)]
        found = shared or ([] if clip in usual else _changes(takes, alone[0], alone[1], settings))
        kept = (
            old for old in diffs[clip].changes if not (old.kind == "tone" and is_lone_tone and own.has_faint_background)
        )
        judged[clip] = replace(diffs[clip], changes=(*kept, *found, *faults[clip]))
    return judged


def _changes(
    takes: Mapping[str, _Takes], durations: dict[str, float], pitches: dict[str, float], settings: Settings
) -> list[Finding]:
    """What the mean of these files shows."""
    if not durations:
        return []
    given_duration = math.log1p(settings.tolerance.get("duration", 0))
    given_pitch = settings.tolerance.get("pitch", 0) / CENTS
    seconds = fmean(takes[clip].before.seconds for clip in durations)
    file_duration = max(FILE_DURATION, math.log1p(FILE_SECONDS / seconds))
    duration, pitch = fmean(durations.values()), fmean(pitches.values()) if pitches else 0.0
    has_pace = _has_moved([*durations.values()], LEAST_DURATION, file_duration, given_duration)
    has_pitch = _has_moved([*pitches.values()], LEAST_PITCH, FILE_PITCH, given_pitch)
    if duration and 1 / RATE_SPREAD < -pitch / duration < RATE_SPREAD:
        # Both figures measure one factor, so their mean shows a smaller one than either does.
        rates = [(durations[clip] - own) / 2 for clip, own in pitches.items()]
        if has_pace or has_pitch or _has_moved(rates, LEAST_DURATION, file_duration, max(given_duration, given_pitch)):
            return [finding_of.played_at_wrong_rate(math.exp(duration), CENTS * pitch)]
    found = [finding_of.spoken_pace(math.exp(duration))] if has_pace else []
    if has_pitch:
        was_hz = math.exp(fmean(math.log(takes[clip].before.pitch_hz[1]) for clip in pitches))
        found.append(finding_of.speaker(was_hz * math.exp(pitch), was_hz))
    return found


def _has_moved(changes: list[float], least: float, of_one_file: float, given: float) -> bool:
    """Either way, beyond chance. Of few files, a change counts that is large for their number and shared by all."""
    if not changes:
        return False
    large = max(of_one_file / math.sqrt(len(changes)), least, given)
    return any(mean_lost([sign * own for own in changes], 2, max(least, given), large) for sign in (1, -1))
