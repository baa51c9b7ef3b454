"""Images with no rows or no columns, in operations that can simply pass them on."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import Size

IMAGE = "PIL.Image.Image"
OUTSIDE = "tile cannot extend outside image"


@case(
    "pil/tobytes/no-pixels",
    operation=f"{IMAGE}.tobytes",
    kind="size",
    side="empty",
    cause="The bytes of an image with no pixels are asked for.",
    is_valid=True,
    link=BugReport("Pillow#5931", "refused", says=OUTSIDE, release="9.0.0", from_program=True),
)
def to_bytes() -> Misuse:
    script = f"""
        placeholder = Image.new("RGB", {wrong((0, 0), (1, 1))})
        data = placeholder.tobytes()
    """
    return Misuse(script, actual="len(data)", expected="3 * placeholder.width * placeholder.height")


@case(
    "pil/asarray/no-columns",
    operation="numpy.asarray",
    kind="size",
    side="empty",
    cause="An array with no columns is made into an image, and back into an array.",
    is_valid=True,
    link=BugReport("Pillow#5992", "refused", says=OUTSIDE, release="8.4.0"),
)
def to_array(height: Size) -> Misuse:
    script = f"""
        pixels = np.zeros(({height}, {wrong(0, 1)}), "uint8")
        again = np.asarray(Image.fromarray(pixels))
    """
    return Misuse(script, actual="again.shape", expected="pixels.shape")


@cases(
    "pil/{}/no-pixels",
    [Call("frombytes", "PIL.Image.frombytes", 'Image.frombytes("L", size, data)')],
    siblings=[Call("frombuffer", "PIL.Image.frombuffer", 'Image.frombuffer("L", size, data, "raw", "L", 0, 1)')],
    kind="size",
    side="empty",
    cause="An image with no pixels is made from no bytes, as the mask of an empty string is.",
    is_valid=True,
    link=BugReport("Pillow#7492", "refused", says=OUTSIDE, from_program=True),
)
def from_bytes(call: Call) -> Misuse:
    script = f"""
        size = {wrong((0, 0), (1, 1))}
        data = bytes(size[0] * size[1])
        mask = {call()}
    """
    return Misuse(script, actual="mask.size", expected="size")


@cases(
    "pil/{}/no-columns",
    [Call("box-blur", "PIL.ImageFilter.BoxBlur", "BoxBlur(1)")],
    siblings=[
        Call("gaussian-blur", "PIL.ImageFilter.GaussianBlur", "GaussianBlur(1)"),
        Call("unsharp-mask", "PIL.ImageFilter.UnsharpMask", "UnsharpMask(1)"),
        Call("median-filter", "PIL.ImageFilter.MedianFilter", "MedianFilter(3)"),
    ],
    kind="size",
    side="empty",
    cause="An image that has rows but no columns is filtered.",
    is_valid=True,
    alone=True,
    link=BugReport("Pillow#8346", "crash", release="10.4.0"),
)
def filtered(call: Call) -> Misuse:
    script = f"""
        sliver = Image.new("RGBA", ({wrong(0, 1)}, 1))
        smooth = sliver.filter(ImageFilter.{call()})
    """
    return Misuse(script, actual="smooth.size", expected="sliver.size")
