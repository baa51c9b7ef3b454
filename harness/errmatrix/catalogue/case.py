"""Declaring cases."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from typing import Annotated, Any, Literal, NotRequired, TypedDict, TypeVar, Unpack, get_args, get_origin

from hypothesis import strategies as st

from errmatrix.catalogue.misuse import Misuse, Skipped, spellings
from errmatrix.errors import UsageError, did_you_mean
from errmatrix.files import reject_unknown_keys
from errmatrix.model import FAMILIES, CaseInfo, Facts, Mistake, Script

Draws = dict[str, Any]
CaseFunction = TypeVar("CaseFunction", bound=Callable[..., Misuse])

_ID = re.compile(rf"({'|'.join(FAMILIES)})/[a-z0-9][a-z0-9_-]*/[a-z0-9][a-z0-9_-]*")
_declared: ContextVar[list["Case"] | None] = ContextVar("declared", default=None)


class Details(TypedDict):
    """The keywords of `case` and `cases`. docs/cases.md describes each."""

    cause: str
    fix: str
    mistake: NotRequired[Mistake]
    link: NotRequired[str | None]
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
        link: An upstream report for this operation.
    """

    slug: str
    operation: str
    code: str
    _: KW_ONLY
    argument: str = ""
    link: str | None = None

    def __call__(self, **fields: object) -> str:
        return self.code.format(**fields)


@dataclass(frozen=True)
class Case:
    info: CaseInfo
    function: Callable[..., Misuse]
    origin: str
    mistake: Mistake
    argument: str
    alone: bool
    pins: Sequence[Mapping[str, Any]]

    @cached_property
    def strategies(self) -> dict[str, st.SearchStrategy[Any]]:
        """One strategy for each parameter, read from its annotation."""
        parameters = inspect.signature(self.function, eval_str=True).parameters
        return {name: self._strategy_for(name, parameter.annotation) for name, parameter in parameters.items()}

    def _strategy_for(self, name: str, annotation: Any) -> st.SearchStrategy[Any]:
        if get_origin(annotation) is Annotated:
            for extra in reversed(get_args(annotation)):
                if isinstance(extra, st.SearchStrategy):
                    return extra
        if get_origin(annotation) is Literal:
            return st.sampled_from(get_args(annotation))
        if annotation is bool:
            return st.booleans()
        raise UsageError(
            f"{self.origin}: parameter {name!r} of case {self.info.id} has no strategy. Annotate it with a type "
            "from errmatrix.strategies, with Literal[...] or bool, or with Annotated[type, strategy]."
        )

    def build(self, draws: Draws) -> tuple[Script, str] | None:
        """The script and its control for these draws, or None if the case discards them."""
        try:
            misuse = self.function(**draws)
            if not isinstance(misuse, Misuse):
                raise TypeError(f"it returned {type(misuse).__name__}, not a Misuse")
            source, control, line = misuse.render()
            facts = Facts(
                self.mistake,
                (self.info.operation.rpartition(".")[2],),
                tuple((misuse.argument or self.argument).split()),
                spellings(misuse.value),
                spellings(misuse.bound),
                tuple(each for each in spellings(misuse.dimension) if isinstance(each, int)),
            )
            if misuse.legitimate_if:
                compile(misuse.legitimate_if, "legitimate_if", "eval")
                if not self.info.legitimate:
                    raise ValueError("legitimate_if needs the reason too; pass legitimate= to the decorator")
        except Skipped:
            return None
        except Exception as error:
            raise UsageError(
                f"{self.origin}: case {self.info.id} fails on the draws {draws}: "
                f"{type(error).__name__}: {error}. Mend the case."
            ) from error
        return Script(source, line, facts, misuse.legitimate_if), control


def case(id: str, *, operation: str, **details: Unpack[Details]) -> Callable[[CaseFunction], CaseFunction]:
    """Declare one operation and one broken rule. The function's annotated parameters are drawn."""

    def declare(function: CaseFunction) -> CaseFunction:
        _register(id, operation, function, _origin_of(function), "", details)
        return function

    return declare


def cases(id: str, calls: Iterable[Call], **details: Unpack[Details]) -> Callable[[CaseFunction], CaseFunction]:
    """Declare one case for each row of a table. `{}` in the id is the row's slug; the row comes first."""

    def declare(function: CaseFunction) -> CaseFunction:
        for call in calls:
            own: Details = {**details, "link": call.link or details.get("link")}
            _register(
                id.format(call.slug), call.operation, partial(function, call), _origin_of(function), call.argument, own
            )
        return function

    return declare


@contextmanager
def collecting() -> Iterator[list[Case]]:
    """Gather the cases that are declared inside the block."""
    found: list[Case] = []
    token = _declared.set(found)
    try:
        yield found
    finally:
        _declared.reset(token)


def _origin_of(function: Callable[..., Misuse]) -> str:
    return f"{function.__code__.co_filename}:{function.__code__.co_firstlineno}"


def _register(
    id: str, operation: str, function: Callable[..., Misuse], origin: str, argument: str, details: Details
) -> None:
    where = f"{origin}: case {id}"
    if not _ID.fullmatch(id):
        raise UsageError(
            f"{where}: write the id as FAMILY/operation/rule in lower case, with one of {', '.join(FAMILIES)}."
        )
    reject_unknown_keys(details, Details.__annotations__, where)
    if not details.get("cause") or not details.get("fix"):
        raise UsageError(f"{where} needs cause= and fix=, a line each.")
    mistake = details.get("mistake", "value")
    devices = tuple(details.get("devices", ["cpu"] if id.startswith("pil/") else ["cpu", "cuda"]))
    if mistake not in get_args(Mistake):
        raise UsageError(f"{where}: unknown mistake {mistake!r}.{did_you_mean(str(mistake), get_args(Mistake))}")
    if not devices or not set(devices) <= {"cpu", "cuda"}:
        raise UsageError(f"{where}: devices is {details.get('devices')!r}. Give a list of 'cpu', 'cuda' or both.")
    optional = {key: details.get(key) for key in ("link", "legitimate", "note")}
    info = CaseInfo(id, operation, details["cause"], details["fix"], devices=devices, **optional)  # type: ignore[arg-type]
    declared = Case(info, function, origin, mistake, argument, details.get("alone", False), details.get("pins", ()))
    for pin in declared.pins:
        reject_unknown_keys(pin, declared.strategies, f"{where}, pins")
    if (found := _declared.get()) is not None:
        found.append(declared)
