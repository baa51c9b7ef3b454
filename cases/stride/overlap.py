"""Writing in place into memory that overlaps itself or an input."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2

TENSOR = "torch.Tensor"
# Each writes different values to elements that share one address, so no result can be right.
WRITES = [
    Call("add", f"{TENSOR}.add_", "x.add_(torch.eye({size}))"),
    Call("copy", f"{TENSOR}.copy_", "x.copy_(torch.eye({size}))"),
    Call("setitem", f"{TENSOR}.__setitem__", "x[:, 0] = torch.arange({size}.0)"),
    Call("tril", f"{TENSOR}.tril_", "x.tril_()", link=BugReport("pytorch#165987", "accepted", open_on="2025-10-21")),
    Call("triu", f"{TENSOR}.triu_", "x.triu_()", link="https://github.com/pytorch/pytorch/issues/165987"),
    Call("fill-diagonal", f"{TENSOR}.fill_diagonal_", "x.fill_diagonal_(0)"),
    Call(
        "masked-fill",
        f"{TENSOR}.masked_fill_",
        "x.masked_fill_(torch.eye({size}) == 1, 0)",
        link=BugReport("pytorch#12230", "accepted", release="1.0"),
    ),
    Call("index-fill", f"{TENSOR}.index_fill_", "x.index_fill_(0, torch.tensor([0]), 0)"),
    Call("index-add", f"{TENSOR}.index_add_", "x.index_add_(0, torch.tensor([0]), torch.ones(1, {size}))"),
    Call("index-put", f"{TENSOR}.index_put_", "x.index_put_((torch.tensor([0]),), torch.zeros({size}))"),
    Call("scatter", f"{TENSOR}.scatter_", "x.scatter_(0, torch.tensor([[0]]), 0)"),
    Call("index-copy", f"{TENSOR}.index_copy_", "x.index_copy_(0, torch.tensor([0]), torch.zeros(1, {size}))"),
    Call("masked-scatter", f"{TENSOR}.masked_scatter_", "x.masked_scatter_(x == 1, torch.eye({size}))"),
    Call("put", f"{TENSOR}.put_", "x.put_(torch.tensor([0]), torch.zeros(1))"),
    Call("addmm", f"{TENSOR}.addmm_", "x.addmm_(torch.eye({size}), torch.eye({size}))"),
    Call("cat", "torch.cat", "torch.cat([torch.eye({size})], out=x)"),
    Call("uniform", f"{TENSOR}.uniform_", "x.uniform_()"),
    Call("cumsum", "torch.cumsum", "torch.cumsum(torch.ones({size}, {size}), 0, out=x)"),
    Call("mm", "torch.mm", "torch.mm(torch.eye({size}), torch.eye({size}), out=x)"),
]


@cases(
    "stride/{}/expanded-destination",
    WRITES,
    kind="alias",
    side="expanded",
    cause="The tensor that is written was expanded, so several of its elements are one memory location.",
    fix="Clone the expanded tensor before writing to it.",
    mistake="state",
    note="The documentation of expand warns that writing in place to its result may be incorrect.",
)
def expanded_destination(call: Call, size: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.ones({size}).expand({size}, {size}){wrong("", ".clone()")}
        {call(size=size)}
    """
    return Misuse(script, argument="input out written-to", bound="overlap")


@cases(
    "stride/{}/shifted-source",
    [
        Call("add", f"{TENSOR}.add_", "x[1:].add_({source})"),
        Call("mul", f"{TENSOR}.mul_", "x[1:].mul_({source})"),
        Call("copy", f"{TENSOR}.copy_", "x[1:].copy_({source})"),
        Call("setitem", f"{TENSOR}.__setitem__", "x[1:] = {source}"),
        Call("neg", "torch.neg", "torch.neg({source}, out=x[1:])"),
        Call("cumsum", "torch.cumsum", "torch.cumsum({source}, 0, out=x[1:])"),
    ],
    kind="alias",
    side="overlapping",
    setting="shifted",
    cause="The source is the destination shifted by one element, so it changes while it is read.",
    fix="Clone the source.",
    mistake="state",
    legitimate="A result equal to that from a copy of the source is right.",
)
def shifted_source(call: Call, size: Literal[4, 40]) -> Misuse:
    script = f"""
        x = torch.arange({size}.0)
        {call(source=f"x[:-1]{wrong('', '.clone()')}")}
    """
    on_a_copy = "x[1:].copy_(x[:-1].clone())" if call.slug == "setitem" else call(source="x[:-1].clone()")
    expected = f"(lambda x: ({on_a_copy}, x)[1])(torch.arange({size}.0))"
    return Misuse(script, argument="input src other", bound="overlap", legitimate_if=f"torch.equal(x, {expected})")


