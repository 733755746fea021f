"""One constructor for each kind of finding. It fixes the kind's wording, and what its `value` means.

Detectors pass figures. A constructor takes text only where the kind covers cases that share no sentence.
`Finding.adding` appends a detector's own evidence, and `Finding.on_channel` names the channel.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from . import wording
from .clock import Place
from .dsp.decibels import amplitude_db
from .dsp.filter_shape import FilterShape
from .findings import Finding
from .wording import REFERENCE

Band = tuple[float, float, float]  # A band is its low edge, its high edge and its change in dB.

COMMON_RATES = (8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000, 88200, 96000)
RATE_SLACK_SHARE = 3e-4  # A measured ratio this close to that of two common rates is taken to be theirs.
INTEGER_SCALES = {7: "8-bit", 15: "16-bit", 16: "16-bit", 23: "24-bit", 31: "32-bit"}
SCALE_SLACK_DB = 1.0  # A processor's own gain may come on top of a mix-up of integers and floats.
BYTE_SLACK_DB = 0.08  # A gain near 42 dB can also be meant, so only factors of 127 and 128 count as a mix-up.


def _finding(kind: str, message: str, value: object = None, place: Place | None = None) -> Finding:
    start, end = (place.clock.seconds(place.start), place.clock.seconds(place.stop)) if place else (None, None)
    return Finding(kind, message, None, start, end, value)


def _during(place: Place | None) -> str:
    return f" {place.during}" if place else ""


# The test changed, and not the output.


def reference(how: str) -> Finding:
    return _finding("reference", f"the reference is not the one that was recorded: {how}")


def metric(problem: str, name: str | None = None) -> Finding:
    return _finding("metric", problem, name)


def unscorable(reason: str) -> Finding:
    return _finding("unscorable", reason)


def vanished(what: str) -> Finding:
    return _finding("vanished", what)


def new(what: str) -> Finding:
    return _finding("new", what)


# The two sides cannot be compared sample by sample.


def non_finite(count: int, what: str, place: Place) -> Finding:
    message = f"processed has {wording.count(count, f'{what} sample')} (not finite), from {place.moment}"
    return _finding("non_finite", message, place.clock.seconds(place.start), place)


def encoding(mistake: str, place: Place | None = None) -> Finding:
    return _finding("encoding", mistake, None, place)


def channel_count(count: int, wanted: int, against: str = REFERENCE) -> Finding:
    return _finding("channel_count", f"processed has {wording.count(count, 'channel')} and {against} {wanted}", count)


def sample_rate(ratio: float, sr: int | None, against: str) -> Finding:
    """The audio lasts `ratio` times as long as it should."""
    message = f"processed plays too {'slow' if ratio > 1 else 'fast'}: it lasts {ratio:.5g} times as long as {against}"
    pairs = [(a, b) for a, b in itertools.permutations(COMMON_RATES, 2) if abs(a / b / ratio - 1) < RATE_SLACK_SHARE]
    if pairs:
        made, read = min(pairs, key=lambda pair: ({44100, 48000} != set(pair), sr not in pair, pair[1] != sr))
        message += f", as {made / 1000:g} kHz audio does at {read / 1000:g} kHz"
    return _finding("sample_rate", message, ratio)


def stated_rate(sr: int | None, wanted: int | None, against: str = REFERENCE) -> Finding:
    """A `sample_rate` that the audio declares, where nothing had to be measured."""
    now, before = (f"at {rate} Hz" if rate else "without a rate" for rate in (sr, wanted))
    return _finding("sample_rate", f"processed is {now} and {against} {before}", sr and wanted and sr / wanted)


def drift(ppm: float, length: int) -> Finding:
    pace = f"it runs {'slow' if ppm > 0 else 'fast'}, by {abs(ppm) * 1e-6 * length:.4g} samples over the clip"
    return _finding("drift", f"processed drifts by {ppm:+.4g} ppm: {pace}", ppm)


def pace(ratio: float, against: str, place: Place | None = None) -> Finding:
    how = f"{'slower' if ratio > 1 else 'faster'} than {against}{_during(place)}"
    return _finding("pace", f"processed runs {how}: it takes {ratio:.4g} times as long", ratio, place)


def pitch(cents: float) -> Finding:
    size = f"{abs(cents):.0f} cents {'higher' if cents > 0 else 'lower'}"
    return _finding("pitch", f"the pitch is {size} (a factor of {2 ** (cents / 1200):.4f})", cents)


def splice(jump: int, place: Place, is_located: bool = True) -> Finding:
    """`jump` is negative where samples are lost. If it is not located, it lies somewhere in `place`."""
    size = f"{wording.samples_and_time(abs(jump), place.clock.sr)} {'inserted' if jump > 0 else 'lost'}"
    where = f"at {place.moment}" if is_located else f"between {place.moment} and {place.clock.moment(place.stop)}"
    return _finding("splice", f"{size} {where}", jump, place)


def channel_swap(order: Sequence[int]) -> Finding:
    message = "left and right are swapped" if len(order) == 2 else f"the channels are in the order {list(order)}"
    return _finding("channel_swap", message, tuple(order))


def channel_mix(how: str, rows: tuple[tuple[float, ...], ...] | None = None) -> Finding:
    return _finding("channel_mix", how, rows)


def silence(place: Place, how: str = "silent") -> Finding:
    """A place that is not all of the clip is part of the message."""
    if place.start > 0:
        message = f"{how} {place.during}"
    else:
        message = f"processed is {how}" if place.reaches_end else f"{how} until {place.clock.moment(place.stop)}"
    return _finding("silence", message, place.clock.seconds(place.start), place)


def phase(against: str) -> Finding:
    return _finding("phase", f"processed has {against}'s spectrum, with another waveform")


def different_recording(how: str, correlation: float, place: Place | None = None) -> Finding:
    return _finding("different_recording", how, correlation, place)


# A voice changed, beyond what two takes differ by.


def words(slips: str, text: str, heard: str) -> Finding:
    """The value is what should be said, and what was heard."""
    return _finding("words", slips, (text, heard))


def cut_off(how: str, place: Place | None = None) -> Finding:
    return _finding("cut_off", f"the ending is cut off: {how}", None, place)


def pause(place: Place, was_seconds: float) -> Finding:
    message = f"a pause of {place.duration:.2f} s at {place.moment}, where the golden has at most {was_seconds:.2f} s"
    return _finding("pause", message, place.duration, place)


def speaker(hz: float, was_hz: float) -> Finding:
    message = f"another speaker, or another pitch: the median is {hz:.0f} Hz, and was {was_hz:.0f} Hz"
    return _finding("speaker", message, 1200 * math.log2(hz / was_hz))


def spoken_pace(ratio: float) -> Finding:
    """The `pace` of another take, which shares no timing with the golden."""
    how = f"{'slower' if ratio > 1 else 'faster'} than the golden"
    return _finding("pace", f"it is {how}: it takes {ratio:.2f} times as long", ratio)


def played_at_wrong_rate(ratio: float, cents: float) -> Finding:
    """The `sample_rate` of another take, whose duration and pitch moved together."""
    speed, pitch = ("slow", "lower") if ratio > 1 else ("fast", "higher")
    how = f"it takes {ratio:.2f} times as long as the golden, and is {abs(cents):.0f} cents {pitch}"
    return _finding("sample_rate", f"it is played too {speed}, as at a wrong rate: {how}", ratio)


# Timing, which a keyword can declare.


def delay(samples: float, sr: int | None, against: str = "") -> Finding:
    return _finding("delay", f"processed {wording.lag(samples, sr)}{against and f' against {against}'}", samples)


def polarity(wrong: Sequence[int], channels: int, place: Place | None = None, is_inverted: bool = True) -> Finding:
    """`wrong` lists the channels whose polarity is not the one that was expected."""
    is_all = len(wrong) == channels
    subject = "processed" if is_all else wording.listed([wording.channel(index, channels) for index in wrong])
    if is_inverted:
        message = f"{subject} {'has its polarity ' * is_all}inverted{_during(place)}"
    else:
        message = f"{subject} has the reference's polarity, but should not"
    found = _finding("polarity", message, tuple(wrong), place)
    return found.about(wrong[0]) if len(wrong) == 1 < channels else found


def length(frames: int, wanted: int, why: str, against: str = REFERENCE) -> Finding:
    return _finding("length", f"processed has {frames} samples and {against} {wanted}: {why}", frames - wanted)


# Local faults.


def block_edges(period: int, sr: int | None, what: str = "a discontinuity", place: Place | None = None) -> Finding:
    message = f"{what} every {wording.samples_and_time(period, sr)}, as at block edges"
    return _finding("block_edges", f"{message}, from {place.moment}" if place else message, period, place)


def dropout(place: Place, is_rough: bool = False) -> Finding:
    """A rough place holds only the cells that lie wholly inside the gap, so it is rounded up to whole milliseconds."""
    sr = place.clock.sr
    samples = math.ceil(1000 * place.duration - 1e-6) * sr / 1000 if is_rough and sr else place.samples
    message = f"{wording.duration(samples, sr)} dropout at {place.moment}"
    return _finding("dropout", message, place.duration, place)


def repeat(lag: int, place: Place) -> Finding:
    size, earlier = wording.samples_and_time(place.samples, place.clock.sr), wording.count(lag, "sample")
    return _finding(
        "repeat", f"{size} at {place.moment} repeat what was played {earlier} before", place.duration, place
    )


def click(place: Place, peak_db: float | None = None, is_start_up: bool = False) -> Finding:
    message = "transient at the start" if is_start_up else f"click at {place.moment}"
    if peak_db is not None:
        message += f" ({wording.count(place.samples, 'sample')} long, peak {peak_db:.0f} dBFS)"
    return _finding("click", message, place.duration, place)


def spike(place: Place, peak_db: float) -> Finding:
    """A `click` that was found with nothing to compare with, so that its length is not known."""
    message = f"click at {place.moment} ({peak_db:.0f} dBFS): a spike, or a jump where samples are lost or a gain steps"
    return _finding("click", message, place.duration, place)


def clipping(level: float, place: Place, share: float | None = None) -> Finding:
    """`share` is the part of all samples that is clipped, where it was counted."""
    extent = f", from {place.moment}" if share is None else f" on {float(f'{100 * share:.2g}'):g}% of the samples"
    return _finding("clipping", f"clipping at {level:.3g} ({amplitude_db(level):.1f} dBFS){extent}", level, place)


def overload(count: int, peak: float, place: Place) -> Finding:
    """The `clipping` that float samples past full scale will cause later."""
    what = f"{wording.count(count, 'sample')} past full scale, up to {amplitude_db(peak):+.1f} dBFS"
    return _finding("clipping", f"{what}: playing it or saving it as PCM will clip", peak, place)


def overflow(place: Place, level: float = 1.0) -> Finding:
    """The `clipping` of integers that wrap around at `level`."""
    message = f"integer overflow: samples past full scale wrap around, from {place.moment}"
    return _finding("clipping", message, level, place)


# What a processor may do on purpose.


def modulation(period: float, low_db: float, high_db: float, sr: int | None) -> Finding:
    every = wording.samples_and_time(round(period), sr)
    return _finding("modulation", f"level swings between {low_db:+.1f} and {high_db:+.1f} dB every {every}", period)


def aliasing(below_db: float, how: str) -> Finding:
    return _finding("aliasing", f"aliasing {wording.against_signal(below_db)}: {how}", below_db)


def aliasing_gone(below_db: float, fold: str) -> Finding:
    """The `aliasing` that the reference has, and processed lacks."""
    return _finding(
        "aliasing", f"aliasing is gone: it lay {wording.against_signal(below_db)}, folded about {fold}", below_db
    )


def moved_echo(old_lag: int, lag: int, sr: int | None) -> Finding:
    old, new = (wording.samples_and_time(samples, sr) for samples in (old_lag, lag))
    return _finding("echo", f"the echo moved from {old} to {new}", lag)


def weaker_echo(lag: int, sr: int | None) -> Finding:
    return _finding("echo", f"the echo at {wording.samples_and_time(lag, sr)} is weaker, or gone", lag)


def echo(lag: int, level_db: float, sr: int | None) -> Finding:
    when = f"{wording.samples_and_time(abs(lag), sr)} {'late' if lag > 0 else 'early'}"
    return _finding("echo", f"a copy of the signal at {level_db:.1f} dB comes {when}", lag)


def distortion(below_db: float, how: str) -> Finding:
    return _finding("distortion", f"distortion {wording.against_signal(below_db)}: {how}", below_db)


def tone(frequencies: Sequence[float], sr: int | None, level: str) -> Finding:
    """`frequencies` are in cycles per sample, the strongest first."""
    names = [f"{frequency * sr:.0f} Hz" if sr else wording.frequency(frequency, sr) for frequency in frequencies]
    return _finding("tone", f"added tone at {wording.listed(names)} ({level})", frequencies[0] * (sr or 1))


def filter(shape: str, figures: float | tuple[float, ...] | tuple[Band, ...] | None = None) -> Finding:
    """`figures` are the cutoff, both cutoffs, or the bands that moved."""
    return _finding("filter", shape, figures)


def filter_of(shape: FilterShape, sr: int | None) -> Finding:
    """A `filter` by its cutoffs, or else by the bands that it moves."""
    rate, cutoffs = sr or 1, shape.cutoffs.items()
    if cutoffs:
        message = " and ".join(f"{name} at about {wording.frequency(cutoff, sr)}" for name, cutoff in cutoffs)
        values = tuple(cutoff * rate for _, cutoff in cutoffs)
        return filter(message, values[0] if len(values) == 1 else values)
    parts = [
        f"{change_db:+.1f} dB at {wording.frequency(low, sr)} to {wording.frequency(high, sr)}"
        for low, high, change_db in shape.moved
    ]
    moved = tuple((low * rate, high * rate, change_db) for low, high, change_db in shape.moved)
    return filter(f"filtered: {', '.join(parts) or 'the response is uneven'}", moved)


def quantisation(bits: float, snr_db: float) -> Finding:
    return _finding("quantisation", f"quantised to {bits:.3g} bits (SNR {snr_db:.1f} dB)", bits)


def noise(snr_db: float, place: Place | None = None) -> Finding:
    return _finding("noise", f"added noise at {snr_db:.1f} dB SNR{_during(place)}", snr_db, place)


def noise_in_silence(level_db: float, snr_db: float) -> Finding:
    """The `noise` beside a silent reference, where a level says more than an SNR."""
    return _finding("noise", f"noise at {level_db:.0f} dBFS", snr_db)


def noise_burst(place: Place) -> Finding:
    message = f"a burst of noise of about {wording.duration(place.samples, place.clock.sr)} at {place.moment}"
    return _finding("noise", message, place.duration, place)


def raised_floor(where: str, rise_db: float) -> Finding:
    """The `noise` that a fingerprint shows, which gives no SNR."""
    return _finding("noise", f"noise {where}: the quietest frames are up to {rise_db:.1f} dB higher", rise_db)


def more_noise(rise_db: float) -> Finding:
    """The `noise` that a rise of level shows, where other sound rose further than the reference's own."""
    return _finding("noise", f"level is {rise_db:.1f} dB higher, with more noise or other sound left in it", rise_db)


