"""Valid boxes that end on the last row and the last column of an image."""

from errmatrix import Call, Misuse, cases, wrong

ON_THE_BORDER = "The box ends on the last row and the last column."


@cases(
    "pil/{}/box-on-border",
    [
        Call("crop", "PIL.Image.Image.crop", "picture.crop({box})"),
        Call("resize", "PIL.Image.Image.resize", "picture.resize((2, 2), Image.BILINEAR, {box})"),
        Call("reduce", "PIL.Image.Image.reduce", "picture.reduce(1, {box})"),
        Call("transform", "PIL.Image.Image.transform", "picture.transform((2, 2), Image.EXTENT, {box})"),
    ],
    kind="index",
    cause=ON_THE_BORDER,
    is_valid=True,
    legitimate="The result has the pixels within the box.",
)
def box_on_border(call: Call) -> Misuse:
    script = f"""
        picture = Image.frombytes("L", (4, 3), bytes(range(12)))
        {call(box=wrong((2, 1, 4, 3), (1, 0, 3, 2)))}
    """
    return Misuse(script, argument="box", legitimate_if="list(result.tobytes()) == [6, 7, 10, 11]")


@cases(
    "pil/{}/box-on-border",
    [
        Call("v2-crop", "torchvision.transforms.v2.functional.crop", "v2.functional.crop(x, {corner}, 2, 2)"),
        Call(
            "resized-crop",
            "torchvision.transforms.functional.resized_crop",
            "TF.resized_crop(x, {corner}, 2, 2, [2, 2])",
        ),
    ],
    kind="index",
    cause=ON_THE_BORDER,
    is_valid=True,
    legitimate="The result has the pixels within the box.",
)
def tensor_box_on_border(call: Call) -> Misuse:
    script = f"""
        x = torch.arange(12.0).view(1, 3, 4)
        {call(corner=wrong("1, 2", "0, 1"))}
    """
    return Misuse(script, argument="top left", legitimate_if="result.flatten().tolist() == [6, 7, 10, 11]")
