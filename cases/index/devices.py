"""An index on another device than its data. These need a GPU, and enter the corpus through their pins."""

from errmatrix import Call, Misuse, cases, either, wrong
from errmatrix.strategies import Size

CALLS = [
    Call("embedding", "torch.nn.functional.embedding", "F.embedding(index, x.view(-1, 1))", argument="input index"),
    Call("index-select", "torch.index_select", "x.index_select(0, index)", argument="index"),
    Call("gather", "torch.gather", "x.gather(0, index)", argument="index"),
    Call("scatter", "torch.Tensor.scatter", "x.scatter(0, index, 1)", argument="index"),
    Call("nll-loss", "torch.nn.functional.nll_loss", "F.nll_loss(x[None], index)", argument="target"),
]


def apart(call: Call, size: int, data_device: str, index_device: str) -> Misuse:
    script = f"""
        x = torch.zeros({size}, device="{data_device}")
        index = torch.tensor([0], device="{wrong(index_device, data_device)}")
        {call()}
    """
    return Misuse(script, value=index_device, bound=either(data_device, "same device"))


@cases(
    "index/{}/index-on-cpu",
    CALLS,
    kind="option",
    side="device",
    cause="The data is on the GPU and the index on the CPU.",
    fix="Move the index with .to(x.device).",
    devices=["cuda"],
    pins=[{"size": 1}],
)
def index_on_cpu(call: Call, size: Size) -> Misuse:
    return apart(call, size, "cuda", "cpu")


@cases(
    "index/{}/index-on-gpu",
    [CALLS[0], Call("getitem-tensor", "torch.Tensor.__getitem__", "x[index]", argument="index", use="tensor")],
    kind="option",
    side="device",
    cause="The data is on the CPU and the index on the GPU.",
    fix="Move the model to the GPU too, or the index back with .cpu().",
    devices=["cuda"],
    pins=[{"size": 1}],
)
def index_on_gpu(call: Call, size: Size) -> Misuse:
    return apart(call, size, "cpu", "cuda")
