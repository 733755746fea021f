"""Channels that are lost, swapped, mixed or wrongly interleaved."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ... import finding_of, wording
from ...alignment.delay import measure_alignment
from ...alignment.fits import MOST_ROUTED_CHANNELS, ROUTING_MARGIN, channel_order
from ...alignment.identity import CLOSE_CORRELATION, MIN_CORRELATION
from ...audio.track import Track, shared_part
from ...dsp.arrays import TINY, Array, Floats, squared
from ...dsp.decibels import amplitude_db
from ...dsp.frames import faded, power_of_two, spectral_matrix
from ...findings import Finding
from ..scene import Scene

EXPLAINED_MISFIT = -2.0  # A misfit is the mean log share of the power that a mix leaves: here about a tenth.
RELATED_MISFIT = -1.2  # This one leaves 30%. A reverb, or a mix of unrelated channels, leaves more.
PLAIN_MARGIN = 1.0  # An account that lowers the misfit by this much leaves about a third of what another does.
MID_SIDE = np.array([[1.0, 1.0], [1.0, -1.0]])


def interleaving(scene: Scene) -> None:
    """A buffer read in the wrong layout."""
    count, output = len(scene.model), scene.loudest()
    if count == 1:
        return
    direct = scene.alignment(scene.likely_sources(output)[0], output).correlation
    sizes = len(scene.observed[0]) * scene.channels, len(scene.model[0]) * count
    if direct > 0.7 or max(sizes) > 1.4 * min(sizes):
        return
    planar = np.stack(scene.model)
    layouts: dict[str, list[Floats]] = {}
    if scene.channels == count:
        layouts["planar samples were read as interleaved"] = list(planar.reshape(-1, count).T)
        layouts["interleaved samples were read as planar"] = list(planar.T.reshape(count, -1))
    elif scene.channels == 1:
        layouts["the channels lie interleaved in it, as stereo read as mono"] = [planar.T.ravel()]
    for mistake, model in layouts.items():
        found = [measure_alignment(Track(x), Track(scene.observed[output]), None) for x in model]
        if max(each.correlation for each in found) > max(MIN_CORRELATION, 1.3 * direct):
            # Whatever else was done to the audio is scrambled with it, so no further cause would be true.
            scene.finished = found[output].correlation < CLOSE_CORRELATION or found[output].delay != 0
            scene.model = [np.ascontiguousarray(samples) for samples in model]
            scene.reference_length, scene.natural_end = len(model[0]), len(model[0])
            if scene.channels == count:
                how = f"wrong interleaving: {mistake} (reshape where a transpose is due)"
                scene.report(finding_of.channel_mix(how))
            else:
                mono = finding_of.channel_count(1, count, scene.clock.against)
                scene.report(finding_of.encoding(f"{mono}: {mistake}"))
            return


def routing(scene: Scene) -> None:
    """Which reference channels feed each observed one."""
    count, against = len(scene.model), scene.clock.against
    if count == scene.channels == 1:
        return
    if max(count, scene.channels) > MOST_ROUTED_CHANNELS:
        if count != scene.channels:
            scene.finished = True
            scene.report(finding_of.channel_count(scene.channels, count, against))
        return
    spectra = _Spectra(scene)
    if count != scene.channels:
        mixes = [spectra.best_mix(output, min(output, count - 1)) for output in range(scene.channels)]
        scene.model = [mix @ np.stack(scene.model) for mix in mixes]
        finding = finding_of.channel_count(scene.channels, count, against)
        is_downmix = scene.channels == 1 and spectra.misfit(0, mixes[0]) < EXPLAINED_MISFIT
        scene.report(
            replace(finding, message=f"{finding}: it is {_recipe(mixes[0], against)}") if is_downmix else finding
        )
        return
    singles, reference = np.eye(count), list(scene.model)
    misfits = np.array([[spectra.misfit(output, single) for single in singles] for output in range(count)])
    if count == 2 and _undo_mid_side(scene, spectra, misfits):
        return
    order = channel_order(misfits)
    if order != sorted(order):
        scene.model = [scene.model[source] for source in order]
        scene.report(finding_of.channel_swap(order))
    mixed = {}
    for output, source in enumerate(order):
        mix = spectra.best_mix(output, source)
        stray = np.abs(np.delete(mix, source)).max()
        # Where the sources are filtered copies of one sound, a second one only stands in for a longer filter.
        are_alike = np.delete(misfits[output], source).min() < misfits[output, source] + PLAIN_MARGIN
        bar = min(misfits[output, source] - (PLAIN_MARGIN if are_alike else ROUTING_MARGIN), RELATED_MISFIT)
        if stray > 0.002 and spectra.misfit(output, mix) < bar:
            mixed[output] = mix
            scene.model[output] = mix @ np.stack(reference)
    if mixed:
        scene.report(_mix_finding(mixed, order, against))


def _undo_mid_side(scene: Scene, spectra: _Spectra, misfits: Floats) -> bool:
    bars = np.minimum(misfits.min(axis=1) - ROUTING_MARGIN, EXPLAINED_MISFIT)
    if any(spectra.misfit(output, mix) > bars[output] for output, mix in enumerate(MID_SIDE)):
        return False
    gains = [spectra.gain(output, mix) for output, mix in enumerate(MID_SIDE)]
    scale = min((0.5, 0.5**0.5, 1.0), key=lambda usual: abs(amplitude_db(usual / gains[0])))
    mixes = scale * np.sign(gains)[:, None] * MID_SIDE
    scene.model = list(mixes @ np.stack(scene.model))
    message = "the channels hold mid and side, the sum and the difference of left and right"
    scene.report(finding_of.channel_mix(message, tuple(map(tuple, mixes.round(4).tolist()))))
    return True


def _recipe(mix: Floats, against: str) -> str:
    terms = [(weight, wording.channel(index, len(mix))) for index, weight in enumerate(mix) if abs(weight) > 0.002]
    if len(terms) == 1:
        return f"{against}'s {terms[0][1]}"
    return " + ".join(f"{weight:.2g} × {name}" for weight, name in terms).replace("+ -", "- ").replace(" × ", " x ")


def _mix_finding(mixed: dict[int, Floats], order: list[int], against: str) -> Finding:
    count, (output, mix) = len(order), next(iter(mixed.items()))
    value = {index: tuple(np.round(weights, 4).tolist()) for index, weights in mixed.items()}
    leak = np.abs(np.delete(mix, order[output])).max() / max(abs(mix[order[output]]), 1e-9)
    if len(mixed) == count and all(np.allclose(mix, other, atol=0.03) for other in mixed.values()):
        message = f"downmix: every channel is {_recipe(mix, against)}"
    else:
        message = f"{wording.channel(output, count)} is {_recipe(mix, against)}"
        message = f"crosstalk at {amplitude_db(leak):.1f} dB: {message}" if leak < 0.9 else message
    rows = tuple(value.get(index, tuple(float(k == order[index]) for k in range(count))) for index in range(count))
    return finding_of.channel_mix(message, rows).about(output if len(mixed) == 1 else None)


class _Spectra:
    """Cross-spectra of all channels, to judge a mix of reference channels while allowing for a filter."""

    def __init__(self, scene: Scene) -> None:
        loudest = scene.loudest()
        delay = scene.alignment(scene.likely_sources(loudest)[0], loudest).delay
        inputs = [shared_part(Track(model), Track(scene.observed[0]), delay)[0].read() for model in scene.model]
        outputs = [shared_part(Track(scene.model[0]), Track(y), delay)[1].read() for y in scene.observed]
        size = max(8, min(2048, power_of_two(len(inputs[0]) / 32)))
        matrix = spectral_matrix([faded(samples, size) for samples in inputs + outputs], size)[..., 1:]
        count = len(inputs)
        power = np.einsum("iif->f", matrix[:count, :count]).real
        matrix = matrix[..., power >= 1e-7 * power.max()]
        self.inputs, self.cross = matrix[:count, :count].real, matrix[count:, :count]
        self.outputs = np.einsum("iif->if", matrix[count:, count:]).real
        # Frequencies count alike on a log scale, so that a filter's empty top octave does not decide.
        self.weights = 1 / (8 + np.flatnonzero(power >= 1e-7 * power.max()))
        self.weights /= self.weights.sum()

    def _fit(self, output: int, mix: Floats) -> tuple[Array, Floats]:
        """The best filter for this mix, and the power that it leaves."""
        power = np.einsum("i,ijf,j->f", mix, self.inputs, mix) + 1e-12 * np.trace(self.inputs) + TINY
        cross = mix @ self.cross[output]
        left = self.outputs[output] - squared(cross) / power
        return cross / power, np.maximum(left, 1e-6 * self.outputs[output] + TINY)

    def misfit(self, output: int, mix: Floats) -> float:
        """The mean log share of the output that the mix cannot explain: 0 if it explains nothing."""
        if not self.outputs[output].any():
            return 0.0 if (mix @ self.inputs.sum(axis=-1) @ mix) > 0 else -10.0
        return float(self.weights @ np.log(self._fit(output, mix)[1] / (self.outputs[output] + TINY)))

    def gain(self, output: int, mix: Floats) -> float:
        return float((mix @ self.cross[output]).real.sum() / (mix @ self.inputs.sum(axis=-1) @ mix + TINY))

    def best_mix(self, output: int, source: int) -> Floats:
        """Alternating least squares of one real mix and one filter."""
        singles = np.eye(len(self.inputs))
        mix = min(singles, key=lambda single: self.misfit(output, single) - 1e-6 * single[source])
        for _ in range(60):
            response, left = self._fit(output, mix)
            weights = self.weights / left
            gram = self.inputs @ (squared(response) * weights)
            pull = (self.cross[output] * response.conj()).real @ weights
            if not pull.any():
                return singles[source]
            # The ridge keeps identical reference channels from sharing the weight.
            mix = mix + (step := np.linalg.solve(gram + 1e-9 * np.trace(gram) * singles, pull - gram @ mix))
            if np.abs(step).max() < 1e-9:
                break
        mix = mix * (np.sign(mix[source if abs(mix[source]) > 0.5 * np.abs(mix).max() else np.argmax(np.abs(mix))]))
        power = np.einsum("i,ijf,j->f", mix, self.inputs, mix)
        level = float(np.abs(mix @ self.cross[output]).sum() / max(power.sum(), TINY))
        # Mixers keep the sum, the power or the largest weight at 1. Any other level is a gain.
        norms = [np.linalg.norm(mix, order) for order in (1, 2, np.inf)]
        return mix / min(norms, key=lambda norm: abs(amplitude_db(norm * level)))
