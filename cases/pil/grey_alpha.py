"""Compositing grey images that have an alpha band."""

from errmatrix import BugReport, Call, Misuse, cases, wrong


@cases(
    "pil/{}/grey-with-alpha",
    [Call("alpha-composite", "PIL.Image.alpha_composite", "below = Image.alpha_composite(below, above)")],
    siblings=[Call("image-alpha-composite", "PIL.Image.Image.alpha_composite", "below.alpha_composite(above)")],
    kind="mode",
    cause="Both images have the mode LA.",
    note="The releases that refuse it document RGBA alone.",
    fix='Convert both images to "RGBA".',
    legitimate="Newer releases document LA, and composite it.",
    link=BugReport("Pillow#9051", "refused", says="image has wrong mode", release="11.2.1"),
)
def grey_with_alpha(call: Call) -> Misuse:
    script = f"""
        mode = "{wrong("LA", "RGBA")}"
        below = Image.new("LA", (1, 1), (0, 255)).convert(mode)
        above = Image.new("LA", (1, 1), (255, 51)).convert(mode)
        {call()}
    """
    return Misuse(
        script,
        argument="mode",
        value="LA",
        bound="RGBA",
        actual='below.convert("LA").getpixel((0, 0))',
        expected=(51, 255),
    )
