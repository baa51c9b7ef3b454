"""`embedding_bag`, whose modes and dtypes take different kernels."""

from typing import Annotated, Literal

from errmatrix import BugReport, Misuse, case, either, require, wrong
from errmatrix.strategies import FAR, FloatType, Negative, PastEnd, Size, bad_index, magnitudes, rank, tensor

BAG = "torch.nn.functional.embedding_bag"
BagMode = Literal["mean", "sum", "max"]


def bag(mode: str, *arguments: str) -> str:
    return f"F.embedding_bag({', '.join(arguments)}" + (")" if mode == "mean" else f', mode="{mode}")')


def lookup(rows: int, bad: int, mode: str, dtype: str) -> str:
    return f"""
        table = {tensor((rows, 1), dtype)}
        {bag(mode, f"torch.tensor([[{wrong(bad, 0)}]])", "table")}
    """


@case(
    "index/embedding-bag/past-end",
    operation=BAG,
    kind="index",
    side="high",
    cause="An id in a bag is not below the number of rows in the table.",
    fix="Keep every id in [0, rows).",
    mistake="index",
    link=BugReport("pytorch#99221", "message", says="is out of bounds: ", release="2.0.0"),
)
def past_end(rows: Size, how: PastEnd, mode: BagMode, dtype: FloatType) -> Misuse:
    bad = bad_index(how, rows)
    return Misuse(lookup(rows, bad, mode, dtype), argument="input indices", value=bad, bound=rows)


@case(
    "index/embedding-bag/negative",
    operation=BAG,
    kind="index",
    side="low",
    cause="An id in a bag is negative.",
    fix="Use padding_idx for padding, with an id in [0, rows).",
    mistake="index",
)
def negative(rows: Size, how: Negative, mode: BagMode, dtype: FloatType) -> Misuse:
    bad = bad_index(how, rows)
    return Misuse(
        lookup(rows, bad, mode, dtype), argument="input indices", value=bad, bound=either(rows, "non-negative")
    )


def with_offsets(count: int, offsets: str, mode: str, dtype: str, *more: str) -> str:
    return f"""
        ids = {tensor((count,), "int64")}
        offsets = {offsets}
        {bag(mode, "ids", tensor((1, 1), dtype), "offsets", *more)}
    """


@case(
    "index/embedding-bag/no-offsets",
    operation=BAG,
    kind="index",
    side="empty",
    argument="offsets",
    cause="There are ids but no offsets, so the ids belong to no bag.",
    fix="Start offsets with 0.",
    link="https://github.com/pytorch/pytorch/pull/187104",
    legitimate="offsets of length B give B bags, so no offsets may give an empty result.",
    pins=[{"dtype": "float64", "mode": "sum", "count": 3}],
)
def no_offsets(count: Size, mode: BagMode, dtype: FloatType) -> Misuse:
    script = with_offsets(count, f"torch.zeros({wrong(0, 1)}, dtype=torch.int64)", mode, dtype)
    return Misuse(script, argument="offsets", bound="non-empty", legitimate_if="result.shape == (0, 1)")


@case(
    "index/embedding-bag/first-offset",
    operation=BAG,
    kind="index",
    cause="The first offset is not 0.",
    fix="Start offsets with 0.",
)
def first_offset(first: Size, extra: Size, mode: BagMode) -> Misuse:
    script = with_offsets(first + extra, f"torch.tensor([{wrong(first, 0)}])", mode, "float32")
    return Misuse(script, argument="offsets", value=first, bound=either(0, "zero"))


@case(
    "index/embedding-bag/offset-past-end",
    operation=BAG,
    kind="index",
    side="high",
    argument="offsets",
    cause="An offset lies past the end of the ids.",
    fix="Keep every offset at or below the number of ids.",
    mistake="index",
)
def offset_past_end(
    count: Size, how: PastEnd, place: Literal["last", "middle"], mode: BagMode, dtype: FloatType
) -> Misuse:
    bad = bad_index(how, count + 1)
    # The sum kernel reads stray memory for a near offset in the middle, and what it then says is chance.
    require(place == "last" or mode != "sum" or bad >= FAR)
    offsets = f"torch.tensor([0, {wrong(bad, count)}{f', {count}' if place == 'middle' else ''}])"
    return Misuse(with_offsets(count, offsets, mode, dtype), argument="offsets", value=bad, bound=count)


