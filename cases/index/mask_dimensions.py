"""Masks of two dimensions, which some paths count as one index and others as a tuple of rows."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, cases, wrong

GETITEM = "torch.Tensor.__getitem__"
SETITEM = "torch.Tensor.__setitem__"


@cases(
    "index/{}/numpy-mask-few-rows",
    [Call("getitem-mask", GETITEM, "actual = grid[mask]")],
    siblings=[Call("setitem-mask", SETITEM, "grid[mask] = -1")],
    kind="index",
    use="mask",
    cause="The mask is a NumPy array with the tensor's shape and fewer than 32 rows.",
    is_valid=True,
    link=BugReport("pytorch#121274", "refused", says="too many indices", release="2.1.0", from_program=True),
)
def numpy_mask(call: Call, rows: Literal[3, 31]) -> Misuse:
    script = f"""
        grid = torch.arange({2 * rows}).view({rows}, 2)
        mask = {wrong("np", "torch")}.eye({rows}, 2) == 1
        {call()}
    """
    if call.operation == GETITEM:
        return Misuse(script, actual="actual.tolist()", expected=[0, 3])
    return Misuse(script, actual="grid[:3].tolist()", expected=[[-1, 1], [2, -1], [4, 5]])


@cases(
    "index/{}/mask-ellipsis-int-square",
    [Call("getitem-mixed", GETITEM, "actual = cube[{index}]")],
    siblings=[Call("setitem-mixed", SETITEM, "cube[{index}] = -1")],
    kind="index",
    cause="A mask of two dimensions comes before an ellipsis and an integer, and the last two sizes are equal.",
    is_valid=True,
    link=BugReport("pytorch#70347", "wrong-result", open_on="2021-12-23"),
)
def mask_before_ellipsis(call: Call) -> Misuse:
    script = f"""
        cube = torch.arange(4).view(1, 2, 2)
        mask = torch.tensor([[True, False]])
        {call(index=wrong("mask, ..., 1", "mask.nonzero(as_tuple=True) + (..., 1)"))}
    """
    if call.operation == GETITEM:
        return Misuse(script, actual="actual.tolist()", expected=[1])
    return Misuse(script, actual="cube.tolist()", expected=[[[0, -1], [2, 3]]])


@cases(
    "index/{}/too-many-after-mask",
    [Call("aten-index", "torch.ops.aten.index", "torch.ops.aten.index(cube, indices)")],
    siblings=[
        Call("aten-index-put", "torch.ops.aten.index_put", "torch.ops.aten.index_put(cube, indices, torch.ones(()))")
    ],
    kind="rank",
    side="high",
    argument="indices",
    cause="A mask takes two of three dimensions, and two more indices follow it.",
    fix="Count a mask once for each of its dimensions.",
    mistake="index",
    note="These are private operators, which the documentation does not offer.",
    link=BugReport("pytorch#158125", "accepted", open_on="2025-07-11"),
)
def too_many_after_mask(call: Call) -> Misuse:
    script = f"""
        cube = torch.zeros(2, 2, 2)
        indices = [torch.eye(2) == 1, {wrong("None, None", "None")}]
        {call()}
    """
    return Misuse(script, argument="indices", value=4, bound=3)
