"""The ramps from black to white that `linear_gradient` and `radial_gradient` make."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, cases, wrong


@cases(
    "pil/{}/32-bit-mode",
    [Call("linear-gradient", "PIL.Image.linear_gradient", "Image.linear_gradient")],
    siblings=[Call("radial-gradient", "PIL.Image.radial_gradient", "Image.radial_gradient")],
    kind="mode",
    argument="mode",
    cause="The mode has one band of 32-bit pixels.",
    is_valid=True,
    alone=True,
    pins=[{"mode": "I"}],
    link=BugReport("Pillow#5272", "crash", release="8.0.1"),
)
def wide_pixels(call: Call, mode: Literal["F", "I"]) -> Misuse:
    script = f'ramp = {call()}("{wrong(mode, "L")}")'
    return Misuse(script, actual="ramp.getextrema()", expected=(0, 255))
