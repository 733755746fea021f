"""Streaming effects made from formulas. Each is correct unless `bug` names a mistake to make."""

# ruff: noqa: RUF012

from functools import partial

import numpy as np
from scipy import signal

import pytest_kudio as kudio


def flushed(values):
    return np.where(np.abs(values) < 1e-30, 0.0, values)


class Effect:
    """Parameters glide in `GLIDE_SECONDS`. Subclasses give `RANGES`, `DEFAULTS`, `clear` and `process`."""

    CHANNELS, GLIDE_SECONDS = 1, 0.02

    def __init__(self, sr, bug=None, **parameters):
        self.real_sr, self.bug, self.p = sr, bug, self.DEFAULTS | parameters
        self.sr = 44100 if self.has("fixed rate") else sr
        self.glides, self.time = {}, 0
        self.clear()

    def has(self, bug):
        """A bug is a name, or (name, test of the parameters)."""
        name, applies = self.bug if isinstance(self.bug, tuple) else (self.bug, None)
        return name == bug and (applies is None or applies(self.p))

    def reset(self):
        self.glides = {}
        if not self.has("reset keeps phase"):
            self.time = 0
        if not self.has("reset keeps state"):
            self.clear()

    def clear(self):
        pass

    def set(self, **parameters):
        for name, value in parameters.items():
            self.glides[name] = self.glided(name, 1)[0], self.time
            self.p[name] = value

    def glided(self, name, frames):
        if name not in self.glides or self.has(f"jumping {name}"):
            return np.full(frames, float(self.p[name]))
        start, since = self.glides[name]
        time = self.time + np.arange(frames) * (not self.has(f"stepping {name}"))
        return start + (self.p[name] - start) * np.minimum((time - since) / (self.GLIDE_SECONDS * self.real_sr), 1)

    def flush_tiny(self, values):
        return values if self.has("subnormals") else flushed(values)

    def __call__(self, block):
        if self.has("state lost between blocks"):
            self.clear()
        output = self.process(block)
        self.time = 0 if self.has("phase lost between blocks") else self.time + len(block)
        return output.astype(np.float32) if self.has("float32") else output

    @classmethod
    def processor(cls, bug=None, **defaults):
        make = partial(cls, bug=bug)
        return kudio.Processor(make, channels=cls.CHANNELS, parameters=cls.RANGES).at(**defaults)


class Gain(Effect):
    RANGES, DEFAULTS = {"gain_db": (-40, 12)}, {"gain_db": -6}

    def process(self, x):
        return x * 10 ** (self.glided("gain_db", len(x)) / 20)


class Biquad(Effect):
    """The filters of Bristow-Johnson's cookbook. A new setting fades in over the old one."""

    RANGES = {"hz": (20, 20000), "q": (0.3, 10), "gain_db": (-18, 18), "shape": ["low", "high", "bell"], "mix": (0, 1)}
    DEFAULTS = {"hz": 1000, "q": 0.5**0.5, "gain_db": 6, "shape": "low", "mix": 1}
    shared = None

    def clear(self):
        self.state, self.old = np.zeros(2), None
        if self.has("state in the class"):
            Biquad.shared = np.zeros(2)
        if self.has("coefficients in the class"):
            Biquad.shared = self.coefficients()

    def coefficients(self):
        hz = self.p["hz"] if self.has("no clamp") else min(self.p["hz"], 0.45 * self.sr)
        turn, gain = 2 * np.pi * hz / self.sr, 10 ** (self.p["gain_db"] / 40)
        cos, alpha = np.cos(turn), np.sin(turn) / (2 * self.p["q"])
        alpha *= -1 if self.has("unstable") else 0 if self.has("undamped") else 1
        if self.p["shape"] == "bell":
            return [1 + alpha * gain, -2 * cos, 1 - alpha * gain], [1 + alpha / gain, -2 * cos, 1 - alpha / gain]
        side = 1 if self.p["shape"] == "low" else -1
        return np.array([0.5, side, 0.5]) * (1 - side * cos), [1 + alpha, -2 * cos, 1 - alpha]

    def set(self, **parameters):
        if "mix" not in parameters:
            self.old = self.coefficients(), self.state, self.time
        super().set(**parameters)

    def process(self, x):
        coefficients = Biquad.shared if self.has("coefficients in the class") else self.coefficients()
        state = Biquad.shared if self.has("state in the class") else self.state
        y, self.state = signal.lfilter(*coefficients, x, zi=state)
        self.state = self.flush_tiny(self.state)
        if self.has("state in the class"):
            Biquad.shared = self.state
        if self.old and not self.has("jumping filter"):
            coefficients, state, since = self.old
            before, state = signal.lfilter(*coefficients, x, zi=state)
            self.old = coefficients, state, since
            y = before + (y - before) * np.minimum((self.time - since + np.arange(len(x))) / (0.05 * self.sr), 1)
        mix = self.glided("mix", len(x))
        return self.flush_tiny(x * (1 - mix) + y * mix)


