"""`assert_robust`: one search and one reduction for all six checks."""

from __future__ import annotations

import itertools
import random
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from .. import finding_of, wording
from ..assertions.blocks import BLOCK_SIZES
from ..errors import AudioError
from ..keywords import checked_flag, checked_number
from ..verdict import Verdict, conclude, failed, passed
from . import trials
from .cases import Case, reduced, settings, singles_of
from .command import Command
from .isolation import TIMEOUT_SECONDS, LostProcessError, Runner, is_foreign
from .parameters import Choices, Parameters, Range
from .processor import Processor, checked_processor

__tracebackhide__ = True

Faults: TypeAlias = dict[str, tuple[Case, str]]  # It maps a check to its failing case, and what is wrong there.

PROGRESS_SECONDS = 2  # A search that takes longer shows its progress.


@dataclass(frozen=True)
class Check:
    trial: Callable[..., str | None]
    variant: str  # A message puts a case's variant in these words.
    variants: tuple[Any, ...]  # The defaults get all of them.
    searched: int  # Other settings get this many of the first.
    most_settings: int
    advice: str
    all_rates: bool = False


CHECKS = {
    "finite": Check(
        trials.finite,
        "on {}",
        ("all", "silence", "impulse", "DC", "half rate", "noise"),
        1,
        120,
        "keep frequencies under half the rate and feedback under 1, and look for a division by zero or log(0)",
        all_rates=True,
    ),
    "blocks": Check(
        trials.blocks,
        "at block size {}",
        ("varying", *(size for size in BLOCK_SIZES if isinstance(size, int) and size > 1)),
        1,
        48,
        "carry every filter's state, phase and envelope from one block to the next",
    ),
    "state": Check(
        trials.state, "", (None,), 1, 48, "keep state in the instance, clear all of it in reset(), and seed"
    ),
    "tail": Check(
        trials.tail,
        "",
        ("loud burst", *trials.FAINT_BURSTS),
        3,
        24,
        "flush tiny values in each feedback path to zero, keep its gain under 1, and round towards zero",
    ),
    "rates": Check(trials.rates, "", (None,), 1, 6, "look for a fixed rate, or a length that is given in samples"),
    "automation": Check(trials.automation, "", (), 0, 18, "smooth the parameter for each sample"),
}
MOST_MOVES = 90  # This bounds the cases of `automation`, which moves each parameter in each setting.


def assert_robust(
    processor: Processor,
    *,
    finite: bool = True,
    blocks: bool = True,
    state: bool = True,
    tail: bool = True,
    rates: bool = True,
    automation: bool = True,
    case: Mapping[str, Any] | None = None,
    timeout: float | None = None,
) -> None:
    """Search a processor's rates and parameters for faults. Each check is a keyword that turns it off.

    `case` repeats one case, as a failure prints it. `timeout` is the seconds that a plugin file or a program may take
    for one case on a free core.
    """
    flags = dict(zip(CHECKS, (finite, blocks, state, tail, rates, automation), strict=True))
    wanted = [name for name, flag in flags.items() if checked_flag(flag, name)]
    conclude("assert_robust", robust_verdict(processor, wanted, case, timeout, _as_call))


def _as_call(case: Case) -> str:
    return f"assert_robust(processor, case={case.as_dict()!r})"


def robust_verdict(
    processor: Processor,
    wanted: list[str],
    stated_case: Mapping[str, Any] | None,
    timeout: float | None,
    spelt: Callable[[Case], str],
) -> Verdict:
    """`spelt` gives the call that repeats a case."""
    checked_processor(processor, "assert_robust")
    if timeout is not None and not is_foreign(processor):
        raise ValueError("timeout is for a plugin file or a program, since code in this process cannot be stopped")
    if timeout is not None and checked_number(timeout, "timeout") <= 0:
        raise ValueError(f"timeout is a positive number of seconds, not {timeout!r}")
    only = None if stated_case is None else _checked_case(stated_case, wanted)
    with Runner(processor, timeout or TIMEOUT_SECONDS) as runner:
        search = _Search(runner, processor, wanted)
        try:
            parameters, can_set = runner(_description)
        except AudioError as error:
            return _failure({"finite": (Case("finite", search.home, "all"), str(error))}, spelt, [])
        if only:
            _refuse_unknown_variant(only, parameters)
            cases = {only.check: [only]}
        else:
            cases = {name: list(search.cases(name, parameters, can_set)) for name in wanted}
        if not any(cases.values()):
            raise ValueError("no check is left that applies to this processor, so nothing could fail")
        faults = search.run(cases, reduce=only is None)
    idle = [name for name, own in cases.items() if not own]
    notes = [f"Not tried, because they do not apply: {', '.join(idle)}."] * bool(idle) + search.notes
    if faults:
        return _failure(faults, spelt, notes)
    tried = wording.listed([name for name, own in cases.items() if own], len(CHECKS))
    return passed(f"no fault in {wording.count(search.count, 'case')} of {tried}").noting(*notes)


def _checked_case(stated: Mapping[str, Any], wanted: list[str]) -> Case:
    try:
        case = Case(**stated)
    except TypeError:
        raise TypeError(f"case is a mapping as a failure prints it, with a check and sr, not {stated!r}") from None
    if case.check not in wanted:
        raise ValueError(f"the case has an {wording.unknown('check', case.check, wanted)}")
    return case


def _refuse_unknown_variant(case: Case, parameters: Parameters) -> None:
    known = CHECKS[case.check].variants or _continuous(parameters)
    if case.variant not in known:
        raise ValueError(f"the case has an {wording.unknown('variant', case.variant, map(str, known))}")


