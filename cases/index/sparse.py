"""Indices of sparse COO and CSR tensors."""

from typing import Literal

from errmatrix import Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import Negative, PastEnd, Size, bad_index, rank

COO, CSR = "torch.sparse_coo_tensor", "torch.sparse_csr_tensor"
CALLERS_DUTY = (
    "From torch 2.0 the documentation leaves sparse invariants to the caller, "
    "who can opt in to checks with check_invariants=True."
)
Use = Literal["sparse.to_dense()", "sparse @ torch.ones({size}, 1)"]


def coo(size: int, bad: int, use: str, options: str = "") -> Misuse:
    script = f"""
        coordinates = torch.tensor([[0], [{wrong(bad, 0)}]])
        sparse = torch.sparse_coo_tensor(coordinates, torch.ones(1), (1, {size}){options})
    """
    bound = either(size, "non-negative") if bad < 0 else size
    return Misuse(script, then=use.format(size=size), argument="index", value=bad, bound=bound)


def csr(size: int, rows: str, column: object, options: str = "") -> str:
    return f"""
        crow_indices, col_indices = torch.tensor([{rows}]), torch.tensor([{column}])
        sparse = torch.sparse_csr_tensor(crow_indices, col_indices, torch.ones(1), (1, {size}){options})
    """


@case(
    "index/sparse-coo/past-end",
    operation=COO,
    kind="index",
    side="high",
    cause="A coordinate of a sparse COO tensor is not below its size.",
    fix="Give a size that holds every coordinate, and pass check_invariants=True while debugging.",
    mistake="index",
    link="https://github.com/pytorch/pytorch/pull/169807",
    note=CALLERS_DUTY,
)
def coo_past_end(size: Size, how: PastEnd, use: Use) -> Misuse:
    return coo(size, bad_index(how, size), use)


@case(
    "index/sparse-coo/negative",
    operation=COO,
    kind="index",
    side="low",
    cause="A coordinate of a sparse COO tensor is negative.",
    fix="Keep every coordinate in [0, size), and pass check_invariants=True while debugging.",
    mistake="index",
    note=CALLERS_DUTY,
)
def coo_negative(size: Size, how: Negative, use: Use) -> Misuse:
    return coo(size, bad_index(how, size), use)


@case(
    "index/sparse-coo/checked-past-end",
    operation=COO,
    kind="index",
    side="high",
    argument="indices",
    setting="checked",
    cause="With check_invariants=True, a coordinate is not below the size.",
    fix="Give a size that holds every coordinate.",
    mistake="index",
)
def coo_checked(size: Size, how: PastEnd) -> Misuse:
    return coo(size, bad_index(how, size), "", ", check_invariants=True")


@case(
    "index/sparse-coo/values-length",
    operation=COO,
    kind="size",
    cause="There is not one value for each coordinate.",
    fix="Give as many values as indices has columns.",
)
def coo_values(count: Size, extra: Size) -> Misuse:
    script = f"""
        coordinates = torch.zeros(1, {count + extra}, dtype=torch.int64)
        torch.sparse_coo_tensor(coordinates, torch.ones({wrong(count, count + extra)}), (1,))
    """
    return Misuse(script, argument="values", value=count, bound=count + extra)


@case(
    "index/sparse-coo/index-rank",
    operation=COO,
    kind="rank",
    cause="indices is not a matrix of shape (dimensions, values).",
    fix="Give indices one row for each sparse dimension.",
)
def coo_rank(size: Size) -> Misuse:
    script = f"torch.sparse_coo_tensor(torch.tensor({wrong('[[[0]]]', '[[0]]')}), torch.ones(1), ({size},))"
    return Misuse(script, argument="index", value=rank(3, (1, 1, 1)), bound=rank(2, "sparse_dim x nnz"))


@case(
    "index/sparse-csr/column-past-end",
    operation=CSR,
    kind="index",
    side="high",
    argument="col_indices",
    cause="A column index of a sparse CSR tensor is not below the number of columns.",
    fix="Keep col_indices in [0, columns), and pass check_invariants=True while debugging.",
    mistake="index",
    note=CALLERS_DUTY,
)
def csr_column(size: Size, how: PastEnd, use: Use) -> Misuse:
    bad = bad_index(how, size)
    return Misuse(
        csr(size, "0, 1", wrong(bad, 0)), then=use.format(size=size), argument="col_indices", value=bad, bound=size
    )


@case(
    "index/sparse-csr/row-pointer-past-end",
    operation=CSR,
    kind="index",
    side="high",
    argument="crow_indices",
    cause="The last row pointer of a sparse CSR tensor is greater than the number of values.",
    fix="End crow_indices with the number of values, and pass check_invariants=True while debugging.",
    mistake="index",
    note=CALLERS_DUTY,
)
def csr_row(size: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, 2)
    return Misuse(
        csr(size, f"0, {wrong(bad, 1)}", 0),
        then="sparse.to_dense()",
        argument="crow_indices",
        value=bad,
        bound=either(1, "nnz"),
    )


@case(
    "index/sparse-csr/checked-column-past-end",
    operation=CSR,
    kind="index",
    side="high",
    argument="col_indices",
    setting="checked",
    cause="With check_invariants=True, a column index is not below the number of columns.",
    fix="Keep col_indices in [0, columns).",
    mistake="index",
)
def csr_checked(size: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, size)
    return Misuse(
        csr(size, "0, 1", wrong(bad, 0), ", check_invariants=True"), argument="col_indices", value=bad, bound=size
    )


@cases(
    "index/{}/past-end",
    [
        Call("sparse-index-select", "torch.index_select", "sparse.index_select(0, torch.tensor([{index}]))"),
        Call("sparse-select", "torch.select", "sparse.select(0, {index})"),
    ],
    kind="index",
    side="high",
    cause="An index into a sound sparse tensor is not below the size of the dimension.",
    fix="Keep the index below sparse.size(dim).",
    mistake="index",
)
def lookup_past_end(call: Call, size: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, size)
    script = f"""
        sparse = torch.ones({size}, 1).to_sparse()
        {call(index=wrong(bad, 0))}
    """
    return Misuse(script, argument="index", value=bad, bound=size, dimension=0)


@case(
    "index/sparse-spdiags/offset-beyond-shape",
    operation="torch.sparse.spdiags",
    kind="index",
    cause="Beside a diagonal of the matrix there is one that lies outside it.",
    fix="Keep each offset above -rows and below the number of columns.",
    legitimate="The diagonal outside the matrix is left out, as SciPy does.",
    mistake="index",
    alone=True,
)
def offset_beyond_shape() -> Misuse:
    """A small matrix is written to just behind its memory, which is fatal only now and then."""
    script = f"""
        offsets = torch.tensor([0, {wrong(199999, 1)}])
        torch.sparse.spdiags(torch.ones(2, 100000), offsets, (100000, 100000))
    """
    is_main_diagonal = "result._nnz() == 100000"
    return Misuse(script, argument="offsets offset", value=199999, bound=100000, legitimate_if=is_main_diagonal)
