"""STOI as a training loss. It runs the same code as `stoi`, on torch tensors."""

from __future__ import annotations

import itertools
import warnings
from typing import TYPE_CHECKING

from .audio.container import needed_rate
from .dsp.arrays import Array
from .errors import UnmeasurableWarning, require
from .metrics.arrays import ArrayLibrary
from .metrics.stoi import SHORTEST_STOI_SECONDS, TOO_SHORT_FOR_STOI, BandSegments, mean_correlation, segments

if TYPE_CHECKING:
    import torch
else:
    torch = require("torch", "NegSTOILoss")


def _band_powers(frames: torch.Tensor, window: torch.Tensor, edges: Array) -> torch.Tensor:
    powers = torch.view_as_real(torch.fft.rfft(frames * window, 2 * len(window))).square().sum(-1)
    return torch.stack([powers[:, low:high].sum(-1) for low, high in itertools.pairwise(edges.tolist())])


class NegSTOILoss(torch.nn.Module):
    """The negated STOI, or ESTOI if `extended`, of each item, with gradients.

    Tensors are (time,), (batch, time) or (batch, sources, time), and only time is reduced. An item
    with no speech to score gives 0 and no gradient, so that one such item cannot ruin a training run.
    An item with a NaN or an infinite sample gives NaN, as torch's own losses do.
    """

    def __init__(
        self, sample_rate: float, use_vad: bool = True, extended: bool = False, do_resample: bool = True
    ) -> None:
        super().__init__()
        self.sample_rate = needed_rate(sample_rate, "NegSTOILoss")
        self.use_vad, self.extended, self.do_resample = use_vad, extended, do_resample

    def forward(self, estimates: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        if estimates.shape != targets.shape or estimates.ndim == 0:
            raise ValueError(
                f"both need one shape, with time last, not {tuple(estimates.shape)} and {tuple(targets.shape)}"
            )
        if estimates.shape[-1] < SHORTEST_STOI_SECONDS * self.sample_rate:
            raise ValueError(f"the last axis has {estimates.shape[-1]} samples, so {TOO_SHORT_FOR_STOI}")
        dtype = torch.float64 if torch.float64 in (estimates.dtype, targets.dtype) else torch.float32
        library = ArrayLibrary(
            xp=torch,
            constant=lambda table: torch.as_tensor(table, dtype=dtype, device=estimates.device),
            windows=lambda values, size, hop: values.unfold(-1, size, hop),
            band_powers=_band_powers,
            tiny=1e-60 if dtype == torch.float64 else 1e-20,
            frames_at_once=1 << 12,
        )
        pairs = torch.stack([targets.to(dtype), estimates.to(dtype)], dim=-2).reshape(-1, 2, estimates.shape[-1])
        with torch.autocast(estimates.device.type, enabled=False):  # Half precision cannot hold these energies.
            return -torch.stack([self._score(pair, library) for pair in pairs]).reshape(estimates.shape[:-1])

    def _score(self, pair: torch.Tensor, library: ArrayLibrary) -> torch.Tensor:
        length = pair.shape[-1]
        # The score does not depend on the level, so dividing by it needs no gradient.
        peaks = pair.detach().abs().amax(dim=-1, keepdim=True)
        if not peaks.isfinite().all():  # Otherwise a NaN in a pause would be dropped with that pause.
            return pair.sum() * torch.nan
        pair = pair / torch.where(peaks > 1e-12, peaks, 1.0)

        def segments_of(side: torch.Tensor, clean: BandSegments | None = None) -> BandSegments:
            def read(start: int, stop: int) -> torch.Tensor:
                inside = side[max(start, 0) : stop]
                return torch.nn.functional.pad(inside, (max(-start, 0), stop - max(start, 0) - len(inside)))

            return segments(read, length, self.sample_rate, library, self.use_vad, self.do_resample, clean)

        if not (clean := segments_of(pair[0])).blocks:
            if peaks[0] > 0:
                warnings.warn(f"an item scores 0, because {TOO_SHORT_FOR_STOI}", UnmeasurableWarning, stacklevel=2)
            return pair.sum() * 0
        return mean_correlation(clean, segments_of(pair[1], clean), self.extended, library)
