"""Which golden checks an exception comes from."""

from __future__ import annotations

from collections.abc import Iterator, Set

from ..errors import AudioAssertionError


def origins(error: BaseException | None, failures: Set[int], seen: Set[int] = frozenset()) -> Iterator[int | None]:
    """Of `failures`, the ids of failed checks' results, those that led to this error. None is any other cause."""
    if error is None or id(error) in seen:
        yield None
        return
    seen = seen | {id(error)}
    if isinstance(error, AudioAssertionError) and id(error.result) in failures:
        yield id(error.result)
        yield from filter(None, origins(error.__context__, failures, seen))  # a check in `finally`
    elif isinstance(members := getattr(error, "exceptions", None), tuple):  # a group, or its backport
        for member in members:
            yield from origins(member, failures, seen)
    elif isinstance(raised := getattr(error, "exc_info", None), tuple):  # from a doctest
        yield from origins(raised[1], failures, seen)
    elif isinstance(error, AssertionError):
        # An assertion about a caught failure, such as pytest.raises(match=...), fails in its own right.
        yield from origins(error.__cause__, failures, seen)
    else:
        yield from origins(error.__cause__ or error.__context__, failures, seen)
