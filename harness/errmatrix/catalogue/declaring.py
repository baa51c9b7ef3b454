"""Declaring cases in a case file: from an annotated function, from a table, or from a strategy and a builder."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Annotated, Any, Literal, NotRequired, TypedDict, TypeVar, Unpack, get_args, get_origin

from hypothesis import strategies as st
from msgspec.structs import replace

from errmatrix.catalogue.case import Case, Draws
from errmatrix.catalogue.links import Links, checked_reports
from errmatrix.catalogue.misuse import Misuse
from errmatrix.common.errors import UsageError, did_you_mean
from errmatrix.common.files import reject_unknown_keys
from errmatrix.common.model import DEVICES, KINDS, RIGHT_RESULT, CaseInfo, ErrorSort, Kind, family_of
from errmatrix.common.subjects import BUNDLED
from errmatrix.inside.mistakes import Side

CaseFunction = TypeVar("CaseFunction", bound=Callable[..., Misuse])

_ID = re.compile("/".join(["[a-z0-9][a-z0-9_-]*"] * 3))
_HOST_FAMILIES = {family for subject in BUNDLED.values() if not subject.has_gpu for family in subject.families}
_declared: ContextVar[list[Case] | None] = ContextVar("declared", default=None)


class Details(TypedDict):
    """The keywords of `case`, `cases` and `add_case`. docs/cases.md describes each."""

    cause: str
    fix: NotRequired[str]
    is_valid: NotRequired[bool]
    mistake: NotRequired[ErrorSort]
    kind: NotRequired[Kind]
    side: NotRequired[Side]
    argument: NotRequired[str]
    setting: NotRequired[str]
    use: NotRequired[str]
    link: NotRequired[Links]
    devices: NotRequired[Sequence[str]]
    legitimate: NotRequired[str | None]
    note: NotRequired[str | None]
    alone: NotRequired[bool]
    pins: NotRequired[Sequence[Mapping[str, Any]]]


@dataclass(frozen=True)
class Call:
    """One row of a table of operations that share a rule.

    Attributes:
        slug: The operation's part of the case id.
        operation: Its dotted name.
        code: The call, with `{name}` fields that calling the row fills in.
        argument: The wrong argument's name in this operation, where the case's `Misuse` gives none.
        link: The upstream reports for this operation.
        use: Tells it from other uses of the operation, as a format or a sort of index does.
    """

    slug: str
    operation: str
    code: str
    _: KW_ONLY
    argument: str = ""
    link: Links = None
    use: str = ""

    def __call__(self, **fields: object) -> str:
        return self.code.format(**fields)


def case(id: str, *, operation: str, **details: Unpack[Details]) -> Callable[[CaseFunction], CaseFunction]:
    """Declare one operation and one broken rule. The function's annotated parameters are drawn."""

    def declare(function: CaseFunction) -> CaseFunction:
        _declare(id, operation, function, details)
        return function

    return declare


def cases(
    id: str, calls: Iterable[Call], *, siblings: Iterable[Call] = (), **details: Unpack[Details]
) -> Callable[[CaseFunction], CaseFunction]:
    """Declare one case for each row of a table. `{}` in the id is the row's slug; the row comes first.

    `siblings` are further rows, which make the mistake of the others' reports in related operations.
    """
    rows = [(call, call.link or details.get("link")) for call in calls]

    def declare(function: CaseFunction) -> CaseFunction:
        reported = [link for _, link in rows]
        for call, link in [*rows, *((each, each.link) for each in siblings)]:
            own: Details = {**details, "link": link, "use": call.use or details.get("use", "")}
            builder, related = partial(function, call), () if (call, link) in rows else reported
            _declare(id.format(call.slug), call.operation, builder, own, argument=call.argument, related=related)
        return function

    return declare


def add_case(
    id: str,
    strategy: st.SearchStrategy[Draws],
    builder: Callable[..., Misuse],
    *,
    operation: str,
    **details: Unpack[Details],
) -> None:
    """Declare a case from data. `strategy` draws a dictionary of plain values, which `builder` gets as keywords."""
    if not isinstance(strategy, st.SearchStrategy):
        raise UsageError(f"Case {id}: its strategy is a {type(strategy).__name__}. Use st.fixed_dictionaries({{...}}).")
    _declare(id, operation, builder, details, strategy=strategy)


@contextmanager
def collecting() -> Iterator[list[Case]]:
    """Gather the cases that are declared inside the block."""
    found: list[Case] = []
    token = _declared.set(found)
    try:
        yield found
    finally:
        _declared.reset(token)


