"""GPU memory where it cannot go. These need a GPU, and enter the corpus through their pins."""

from errmatrix import BugReport, Call, Misuse, case, cases, either, require, wrong
from errmatrix.strategies import Size


@cases(
    "stride/{}/cuda-tensor",
    [Call("numpy", "torch.Tensor.numpy", "{tensor}.numpy()"), Call("asarray", "numpy.asarray", "np.asarray({tensor})")],
    kind="option",
    cause="A tensor on the GPU is handed to NumPy, which reads only host memory.",
    fix="Copy it with .cpu() first.",
    mistake="type",
    devices=["cuda"],
    pins=[{"size": 1}],
)
def to_numpy(call: Call, size: Size) -> Misuse:
    script = f"""
        x = torch.zeros({size}, device="cuda")
        {call(tensor="x" + wrong("", ".cpu()"))}
    """
    return Misuse(script, argument="tensor", value="cuda", bound=either("cpu", "host"))


@case(
    "stride/as-tensor/misaligned-gpu-view",
    operation="torch.as_tensor",
    kind="layout",
    cause="GPU memory is viewed as floats from an address that is not a multiple of four.",
    fix="Start the view at a multiple of the element size.",
    devices=["cuda"],
    pins=[{"offset": 1}],
)
def misaligned_view(offset: Size) -> Misuse:
    require(offset % 4)
    script = f"""
        from types import SimpleNamespace
        raw = torch.zeros(64, dtype=torch.uint8, device="cuda")
        layout = dict(shape=(2,), typestr="<f4", data=(raw.data_ptr() + {wrong(offset, 0)}, False), version=2)
        view = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=layout), device="cuda")
    """
    return Misuse(script, then="view + 1", argument="data", value=offset, bound=either("multiple", 4))


@case(
    "stride/gru/state-strided",
    operation="torch.nn.GRU",
    kind="layout",
    cause="The hidden state is a slice or a transpose. The CPU takes that, and cuDNN needs it contiguous.",
    fix="Pass state.contiguous(); for an LSTM, both of its states.",
    mistake="state",
    devices=["cuda"],
    legitimate="A release may copy the state itself.",
    pins=[{"size": 2}],
)
def strided_state(size: Size) -> Misuse:
    require(size > 1)
    script = f"""
        layer = nn.GRU(1, {size}).cuda()
        state = torch.zeros(1, 2, {2 * size}, device="cuda")[..., ::2]{wrong("", ".contiguous()")}
        layer(torch.zeros(3, 2, 1, device="cuda"), state)
    """
    return Misuse(script, argument="hx", bound="contiguous", legitimate_if="True")


@case(
    "stride/copy/conjugate-to-pinned",
    operation="torch.Tensor.copy_",
    kind="layout",
    setting="conjugate",
    cause="A lazy conjugate is copied without blocking into pinned memory, which is read once the GPU is done.",
    is_valid=True,
    devices=["cuda"],
    pins=[{}],
    link=BugReport("pytorch#146286", "wrong-result", open_on="2025-02-15", device="cuda"),
)
def conjugate_to_pinned() -> Misuse:
    """The product keeps the GPU busy, so that the copy is still pending when copy_ returns."""
    script = f"""
        source = torch.tensor([1 + 2j], device="cuda").conj(){wrong("", ".resolve_conj()")}
        pinned = torch.zeros(1, dtype=torch.complex64, device="cpu").pin_memory()
        busy = torch.ones(4096, 4096, device="cuda").matrix_power(8)
        pinned.copy_(source, non_blocking=True)
        torch.cuda.synchronize()
    """
    return Misuse(script, actual="pinned.item()", expected=1 - 2j)
