"""Colours, coordinates and bands that are valid in a less usual form."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong

IMAGE = "PIL.Image.Image"


@cases(
    "pil/{}/grey-with-alpha",
    [Call("histogram", f"{IMAGE}.histogram", "shadow.histogram()[256:].index(1)")],
    siblings=[Call("stat", "PIL.ImageStat.Stat", "ImageStat.Stat(shadow).mean[1]")],
    kind="mode",
    cause='The values of the alpha band of an "LA" image are counted.',
    is_valid=True,
    link=BugReport("Pillow#9050", "wrong-result", release="11.2.1"),
)
def second_band(call: Call) -> Misuse:
    script = f"""
        shadow = Image.new({wrong('"LA", (1, 1), (10, 200)', '"RGB", (1, 1), (10, 200, 0)')})
        level = {call()}
    """
    return Misuse(script, actual="level", expected=200)


@case(
    "pil/getbbox/transparent-white",
    operation=f"{IMAGE}.getbbox",
    kind="mode",
    cause="The margin around the content is transparent, and white rather than black.",
    is_valid=True,
    link=BugReport("Pillow#4453", "wrong-result", release="6.2.1", from_program=True),
)
def transparent_margin() -> Misuse:
    script = f"""
        sticker = Image.new("RGBA", (3, 3), {wrong((255, 255, 255, 0), (0, 0, 0, 0))})
        sticker.putpixel((1, 1), (255, 0, 0, 255))
        box = sticker.getbbox()
    """
    return Misuse(script, actual="box", expected=(1, 1, 2, 2))


@case(
    "pil/new/hsv-colour-string",
    operation="PIL.Image.new",
    kind="mode",
    argument="color",
    cause='An "HSV" image is filled with a colour that is given as an hsv() string.',
    is_valid=True,
    link=BugReport("Pillow#7225", "wrong-result", release="9.4.0"),
)
def hsv_string() -> Misuse:
    script = f"""
        swatch = Image.new("{wrong("HSV", "RGB")}", (1, 1), "hsv(0, 100%, 100%)")
        colours = swatch.convert("RGB")
    """
    return Misuse(script, actual="colours.getpixel((0, 0))", expected=(255, 0, 0))


@case(
    "pil/new/colour-in-one-tuple",
    operation="PIL.Image.new",
    kind="dtype",
    argument="color",
    cause="The colour of a 32-bit image is a tuple of one value, as that of an 8-bit image may be.",
    is_valid=True,
    link=BugReport("Pillow#4925", "assertion", says="without setting an error", release="7.2.0", from_program=True),
)
def one_tuple() -> Misuse:
    script = f'background = Image.new("{wrong("I", "L")}", (1, 1), (200,))'
    return Misuse(script, actual="background.getpixel((0, 0))", expected=200)


@case(
    "pil/point/function-returns-floats",
    operation=f"{IMAGE}.point",
    kind="dtype",
    cause="The function that maps 8-bit values multiplies them by a float.",
    is_valid=True,
    link=BugReport(
        "Pillow#6187", "refused", says="cannot be interpreted as an integer", release="9.1.0", from_program=True
    ),
)
def float_function() -> Misuse:
    script = f"""
        alpha = Image.new("L", (1, 1), 200)
        faded = alpha.point(lambda level: level {wrong("* 0.5", "// 2")})
    """
    return Misuse(script, actual="faded.getpixel((0, 0))", expected=100)


@cases(
    "pil/{}/numpy-coordinates",
    [Call("pixel-access", f"{IMAGE}.load", "picture.load()[x, y]")],
    siblings=[Call("getpixel", f"{IMAGE}.getpixel", "picture.getpixel((x, y))")],
    kind="dtype",
    side="class",
    cause="The coordinates of a pixel are NumPy integers.",
    is_valid=True,
    link=BugReport("Pillow#5048", "refused", says="an integer is required", release="7.2.0", open_on="2020-11-20"),
)
def numpy_coordinates(call: Call, dtype: Literal["int32", "int64"]) -> Misuse:
    script = f"""
        picture = Image.frombytes("L", (3, 2), bytes(range(6)))
        x, y = np.array([2, 1], "{dtype}"){wrong("", ".tolist()")}
        level = {call()}
    """
    return Misuse(script, actual="level", expected=5)