def _declare(
    id: str,
    operation: str,
    builder: Callable[..., Misuse],
    details: Details,
    *,
    argument: str = "",
    related: Sequence[Links] = (),
    strategy: st.SearchStrategy[Draws] | None = None,
) -> None:
    origin = _origin_of(builder)
    where = f"{origin}: case {id}"
    reject_unknown_keys(details, Details.__annotations__, where)
    sibling_of = dict.fromkeys(each.link for links in related for each in checked_reports(links, where) if each.symptom)
    if related and not sibling_of:
        raise UsageError(f"{where} is among the siblings of no report. Give link=BugReport(LINK, SYMPTOM).")
    info = replace(_describe(id, operation, details, where), sibling_of=tuple(sibling_of))
    mistake = details.get("mistake", "value")
    if mistake not in get_args(ErrorSort):
        hint = did_you_mean(str(mistake), get_args(ErrorSort))
        raise UsageError(f"{where}: unknown mistake {mistake!r}.{hint} Use one of {', '.join(get_args(ErrorSort))}.")
    pins = details.get("pins", ())
    if strategy is None:
        # Deferred, so that listing or running other cases does not pay for this one's annotations.
        strategy = st.deferred(lambda: _strategy_from_annotations(builder, id, origin))
        for pin in pins:
            reject_unknown_keys(pin, inspect.signature(builder).parameters, f"{where}, pins")
    if (found := _declared.get()) is not None:
        found.append(Case(info, strategy, builder, origin, mistake, argument, details.get("alone", False), pins))


def _describe(id: str, operation: str, details: Details, where: str) -> CaseInfo:
    if not _ID.fullmatch(id):
        raise UsageError(f"{where}: write the id as FAMILY/operation/rule in lower case, such as mylib/crop/past-end.")
    if not details.get("cause") or not (details.get("fix") or details.get("is_valid")):
        raise UsageError(f"{where} needs cause= and fix=, a line each. A case that is_valid needs no fix.")
    devices = tuple(details.get("devices", ["cpu"] if family_of(id) in _HOST_FAMILIES else DEVICES))
    if not devices or not set(devices) <= set(DEVICES):
        raise UsageError(f"{where}: devices is {details.get('devices')!r}. Give a list of 'cpu', 'cuda' or both.")
    if details.get("kind", KINDS[0]) not in KINDS:
        raise UsageError(f"{where}: kind is {details.get('kind')!r}. Use one of {', '.join(KINDS)}.")
    if details.get("side", "") not in get_args(Side):
        raise UsageError(f"{where}: side is {details.get('side')!r}. Use one of {', '.join(get_args(Side)[1:])}.")
    is_valid = details.get("is_valid", False)
    reports = checked_reports(details.get("link"), where)
    for report in (each for each in reports if each.symptom and each.device not in devices):
        raise UsageError(f"{where}: {report.name} concerns {report.device!r}. Add that to its devices.")
    return CaseInfo(
        id,
        operation,
        "" if is_valid else details["cause"],
        details.get("fix", ""),
        link=reports[0].link if reports else None,
        reports=reports if reports[1:] or any(each.symptom for each in reports) else (),
        devices=devices,
        legitimate=details.get("legitimate") or (RIGHT_RESULT if is_valid else None),
        note=details.get("note"),
        is_valid=is_valid,
        description=details["cause"] if is_valid else "",
        kind=details.get("kind"),
        argument=details.get("argument", ""),
        rule=id.rpartition("/")[2],
        side=details.get("side", ""),
        setting=details.get("setting", ""),
        use=details.get("use", ""),
    )


def _origin_of(builder: Callable[..., Misuse]) -> str:
    code = getattr(builder.func if isinstance(builder, partial) else builder, "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else repr(builder)


def _strategy_from_annotations(function: Callable[..., Misuse], id: str, origin: str) -> st.SearchStrategy[Draws]:
    strategies = {}
    for name, parameter in inspect.signature(function, eval_str=True).parameters.items():
        strategy = _strategy_for(parameter.annotation)
        if strategy is None:
            raise UsageError(
                f"{origin}: parameter {name!r} of case {id} has no strategy. Annotate it with a type "
                "from errmatrix.strategies, with Literal[...] or bool, or with Annotated[type, strategy]."
            )
        strategies[name] = strategy
    return st.tuples(*strategies.values()).map(lambda drawn: dict(zip(strategies, drawn, strict=True)))


def _strategy_for(annotation: Any) -> st.SearchStrategy[Any] | None:
    if get_origin(annotation) is Annotated:
        return next((each for each in reversed(get_args(annotation)) if isinstance(each, st.SearchStrategy)), None)
    if get_origin(annotation) is Literal:
        return st.sampled_from(get_args(annotation))
    return st.booleans() if annotation is bool else None
