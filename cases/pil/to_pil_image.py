"""Unsigned 16-bit arrays on their way to a Pillow image."""

from errmatrix import BugReport, Call, Misuse, cases, wrong


@cases(
    "pil/{}/uint16-array",
    [Call("to-pil-image", "torchvision.transforms.functional.to_pil_image", "TF.to_pil_image(depth)")],
    siblings=[Call("v2-to-pil-image", "torchvision.transforms.v2.ToPILImage", "v2.ToPILImage()(depth)")],
    kind="dtype",
    cause="The array is uint16, which the mode I;16 holds, and torchvision gives that mode to int16 alone.",
    fix="Use Image.fromarray, or convert the array to int32.",
    mistake="type",
    legitimate="An image that keeps the value is right.",
    link=BugReport("vision#2322", "refused", says="uint16 is not supported", release="0.6.0", open_on="2020-06-15"),
)
def uint16_array(call: Call) -> Misuse:
    script = f"""
        depth = np.full((1, 1, 1), 40000, "{wrong("uint16", "int32")}")
        picture = {call()}
    """
    return Misuse(
        script, argument="pic", value="uint16", bound="int32", actual="picture.getpixel((0, 0))", expected=40000
    )
