"""A watched call as a call tree, with none of the user's data but the offending value."""

from __future__ import annotations

import re
from typing import Any

from ..capture import Capture, Node, is_plain, node, read_arguments
from ..names import name_of
from .calls import Call, Observation

# A list passed to one of these is data, however short.
_TAKES_DATA = re.compile(r"tensor|as_tensor|asarray|new_tensor|putdata|putpalette|point")


def tree_of(call: Call, mistake: Observation | None) -> Node:
    capture, known, args = Capture(private=True), mistake or Observation([]), list(call.args)
    is_layer = bool(args) and name_of(type(args[0])) == call.operation
    is_method = is_layer or call.operation.startswith("torch.Tensor.") or call.parameters()[:1] == ["self"]
    receiver = args.pop(0) if is_method else None
    function = receiver if is_layer else getattr(receiver, call.name, None) if is_method else call.function

    def read(value: Any, name: str) -> Node:
        is_data = value is known.holder or _TAKES_DATA.fullmatch(call.name) or (name == "index" and type(value) is list)
        found = (is_data and isinstance(value, (list, tuple, int, float)) and capture.numbers(value)) or capture.read(
            value, name
        )
        if found["type"] == "Container" and len(found["items"]) == len(value if found["kind"] != "slice" else ""):
            found["items"] = [read(each, name) for each in value]
        if found["type"] == "Array" and value is known.holder and known.position is not None:
            found["mark"] = [known.position, known.value]
        if found["type"] == "Array" and known.sized and value is known.sized[0]:
            found["kept_dimension"] = known.sized[1]
        elif found["type"] == "Array" and known.is_about_channels and found["shape"]:
            found["kept_dimension"] = max(len(found["shape"]) - 3, 0)
        return found

    def argument(key: Any, name: str) -> Node:
        return read(args[key] if isinstance(key, int) else call.kwargs[key], name)

    arguments = read_arguments(function, call.name, args, call.kwargs, argument)
    defaults = {name: each.default for name, each in call.signature().items() if is_plain(each.default)}
    for each in arguments:
        if each["name"] in defaults and each["value"] == node("Constant", value=defaults[each["name"]]):
            each["is_given"] = False
    if not is_method:
        return node("Call", name=call.name, function=call.operation, arguments=arguments)
    own = {"name": "self", "value": read(receiver, "self")}
    return node("Call", name=call.name, method="__call__" if is_layer else call.name, arguments=[own, *arguments])
