"""Reading the arguments of a call off the interpreter's value stack. Nothing is ever written there.

No hook reports the arguments of a native function, and a wrapper could be seen by the program.
"""

from __future__ import annotations

import ctypes
import dis
import functools
import gc
import sys
from types import CodeType, FrameType
from typing import Any, NamedTuple

# From Python 3.11, a frame object points to the interpreter's frame, which ends in the variables and then the stack.
_POINTER = ctypes.sizeof(ctypes.c_void_p)
_INNER_FRAME = object.__basicsize__ + _POINTER
_MOST_FIELDS = 16
# From Python 3.14 a slot's lowest bits are flags.
_ADDRESS = ~3
_CALLS = ("CALL_FUNCTION", "CALL_FUNCTION_KW", "CALL_FUNCTION_EX", "CALL_METHOD", "CALL_KW")
_CALL = "PRECALL" if sys.version_info[:2] == (3, 11) else "CALL"
# What these leave on the stack is a tuple already, or is held elsewhere too.
_KEEPING = ("LOAD_FAST", "LOAD_NAME", "LOAD_GLOBAL", "LOAD_DEREF", "LOAD_CONST", "BUILD_TUPLE", "CALL_INTRINSIC_1")
_EMPTY = object()


class Site(NamedTuple):
    """An instruction that calls. `names` are its keywords, if they are not on the stack. `then` is where it returns."""

    kind: str
    operand: int
    names: tuple[str, ...]
    line: int
    then: int


class Call(NamedTuple):
    """A call that the interpreter is about to make, read off its stack. `slot` is where on it the result will lie.

    For a method that was not bound, the first of `args` is its object.
    """

    function: Any
    args: list[Any]
    kwargs: dict[str, Any]
    slot: int = 0


@functools.lru_cache(maxsize=4096)
def sites_in(code: CodeType) -> dict[int, Site]:
    """Return the calls of some code by their offsets."""
    instructions, starts = list(dis.get_instructions(code)), dict(dis.findlinestarts(code))
    sites, names, line = {}, (), code.co_firstlineno
    for at, each in enumerate(instructions):
        line = starts.get(each.offset) or line
        if each.opname == "KW_NAMES":
            names = code.co_consts[each.arg or 0]
        elif each.opname == "CALL_FUNCTION_EX" and sys.version_info >= (3, 12) and not _outlives(instructions, at):
            continue
        elif each.opname in (*_CALLS, _CALL):
            then = instructions[at + 1 + (each.opname == "PRECALL")].offset
            sites[each.offset], names = Site(each.opname, each.arg or 0, names, line, then), ()
    return sites


def _outlives(instructions: list[dis.Instruction], at: int) -> bool:
    """Whether the `*args` of the call at `at` is still alive when `sys.monitoring` reports that call.

    The interpreter has made a tuple of it by then, and dropped it, though its address is still on the stack.
    """
    above = _size(Site("CALL_FUNCTION_EX", instructions[at].arg or 0, (), 0, 0)) - 1
    while above > 0 and not instructions[at].is_jump_target:
        at -= 1
        above -= dis.stack_effect(instructions[at].opcode, instructions[at].arg)
    return not (above or instructions[at].is_jump_target) and instructions[at - 1].opname.startswith(_KEEPING)


def traced_call(frame: FrameType, site: Site) -> Call:
    """Up to Python 3.11: the call that a frame is about to make, during an `opcode` event."""
    items = top_of_stack(frame, _size(site) + 2)
    given, (first, second) = items[len(items) - _size(site) :], items[: len(items) - _size(site)][-2:]
    if sys.version_info >= (3, 11):
        is_method = first is not _EMPTY and site.kind == _CALL
    else:  # Empty slots are left out here.
        name = getattr(first, "__name__", "") if "descriptor" in type(first).__name__ or _is_cython(first) else ""
        is_method = site.kind == "CALL_METHOD" and getattr(type(second), name, None) is first
    return _call(site, first if is_method else second, [second] * is_method, given)


