"""Sliding windows and diagonals: `Tensor.unfold`, its functional form, `fold` and `diagonal`."""

from typing import Annotated, Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import Negative, OutOfRange, PastEnd, Shape, Size, bad_index, magnitudes, rank, shapes, tensor

UNFOLD, PATCHES, DIAGONAL = "torch.Tensor.unfold", "torch.nn.functional.unfold", "torch.diagonal"


@case(
    "stride/unfold/window-too-large",
    operation=UNFOLD,
    kind="size",
    cause="The window is longer than the dimension.",
    fix="Pad the tensor, or shorten the window.",
)
def window_too_large(size: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, size + 1)
    return Misuse(
        f"torch.zeros({size}).unfold(0, {wrong(bad, 1)}, 1)", argument="size", value=bad, bound=size, dimension=0
    )


@case(
    "stride/unfold/negative-size",
    operation=UNFOLD,
    kind="size",
    cause="The window's size is negative.",
    fix="Use a size from 0 to that of the dimension.",
    link=[BugReport("pytorch#76617", "accepted", release="1.10.0"), BugReport("pytorch#82718", "accepted")],
)
def negative_size(size: Size, how: Negative, step: Literal[1, 2]) -> Misuse:
    bad = bad_index(how, size)
    return Misuse(
        f"torch.zeros({size}).unfold(0, {wrong(bad, 1)}, {step})", argument="size", value=bad, bound="non-negative"
    )


@case(
    "stride/unfold/step-not-positive",
    operation=UNFOLD,
    kind="size",
    cause="The step between windows is zero or negative.",
    fix="Use a step of 1 or more.",
)
def step_not_positive(step: Size, zero: bool) -> Misuse:
    bad = 0 if zero else -step
    return Misuse(f"torch.zeros(1).unfold(0, 1, {wrong(bad, 1)})", argument="step", value=bad, bound="positive")


@cases(
    "stride/{}/bad-dim",
    [
        Call("unfold", UNFOLD, "x.unfold({dim}, 1, 1)"),
        Call("unflatten", "torch.unflatten", "x.unflatten({dim}, [1, -1])"),
        Call("transpose", "torch.transpose", "x.transpose(0, {dim})"),
        Call("flatten", "torch.flatten", "x.flatten({dim})"),
        Call("stride", "torch.Tensor.stride", "x.stride({dim})"),
    ],
    kind="dimension",
    side="outside",
    cause="dim is not a dimension of the tensor.",
    fix="Keep dim in [-x.dim(), x.dim()).",
    mistake="index",
)
def bad_dim(call: Call, shape: Shape, how: OutOfRange) -> Misuse:
    bad = bad_index(how, len(shape))
    script = f"""
        x = {tensor(shape)}
        {call(dim=wrong(bad, 0))}
    """
    return Misuse(script, argument="dim", value=bad, bound=len(shape))


@case(
    "stride/functional-unfold/kernel-too-large",
    operation=PATCHES,
    kind="size",
    cause="The kernel is larger than the padded image.",
    fix="Pad the image, or use a smaller kernel.",
)
def kernel_too_large(side: Size, extra: Size) -> Misuse:
    script = f"F.unfold(torch.zeros(1, 1, {side}, {side}), {wrong(side + extra, side)})"
    return Misuse(script, argument="kernel_size", value=side + extra, bound=side)


@case(
    "stride/functional-unfold/not-positive",
    operation=PATCHES,
    kind="size",
    cause="The stride or the dilation is zero or negative.",
    fix="Use 1 or more.",
)
def patches_not_positive(amount: Size, name: Literal["stride", "dilation"], zero: bool) -> Misuse:
    bad = 0 if zero else -amount
    return Misuse(
        f"F.unfold(torch.zeros(1, 1, 1, 1), 1, {name}={wrong(bad, 1)})", argument=name, value=bad, bound="positive"
    )


@case(
    "stride/functional-unfold/padding-overflow",
    operation=PATCHES,
    kind="size",
    cause="The padding is so large that the number of patches overflows.",
    fix="Find where the padding went wrong.",
)
def padding_overflow(bad: Literal[4611686018427387904, 9223372036854775807]) -> Misuse:
    return Misuse(
        f"F.unfold(torch.zeros(1, 1, 3, 3), 1, padding={wrong(bad, 0)})",
        argument="padding",
        value=bad,
        bound="overflow",
    )


@case(
    "stride/functional-fold/padding-overflow",
    operation="torch.nn.functional.fold",
    kind="size",
    cause="The padding is so large that the number of patches overflows, to the one that the input has.",
    fix="Find where the padding went wrong.",
    alone=True,
)
def fold_padding_overflow() -> Misuse:
    bad = 2**63 - 1
    script = f"F.fold(torch.zeros(1, 1, 1), {wrong(f'(3, 3), 1, padding={bad}', '(1, 1), 1')})"
    return Misuse(script, argument="padding", value=bad, bound="overflow")


@case(
    "stride/functional-unfold/input-rank",
    operation=PATCHES,
    kind="rank",
    cause="The input has no channel and batch dimensions.",
    fix="Add them with x[None, None].",
)
def patches_rank(height: Size, width: Size) -> Misuse:
    script = f"F.unfold(torch.zeros({wrong('', '1, 1, ')}{height}, {width}), 1)"
    return Misuse(script, argument="input", value=rank(2, (height, width)), bound=rank(4))


@case(
    "stride/fold/block-count",
    operation="torch.nn.functional.fold",
    kind="size",
    cause="The number of patches does not fit output_size.",
    fix="Use the kernel, stride and padding that unfold was given.",
)
def block_count(width: Size, extra: Size) -> Misuse:
    script = f"F.fold(torch.zeros(1, 1, {wrong(width + extra, width)}), (1, {width}), 1)"
    return Misuse(script, argument="input output_size", value=width + extra, bound=width)


@case(
    "stride/diagonal/same-dims",
    operation=DIAGONAL,
    kind="dimension",
    cause="dim1 and dim2 are one dimension.",
    fix="Name two different dimensions.",
)
def same_dims(shape: Annotated[tuple[int, ...], shapes(3, 3)], second: Literal[2, -1]) -> Misuse:
    script = f"{tensor(shape)}.diagonal(dim1=2, dim2={wrong(second, 0)})"
    return Misuse(script, argument="dim2 dim", value=second, bound=either("identical", "unique", "same"))


@case(
    "stride/diagonal/input-rank",
    operation=DIAGONAL,
    kind="rank",
    cause="The tensor has fewer than two dimensions.",
    fix="Use torch.diag to build a matrix from a vector.",
    mistake="index",
)
def diagonal_rank(size: Size) -> Misuse:
    return Misuse(
        f"torch.zeros({size}{wrong('', ', 1')}).diagonal()", argument="input dim2", value="1-d", bound=rank(2)
    )


@case(
    "stride/diagonal/offset-overflow",
    operation=DIAGONAL,
    kind="layout",
    cause="The offset is at a limit of int64, where the diagonal's length overflows.",
    fix="Keep the offset within the matrix.",
    legitimate="A diagonal outside the matrix is empty.",
)
def diagonal_offset(size: Size, how: Annotated[str, magnitudes("min", "max")]) -> Misuse:
    bad = bad_index(how, size)
    script = f"torch.zeros({size}, {size}).diagonal({wrong(bad, 0)})"
    return Misuse(script, argument="offset", value=bad, bound="overflow", legitimate_if="result.shape == (0,)")
