"""Arithmetic on sparse tensors and conversions between their layouts, against the dense result."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2

MUL = "torch.mul"


@case(
    "index/sparse-mul/sparse-operand-broadcast",
    operation=MUL,
    kind="size",
    setting="sparse",
    cause="A sparse tensor is multiplied by a dense one, and its own dimension of size 1 has to be broadcast.",
    is_valid=True,
    link=[
        BugReport("pytorch#116633", "wrong-result", release="2.0", open_on="2024-01-02"),
        BugReport("pytorch#158861", "wrong-result", open_on="2025-09-03"),
        BugReport("pytorch#188900", "wrong-result", open_on="2026-07-03"),
    ],
)
def sparse_operand_broadcast(width: SizeFrom2) -> Misuse:
    script = f"""
        column = torch.tensor([[1.0], [2.0]]){wrong("", f".repeat(1, {width})")}.to_sparse()
        row = torch.ones(1, {width})
        product = column * row
    """
    return Misuse(script, actual="product.to_dense().tolist()", expected=[[1.0] * width, [2.0] * width])


@cases(
    "index/{}-is-coalesced",
    [Call("sparse-mm/product", "torch.sparse.mm", "torch.sparse.mm(ones[0], ones[1])")],
    siblings=[Call("sparse-permute/result", "torch.permute", "ones.permute(0, 2, 1)")],
    kind="layout",
    setting="sparse-result",
    cause="A result of COO tensors says that it is coalesced, which means sorted, and its indices are read.",
    is_valid=True,
    link=BugReport("pytorch#90538", "wrong-result"),
)
def result_is_coalesced(call: Call) -> Misuse:
    script = f"""
        ones = torch.ones(2, 2, 2).to_sparse()
        sparse = {call()}{wrong("", ".to_dense().to_sparse()")}
        places = sparse.coalesce().indices().t().tolist()
    """
    return Misuse(script, actual="places", expected="sorted(places)")


@cases(
    "index/{}/operand-is-a-product",
    [Call("sparse-mul", MUL, "to_sparse()")],
    siblings=[Call("sparse-csr-mul", MUL, "to_sparse_csr()", use="csr")],
    kind="layout",
    setting="sparse-product",
    cause="One operand of an elementwise product is the matrix product of two sparse matrices.",
    is_valid=True,
    link=BugReport("pytorch#90516", "wrong-result", from_program=True),
)
def operand_is_a_product(call: Call) -> Misuse:
    script = f"""
        ones = torch.ones(2, 2).{call()}
        factor = torch.tensor([[0.0, 1.0, 1.0], [1.0, 1.0, 1.0]]).{call()}
        product = torch.mm(ones, factor){wrong("", f".to_dense().{call()}")}
        actual = product * torch.ones(2, 3).{call()}
    """
    return Misuse(script, actual="actual.to_dense().tolist()", expected=[[1.0, 2.0, 2.0]] * 2)


@case(
    "index/sparse-mm/gradient-of-two-sparse",
    operation="torch.sparse.mm",
    kind="layout",
    setting="backward",
    cause="Both factors are sparse, and the gradient comes from the values of their product.",
    is_valid=True,
    alone=True,
    note="Newer releases document this backward pass as not supported, though they compute it.",
    link=BugReport("pytorch#102493", "wrong-result", release="2.0"),
)
def gradient_of_two_sparse() -> Misuse:
    """The faulty release reads behind a single 1 in memory; a short stretch of that could hold ones by chance."""
    script = f"""
        left = torch.eye(32).to_sparse().requires_grad_()
        product = torch.sparse.mm(left, torch.eye(32).to_sparse())
        product.{wrong("coalesce().values()", "to_dense()")}.sum().backward()
        is_all_ones = left.grad.to_dense().diag().eq(1).all().item()
    """
    return Misuse(script, actual="is_all_ones", expected="True")


@case(
    "index/to-sparse-csr/from-csc-through-coo",
    operation="torch.Tensor.to_sparse_csr",
    kind="layout",
    cause="A CSC matrix is converted to COO, and then to CSR.",
    is_valid=True,
    link=BugReport("pytorch#95814", "wrong-result"),
)
def from_csc_through_coo(columns: SizeFrom2) -> Misuse:
    script = f"""
        dense = torch.arange(1.0, {2 * columns + 1}).view(2, {columns})
        coo = dense.to_sparse_{wrong("csc", "csr")}().to_sparse_coo()
        actual = coo.to_sparse_csr().to_dense()
    """
    return Misuse(script, actual="actual.tolist()", expected="dense.tolist()")


@cases(
    "index/to-sparse/{}-is-coalesced",
    [Call("csc", "torch.Tensor.to_sparse", "csc()")],
    siblings=[Call("bsr", "torch.Tensor.to_sparse", "bsr((2, 2))", use="bsr")],
    kind="layout",
    cause="A compressed matrix that is not stored row by row is converted to COO, and its indices are read.",
    is_valid=True,
    link=BugReport("pytorch#91010", "wrong-result"),
)
def converted_is_coalesced(call: Call) -> Misuse:
    script = f"""
        compressed = torch.ones(2, 4).to_sparse_{wrong(call(), "csr()")}
        places = compressed.to_sparse().coalesce().indices().t().tolist()
    """
    return Misuse(script, actual="places", expected="sorted(places)")


@cases(
    "index/{}/two-csc-operands",
    [Call("sparse-mul", MUL, "matrix * matrix")],
    siblings=[Call("sparse-add", "torch.add", "matrix + matrix")],
    kind="layout",
    setting="csc",
    cause="Both operands of an elementwise operation are CSC matrices.",
    fix="Convert them with to_sparse_csr().",
    legitimate="Compressed layouts are in beta, so an operation may be missing or give the dense result.",
    link=BugReport("pytorch#91599", "message", says="Expected result Tensor to be of format CSR", open_on="2023-01-02"),
)
def two_csc_operands(call: Call) -> Misuse:
    script = f"""
        matrix = (2 * torch.eye(2)).to_sparse_{wrong("csc", "csr")}()
        actual = {call()}
    """
    return Misuse(
        script,
        argument="input other",
        value="csc",
        bound="csr",
        actual="actual.to_dense().tolist()",
        expected=[[4.0, 0.0], [0.0, 4.0]],
    )


@case(
    "index/sparse-mask/csr-lacks-an-element",
    operation="torch.Tensor.sparse_mask",
    kind="layout",
    setting="csr",
    cause="The tensor that is masked is a CSR matrix, and stores nothing at one of the mask's places.",
    fix="Call to_dense() on it first.",
    legitimate="A result with all the indices of the mask, as a strided tensor gives, is right.",
    note="The documentation describes a strided tensor alone. The result differs only in the zeros that it stores.",
    link=BugReport("pytorch#107381", "accepted", open_on="2023-08-17"),
)
def csr_lacks_an_element() -> Misuse:
    script = f"""
        mask = torch.ones(2, 2).to_sparse_csr()
        matrix = torch.eye(2){wrong(".to_sparse_csr()", "")}
        masked = matrix.sparse_mask(mask)
    """
    return Misuse(
        script,
        argument="self",
        value="csr",
        bound="strided",
        actual="masked.col_indices().tolist()",
        expected=[0, 1, 0, 1],
    )


@case(
    "index/sparse-sum/backward-over-dense-dimension",
    operation="torch.sparse.sum",
    kind="dimension",
    setting="backward",
    cause="A hybrid tensor is summed over a dense dimension alone, and the gradient has every element.",
    is_valid=True,
    link=BugReport("pytorch#99147", "refused", says="The expanded size of the tensor", open_on="2023-04-14"),
)
def backward_over_dense_dimension() -> Misuse:
    script = f"""
        dense = torch.ones(3, 2, 2) * torch.tensor([1.0, 1.0, {wrong(0.0, 1.0)}]).view(3, 1, 1)
        hybrid = dense.to_sparse(1).requires_grad_()
        torch.sparse.sum(hybrid, 2).backward(torch.ones(3, 2).to_sparse(1))
    """
    return Misuse(script, actual="hybrid.grad.to_dense().tolist()", expected="dense.tolist()")
