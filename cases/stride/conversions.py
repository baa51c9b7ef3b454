"""Arrays, buffers and lists that become tensors."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2


@cases(
    "stride/{}/true-as-255",
    [
        Call(
            "to",
            "torch.Tensor.to",
            "mask.to(torch.float32)",
            link=[
                BugReport("pytorch#54789", "wrong-result"),
                BugReport("pytorch#106579", "wrong-result", from_program=True, open_on="2023-08-03"),
            ],
        )
    ],
    siblings=[
        Call("mul", "torch.mul", "mask * torch.ones(1)"),
        Call("bitwise-xor", "torch.bitwise_xor", "1 - (mask ^ torch.ones_like(mask)).long()"),
        Call("eq", "torch.eq", "(mask == torch.ones_like(mask)).long()"),
    ],
    kind="dtype",
    cause="A boolean array stores True as the byte 255, as NumPy's view of a bilevel image does.",
    is_valid=True,
    devices=["cpu"],
)
def true_as_255(call: Call, length: Literal[1, 64]) -> Misuse:
    script = f"""
        array = np.full({length}, {wrong(255, 1)}, "uint8").view(bool)
        mask = torch.from_numpy(array)
        numbers = {call()}
    """
    return Misuse(script, actual="numbers[0].item()", expected=1)


@case(
    "stride/to/new-axis-from-numpy",
    operation="torch.Tensor.to",
    kind="layout",
    setting="singleton",
    cause="An image gets its batch axis from NumPy, which gives that axis of size 1 a stride of 0.",
    is_valid=True,
    devices=["cpu"],
    link=BugReport("pytorch#33812", "refused", says="more than one element of the written-to", from_program=True),
)
def new_axis(width: SizeFrom2) -> Misuse:
    script = f"""
        planes = np.ones((2, {width}, 3)).transpose(2, 0, 1)
        batch = {wrong("torch.from_numpy(planes[None])", "torch.from_numpy(planes)[None]")}
        converted = batch.to(torch.float32, memory_format=torch.preserve_format)
    """
    return Misuse(script, actual="converted.sum().item()", expected=6 * width)


@case(
    "stride/asarray/typed-buffer",
    operation="torch.asarray",
    kind="buffer",
    cause="A buffer of booleans is given without dtype, and its bytes are read as float32.",
    fix="Pass the buffer's dtype.",
    mistake="type",
    devices=["cpu"],
    legitimate="A release may take the dtype from the buffer's format.",
    note="Older releases document that a buffer without dtype is read as the default floating type.",
    link=BugReport("pytorch#188128", "accepted"),
)
def typed_buffer(words: Literal[1, 2]) -> Misuse:
    script = f"""
        flags = memoryview(np.ones({4 * words}, bool))
        tensor = torch.asarray(flags{wrong("", ", dtype=torch.bool")})
    """
    return Misuse(script, argument="dtype", value="bool", actual="tensor.tolist()", expected="flags.tolist()")


@case(
    "stride/tensor/list-of-rows",
    operation="torch.tensor",
    kind="rank",
    side="high",
    cause="A list of tensors with several elements each is converted. A list of such NumPy arrays is accepted.",
    fix="Use torch.stack.",
    legitimate="A release may stack them.",
    link=BugReport("pytorch#38196", "message", says="only one element tensors can be converted", release="1.5"),
)
def list_of_rows(width: SizeFrom2) -> Misuse:
    script = f"""
        rows = [torch.zeros({width}), torch.ones({width})]
        table = torch.{wrong("tensor", "stack")}(rows)
    """
    return Misuse(script, argument="data", value=width, actual="tuple(table.shape)", expected=(2, width))
