"""Optimizers and utilities that flatten parameters which are not contiguous."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2

NO_VIEW = "view size is not compatible"
UTILS = "torch.nn.utils"


@cases(
    "stride/{}/channels-last-weight",
    [Call("l1-unstructured", f"{UTILS}.prune.l1_unstructured", 'prune.l1_unstructured(layer, "weight", 1)')],
    siblings=[
        Call("ln-structured", f"{UTILS}.prune.ln_structured", 'prune.ln_structured(layer, "weight", 1, 2, 0)'),
        Call(
            "global-unstructured",
            f"{UTILS}.prune.global_unstructured",
            'prune.global_unstructured([(layer, "weight")], prune.L1Unstructured, amount=1)',
        ),
    ],
    kind="layout",
    side="channels-last",
    cause="A convolution whose weight is channels-last is pruned.",
    is_valid=True,
    link=BugReport("pytorch#96743", "refused", says=NO_VIEW, from_program=True, open_on="2023-03-14"),
)
def pruned(call: Call, channels: SizeFrom2) -> Misuse:
    script = f"""
        from torch.nn.utils import prune
        layer = nn.Conv2d({channels}, 2, 2)
        layer.weight.data = torch.ones(2, {channels}, 2, 2){wrong(".contiguous(memory_format=torch.channels_last)", "")}
        {call()}
    """
    removed = 4 * channels if call.slug == "ln-structured" else 1
    return Misuse(script, actual="(layer.weight == 0).sum().item()", expected=removed)


@case(
    "stride/lbfgs/parameter-transposed",
    operation="torch.optim.LBFGS",
    kind="layout",
    side="transposed",
    cause="The tensor that is optimized is transposed, and so is its gradient.",
    is_valid=True,
    link=[
        BugReport("pytorch#126625", "refused", says=NO_VIEW, from_program=True),
        BugReport("pytorch#130346", "refused", says=NO_VIEW, from_program=True),
    ],
)
def lbfgs_transposed(rows: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.ones({rows}, 2).t(){wrong("", ".contiguous()")}.requires_grad_()
        def closure():
            x.grad = None
            loss = (x * x).sum()
            loss.backward()
            return loss
        torch.optim.LBFGS([x]).step(closure)
    """
    return Misuse(script, actual="x.abs().max().item() < 0.01", expected=True)


@case(
    "stride/lbfgs/parameter-channels-last",
    operation="torch.optim.LBFGS",
    kind="layout",
    side="channels-last",
    cause="The tensor that is optimized is channels-last, and so is its gradient.",
    is_valid=True,
)
def lbfgs_channels_last() -> Misuse:
    script = f"""
        x = torch.ones(1, 2, 2, 2){wrong(".contiguous(memory_format=torch.channels_last)", "")}.requires_grad_()
        def closure():
            x.grad = None
            loss = (x * x).sum()
            loss.backward()
            return loss
        torch.optim.LBFGS([x]).step(closure)
    """
    return Misuse(script, actual="x.abs().max().item() < 0.01", expected=True)


@cases(
    "stride/{}/fused-gradient-transposed",
    [Call(name.lower(), f"torch.optim.{name}", name) for name in ("SGD", "Adam", "Adagrad")],
    kind="layout",
    side="transposed",
    cause="A gradient that is assigned by hand has other strides than its parameter, and the step is fused.",
    fix="Give the gradient the parameter's strides, or leave out fused=True.",
    mistake="state",
    legitimate="The step is that of the optimizer without fusion.",
)
def fused_gradient_transposed(call: Call) -> Misuse:
    script = f"""
        weight = nn.Parameter(torch.zeros(2, 2))
        weight.grad = torch.tensor([[1.0, 1.0], [-1.0, -1.0]]).t(){wrong("", ".contiguous()")}
        torch.optim.{call()}([weight], lr=1, fused=True).step()
    """
    expected = [[-1.0, 1.0], [-1.0, 1.0]]
    return Misuse(script, argument="grad", bound="contiguous", actual="weight.round().tolist()", expected=expected)


@case(
    "stride/sgd/fused-parameter-stepped",
    operation="torch.optim.SGD",
    kind="layout",
    side="sliced",
    cause="A parameter and its gradient have the same strides, with gaps between the elements, and the step is fused.",
    fix="Make the parameter contiguous, or leave out fused=True.",
    mistake="state",
    legitimate="The step is that of the optimizer without fusion.",
)
def fused_parameter_stepped() -> Misuse:
    script = f"""
        columns = {wrong("slice(0, 4, 2)", "slice(0, 2)")}
        weight = nn.Parameter(torch.zeros(1, 4)[:, columns])
        weight.grad = torch.ones(1, 4)[:, columns]
        torch.optim.SGD([weight], lr=1, fused=True).step()
    """
    return Misuse(script, argument="params", bound="contiguous", actual="weight.tolist()", expected=[[-1.0, -1.0]])


@case(
    "stride/adam/fused-singleton-stride",
    operation="torch.optim.Adam",
    kind="layout",
    setting="singleton",
    cause="The gradient has another stride than its parameter in a dimension of size 1, and the step is fused.",
    is_valid=True,
    pins=[{}],
    link=BugReport(
        "pytorch#106951",
        "refused",
        says="must have same dtype, device, and layout",
        release="2.0",
        from_program=True,
        open_on="2023-08-10",
        device="cuda",
    ),
)
def fused_singleton_stride() -> Misuse:
    script = f"""
        weight = nn.Parameter(torch.zeros(2, {wrong(1, 2)}, 4))
        torch.bmm(torch.ones(2, 3, 4), weight.transpose(1, 2)).sum().backward()
        torch.optim.Adam([weight], lr=1, fused=True).step()
    """
    return Misuse(script, actual="weight.mean().round().item()", expected=-1.0)
