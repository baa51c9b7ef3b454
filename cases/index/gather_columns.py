"""An index of one column, which a fast path can take for a column that was expanded to the input's width."""

from errmatrix import BugReport, Call, Misuse, cases, wrong
from errmatrix.strategies import SizeFrom2

GATHER = Call("gather", "torch.gather", "table.gather(0, rows)")


@cases(
    "index/{}/single-column",
    [GATHER],
    siblings=[
        Call("scatter-add", "torch.Tensor.scatter_add", "table.scatter_add(0, rows, table)"),
        Call("scatter-reduce", "torch.Tensor.scatter_reduce", 'table.scatter_reduce(0, rows, table, "sum")'),
    ],
    kind="index",
    cause="The index has one column, and the table of floats has several.",
    is_valid=True,
    pins=[{"width": 5}],
    link=BugReport("pytorch#99595", "wrong-result", release="2.0.0"),
)
def single_column(call: Call, width: SizeFrom2) -> Misuse:
    script = f"""
        table = torch.arange({2 * width}, dtype=torch.{wrong("float32", "int64")}).view(2, {width})
        rows = torch.tensor([[1], [0]])
        actual = {call()}
    """
    added = [[width, *range(1, width)], [width, *range(width + 1, 2 * width)]]
    return Misuse(script, actual="actual.tolist()", expected=[[width], [0]] if call is GATHER else added)
