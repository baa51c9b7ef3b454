"""Indexing into the memory that is being read."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2

LINK = "https://github.com/pytorch/pytorch/pull/48651"
READS = [
    Call("gather", "torch.gather", "torch.gather(x, 0, index, out={out})"),
    Call("index-select", "torch.index_select", "torch.index_select(x, 0, index, out={out})"),
    Call("take", "torch.take", "torch.take(x, index, out={out})"),
    Call("take-along-dim", "torch.take_along_dim", "torch.take_along_dim(x, index, 0, out={out})"),
]
WRITES = [
    Call("scatter", "torch.Tensor.scatter_", "x.scatter_(0, index, {source})", argument="src input"),
    Call("index-copy", "torch.Tensor.index_copy_", "x.index_copy_(0, index, {source})", argument="source input"),
    Call(
        "index-add",
        "torch.Tensor.index_add_",
        "x.index_add_(0, index, {source})",
        argument="source input",
        link=BugReport("pytorch#3176", "accepted", open_on="2017-10-19"),
    ),
    Call("put", "torch.Tensor.put_", "x.put_(index, {source})", argument="source input"),
    Call("setitem", "torch.Tensor.__setitem__", "x[index] = {source}", argument="value input"),
]
SAME_AS_A_COPY = "A result equal to that from a copy of the input is right."


def reversal(size: int, code: str) -> str:
    return f"""
        x = torch.arange({size}.0)
        index = torch.arange({size}).flip(0)
        {code}
    """


def is_reversed(size: int) -> str:
    return f"x.tolist() == list(range({size}))[::-1]"


@cases(
    "index/{}/out-is-input",
    READS,
    kind="alias",
    side="overlapping",
    argument="out",
    cause="out= is the tensor that is being read, so elements are overwritten before they are used.",
    fix="Write to another tensor, or do without out=.",
    mistake="state",
    link=LINK,
    legitimate=SAME_AS_A_COPY,
)
def out_is_input(call: Call, size: SizeFrom2) -> Misuse:
    script = reversal(size, call(out=wrong("x", "x.clone()")))
    return Misuse(script, argument="out written-to", bound="overlap", legitimate_if=is_reversed(size))


@cases(
    "index/{}/source-is-destination",
    WRITES,
    kind="alias",
    side="overlapping",
    cause="The source of an indexed write is the tensor that is being written.",
    fix="Clone the source.",
    mistake="state",
    link=LINK,
    legitimate=SAME_AS_A_COPY,
)
def source_is_destination(call: Call, size: SizeFrom2) -> Misuse:
    script = reversal(size, call(source=wrong("x", "x.clone()")))
    is_right = f"(x == {size - 1}).all()" if call.slug == "index-add" else is_reversed(size)
    return Misuse(script, bound="overlap", legitimate_if=is_right)


@case(
    "index/setitem/block-is-own-transpose",
    operation="torch.Tensor.__setitem__",
    kind="alias",
    side="overlapping",
    setting="transposed-block",
    cause="A block of a matrix is assigned its own transpose. The overlap is detected only for the whole matrix.",
    fix="Clone the source.",
    mistake="state",
    legitimate=SAME_AS_A_COPY,
    note="The check for overlap leaves out views that have gaps.",
    devices=["cpu"],
    link=BugReport("pytorch#126097", "accepted", release="2.3"),
)
def block_is_own_transpose() -> Misuse:
    script = f"""
        x = torch.arange(9).view(3, 3)
        x[:2, :2] = x[:2, :2].t(){wrong("", ".clone()")}
    """
    return Misuse(
        script, argument="value input", bound="overlap", actual="x[:2, :2].tolist()", expected=[[0, 3], [1, 4]]
    )
