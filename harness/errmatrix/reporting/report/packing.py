"""Many structs of one type as compact JSON. The page's data.js undoes this.

Values are stored field by field, so that like stands beside like and deflates well, and each distinct value of a
field is stored once.
"""

from collections.abc import Iterable
from typing import Any

import msgspec

from errmatrix.common.text import visible

NEW, ABSENT = 0, -1


def pack(values: Iterable[Any]) -> dict[str, Any]:
    """Pack values of one type (frozen structs, tuples or scalars, any of them None) as JSON data.

    `order` has for each value NEW at its first occurrence, ABSENT for None, or else its number among distinct values.
    """
    numbers: dict[Any, int] = {None: ABSENT}
    order = []
    for value in values:
        order.append(numbers.get(value, NEW))
        if order[-1] == NEW:
            numbers[value] = len(numbers)
    return {"order": order, **_pack_distinct(list(numbers)[1:])}


def _pack_distinct(values: list[Any]) -> dict[str, Any]:
    if values and isinstance(values[0], msgspec.Struct):
        fields = msgspec.structs.fields(values[0])
        return {"fields": {each.encode_name: pack(getattr(value, each.name) for value in values) for each in fields}}
    if values and isinstance(values[0], tuple):
        return {"lengths": list(map(len, values)), "items": pack(item for value in values for item in value)}
    return {"values": [visible(value) if isinstance(value, str) else value for value in values]}
