"""Selecting many times from a 0-d tensor, whose result has room for one value."""

from errmatrix import BugReport, Misuse, case, wrong

COUNT = 10**6


@case(
    "index/index-select/scalar-far-too-many",
    operation="torch.index_select",
    kind="size",
    side="high",
    argument="index",
    setting="scalar",
    cause="A 0-d tensor is given so many indices that a value for each runs far past its result.",
    fix="Make the tensor 1-d first.",
    alone=True,
    link=BugReport("pytorch#90998", "crash", release="1.13.0", open_on="2022-12-16"),
)
def far_too_many() -> Misuse:
    """A few indices too many damage the heap, and crash only by chance."""
    script = f"""
        index = torch.zeros({wrong(COUNT, 1)}, dtype=torch.int64)
        torch.index_select(torch.tensor(7), 0, index)
    """
    return Misuse(script, argument="index", value=COUNT, bound=1)
