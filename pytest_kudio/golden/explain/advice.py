"""Which other call may suit a test that failed, so that nobody has to learn the modes before the first test."""

from __future__ import annotations

from ...diagnosis.failures import WITHOUT_REFERENCE
from ...findings import Trait
from ...results import CheckResult
from ..modes import Mode

# An effect does these to its input on purpose, and no keyword declares them.
_BY_DESIGN = ("pitch", "channel_count")
# One run of an unseeded system looks like this beside another.
_OTHER_RUN = ("noise", "different_recording", "score")
_RERUNS = {
    "scores": "reruns=, a function that makes another output",
    "audio": "reruns=, a function that makes another output",
    "processor": "reruns=8",
}

ON_AVERAGE = "To fail only when the test set gets worse, pass mode='on_average'. That also suits output that varies."
NO_WORSE = "To fail only when a score gets worse, pass mode='no_worse'."


def for_refused_pair(result: CheckResult) -> tuple[str, ...]:
    """For a pair that cannot be recorded, such as the input and output of a pitch shifter or an upmixer."""
    is_by_design = any(finding.kind in _BY_DESIGN for finding in result.findings)
    return (WITHOUT_REFERENCE,) if is_by_design and WITHOUT_REFERENCE not in result.notes else ()


def for_change(result: CheckResult, kind: str, mode: Mode) -> tuple[str, ...]:
    """For an output that differs from its golden. No looser mode is offered beside a bug or a changed test."""
    named = [finding for finding in result.findings if finding.kind not in _OTHER_RUN]
    is_chosen = mode.is_exact or mode.reruns_differ or mode.has_bar
    if is_chosen or kind == "values" or any(finding.has(Trait.BUG | Trait.SETUP) for finding in named):
        return ()
    if kind == "corpus":
        return (ON_AVERAGE,) * bool(result.scores)
    may_be_rerun = all(finding.has(Trait.VAGUE) for finding in named[:1])
    lossy = f"If the output differs from run to run, record it with mode='lossy' and {_RERUNS[kind]}."
    return (lossy,) * may_be_rerun + (NO_WORSE,) * any(finding.kind == "score" for finding in result.findings)
