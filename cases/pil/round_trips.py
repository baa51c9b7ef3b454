"""Valid images that are saved in memory, and have to come back as they were."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong

SAVE = "PIL.Image.Image.save"


def writer(name: str) -> Call:
    return Call(f"save-{name.lower()}", SAVE, f'save(file, "{name}")', use=name.lower())


@cases(
    "pil/{}/short-palette",
    [writer("TGA")],
    siblings=[writer("PCX"), writer("TIFF")],
    kind="buffer",
    side="low",
    cause="The palette has fewer than 256 colours.",
    is_valid=True,
    link=BugReport("Pillow#6494", "refused", says="image file is truncated", release="9.1.0", from_program=True),
)
def short_palette(call: Call) -> Misuse:
    script = f"""
        picture = Image.new("P", (2, 2), 1)
        picture.putpalette([0, 0, 0, 200, 100, 50]{wrong("", " * 128")})
        file = io.BytesIO()
        picture.{call()}
        again = Image.open(file).convert("RGB")
    """
    return Misuse(script, actual="again.getpixel((0, 0))", expected=(200, 100, 50))


@case(
    "pil/save-bmp/short-palette",
    operation=SAVE,
    kind="buffer",
    side="low",
    use="bmp",
    cause="The palette has fewer than 256 colours, and the header has to state the file's true length.",
    is_valid=True,
    link=BugReport("Pillow#6572", "wrong-result", release="9.2.0", from_program=True),
)
def stated_length() -> Misuse:
    script = f"""
        picture = Image.new("P", (4, 1), 1)
        picture.putpalette([0, 0, 0, 200, 100, 50]{wrong("", " * 128")})
        file = io.BytesIO()
        picture.save(file, "BMP")
    """
    return Misuse(script, actual='int.from_bytes(file.getvalue()[2:6], "little")', expected="len(file.getvalue())")


@cases(
    "pil/{}/indices-without-palette",
    [writer("PNG")],
    siblings=[writer("TGA"), writer("TIFF")],
    kind="index",
    cause='An array of class numbers is made into a "P" image, and saved without a palette being put in.',
    is_valid=True,
    note="No index has a colour in the palette, which newer releases leave empty, and PNG's bit depth is chosen by "
    "the palette's length.",
    link=BugReport("Pillow#6210", "wrong-result", release="8.3.0", from_program=True),
)
def without_palette(call: Call) -> Misuse:
    script = f"""
        classes = Image.fromarray(np.array([[0, 1, 7, 20]], "uint8"), "{wrong("P", "L")}")
        file = io.BytesIO()
        classes.{call()}
        again = list(Image.open(file).tobytes())
    """
    return Misuse(script, actual="again", expected=[0, 1, 7, 20])


@case(
    "pil/save-tiff/compressed-floats",
    operation=SAVE,
    kind="mode",
    use="tiff",
    cause="An image of floats is saved with compression.",
    is_valid=True,
    link=BugReport("Pillow#5843", "wrong-result"),
)
def compressed_floats(compression: Literal["packbits", "tiff_lzw"]) -> Misuse:
    script = f"""
        file = io.BytesIO()
        Image.new("F", (1, 1), 1.5).save(file, "TIFF", compression="{wrong(compression, "raw")}")
    """
    return Misuse(script, actual="Image.open(file).getpixel((0, 0))", expected=1.5)


@case(
    "pil/frombuffer/shared-after-save",
    operation="PIL.Image.frombuffer",
    kind="alias",
    cause="An image that shares an array's memory is saved, and the array changes afterwards.",
    is_valid=True,
    link=BugReport("Pillow#8828", "wrong-result"),
)
def shared_after_save() -> Misuse:
    script = f"""
        pixels = np.zeros((1, 1), "uint8")
        view = Image.frombuffer("L", (1, 1), pixels, "raw", "L", 0, 1)
        view{wrong("", ".copy()")}.save(io.BytesIO(), "BMP")
        pixels[0, 0] = 7
    """
    return Misuse(script, actual="view.getpixel((0, 0))", expected=7)


@case(
    "pil/save-png/frames-differ-in-palette",
    operation=SAVE,
    kind="mode",
    setting="animated",
    use="png",
    cause="The two frames of an animation have the same indices, and a palette each.",
    is_valid=True,
    link=BugReport("Pillow#9868", "wrong-result", from_program=True),
)
def frame_palettes() -> Misuse:
    script = f"""
        red, blue = (Image.new("{wrong("P", "RGB")}", (1, 1), colour) for colour in [(255, 0, 0), (0, 0, 255)])
        file = io.BytesIO()
        red.save(file, "PNG", save_all=True, append_images=[blue])
        shown = [frame.convert("RGB").getpixel((0, 0)) for frame in ImageSequence.Iterator(Image.open(file))]
    """
    return Misuse(script, actual="shown", expected=[(255, 0, 0), (0, 0, 255)])


@case(
    "pil/save-gif/frames-differ-in-palette",
    operation=SAVE,
    kind="mode",
    setting="animated",
    use="gif",
    cause="A frame with a palette of its own changes a part of the picture, and the rest has to keep its colour.",
    is_valid=True,
    link=BugReport("Pillow#2893", "wrong-result", from_program=True),
)
def partial_frame() -> Misuse:
    script = f"""
        first = Image.frombytes("RGB", (2, 1), bytes([0, 0, 0, 200, 100, 50]))
        second = first.copy()
        second.paste("white", (0, 0, {wrong(1, 2)}, 1))
        file = io.BytesIO()
        first.save(file, "GIF", save_all=True, append_images=[second])
        shown = [frame.convert("RGB") for frame in ImageSequence.Iterator(Image.open(file))]
    """
    return Misuse(script, actual="list(shown[1].tobytes())", expected="list(second.tobytes())")


@case(
    "pil/save-png/all-frames-of-few-colours",
    operation=SAVE,
    kind="mode",
    setting="few-colours",
    use="png",
    cause="An image with so few colours that 4 bits hold an index is saved with save_all.",
    is_valid=True,
    link=BugReport("Pillow#8081", "refused", says="conversion not supported", from_program=True),
)
def few_colours() -> Misuse:
    script = f"""
        picture = Image.new("P", (1, 1), 1)
        picture.putpalette(range({wrong(27, 255)}))
        file = io.BytesIO()
        picture.save(file, "PNG", save_all=True)
    """
    return Misuse(script, actual='Image.open(file).convert("RGB").getpixel((0, 0))', expected=(3, 4, 5))


@case(
    "pil/save-jpeg2000/under-32-rows",
    operation=SAVE,
    kind="size",
    side="low",
    use="jpeg2000",
    cause="The image has too few rows for the encoder's usual number of resolutions.",
    is_valid=True,
    link=BugReport("Pillow#5035", "refused", says="encoder error -2", release="8.0.1"),
)
def few_rows(height: Literal[30, 1]) -> Misuse:
    script = f"""
        file = io.BytesIO()
        Image.new("RGB", (32, {wrong(height, 32)}), "red").save(file, "JPEG2000")
    """
    return Misuse(script, actual="Image.open(file).getpixel((0, 0))", expected=(255, 0, 0))


@case(
    "pil/save-jpeg/optimised-with-large-profile",
    operation=SAVE,
    kind="buffer",
    use="jpeg",
    cause="A small image with a large colour profile is optimised, which needs one buffer for the whole file.",
    is_valid=True,
    link=BugReport("Pillow#5448", "refused", says="encoder error -2", from_program=True, open_on="2021-04-27"),
)
def large_profile() -> Misuse:
    script = f"""
        photo = Image.frombytes("L", (128, 128), bytes(i * i % 251 for i in range(128 * 128)))
        file = io.BytesIO()
        photo.save(file, "JPEG", optimize=True, icc_profile=bytes({wrong(60000, 3000)}))
    """
    return Misuse(script, actual="Image.open(file).size", expected=(128, 128))


@case(
    "pil/save-gif/no-room-for-transparency",
    operation=SAVE,
    kind="size",
    side="high",
    setting="transparency",
    use="gif",
    cause="An RGB image fills all 256 places of a palette, and its transparent colour is none of them.",
    is_valid=True,
    link=BugReport("Pillow#7279", "refused", says="'tuple'", from_program=True),
)
def full_palette() -> Misuse:
    script = f"""
        picture = Image.frombytes("L", ({wrong(256, 255)}, 1), bytes(range(256))).convert("RGB")
        picture.info["transparency"] = (255, 0, 0)
        file = io.BytesIO()
        picture.save(file, "GIF")
    """
    return Misuse(script, actual="Image.open(file).size", expected="picture.size")
