"""Files that are cut short, unidentified or closed."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong

OPEN, LOAD = "PIL.Image.open", "PIL.ImageFile.ImageFile.load"
FORMATS = ["PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP"]
Format = Literal["PNG", "JPEG", "GIF", "TIFF", "BMP"]
DOWNLOAD_AGAIN = "Fetch the file again, or set ImageFile.LOAD_TRUNCATED_IMAGES to use what is there."


def encoded(name: str, source: str = 'Image.new("L", (1, 1))') -> str:
    return f'file = io.BytesIO()\n{source}.save(file, "{name}")\n'


def cut_in_half(name: str) -> str:
    """A gradient is large enough for its first half to hold the whole header."""
    return encoded(name, 'Image.linear_gradient("L")') + f"data = file.getvalue(){wrong('[: file.tell() // 2]', '')}\n"


@cases(
    "pil/{}/truncated",
    [Call(f"load-{name.lower()}", LOAD, name, use=name.lower()) for name in FORMATS],
    kind="buffer",
    side="damaged",
    cause="The file ends before its pixels do.",
    fix=DOWNLOAD_AGAIN,
    mistake="data",
)
def truncated(call: Call) -> Misuse:
    return Misuse(cut_in_half(call()) + "Image.open(io.BytesIO(data)).load()", bound="truncated")


@case(
    "pil/asarray/truncated",
    operation="numpy.asarray",
    kind="buffer",
    side="damaged",
    cause="A file that is cut short is opened lazily, and first read when NumPy asks for its pixels.",
    fix=DOWNLOAD_AGAIN,
    mistake="data",
    link=BugReport("Pillow#5084", "accepted", from_program=True),
)
def asarray_truncated(name: Format) -> Misuse:
    return Misuse(cut_in_half(name) + "np.asarray(Image.open(io.BytesIO(data)))", bound="truncated")


@case(
    "pil/load/mapped-file-truncated",
    operation=LOAD,
    kind="buffer",
    side="damaged",
    setting="mapped",
    cause="An uncompressed file on disk is mapped into memory, and is shorter than its header says.",
    fix=DOWNLOAD_AGAIN,
    mistake="data",
    link=BugReport("Pillow#6507", "message", says="buffer is not large enough", from_program=True),
)
def mapped_truncated(extension: Literal["bmp", "tiff"]) -> Misuse:
    script = f"""
        path = os.path.join(tempfile.mkdtemp(), "image.{extension}")
        Image.new("L", (8, 8)).save(path)
        os.truncate(path, os.path.getsize(path){wrong(" - 1", "")})
        Image.open(path).load()
    """
    return Misuse(script, bound="truncated")


@case(
    "pil/open/unidentified",
    operation=OPEN,
    kind="buffer",
    cause="The bytes are not an image file: an error page, raw pixels, or nothing at all.",
    fix="Look at the first bytes, and at the status of the download.",
    mistake="data",
)
def unidentified(data: Literal['b"<html>"', 'b""']) -> Misuse:
    script = encoded("PNG") + f"Image.open(io.BytesIO({wrong(data, 'file.getvalue()')}))"
    return Misuse(script, argument="fp", value="empty" if data == 'b""' else "html", bound=either("identify", "format"))


@case(
    "pil/open/header-truncated",
    operation=OPEN,
    kind="buffer",
    cause="The file ends inside its header.",
    fix="Fetch the file again.",
    mistake="data",
)
def header_truncated(name: Format) -> Misuse:
    script = encoded(name) + f"Image.open(io.BytesIO(file.getvalue(){wrong('[:20]', '')}))"
    return Misuse(script, argument="fp", bound="truncated")


@case(
    "pil/open/bytes-as-path",
    operation=OPEN,
    kind="dtype",
    cause="The content of a file is passed where a path or a stream is expected.",
    fix="Wrap it in io.BytesIO.",
    mistake="type",
)
def bytes_as_path() -> Misuse:
    script = encoded("PNG") + f"Image.open({wrong('file.getvalue()', 'io.BytesIO(file.getvalue())')})"
    return Misuse(script, argument="fp", value="bytes", bound=either("filename", "BytesIO"))


@case(
    "pil/open/decompression-bomb",
    operation=OPEN,
    kind="size",
    cause="The image has more than twice MAX_IMAGE_PIXELS pixels.",
    fix="Raise Image.MAX_IMAGE_PIXELS if you trust the file.",
    mistake="data",
    alone=True,
)
def decompression_bomb() -> Misuse:
    script = encoded("PNG", 'Image.new("L", (53, 1))') + f"Image.MAX_IMAGE_PIXELS = {wrong(11, 53)}\nImage.open(file)"
    return Misuse(script, argument="size MAX_IMAGE_PIXELS", value=53, bound=either(22, 11))


@case(
    "pil/load/after-verify",
    operation=LOAD,
    kind="buffer",
    cause="verify() used up the file, and the pixels are read afterwards.",
    fix="Open the file again after verify().",
    mistake="state",
    link="https://github.com/python-pillow/Pillow/issues/4007",
    note="The documentation says that the file must be opened again after verify().",
)
def after_verify(name: Format) -> Misuse:
    script = encoded(name) + f"image = Image.open(file)\nimage.verify()\n{wrong('image', 'Image.open(file)')}.load()"
    return Misuse(script, bound=either("closed", "verify", "reopen"))


@case(
    "pil/load/after-with-block",
    operation=LOAD,
    kind="buffer",
    cause="The image was opened in a with block, and its pixels are first read after it.",
    fix="Call load() inside the block.",
    mistake="state",
    legitimate="The stream is the caller's and is still open, so reading from it is right.",
)
def after_with_block(name: Format) -> Misuse:
    script = (
        encoded(name) + f"with Image.open(file) as image:\n    {wrong('pass', 'image.load()')}\nimage.getpixel((0, 0))"
    )
    return Misuse(script, bound="closed", legitimate_if="result == 0")


@case(
    "pil/load/closed-stream",
    operation=LOAD,
    kind="buffer",
    cause="The stream was closed before the pixels were read.",
    fix="Call load() before closing it.",
    mistake="state",
)
def closed_stream(name: Format) -> Misuse:
    script = (
        encoded(name) + f"image = Image.open(file)\n{wrong('', 'image.load()')}\nfile.close()\nimage.getpixel((0, 0))"
    )
    return Misuse(script, bound="closed")


@cases(
    "pil/{}/closed-image",
    [
        Call("getpixel", "PIL.Image.Image.getpixel", "image.getpixel((0, 0))"),
        Call("save", "PIL.Image.Image.save", 'image.save(io.BytesIO(), "PNG")'),
        Call("asarray", "numpy.asarray", "np.asarray(image)"),
    ],
    kind="buffer",
    cause="The image is used after close(), which frees its pixels.",
    fix="Close the image last, or work on a copy.",
    mistake="state",
)
def closed_image(call: Call) -> Misuse:
    script = f'image = Image.new("L", (1, 1))\n{wrong("image.close()", "")}\n{call()}'
    return Misuse(script, bound="closed")


@case(
    "pil/seek/past-end",
    operation="PIL.Image.Image.seek",
    kind="index",
    side="high",
    cause="The file does not have that frame.",
    fix="Keep the frame below image.n_frames.",
    mistake="data",
)
def seek_past_end(name: Literal["GIF", "TIFF", "PNG"]) -> Misuse:
    return Misuse(
        encoded(name) + f"Image.open(file).seek({wrong(7, 0)})", argument="frame", value=7, bound=either(1, "n_frames")
    )


@case(
    "pil/load/corrupt-stream",
    operation=LOAD,
    kind="buffer",
    side="damaged",
    setting="corrupt",
    cause="The file has its full length, but its compressed pixels are damaged.",
    fix="Fetch the file again, or leave it out of the data set.",
    mistake="data",
)
def corrupt_stream(place: Literal[43, 41]) -> Misuse:
    script = encoded("PNG") + f"file.getbuffer()[{place}] ^= {wrong(6, 0)}\nImage.open(file).load()"
    return Misuse(script, bound=either("broken", "corrupt", "corrupted"))