@case(
    "index/embedding-bag/offset-negative",
    operation=BAG,
    kind="index",
    cause="An offset is negative, so the offsets fall.",
    fix="Give offsets that start at 0 and never fall.",
    mistake="index",
)
def offset_negative(
    count: Size, how: Annotated[str, magnitudes("far-negative", "min")], mode: BagMode, dtype: FloatType
) -> Misuse:
    """A near offset reads an id from stray memory, and whether that raises is chance."""
    bad = bad_index(how, count)
    script = with_offsets(count, f"torch.tensor([0, {wrong(bad, 0)}])", mode, dtype)
    return Misuse(script, argument="offsets", value=bad, bound=either("non-negative", "ordered"))


@case(
    "index/embedding-bag/offsets-rank",
    operation=BAG,
    kind="rank",
    cause="offsets has two dimensions.",
    fix="Flatten offsets.",
)
def offsets_rank(count: Size) -> Misuse:
    script = with_offsets(count, f"torch.tensor({wrong('[[0]]', '[0]')})", "mean", "float32")
    return Misuse(script, argument="offsets", value=rank(2, (1, 1)), bound=rank(1))


@case(
    "index/embedding-bag/weights-length",
    operation=BAG,
    kind="size",
    cause="per_sample_weights does not have one weight for each id.",
    fix="Give per_sample_weights the shape of the ids.",
)
def weights_length(count: Size, extra: Size) -> Misuse:
    weights = f"per_sample_weights=torch.ones({wrong(count + extra, count)})"
    script = with_offsets(count, "torch.tensor([0])", "sum", "float32", weights)
    return Misuse(script, argument="per_sample_weights", value=count + extra, bound=count)


@case(
    "index/embedding-bag/padding-idx",
    operation=BAG,
    kind="index",
    cause="padding_idx is not a row of the table.",
    fix="Keep padding_idx in [-rows, rows).",
    mistake="index",
)
def padding_idx(rows: Size, how: Annotated[str, magnitudes("past-end", "before-start")], mode: BagMode) -> Misuse:
    bad = bad_index(how, rows)
    script = bag(mode, "torch.tensor([[0]])", tensor((rows, 1)), f"padding_idx={wrong(bad, 0)}")
    return Misuse(script, argument="padding_idx", value=bad, bound=rows)


@case(
    "index/embedding-bag/last-offset-missing",
    operation=BAG,
    kind="index",
    cause="With include_last_offset=True, the offsets stop short of the number of ids.",
    fix="End offsets with len(ids).",
    legitimate="Leaving out the ids after the last offset, as a CSR matrix would, is right.",
)
def last_offset_missing(last: Size, extra: Size, mode: BagMode, dtype: FloatType) -> Misuse:
    offsets = f"torch.tensor([0, {wrong(last, last + extra)}])"
    script = with_offsets(last + extra, offsets, mode, dtype, "include_last_offset=True")
    return Misuse(script, argument="offsets", value=last, bound=last + extra, legitimate_if="result.tolist() == [[0]]")


@case(
    "index/embedding-bag/empty-table",
    operation=BAG,
    kind="index",
    side="empty",
    cause="The table has no rows, so no id is valid.",
    fix="Build the vocabulary before the table.",
    mistake="index",
)
def empty_table(mode: BagMode, dtype: FloatType) -> Misuse:
    table = tensor((wrong(0, 1), 1), dtype)
    return Misuse(bag(mode, "torch.tensor([[0]])", table), argument="weight input", bound="non-empty")


@case(
    "index/embedding-bag/offsets-without-ids",
    operation=BAG,
    kind="index",
    cause="There are no ids, and an offset in the middle says that there are.",
    fix="Give offsets that never fall, and never exceed the number of ids.",
    mistake="index",
    link="https://github.com/pytorch/pytorch/issues/175368",
)
def offsets_without_ids(bad: Size, mode: BagMode, dtype: FloatType) -> Misuse:
    script = with_offsets(0, f"torch.tensor([0, {wrong(bad, 0)}, 0])", mode, dtype)
    return Misuse(script, argument="offsets", value=bad, bound=either("empty", "ordered"))


@case(
    "index/embedding-bag/no-bags",
    operation=BAG,
    kind="size",
    cause="There are no ids and no offsets.",
    is_valid=True,
    legitimate="No offsets give no bags.",
)
def no_bags() -> Misuse:
    script = f"""
        nothing = torch.zeros({wrong(0, 1)}, dtype=torch.int64)
        F.embedding_bag(nothing, torch.zeros(1, 1), nothing, mode="sum")
    """
    return Misuse(script, argument="offsets", value="empty", legitimate_if="result.shape == (0, 1)")