def dc_offset(offset: float, was: float | None = None) -> Finding:
    message = f"DC offset of {offset:+.3g}" if was is None else f"the DC offset is {offset:+.3g}, and was {was:+.3g}"
    return _finding("dc_offset", message, offset - (was or 0))


def gain(level_db: float, place: Place | None = None) -> Finding:
    message = f"level is {abs(level_db):.2f} dB {'higher' if level_db > 0 else 'lower'}"
    if place:
        return _finding("gain", f"{message} {place.during}", level_db, place)
    message += f" (a factor of {10 ** (level_db / 20):.5g})"
    bits = round(level_db / amplitude_db(2))
    slack_db = BYTE_SLACK_DB if abs(bits) == 7 else SCALE_SLACK_DB
    if abs(bits) in INTEGER_SCALES and abs(level_db - amplitude_db(2.0**bits)) < slack_db:
        message += f": an integer/float mix-up, at the scale of {INTEGER_SCALES[abs(bits)]} PCM (2**{bits})"
    return _finding("gain", message, level_db)


def changing_gain(low_db: float, high_db: float, place: Place) -> Finding:
    message = f"level changes over time, between {low_db:+.1f} and {high_db:+.1f} dB, {place.during}"
    return _finding("gain", message, max(low_db, high_db, key=abs), place)


