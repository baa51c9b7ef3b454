"""`ImageDraw`: shapes on 16-bit images, translucent ink and rounded corners."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2

DRAW = "PIL.ImageDraw.ImageDraw"
ROUNDED = f"{DRAW}.rounded_rectangle"
POINT = Call("draw-point", f"{DRAW}.point", "point((1, 1), {ink})")
RECTANGLE = Call("draw-rectangle", f"{DRAW}.rectangle", "rectangle((0, 0, 2, 2), {ink})")
LINE = Call("draw-line", f"{DRAW}.line", "line((0, 1, 2, 1), {ink})")


@cases(
    "pil/{}/16-bit-ink",
    [POINT, RECTANGLE],
    siblings=[LINE],
    kind="mode",
    cause="The two bytes of the ink differ, and the image has 16 bits.",
    is_valid=True,
    link=BugReport("Pillow#7245", "wrong-result", release="9.5.0"),
)
def wide_ink(call: Call) -> Misuse:
    script = f"""
        canvas = Image.new("{wrong("I;16", "I")}", (3, 3))
        ImageDraw.Draw(canvas).{call(ink=1000)}
    """
    return Misuse(script, actual="canvas.getpixel((1, 1))", expected=1000)


@case(
    "pil/draw-bitmap/16-bit",
    operation=f"{DRAW}.bitmap",
    kind="mode",
    cause="A glyph's grey mask is drawn on a 16-bit image, as text in a TrueType font is, and has to keep its width.",
    is_valid=True,
    link=BugReport("Pillow#5591", "wrong-result", release="8.1.1", from_program=True),
)
def wide_glyph() -> Misuse:
    script = f"""
        canvas = Image.new("{wrong("I;16", "I")}", (4, 1))
        glyph = Image.new("L", (4, 1), 255)
        ImageDraw.Draw(canvas).bitmap((0, 0), glyph, 65535)
    """
    return Misuse(script, actual="np.count_nonzero(np.array(canvas))", expected=4)


@case(
    "pil/draw-polygon/16-bit-wide-outline",
    operation=f"{DRAW}.polygon",
    kind="mode",
    cause="A polygon with an outline of two pixels is drawn on the right half of a 16-bit image.",
    is_valid=True,
    link=BugReport("Pillow#8111", "wrong-result", release="10.3.0", from_program=True),
)
def wide_outline() -> Misuse:
    script = f"""
        canvas = Image.new("{wrong("I;16", "I")}", (16, 8))
        ImageDraw.Draw(canvas).polygon([(8, 0), (15, 0), (15, 7), (8, 7)], outline=65535, width=2)
    """
    return Misuse(script, actual="np.flatnonzero(np.array(canvas).any(0)).tolist()", expected=list(range(8, 16)))


@cases(
    "pil/{}/translucent-outline",
    [Call("draw-rectangle", f"{DRAW}.rectangle", "rectangle((0, 0, 7, 7), outline={ink})")],
    siblings=[
        Call("draw-polygon", f"{DRAW}.polygon", "polygon([(0, 0), (7, 0), (7, 7), (0, 7)], outline={ink})"),
        Call("draw-ellipse", f"{DRAW}.ellipse", "ellipse((0, 0, 7, 7), outline={ink})"),
    ],
    kind="option",
    argument="outline",
    cause="An outline is translucent, so a pixel that is painted twice comes out in another shade.",
    is_valid=True,
    link=BugReport("Pillow#5182", "wrong-result", release="8.0.1", from_program=True),
)
def translucent_outline(call: Call) -> Misuse:
    script = f"""
        canvas = Image.new("RGB", (8, 8))
        alpha = {wrong(100, 255)}
        ImageDraw.Draw(canvas, "RGBA").{call(ink="(255, 0, 0, alpha)")}
    """
    return Misuse(script, actual='sorted(set(canvas.getchannel("R").tobytes()))', expected="[0, alpha]")


@cases(
    "pil/{}/translucent-fill",
    [Call("draw-ellipse", f"{DRAW}.ellipse", "ellipse((0, 0, 15, 15), {ink})")],
    siblings=[Call("draw-pieslice", f"{DRAW}.pieslice", "pieslice((0, 0, 15, 15), 0, 270, {ink})")],
    kind="option",
    argument="fill",
    cause="A shape with no outline has a translucent fill, so a pixel that is painted twice shows as a rim.",
    is_valid=True,
    link=BugReport("Pillow#4277", "wrong-result"),
)
def translucent_fill(call: Call) -> Misuse:
    script = f"""
        canvas = Image.new("RGB", (16, 16))
        alpha = {wrong(100, 255)}
        ImageDraw.Draw(canvas, "RGBA").{call(ink="(255, 0, 0, alpha)")}
    """
    return Misuse(script, actual='sorted(set(canvas.getchannel("R").tobytes()))', expected="[0, alpha]")


@case(
    "pil/draw-rounded-rectangle/corners-meet-vertically",
    operation=ROUNDED,
    kind="size",
    argument="xy",
    cause="The height is twice the radius and one, so no straight edge lies between the upper and lower corners.",
    is_valid=True,
    link=BugReport(
        "Pillow#7149", "refused", says="y1 must be greater than or equal to y0", release="9.5.0", from_program=True
    ),
)
def corners_meet_vertically(radius: SizeFrom2) -> Misuse:
    script = f"""
        canvas = Image.new("L", (20, 20))
        bottom = {wrong(2 * radius + 1, 2 * radius + 2)}
        ImageDraw.Draw(canvas).rounded_rectangle((0, 0, 19, bottom), {radius}, fill=255)
    """
    return Misuse(script, actual="canvas.getbbox()", expected="(0, 0, 20, bottom + 1)")


@case(
    "pil/draw-rounded-rectangle/narrow-bar",
    operation=ROUNDED,
    kind="size",
    argument="radius",
    cause="The width of a bar is twice the radius and one, so its left and right corners meet.",
    is_valid=True,
    link=BugReport(
        "Pillow#7217", "refused", says="x1 must be greater than or equal to x0", release="9.5.0", from_program=True
    ),
)
def narrow_bar(radius: SizeFrom2) -> Misuse:
    script = f"""
        canvas = Image.new("L", (20, 20))
        right = {wrong(2 * radius + 1, 2 * radius + 2)}
        ImageDraw.Draw(canvas).rounded_rectangle((0, 0, right, 19), {radius}, fill=255)
    """
    return Misuse(script, actual="canvas.getbbox()", expected="(0, 0, right + 1, 20)")


@case(
    "pil/draw-rounded-rectangle/one-side-rounded",
    operation=ROUNDED,
    kind="size",
    argument="corners",
    cause="Only the left corners are rounded, and the radius is half the width.",
    is_valid=True,
    link=BugReport("Pillow#8303", "refused", says="x1 must be greater than or equal to x0"),
)
def one_side_rounded(radius: SizeFrom2) -> Misuse:
    script = f"""
        canvas = Image.new("L", (20, 20))
        right = {wrong(2 * radius, 2 * radius + 2)}
        ImageDraw.Draw(canvas).rounded_rectangle((0, 0, right, 19), {radius}, 255, corners=(True, False, False, True))
    """
    return Misuse(script, actual="canvas.getbbox()", expected="(0, 0, right + 1, 20)")


@case(
    "pil/draw-rounded-rectangle/radius-one-below-half",
    operation=ROUNDED,
    kind="size",
    argument="radius",
    setting="square",
    cause="The radius is one less than half the side, so one column lies between the corners.",
    is_valid=True,
    link=BugReport("Pillow#9383", "wrong-result", release="12.1.0", open_on="2026-01-07"),
)
def one_below_half(side: Literal[10, 100]) -> Misuse:
    radius = wrong(side // 2 - 1, side // 2 - 2)
    script = f"""
        canvas = Image.new("L", ({side}, {side}))
        ImageDraw.Draw(canvas).rounded_rectangle((0, 0, {side}, {side}), {radius}, fill=255)
    """
    return Misuse(script, actual=f"canvas.getpixel(({side // 2}, {side // 2}))", expected=255)


@case(
    "pil/draw-rounded-rectangle/one-large-corner",
    operation=ROUNDED,
    kind="size",
    side="high",
    argument="radius",
    cause="One corner is rounded by more than half the side, and no ink may fall outside its arc.",
    is_valid=True,
    link=BugReport("Pillow#9560", "wrong-result", release="12.2.0", open_on="2026-04-13"),
)
def one_large_corner() -> Misuse:
    script = f"""
        canvas = Image.new("L", (21, 21))
        radius = {wrong(18, 10)}
        ImageDraw.Draw(canvas).rounded_rectangle((0, 0, 20, 20), radius, 255, corners=(True, False, False, False))
    """
    return Misuse(script, actual="canvas.getpixel((3, 0))", expected=0)


@case(
    "pil/draw-bitmap/soft-edge-on-transparent",
    operation="PIL.ImageDraw.ImageDraw.bitmap",
    kind="mode",
    setting="transparent",
    cause="A glyph's soft edge is drawn in white on transparent black, as text is, and must not turn grey.",
    is_valid=True,
    link=BugReport("Pillow#4557", "wrong-result", from_program=True),
)
def soft_edge() -> Misuse:
    script = f"""
        canvas = Image.new("RGBA", (1, 1), (0, 0, 0, 0))
        edge = Image.new("L", (1, 1), {wrong(128, 255)})
        ImageDraw.Draw(canvas).bitmap((0, 0), edge, fill="white")
    """
    return Misuse(script, actual="canvas.getpixel((0, 0))[:3]", expected=(255, 255, 255))


@case(
    "pil/floodfill/image-shares-array",
    operation="PIL.ImageDraw.floodfill",
    kind="buffer",
    setting="read-only",
    cause="The image shares the memory of an array, so it is read-only until an operation copies it.",
    fix="Fill a copy of the image.",
    mistake="state",
    legitimate="Copying the pixels first, as the other drawing functions do, is right, and so is refusing the image.",
)
def fill_of_shared(width: SizeFrom2) -> Misuse:
    script = f"""
        picture = Image.fromarray(np.zeros((1, {width}), "uint8")){wrong("", ".copy()")}
        ImageDraw.floodfill(picture, (0, 0), 7)
    """
    return Misuse(script, argument="image", actual="list(picture.tobytes())", expected=[7] * width)


@case(
    "pil/floodfill/image-maps-file",
    operation="PIL.ImageDraw.floodfill",
    kind="buffer",
    setting="mapped-file",
    cause="The image is opened from an uncompressed file, which Pillow maps read-only until an operation copies it.",
    fix="Fill a copy of the image.",
    mistake="state",
    legitimate="Copying the pixels first, as the other drawing functions do, is right, and so is refusing the image.",
)
def fill_of_mapped() -> Misuse:
    script = f"""
        Image.new("L", (2, 1)).save("black.bmp")
        picture = Image.open("black.bmp"){wrong("", ".copy()")}
        ImageDraw.floodfill(picture, (0, 0), 7)
    """
    return Misuse(script, argument="image", actual="list(picture.tobytes())", expected=[7, 7])
