"""Matrix products, `einsum` and `cdist`, on operands that are empty, broadcast or not contiguous."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import Size, SizeFrom2

EINSUM = "torch.einsum"
NO_VIEW = "view size is not compatible"


@cases(
    "stride/{}/inner-size-zero",
    [Call("baddbmm", "torch.baddbmm", "torch.baddbmm(bias, left, right)")],
    siblings=[
        Call("baddbmm-in-place", "torch.Tensor.baddbmm_", "bias.clone().baddbmm_(left, right)"),
        Call("addbmm", "torch.addbmm", "torch.addbmm(bias[0], left, right)"),
    ],
    kind="size",
    side="empty",
    cause="The matrices' inner dimension is empty, so that the result is the term that is added.",
    is_valid=True,
    link=BugReport("pytorch#33467", "wrong-result"),
)
def inner_size_zero(call: Call, rows: Size) -> Misuse:
    script = f"""
        inner = {wrong(0, 1)}
        left, right = torch.zeros(1, {rows}, inner), torch.zeros(1, inner, 1)
        bias = torch.ones(1, {rows}, 1)
        total = {call()}
    """
    return Misuse(script, actual="total.flatten().tolist()", expected=[1.0] * rows)


@cases(
    "stride/{}/integers-inner-size-zero",
    [Call("addmv", "torch.addmv", "torch.addmv(bias, matrix, vector, beta=3)")],
    siblings=[Call("addmm", "torch.addmm", "torch.addmm(bias[:, None], matrix, vector[:, None], beta=3)")],
    kind="size",
    side="empty",
    use="integers",
    cause="An integer matrix has no columns, so that the result is beta times the term that is added.",
    is_valid=True,
    devices=["cpu"],
    link=BugReport("pytorch#30986", "wrong-result"),
)
def integers_inner_size_zero(call: Call, rows: Size) -> Misuse:
    script = f"""
        vector = torch.zeros({wrong(0, 1)}, dtype=torch.int32)
        matrix = vector.new_zeros({rows}, len(vector))
        bias = vector.new_ones({rows})
        total = {call()}
    """
    return Misuse(script, actual="total.flatten().tolist()", expected=[3] * rows)


@cases(
    "stride/{}/backward-of-sliced",
    [Call("cdist", "torch.cdist", "torch.cdist(points, torch.zeros(1, 1))")],
    kind="layout",
    side="sliced",
    setting="backward",
    cause="The gradient is taken of distances between points that are not contiguous.",
    is_valid=True,
    link=BugReport("pytorch#69997", "refused", says="to be contiguous"),
)
def distances_backward(call: Call, count: SizeFrom2) -> Misuse:
    script = f"""
        table = torch.ones({count}, 2, requires_grad=True)
        points = table[:, :1]{wrong("", ".contiguous()")}
        {call()}.sum().backward()
    """
    return Misuse(script, actual="table.grad.tolist()", expected=[[1.0, 0.0]] * count)


@case(
    "stride/einsum/batch-of-one-broadcast",
    operation=EINSUM,
    kind="size",
    cause="A subscript has size 1 in one operand, and is broadcast to its size in the other.",
    is_valid=True,
    note="Broadcasting, as NumPy's einsum does it, was added as an enhancement.",
    link=BugReport("pytorch#15671", "refused", says="does not match previous size", release="1.0", from_program=True),
)
def einsum_broadcast(batch: SizeFrom2) -> Misuse:
    script = f"""
        query = torch.ones({wrong(1, batch)}, 3)
        features = torch.ones({batch}, 3)
        similarity = torch.einsum("bc,bc->b", query, features)
    """
    return Misuse(script, actual="similarity.tolist()", expected=[3.0] * batch)


@cases(
    "stride/{}/sliding-windows",
    [Call("einsum", EINSUM, 'torch.einsum("...ab,...bc->...ac", windows, windows)')],
    kind="layout",
    side="overlapping",
    cause="The matrices are windows that slide over a signal, so that their rows overlap.",
    is_valid=True,
    pins=[{}],
    link=BugReport(
        "pytorch#42418", "refused", says="cublas runtime error", release="1.5", from_program=True, device="cuda"
    ),
)
def sliding_windows(call: Call) -> Misuse:
    script = f"""
        signals = torch.arange(6.0).view(2, 3)
        windows = signals.unfold(1, 2, 1){wrong("", ".contiguous()")}
        product = {call()}
    """
    return Misuse(script, actual="product.tolist()", expected=[[[1, 2], [2, 5]], [[25, 32], [32, 41]]])


@case(
    "stride/mv/backward-of-sum",
    operation="torch.mv",
    kind="layout",
    side="expanded",
    setting="backward",
    cause="The gradient that reaches the product is expanded, as that of a sum is.",
    is_valid=True,
    pins=[{}],
    link=BugReport(
        "pytorch#38315", "refused", says="incx must be positive", release="1.4", from_program=True, device="cuda"
    ),
)
def vector_backward(size: Literal[2, 3]) -> Misuse:
    script = f"""
        vector = torch.ones({size}, requires_grad=True)
        product = torch.mv(torch.ones({size}, {size}), vector)
        product.backward(torch.ones(1).{wrong("expand", "repeat")}({size}))
    """
    return Misuse(script, actual="vector.grad.tolist()", expected=[float(size)] * size)


@case(
    "stride/kron/one-factor-transposed",
    operation="torch.kron",
    kind="layout",
    side="transposed",
    cause="One factor is transposed, and the other is contiguous.",
    is_valid=True,
    link=[
        BugReport("pytorch#54135", "refused", says=NO_VIEW, release="1.8", open_on="2021-03-17"),
        BugReport("pytorch#74442", "refused", says=NO_VIEW, release="1.9", open_on="2022-03-20"),
        BugReport("pytorch#185650", "refused", says=NO_VIEW, open_on="2026-05-29"),
    ],
)
def kron_transposed(size: SizeFrom2) -> Misuse:
    script = f"""
        factor = torch.arange({size * size}.0).view({size}, {size}).t(){wrong("", ".contiguous()")}
        product = torch.kron(torch.eye(2), factor)
    """
    return Misuse(script, actual="product", expected="torch.block_diag(factor, factor)", tolerance=0)


@cases(
    "stride/{}/backward-of-tall",
    [Call("trace", "torch.trace", "matrix.trace()")],
    siblings=[Call("diag", "torch.diag", "matrix.diag().sum()")],
    kind="size",
    setting="backward",
    cause="The gradient is taken of the trace of a matrix with at least two more rows than columns.",
    is_valid=True,
    link=[
        BugReport("pytorch#76783", "wrong-result", release="1.11", open_on="2026-09-01"),
        BugReport("pytorch#171704", "wrong-result", open_on="2026-01-05"),
    ],
)
def trace_of_tall(call: Call, columns: SizeFrom2) -> Misuse:
    script = f"""
        matrix = torch.zeros({wrong(columns + 2, columns)}, {columns}, requires_grad=True)
        {call()}.backward()
    """
    return Misuse(script, actual="matrix.grad", expected="torch.eye(*matrix.shape)", tolerance=0)


@case(
    "stride/linear/vector-weight-with-bias",
    operation="torch.nn.functional.linear",
    kind="rank",
    argument="weight",
    cause="The weight is a vector and the bias a scalar, as the documentation allows, and the input is a matrix.",
    is_valid=True,
    link=BugReport("pytorch#188891", "refused", says="mat2 must be a matrix", open_on="2026-07-03"),
)
def vector_weight(features: SizeFrom2) -> Misuse:
    script = f"""
        weight = torch.ones({wrong(features, f"1, {features}")})
        scores = F.linear(torch.ones(2, {features}), weight, torch.tensor(1.0))
    """
    return Misuse(script, actual="scores.flatten().tolist()", expected=[features + 1.0] * 2)


@case(
    "stride/matmul/batched-out-stepped",
    operation="torch.matmul",
    kind="layout",
    side="sliced",
    argument="out",
    setting="batched",
    cause="A batch is multiplied by one matrix, and out has the right shape but takes every other column of a buffer.",
    is_valid=True,
    link=BugReport("pytorch#48281", "wrong-result", open_on="2020-11-20"),
)
def batched_out_stepped(batch: SizeFrom2) -> Misuse:
    script = f"""
        buffer = torch.zeros({batch}, 2, 4)
        out = buffer[..., ::2]{wrong("", ".contiguous()")}
        strides = out.stride()
        torch.matmul(torch.ones({batch}, 2, 2), torch.eye(2), out=out)
    """
    return Misuse(script, actual="(out.stride(), out.sum().item())", expected=f"(strides, {4.0 * batch})")


@case(
    "stride/tensordot/count-of-dims-negative",
    operation="torch.tensordot",
    kind="dimension",
    side="low",
    argument="dims",
    cause="The number of dimensions to contract is negative.",
    fix="Give a count from 0, or two lists of dimensions such as ([-1], [0]).",
    link=BugReport("pytorch#31926", "accepted"),
)
def negative_count(count: Size) -> Misuse:
    script = f"""
        matrix = torch.ones(2, 2)
        torch.tensordot(matrix, matrix, dims={wrong(-count, 1)})
    """
    return Misuse(script, argument="dims", value=-count, bound="non-negative")


@case(
    "stride/matmul/folded-out-transposed",
    operation="torch.matmul",
    kind="layout",
    side="transposed",
    argument="out",
    cause="A batch of matrices is multiplied by a vector, into an out= of the right shape that is transposed.",
    is_valid=True,
)
def folded_into_transposed() -> Misuse:
    script = f"""
        out = torch.zeros(2, 2).t(){wrong("", ".contiguous()")}
        torch.matmul(torch.arange(4.0).view(2, 2, 1), torch.ones(1), out=out)
    """
    return Misuse(script, actual="out.tolist()", expected=[[0.0, 1.0], [2.0, 3.0]])
