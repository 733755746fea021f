"""What a failure's card says about taking its golden."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from .commands import argument
from .gathering import Entry
from .proposals import Offer, Offers


@dataclass(frozen=True)
class Acceptance:
    options: str = ""  # of `pytest-kudio accept DIR`
    obstacle: str = ""


class Acceptances:
    def __init__(self, offers: Offers) -> None:
        self._offers: dict[tuple[str, str], list[Offer]] = defaultdict(list)
        for offer in offers.goldens:
            self._offers[offer.golden.test, offer.golden.name].append(offer)

    def of(self, entry: Entry) -> Acceptance | None:
        for offer in self._offers[entry.test.test, entry.result.name]:
            module, golden = offer.module, offer.golden
            if module.path != entry.test.module and not entry.nodeid.startswith(f"{module.name}::"):
                continue
            if golden.proposal is None:
                return Acceptance(obstacle=golden.obstacle)
            choice = f"-k {argument(offer.label)}"
            return Acceptance(f"{choice} --allow-worse" if golden.proposal.lowers_bar else choice)
        return None
