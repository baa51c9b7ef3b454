"""Looking up rows of a table: `embedding`, bare and as a layer."""

from typing import Annotated, Literal

from errmatrix import BugReport, Misuse, case, either, wrong
from errmatrix.strategies import (
    FloatType,
    IndexType,
    Negative,
    PastEnd,
    Size,
    bad_index,
    indices,
    magnitudes,
    rank,
    repeated,
    shapes,
    tensor,
)

EMBEDDING = "torch.nn.functional.embedding"
IDS = "input indices ids"


@case(
    "index/embedding/past-end",
    operation=EMBEDDING,
    kind="index",
    side="high",
    cause="An id is not below the number of rows in the embedding table.",
    fix="Keep every id in [0, rows), or make the table as large as the vocabulary.",
    mistake="index",
    link="https://github.com/pytorch/pytorch/issues/93880",
    # On CUDA, more than 16 ids take another kernel, and rows of 16 bytes a third.
    pins=[{"count": 17}, {"count": 17, "width": 4}],
)
def past_end(rows: Size, width: Size, count: Size, how: PastEnd, dtype: FloatType) -> Misuse:
    bad = bad_index(how, rows)
    script = f"""
        table = {tensor((rows, width), dtype)}
        ids = {indices(repeated(wrong(bad, 0), count))}
        F.embedding(ids, table)
    """
    return Misuse(script, argument=IDS, value=bad, bound=rows)


@case(
    "index/embedding-layer/past-end",
    operation="torch.nn.Embedding",
    kind="index",
    side="high",
    cause="A batch of token ids, flattened, holds one that the layer's vocabulary does not have.",
    fix="Set num_embeddings to the highest id plus one, and resize the layer after adding tokens.",
    mistake="index",
    link=BugReport("pytorch#93880", "message", says="index out of range in self", open_on="2023-02-06"),
)
def layer_past_end(rows: Size, width: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, rows)
    script = f"""
        layer = nn.Embedding({rows}, {width})
        batch = torch.tensor([[0], [{wrong(bad, 0)}]])
        layer(batch.view(-1))
    """
    return Misuse(script, argument=IDS, value=bad, bound=rows)


@case(
    "index/embedding/negative",
    operation=EMBEDDING,
    kind="index",
    side="low",
    cause="An id is negative, as a padding value of -1 or -100 is.",
    fix="Replace padding values by a real id before the lookup.",
    mistake="index",
)
def negative(rows: Size, width: Size, how: Negative, index_type: IndexType) -> Misuse:
    bad = bad_index(how, rows, index_type)
    script = f"""
        table = {tensor((rows, width))}
        F.embedding({indices(f"[{wrong(bad, 0)}]", index_type)}, table)
    """
    return Misuse(script, argument=IDS, value=bad, bound=either(rows, "non-negative"))


@case(
    "index/embedding/max-norm-past-end",
    operation=EMBEDDING,
    kind="index",
    side="high",
    argument="input",
    setting="max-norm",
    cause="With max_norm the table is rescaled in place first, at an id that it does not have.",
    fix="Keep every id in [0, rows).",
    mistake="index",
)
def max_norm_past_end(rows: Size, width: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, rows)
    script = f"""
        table = {tensor((rows, width))}
        F.embedding(torch.tensor([{wrong(bad, 0)}]), table, max_norm=1.0)
    """
    return Misuse(script, argument=IDS, value=bad, bound=rows)


@case(
    "index/embedding/index-dtype",
    operation=EMBEDDING,
    kind="dtype",
    cause="The ids are not 64- or 32-bit integers.",
    fix="Convert them with .long().",
    mistake="type",
)
def index_dtype(rows: Size, dtype: Literal["float32", "uint8", "int16", "bool"]) -> Misuse:
    script = f"""
        ids = {tensor((1,), dtype)}
        F.embedding({wrong("ids", "ids.long()")}, {tensor((rows, 1))})
    """
    return Misuse(script, argument=IDS, value=dtype, bound="int64")


@case(
    "index/embedding/padding-idx",
    operation=EMBEDDING,
    kind="index",
    cause="padding_idx is not a row of the table.",
    fix="Keep padding_idx in [-rows, rows).",
    mistake="index",
)
def padding_idx(rows: Size, how: Annotated[str, magnitudes("past-end", "before-start", "far")]) -> Misuse:
    bad = bad_index(how, rows)
    script = f"F.embedding(torch.tensor([0]), {tensor((rows, 1))}, padding_idx={wrong(bad, 0)})"
    return Misuse(script, argument="padding_idx", value=bad, bound=rows)


@case(
    "index/embedding/weight-rank",
    operation=EMBEDDING,
    kind="rank",
    cause="The table does not have two dimensions.",
    fix="Pass a table of shape (rows, width).",
    legitimate="Looking ids up in a vector, as table[ids] does, is right.",
)
def weight_rank(shape: Annotated[tuple[int, ...], shapes(0, 1)]) -> Misuse:
    script = f"""
        table = {tensor(shape)}
        F.embedding(torch.tensor([0]), {wrong("table", "table.view(-1, 1)")})
    """
    return Misuse(
        script,
        argument="weight",
        value=rank(len(shape), shape),
        bound=rank(2),
        legitimate_if="table.dim() > 0 and torch.equal(result, table[[0]])",
    )


@case(
    "index/embedding/empty-table",
    operation=EMBEDDING,
    kind="index",
    side="empty",
    cause="The table has no rows, so no id is valid.",
    fix="Build the vocabulary before the table.",
    mistake="index",
)
def empty_table(width: Size) -> Misuse:
    script = f"F.embedding(torch.tensor([0]), torch.zeros({wrong(0, 1)}, {width}))"
    return Misuse(script, argument=f"weight table {IDS}", bound="non-empty")
