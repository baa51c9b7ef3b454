"""Subscripts that are NumPy arrays, nested lists or masks of several dimensions."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong

GETITEM, SETITEM = "torch.Tensor.__getitem__", "torch.Tensor.__setitem__"
TOO_MANY = "too many indices for tensor"
MASK_SHAPE = "The shape of the mask"
NUMPY_ELLIPSIS = Call("ellipsis-numpy", GETITEM, "..., 1", use="numpy")


@cases(
    "index/{}/short-numpy-matrix",
    [Call("getitem", GETITEM, "actual = x[index]")],
    siblings=[Call("setitem", SETITEM, "x[index] = actual = x.view(-1, 2).clone()")],
    kind="index",
    side="class",
    setting="numpy-matrix",
    cause="The index is a NumPy matrix of fewer than 32 rows.",
    is_valid=True,
    link=[
        BugReport("pytorch#13365", "refused", says=TOO_MANY, release="0.4", from_program=True),
        BugReport("pytorch#34452", "refused", says=TOO_MANY, release="1.4"),
        BugReport("pytorch#73236", "refused", says=TOO_MANY),
    ],
)
def short_numpy_matrix(call: Call, rows: Literal[3, 31]) -> Misuse:
    script = f"""
        x = torch.arange({2 * rows})
        index = {wrong("np", "torch")}.arange({2 * rows}).reshape({rows}, 2)
        {call()}
    """
    return Misuse(script, actual="actual.tolist()", expected="index.tolist()")


@case(
    "index/getitem/short-numpy-column",
    operation=GETITEM,
    kind="index",
    side="class",
    setting="numpy-column",
    cause="Rows of a matrix are picked by a NumPy column of fewer than 32 numbers.",
    is_valid=True,
    link=BugReport("pytorch#65218", "refused", says=TOO_MANY, release="1.7"),
    pins=[{"rows": 2}],
)
def short_numpy_column(rows: Literal[3, 2]) -> Misuse:
    script = f"""
        table = torch.arange(20).view(4, 5)
        column = {wrong("np", "torch")}.arange({rows}).reshape({rows}, 1)
        picked = table[column]
    """
    return Misuse(script, actual="list(picked.shape)", expected=[rows, 1, 5])


@cases(
    "index/{}/short-numpy-mask",
    [Call("getitem", GETITEM, "mask")],
    siblings=[Call("getitem-ellipsis", GETITEM, "..., mask", use="ellipsis")],
    kind="index",
    side="class",
    setting="numpy-mask",
    cause="The mask is a small NumPy array of three dimensions.",
    is_valid=True,
    link=BugReport("pytorch#108689", "refused", says=TOO_MANY, release="1.13"),
)
def short_numpy_mask(call: Call, slices: Literal[4, 16]) -> Misuse:
    script = f"""
        volume = torch.arange({4 * slices}).view({slices}, 2, 2)
        mask = (volume < 3){wrong(".numpy()", "")}
        actual = volume[{call()}]
    """
    return Misuse(script, actual="actual.tolist()", expected=[0, 1, 2])


@case(
    "index/getitem/short-nested-list",
    operation=GETITEM,
    kind="index",
    side="class",
    setting="nested-list",
    cause="The index is a list of fewer than 32 lists, which is read as a tuple; a longer one is read as a matrix.",
    fix="Convert the list with torch.tensor.",
    legitimate="Reading the list as a matrix of indices, as NumPy does, is right.",
    note="Reading a short list as a tuple is a rule that NumPy once had, and newer releases warn that it will go.",
    link=[
        BugReport("pytorch#22013", "message", says=TOO_MANY, release="1.1", from_program=True),
        BugReport("pytorch#68595", "message", says=TOO_MANY, from_program=True),
        BugReport("pytorch#119548", "message", says=TOO_MANY, from_program=True),
    ],
)
def short_nested_list(count: Literal[31, 3]) -> Misuse:
    script = f"""
        series = torch.arange(40)
        windows = [[start, start + 1] for start in range({wrong(count, 32)})]
        actual = series[windows]
    """
    return Misuse(script, argument="index", value="list", bound="tuple", actual="actual.tolist()", expected="windows")


@cases(
    "index/getitem/matrix-mask-then-{}",
    [
        Call("slice", GETITEM, "1:", use="slice", link=BugReport("pytorch#79997", "refused", says=MASK_SHAPE)),
    ],
    siblings=[Call("none", GETITEM, "None", use="none"), Call("list", GETITEM, "[1]", use="list"), NUMPY_ELLIPSIS],
    kind="index",
    setting="matrix-mask",
    cause="A mask of two dimensions is followed by another index.",
    is_valid=True,
)
def matrix_mask_then(call: Call) -> Misuse:
    mask = "mask.numpy()" if call == NUMPY_ELLIPSIS else "mask"
    script = f"""
        x = torch.arange(24).view(2, 3, 4)
        mask = x[..., 0] % 8 == 0
        actual = x[{wrong(mask, "[0, 0, 1], [0, 2, 1]")}, {call()}]
    """
    return Misuse(script, actual="actual.tolist()", expected=f"x.numpy()[mask.numpy(), {call()}].tolist()")


@case(
    "index/setitem/matrix-mask-then-int",
    operation=SETITEM,
    kind="index",
    setting="matrix-mask",
    cause="One channel is assigned to, at the places that a mask of two dimensions selects.",
    is_valid=True,
    link=BugReport("pytorch#46468", "refused", says=MASK_SHAPE),
)
def matrix_mask_then_int(channels: Literal[4, 3]) -> Misuse:
    script = f"""
        x = torch.zeros(2, 3, {channels})
        mask = torch.tensor([[True, False, True], [False, False, True]])
        x{wrong("[mask, 2]", "[..., 2][mask]")} = 1
    """
    return Misuse(script, actual="x.nonzero().tolist()", expected=[[0, 0, 2], [0, 2, 2], [1, 2, 2]])


@case(
    "index/setitem/scalar-mask-other-dtype",
    operation=SETITEM,
    kind="dtype",
    setting="scalar-mask",
    cause="A 0-d value of another dtype is assigned through a 0-d mask; a mask with dimensions converts it.",
    is_valid=True,
    note="Assignment through a tensor index asks for equal dtypes in general. One value through a mask is an "
    "exception.",
    link=BugReport("pytorch#150017", "refused", says="dtypes match", release="2.4", open_on="2026-09-11"),
)
def scalar_mask_other_dtype() -> Misuse:
    script = f"""
        x = torch.zeros({wrong("()", "1")}, dtype=torch.float64)
        x[x == 0] = torch.tensor(1.0)
    """
    return Misuse(script, actual="x.item()", expected=1.0)


@case(
    "index/tensor-as-index/mask-of-one-element",
    operation="torch.Tensor.__index__",
    kind="index",
    cause="A NumPy array is indexed by a boolean tensor of one element, which offers itself as the integer 0 or 1.",
    is_valid=True,
    devices=["cpu"],
    link=BugReport("pytorch#45125", "wrong-result", open_on="2020-09-22"),
    note="NumPy asks an index for an integer first. Its own boolean arrays decline, and a tensor does not.",
)
def mask_of_one_element() -> Misuse:
    script = f"""
        scores = np.ones({wrong(1, 2)})
        keep = torch.from_numpy(scores) > 5
        actual = scores[keep]
    """
    return Misuse(script, actual="actual.tolist()", expected="[]")


@case(
    "index/index-put/mask-then-whole-dimension",
    operation="torch.ops.aten.index_put",
    kind="index",
    cause="The indices are a mask of the rows, and None for all the columns.",
    is_valid=True,
    link=BugReport("pytorch#158413", "wrong-result"),
)
def mask_then_whole_dimension() -> Misuse:
    script = f"""
        x = torch.arange(1, 5).view(2, 2)
        rows = torch.tensor({wrong("[False, True]", "[1]")})
        actual = torch.ops.aten.index_put(x, [rows, None], torch.tensor(9))
    """
    return Misuse(script, actual="actual.tolist()", expected=[[1, 2], [9, 9]])


@case(
    "index/setitem/matrix-mask-then-slices",
    operation=SETITEM,
    kind="index",
    setting="matrix-mask-slices",
    cause="The target of an assignment is a mask of two dimensions, a whole dimension and a slice.",
    is_valid=True,
    link=BugReport("pytorch#140802", "refused", says="cannot be broadcast to indexing result", release="2.1"),
)
def matrix_mask_then_slices() -> Misuse:
    script = f"""
        x = torch.zeros(1, 2, 3, 4)
        mask = torch.tensor([[False, True]])
        x{wrong("[mask, :, :2]", "[..., :2][mask]")} = torch.ones(1, 3, 2)
    """
    return Misuse(script, actual="x.sum(2).tolist()", expected=[[[0.0] * 4, [3.0, 3.0, 0.0, 0.0]]])
