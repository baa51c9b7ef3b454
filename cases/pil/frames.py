"""Files of several frames or pages, which differ in size, mode or transparency."""

from typing import Literal

from errmatrix import BugReport, Misuse, case, wrong

SAVE = "PIL.Image.Image.save"


@case(
    "pil/seek/colour-page-after-counting",
    operation="PIL.Image.Image.seek",
    kind="mode",
    setting="counted",
    use="tiff",
    cause="A TIFF has an RGB page and then a palette page, and its pages are counted before they are read.",
    is_valid=True,
    link=BugReport("Pillow#9851", "refused", says="unrecognized", release="12.3.0", from_program=True),
)
def after_counting(compression: Literal["tiff_lzw", "raw"]) -> Misuse:
    page = wrong("second", 'second.convert("RGB")')
    script = f"""
        first, second = Image.new("RGB", (1, 1), "red"), Image.new("P", (1, 1))
        second.putpalette([0, 0, 255] * 256)
        file = io.BytesIO()
        first.save(file, "TIFF", save_all=True, append_images=[{page}], compression="{compression}")
        pages = Image.open(file)
        pages.n_frames
        shown = [page.copy().convert("RGB").getpixel((0, 0)) for page in ImageSequence.Iterator(pages)]
    """
    return Misuse(script, actual="shown", expected=[(255, 0, 0), (0, 0, 255)])


@case(
    "pil/save-gif/transparent-animation-saved-again",
    operation=SAVE,
    kind="mode",
    setting="saved-again",
    use="gif",
    cause="An animation with a transparent background is opened and saved again, and has to stay transparent.",
    is_valid=True,
    link=BugReport("Pillow#1976", "wrong-result", release="3.2.0", from_program=True),
)
def saved_again() -> Misuse:
    script = f"""
        first, second = (Image.frombytes("P", (2, 1), bytes([3, index])) for index in (1, 2))
        first.putpalette(range(12))
        second.putpalette(range(12))
        upload, copy = io.BytesIO(), io.BytesIO()
        first.save(upload, "GIF", save_all=True, append_images=[second], transparency=3, optimize=False)
        Image.open(upload).save(copy, "GIF", save_all={wrong(True, False)})
        alphas = {{frame.convert("RGBA").getpixel((0, 0))[3] for frame in ImageSequence.Iterator(Image.open(copy))}}
    """
    return Misuse(script, actual="sorted(alphas)", expected=[0])


@case(
    "pil/save-gif/many-colours-with-disposal",
    operation=SAVE,
    kind="mode",
    setting="disposal",
    use="gif",
    cause="RGBA frames have over 192 colours, so their palette has over 768 bytes, and each is cleared after it shows.",
    is_valid=True,
    link=BugReport("Pillow#8493", "refused", says="invalid palette size", release="11.0.0", from_program=True),
)
def many_colours() -> Misuse:
    script = f"""
        colours = [(index % 8 * 32, index // 8 % 8 * 32, index // 64 * 64, 255) for index in range(256)]
        first = Image.fromarray(np.array(colours, "uint8").reshape(16, 16, 4))
        file = io.BytesIO()
        first.save(file, "GIF", save_all=True, append_images=[first.rotate(90)], disposal={wrong(2, 1)})
    """
    return Misuse(script, actual="Image.open(file).n_frames", expected=2)
