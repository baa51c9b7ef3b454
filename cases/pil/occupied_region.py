"""Finding where a 16-bit image is not black."""

from errmatrix import Call, Misuse, cases, wrong

GETBBOX = Call(
    "getbbox", "PIL.Image.Image.getbbox", "picture.getbbox()", link="https://github.com/python-pillow/Pillow/pull/9768"
)


@cases(
    "pil/{}/16-bit-right-half",
    [GETBBOX, Call("getprojection", "PIL.Image.Image.getprojection", "picture.getprojection()")],
    kind="mode",
    cause="The image has 16 bits a pixel, and its one bright pixel is in the right half.",
    is_valid=True,
)
def right_half(call: Call) -> Misuse:
    script = f"""
        picture = Image.new("{wrong("I;16", "I")}", (4, 1))
        picture.putpixel((3, 0), 1000)
        actual = {call()}
    """
    return Misuse(script, expected=(3, 0, 4, 1) if call is GETBBOX else ([0, 0, 0, 1], [1]))
