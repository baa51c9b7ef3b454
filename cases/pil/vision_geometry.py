"""torchvision's crops and resizes, in v1 and v2."""

from typing import Literal

from errmatrix import Call, Misuse, cases, either, wrong
from errmatrix.strategies import Size, image


def in_both_versions(slug: str, name: str, arguments: str) -> list[Call]:
    """A function of `functional`, or a transform class if `name` is capitalised."""
    old, new = ("transforms.", "v2.") if name[0].isupper() else ("TF.", "v2.functional.")
    path = name if name[0].isupper() else f"functional.{name}"
    return [
        Call(f"v1-{slug}", f"torchvision.transforms.{path}", f"{old}{name}{arguments}"),
        Call(f"v2-{slug}", f"torchvision.transforms.v2.{path}", f"{new}{name}{arguments}"),
    ]


RESIZES = in_both_versions("resize", "resize", "(img, {size})")
Form = Literal["image", "tensor"]


def script(form: str, width: object, height: object, code: str) -> str:
    source = image("RGB", width, height) if form == "image" else f"torch.zeros(3, {height}, {width})"
    return f"img = {source}\n{code}"


@cases(
    "pil/{}/crop-too-large",
    in_both_versions("random-crop", "RandomCrop", "({size})(img)"),
    kind="size",
    cause="The crop is larger than the image.",
    fix="Resize first, or pass pad_if_needed=True.",
)
def random_crop(call: Call, side: Size, extra: Size, form: Form) -> Misuse:
    return Misuse(
        script(form, side, side, call(size=wrong(side + extra, side))), argument="size", value=side + extra, bound=side
    )


@cases(
    "pil/{}/crop-too-large",
    in_both_versions("five-crop", "five_crop", "(img, {size})"),
    kind="size",
    cause="The crop is larger than the image.",
    fix="Resize first.",
)
def five_crop(call: Call, side: Size, extra: Size, form: Form) -> Misuse:
    return Misuse(
        script(form, side, side, call(size=wrong(side + extra, side))), argument="size", value=side + extra, bound=side
    )


@cases(
    "pil/{}/negative-size",
    in_both_versions("crop", "crop", "(img, 0, 0, {height}, 1)"),
    kind="size",
    cause="The crop's height is negative.",
    fix="Order the box's corners before subtracting them.",
)
def crop_negative(call: Call, amount: Size, form: Form) -> Misuse:
    source = script(form, 1, amount + 2, call(height=wrong(-amount, amount)))
    return Misuse(source, argument="height", value=-amount, bound="non-negative")


@cases(
    "pil/{}/size-not-positive",
    RESIZES,
    kind="size",
    cause="The new size is negative.",
    fix="Check the arithmetic that gave the size.",
)
def resize_negative(call: Call, amount: Size, form: Form) -> Misuse:
    return Misuse(
        script(form, 2, 2, call(size=f"[{wrong(-amount, 1)}, 1]")),
        argument="size height",
        value=-amount,
        bound="positive",
    )


@cases(
    "pil/{}/size-length",
    RESIZES,
    kind="size",
    cause="The size has three numbers, as a tensor's shape has.",
    fix="Give (height, width).",
    note="The documentation asks for one number or for (h, w), and does not say that it checks.",
)
def resize_length(call: Call, form: Form) -> Misuse:
    return Misuse(
        script(form, 2, 2, call(size=f"[{wrong('7, ', '')}7, 7]")), argument="size", value=either(3, (7, 7, 7)), bound=2
    )


@cases(
    "pil/{}/empty-image",
    RESIZES,
    kind="size",
    side="empty",
    argument="image",
    cause="An image with no pixels is resized.",
    fix="Check the crop that made the image.",
)
def resize_empty(call: Call, width: Size, form: Form, size: Literal["[2, 2]", "2"]) -> Misuse:
    source = script(form, width, wrong(0, 1), call(size=size))
    return Misuse(source, argument="img input inpt", value=either((width, 0), (0, width), "H: 0"), bound="non-empty")


@cases(
    "pil/{}/array",
    RESIZES,
    kind="dtype",
    side="class",
    cause="The input is a NumPy array, as OpenCV returns.",
    fix="Convert it with Image.fromarray.",
    mistake="type",
)
def resize_array(call: Call) -> Misuse:
    source = f"""
        pixels = np.zeros((1, 1, 3), "uint8")
        img = {wrong("pixels", "Image.fromarray(pixels)")}
        {call(size="[2, 2]")}
    """
    return Misuse(source, argument="img input inpt", value="ndarray", bound=either("PIL", "Tensor"))