def top_of_stack(frame: FrameType, count: int) -> list[Any]:
    """Up to Python 3.11, which stores the stack's height before each trace event."""
    if sys.version_info < (3, 11):
        return gc.get_referents(frame)[-count:]
    start = _first_slot(frame)
    height = ctypes.c_int.from_address(start - _POINTER).value
    return [_object(_address_at(start, at)) if at >= 0 else _EMPTY for at in range(height - count, height)]


def monitored_call(frame: FrameType, site: Site, function: Any, first: Any, is_missing: bool) -> Call | None:
    """From Python 3.12: the call that `sys.monitoring` reports with its `first` argument.

    The stack's height is not stored, so the call is looked for from the bottom. What lies below it is alive too, and no
    address above it is followed.
    """
    code, start, size = frame.f_code, _first_slot(frame), _size(site)
    bottom = len({*code.co_varnames, *code.co_cellvars}) + len(code.co_freevars)
    slots = [_address_at(start, at) for at in range(bottom, bottom + code.co_stacksize)]
    for at in (at for at, address in enumerate(slots) if address == id(function)):
        # Two slots hold the function and its object. In 3.12 an empty one comes first.
        base = at - (sys.version_info < (3, 13) and at > 0 and not slots[at - 1])
        own = [slots[at + 1]] if base == at and slots[at + 1 : at + 2] not in ([], [0]) else []
        given = slots[base + 2 : base + 2 + size]
        if len(given) < size or id(function) in given:  # This is an outer call of the same function.
            continue
        if site.kind == "CALL_FUNCTION_EX" or is_missing or (all(given) and [*own, *given][:1] == [id(first)]):
            return _call(site, function, list(map(_object, own)), list(map(_object, given)))._replace(
                slot=bottom + base
            )
    return None


def monitored_result(frame: FrameType, slot: int) -> Any:
    """What a call returned, before the next instruction has run."""
    return _object(_address_at(_first_slot(frame), slot))


def _size(site: Site) -> int:
    """How many slots of the interpreter's stack the arguments of this call take."""
    if site.kind == "CALL_FUNCTION_EX":
        return 2 if site.operand & 1 or sys.version_info >= (3, 14) else 1
    return site.operand + site.kind.endswith("_KW")


def _call(site: Site, function: Any, own: list[Any], given: list[Any]) -> Call:
    if site.kind == "CALL_FUNCTION_EX":
        args, kwargs = given[0], given[1] if given[1:] and given[1] is not _EMPTY else {}
        if type(args) not in (tuple, list) or type(kwargs) is not dict:  # Reading an iterator would use it up.
            raise TypeError
        return Call(function, list(args), dict(kwargs))
    names = given.pop() if site.kind.endswith("_KW") else site.names
    by_place = len(given) - len(names)
    return Call(function, [*own, *given[:by_place]], dict(zip(names, given[by_place:])))


def _is_cython(value: Any) -> bool:
    return "cython_function" in type(value).__name__


def _address_at(start: int, slot: int) -> int:
    return ctypes.c_size_t.from_address(start + slot * _POINTER).value & _ADDRESS


def _object(address: int) -> Any:
    return ctypes.cast(address, ctypes.py_object).value if address else _EMPTY


def _inner(frame: FrameType) -> int:
    return ctypes.c_size_t.from_address(id(frame) + _INNER_FRAME).value


def _first_slot(frame: FrameType) -> int:
    return _inner(frame) + _offset_of_slots()


@functools.lru_cache(maxsize=None)
def _offset_of_slots() -> int:
    """Find where a frame's first variable lies, by looking for a known one."""

    def search(marker: object) -> int:
        inner = _inner(sys._getframe())
        return [_address_at(inner, at) for at in range(_MOST_FIELDS)].index(id(marker)) * _POINTER

    return search(object())


def is_readable() -> bool:
    """Whether this is an interpreter whose frames are known: CPython up to 3.14, with its lock."""
    return (
        sys.implementation.name == "cpython" and sys.version_info < (3, 15) and "t" not in getattr(sys, "abiflags", "")
    )
