"""Golden checks without a pytest run around them, for trials by the thousand."""

from unittest.mock import patch

from pytest_kudio import AudioAssertionError, Golden
from pytest_kudio.audio.cache import AudioCache
from pytest_kudio.golden.record.judgement import Judgement
from pytest_kudio.golden.settings import Settings
from pytest_kudio.golden.store import format, writer
from pytest_kudio.golden.store.folder import Folder
from pytest_kudio.golden.store.ledger import Ledger
from pytest_kudio.golden.store.paths import Place, folder_of
from pytest_kudio.verdict import failed, passed


class Recorder:
    """Calls a method of `Golden` on real files in a folder. With `keep`, the outputs are kept there too."""

    def __init__(self, folder, method="check", allow_worse=False, keep=False):
        self.module, self.method, self.allow_worse = folder / "test_trial.py", method, allow_worse
        self.place = Place(folder_of(self.module), "test", "default")
        self.cache = AudioCache(folder, 10**9) if keep else None

    def _call(self, updating, arguments, keywords):
        ledger = Ledger(Folder(self.place.folder), "test", updating, lambda *_: "pytest", self.allow_worse)
        getattr(Golden(ledger, Settings(), self.cache), self.method)(*arguments, **keywords)
        return [conclusion.proposal for conclusion in ledger.conclusions]

    def propose(self, *arguments, **keywords):
        return self._call(True, arguments, keywords)

    def record(self, *arguments, **keywords):
        """What the update says that it changed."""
        proposals = [(self.module, proposal) for proposal in self.propose(*arguments, **keywords)]
        applied = writer.apply(proposals, allow_worse=self.allow_worse)
        assert not applied.errors + applied.refused
        return "".join(proposal.change for _, proposal in applied.written)

    def fails(self, *arguments, **keywords):
        """The verdict alone, without the diagnosis that a failure costs."""
        with patch.object(
            Judgement, "decide", lambda found, *_: (failed("", None) if found.failure else passed(""), None)
        ):
            return self.failure(*arguments, **keywords) is not None

    def failure(self, *arguments, **keywords):
        try:
            self._call(False, arguments, keywords)
        except AudioAssertionError as error:
            return error
        return None

    @property
    def file(self):
        return self.place.file

    @property
    def entry(self):
        return Folder(self.place.folder).get("test", "default").entry

    def store(self, entry):
        self.file.write_bytes(format.serialise("test", "default", entry))
