"""Sparse operations that stop at an empty tensor, a negative dimension, a batch or a backward pass."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2

SPARSE_MM, SOFTMAX = "torch.sparse.mm", "torch.sparse.softmax"
SOFTMAX_BACKWARD = Call(
    "sparse-softmax-backward", SOFTMAX, "torch.sparse.softmax(scores, {dim}).values()[0].backward()", use="backward"
)


@case(
    "index/to-sparse/indices-of-empty",
    operation="torch.Tensor.to_sparse",
    kind="size",
    side="empty",
    cause="An empty tensor is made sparse, and its indices are read.",
    is_valid=True,
    link=BugReport("pytorch#73426", "refused", says="uncoalesced tensor", release="1.9"),
)
def indices_of_empty() -> Misuse:
    script = f"""
        dense = torch.ones({wrong(0, 1)})
        places = dense.to_sparse().indices()
    """
    return Misuse(script, actual="list(places.shape)", expected="[1, len(dense)]")


@case(
    "index/sparse-csr/checked-empty-columns-from-numpy",
    operation="torch.sparse_csr_tensor",
    kind="size",
    side="empty",
    argument="col_indices",
    setting="checked",
    cause="A matrix without elements is checked, and its empty col_indices has the stride 0 that NumPy gives it.",
    is_valid=True,
    devices=["cpu"],
    link=BugReport("pytorch#178309", "refused", says="contiguous tensor per batch", release="2.11", from_program=True),
)
def empty_columns_from_numpy() -> Misuse:
    script = f"""
        rows, values = torch.tensor([0, 0]), torch.ones(0)
        columns = {wrong("torch.from_numpy(np.arange(0))", "torch.arange(0)")}
        matrix = torch.sparse_csr_tensor(rows, columns, values, (1, 2), check_invariants=True)
    """
    return Misuse(script, actual="matrix.to_dense().tolist()", expected=[[0.0, 0.0]])


@cases(
    "index/{}/negative-dim",
    [Call("sparse-softmax", SOFTMAX, "actual = torch.sparse.softmax(scores, {dim}).to_dense().detach()")],
    siblings=[
        Call(
            "sparse-log-softmax",
            "torch.sparse.log_softmax",
            "actual = torch.sparse.log_softmax(scores, {dim}).to_dense().detach().exp()",
        ),
        SOFTMAX_BACKWARD,
    ],
    kind="dimension",
    side="low",
    cause="The dimension of a sparse tensor is counted from the end.",
    is_valid=True,
    link=BugReport("pytorch#69516", "refused", says="dim must be non-negative"),
)
def negative_dim(call: Call) -> Misuse:
    script = f"""
        scores = torch.ones(1, 2).to_sparse().requires_grad_()
        {call(dim=wrong(-1, 1))}
    """
    if call == SOFTMAX_BACKWARD:
        return Misuse(script, actual="scores.grad.to_dense().tolist()", expected=[[0.25, -0.25]])
    return Misuse(script, expected="torch.full((1, 2), 0.5)", tolerance=1e-6)


@case(
    "index/sparse-log-softmax-backward/negative-dim",
    operation="torch.sparse.log_softmax",
    kind="dimension",
    side="low",
    setting="backward",
    cause="The dimension of a sparse tensor is counted from the end, and a gradient is taken.",
    is_valid=True,
)
def negative_dim_of_log() -> Misuse:
    script = f"""
        scores = torch.ones(1, 2).to_sparse().requires_grad_()
        torch.sparse.log_softmax(scores, {wrong(-1, 1)}).values()[0].backward()
    """
    return Misuse(script, actual="scores.grad.to_dense()", expected="torch.tensor([[0.5, -0.5]])", tolerance=1e-6)


@case(
    "index/sparse-mm/backward-of-dense-factor",
    operation=SPARSE_MM,
    kind="layout",
    side="class",
    setting="backward",
    cause="The first factor is dense, which the forward pass takes, and it needs a gradient.",
    fix="Convert the factor with to_sparse(), or use torch.mm.",
    legitimate="The gradient of the dense product is right.",
    link=BugReport("pytorch#34532", "assertion", says="sparse_.is_sparse()", release="1.4", from_program=True),
)
def backward_of_dense_factor(nodes: SizeFrom2) -> Misuse:
    script = f"""
        adjacency = torch.ones({nodes}, {nodes}, requires_grad=True)
        features = torch.sparse.mm(adjacency{wrong("", ".to_sparse()")}, torch.ones({nodes}, 1))
        features.sum().backward()
    """
    return Misuse(
        script, argument="mat1", bound="sparse", actual="adjacency.grad.tolist()", expected=[[1.0] * nodes] * nodes
    )


@case(
    "index/sparse-mm/backward-of-sum",
    operation=SPARSE_MM,
    kind="layout",
    setting="backward-of-sum",
    cause="The product of two sparse matrices is summed, so the gradient that reaches it is dense.",
    fix="Make one factor dense, or call to_dense() on the product before the sum.",
    legitimate="The gradient of the dense product is right.",
    note="The documentation says that the backward pass of a product of two sparse matrices is not supported.",
    link=BugReport("pytorch#96769", "assertion", says="is_sparse()", release="2.0", open_on="2023-03-14"),
)
def backward_of_sum() -> Misuse:
    script = f"""
        left = torch.eye(2).to_sparse().requires_grad_()
        product = torch.sparse.mm(left, torch.eye(2).to_sparse())
        product{wrong("", ".to_dense()")}.sum().backward()
    """
    return Misuse(
        script, argument="mat1 mat2", bound="sparse", actual="left.grad.to_dense().diag().tolist()", expected=[1.0, 1.0]
    )


@case(
    "index/sparse-bmm/backward-of-sparse-factor",
    operation="torch.bmm",
    kind="layout",
    setting="sparse-backward",
    cause="The first factor of a batched product is sparse, and needs a gradient.",
    is_valid=True,
    link=BugReport("pytorch#71678", "refused", says="returned an invalid gradient"),
)
def backward_of_sparse_factor() -> Misuse:
    script = f"""
        left = torch.ones(2, 1, 2){wrong(".to_sparse()", "")}.requires_grad_()
        torch.bmm(left, torch.ones(2, 2, 1)).sum().backward()
    """
    return Misuse(script, actual="left.grad.to_dense().flatten().tolist()", expected=[1.0] * 4)


@case(
    "index/sampled-addmm/backward-of-batch",
    operation="torch.sparse.sampled_addmm",
    kind="rank",
    setting="backward",
    cause="The dense factors are batches, which the forward pass takes, and one needs a gradient.",
    fix="Multiply the matrices of the batch one by one.",
    legitimate="The gradient of each matrix of the batch is right.",
    note="The documentation describes matrices alone, and no batches.",
    link=BugReport(
        "pytorch#105548",
        "message",
        says="crow_indices is supposed to be a vector",
        release="2.0",
        open_on="2023-07-20",
    ),
)
def backward_of_batch() -> Misuse:
    script = f"""
        pattern = torch.eye(3).to_sparse_csr()
        left = torch.ones({wrong("2, ", "")}3, 3, requires_grad=True)
        scores = torch.sparse.sampled_addmm(pattern, left, torch.ones_like(left))
        scores.to_dense().sum().backward()
    """
    return Misuse(script, argument="mat1", actual="left.grad.unique().tolist()", expected=[1.0])


@case(
    "index/sparse-bmm/dense-factor-of-one-column",
    operation="torch.bmm",
    kind="size",
    setting="sparse",
    cause="A batch of sparse matrices is multiplied by single columns, whose size in bytes is no multiple of 16.",
    is_valid=True,
    devices=["cuda"],
    pins=[{}],
    alone=True,
    link=BugReport("pytorch#119076", "refused", says="misaligned address", device="cuda", open_on="2024-02-02"),
)
def dense_factor_of_one_column() -> Misuse:
    script = f"""
        graphs = torch.eye(10).repeat(2, 1, 1).to_sparse()
        features = torch.ones(2, 10, {wrong(1, 100)})
        actual = torch.bmm(graphs, features)
    """
    return Misuse(script, expected="features", tolerance=0)
