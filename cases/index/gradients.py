"""Gradients of the operations that gather, scatter and mask."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2, rank

SCATTER, SCATTER_ADD = "torch.Tensor.scatter", "torch.Tensor.scatter_add"
INVALID_GRADIENT = "returned an invalid gradient"
SAME_SHAPE = "The documentation says that the backward pass is implemented only for src.shape == index.shape."


@cases(
    "index/{}/backward-of-transposed",
    [Call("masked-select", "torch.masked_select", "x.masked_select(mask)")],
    siblings=[
        Call("getitem-mask", "torch.Tensor.__getitem__", "x[mask]", use="mask"),
        Call("take", "torch.take", "x.take(torch.arange(x.numel()))"),
    ],
    kind="layout",
    side="transposed",
    setting="backward",
    cause="Elements are selected from a transposed tensor, and each gets another gradient.",
    is_valid=True,
    link=BugReport("pytorch#99638", "wrong-result", from_program=True),
)
def backward_of_transposed(call: Call, rows: SizeFrom2) -> Misuse:
    script = f"""
        x = torch.zeros(3, {rows}).t(){wrong("", ".contiguous()")}.requires_grad_()
        mask = x == 0
        {call()}.backward(torch.arange({3 * rows}.0))
    """
    return Misuse(script, actual="x.grad.flatten().tolist()", expected=f"list(range({3 * rows}))")


@cases(
    "index/{}/backward-index-shorter-than-src",
    [
        Call(
            "scatter-add",
            SCATTER_ADD,
            "scatter_add(0, index, src)",
            link=BugReport("pytorch#27614", "message", says=INVALID_GRADIENT, open_on="2026-07-28"),
        )
    ],
    siblings=[Call("scatter-reduce", "torch.Tensor.scatter_reduce", 'scatter_reduce(0, index, src, "amax")')],
    kind="size",
    argument="src",
    setting="backward",
    cause="The index is shorter than src, which the forward pass allows.",
    fix="Cut src to the shape of the index.",
    legitimate="A gradient of zero for the unused part of src is right.",
    note=SAME_SHAPE,
)
def index_shorter_than_src(call: Call, length: SizeFrom2) -> Misuse:
    script = f"""
        values = torch.ones({length}, requires_grad=True)
        index, src = torch.tensor([0]), values{wrong("", "[:1]")}
        torch.zeros(2).{call()}.sum().backward()
    """
    gradient = [1.0] + [0.0] * (length - 1)
    return Misuse(script, argument="src index", value=length, bound=1, actual="values.grad.tolist()", expected=gradient)


@case(
    "index/scatter/backward-of-empty-index",
    operation=SCATTER,
    kind="size",
    side="empty",
    setting="backward",
    cause="The index is empty and src is not, which the forward pass allows.",
    fix="Cut src to the shape of the index.",
    legitimate="A gradient of zero for src is right.",
    note=SAME_SHAPE,
    link=BugReport("pytorch#94336", "message", says=INVALID_GRADIENT, release="2.0", open_on="2026-07-28"),
)
def scatter_empty_index() -> Misuse:
    script = f"""
        values = torch.ones(3, requires_grad=True)
        index, src = torch.arange(0), values{wrong("", "[:0]")}
        torch.zeros(3).scatter(0, index, src).sum().backward()
    """
    return Misuse(script, argument="src index", value=3, bound=0, actual="values.grad.tolist()", expected=[0.0] * 3)


@case(
    "index/gather/sparse-gradient-of-empty-index",
    operation="torch.gather",
    kind="size",
    side="empty",
    setting="backward",
    cause="With sparse_grad=True, the index is empty.",
    is_valid=True,
    alone=True,
    link=BugReport("pytorch#78149", "crash", release="1.11"),
)
def sparse_gradient_of_empty_index() -> Misuse:
    script = f"""
        x = torch.ones(2, 3, requires_grad=True)
        index = torch.zeros(2, {wrong(0, 1)}, dtype=torch.int64)
        x.gather(1, index, sparse_grad=True).sum().backward()
    """
    return Misuse(script, actual="x.grad.to_dense().sum().item()", expected="index.numel()")


@case(
    "index/gather/sparse-gradient-with-momentum",
    operation="torch.gather",
    kind="option",
    argument="sparse_grad",
    setting="backward",
    cause="The sparse gradients of gather are used for two steps of SGD with momentum.",
    is_valid=True,
    link=BugReport("pytorch#63958", "refused", says="set_indices_and_values_unsafe", release="1.9"),
)
def sparse_gradient_with_momentum() -> Misuse:
    script = f"""
        weight = nn.Parameter(torch.zeros(1, 3))
        optimizer = torch.optim.SGD([weight], lr=1, momentum=0.5)
        for step in range(2):
            optimizer.zero_grad()
            weight.gather(1, torch.tensor([[0, 2]]), sparse_grad={wrong(True, False)}).mul(2).sum().backward()
            optimizer.step()
    """
    return Misuse(script, actual="weight.tolist()", expected=[[-5.0, 0.0, -5.0]])


@case(
    "index/index-add/source-is-broadcast",
    operation="torch.Tensor.index_add",
    kind="rank",
    argument="source",
    setting="backward",
    cause="The source lacks a dimension; the forward pass on the CPU broadcasts it, and the backward pass does not.",
    fix="Expand the source to the shape of the slices.",
    link=[
        BugReport("pytorch#71155", "message", says="the number of sizes provided", from_program=True),
        BugReport("pytorch#92576", "message", says="the number of sizes provided", release="2.0"),
    ],
)
def source_is_broadcast(width: SizeFrom2) -> Misuse:
    script = f"""
        source = torch.ones(2{wrong("", f", {width}")}, requires_grad=True)
        total = torch.zeros(3, {width}).index_add(0, torch.tensor([0, 2]), source)
    """
    return Misuse(
        script, then="total.sum().backward()", argument="source", value=rank(1, (2,)), bound=rank(2, (3, width))
    )


@cases(
    "index/{}/batch-of-padding-alone",
    [Call("sparse-adam", "torch.optim.SparseAdam", "SparseAdam")],
    siblings=[Call("adagrad", "torch.optim.Adagrad", "Adagrad")],
    kind="size",
    side="empty",
    setting="backward",
    cause="Every id of a batch is padding_idx, so the sparse gradient of the embedding has no elements.",
    is_valid=True,
    link=BugReport("pytorch#82486", "refused", says="values has incorrect size", from_program=True),
)
def batch_of_padding_alone(call: Call) -> Misuse:
    script = f"""
        table = nn.Parameter(torch.zeros(3, 1))
        optimizer = torch.optim.{call()}([table])
        F.embedding(torch.tensor([0, {wrong(0, 1)}]), table, padding_idx=0, sparse=True).sum().backward()
        optimizer.step()
    """
    return Misuse(script, actual="table[0].tolist()", expected=[0.0])
