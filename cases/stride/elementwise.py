"""Elementwise operations, and their gradients, on valid views."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2

FUNCTIONAL = "torch.nn.functional"


@cases(
    "stride/{}/gradient-transposed",
    [Call("gelu", f"{FUNCTIONAL}.gelu", "F.gelu")],
    siblings=[Call(name, f"{FUNCTIONAL}.{name}", f"F.{name}") for name in ("silu", "mish")],
    kind="layout",
    side="transposed",
    setting="backward",
    cause="The result is transposed by a later layer, so its gradient arrives with other strides than the input has.",
    is_valid=True,
    alone=True,
    link=[
        BugReport("pytorch#107876", "wrong-result", from_program=True),
        BugReport("pytorch#112006", "wrong-result", release="2.1"),
    ],
)
def gradient_transposed(call: Call, width: SizeFrom2) -> Misuse:
    """Far above zero each of these has a slope of 1. A faulty release returns unwritten memory, which is not shown."""
    script = f"""
        x = torch.full((2, 2, {width}), 30.0, requires_grad=True)
        upstream = torch.arange({4 * width}.0).view(2, {width}, 2).transpose(1, 2){wrong("", ".contiguous()")}
        {call()}(x).backward(upstream)
    """
    return Misuse(script, actual="x.grad.allclose(upstream)", expected=True)


@case(
    "stride/dropout/channels-last-stepped",
    operation=f"{FUNCTIONAL}.dropout",
    kind="layout",
    side="channels-last",
    setting="stepped",
    cause="The input is every other column of a channels-last tensor.",
    is_valid=True,
    pins=[{}],
    link=BugReport("pytorch#47176", "wrong-result", device="cuda"),
)
def dropout_of_stepped() -> Misuse:
    """Whichever elements are drawn, each is either dropped or doubled."""
    script = f"""
        pixels = torch.arange(1.0, 109).view(2, 3, 6, 3).permute(0, 3, 1, 2)
        x = pixels[..., ::2]{wrong("", ".contiguous()")}
        kept = F.dropout(x, 0.5)
    """
    return Misuse(script, actual="((kept == 0) | (kept == 2 * x)).all().item()", expected=True)
