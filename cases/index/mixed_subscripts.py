"""Valid subscripts that mix masks, lists, None and an ellipsis, against what NumPy gives for them."""

from errmatrix import Call, Misuse, cases, wrong

GETITEM = "torch.Tensor.__getitem__"
# No form has a slice between an integer and a list, where torch is known to order the dimensions in its own way.
FORMS = [
    Call("mask-ellipsis-int", GETITEM, "mask, ..., 1"),
    Call("ellipsis-list-none", GETITEM, "..., [0, 2], None"),
    Call("none-mask-list", GETITEM, "None, mask, [1]"),
    Call("list-slice-list", GETITEM, "[0, 1], 1:, [3, 0]"),
    Call("mask-none-step", GETITEM, "mask, None, ::2"),
]


@cases(
    "index/getitem-mixed/{}",
    FORMS,
    kind="index",
    cause="The subscript mixes several forms of index.",
    is_valid=True,
    legitimate="The result is that of NumPy.",
    devices=["cpu"],
)
def like_numpy(call: Call) -> Misuse:
    script = f"""
        x = np.arange(24).reshape(2, 3, 4)
        mask = x[..., 0] % 8 == 0
        expected = x[{call()}].tolist()
        x, mask = torch.from_numpy(x), torch.from_numpy(mask)
        x[{wrong(call(), "0")}]
    """
    return Misuse(script, argument="index", legitimate_if="result.tolist() == expected")
