"""torchvision's deformable convolution."""

from typing import Literal

from errmatrix import BugReport, Misuse, case, wrong

DEFORM_CONV = "torchvision.ops.deform_conv2d"


@case(
    "stride/deform-conv2d/batch-above-32",
    operation=DEFORM_CONV,
    kind="size",
    side="high",
    cause="The batch has more than the 32 images that the kernel takes at once.",
    is_valid=True,
    link=[
        BugReport("vision#2817", "refused", says="is invalid for input of size", from_program=True),
        "https://github.com/pytorch/pytorch/issues/34540",
    ],
)
def batch_above_32(batch: Literal[33, 64]) -> Misuse:
    script = f"""
        images = torch.arange({wrong(batch, 32)} * 4.0).view(-1, 1, 2, 2)
        offset = torch.zeros(len(images), 2, 2, 2)
        actual = torchvision.ops.deform_conv2d(images, offset, torch.ones(1, 1, 1, 1))
    """
    return Misuse(script, expected="images", tolerance=1e-4)


@case(
    "stride/deform-conv2d/offset-on-host",
    operation=DEFORM_CONV,
    kind="dtype",
    side="device",
    argument="offset",
    cause="The images are on the GPU, and the offsets were left in the host's memory.",
    fix="Register the offsets as a parameter or a buffer, so that they move with the module.",
    devices=["cuda"],
    pins=[{}],
    alone=True,
    link=BugReport(
        "vision#8744",
        "assertion",
        says="illegal memory access",
        release="0.20",
        device="cuda",
        from_program=True,
        open_on="2024-11-24",
    ),
)
def offset_on_host() -> Misuse:
    script = f"""
        offset = torch.{wrong("from_numpy", "tensor")}(np.zeros((1, 2, 4, 4), "float32"))
        torchvision.ops.deform_conv2d(torch.ones(1, 1, 4, 4), offset, torch.ones(1, 1, 1, 1))
    """
    return Misuse(script, argument="offset", value="cpu", bound="cuda")
