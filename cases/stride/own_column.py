"""Updating a matrix in place with its own first column, which is overwritten before the other columns read it."""

from errmatrix import BugReport, Call, Misuse, cases, wrong

TENSOR = "torch.Tensor"
# Wider than a vector, so that the first columns can be right and the last ones wrong.
WIDTH = 35


@cases(
    "stride/{}/own-column-of-wide-rows",
    [Call("sub", f"{TENSOR}.sub_", "sub{suffix}(column)")],
    siblings=[Call("pow", f"{TENSOR}.pow_", "pow{suffix}(column)")],
    kind="alias",
    side="overlapping",
    setting="wide-rows",
    cause="The operand is the first column of the matrix that is written, whose rows do not fit one SIMD register.",
    fix="Clone the column.",
    mistake="state",
    legitimate="A result equal to that from a copy of the column is right.",
    link=BugReport("pytorch#76891", "accepted", open_on="2022-05-05"),
)
def own_column(call: Call) -> Misuse:
    script = f"""
        grid = torch.linspace(2, 3, {2 * WIDTH}).view(2, {WIDTH})
        column = grid[:, :1]{wrong("", ".clone()")}
        expected = grid.{call(suffix="")}
        grid.{call(suffix="_")}
    """
    return Misuse(script, argument="input other", bound="overlap", actual="grid", expected="expected", tolerance=0.001)
