"""The six checks of `assert_robust`. A trial plays one case, and returns what is wrong, or None."""

from __future__ import annotations

import math
from functools import lru_cache, partial

import numpy as np

from .. import wording
from ..assertions.blocks import VARYING_SIZES
from ..assertions.null import describe_difference
from ..audio.container import Audio
from ..audio.pair import Pair, bad_samples, describe_bad_samples
from ..audio.signals import Signals
from ..audio.track import Track
from ..dsp.arrays import Floats, rms_of
from ..dsp.decibels import amplitude_db
from ..dsp.frames import frames_of
from ..errors import AudioError
from .cases import Case
from .command import Command
from .datasheet import Bench, Section
from .figures import FigureMove, all_moves, curves_of, is_shifted
from .float_mode import is_flushing, keeping_subnormals
from .parameters import Range
from .plugins import HOST_BLOCK, Host
from .processor import Processor

HOME_RATE = 48000
RUNAWAY_PEAK = 1e5  # No gain of 100 dB is meant.
STRESS_SECONDS = 0.05  # Each signal lasts this long where all are played in a row.
# Two outputs are the same within this share of their peak, which float32 keeps even in a filter of a few hertz.
SAME_SHARE, SAME_FLOOR = 1e-4, 1e-7
STREAM_SECONDS, DEFAULT_STREAM_SECONDS = 0.7, 2.5  # The defaults get longer, so that a long delay line shows.

TAIL_SECONDS = (1, 2, 4, 8, 16, 32)  # The silence is doubled while the output has not ended.
FALLING_TAIL_SECONDS = 4  # A tail that still falls after this long is a decay. The defaults get the longest.
UNFALLEN_SHARE = 0.9  # A tail whose level keeps this share while the silence doubles does not fall.
ENDED_PEAK = 1e-6
# A burst this faint stands for the end of a long decay. It is far enough above the subnormals for any tap of a FIR.
FAINT_BURSTS = {"faint float32 burst": 1e-24, "faint float64 burst": 1e-285}
MOST_SUBNORMALS = 2 * HOST_BLOCK  # A processor that flushes its state after each block may let this many through.

# With the rate, each figure may move by this share. A reverb's damping and a detector's ripple depend on it a little.
RATE_SHARES = {"echo time": 0.02, "pre-delay": 0.05, "modulation rate": 0.03} | dict.fromkeys(
    ("corner", "decay", "attack", "release"), 0.25
)
RATE_SAMPLES = 3  # A time may also be rounded by this many samples of the lower rate.
CLOSE_ARRIVALS_MS = 3
UNWARPED_SHARE = 1 / 16  # Above this share of the rate, every digital filter differs from its design.
LEAST_SHIFT_DB = 0.7  # A response counts as shifted only if some gain has changed by this much.
SHAPE_SHARE = 0.8  # This share of the gains' range must lie under `UNWARPED_SHARE` of the rate to show a shift.
DECAY_BAND_HZ = 250
# A shorter latency may be a FIR's, and one of 2^n or 3 * 2^n samples a frame's. Both are rightly fixed in samples.
LONGEST_FIR_SECONDS = 0.025

MOVE_TONES_HZ, MOVE_AMPLITUDE = (110, 997), 0.2
MOVE_BLOCK, MOVE_SHARES = 256, (0.3, 0.7)
MOVE_SECONDS = (0.5, 0.107, 0.113, 0.131, 0.15)  # The gaps between moves differ, so each meets another phase.
HEARD_STEP_SHARE = 0.01  # A step of this share of the output's peak is heard. A smoother of 2 ms stays under it.
STEP_TIMES, STEP_REACH = 4, 16  # A step is this many times the roughness within so many samples.


def home_rate(processor: Processor) -> int:
    return min(processor.rates, key=lambda sr: abs(sr - HOME_RATE))


def _usable(output: Floats, sr: int) -> Floats:
    """Every trial's output goes through this, so whichever first meets a NaN reports it."""
    if (peak := np.abs(output).max()) < RUNAWAY_PEAK:
        return output
    if found := next(filter(None, (bad_samples(Track(row)) for row in output.reshape(len(output), -1).T)), None):
        raise AudioError(f"the output has {describe_bad_samples(found, sr)}")
    raise AudioError(f"the output runs away, to {amplitude_db(peak):+.0f} dBFS")


@lru_cache(maxsize=16)
def _noise(seconds: float, sr: int, channels: int, seed: int = 0) -> Floats:
    return Signals(sr).white_noise(seconds, channels=channels, seed=seed)


