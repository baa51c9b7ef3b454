"""torchvision's rotations, warps, padding and resampling, by the mode and dtype of the image."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import SizeFrom2

V1 = "torchvision.transforms.functional"
V2 = "torchvision.transforms.v2.functional"
GREY_FILL = "function takes exactly 1 argument (3 given)"


@cases(
    "pil/{}/grey-default-fill",
    [Call("v1-rotate", f"{V1}.rotate", "TF.rotate(img, 30)")],
    siblings=[
        Call("v2-rotate", f"{V2}.rotate", "v2.functional.rotate(img, 30)"),
        Call("v1-affine", f"{V1}.affine", "TF.affine(img, 30, [0, 0], 1.0, [0.0, 0.0])"),
    ],
    kind="mode",
    cause="An image of one band is rotated, with the default fill.",
    is_valid=True,
    link=[
        BugReport("vision#1759", "refused", says=GREY_FILL, release="0.5", from_program=True),
        BugReport("vision#1776", "refused", says=GREY_FILL),
    ],
)
def rotate_grey(call: Call, side: SizeFrom2) -> Misuse:
    script = f"""
        img = Image.new("{wrong("L", "RGB")}", ({side}, {side}))
        turned = {call()}
    """
    return Misuse(script, actual="turned.tobytes()", expected="img.tobytes()")


@case(
    "pil/v2-rotate/expand-off-centre",
    operation=f"{V2}.rotate",
    kind="size",
    argument="center",
    cause="A Pillow image is rotated about a point other than its centre, and the canvas grows to hold it.",
    is_valid=True,
    link=BugReport("vision#7714", "wrong-result"),
)
def expand_off_centre() -> Misuse:
    script = f"""
        img = Image.new("L", (11, 17))
        center = {wrong("[1.2, 4.9]", None)}
        turned = v2.functional.rotate(img, -10.9, expand=True, center=center)
    """
    return Misuse(script, actual="turned.size", expected="img.rotate(-10.9, expand=True, center=center).size")


@cases(
    "pil/{}/fill-darkens-edge",
    [
        Call("v1-affine", f"{V1}.affine", "TF.affine(img, 30, [0, 0], 1.0, [0.0, 0.0], mode, fill=[0.5])"),
        Call("v2-affine", f"{V2}.affine", "v2.functional.affine(img, 30, [0, 0], 1.0, [0.0, 0.0], mode, fill=[0.5])"),
    ],
    kind="option",
    argument="fill",
    cause="A tensor of one colour is warped bilinearly, with that same colour as the fill.",
    is_valid=True,
    link=BugReport("vision#8083", "wrong-result", open_on="2023-10-30"),
)
def fill_darkens_edge(call: Call, side: SizeFrom2) -> Misuse:
    script = f"""
        img = torch.full((1, {side}, {side}), 0.5)
        mode = transforms.InterpolationMode.{wrong("BILINEAR", "NEAREST")}
        actual = {call()}
    """
    return Misuse(script, expected="img", tolerance=1e-4)


@cases(
    "pil/{}/fill-darkens-corner",
    [
        Call("v1-rotate", f"{V1}.rotate", "TF.rotate(img, 30, mode, fill=[0.5])"),
        Call(
            "v1-perspective",
            f"{V1}.perspective",
            "TF.perspective(img, [[0, 0], [3, 0], [3, 3], [0, 3]], [[1, 0], [3, 1], [2, 3], [0, 2]], mode, [0.5])",
        ),
    ],
    kind="option",
    argument="fill",
    cause="A tensor of one colour is turned bilinearly, with that same colour as the fill of its corners.",
    is_valid=True,
)
def fill_darkens_corner(call: Call) -> Misuse:
    script = f"""
        img = torch.full((1, 4, 4), 0.5)
        mode = transforms.InterpolationMode.{wrong("BILINEAR", "NEAREST")}
        actual = {call()}
    """
    return Misuse(script, expected="img", tolerance=1e-4)


@cases(
    "pil/{}/bfloat16-grid",
    [
        Call("v1-rotate", f"{V1}.rotate", "TF.rotate(img, 179.999)"),
        Call("v2-rotate", f"{V2}.rotate", "v2.functional.rotate(img, 179.999)"),
    ],
    kind="dtype",
    cause="A bfloat16 image is wider than bfloat16 can count, and the sampling grid takes the image's dtype.",
    is_valid=True,
    link=BugReport("vision#9029", "wrong-result", open_on="2025-05-02"),
)
def bfloat16_grid(call: Call, width: Literal[600]) -> Misuse:
    script = f"""
        stripes = (torch.arange({width}) % 2).repeat(1, 4, 1)
        img = stripes.to(torch.{wrong("bfloat16", "float32")})
        misplaced = {call()} != stripes.flip(2)
    """
    return Misuse(script, actual="misplaced.sum().item()", expected=0)


@cases(
    "pil/{}/half-grid-identity",
    [Call("v1-affine", f"{V1}.affine", "TF.affine(img, 0, [0, 0], 1.0, [0.0, 0.0])")],
    kind="dtype",
    cause="An image of 16-bit floats is wider than its dtype can count, and is warped by the identity.",
    is_valid=True,
    pins=[{"dtype": "bfloat16"}],
)
def half_grid_identity(call: Call, dtype: Literal["float16", "bfloat16"]) -> Misuse:
    script = f"""
        img = (torch.arange(3000) % 2).repeat(1, 4, 1).to(torch.{wrong(dtype, "float32")})
        misplaced = {call()} != img
    """
    return Misuse(script, actual="misplaced.sum().item()", expected=0)


@cases(
    "pil/{}/float16-rounded",
    [Call("v2-resize", f"{V2}.resize", "v2.functional.resize(img, [4, 4], antialias=False)")],
    siblings=[
        Call("v1-resize", f"{V1}.resize", "TF.resize(img, [4, 4], antialias=False)"),
        Call(
            "v2-resized-crop",
            f"{V2}.resized_crop",
            "v2.functional.resized_crop(img, 0, 0, 2, 2, [4, 4], antialias=False)",
        ),
    ],
    kind="dtype",
    cause="A float16 image holds values between 0 and 1.",
    is_valid=True,
    link=BugReport("vision#7727", "wrong-result"),
)
def float16_rounded(call: Call) -> Misuse:
    script = f"""
        img = torch.full((1, 2, 2), 0.25, dtype=torch.{wrong("float16", "float32")})
        resized = {call()}
    """
    return Misuse(script, actual="resized[0, 0].tolist()", expected=[0.25] * 4)


@cases(
    "pil/{}/mask-nearest-exact",
    [Call("v2-resize", f"{V2}.resize", "v2.functional.resize(mask, [1, 2], mode)")],
    siblings=[
        Call("v2-resized-crop", f"{V2}.resized_crop", "v2.functional.resized_crop(mask, 0, 0, 1, 6, [1, 2], mode)")
    ],
    kind="option",
    argument="interpolation",
    cause="A Mask is shrunk with NEAREST_EXACT, which samples the centres of pixels.",
    is_valid=True,
    note="Masks long got NEAREST whatever was asked for, and the documentation of interpolation does not mention them.",
    link=BugReport("vision#9188", "wrong-result"),
)
def mask_nearest_exact(call: Call) -> Misuse:
    script = f"""
        mask = torchvision.tv_tensors.{wrong("Mask", "Image")}(torch.arange(6).byte().view(1, 1, 6))
        mode = v2.InterpolationMode.NEAREST_EXACT
        small = {call()}
    """
    return Misuse(script, actual="small.flatten().tolist()", expected=[1, 4])


@case(
    "pil/v1-resize/16-bit-bilinear",
    operation=f"{V1}.resize",
    kind="mode",
    cause="A 16-bit image is resized with the default filter, which Pillow did not have for that mode.",
    fix='Convert the image to mode "I" first.',
    legitimate="Resampling the 16-bit values is right.",
    link=BugReport("pytorch#18174", "message", says="image has wrong mode", from_program=True),
)
def resize_16_bit(side: SizeFrom2) -> Misuse:
    script = f"""
        img = Image.fromarray(np.full(({side}, {side}), 1000, "{wrong("uint16", "int32")}"))
        resized = TF.resize(img, [1, 1])
    """
    return Misuse(
        script,
        argument="img",
        value=either("I;16", "uint16"),
        bound="nearest",
        actual="resized.getpixel((0, 0))",
        expected=1000,
    )


@cases(
    "pil/{}/close-points",
    [
        Call(
            "v1-perspective",
            f"{V1}.perspective",
            "TF.perspective(img, start, end, transforms.InterpolationMode.NEAREST)",
        )
    ],
    siblings=[
        Call(
            "v2-perspective",
            f"{V2}.perspective",
            "v2.functional.perspective(img, start, end, v2.InterpolationMode.NEAREST)",
        )
    ],
    kind="option",
    argument="startpoints",
    cause="Four points that lie close together, far from the origin, are each moved one pixel to the right.",
    is_valid=True,
    link=BugReport("vision#8248", "wrong-result"),
)
def close_points(call: Call) -> Misuse:
    script = f"""
        img = torch.arange(600.0).repeat(1, 600, 1)
        near, far = {wrong("511, 513", "0, 599")}
        start = [[near, near], [far, near], [far, far], [near, far]]
        end = [[x + 1, y] for x, y in start]
        misplaced = {call()}[..., 1:] != img[..., :-1]
    """
    return Misuse(script, actual="misplaced.any().item()", expected=False)


@case(
    "pil/transforms-gaussianblur/image-within-kernel",
    operation="torchvision.transforms.GaussianBlur",
    kind="size",
    argument="kernel_size",
    cause="The image is no larger than the kernel's radius, so it cannot be reflected at its edges.",
    fix="Use a smaller kernel, or pad the image first.",
    legitimate="Blurring with other padding is right.",
    link=BugReport(
        "vision#6683", "message", says="Padding size should be less than", release="0.13", open_on="2022-10-03"
    ),
)
def image_within_kernel(side: Literal[1, 3]) -> Misuse:
    script = f"""
        img = Image.new("L", ({side}, {side}), 200)
        blurred = transforms.GaussianBlur({wrong(2 * side + 1, 2 * side - 1)}, sigma=1.0)(img)
    """
    return Misuse(
        script,
        argument="kernel_size",
        value=2 * side + 1,
        bound=side,
        actual="blurred.tobytes()",
        expected="img.tobytes()",
    )
