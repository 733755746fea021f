"""`accept`."""

from __future__ import annotations

import re
import sys
from argparse import Namespace
from pathlib import Path

from .. import wording
from ..report.accept import accept as accept_offers
from ..report.proposals import Offers
from ..report.terminal import printable


def accept(arguments: Namespace) -> int:
    offers = Offers.read(Path(arguments.report))
    pattern = re.compile(".*".join(map(re.escape, arguments.k.split("*"))), re.IGNORECASE)
    labelled = [(f"{o.module.name}::{o.golden.test} ({o.golden.name})", o) for o in offers.goldens]
    exact = [offer for label, offer in labelled if label == arguments.k]
    chosen = exact or [offer for label, offer in labelled if pattern.search(label)]
    if arguments.k and not chosen:
        raise ValueError(
            f"-k {arguments.k} matches none of the report's {wording.count(len(offers.goldens), 'golden')}"
        )
    accepted = accept_offers(chosen, Path.cwd(), arguments.allow_worse)
    if not offers.complete:
        accepted.errors.append("the run did not get through all its tests, so more goldens may have moved")
    for line in accepted.taken + accepted.expected:
        print(printable(line))
    for error in accepted.errors:
        print(printable(f"pytest-kudio: error: {error}"), file=sys.stderr)
    if chosen:
        print(f"{len(accepted.taken)} of {wording.count(len(chosen), 'golden')} accepted")
    else:
        print("No golden check failed in that run, so there is nothing to accept.")
    if accepted.taken:
        print("A test stops at its first failed check: run the tests again to reach any later ones.")
    return bool(accepted.errors)
