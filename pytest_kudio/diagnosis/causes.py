"""The table of every cause that `explain` can name. A new cause is one function, and one row here."""

from __future__ import annotations

from collections.abc import Callable

from .amplitude import clipping, distortion, envelope
from .fitting.fit import Cause
from .layout import channels, encoding, validity
from .local import blocks, clicks, gaps, repeats
from .scene import Scene
from .spectral import aliasing, echo, response, tones
from .time import moves, timing
from .unlike import takes

# These keep the two sides from lining up. Each undoes itself in the scene and reports, in the order given here.
STRUCTURAL_CAUSES: tuple[Callable[[Scene], None], ...] = (
    validity.non_finite,
    validity.total_silence,
    encoding.played_headers,
    encoding.clipped_integers,
    encoding.misread_bytes,
    channels.interleaving,
    Scene.skip_silence,  # The causes above need the buffer whole.
    timing.partial_inversion,
    echo.moved_echo,
    moves.moved_samples,
    channels.routing,
    validity.silent_channels,
    takes.other_waveform,
    timing.delay_and_polarity,
    timing.length,
)

# The others return what they would explain of one lined-up channel, and compete for its error. The local and the spread
# ones take turns, so that a click stops biasing a filter, and the filter stops hiding the click.
LOCAL_CAUSES: tuple[Cause, ...] = (
    gaps.gaps,
    repeats.repeats,
    clipping.clipping,
    distortion.waveshape,
    envelope.level_step,
    clicks.clicks,
    blocks.block_edges,
)
SPREAD_CAUSES: tuple[Cause, ...] = (
    tones.tones,
    echo.echo,
    envelope.modulation,
    envelope.changing_level,
    aliasing.shifted_copies,
    response.response,
)
