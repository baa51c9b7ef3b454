"""torchvision's decoders, on sound files of the less usual kinds."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong

DECODE_IMAGE, DECODE_JPEG, DECODE_PNG = (
    Call(f"decode-{name}", f"torchvision.io.decode_{name}", f"torchvision.io.decode_{name}({{data}})")
    for name in ("image", "jpeg", "png")
)


@cases(
    "pil/{}/cmyk-as-rgb",
    [DECODE_JPEG],
    siblings=[DECODE_IMAGE],
    kind="mode",
    cause="A CMYK JPEG, of which ImageNet has some, is decoded as RGB.",
    is_valid=True,
    link=BugReport("vision#6538", "refused", says="Unsupported color conversion request", from_program=True),
)
def cmyk_as_rgb(call: Call) -> Misuse:
    script = f"""
        file = io.BytesIO()
        Image.new("RGB", (1, 1), "red").convert("{wrong("CMYK", "RGB")}").save(file, "JPEG")
        data = torch.tensor(list(file.getvalue()), dtype=torch.uint8)
        pixels = {call(data="data, torchvision.io.ImageReadMode.RGB")}
    """
    return Misuse(script, actual="pixels.flatten().float()", expected="torch.tensor([255.0, 0, 0])", tolerance=4)


@case(
    "pil/decode-gif/disposal-unspecified",
    operation="torchvision.io.decode_gif",
    kind="buffer",
    cause="A frame holds only the pixels that changed, and the frame before it names no disposal method.",
    is_valid=True,
    link=BugReport("vision#9009", "wrong-result", from_program=True),
)
def disposal_unspecified() -> Misuse:
    script = f"""
        first = Image.frombytes("L", (3, 1), bytes([0, 100, 100]))
        second = Image.frombytes("L", (3, 1), bytes([0, 100, 200]))
        file = io.BytesIO()
        first.save(file, "GIF", save_all=True, append_images=[second], disposal={wrong(0, 1)})
        frames = torchvision.io.decode_gif(torch.tensor(list(file.getvalue()), dtype=torch.uint8))
    """
    return Misuse(script, actual="frames[1, 0, 0].tolist()", expected=[0, 100, 200])


@cases(
    "pil/{}/data-on-gpu",
    [DECODE_IMAGE],
    siblings=[DECODE_PNG],
    kind="buffer",
    side="device",
    cause="The encoded bytes are on the GPU, and the decoder reads them on the host.",
    fix="Keep the bytes on the host, and move the decoded image.",
    devices=["cuda"],
    pins=[{}],
    alone=True,
    link=BugReport("vision#7391", "crash", release="0.14", device="cuda"),
)
def data_on_gpu(call: Call) -> Misuse:
    script = f"""
        file = io.BytesIO()
        Image.new("RGB", (8, 8)).save(file, "{"PNG" if call.slug == "decode-png" else "JPEG"}")
        data = torch.tensor(list(file.getvalue()), dtype=torch.uint8, device="{wrong("cuda", "cpu")}")
        {call(data="data")}
    """
    return Misuse(script, argument="input data", value="cuda", bound="cpu")