class OnePole(Effect):
    RANGES, DEFAULTS = {"hz": [30, 200, 2000]}, {"hz": 200}

    def clear(self):
        self.state = np.zeros(1)

    def process(self, x):
        pole = np.exp(-2 * np.pi * self.p["hz"] / self.sr)
        y, state = signal.lfilter([1 - pole], [1, -pole], x, zi=self.state)
        self.state = self.flush_tiny(state)
        return self.flush_tiny(y)


class Fir(Effect):
    RANGES, DEFAULTS = {"taps": [31, 101, 255]}, {"taps": 101, "hz": 3000}

    def clear(self):
        self.kernel = signal.firwin(self.p["taps"], self.p["hz"], fs=self.sr)
        self.held = np.zeros(self.p["taps"] - 1)

    def process(self, x):
        y = np.convolve(x, self.kernel)
        if not (self.has("short blocks drop the overlap") and len(x) < len(self.held)):
            y[: len(self.held)] += self.held
        self.held = y[len(x) :]
        return y[: len(x)]


class Comb:
    """y[n] = x[n - delay] + feedback * y[n - delay]."""

    def __init__(self, delay, tidy):
        self.line, self.at, self.tidy = np.zeros(max(delay, 1)), 0, tidy

    def __call__(self, x, feedback):
        feedback, y, done = np.broadcast_to(feedback, len(x)), np.empty(len(x)), 0
        while done < len(x):
            count = min(len(x) - done, len(self.line) - self.at)
            part, line = slice(done, done + count), self.line[self.at : self.at + count]
            y[part] = line
            line[:] = self.tidy(x[part] + feedback[part] * line)
            done, self.at = done + count, (self.at + count) % len(self.line)
        return y


class Echo(Effect):
    RANGES = {"ms": [20, 250, 600], "feedback": (0, 0.9), "mix": (0, 1)}
    DEFAULTS = {"ms": 250, "feedback": 0.5, "mix": 0.4}
    shared = None

    def clear(self):
        delay = round(self.p["ms"] * self.sr / 1000)
        delay = min(delay, 32768) if self.has("short line") else delay
        tidy = (lambda values: np.round(values * 32768) / 32768) if self.has("rounding") else self.flush_tiny
        self.comb = Comb(delay, tidy)
        if self.has("line in the class"):
            Echo.shared = self.comb

    def process(self, x):
        feedback, mix = self.glided("feedback", len(x)), self.glided("mix", len(x))
        feedback = feedback * (1.15 if self.has("too much feedback") else 1)
        wet = (Echo.shared if self.has("line in the class") else self.comb)(x, feedback)
        return x * (1 - mix) + wet * mix


class Reverb(Effect):
    """Parallel combs that all fall by 60 dB in `seconds`."""

    RANGES, DEFAULTS = {"seconds": (0.2, 4), "mix": (0, 1)}, {"seconds": 1.0, "mix": 0.3}
    DELAYS = (0.0297, 0.0371, 0.0411, 0.0437, 0.0313, 0.0479)

    def clear(self):
        self.combs = [Comb(round(delay * self.sr), self.flush_tiny) for delay in self.DELAYS]

    def process(self, x):
        seconds, mix = self.glided("seconds", len(x)), self.glided("mix", len(x))
        seconds = seconds if "seconds" in self.glides else seconds[0]
        rate = 48000 if self.has("feedback for one rate") else self.sr
        wet = sum(comb(x, 10 ** (-3 * len(comb.line) / rate / seconds)) for comb in self.combs) / len(self.combs)
        return x * (1 - mix) + wet * mix


class Tremolo(Effect):
    RANGES, DEFAULTS = {"hz": [0.7, 5, 13], "depth": (0, 1)}, {"hz": 5, "depth": 0.5}

    def process(self, x):
        time = self.time + np.arange(len(x)) * (not self.has("one value a block"))
        return x * (1 - self.glided("depth", len(x)) * np.sin(np.pi * self.p["hz"] * time / self.sr) ** 2)


