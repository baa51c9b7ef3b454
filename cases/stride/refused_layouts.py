"""Valid layouts that an operation refuses, mostly because it calls `view` on its input."""

from typing import Literal

from errmatrix import BugReport, Misuse, case, wrong


@case(
    "stride/as-strided-scatter/transposed-needs-gradient",
    operation="torch.as_strided_scatter",
    kind="layout",
    side="transposed",
    setting="backward",
    cause="The input is transposed and needs a gradient, which the operation does not support.",
    fix="Call contiguous() on the input.",
    mistake="state",
    legitimate="Replacing the first element is right, and so is refusing the layout.",
    link=BugReport("pytorch#90992", "assertion"),
)
def scatter_with_gradient() -> Misuse:
    script = f"""
        x = torch.zeros(2, 2, requires_grad=True).t(){wrong("", ".contiguous()")}
        actual = torch.as_strided_scatter(x, torch.ones(1), (1,), (1,))
    """
    return Misuse(
        script, argument="input", bound="contiguous", actual="actual.tolist()", expected=[[1.0, 0.0], [0.0, 0.0]]
    )


@case(
    "stride/isin/test-elements-matrix-transposed",
    operation="torch.isin",
    kind="layout",
    side="transposed",
    argument="test_elements",
    cause="The elements to test against are a small transposed matrix.",
    is_valid=True,
)
def among_transposed(rows: Literal[2, 3]) -> Misuse:
    script = f"""
        known = torch.arange({2 * rows}).view({rows}, 2).t(){wrong("", ".contiguous()")}
        found = torch.isin(torch.tensor([1, 9]), known)
    """
    return Misuse(script, actual="found.tolist()", expected=[True, False])


@case(
    "stride/local-response-norm/volume-transposed",
    operation="torch.nn.functional.local_response_norm",
    kind="layout",
    side="transposed",
    cause="The input has five dimensions, and its last two are transposed.",
    is_valid=True,
)
def transposed_volume() -> Misuse:
    script = f"""
        x = torch.arange(16.0).view(1, 2, 2, 2, 2).transpose(3, 4){wrong("", ".contiguous()")}
        expected = F.local_response_norm(x.contiguous(), 2)
        actual = F.local_response_norm(x, 2)
    """
    return Misuse(script, expected="expected", tolerance=1e-4)


@case(
    "stride/matrix-exp/batches-transposed",
    operation="torch.matrix_exp",
    kind="layout",
    side="permuted",
    cause="The two batch dimensions of the input are transposed.",
    is_valid=True,
    link="https://github.com/pytorch/pytorch/pull/188402",
)
def exponential_of_batches() -> Misuse:
    script = f"""
        x = torch.linspace(0, 1, 16).view(2, 2, 2, 2).transpose(0, 1){wrong("", ".contiguous()")}
        expected = torch.matrix_exp(x.contiguous())
        actual = torch.matrix_exp(x)
    """
    return Misuse(script, expected="expected", tolerance=1e-4)


@case(
    "stride/take-along-dim/transposed-without-dim",
    operation="torch.take_along_dim",
    kind="layout",
    side="transposed",
    cause="No dim is given, so the input is to be read as if flattened, and it is transposed.",
    is_valid=True,
)
def taken_without_dim() -> Misuse:
    script = f"""
        x = torch.tensor([[1, 2], [3, 4]]).t(){wrong("", ".contiguous()")}
        taken = torch.take_along_dim(x, torch.tensor([1]))
    """
    return Misuse(script, actual="taken.tolist()", expected=[3])


@case(
    "stride/v2-jpeg/batches-transposed",
    operation="torchvision.transforms.v2.functional.jpeg",
    kind="layout",
    side="permuted",
    cause="The two leading dimensions of a batch of clips are transposed.",
    is_valid=True,
    devices=["cpu"],
    link="https://github.com/pytorch/vision/pull/9615",
)
def compressed_clips() -> Misuse:
    script = f"""
        greys = torch.arange(0, 240, 60, dtype=torch.uint8)
        clips = greys.view(2, 2, 1, 1, 1).transpose(0, 1){wrong("", ".contiguous()")}
        expected = v2.functional.jpeg(clips.contiguous(), 75)
        actual = v2.functional.jpeg(clips, 75)
    """
    return Misuse(script, actual="actual.tolist()", expected="expected.tolist()")


@case(
    "stride/bilinear/batches-transposed",
    operation="torch.nn.functional.bilinear",
    kind="layout",
    side="permuted",
    cause="The two batch dimensions of the inputs are transposed.",
    is_valid=True,
)
def bilinear_of_batches() -> Misuse:
    script = f"""
        x = torch.arange(4.0).view(2, 2, 1).transpose(0, 1){wrong("", ".contiguous()")}
        actual = F.bilinear(x, x, torch.ones(1, 1, 1))
    """
    return Misuse(script, expected="x * x", tolerance=1e-6)
