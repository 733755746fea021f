"""Under `no_worse` and `on_average` an entry holds its bar beside the scores that were last recorded."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy

from ...corpus.rows import BASELINE
from ..store.format import Entry, records


def at_bar(entry: Entry) -> Entry:
    """The entry with its bar for its scores. Where it holds no bar, the scores are the bar."""
    return _changed(entry, lambda _, fields: {"scores": fields["bar"]} if "bar" in fields else {})


def with_bar(entry: Entry, bar: Entry) -> Entry:
    """The entry, with the scores of `bar` as its bar. A corpus's inputs have none, since they may move neither way."""
    bars = {key: fields["scores"] for key, fields in records(bar).items() if key[0] != BASELINE and "scores" in fields}
    return _changed(entry, lambda key, _: {"bar": deepcopy(bars[key])} if key in bars else {})


def _changed(entry: Entry, change: Callable[[tuple[str, str], Entry], Entry]) -> Entry:
    methods: dict[str, dict[str, Entry]] = {}
    for (method, clip), fields in records(entry).items():
        methods.setdefault(method, {})[clip] = fields | change((method, clip), fields)
    return entry | {"methods": methods} if "methods" in entry else methods[""][""]