class Vibrato(Effect):
    RANGES, DEFAULTS = {"hz": [1, 4], "ms": (0, 3), "mix": (0, 1)}, {"hz": 4, "ms": 1, "mix": 1}

    def clear(self):
        self.past = np.zeros(round(0.02 * self.sr))

    def process(self, x):
        swing = self.glided("ms", len(x)) * np.sin(2 * np.pi * self.p["hz"] * (self.time + np.arange(len(x))) / self.sr)
        line, mix = np.r_[self.past, x], self.glided("mix", len(x))
        wet = np.interp(len(self.past) + np.arange(len(x)) - (8 + swing) * self.sr / 1000, np.arange(len(line)), line)
        self.past = line[len(x) :]
        return x * (1 - mix) + wet * mix


class Compressor(Effect):
    """The level is the peak of the last 2 ms. The gain in dB is smoothed by one pole, in `ms` both ways."""

    RANGES = {"threshold_db": (-50, 0), "ratio": (1, 20), "ms": (5, 200), "makeup_db": (0, 12), "knee_db": (0, 12)}
    DEFAULTS = {"threshold_db": -20, "ratio": 4, "ms": 50, "makeup_db": 0, "knee_db": 3}

    def clear(self):
        self.past, self.state = np.zeros(2 * round(0.001 * self.real_sr)), np.zeros(1)

    def process(self, x):
        from scipy.ndimage import maximum_filter1d

        line, reach = np.r_[self.past, np.abs(x)], len(self.past) // 2
        peak, self.past = maximum_filter1d(line, 2 * reach + 1)[reach:-reach], line[len(x) :]
        peak = np.full(len(x), np.abs(x).max()) if self.has("peak of the block") else peak
        over = 20 * np.log10(peak + (0 if self.has("log of zero") else 1e-12)) - self.p["threshold_db"]
        knee = self.p["knee_db"] + (0 if self.has("knee of zero") else 1e-9)
        bent = np.clip(over + knee / 2, 0, knee) ** 2 / (2 * knee) + (over - knee / 2) * (over > knee / 2)
        pole = np.exp(-1000 / (self.p["ms"] * self.sr))
        gain_db, state = signal.lfilter([1 - pole], [1, -pole], bent * (1 / self.p["ratio"] - 1), zi=self.state)
        self.state = flushed(state)
        return x * 10 ** ((gain_db + self.glided("makeup_db", len(x))) / 20)


class Shaper(Effect):
    RANGES = {"drive": (0, 20), "bias": (-0.5, 0.5), "curve": ["tanh", "clip", "cubic"]}
    DEFAULTS = {"drive": 2, "bias": 0, "curve": "tanh"}

    def process(self, x):
        drive = self.glided("drive", len(x)) + (0 if self.has("drive of zero") else 1e-3)
        bias = self.glided("bias", len(x))
        if self.has("raises"):
            raise IndexError("the table has no such entry")
        curve = {"tanh": np.tanh, "clip": lambda v: np.clip(v, -1, 1), "cubic": lambda v: v - 0.1 * v**3}
        shape = curve[self.p["curve"]]
        limit = 1.8 if self.p["curve"] == "cubic" else np.inf
        y = (shape(np.clip(drive * x + bias, -limit, limit)) - shape(bias)) / drive
        return np.sqrt(1 - 1.001 * x * x) * y if self.has("full scale") else y


class Widener(Effect):
    CHANNELS, RANGES, DEFAULTS = 2, {"width": (0, 2)}, {"width": 0.5}

    def process(self, x):
        mid, side = (x[:, 0] + x[:, 1]) / 2, (x[:, 0] - x[:, 1]) / 2 * self.glided("width", len(x))
        return np.stack([mid + side, mid - side], axis=1)


class Shifter(Effect):
    """Plays its input at another speed. It needs the whole signal, so it is for datasheets only."""

    RANGES, DEFAULTS = None, {"cents": 300}

    def process(self, x):
        return np.interp(np.arange(len(x)) * 2 ** (self.p["cents"] / 1200), np.arange(len(x)), x, right=0)


class Crusher(Effect):
    RANGES, DEFAULTS = {"bits": [4, 8, 12], "gain_db": (-20, 0)}, {"bits": 8, "gain_db": 0}

    def process(self, x):
        steps = 2 ** (self.p["bits"] - 1)
        return np.round(x * steps) / steps * 10 ** (self.glided("gain_db", len(x)) / 20)


class Dither(Gain):
    def clear(self):
        self.noise = np.random.default_rng(None if self.has("unseeded") else 1)

    def process(self, x):
        return super().process(x) + 1e-3 * self.noise.standard_normal(len(x)) + 1e-3