@case(
    "stride/mm/out-is-input",
    operation="torch.mm",
    kind="alias",
    side="overlapping",
    argument="out",
    cause="out= is one of the factors, so it is overwritten while it is still needed.",
    fix="Write to another tensor.",
    mistake="state",
    legitimate="So small a product is right on some processors. stride/mm/large-out-is-input checks the result.",
)
def out_is_factor(size: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.ones({size}, {size})
        torch.mm(x, x, out={wrong("x", "x.clone()")})
    """
    return Misuse(script, argument="out", bound="overlap", legitimate_if="True")


@case(
    "stride/mm/large-out-is-input",
    operation="torch.mm",
    kind="alias",
    cause="out= is one of the factors, so its first blocks are overwritten while later ones still need them.",
    fix="Write to another tensor.",
    mistake="state",
    legitimate="A result equal to that from a copy of the factor is right.",
    link=[
        BugReport("pytorch#13892", "accepted"),
        BugReport("pytorch#85852", "accepted", release="1.12", open_on="2022-09-28"),
    ],
)
def out_is_large_factor() -> Misuse:
    script = f"""
        x = torch.ones(512, 512)
        product = torch.mm(x, x, out={wrong("x", "x.clone()")})
    """
    show = 'print([product.min().item(), product.max().item()], "should be", [512.0, 512.0])'
    return Misuse(script, then=show, argument="out", bound="overlap", legitimate_if="(product == 512).all()")


@case(
    "stride/add/transposed-source",
    operation=f"{TENSOR}.add_",
    kind="alias",
    side="overlapping",
    setting="transposed",
    cause="A matrix is updated in place with its own transpose.",
    fix="Clone the transpose, or write x = x + x.t().",
    mistake="state",
    legitimate="A result equal to that from a copy of the source is right.",
    link=BugReport("pytorch#48401", "accepted", release="1.6"),
)
def transposed_source(size: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.arange({size * size}.0).view({size}, {size})
        x.add_(x.t(){wrong("", ".clone()")})
    """
    return Misuse(script, argument="input other", bound="overlap", legitimate_if="torch.equal(x, x.t())")


@case(
    "stride/add/overlapping-windows",
    operation=f"{TENSOR}.add_",
    kind="alias",
    cause="The tensor that is written is made of overlapping windows, with no stride of 0 to show it.",
    fix="Clone the windows before writing to them.",
    mistake="state",
    note="The documentation of as_strided calls writing in place to overlapping views undefined.",
)
def overlapping_windows(width: SizeFrom2) -> Misuse:
    script = f"""
        windows = torch.zeros({width + 1}).unfold(0, {width}, 1){wrong("", ".clone()")}
        windows.add_(1)
    """
    return Misuse(script, argument="input written-to", bound="overlap")


@cases(
    "stride/{}/own-column",
    [
        Call(
            "sub",
            f"{TENSOR}.sub_",
            "x -= {column}",
            link=BugReport("pytorch#135487", "accepted", release="2.4", open_on="2024-09-09"),
        ),
        Call("div", f"{TENSOR}.div_", "x /= {column}", link=BugReport("pytorch#8212", "accepted")),
    ],
    siblings=[Call("addcmul", f"{TENSOR}.addcmul_", "x.addcmul_({column}, {column}, value=-0.5)")],
    kind="alias",
    side="overlapping",
    setting="broadcast",
    cause="Each row is updated in place with its own first element, which changes before the others have read it.",
    fix="Clone the column, or compute out of place.",
    mistake="state",
    legitimate="A result equal to that from a copy of the column is right.",
)
def own_column(call: Call, rows: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.tensor([[2.0, 6.0]]).repeat({rows}, 1)
        {call(column=f"x[:, :1]{wrong('', '.clone()')}")}
    """
    expected = [1.0, 3.0] if call.slug == "div" else [0.0, 4.0]
    return Misuse(script, argument="input other", bound="overlap", actual="x[0].tolist()", expected=expected)


@cases(
    "stride/{}/shifted-columns",
    [Call("setitem", f"{TENSOR}.__setitem__", "x[:, 1:] = {source}")],
    siblings=[
        Call("index-copy", f"{TENSOR}.index_copy_", "x[:, 1:].index_copy_(1, torch.arange(2), {source})"),
        Call("cumsum", "torch.cumsum", "torch.cumsum({source}, 0, out=x[:, 1:])"),
    ],
    kind="alias",
    side="overlapping",
    setting="shifted-columns",
    cause="Columns are moved one place within a matrix. The overlap is detected for rows, which leave no gaps.",
    fix="Clone the source.",
    mistake="state",
    legitimate="A result equal to that from a copy of the source is right.",
    link=[
        BugReport("pytorch#144861", "accepted", open_on="2025-01-15"),
        BugReport("pytorch#91894", "accepted", from_program=True),
    ],
)
def shifted_columns(call: Call, rows: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.arange({rows * 3}).view({rows}, 3)
        {call(source=f"x[:, :-1]{wrong('', '.clone()')}")}
    """
    return Misuse(script, argument="input src other", bound="overlap", actual="x[0].tolist()", expected=[0, 0, 1])
