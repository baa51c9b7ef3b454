"""The strides of results: memory formats that are asked for, and layouts that are to be kept."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2

TO = "torch.Tensor.to"
DISPUTED = (
    "The documentation calls memory_format the desired format, but also says that to() returns the tensor itself "
    "if its dtype and device are right. The maintainers differ on which should hold."
)


@cases(
    "stride/{}/contiguous-format-of-transpose",
    [
        Call(
            "to",
            TO,
            "x.to(memory_format=torch.contiguous_format{copy})",
            link=[
                BugReport("pytorch#62027", "wrong-result", open_on="2021-07-26"),
                BugReport("pytorch#79813", "wrong-result", release="1.10"),
                BugReport("pytorch#41226", "wrong-result", open_on="2020-07-10"),
            ],
        ),
    ],
    kind="layout",
    side="transposed",
    cause="A transposed tensor is asked for in the contiguous format, with nothing else to convert.",
    is_valid=True,
    note=DISPUTED,
)
def contiguous_format_of_transpose(call: Call, width: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.zeros({width}, 2).t()
        rows = {call(copy=wrong("", ", copy=True"))}
    """
    return Misuse(script, actual="rows.stride()", expected=(width, 1))


@case(
    "stride/to/contiguous-format-of-expanded",
    operation=TO,
    kind="layout",
    side="expanded",
    cause="An expanded tensor is asked for in the contiguous format, with nothing else to convert.",
    is_valid=True,
    note=DISPUTED,
    link=BugReport("pytorch#132020", "wrong-result", release="2.4", open_on="2024-07-29"),
)
def contiguous_format_of_expanded(length: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.zeros(1).expand({length})
        dense = x.to(memory_format=torch.contiguous_format{wrong("", ", copy=True")})
    """
    return Misuse(script, actual="dense.stride()", expected=(1,))


@case(
    "stride/bool/contiguous-format-of-same-dtype",
    operation="torch.Tensor.bool",
    kind="layout",
    side="transposed",
    cause="A transposed tensor is cast to the dtype that it has, and asked for in the contiguous format.",
    is_valid=True,
    note=DISPUTED,
    link=BugReport("pytorch#86558", "wrong-result", open_on="2022-10-09"),
)
def cast_to_same_dtype(width: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.zeros({width}, 2, dtype=torch.{wrong("bool", "uint8")}).t()
        mask = x.bool(memory_format=torch.contiguous_format)
    """
    return Misuse(script, actual="mask.stride()", expected=(width, 1))


@case(
    "stride/view-dtype/singleton-last-stride",
    operation="torch.Tensor.view",
    kind="layout",
    side="transposed",
    setting="singleton",
    cause="The last dimension has size 1, so contiguous() keeps its stride, and view(dtype) needs that to be 1.",
    fix="Use clone(memory_format=torch.contiguous_format), which always sets the strides.",
    legitimate="The stride of a dimension of size 1 is never used.",
    note="The documentation of view asks for a last stride of 1.",
    link=BugReport("pytorch#159932", "message", says="stride(-1) must be 1"),
)
def singleton_last_stride(length: SizeFrom2) -> Misuse:
    script = f"""
        column = torch.zeros(1, {length}).t()
        dense = column.{wrong("contiguous()", "clone(memory_format=torch.contiguous_format)")}
        raw = dense.view(torch.uint8)
    """
    return Misuse(script, argument="stride", value=length, bound=1, actual="tuple(raw.shape)", expected=(length, 4))


@case(
    "stride/module-to/channels-last-with-conv3d",
    operation="torch.nn.Module.to",
    kind="layout",
    side="channels-last",
    cause="A model with 2-d and 3-d convolutions is made channels-last, which is documented for its 4-d parameters.",
    is_valid=True,
    link=BugReport("pytorch#77821", "refused", says="required rank 4 tensor", open_on="2022-05-19"),
)
def channels_last_with_conv3d(channels: SizeFrom2) -> Misuse:
    script = f"""
        model = nn.Sequential(nn.Conv2d({channels}, 2, 2), nn.{wrong("Conv3d", "Conv2d")}(2, 2, 2))
        model.to(memory_format=torch.channels_last)
    """
    return Misuse(script, legitimate_if="result is model")


@case(
    "stride/native-channel-shuffle/groups-indivisible",
    operation="torch.native_channel_shuffle",
    kind="size",
    side="indivisible",
    argument="groups",
    cause="groups does not divide the channels, and those that are left over are never written.",
    fix="Use a number of groups that divides the channels.",
    devices=["cpu"],
)
def channels_left_over() -> Misuse:
    script = f"torch.native_channel_shuffle(torch.ones(1, 4, 1, 2), {wrong(3, 2)}).shape"
    return Misuse(script, argument="groups", value=3, bound=4)