CORRECT = {
    "gain": Gain.processor(),
    "low-pass": Biquad.processor(),
    "high-pass": Biquad.processor(shape="high", hz=80),
    "bell": Biquad.processor(shape="bell", q=2, hz=400),
    "resonant low-pass in float32": Biquad.processor("float32", q=8, hz=3000),
    "one pole": OnePole.processor(),
    "FIR": Fir.processor(),
    "echo": Echo.processor(),
    "wet echo": Echo.processor(mix=1, feedback=0),
    "long echo in float32": Echo.processor("float32", ms=600, feedback=0.85),
    "reverb": Reverb.processor(),
    "wet hall": Reverb.processor(seconds=3.5, mix=1),
    "tremolo": Tremolo.processor(),
    "vibrato": Vibrato.processor(),
    "chorus": Vibrato.processor(mix=0.5, hz=1, ms=2),
    "compressor": Compressor.processor(),
    "limiter": Compressor.processor(ratio=20, ms=5, threshold_db=-6),
    "saturator": Shaper.processor(),
    "clipper": Shaper.processor(curve="clip", drive=10, bias=0.2),
    "widener": Widener.processor(),
    "bit crusher": Crusher.processor(),
    "dither": Dither.processor(),
}

# Each is (the check that should find it, the effect, its bug). A bug with a test needs that setting to show.
PLANTED = [
    ("finite", Biquad, "no clamp"),
    ("finite", Biquad, ("unstable", lambda p: p["q"] > 9 and p["hz"] > 15000)),
    ("finite", Biquad, ("unstable", lambda p: p["shape"] == "high" and p["gain_db"] < -17)),
    ("finite", Biquad, ("unstable", lambda p: 2000 < p["hz"] < 6000)),
    ("finite", Compressor, "log of zero"),
    ("finite", Compressor, "knee of zero"),
    ("finite", Compressor, ("knee of zero", lambda p: p["ratio"] == 1)),
    ("finite", Shaper, "drive of zero"),
    ("finite", Shaper, "full scale"),
    ("finite", Shaper, ("raises", lambda p: p["curve"] == "cubic" and p["drive"] > 19)),
    ("blocks", Biquad, "state lost between blocks"),
    ("blocks", Echo, "state lost between blocks"),
    ("blocks", Tremolo, "phase lost between blocks"),
    ("blocks", Tremolo, "one value a block"),
    ("blocks", Fir, "short blocks drop the overlap"),
    ("blocks", Compressor, "peak of the block"),
    ("blocks", Compressor, ("state lost between blocks", lambda p: p["ratio"] > 15 and p["threshold_db"] < -40)),
    ("blocks", Vibrato, ("phase lost between blocks", lambda p: p["hz"] == 1 and p["ms"] > 2.5)),
    ("state", Biquad, "state in the class"),
    ("state", Biquad, "coefficients in the class"),
    ("state", Echo, "line in the class"),
    ("state", Echo, "reset keeps state"),
    ("state", Compressor, "reset keeps state"),
    ("state", Tremolo, "reset keeps phase"),
    ("state", Dither, "unseeded"),
    ("state", Biquad, ("reset keeps state", lambda p: p["shape"] == "bell" and p["q"] > 9)),
    ("tail", OnePole, "subnormals"),
    ("tail", Biquad, "subnormals"),
    ("tail", Reverb, "subnormals"),
    ("tail", Echo, "subnormals"),
    ("tail", Echo, "rounding"),
    ("tail", Echo, "too much feedback"),
    ("tail", Biquad, ("undamped", lambda p: p["q"] > 9 and p["shape"] == "high")),
    ("rates", Biquad, "fixed rate"),
    ("rates", Biquad, ("fixed rate", lambda p: p["shape"] == "bell")),
    ("rates", OnePole, "fixed rate"),
    ("rates", Echo, "fixed rate"),
    ("rates", Echo, "short line"),
    ("rates", Reverb, "feedback for one rate"),
    ("rates", Tremolo, "fixed rate"),
    ("rates", Vibrato, "fixed rate"),
    ("rates", Compressor, "fixed rate"),
    ("automation", Gain, "jumping gain_db"),
    ("automation", Gain, "stepping gain_db"),
    ("automation", Echo, "jumping mix"),
    ("automation", Echo, "jumping feedback"),
    ("automation", Vibrato, "jumping ms"),
    ("automation", Compressor, "stepping makeup_db"),
    ("automation", Shaper, ("jumping drive", lambda p: p["curve"] == "clip" and p["bias"] > 0.3)),
    ("automation", Widener, "jumping width"),
]


def printed_call(error):
    """The first call that a failure of `assert_robust` gives to repeat it."""
    return next(note for note in error.result.notes if note.startswith("Repeat it: ")).removeprefix("Repeat it: ")
