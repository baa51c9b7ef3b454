"""CUDA assertion expressions, and the cases that break them.

`source` names the file in PyTorch's repository that holds the assertion. These come from that source
code and not from a run on a GPU, so the matrix never uses them, and `explain` prefers what a CUDA column recorded.
"""

from collections import defaultdict
from typing import NamedTuple

from errmatrix.results.matrix.matrix import Matrix
from errmatrix.running.runtimes.cuda_output import Assertion


class KnownAssertion(NamedTuple):
    """A CUDA assertion and its cases. `kernel` identifies one with no `expression`; `columns` recorded it."""

    expression: str
    source: str
    cases: tuple[str, ...]
    kernel: str = ""
    columns: frozenset[int] = frozenset()


def _past_end(*slugs: str) -> tuple[str, ...]:
    return tuple(f"index/{slug}/past-end" for slug in slugs)


CUDA = "aten/src/ATen/native/cuda"
LOOKUPS = _past_end("embedding", "embedding-layer", "index-select")
GATHERS = _past_end("gather", "scatter", "scatter-add", "scatter-reduce", "take-along-dim", "one-hot")
SUBSCRIPTS = (*_past_end("getitem-tensor", "setitem-tensor"), "index/index-put/out-of-range")
_LABELS = (
    *_past_end("nll-loss", "cross-entropy"),
    "index/cross-entropy/negative",
    "index/cross-entropy/pixel-past-end",
)

ASSERTIONS = [
    KnownAssertion("srcIndex < srcSelectDimSize", f"{CUDA}/Indexing.cu", (*LOOKUPS, "index/embedding/negative")),
    KnownAssertion("dstIndex < dstAddDimSize", f"{CUDA}/Indexing.cu", _past_end("index-add")),
    KnownAssertion("idx_dim >= 0 && idx_dim < index_size", f"{CUDA}/ScatterGatherKernel.cu", GATHERS + LOOKUPS),
    KnownAssertion(
        "ind >=0 && ind < ind_dim_size",
        f"{CUDA}/IndexKernelUtils.cu",
        LOOKUPS + _past_end("gather", "scatter", "scatter-add", "getitem-tensor"),
    ),
    KnownAssertion("index >= -sizes[i] && index < sizes[i]", f"{CUDA}/IndexKernel.cu", SUBSCRIPTS),
    KnownAssertion("-sizes[i] <= index && index < sizes[i]", f"{CUDA}/IndexKernel.cu", SUBSCRIPTS),
    KnownAssertion("idx < numel && idx >= -numel", f"{CUDA}/IndexKernel.cu", _past_end("take", "put")),
    KnownAssertion("idx >= 0 && idx < self_dim_size", f"{CUDA}/IndexKernel.cu", _past_end("index-copy")),
    KnownAssertion("idx >= -self_dim_size && idx < self_dim_size", f"{CUDA}/IndexKernel.cu", _past_end("index-fill")),
    KnownAssertion("totalElements <= srcSize", f"{CUDA}/IndexKernel.cu", ("index/masked-scatter/source-too-short",)),
    KnownAssertion("t >= 0 && t < n_classes", f"{CUDA}/Loss.cu", _LABELS),
    KnownAssertion("cur_target >= 0 && cur_target < n_classes", f"{CUDA}/Loss.cu", _LABELS),
    KnownAssertion("target_k >= 0 && target_k < dim", f"{CUDA}/MultiMarginLoss.cu", _past_end("multi-margin-loss")),
    KnownAssertion("maxind >= 0 && maxind < outputImageSize", f"{CUDA}/MaxUnpooling.cu", _past_end("max-unpool2d")),
    KnownAssertion("index >= 0 && index < outputImageSize", f"{CUDA}/MaxUnpooling.cu", _past_end("max-unpool3d")),
    KnownAssertion("idx >= -size && idx < size", f"{CUDA}/Indexing.cu", _past_end("sparse-index-select")),
    KnownAssertion("!has_invalid_index", f"{CUDA}/EmbeddingBag.cu", _past_end("embedding-bag")),
    KnownAssertion(
        "end >= begin",
        f"{CUDA}/EmbeddingBag.cu",
        ("index/embedding-bag/offset-past-end", "index/embedding-bag/offset-negative"),
    ),
    KnownAssertion(
        "result_size == cumsum_ptr[size - 1]", f"{CUDA}/Repeat.cu", ("index/repeat-interleave/output-size",)
    ),
    KnownAssertion(
        "cond && message",
        "aten/src/ATen/native/sparse/ValidateCompressedIndicesCommon.h",
        ("index/sparse-csr/checked-column-past-end",),
    ),
    KnownAssertion(
        "", f"{CUDA}/TensorCompare.cu", ("index/index-put-accumulate/out-of-range",), "_assert_async_cuda_kernel"
    ),
    KnownAssertion(
        "indexValue >= 0 && indexValue < src.sizes[dim]", "aten/src/THC/THCTensorScatterGather.cu", _past_end("gather")
    ),
    KnownAssertion(
        "indexValue >= 0 && indexValue < tensor.sizes[dim]",
        "aten/src/THC/THCTensorScatterGather.cu",
        _past_end("scatter", "scatter-add"),
    ),
]


def assertions_in(matrix: Matrix) -> list[KnownAssertion]:
    """Return the assertions that the matrix's CUDA columns recorded, then the rest of `ASSERTIONS`."""
    cases: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    columns: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for row in matrix.rows if matrix.measured_cuda else ():
        for place, variant in enumerate(row.variants):
            if variant.outcome.assertion and (found := Assertion.parse(variant.outcome.assertion)):
                # Releases reword the sentence behind a condition, and move a condition between kernels.
                expression = found.expression.partition(' && "')[0]
                key = expression, "" if expression else found.kernel or ""
                cases[key][row.case] = None
                columns[key].update(column for column, cell in enumerate(row.cells) if cell == place)
    listed = {(each.expression, each.kernel): each.cases for each in ASSERTIONS}

    def commonest_first(key: tuple[str, str]) -> tuple[str, ...]:
        usual = [case for case in listed.get(key, ()) if case in cases[key]]
        written = [case for case in cases[key] if matrix.cases[case].tier == "written"]
        return tuple(dict.fromkeys([*usual, *written, *cases[key]]))

    recorded = [KnownAssertion(key[0], "", commonest_first(key), key[1], frozenset(columns[key])) for key in cases]
    return [*recorded, *(each for each in ASSERTIONS if (each.expression, each.kernel) not in cases)]
