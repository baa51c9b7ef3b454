"""Sums of 16-bit floats, which stop growing where a layout makes the kernel keep its total in 16 bits."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, cases, wrong

ROWS = 512


@cases(
    "stride/{}/bfloat16-transposed",
    [Call("sum", "torch.sum", "sum")],
    siblings=[Call(name, f"torch.{name}", name) for name in ("nansum", "mean", "nanmean")],
    kind="layout",
    side="transposed",
    cause="A transposed bfloat16 tensor is reduced over two dimensions that are not next to each other in memory.",
    is_valid=True,
    link=BugReport("pytorch#83149", "wrong-result", release="1.12.0"),
)
def sum_of_transposed(call: Call) -> Misuse:
    script = f"""
        ones = torch.ones({ROWS}, 3, 2, dtype=torch.bfloat16).transpose(1, 2){wrong("", ".contiguous()")}
        actual = ones.{call()}((0, 1))
    """
    return Misuse(script, actual="actual.tolist()", expected=[1.0 if "mean" in call.slug else 2.0 * ROWS] * 3)


@cases(
    "stride/{}/halves-over-outer-dimensions",
    [Call(name, f"torch.{name}", name) for name in ("nansum", "nanmean")],
    kind="dtype",
    cause="A contiguous tensor of 16-bit floats is reduced over its first and last dimensions, and not the middle one.",
    is_valid=True,
    pins=[{"dtype": "float16"}],
)
def sum_over_outer(call: Call, dtype: Literal["bfloat16", "float16"]) -> Misuse:
    script = f"""
        ones = torch.ones(4096, 3, 2, dtype=torch.{wrong(dtype, "float32")})
        actual = ones.{call()}((0, 2))
    """
    return Misuse(script, actual="actual.tolist()", expected=[1.0 if "mean" in call.slug else 8192.0] * 3)
