"""Valid sizes and orientations for `resize`, `thumbnail` and their kin in `ImageOps`."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong

IMAGE = "PIL.Image.Image"
RESIZE, THUMBNAIL = f"{IMAGE}.resize", f"{IMAGE}.thumbnail"
AMBIGUOUS = "truth value of an array"


@case(
    "pil/thumbnail/thin-strip",
    operation=THUMBNAIL,
    kind="size",
    side="low",
    argument="image",
    cause="The image is so flat that its thumbnail would be less than one row high.",
    is_valid=True,
    link=BugReport("Pillow#4624", "refused", says="division by zero", from_program=True),
)
def thin_thumbnail() -> Misuse:
    script = f"""
        strip = Image.new("L", (40, {wrong(2, 4)}))
        strip.thumbnail((10, 10))
    """
    return Misuse(script, actual="strip.size", expected=(10, 1))


@cases(
    "pil/{}/thin-strip",
    [
        Call("contain", "PIL.ImageOps.contain", "ImageOps.contain(strip, (10, 10))"),
        Call("pad", "PIL.ImageOps.pad", "ImageOps.pad(strip, (10, 10))"),
    ],
    kind="size",
    side="low",
    argument="image",
    cause="The image is so flat that its height rounds to 0, though the size asked for is positive.",
    is_valid=True,
    link=BugReport("Pillow#9997", "refused", says="must be > 0", release="12.3.0", open_on="2026-09-13"),
)
def thin_contained(call: Call) -> Misuse:
    script = f"""
        strip = Image.new("L", (40, {wrong(1, 4)}))
        fitted = {call()}
    """
    return Misuse(script, actual="fitted.width", expected=10)


@cases(
    "pil/{}/size-is-array",
    [Call("resize", RESIZE, "picture.resize(size)")],
    siblings=[Call("fit", "PIL.ImageOps.fit", "ImageOps.fit(picture, size)")],
    kind="dtype",
    side="class",
    argument="size",
    cause="The new size was computed with NumPy, and is an array of two integers.",
    is_valid=True,
    link=[
        BugReport("Pillow#8195", "refused", says=AMBIGUOUS, release="10.4.0", from_program=True),
        BugReport("Pillow#8220", "refused", says=AMBIGUOUS, release="10.4.0", from_program=True),
    ],
)
def size_is_array(call: Call) -> Misuse:
    script = f"""
        picture = Image.new("L", (6, 4))
        size = {wrong("np.array(picture.size) // 2", "tuple(np.array(picture.size) // 2)")}
        half = {call()}
    """
    return Misuse(script, actual="half.size", expected=(3, 2))


@cases(
    "pil/{}/nearest-translucent",
    [Call("resize", RESIZE, "resize((1, 1), Image.NEAREST)")],
    siblings=[Call("transform", f"{IMAGE}.transform", "transform((1, 1), Image.EXTENT, (0, 0, 2, 2), Image.NEAREST)")],
    kind="mode",
    setting="alpha",
    cause="A translucent image is shrunk with the nearest filter, which may only pick pixels that are there.",
    is_valid=True,
    link=BugReport("Pillow#5300", "wrong-result", release="6.2.1", from_program=True),
)
def nearest_translucent(call: Call, alpha: Literal[20, 64]) -> Misuse:
    script = f"""
        labels = Image.new("RGBA", (2, 2), (2, 7, 100, {wrong(alpha, 255)}))
        small = labels.{call()}
    """
    return Misuse(script, actual="small.getpixel((0, 0))[:3]", expected=(2, 7, 100))


@cases(
    "pil/{}/turned-tiff",
    [Call("thumbnail", THUMBNAIL, "photo.thumbnail((2, 2))")],
    siblings=[Call("resize", RESIZE, "photo = photo.resize((1, 2))")],
    kind="size",
    side="transposed",
    cause="A TIFF's orientation tag swaps its width and height, and its pixels are not yet loaded.",
    is_valid=True,
    link=BugReport("Pillow#6185", "refused", says="box can't exceed original image size", from_program=True),
)
def turned_tiff(call: Call) -> Misuse:
    script = f"""
        file = io.BytesIO()
        Image.new("L", (6, 3)).save(file, "TIFF", tiffinfo={{274: 8}})
        photo = Image.open(file){wrong("", ".copy()")}
        {call()}
    """
    return Misuse(script, actual="photo.size", expected=(1, 2))


@case(
    "pil/exif-transpose/turned-tiff",
    operation="PIL.ImageOps.exif_transpose",
    kind="size",
    side="transposed",
    cause="A TIFF's orientation tag asks for a quarter turn, which has to be made once.",
    is_valid=True,
    link=BugReport("Pillow#7381", "wrong-result", release="9.3.0", from_program=True),
)
def turned_once() -> Misuse:
    script = f"""
        file = io.BytesIO()
        Image.frombytes("L", (3, 2), bytes(range(6))).save(file, "TIFF", tiffinfo={{274: 6}})
        upright = {wrong("ImageOps.exif_transpose(Image.open(file))", "Image.open(file).copy()")}
    """
    return Misuse(script, actual="np.array(upright).tolist()", expected=[[3, 0], [4, 1], [5, 2]])