def finite(processor: Processor, case: Case) -> None:
    frames = round(STRESS_SECONDS * case.sr * (1 if case.variant == "all" else 12))
    time, channels = np.arange(frames), processor.channels
    signals = {
        "silence": 0.0 * time,
        "impulse": 1.0 * (time == 0),
        "DC": 1.0 + 0 * time,
        "half rate": 1.0 - 2 * (time % 2),
        "noise": np.clip(5 * _noise(frames / case.sr, case.sr, channels), -1, 1),
    }
    names = [*signals, "silence"] if case.variant == "all" else [case.variant]
    samples = np.concatenate([np.broadcast_to(signals[name].reshape(frames, -1), (frames, channels)) for name in names])
    _usable(processor.run(samples, case.sr), case.sr)


def _program(processor: Processor, case: Case) -> Floats:
    """Noise whose level steps down and up, so that a compressor's and a gate's state matter too."""
    is_plainest = not case.parameters and case.sr == home_rate(processor)
    noise = _noise(DEFAULT_STREAM_SECONDS if is_plainest else STREAM_SECONDS, case.sr, processor.channels)
    return (noise.T * np.array([0.3, 2.5, 0.003, 1])[4 * np.arange(len(noise)) // len(noise)]).T


def _difference(wanted: Floats, output: Floats, sr: int) -> str | None:
    first, second = (Audio(_usable(samples, sr), sr, time_axis=0) for samples in (wanted, output))
    if (first.frames, first.channels) != (second.frames, second.channels):
        return f"its shape is {second.frames, second.channels}, and not {first.frames, first.channels}"
    return describe_difference(Pair(first, second), SAME_FLOOR + SAME_SHARE * np.abs(wanted).max(), 0)


def _unproven(output: Floats, case: Case) -> str | None:
    return (
        None
        if len(output) < DEFAULT_STREAM_SECONDS * case.sr or output.any()
        else "the output is silent at the defaults, which proves nothing"
    )


def _unrepeatable(difference: str | None) -> str | None:
    return difference and f"two fresh instances differ, so they share state or are not seeded: {difference}"


def blocks(processor: Processor, case: Case) -> str | None:
    samples = _program(processor, case)
    whole = processor.run(samples, case.sr)
    sizes = VARYING_SIZES if case.variant == "varying" else (case.variant,)
    try:
        streamed = processor.start(case.sr).play(samples, sizes)
    except AudioError as error:
        return f"{error}, and one call did not"
    if difference := _difference(whole, streamed, case.sr):
        again = _unrepeatable(_difference(whole, processor.run(samples, case.sr), case.sr))
        return again or f"the output in blocks differs from one call's: {difference}"
    return _unproven(whole, case)


def state(processor: Processor, case: Case) -> str | None:
    samples, sizes = _program(processor, case), (HOST_BLOCK,)
    other_samples, half = 3 * _noise(0.11, case.sr, processor.channels, 1), len(samples) // 2 // HOST_BLOCK * HOST_BLOCK
    instance = processor.start(case.sr)
    alone = instance.play(samples, sizes)
    if instance.has("reset"):
        instance.feed(other_samples, sizes)
        instance.call("reset")
        instance.take()
        after_reset = _difference(alone, instance.play(samples, sizes), case.sr)
    else:
        after_reset = None
    instance = processor.start(case.sr)
    instance.feed(samples[:half], sizes)
    if not (isinstance(processor.make, Host) and processor.make.is_shared):
        # The other runs at another rate, which shows coefficients that are kept in the class.
        other_rate = min(processor.rates, key=lambda sr: (sr == case.sr, abs(sr - case.sr)))
        processor.start(other_rate).feed(other_samples, sizes)
    if (beside_other := _difference(alone, instance.play(samples[half:], sizes), case.sr)) or after_reset:
        again = _unrepeatable(_difference(alone, processor.start(case.sr).play(samples, sizes), case.sr))
        shared = beside_other and f"the output changes when another instance runs beside it: {beside_other}"
        return again or shared or f"after reset() the output is not a new instance's: {after_reset}"
    return _unproven(alone, case)


@keeping_subnormals()
def tail(processor: Processor, case: Case) -> str | None:
    if is_flushing():
        return "subnormals cannot be seen, because a library has set this process to flush them to zero"
    sr, amplitude = case.sr, FAINT_BURSTS.get(case.variant, 1.0)
    burst = amplitude * np.clip(5 * _noise(0.1, sr, processor.channels), -1, 1)
    instance, levels, subnormals, played = processor.start(sr), [math.inf], 0, 0
    patience = FALLING_TAIL_SECONDS if case.parameters or sr != home_rate(processor) else TAIL_SECONDS[-1]
    instance.feed(burst, (HOST_BLOCK,))
    for seconds in TAIL_SECONDS:
        if not isinstance(processor.make, Command):
            instance.feed(np.zeros((seconds - played) * sr), (HOST_BLOCK,))
            output, played = instance.take(), seconds
        else:
            output = processor.start(sr).play(np.concatenate([burst, np.zeros((seconds * sr, *burst.shape[1:]))]))
        if not len(output):  # All of it is still held back.
            continue
        end = _usable(output, sr)[-(seconds * sr // 2) :]
        if (subnormals := subnormals + _count_subnormals(output)) > MOST_SUBNORMALS:
            what = case.variant.replace("float32 ", "").replace("float64 ", "")
            return f"the output has {subnormals} subnormal samples within {seconds} s of silence after a {what}"
        if case.variant == "faint float32 burst" and (output.astype(np.float32) != output).any():
            return None  # It computes in float64.
        levels.append(rms_of(end.ravel() / amplitude))
        is_falling = levels[-1] < UNFALLEN_SHARE * levels[-2]
        earlier, later = (rms_of(part.ravel() / amplitude) for part in np.array_split(end, 2))
        if (seconds > 1 and not end.any()) or (is_falling and later < UNFALLEN_SHARE * earlier and seconds >= patience):
            return None
        if not is_falling and (amplitude < 1 or np.abs(end).max() < ENDED_PEAK or _is_idle(processor, sr, levels[-1])):
            return None
    if len(levels) < 3:
        raise AudioError("the processor returned no samples")
    if is_falling:
        return None
    how = "grows" if levels[-1] * UNFALLEN_SHARE > levels[-2] else "does not die away"
    return (
        f"the output {how} after the input stops: it is at {amplitude_db(np.abs(end).max()):.0f} dBFS after {seconds} s"
    )


def _count_subnormals(output: Floats) -> int:
    """Samples that float32 holds exactly were computed in it, whatever type they came in."""
    sizes = np.abs(output[(output != 0) & (np.abs(output) < np.finfo(np.float32).tiny)])
    is_subnormal = (sizes < np.finfo(np.float64).tiny) | (sizes.astype(np.float32) == sizes)
    return int(is_subnormal.sum()) // output.shape[1]


def _is_idle(processor: Processor, sr: int, level: float) -> bool:
    """Whether it gives this much with no input at all, as dither, hum or an offset."""
    return level < 2 * rms_of(processor.run(np.zeros(sr), sr)[sr // 2 :].ravel())


def rates(processor: Processor, case: Case) -> str | None:
    home = home_rate(processor)
    at_home, sections, home_delay = _at_home(processor)
    bench, low_rate = Bench(processor, case.sr), min(home, case.sr)
    here = bench.read(sections)
    for move in all_moves(at_home, here):
        if move.old and move.new and _moves_with_rate(move, move.old, move.new, low_rate):
            return f"{move.key} is {move.figure.text(move.new)}, and {move.figure.text(move.old)} at {home} Hz"
    top_hz = UNWARPED_SHARE * low_rate
    for ratio in (case.sr / home, home / case.sr) if _has_shape_under(at_home, top_hz) else ():
        if is_shifted(at_home, here, ratio, top_hz, LEAST_SHIFT_DB):
            return f"the response lies at {ratio:.3g} times the frequencies that it has at {home} Hz"
    if (
        home_delay
        and abs((delay := bench.first_arrival()) / case.sr * home / home_delay - 1) > RATE_SHARES["echo time"]
    ):
        return f"the delay is {wording.duration(delay, case.sr)}, and {wording.duration(home_delay, home)} at {home} Hz"
    return None


@lru_cache(maxsize=1)
def _at_home(processor: Processor) -> tuple[dict[str, float], list[Section], int]:
    """The figures at the home rate, the sections that gave any to compare, and a delay of the whole signal."""
    bench, figures, sections = Bench(processor, home_rate(processor)), dict[str, float](), []
    for section in _RATE_SECTIONS:
        if section is _RATE_SECTIONS[-1] and any(
            key.startswith(("echo", "pre-delay", "modulation")) for key in figures
        ):
            break  # The response is then a comb, whose teeth fall between the points of the datasheet.
        figures |= (own := bench.read([section]))
        gains_db = [value for key, value in own.items() if key.startswith("gain")]
        if np.ptp(gains_db) > LEAST_SHIFT_DB if gains_db else own:
            sections.append(section)
    delay = bench.first_arrival()
    is_frame = any(abs(delay - (factor << shift)) <= 1 for factor in (1, 3) for shift in range(16))
    return figures, sections, 0 if is_frame or delay < LONGEST_FIR_SECONDS * bench.sr else delay


_RATE_SECTIONS: tuple[Section, ...] = (
    Bench.echoes,
    partial(Bench.decay, bands=(DECAY_BAND_HZ,)),
    Bench.modulation,
    partial(Bench.dynamics, levels_db=(-60, 0)),
    partial(Bench.response, most_inputs=1),
)


def _has_shape_under(figures: dict[str, float], top_hz: float) -> bool:
    """The skirt of a bell that lies higher up does move, since such a bell is warped or clamped at a low rate."""
    curves = curves_of(figures, "gain").values()
    return any(hz[0] < top_hz and np.ptp(db[hz <= top_hz]) > SHAPE_SHARE * np.ptp(db) for hz, db in curves)


def _moves_with_rate(move: FigureMove, old: float, new: float, low_rate: int) -> bool:
    if move.name not in RATE_SHARES or (move.name == "corner" and max(old, new) > UNWARPED_SHARE * low_rate):
        return False
    # Arrivals that lie close together are told apart at one rate and not at another, which renumbers those that follow.
    if move.figure.word == "echo" and (move.key.partition(",")[0] != move.name or min(old, new) < CLOSE_ARRIVALS_MS):
        return False
    rounding = 1000 * RATE_SAMPLES / low_rate if move.figure.unit == "ms" else 0
    return abs(new - old) > rounding + RATE_SHARES[move.name] * min(old, new)


def automation(processor: Processor, case: Case) -> str | None:
    name, sr = case.variant, case.sr
    values = processor.parameters[name]
    assert isinstance(values, Range)
    low, high = map(values.at, MOVE_SHARES)
    edges = [MOVE_BLOCK * round(seconds * sr / MOVE_BLOCK) for seconds in np.cumsum([0, *MOVE_SECONDS])]
    tones = sum(Signals(sr).sine(hz, edges[-1] / sr, amplitude=MOVE_AMPLITUDE) for hz in MOVE_TONES_HZ)
    tones = np.outer(tones, (-0.5) ** np.arange(processor.channels))  # The inputs have a sum and a difference.

    def played(first: float, second: float) -> Floats:
        instance = processor.at(**{name: first}).start(sr)
        for index, part in enumerate(np.split(tones, edges[1:-1])):
            if index and first != second:
                instance.call("set", **{name: second if index % 2 else first})
            instance.feed(part, (MOVE_BLOCK,))
        return _usable(instance.finish(), sr)[edges[1] - STEP_REACH :]

    output = played(low, high)
    peak = max(np.abs(output).max(initial=0), ENDED_PEAK)
    if (steps := _steps(output, HEARD_STEP_SHARE * peak)).any():
        # A bit crusher or a square tremolo makes steps of its own.
        own = max(_roughness(played(value, value)).max() for value in (low, high))
        if count := int(np.sum(steps > 2 * own)):
            what = "zipper noise" if count > 2 * len(MOVE_SECONDS) else "a click"
            size = f"the output steps by {amplitude_db(steps.max() / peak):.0f} dB of its peak"
            return (
                f"{what} when set() moves {name} between {low:g} and {high:g}: {size}, {wording.count(count, 'time')}"
            )
    return None


def _roughness(output: Floats) -> Floats:
    """How far each sample's slope lies outside those of both its neighbours. A bend has none, and a step has."""
    slopes = np.diff(output, axis=0)
    before, here, after = slopes[:-2], slopes[1:-1], slopes[2:]
    return np.abs(here - np.clip(here, np.minimum(before, after), np.maximum(before, after))).max(axis=1)


def _steps(output: Floats, least: float) -> Floats:
    """The sizes of the steps that stand alone. A delay that glides plays a high tone, which is rough all along."""
    roughness = _roughness(output)
    places = np.flatnonzero(roughness > least)
    around = frames_of(np.pad(roughness, STEP_REACH), 2 * STEP_REACH + 1, 1)[places]
    return roughness[places][roughness[places] > STEP_TIMES * np.sort(around, axis=1)[:, -4]]