def _continuous(parameters: Parameters) -> tuple[str, ...]:
    return tuple(name for name, values in parameters.items() if isinstance(values, Range))


def _description(processor: Processor) -> tuple[Parameters, bool]:
    return processor.parameters, processor.start(trials.home_rate(processor)).has("set")


def _attempt(processor: Processor, case: Case) -> str | None:
    # numpy's warnings would be errors under `-W error`. The output shows whether they did harm.
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return CHECKS[case.check].trial(processor.at(**case.parameters) if case.parameters else processor, case)


class _Search:
    def __init__(self, runner: Runner, processor: Processor, wanted: list[str]) -> None:
        self._runner, self._processor, self._wanted = runner, processor, wanted
        self.home, self.count = trials.home_rate(processor), 0
        self.notes: list[str] = []
        self._is_lost = False

    def cases(self, name: str, parameters: Parameters, can_set: bool) -> Iterator[Case]:
        """The defaults come first. The seed is fixed, so that every run tries the same cases."""
        check, chance, home = CHECKS[name], random.Random(0), self.home
        others = [sr for sr in self._processor.rates if sr != home]
        tried = list(itertools.islice(settings(parameters, chance), check.most_settings))
        if name == "automation":
            moves = itertools.product([{}, *tried], _continuous(parameters) if can_set else ())
            for setting, moved in itertools.islice(moves, max(MOST_MOVES, len(parameters))):
                yield Case(name, home, moved, {key: value for key, value in setting.items() if key != moved})
        elif name == "rates":
            others.sort(key=lambda sr: abs(sr - home / 2))  # Half the home rate shows much, and costs little.
            yield from (Case(name, sr) for sr in others)
            choices = singles_of(parameters, Choices)[: check.most_settings]
            for setting, sr in itertools.product([*choices, *(own for own in tried if len(own) > 1)], others[:1]):
                yield Case(name, sr, None, setting)
        elif name != "blocks" or not isinstance(self._processor.make, Command):
            rates = [home, *others * check.all_rates]
            yield from (Case(name, sr, variant) for variant in check.variants for sr in rates)
            yield from (Case(name, sr, check.variants[0]) for sr in others if not check.all_rates)
            for setting, variant, sr in itertools.product(tried, check.variants[: check.searched], rates):
                yield Case(name, sr, variant, setting)

    def run(self, cases: dict[str, list[Case]], reduce: bool) -> Faults:
        """Each check's first fault. A check does not go on after that, since most further cases would repeat it."""
        from tqdm import tqdm

        faults: Faults = {}
        everything = list(itertools.chain(*cases.values()))
        broken: dict[str, list[tuple[Case, str]]] = {name: [] for name in cases}
        for case in tqdm(everything, unit="case", leave=False, disable=None, delay=PROGRESS_SECONDS):
            if case.check in faults:
                continue
            is_broken, fault = self._attempt(case)
            if not fault:
                continue
            # A NaN, an exception or a crash is a fault of `finite`, whichever check meets it.
            check = "finite" if is_broken and "finite" in self._wanted else case.check
            if is_broken and case.check != "finite":
                broken[case.check].append((case, fault))
            if self._is_lost or (check not in faults and (check == "finite" or not is_broken)):
                attempt = partial(self._same_fault, is_broken)
                faults[check] = reduced(case, fault, self._simpler, attempt) if reduce else (case, fault)
            if self._is_lost:  # Each further crash would cost a new process, and each hang the whole timeout.
                self.notes.append("The search ended there.")
                return faults
        for name, own in broken.items():
            if own and len(own) == len(cases[name]) and "finite" not in faults:
                faults[name] = own[0]  # A check none of whose cases could be played has not passed.
            elif own and "finite" not in faults:
                self.notes.append(f"{wording.count(len(own), 'case')} of {name} could not be played: {own[0][1]}.")
        return faults

    def _attempt(self, case: Case) -> tuple[bool, str | None]:
        """Whether the output was unusable, and the fault."""
        self.count += 1
        try:
            return False, self._runner(_attempt, case)
        except AudioError as error:
            self._is_lost |= isinstance(error, LostProcessError)
            return True, str(error)

    def _same_fault(self, was_broken: bool, case: Case) -> str | None:
        is_broken, fault = self._attempt(case)
        return fault if is_broken == was_broken else None

    def _simpler(self, case: Case) -> Iterator[Case]:
        if case.check != "rates":
            yield replace(case, sr=self.home)
        check = CHECKS[case.check]
        if case.variant in ("all", "varying"):
            yield from (replace(case, variant=variant) for variant in check.variants[1:])


def _failure(faults: Faults, spelt: Callable[[Case], str], notes: list[str]) -> Verdict:
    findings = []
    for check, (case, fault) in faults.items():
        setting = ", ".join(f"{name}={value!r}" for name, value in case.parameters.items())
        variant = CHECKS[case.check].variant.format(case.variant).replace("on all", "")
        where = " ".join(filter(None, [f"at {case.sr} Hz", f"with {setting or 'its defaults'}", variant]))
        findings.append(finding_of.fault(check, f"{where}, {fault}"))
    names = list(faults)
    repeats = [f"Repeat it: {spelt(case)}" for case, _ in faults.values()]
    # An exception, a crash or a wrong shape says for itself where to look.
    is_vague = names[0] != "finite" or faults["finite"][1].startswith("the output")
    advice = [f"Next: {CHECKS[names[0]].advice}."] * is_vague
    return failed(
        f"the processor fails {wording.listed(names, len(CHECKS))}", None, tuple(findings), (*advice, *repeats, *notes)
    )