# A difference with no known cause.


def bands(what: str, moved: tuple[Band, ...]) -> Finding:
    return _finding("bands", what, moved)


def distance(title: str, size: float, limit: float, unit: str, is_from_reruns: bool, place: Place | None) -> Finding:
    allowed = f"{'the limit from reruns' if is_from_reruns else 'the limit'} is {limit:.3g}"
    message = f"{title} is {size:.3g} {unit} from the golden's ({allowed})"
    return _finding("distance", message, (size, limit, is_from_reruns), place)


def sample(what: str, place: Place, index: int, channels: int) -> Finding:
    return _finding("sample", what, None, place).on_channel(index, channels)


def waveform(what: str = "the waveform changed", level_db: float | None = None, place: Place | None = None) -> Finding:
    return _finding("waveform", what, level_db, place)


def unexplained(what: str, level_db: float | None = None, place: Place | None = None) -> Finding:
    return _finding("unexplained", what, level_db, place)


def score(what: str, name: str | None = None) -> Finding:
    return _finding("score", what, name)


def missed_limit(kind: str, what: str, figure: float | None = None, place: Place | None = None) -> Finding:
    """What a measurement with a test signal read, filed under the kind of fault that it points to."""
    return _finding(kind, what, figure, place)


# A whole processor was measured.


def figure(key: str, old: str, new: str) -> Finding:
    """A figure of a datasheet moved. The value is its key."""
    return _finding("figure", f"{key} {old} -> {new}", key)


def fault(check: str, what: str) -> Finding:
    """A case of `assert_robust` failed. The value is the name of its check."""
    return _finding("fault", f"{check}: {what}", check)
