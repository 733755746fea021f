"""Findings of several channels as one list."""

from __future__ import annotations

from dataclasses import replace

from .. import wording
from ..findings import Finding


def on_channel(finding: Finding, index: int, channels: int) -> Finding:
    if channels == 1:
        return finding
    return replace(finding, channel=index, message=f"{wording.channel(index, channels)}: {finding.message}")


def merged(by_channel: list[list[Finding]]) -> list[Finding]:
    """What all channels share is said once."""
    shared = [f for f in by_channel[0] if all(f.message in [g.message for g in others] for others in by_channel)]
    said = {finding.message for finding in shared}
    own = [
        on_channel(f, i, len(by_channel)) for i, found in enumerate(by_channel) for f in found if f.message not in said
    ]
    return [*shared, *own]
