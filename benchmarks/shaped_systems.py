"""Small systems whose input and output differ in shape, each with a better version and planted bugs.

A task makes clips of real speech, and a system is a function `(samples, sr)`, as `evaluate` takes it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
import pyroomacoustics as pra
import soxr
from scipy.signal import fftconvolve, istft, stft

from pytest_kudio import Audio
from tests.support.recordings import excerpt, names, recording

SR, FRAMES, SIZE = 16000, 48000, 512
QUIET_FRAMES = 8000  # The talker starts after this, so a beamformer can learn the noise.
SPACING_METRES, TALKER_DEGREES, SOUND_SPEED = 0.05, 40, 343


@dataclass(frozen=True)
class Task:
    clip: Callable  # Given a half, a random generator and the clip's number, it returns the reference and the input.
    old: Callable
    better: Callable
    # Each bug of the better system has the kinds of finding that are true of it. A worse score is true of any.
    bugs: dict[str, tuple[Callable, str]]
    keywords: dict = field(default_factory=dict)


def spectra(samples, size=SIZE):
    """(bins, channels, frames), or (bins, frames) for mono."""
    return stft(samples, nperseg=size, axis=0)[2]


def waveform(spectrum, frames=FRAMES):
    return istft(spectrum, freq_axis=0, time_axis=-1)[1][..., :frames].T


def sounds(family, half, rng, count, level=0.04):
    """Excerpts of different recordings."""
    wideband = [name for name in names(family, half=half) if "hts" not in name]
    parts = [np.resize(excerpt(name, SR, FRAMES / SR, rng), FRAMES) for name in rng.choice(wideband, count, False)]
    return [level * (part - part.mean()) / part.std() for part in parts]


def after(frames, samples):
    return np.pad(samples[:-frames], (frames, 0))


def room(rng, microphones, degrees):
    """The responses of a line of microphones to a source in each direction, as [microphone][source]."""
    size, centre = rng.uniform([5, 5, 2.5], [7, 7, 3.2]), np.array([2.5, 2.5, 1.2])
    box = pra.ShoeBox(size, fs=SR, materials=pra.Material(rng.uniform(0.5, 0.7)), max_order=6)
    box.add_microphone_array((centre + np.outer(np.arange(microphones), [SPACING_METRES, 0, 0])).T)
    for angle in np.radians(degrees):
        box.add_source(centre + 1.2 * np.array([np.cos(angle), np.sin(angle), 0]))
    box.compute_rir()
    return box.rir


def heard(samples, responses, source):
    return np.stack([fftconvolve(samples, own[source])[:FRAMES] for own in responses], axis=1)


def hiss(rng, *shape):
    return 3e-4 * rng.standard_normal(shape)


def late(system):
    return lambda x, sr: np.apply_along_axis(partial(after, SIZE // 2), 0, system(x, sr))


def in_pieces(system, pieces=3):
    return lambda x, sr: np.concatenate([system(part, sr) for part in np.split(x, pieces)])


# Beamforming


def array_clip(half, rng, number):
    responses = room(rng, 4, [TALKER_DEGREES, rng.uniform(100, 170)])
    talker = heard(after(QUIET_FRAMES, *sounds("speech", half, rng, 1)), responses, 0)
    noise = heard(*sounds("noise", half, rng, 1, rng.uniform(0.02, 0.08)), responses, 1)
    return talker[:, 0], talker + noise + hiss(rng, FRAMES, 4)


def beamformer(x, sr, adapts=True, degrees=TALKER_DEGREES):
    """MVDR, or delay-and-sum if it does not adapt."""
    given, lead = spectra(x), np.arange(4) * SPACING_METRES * np.cos(np.radians(degrees)) / SOUND_SPEED
    weights = steering = np.exp(2j * np.pi * np.outer(np.fft.rfftfreq(SIZE, 1 / sr), lead))
    if adapts:
        noise = given[..., : 2 * QUIET_FRAMES // SIZE - 1]
        covariance = noise @ noise.conj().swapaxes(1, 2)
        loading = 0.01 * np.trace(covariance, axis1=1, axis2=2)[:, None, None] * np.eye(4)
        weights = np.linalg.solve(covariance + loading, steering[..., None])[..., 0]
    weights = weights / (steering.conj() * weights).sum(axis=1, keepdims=True)
    return waveform(np.einsum("fm,fmt->ft", weights.conj(), given))


# Echo cancellation


def call_clip(half, rng, number):
    """In every third clip only the far end talks. In the others the near end joins in after a second."""
    far, near = sounds("speech", half, rng, 2)
    near = after(SR, near) * (number % 3 > 0)
    echo = heard(far, room(rng, 1, [90]), 0)[:, 0]
    return near, np.stack([near + echo * rng.uniform(0.04, 0.12) / echo.std() + hiss(rng, FRAMES), far], axis=1)


def canceller(x, sr, taps=2048):
    """A partitioned Kalman filter in the frequency domain."""
    hop, frames = 256, len(x)
    microphone, far = np.pad(x, ((0, -frames % hop), (0, 0))).T
    far, output = np.pad(far, (hop, 0)), []
    past, path = np.zeros((2, taps // hop, hop + 1), complex)
    doubt, near = np.ones(past.shape) * 0.5 ** np.arange(len(past))[:, None], 0
    for start in range(0, frames, hop):
        past = np.vstack([np.fft.rfft(far[start : start + 2 * hop]), past[:-1]])
        output.append(microphone[start : start + hop] - np.fft.irfft((path * past).sum(axis=0))[hop:])
        error = np.fft.rfft(np.pad(output[-1], (hop, 0)))
        near = 0.5 * near + 0.5 * abs(error) ** 2
        step = doubt / ((doubt * abs(past) ** 2).sum(axis=0) + 2 * near + 1e-9)
        path = np.fft.rfft(np.fft.irfft(path + step * past.conj() * error)[:, :hop], 2 * hop)
        doubt *= 1 - 0.25 * step * abs(past) ** 2
    return np.concatenate(output)[:frames]


# Separation

_TALKERS = {}  # The masks of the one-microphone separator are made from the true sources, which are looked up here.


def mixture_clip(half, rng, number):
    talkers = np.stack(sounds("speech", half, rng, 2), axis=1) * rng.uniform(0.75, 1.25, 2)
    _TALKERS[talkers.sum(axis=1).tobytes()] = talkers
    return talkers, talkers.sum(axis=1)


def separator(x, sr, power=2.0, mask_of=lambda masks: masks):
    """Oracle masks stand in for a network. The order of the outputs differs from clip to clip and with `power`."""
    sizes = abs(spectra(_TALKERS[x.tobytes()])) ** power + 1e-20
    sources = waveform(mask_of(sizes / sizes.sum(axis=1, keepdims=True)) * spectra(x)[:, None])
    return np.random.default_rng([int(1e9 * x.std()), int(10 * power)]).permutation(sources, axis=1)


def trading_halfway(masks):
    middle = masks.shape[-1] // 2
    return np.concatenate([masks[..., :middle], masks[:, ::-1, middle:]], axis=-1)


def two_microphone_clip(half, rng, number):
    responses = room(rng, 2, [rng.uniform(20, 60), rng.uniform(110, 160)])
    talkers = [heard(own, responses, source) for source, own in enumerate(sounds("speech", half, rng, 2))]
    return np.stack([own[:, 0] for own in talkers], axis=1), sum(talkers) + hiss(rng, FRAMES, 2)


def blind_separator(x, sr, rounds=30, size=256):
    """AuxIVA, as pyroomacoustics has it."""
    return waveform(pra.bss.auxiva(spectra(x, size).transpose(2, 0, 1), n_iter=rounds).transpose(1, 2, 0), len(x))


# Bandwidth extension


def telephone_clip(half, rng, number):
    wide = sounds("speech", half, rng, 1)[0][: FRAMES - number % 2]
    return wide, Audio(soxr.resample(wide, SR, SR // 2), SR // 2)


def band_levels(spectrum):
    return np.log(np.add.reduceat(abs(spectrum[: SIZE // 2]) ** 2, np.arange(0, SIZE // 2, 16)) + 1e-12)


@cache
def high_band_model():
    """The levels of the upper eight bands, as a linear function of the lower eight."""
    wide = [recording(name, SR)[0][: 10 * SR, 0] for name in names("speech", half="tune") if "hts" not in name]
    levels = np.hstack([band_levels(spectra(0.04 * own / own.std())) for own in wide])
    return np.linalg.lstsq(np.vstack([levels[:8], np.ones(levels.shape[1])]).T, levels[8:].T, rcond=None)[0].T


def extender(x, sr, is_trained=True, high_gain=1.0):
    """The low band is mirrored upwards, at the levels that a model predicts or else at a fixed one."""
    spectrum = spectra(soxr.resample(x, sr, 2 * sr))
    mirrored, gains = spectrum[SIZE // 4 - 8 : 0 : -1][np.arange(SIZE // 4) % (SIZE // 4 - 8)], 0.01
    if is_trained:
        low = np.vstack([band_levels(spectrum)[:8], np.ones(spectrum.shape[1])])
        own = band_levels(np.vstack([mirrored, mirrored]))[:8]
        gains = np.repeat(np.exp((high_band_model() @ low - own) / 2), 16, axis=0)
    spectrum[SIZE // 4 : -1] = high_gain * gains * mirrored
    return Audio(waveform(spectrum, 2 * len(x)), 2 * sr)


OTHER_AUDIO = "different_recording channel_mix"
TASKS = {
    "beamforming": Task(
        array_clip,
        partial(beamformer, adapts=False),
        beamformer,
        {
            "microphones in reverse order": (
                lambda x, sr: beamformer(x[:, ::-1], sr),
                f"delay filter gain {OTHER_AUDIO}",
            ),
            "steered 50 degrees off": (partial(beamformer, degrees=90), "delay filter gain noise"),
            "one microphone inverted": (lambda x, sr: beamformer(x * [1, 1, -1, 1], sr), "delay filter gain"),
            "the first microphone alone": (lambda x, sr: x[:, 0], "noise gain"),
            "one hop late": (late(beamformer), "delay"),
            "summed, not averaged": (lambda x, sr: 4 * beamformer(x, sr), "gain"),
        },
    ),
    "echo cancellation": Task(
        call_clip,
        partial(canceller, taps=256),
        canceller,
        {
            "inputs swapped": (lambda x, sr: canceller(x[:, ::-1], sr), f"gain {OTHER_AUDIO}"),
            "far end 30 ms late": (lambda x, sr: canceller(np.c_[x[:, 0], np.roll(x[:, 1], 480)], sr), "noise gain"),
            "reset each second": (in_pieces(canceller), "noise gain click block_edges"),
            "bypassed": (lambda x, sr: x[:, 0], "noise gain"),
            "muted": (lambda x, sr: np.zeros(len(x)), "silence"),
            "output 12 dB down": (lambda x, sr: canceller(x, sr) / 4, "gain"),
        },
    ),
    "separation": Task(
        mixture_clip,
        partial(separator, power=0.5),
        separator,
        {
            "one source twice": (lambda x, sr: separator(x, sr)[:, [0, 0]], OTHER_AUDIO),
            "sources trade places halfway": (partial(separator, mask_of=trading_halfway), OTHER_AUDIO),
            "masks one frame late": (partial(separator, mask_of=lambda masks: np.roll(masks, 1, -1)), "noise"),
            "the mixture twice": (lambda x, sr: np.c_[x, x] / 2, f"noise gain {OTHER_AUDIO}"),
            "one output silent": (lambda x, sr: separator(x, sr) * [1, 0], "silence"),
            "one hop late": (late(separator), "delay"),
        },
        {"permute": True},
    ),
    "blind separation": Task(
        two_microphone_clip,
        partial(blind_separator, rounds=8),
        blind_separator,
        {
            "one round": (partial(blind_separator, rounds=1), f"noise gain filter {OTHER_AUDIO}"),
            "frames of 4 ms": (partial(blind_separator, size=64), f"noise gain filter {OTHER_AUDIO}"),
            "one output inverted": (lambda x, sr: blind_separator(x, sr) * [1, -1], "polarity"),
            "restarted each second": (in_pieces(blind_separator), f"noise gain click block_edges {OTHER_AUDIO}"),
        },
        {"permute": True},
    ),
    "bandwidth extension": Task(
        telephone_clip,
        partial(extender, is_trained=False),
        extender,
        {
            "only resamples": (partial(extender, high_gain=0), "filter bands"),
            "high band 20 dB too loud": (partial(extender, high_gain=10), "filter bands noise gain"),
            "each sample twice": (lambda x, sr: Audio(np.repeat(x, 2), 2 * sr), "aliasing delay filter"),
            "returns a bare array": (lambda x, sr: extender(x, sr).samples, "unscorable"),
            "labelled as 22.05 kHz": (lambda x, sr: Audio(extender(x, sr).samples, 22050), "unscorable sample_rate"),
            "loses its last 20 ms": (lambda x, sr: Audio(extender(x, sr).samples[:-320], 2 * sr), "length"),
        },
        {"metrics": ["lsd"]},
    ),
}
