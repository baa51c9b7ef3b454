"""Indexed writes that accumulate or are deterministic, which take other kernels than a plain assignment."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong

SETITEM, INDEX_PUT = "torch.Tensor.__setitem__", "torch.Tensor.index_put"
COUNTS_DIFFER = "number of flattened indices did not match"


@cases(
    "index/{}/mean-of-many-bfloat16",
    [Call("index-reduce", "torch.Tensor.index_reduce", "index_reduce")],
    siblings=[Call("scatter-reduce", "torch.Tensor.scatter_reduce", "scatter_reduce")],
    kind="dtype",
    setting="mean",
    cause="More than 256 bfloat16 values are averaged into one place, and a count that is kept in bfloat16 stops at "
    "256.",
    is_valid=True,
    link=BugReport("pytorch#139242", "wrong-result", open_on="2024-11-01"),
)
def mean_of_many(call: Call, count: Literal[512, 1024]) -> Misuse:
    script = f"""
        values = torch.zeros({count}, dtype=torch.{wrong("bfloat16", "float32")})
        values[0] = {count}
        index = torch.zeros({count}, dtype=torch.int64)
        mean = values.new_zeros(1).{call()}(0, index, values, "mean", include_self=False)
    """
    return Misuse(script, actual="mean.item()", expected=1.0)


@cases(
    "index/{}/mean-of-many-float16",
    [Call("index-reduce", "torch.Tensor.index_reduce", "index_reduce")],
    kind="dtype",
    setting="float16-mean",
    cause="More than 2048 float16 values are averaged into one place, and a count in float16 stops at 2048.",
    is_valid=True,
)
def mean_of_many_float16(call: Call) -> Misuse:
    script = f"""
        values = torch.zeros(4096, dtype=torch.{wrong("float16", "float32")})
        values[0] = 4096
        index = torch.zeros(4096, dtype=torch.int64)
        mean = values.new_zeros(1).{call()}(0, index, values, "mean", include_self=False)
    """
    return Misuse(script, actual="mean.item()", expected=1.0)


def deterministic(assignment: str, expected: list[list[float]]) -> Misuse:
    script = f"""
        torch.use_deterministic_algorithms({wrong(True, False)})
        x = torch.zeros(3, 2)
        {assignment}
    """
    return Misuse(script, actual="x.tolist()", expected=expected)


@case(
    "index/setitem/deterministic-number-into-rows",
    operation=SETITEM,
    kind="size",
    setting="deterministic-number",
    cause="With deterministic algorithms, one number is assigned to several whole rows.",
    is_valid=True,
    devices=["cuda"],
    pins=[{}],
    alone=True,
    link=BugReport("pytorch#96724", "assertion", says=COUNTS_DIFFER, release="1.12", device="cuda"),
)
def number_into_rows() -> Misuse:
    return deterministic("x[[0, 2], :] = 7", [[7.0, 7.0], [0.0, 0.0], [7.0, 7.0]])


@case(
    "index/setitem/deterministic-row-into-masked-rows",
    operation=SETITEM,
    kind="size",
    setting="deterministic-row",
    cause="With deterministic algorithms, one row is broadcast to the rows that a mask selects.",
    is_valid=True,
    devices=["cuda"],
    pins=[{}],
    alone=True,
    link=BugReport("pytorch#79987", "assertion", says=COUNTS_DIFFER, release="1.12", device="cuda"),
)
def row_into_masked_rows() -> Misuse:
    assignment = "x[torch.tensor([True, False, True])] = torch.tensor([1.0, 2.0])"
    return deterministic(assignment, [[1.0, 2.0], [0.0, 0.0], [1.0, 2.0]])


@case(
    "index/setitem/deterministic-through-a-column",
    operation=SETITEM,
    kind="layout",
    side="sliced",
    setting="deterministic",
    cause="With deterministic algorithms, values are assigned by index to a view of one column.",
    is_valid=True,
    devices=["cuda"],
    pins=[{}],
    alone=True,
    link=BugReport("pytorch#76176", "wrong-result", device="cuda"),
)
def through_a_column() -> Misuse:
    return deterministic("x[:, 0][torch.arange(3)] = torch.ones(3)", [[1.0, 0.0]] * 3)


@case(
    "index/index-put-accumulate/values-for-last-dimension",
    operation=INDEX_PUT,
    kind="size",
    setting="broadcast-values",
    cause="The values are broadcast over the indices and over a dimension that is not indexed.",
    is_valid=True,
    devices=["cuda"],
    pins=[{}],
    link=BugReport("pytorch#144539", "refused", says="The expanded size of the tensor", release="2.5", device="cuda"),
)
def values_for_last_dimension() -> Misuse:
    script = f"""
        x = torch.zeros(4, 2, 3)
        index, values = torch.arange(4).view(2, 2), torch.arange(3.0)
        actual = x.index_put((index,), values, accumulate={wrong(True, False)})
    """
    return Misuse(script, expected="values.expand(4, 2, 3)", tolerance=0)


@case(
    "index/index-put-accumulate/values-in-a-column",
    operation=INDEX_PUT,
    kind="rank",
    argument="values",
    cause="The values are a column, which does not broadcast to the vector that the index selects.",
    fix="Flatten the values.",
    devices=["cuda"],
    pins=[{}],
    link=BugReport("pytorch#77406", "accepted", device="cuda"),
)
def values_in_a_column() -> Misuse:
    script = f"""
        values = torch.ones({wrong("3, 1", "3")})
        torch.zeros(3).index_put((torch.arange(3),), values, accumulate=True)
    """
    return Misuse(script, argument="values value", value=(3, 1), bound=(3,))


@case(
    "index/index-reduce/half-product-of-one-row",
    operation="torch.index_reduce",
    kind="dtype",
    cause="Two columns of 16-bit floats are multiplied into one, and each has a single element.",
    is_valid=True,
    pins=[{"dtype": "float16"}],
)
def half_product_of_one_row(dtype: Literal["bfloat16", "float16"]) -> Misuse:
    script = f"""
        source = torch.tensor([[2, 3]], dtype=torch.{wrong(dtype, "float32")})
        actual = torch.index_reduce(source.new_ones(1, 1), 1, torch.tensor([0, 0]), source, "prod")
    """
    return Misuse(script, actual="actual.tolist()", expected=[[6.0]])
