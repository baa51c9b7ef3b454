"""Padding that repeats the input: `F.pad`, and the `padding_mode` of a convolution."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2, rank

PAD = "torch.nn.functional.pad"


@cases(
    "stride/{}/one-sided",
    [Call("pad-circular", PAD, "x, ({widths}, 0, 0)")],
    siblings=[
        Call("pad-circular-1d", PAD, "x[0], ({widths})"),
        Call("pad-circular-3d", PAD, "x[None], ({widths}, 0, 0, 0, 0)"),
    ],
    kind="size",
    side="zero",
    argument="pad",
    cause="Circular padding is asked for at the start of a dimension, and none at its end.",
    is_valid=True,
    link=[BugReport("pytorch#24504", "wrong-result"), BugReport("pytorch#37256", "wrong-result")],
)
def one_sided(call: Call, width: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.arange({width}.0).view(1, 1, 1, {width})
        after = {wrong(0, 1)}
        actual = F.pad({call(widths="1, after")}, mode="circular").flatten().tolist()
    """
    return Misuse(script, expected=f"[i % {width} for i in range(-1, {width} + after)]")


@cases(
    "stride/{}/circular-padding",
    [Call("nn-conv2d", "torch.nn.Conv2d", "Conv2d")],
    siblings=[Call("nn-conv3d", "torch.nn.Conv3d", "Conv3d")],
    kind="size",
    argument="padding",
    cause="A convolution pads circularly, which should give the size that padding with zeros gives.",
    is_valid=True,
    link=[
        BugReport("pytorch#20981", "wrong-result", release="1.1"),
        BugReport("pytorch#29712", "wrong-result"),
    ],
)
def circular_convolution(call: Call, side: Literal[3, 5]) -> Misuse:
    shape = (1, 1) + (side,) * int(call()[4])
    script = f"""
        x = torch.ones{shape}
        conv = nn.{call()}(1, 1, 3, padding=1, padding_mode="{wrong("circular", "zeros")}")
        actual = tuple(conv(x).shape)
    """
    return Misuse(script, expected=str(shape))


@cases(
    "stride/{}/circular-unbatched",
    [
        Call(
            "nn-conv2d",
            "torch.nn.Conv2d",
            "nn.Conv2d(1, 1, 1, padding=1, padding_mode={mode})(x)",
            link=BugReport("pytorch#104860", "refused", says="Invalid padding size", open_on="2023-07-10"),
        ),
        Call(
            "pad",
            PAD,
            "F.pad(x, (1, 1, 1, 1), mode={mode})",
            link=BugReport("pytorch#105749", "refused", says="Invalid padding size", open_on="2023-07-21"),
        ),
    ],
    siblings=[
        Call("nn-conv3d", "torch.nn.Conv3d", "nn.Conv3d(1, 1, 1, padding=(0, 1, 1), padding_mode={mode})(x[None])[0]")
    ],
    kind="rank",
    side="low",
    cause="An image with channels and no batch dimension is padded circularly.",
    is_valid=True,
)
def circular_unbatched(call: Call, side: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.ones(1, {side}, {side})
        padded = {call(mode=wrong('"circular"', '"replicate"'))}
    """
    return Misuse(script, actual="tuple(padded.shape)", expected=str((1, side + 2, side + 2)))


@case(
    "stride/pad/reflect-without-channels",
    operation=PAD,
    kind="rank",
    side="low",
    cause="Both dimensions of a matrix are padded by reflection, which needs a dimension of channels before them.",
    fix="Pad x[None], and take [0] of the result.",
    link=[
        BugReport("pytorch#74310", "message", says="Only 2D, 3D, 4D, 5D padding", release="1.10"),
        BugReport("pytorch#147506", "message", says="Only 2D, 3D, 4D, 5D padding", release="2.6", open_on="2025-02-20"),
    ],
)
def reflect_matrix(side: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.ones({wrong("", "1, 1, ")}{side}, {side})
        F.pad(x, (1, 1, 1, 1), mode="reflect")
    """
    return Misuse(script, argument="input pad", value=rank(2, (side, side)), bound=rank(3))


@case(
    "stride/pad-circular/wraps-what-was-cropped",
    operation=PAD,
    kind="size",
    side="low",
    argument="pad",
    cause="A negative amount crops the only row, and the other side is to be padded with that row.",
    fix="Pad first, and crop the result.",
    legitimate="Wrapping the row around before it is cropped is right, and so is refusing the amounts.",
    alone=True,
    link="https://github.com/pytorch/pytorch/pull/176277",
)
def wraps_what_was_cropped() -> Misuse:
    """The result is unwritten memory. It is compared with 64 distinct values, which it cannot hold by chance."""
    script = f"""
        x = torch.arange(1.0, 65).view(1, 2, 1, 32)
        padded = F.pad(x, (1, 1, {wrong(-1, 0)}, 1), "circular")
    """
    return Misuse(
        script, argument="pad padding", value=-1, actual="torch.equal(padded[:, :, -1:, 1:-1], x)", expected="True"
    )
