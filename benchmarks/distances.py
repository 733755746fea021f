"""`lossy` goldens of chaotic systems against stock effects at equal level: with reruns, and with the fixed limits."""

import argparse
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from tests.support.goldens import Recorder

from .chaotic_outputs import outputs_of


def trial(output, folder):
    """For each kind of limit, whether each fresh rerun fails, and whether each effect does."""
    (golden, given, fresh), changed = output.runs(), output.changed()
    for limits, keywords in (("with reruns", {"reruns": given}), ("fixed limits", {})):
        recorder = Recorder(Path(tempfile.mkdtemp(dir=folder)))
        recorder.record(None, golden, output.sr, mode="lossy", **keywords)
        alarms = [recorder.fails(None, rerun, output.sr, mode="lossy") for rerun in fresh]
        yield (
            limits,
            alarms,
            {name: recorder.fails(None, own, output.sr, mode="lossy") for name, own in changed.items()},
        )


def share(verdicts):
    return f"{sum(verdicts)} of {len(verdicts)} ({100 * sum(verdicts) / len(verdicts):.1f}%)"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", default="report", choices=["tune", "report"])
    parser.add_argument("--cache", type=Path, help="a folder that keeps the systems' and effects' outputs between runs")
    options = parser.parse_args()
    counts, missed, alarming, effects = defaultdict(list), defaultdict(Counter), defaultdict(Counter), set()
    with tempfile.TemporaryDirectory() as folder:
        (cache := options.cache or Path(folder)).mkdir(parents=True, exist_ok=True)
        for output in (outputs := outputs_of(options.half, cache)):
            groups = ["speech" if output.is_speech else "music", "stereo" if output.channels == 2 else "mono"]
            for limits, alarms, caught in trial(output, folder):
                counts[limits, "false alarms"] += alarms
                for group in ("", *(f", {group}" for group in groups)):
                    counts[limits, f"caught{group}"] += caught.values()
                effects.update(caught)
                missed[limits].update(name for name, fails in caught.items() if not fails)
                alarming[limits] += {str(output): sum(alarms)}
    print(f"{len(outputs)} outputs and {len(effects)} effects")
    for (limits, what), verdicts in sorted(counts.items()):
        print(f"{limits}: {what}: {share(verdicts)}")
    for limits in missed:
        print(f"{limits}: missed {dict(missed[limits].most_common())}; false alarms {dict(alarming[limits])}")
