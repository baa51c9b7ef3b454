"""Operations that have to carry a palette and its transparency along."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong

IMAGE = "PIL.Image.Image"
CONVERT, QUANTIZE = f"{IMAGE}.convert", f"{IMAGE}.quantize"
EXPAND = Call("expand", "PIL.ImageOps.expand", "ImageOps.expand({picture}, 1)")
PAD = Call("pad", "PIL.ImageOps.pad", "ImageOps.pad({picture}, (4, 2))")
TRANSFORM = Call("transform", f"{IMAGE}.transform", "{picture}.transform((2, 2), Image.AFFINE, (1, 0, 0, 0, 1, 0))")


@cases(
    "pil/{}/keeps-palette",
    [
        Call(
            EXPAND.slug,
            EXPAND.operation,
            EXPAND.code,
            link=BugReport("Pillow#5375", "wrong-result", release="8.1.2", from_program=True),
        ),
        Call(PAD.slug, PAD.operation, PAD.code, link=BugReport("Pillow#6595", "wrong-result", from_program=True)),
    ],
    kind="mode",
    cause="A palette image gets a border, and has to keep its colours.",
    is_valid=True,
)
def bordered(call: Call) -> Misuse:
    script = f"""
        flag = Image.new("P", (2, 2), 1)
        flag.putpalette([0, 0, 0, 200, 100, 50])
        framed = {call(picture=wrong("flag", 'flag.convert("RGB")'))}
    """
    return Misuse(script, actual='framed.convert("RGB").getpixel((1, 1))', expected=(200, 100, 50))


@cases(
    "pil/{}/keeps-palette-alpha",
    [EXPAND],
    siblings=[PAD, TRANSFORM],
    kind="mode",
    setting="alpha",
    cause="The palette has an alpha value for each colour.",
    is_valid=True,
    link=BugReport("Pillow#9136", "wrong-result", open_on="2025-08-06"),
)
def palette_alpha(call: Call) -> Misuse:
    script = f"""
        sprite = Image.new("P", (2, 2), 1)
        sprite.putpalette([0, 0, 0, 255, 200, 100, 50, 128], "RGBA")
        larger = {call(picture=wrong("sprite", 'sprite.convert("RGBA")'))}
    """
    return Misuse(script, actual='larger.convert("RGBA").getpixel((1, 1))', expected=(200, 100, 50, 128))


@case(
    "pil/rotate/palette-then-saved",
    operation=f"{IMAGE}.rotate",
    kind="mode",
    cause="A palette image is turned by an angle that is no right angle, and saved as a PNG.",
    is_valid=True,
    link=BugReport("Pillow#5643", "wrong-result", from_program=True),
)
def rotated() -> Misuse:
    script = f"""
        picture = Image.new("P", (3, 3), 2)
        picture.putpalette([0, 0, 0, 9, 9, 9, 200, 100, 50])
        file = io.BytesIO()
        picture.rotate({wrong(30, 180)}).save(file, "PNG")
    """
    return Misuse(script, actual='Image.open(file).convert("RGB").getpixel((1, 1))', expected=(200, 100, 50))


@case(
    "pil/convert/palette-gains-alpha-band",
    operation=CONVERT,
    kind="mode",
    setting="palette",
    cause='A palette image is converted to "PA", and has to keep its colours.',
    is_valid=True,
    link=BugReport("Pillow#6496", "wrong-result", release="9.2.0"),
)
def gains_alpha() -> Misuse:
    script = f"""
        picture = Image.new("P", (1, 1), 1)
        picture.putpalette([0, 0, 0, 200, 100, 50])
        with_alpha = picture.convert("{wrong("PA", "RGBA")}")
    """
    return Misuse(script, actual='with_alpha.convert("RGB").getpixel((0, 0))', expected=(200, 100, 50))


@cases(
    "pil/convert/{}-to-palette-with-alpha",
    [Call("rgba", CONVERT, '"RGBA", (1, 1), (255, 255, 255, 100)', use="rgba")],
    siblings=[Call("la", CONVERT, '"LA", (1, 1), (255, 100)', use="la")],
    kind="mode",
    setting="alpha",
    cause='A translucent image is converted to "PA", which has a band for its alpha.',
    is_valid=True,
    link=BugReport("Pillow#9155", "wrong-result", release="11.2.1"),
)
def to_palette_with_alpha(call: Call) -> Misuse:
    script = f"""
        icon = Image.new({call()})
        converted = icon.convert("{wrong("PA", "LA")}")
    """
    return Misuse(script, actual='converted.getchannel("A").getpixel((0, 0))', expected=100)


@case(
    "pil/convert/transparent-palette-to-grey",
    operation=CONVERT,
    kind="mode",
    setting="transparency",
    cause='A PNG with a transparent palette entry is converted to "LA".',
    is_valid=True,
    link=BugReport("Pillow#5593", "wrong-result", release="8.3.0", from_program=True),
)
def transparent_to_grey() -> Misuse:
    script = f"""
        file = io.BytesIO()
        Image.new("P", (1, 1), (200, 100, 50)).save(file, "PNG", transparency=0)
        converted = Image.open(file).convert("{wrong("LA", "RGBA")}")
    """
    return Misuse(script, actual='converted.getchannel("A").getpixel((0, 0))', expected=0)


@case(
    "pil/remap-palette/keeps-palette-alpha",
    operation=f"{IMAGE}.remap_palette",
    kind="mode",
    cause="Two colours change places in a palette that has alpha values.",
    is_valid=True,
    link=BugReport("Pillow#6349", "wrong-result", release="9.1.1", from_program=True),
)
def remapped() -> Misuse:
    script = f"""
        sprite = Image.new("P", (1, 1), 1)
        alpha = {wrong(0, 255)}
        sprite.putpalette([0, 0, 0, 255, 200, 100, 50, alpha], "RGBA")
        reordered = sprite.remap_palette([1, 0])
    """
    return Misuse(script, actual='reordered.convert("RGBA").getpixel((0, 0))', expected="(200, 100, 50, alpha)")


@case(
    "pil/putpalette/15-bit-with-alpha",
    operation=f"{IMAGE}.putpalette",
    kind="mode",
    argument="rawmode",
    cause="The palette has 5 bits for each colour and one for alpha.",
    is_valid=True,
    link=BugReport("Pillow#6027", "refused", says="unrecognized raw mode", release="9.0.1", from_program=True),
)
def fifteen_bit() -> Misuse:
    script = f"""
        texture = Image.new("P", (1, 1))
        texture.putpalette(bytes([31, 128]), "{wrong("RGBA;15", "RGB;15")}")
        colours = texture.convert("RGB")
    """
    return Misuse(script, actual="colours.getpixel((0, 0))", expected=(255, 0, 0))


@case(
    "pil/getcolor/translucent-in-rgb-palette",
    operation="PIL.ImagePalette.ImagePalette.getcolor",
    kind="mode",
    cause="A translucent colour is added to a palette that has three values to a colour.",
    fix='Use an opaque colour, or a palette of mode "RGBA".',
    legitimate="Dropping the alpha value keeps the later colours in their places.",
    link=BugReport("Pillow#6652", "accepted"),
)
def translucent_colour() -> Misuse:
    script = f"""
        palette = ImagePalette.ImagePalette("RGB")
        palette.getcolor({wrong((200, 100, 50, 128), (200, 100, 50))})
    """
    return Misuse(
        script, argument="color", value=either("RGBA", 128), bound="RGB", legitimate_if="len(palette.palette) % 3 == 0"
    )


@case(
    "pil/quantize/exact-colour-in-palette",
    operation=QUANTIZE,
    kind="option",
    argument="palette",
    cause="The palette holds the pixel's very colour, and another that is close to it.",
    is_valid=True,
    note="The documentation does not promise the nearest colour. Pillow looks colours up in a coarse cache.",
    link=BugReport("Pillow#1852", "wrong-result", release="2.9.0", from_program=True, open_on="2016-04-21"),
)
def exact_colour() -> Misuse:
    script = f"""
        greys = Image.new("P", (1, 1))
        greys.putpalette([255] * 3 + [{wrong(252, 200)}] * 3)
        mapped = Image.new("RGB", (1, 1), "white").quantize(palette=greys, dither=0)
    """
    return Misuse(script, actual='mapped.convert("RGB").getpixel((0, 0))', expected=(255, 255, 255))


@case(
    "pil/quantize/short-palette",
    operation=QUANTIZE,
    kind="index",
    argument="palette",
    cause="The palette has two colours, so no pixel may get an index above 1.",
    is_valid=True,
    link=BugReport("Pillow#6046", "wrong-result", release="9.0.1", from_program=True),
)
def short_palette(grey: Literal[100, 40]) -> Misuse:
    script = f"""
        colours = Image.new("P", (1, 1))
        colours.putpalette([0, 0, 0, 255, 0, 0])
        mapped = Image.new("RGB", (1, 1), {wrong((grey,) * 3, (0, 0, 0))}).quantize(palette=colours, dither=0)
    """
    return Misuse(script, actual="mapped.getpixel((0, 0))", expected=0)


@case(
    "pil/convert/palette-to-grey-rounding",
    operation=CONVERT,
    kind="mode",
    setting="rounding",
    cause="A palette colour's brightness is 100.6, and has to round as it does from RGB.",
    is_valid=True,
    link=BugReport("Pillow#5728", "wrong-result", release="8.3.2"),
)
def grey_rounding() -> Misuse:
    script = f"""
        picture = Image.new("{wrong("P", "RGB")}", (1, 1), (102, 100, 100))
        grey = picture.convert("L")
    """
    return Misuse(script, actual="grey.getpixel((0, 0))", expected=101)
