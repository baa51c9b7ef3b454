"""A bad index into a tensor whose other dimension is empty, where kernels return before they check."""

from errmatrix import Call, Misuse, cases, wrong
from errmatrix.strategies import PastEnd, Size, bad_index

CALLS = [
    Call("index-select", "torch.index_select", "x.index_select(0, index)"),
    Call("getitem-tensor", "torch.Tensor.__getitem__", "x[index]", use="tensor"),
    Call("embedding", "torch.nn.functional.embedding", "F.embedding(index, x)"),
]


@cases(
    "index/{}/empty-rows-past-end",
    CALLS,
    kind="index",
    side="high",
    argument="index",
    setting="empty-rows",
    cause="An index is past the last row of a tensor whose rows are empty.",
    fix="Keep every index below x.size(0).",
    mistake="index",
    note="The result has no elements, so no memory is misread; only the mistake goes unseen.",
)
def empty_rows(call: Call, rows: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, rows)
    script = f"""
        x = torch.zeros({rows}, 0)
        index = torch.tensor([{wrong(bad, 0)}])
        {call()}
    """
    return Misuse(script, argument="index", value=bad, bound=rows, dimension=0)
