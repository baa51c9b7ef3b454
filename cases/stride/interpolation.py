"""Resampling with `interpolate` and `grid_sample`."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2

INTERPOLATE, GRID_SAMPLE = "torch.nn.functional.interpolate", "torch.nn.functional.grid_sample"


@cases(
    "stride/{}/batch-to-same-size",
    [Call("interpolate-bicubic", INTERPOLATE, 'mode="bicubic"')],
    siblings=[Call("interpolate-bicubic-antialias", INTERPOLATE, 'mode="bicubic", antialias=True')],
    kind="size",
    cause="Several images are resized to the size that they have, which copies them.",
    is_valid=True,
    link=[
        BugReport("pytorch#32918", "wrong-result", open_on="2020-02-02"),
        BugReport("pytorch#34544", "wrong-result", from_program=True, open_on="2020-03-10"),
        BugReport("pytorch#49159", "wrong-result", release="1.5"),
    ],
)
def same_size(call: Call, batch: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.arange(4.0 * {wrong(batch, 1)}).view(-1, 1, 2, 2)
        actual = F.interpolate(x, (2, 2), {call()}, align_corners=False)
    """
    return Misuse(script, expected="x", tolerance=1e-4)


@cases(
    "stride/{}/to-one-pixel",
    [Call("interpolate-bilinear", INTERPOLATE, 'mode="bilinear"')],
    siblings=[Call("interpolate-bilinear-antialias", INTERPOLATE, 'mode="bilinear", antialias=True')],
    kind="size",
    side="low",
    argument="size",
    cause="An image is halved to a single pixel, which lies midway between the four that it had.",
    is_valid=True,
    link=BugReport("pytorch#30565", "wrong-result", release="1.2", from_program=True, open_on="2019-11-29"),
)
def to_one_pixel(call: Call) -> Misuse:
    script = f"""
        x = torch.tensor([[[[0.0, 1.0], [2.0, 5.0]]]])
        actual = F.interpolate(x, {wrong(1, 2)}, {call()}, align_corners=False).mean().item()
    """
    return Misuse(script, expected=2.0)


@cases(
    "stride/{}/fractional-scale-narrow-image",
    [Call("interpolate-nearest", INTERPOLATE, "nearest")],
    kind="size",
    argument="scale_factor",
    cause="A narrow image is scaled by a little over 2. It should get the rows that a wide image gets.",
    is_valid=True,
    note="The documentation says that scale_factor is used directly, but gives no formula for the row that is picked.",
    link=BugReport("pytorch#121390", "wrong-result"),
)
def narrow_image(call: Call, height: Literal[4, 8]) -> Misuse:
    script = f"""
        wide = torch.arange({height}.0).view(1, 1, -1, 1).repeat(1, 1, 1, 200)
        resize = nn.Upsample(scale_factor=(2.05, 1.0), mode="{call()}")
        expected = resize(wide)[0, 0, :, 0].tolist()
        actual = resize(wide[..., :{wrong(2, 150)}])[0, 0, :, 0].tolist()
    """
    return Misuse(script, expected="expected")


@cases(
    "stride/{}/gradient-of-fractional-scale",
    [Call("interpolate-nearest", INTERPOLATE, "(1, 1, 2, 4)")],
    siblings=[
        Call("interpolate-nearest-1d", INTERPOLATE, "(1, 1, 2)"),
        Call("interpolate-nearest-3d", INTERPOLATE, "(1, 1, 1, 2, 4)"),
        Call("interpolate-nearest-wide", INTERPOLATE, "(1, 1, 2, 128)"),
    ],
    kind="size",
    argument="scale_factor",
    setting="backward",
    cause="A fractional factor leaves a size as it was. Each pixel's gradient is the number of times it was copied.",
    is_valid=True,
    pins=[{}],
    link=BugReport("pytorch#97135", "wrong-result", device="cuda", open_on="2023-03-22"),
)
def gradient_of_nearest(call: Call) -> Misuse:
    script = f"""
        shape = torch.Size({call()})
        x = torch.arange(float(shape.numel())).view(shape).requires_grad_()
        y = F.interpolate(x, scale_factor={wrong(1.25, 2.0)}, mode="nearest")
        y.sum().backward()
        copies = y.long().flatten().bincount(minlength=x.numel())
        miscounted = (x.grad.flatten().long() != copies).sum().item()
    """
    return Misuse(script, actual="miscounted", expected=0)


