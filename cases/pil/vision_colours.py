"""torchvision's changes of colour, channels and depth, and the saving of a tensor as an image."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import Size, SizeFrom2

V1 = "torchvision.transforms.functional"
V2 = "torchvision.transforms.v2.functional"
NO_CAST = "can't be cast to the desired output type"


@cases(
    "pil/{}/grey-to-three",
    [Call("transforms-v2-grayscale", "torchvision.transforms.v2.Grayscale", "v2.Grayscale(3)(img)")],
    kind="size",
    setting="channels",
    cause="Three channels are asked of a tensor that is grey already.",
    is_valid=True,
    link=BugReport("vision#8167", "wrong-result", from_program=True),
)
def grey_to_three(call: Call, side: SizeFrom2) -> Misuse:
    script = f"""
        img = torch.zeros({wrong(1, 3)}, {side}, {side})
        grey = {call()}
    """
    return Misuse(script, actual="list(grey.shape)", expected=[3, side, side])


@cases(
    "pil/{}/half-white-wraps",
    [Call("v1-convert-image-dtype", f"{V1}.convert_image_dtype", "TF.convert_image_dtype(white, torch.uint8)")],
    siblings=[Call("v2-to-dtype", f"{V2}.to_dtype", "v2.functional.to_dtype(white, torch.uint8, scale=True)")],
    kind="dtype",
    side="distorted",
    cause="A white image of 16-bit floats is scaled to uint8, by a factor that rounds up to 256.",
    is_valid=True,
    link=BugReport("vision#6799", "wrong-result", open_on="2022-10-20"),
)
def half_white_wraps(call: Call, dtype: Literal["float16", "bfloat16"]) -> Misuse:
    script = f"""
        white = torch.ones(1, 1, 1, dtype=torch.{wrong(dtype, "float32")})
        converted = {call()}
    """
    return Misuse(script, actual="converted.item()", expected=255)


@cases(
    "pil/{}/half-white-to-int16",
    [Call("v1-convert-image-dtype", f"{V1}.convert_image_dtype", "TF.convert_image_dtype(white, torch.int16)")],
    kind="dtype",
    side="distorted",
    setting="int16",
    cause="A white image of 16-bit floats is scaled to int16, by a factor that rounds up to 32768.",
    fix="Convert the image to float32 first.",
    mistake="type",
    legitimate="The greatest int16 is right, and so is refusing the cast, as is done from float32 to int32.",
)
def half_white_to_int16(call: Call, dtype: Literal["float16", "bfloat16"]) -> Misuse:
    script = f"""
        white = torch.ones(1, 1, 1, dtype=torch.{wrong(dtype, "float32")})
        converted = {call()}
    """
    return Misuse(script, argument="image dtype", value=dtype, actual="converted.item()", expected=32767)


@case(
    "pil/transforms-colorjitter/32-bit",
    operation="torchvision.transforms.ColorJitter",
    kind="mode",
    cause="The image has 32-bit pixels, which Pillow does not blend.",
    fix="Convert to uint8, or adjust a tensor.",
    legitimate="Scaling the 32-bit values is right.",
    link=BugReport("vision#387", "message", says="image has wrong mode", from_program=True),
)
def jitter_32_bit(side: Size) -> Misuse:
    script = f"""
        img = Image.new("{wrong("I", "L")}", ({side}, {side}), 100)
        darker = transforms.ColorJitter(brightness=(0.5, 0.5))(img)
    """
    return Misuse(
        script, argument="img", value="I", bound=either("L", "RGB"), actual="darker.getpixel((0, 0))", expected=50
    )


@case(
    "pil/save-image/integer",
    operation="torchvision.utils.save_image",
    kind="dtype",
    cause="The tensor holds integers from 0 to 255, and save_image takes floats from 0 to 1.",
    fix="Divide by 255, or use torchvision.io.write_png.",
    mistake="type",
    legitimate="Writing the integers as they are is right.",
    link=[
        BugReport("vision#1847", "message", says=NO_CAST, release="0.5", from_program=True),
        BugReport("vision#9047", "message", says=NO_CAST, release="0.22"),
    ],
)
def save_integers(dtype: Literal["uint8", "int32"]) -> Misuse:
    script = f"""
        img = torch.full((3, 1, 1), 255, dtype=torch.{dtype}){wrong("", ".float() / 255")}
        file = io.BytesIO()
        torchvision.utils.save_image(img, file, format="png")
    """
    return Misuse(
        script,
        argument="tensor",
        value=dtype,
        bound="float",
        actual="Image.open(file).getpixel((0, 0))",
        expected="(255, 255, 255)",
    )


@cases(
    "pil/{}/float-array-unscaled",
    [Call("to-pil-image", f"{V1}.to_pil_image", "TF.to_pil_image({pic})")],
    siblings=[Call("v2-to-pil-image", f"{V2}.to_pil_image", "v2.functional.to_pil_image({pic})")],
    kind="dtype",
    cause="Floats from 0 to 1 come in an array, and not in a tensor.",
    is_valid=True,
    link=BugReport("vision#8090", "wrong-result"),
)
def float_array_unscaled(call: Call, width: Size) -> Misuse:
    script = f"""
        white = torch.ones(1, {width}){wrong(".numpy()", "")}
        picture = {call(pic="white")}
    """
    return Misuse(script, actual="(picture.mode, picture.getpixel((0, 0)))", expected='("L", 255)')


@case(
    "pil/v2-to-image/grey-array",
    operation=f"{V2}.to_image",
    kind="rank",
    side="low",
    cause="The array is grey, and has no dimension for channels.",
    is_valid=True,
    link=BugReport("vision#8255", "refused", says="number of dimensions in the tensor input does not match"),
)
def grey_array(height: Size, width: Size) -> Misuse:
    script = f"""
        pixels = np.zeros(({height}, {width}{wrong("", ", 1")}), "uint8")
        img = v2.functional.to_image(pixels)
    """
    return Misuse(script, actual="list(img.shape)", expected=[1, height, width])


@case(
    "pil/v1-adjust-hue/alpha-lost",
    operation=f"{V1}.adjust_hue",
    kind="mode",
    cause="The image has transparency, and comes back opaque.",
    fix="Adjust the RGB image, and put its alpha back with putalpha.",
    legitimate="Keeping the alpha is right.",
    note="The documentation says that modes with transparency are not supported.",
    link=BugReport("vision#3219", "accepted", from_program=True, open_on="2021-01-04"),
)
def alpha_lost(width: Size) -> Misuse:
    script = f"""
        img = Image.new("{wrong("RGBA", "RGB")}", ({width}, 1), (255, 0, 0, 100))
        shifted = TF.adjust_hue(img, 0.1)
    """
    return Misuse(
        script,
        argument="img",
        value="RGBA",
        bound="RGB",
        actual="shifted.getpixel((0, 0))[3:]",
        expected="img.getpixel((0, 0))[3:]",
    )


@cases(
    "pil/{}/integer-image",
    [Call("normalize", f"{V1}.normalize", "TF.normalize(img, [0.5], [0.5])")],
    siblings=[Call("v2-normalize", f"{V2}.normalize", "v2.functional.normalize(img, [0.5], [0.5])")],
    kind="dtype",
    cause="The image holds integers, and a deviation below 1 becomes 0 in its dtype.",
    fix="Convert the image to floats first.",
    mistake="type",
    alone=True,
    link=BugReport("vision#589", "crash", from_program=True),
)
def normalize_integers(call: Call) -> Misuse:
    script = f"""
        img = torch.zeros(1, 2, 2, dtype=torch.{wrong("uint8", "float32")})
        {call()}
    """
    return Misuse(script, argument="tensor input inpt", value="uint8", bound="float")
