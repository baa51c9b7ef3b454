"""An `out=` that is also an input or another output, or that has other data behind it."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import Size, SizeFrom2

ELSEWHERE = "Write to another tensor."
AS_FROM_A_COPY = "A result equal to that from a copy of the input is right."
UNSUPPORTED = "The maintainers do not support an out= that is also an input here, so the fault is the missing check."


@cases(
    "stride/{}/out-is-left-factor",
    [
        Call(
            "addmm",
            "torch.addmm",
            "torch.addmm(torch.zeros_like(x), x, identity, out={out})",
            link=BugReport("pytorch#48900", "accepted", open_on="2020-12-06"),
        ),
        Call(
            "bmm",
            "torch.bmm",
            "torch.bmm(x[None], identity[None], out={out}[None])[0]",
            link=BugReport("pytorch#87551", "accepted", release="1.12", open_on="2022-10-23"),
        ),
    ],
    kind="alias",
    side="overlapping",
    argument="out",
    cause="out= is the left factor, and is overwritten before it is read.",
    fix=ELSEWHERE,
    mistake="state",
    legitimate=AS_FROM_A_COPY,
    note=UNSUPPORTED,
)
def out_is_left_factor(call: Call, size: SizeFrom2) -> Misuse:
    script = f"""
        x, identity = torch.ones({size}, {size}), torch.eye({size})
        product = {call(out=wrong("x", "x.clone()"))}
    """
    return Misuse(script, argument="out", bound="overlap", actual="product.sum().item()", expected=size * size)


@cases(
    "stride/{}/out-is-first-vector",
    [Call("cross", "torch.cross", "torch.cross(a, b, dim=0, out={out})")],
    siblings=[Call("linalg-cross", "torch.linalg.cross", "torch.linalg.cross(a, b, out={out})")],
    kind="alias",
    side="overlapping",
    argument="out",
    setting="first-vector",
    cause="out= is the first vector, whose components are overwritten while later ones still need them.",
    fix=ELSEWHERE,
    mistake="state",
    legitimate=AS_FROM_A_COPY,
    note=UNSUPPORTED,
    link=BugReport("pytorch#132031", "accepted", open_on="2024-07-29"),
)
def out_is_first_vector(call: Call) -> Misuse:
    script = f"""
        a, b = torch.tensor([1.0, 2.0, 4.0]), torch.tensor([3.0, 1.0, 2.0])
        normal = {call(out=wrong("a", "a.clone()"))}
    """
    return Misuse(script, argument="out", bound="overlap", actual="normal.tolist()", expected=[0.0, 10.0, -5.0])


@cases(
    "stride/{}/one-tensor-for-both-outputs",
    [Call("aminmax", "torch.aminmax", "torch.aminmax(x, out=(first, second))")],
    siblings=[Call("max", "torch.max", "torch.max(x, 0, out=(first, second))")],
    kind="alias",
    side="overlapping",
    argument="out",
    cause="One tensor is given for both outputs, so one result overwrites the other.",
    fix="Give each output a tensor of its own.",
    mistake="state",
    link=BugReport("pytorch#195337", "accepted"),
)
def one_tensor_for_both(call: Call, size: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.arange(5, {5 + size})
        first = torch.tensor(0)
        second = first{wrong("", ".clone()")}
        {call()}
    """
    return Misuse(script, argument="out", bound="overlap")


@cases(
    "stride/{}/values-out-is-input",
    [Call("kthvalue", "torch.kthvalue", "torch.kthvalue(x, 1, 0, out=({out}, position))")],
    siblings=[
        Call("min", "torch.min", "torch.min(x, 0, out=({out}, position))"),
        Call("mode", "torch.mode", "torch.mode(x, 0, out=({out}, position))"),
    ],
    kind="alias",
    side="overlapping",
    argument="out",
    cause="The input is also the output for the values, and shrinks to their size before it is read.",
    fix=ELSEWHERE,
    mistake="state",
    legitimate=AS_FROM_A_COPY,
    alone=True,
    link=BugReport("pytorch#47934", "accepted"),
)
def values_out_is_input(call: Call) -> Misuse:
    script = f"""
        x, position = torch.tensor([3.0, 1.0, 1.0]), torch.tensor(0)
        value, _ = {call(out=wrong("x", "torch.tensor(0.0)"))}
    """
    return Misuse(script, argument="out", bound="overlap", actual="value.item()", expected=1.0)


@case(
    "stride/sum/out-short-column",
    operation="torch.sum",
    kind="size",
    side="low",
    argument="out",
    cause="out= is part of a column and too short. It is resized, and the sums land in its neighbours.",
    fix="Give out= the shape of the result.",
    note="Resizing an out= that has elements is deprecated, and later releases warn of it.",
    link=BugReport("pytorch#5272", "accepted", open_on="2020-10-06"),
)
def out_short_column(length: SizeFrom2, extra: Size) -> Misuse:
    rows = length + extra
    script = f"""
        table = torch.zeros({rows}, 2)
        torch.sum(torch.ones({rows}, 2), 1, out=table[:{wrong(length, rows)}, 0])
    """
    return Misuse(script, argument="out", value=length, bound=rows)


@case(
    "stride/arange/out-short-column",
    operation="torch.arange",
    kind="size",
    side="low",
    argument="out",
    cause="out= is part of a column and too short. It is resized, and the numbers land in its neighbours.",
    fix="Give out= the shape of the result.",
    note="Resizing an out= that has elements is deprecated, and torch warns that it does so.",
    link=BugReport("pytorch#6767", "accepted"),
)
def range_into_short_column(length: SizeFrom2, extra: Size) -> Misuse:
    rows = length + extra
    script = f"""
        table = torch.zeros({rows}, 2)
        torch.arange(1, {rows + 1}, out=table[:{wrong(length, rows)}, 0])
    """
    return Misuse(script, argument="out", value=length, bound=rows)
