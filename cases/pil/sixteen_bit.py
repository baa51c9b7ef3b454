"""Images with 16 bits to a pixel: resampling, converting, measuring and filling them."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong

IMAGE = "PIL.Image.Image"
WRONG_MODE = "image has wrong mode"


@case(
    "pil/resize/16-bit-default-filter",
    operation=f"{IMAGE}.resize",
    kind="mode",
    cause="An image made from a uint16 array is resized, and no filter is named.",
    is_valid=True,
    link=BugReport("Pillow#4402", "refused", says=WRONG_MODE, release="7.0.0", from_program=True),
)
def default_filter() -> Misuse:
    script = f"""
        scan = Image.fromarray(np.full((4, 4), 900, "{wrong("uint16", "int32")}"))
        half = scan.resize((2, 2))
    """
    return Misuse(script, actual="np.array(half).tolist()", expected=[[900, 900], [900, 900]])


@cases(
    "pil/{}/16-bit-lanczos",
    [Call("resize", f"{IMAGE}.resize", "scan = scan.resize((2, 2), Image.LANCZOS)")],
    siblings=[
        Call("thumbnail", f"{IMAGE}.thumbnail", "scan.thumbnail((2, 2), Image.LANCZOS)"),
        Call("fit", "PIL.ImageOps.fit", "scan = ImageOps.fit(scan, (2, 2), Image.LANCZOS)"),
    ],
    kind="mode",
    argument="resample",
    cause="A 16-bit image is shrunk to a quarter with the Lanczos filter.",
    is_valid=True,
    note="The documentation gives the 16-bit modes limited support.",
    link=BugReport("Pillow#8333", "refused", says=WRONG_MODE, release="10.4.0", from_program=True),
)
def lanczos(call: Call) -> Misuse:
    script = f"""
        scan = Image.new("{wrong("I;16", "I")}", (8, 8), 900)
        {call()}
    """
    return Misuse(script, actual="np.array(scan).tolist()", expected=[[900, 900], [900, 900]])


@case(
    "pil/transform/16-bit-interpolated",
    operation=f"{IMAGE}.transform",
    kind="mode",
    cause="A 16-bit image is warped by the identity, with a filter that interpolates.",
    fix='Convert the image to "I" first.',
    legitimate="Interpolating whole 16-bit pixels is right, and so is refusing the mode.",
    link=BugReport("Pillow#1127", "wrong-result", from_program=True),
)
def interpolated(resample: Literal["BICUBIC", "BILINEAR"]) -> Misuse:
    script = f"""
        scan = Image.fromarray(np.array([[1000, 2000, 3000, 4000]], "{wrong("uint16", "int32")}"))
        warped = scan.transform(scan.size, Image.PERSPECTIVE, (1, 0, 0, 0, 1, 0, 0, 0), Image.{resample})
    """
    return Misuse(
        script, argument="mode", value="I;16", actual="np.array(warped).tolist()", expected=[[1000, 2000, 3000, 4000]]
    )


@case(
    "pil/convert/16-bit-upper-half",
    operation=f"{IMAGE}.convert",
    kind="mode",
    cause="A 32-bit pixel that fits 16 unsigned bits, but not 16 signed ones, is converted to 16 bits.",
    is_valid=True,
    link=BugReport("Pillow#452", "wrong-result", release="2.2.2", from_program=True),
)
def upper_half(mode: Literal["I;16", "I;16B"]) -> Misuse:
    script = f"""
        level = {wrong(32768, 32767)}
        narrow = Image.new("I", (1, 1), level).convert("{mode}")
    """
    return Misuse(script, actual="narrow.getpixel((0, 0))", expected="level")


@case(
    "pil/paste/16-bit-from-png",
    operation=f"{IMAGE}.paste",
    kind="mode",
    cause="A bright 16-bit image is read from a PNG, and pasted into another 16-bit image.",
    is_valid=True,
    link=BugReport("Pillow#5967", "wrong-result", release="9.0.0", from_program=True),
)
def pasted_from_png() -> Misuse:
    script = f"""
        level = {wrong(65535, 32767)}
        file = io.BytesIO()
        Image.new("I;16", (1, 1), level).save(file, "PNG")
        canvas = Image.new("I;16", (2, 1))
        canvas.paste(Image.open(file), (1, 0))
    """
    return Misuse(script, actual="canvas.getpixel((1, 0))", expected="level")


@case(
    "pil/putdata/16-bit",
    operation=f"{IMAGE}.putdata",
    kind="mode",
    cause="Values above 255 are put into a 16-bit image.",
    is_valid=True,
    link=BugReport("Pillow#6769", "wrong-result", release="9.3.0"),
)
def put_values(mode: Literal["I;16", "I;16B"]) -> Misuse:
    script = f"""
        scan = Image.new("{wrong(mode, "I")}", (2, 1))
        scan.putdata([300, 4000])
    """
    return Misuse(script, actual="np.array(scan).tolist()", expected=[[300, 4000]])


@case(
    "pil/convert/16-bit-clipped",
    operation="PIL.Image.Image.convert",
    kind="mode",
    side="distorted",
    setting="16-bit",
    cause="A 16-bit grey image is converted to 8 bits, and every value above 255 becomes white.",
    fix="Scale the values to 0..255 first.",
    legitimate="Scaling the range of 16 bits to that of 8 is right.",
    note="convert has long clipped, and its documentation promises no scaling. The maintainers know this, and keep"
    " a request for scaling open.",
    link=[
        BugReport("Pillow#1108", "accepted", from_program=True),
        BugReport("Pillow#2574", "accepted", release="4.1.1", from_program=True),
    ],
)
def clipped() -> Misuse:
    script = f"""
        scan = Image.fromarray(np.array([[0, 16448, 65535]], "uint16"){wrong("", " // 257")})
        grey = scan.convert("L")
    """
    return Misuse(
        script, argument="mode", value="I;16", bound=255, actual="list(grey.tobytes())", expected=[0, 64, 255]
    )


@cases(
    "pil/{}/16-bit-moved",
    [
        Call("effect-spread", f"{IMAGE}.effect_spread", "scan.effect_spread(2)"),
        Call("imagechops-offset", "PIL.ImageChops.offset", "ImageChops.offset(scan, 1)"),
    ],
    kind="mode",
    cause="The pixels of a 16-bit image are moved about. All are equal, so nothing should change.",
    fix='Convert the image to "I" first.',
    legitimate="Moving whole 16-bit pixels is right, and so is refusing the mode.",
    alone=True,
)
def moved(call: Call) -> Misuse:
    """Half of each row is left unwritten, which is too much to be right by chance."""
    script = f"""
        scan = Image.new("{wrong("I;16", "I")}", (16, 2), 1000)
        moved = {call()}
    """
    return Misuse(script, argument="mode", value="I;16", actual="moved.tobytes() == scan.tobytes()", expected="True")