@cases(
    "stride/{}/gradient-of-unchanged-size",
    [Call("interpolate-bilinear", INTERPOLATE, "bilinear")],
    siblings=[Call("interpolate-bicubic", INTERPOLATE, "bicubic")],
    kind="size",
    argument="scale_factor",
    setting="backward",
    cause="The factor is so near 1 that the size stays. Resizing is linear, so the input weighted by its gradient has"
    " to add up to the sum of the output.",
    is_valid=True,
    pins=[{}],
    link=BugReport("pytorch#65200", "wrong-result", device="cuda"),
)
def gradient_of_unchanged_size(call: Call) -> Misuse:
    script = f"""
        x = torch.arange(28.0).view(1, 1, 4, 7).requires_grad_()
        total = F.interpolate(x, scale_factor={wrong(1.024, 2.0)}, mode="{call()}", align_corners=False).sum()
        total.backward()
    """
    return Misuse(script, actual="(x.grad * x).sum().detach()", expected="total.detach()", tolerance=0.01)


@cases(
    "stride/{}/nan-with-border",
    [Call("grid-sample", GRID_SAMPLE, "bilinear")],
    siblings=[Call("grid-sample-nearest", GRID_SAMPLE, "nearest"), Call("grid-sample-bicubic", GRID_SAMPLE, "bicubic")],
    kind="index",
    side="outside",
    argument="grid",
    cause="A coordinate is NaN, which is documented to be read as -1, and the padding mode is border.",
    is_valid=True,
    alone=True,
    link=[
        BugReport("pytorch#19826", "crash", release="1.0", from_program=True, open_on="2019-04-27"),
        BugReport("pytorch#24823", "crash", open_on="2019-08-18"),
    ],
)
def nan_coordinate(call: Call) -> Misuse:
    script = f"""
        image = torch.tensor([[[[1.0, 2.0, 3.0]]]])
        grid = torch.tensor([[[[{wrong('float("nan")', -1.0)}, 0.0]]]])
        actual = F.grid_sample(image, grid, "{call()}", "border", align_corners=True).item()
    """
    return Misuse(script, expected=1.0)


@cases(
    "stride/{}/nan-with-zeros",
    [Call("grid-sample", GRID_SAMPLE, "bilinear"), Call("grid-sample-nearest", GRID_SAMPLE, "nearest")],
    kind="index",
    side="outside",
    argument="grid",
    setting="zeros",
    cause="A coordinate is NaN, which is documented to be read as -1, and the padding mode is zeros.",
    is_valid=True,
    alone=True,
)
def nan_with_zeros(call: Call) -> Misuse:
    script = f"""
        image = torch.tensor([[[[1.0, 2.0, 3.0]]]])
        grid = torch.tensor([[[[{wrong('float("nan")', -1.0)}, 0.0]]]])
        actual = F.grid_sample(image, grid, "{call()}", "zeros", align_corners=True).item()
    """
    return Misuse(script, expected=1.0)


@cases(
    "stride/{}/gradient-on-border",
    [Call("grid-sample", GRID_SAMPLE, "border")],
    siblings=[Call("grid-sample-reflection", GRID_SAMPLE, "reflection")],
    kind="index",
    side="high",
    argument="grid",
    setting="backward",
    cause="A flat image is sampled exactly on its last column, so moving the point changes nothing.",
    is_valid=True,
    link=BugReport("pytorch#23925", "wrong-result"),
)
def gradient_on_border(call: Call, side: SizeFrom2) -> Misuse:
    script = f"""
        image = torch.ones(1, 1, {side}, {side})
        grid = torch.tensor([[[[{wrong(1.0, 0.5)}, 0.0]]]], requires_grad=True)
        F.grid_sample(image, grid, padding_mode="{call()}", align_corners=True).sum().backward()
    """
    return Misuse(script, actual="grid.grad.flatten()", expected="torch.zeros(2)", tolerance=1e-5)


@case(
    "stride/v2-resize/uint8-column-transposed",
    operation="torchvision.transforms.v2.functional.resize",
    kind="layout",
    side="transposed",
    setting="uint8",
    cause="A uint8 image of one column is the transpose of a row, and is shrunk to one pixel.",
    is_valid=True,
    devices=["cpu"],
    alone=True,
)
def column_of_bytes() -> Misuse:
    """`contiguous()` leaves such a view as it is, and some releases refuse a clone, so the control is in floats."""
    script = f"""
        row = torch.tensor([[[10, 30]], [[50, 90]], [[120, 200]]], dtype=torch.uint8)
        column = row.transpose(1, 2){wrong("", ".float()")}
        pixel = v2.functional.resize(column, [1, 1], antialias=True)
    """
    return Misuse(script, actual="pixel.flatten().tolist()", expected=[20, 70, 160])
