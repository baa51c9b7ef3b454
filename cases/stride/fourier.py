"""Fourier transforms, which hand their sizes and strides to another library."""

from errmatrix import BugReport, Call, Misuse, cases, wrong
from errmatrix.strategies import SizeFrom2


@cases(
    "stride/{}/backward-of-sum",
    [Call("fft-ifft2", "torch.fft.ifft2", "torch.fft.ifft2(x)")],
    siblings=[
        Call("fft-rfft2", "torch.fft.rfft2", "torch.fft.rfft2(x)"),
        Call("fft-fft", "torch.fft.fft", "torch.fft.fft(x)"),
    ],
    kind="layout",
    side="expanded",
    setting="backward",
    cause="The gradient that reaches the transform is expanded, as that of a sum is.",
    is_valid=True,
    link=BugReport("pytorch#154477", "refused", says="Inconsistent configuration parameters", release="2.7"),
)
def backward_of_sum(call: Call, size: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.ones({size}, {size + 1}, requires_grad=True)
        spectrum = {call()}
        ones = spectrum.new_ones(1).{wrong("expand", "repeat")}(spectrum.shape)
        spectrum.backward(ones)
    """
    return Misuse(script, actual="x.grad.shape", expected="x.shape")
