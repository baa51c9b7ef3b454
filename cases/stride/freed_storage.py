"""Tensors whose storage was resized under them, as sharded training does to free parameters."""

from dataclasses import replace

from errmatrix import BugReport, Call, Misuse, cases, either, wrong
from errmatrix.strategies import DataType, SizeFrom2, tensor

USES = [
    Call("mul", "torch.mul", "x * 2"),
    Call("sum", "torch.sum", "x.sum()"),
    Call("clone", "torch.clone", "x.clone()"),
    Call("fill", "torch.Tensor.fill_", "x.fill_(1)"),
    Call("tolist", "torch.Tensor.tolist", "x.tolist()"),
    Call("copy", "torch.Tensor.copy_", "x.copy_(torch.ones_like(x))"),
    Call("cat", "torch.cat", "torch.cat([x, x])"),
    Call("getitem", "torch.Tensor.__getitem__", "x[1].item()"),
    Call("index-select", "torch.index_select", "x.index_select(0, torch.tensor([1]))"),
]
LOW_LEVEL = "The documentation of torch.Storage advises against changing a storage directly."


@cases(
    "stride/{}/freed-storage",
    [replace(USES[0], link=BugReport("pytorch#171676", "crash", open_on="2026-01-12")), *USES[1:]],
    kind="buffer",
    cause="The tensor's storage was resized to nothing, and the tensor is still used.",
    fix="Gather or reallocate the storage before using the tensor.",
    mistake="state",
    link="https://github.com/pytorch/pytorch/issues/171676",
    note=LOW_LEVEL,
)
def freed_storage(call: Call, size: SizeFrom2, dtype: DataType) -> Misuse:
    script = f"""
        x = {tensor((size,), dtype, fill="ones")}
        x.storage().resize_({wrong(0, size)})
        {call()}
    """
    return Misuse(script, argument="storage", value=either("size 0", "empty", "not allocated", "freed"))


@cases(
    "stride/{}/shrunk-storage",
    [USES[0], USES[3]],
    kind="buffer",
    cause="The tensor's storage was resized to less than the tensor spans.",
    fix="Resize the tensor, not its storage.",
    mistake="state",
    link="https://github.com/pytorch/pytorch/issues/171676",
    note=LOW_LEVEL,
)
def shrunk_storage(call: Call, size: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.ones({size})
        x.storage().resize_({wrong(1, size)})
        {call()}
    """
    return Misuse(script, argument="storage", bound=either(size, size * 4))
