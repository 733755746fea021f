"""proposals.json: what a run offers to `accept`. A report is a download, so nothing read from it is trusted."""

from __future__ import annotations

import hashlib
import json
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from .. import wording
from ..errors import GoldenError
from ..golden.store import format
from ..golden.store.git import Commit
from ..golden.store.ledger import Proposal
from ..golden.store.paths import repository_of, shown
from .folder import SIGNATURE
from .records import Unsettled, decode

PROPOSALS_FORMAT = 4
PROPOSAL_BYTES = 50_000_000  # This is half of the report's limit.
TOO_LARGE = "the report had no room for it: accept the others and run again, or record it with --kudio-update-golden"


@dataclass(frozen=True)
class Module:
    """What tells a test module from its namesakes in another checkout."""

    name: str  # as in a test's id
    path: str
    in_repository: str | None
    source: str | None  # a digest of the module's text

    @classmethod
    def of(cls, path: Path, root: Path) -> Module:
        repository = repository_of(path.parent)
        source = hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() if path.is_file() else None
        in_repository = path.relative_to(repository).as_posix() if repository else None
        return cls(Path(shown(path, root)).as_posix(), path.as_posix(), in_repository, source)


@dataclass(frozen=True)
class Offer:
    module: Module
    golden: Unsettled

    @property
    def label(self) -> str:
        """What `accept -k` searches."""
        return f"{self.module.name}::{self.golden.test} ({self.golden.name})"


@dataclass(frozen=True)
class Offers:
    generator: str
    format: int
    complete: bool  # the run got through all its tests
    commit: Commit | None  # the commit that the run tested
    goldens: tuple[Offer, ...]

    @property
    def proposed(self) -> int:
        return sum(offer.golden.proposal is not None for offer in self.goldens)

    @property
    def choices(self) -> list[tuple[str, str]]:
        """What `accept` takes, and with which flag."""
        total = self.proposed
        losses = sum(offer.golden.proposal.lowers_bar for offer in self.goldens if offer.golden.proposal)
        everything = f"all {total} proposed goldens" if total > 1 else "the proposed golden"
        if not losses:
            return [(everything, "")] if total else []
        others = [(f"the {total - losses} of {total} proposed goldens with no loss", "")] if losses < total else []
        return [*others, (f"{everything}, and lower {wording.count(losses, 'bar')}", "--allow-worse")]

    @classmethod
    def of(cls, unsettled: list[tuple[Path, Unsettled]], root: Path, complete: bool) -> Offers:
        modules = {path: Module.of(path, root) for path in dict(unsettled)}
        offers, room = [], PROPOSAL_BYTES
        for path, golden in unsettled:
            if golden.proposal and not golden.obstacle:
                size = len(json.dumps(golden.proposal.entry)) + len(golden.proposal.waveform or b"") * 4 // 3
                if size <= room:
                    room -= size
                else:
                    golden = replace(golden, obstacle=TOO_LARGE)
            offers.append(Offer(modules[path], replace(golden, proposal=None) if golden.obstacle else golden))
        commit = Commit.checked_out(root if repository_of(root) or not modules else min(modules).parent)
        return cls(SIGNATURE, PROPOSALS_FORMAT, complete, commit, tuple(offers))

    @classmethod
    def read(cls, folder: Path) -> Offers:
        path = folder / "proposals.json"
        try:
            document = json.loads(path.read_bytes())
            if document["generator"] != SIGNATURE or document["format"] != PROPOSALS_FORMAT:
                raise GoldenError(
                    f"{path} has format {document['format']}, and this release reads {PROPOSALS_FORMAT}: "
                    "use the same release of pytest-kudio for the run and here"
                )
            offers: Offers = decode(cls, document)
            for offer in offers.goldens:
                if offer.golden.proposal:
                    _check(offer.golden.proposal)
        except OSError as error:
            raise GoldenError(
                f"{path} cannot be read ({error.strerror}): pass the folder that --kudio-report wrote"
            ) from None
        except (ValueError, KeyError, TypeError) as error:
            raise GoldenError(f"{path} is damaged ({error}): download the report again") from None
        return offers


def _check(proposal: Proposal) -> None:
    from ..golden.store.waveforms import read_waveform

    format.check_entry(proposal.entry)
    format.serialise(proposal.test, proposal.name, proposal.entry)
    if ("file" in proposal.entry) != (proposal.waveform is not None):
        raise ValueError("a waveform is missing, or has no entry")
    if proposal.waveform is not None:
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, proposal.entry["file"])).write_bytes(proposal.waveform)
            read_waveform(path, proposal.entry["sr"])
