"""The values and gradients that `embedding_bag` gives for unusual bags."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong

BAG = "torch.nn.functional.embedding_bag"


@case(
    "index/embedding-bag/matrix-with-last-offset",
    operation=BAG,
    kind="option",
    argument="include_last_offset",
    cause="The ids are a matrix, with one bag a row, and include_last_offset is set.",
    is_valid=True,
    link=BugReport("pytorch#167974", "wrong-result"),
)
def matrix_with_last_offset(bags: Literal[2, 3]) -> Misuse:
    script = f"""
        ids = torch.arange({2 * bags}).view({bags}, 2)
        table = torch.ones({2 * bags}, 1)
        pooled = F.embedding_bag(ids, table, mode="sum", include_last_offset={wrong(True, False)})
    """
    return Misuse(script, actual="pooled.tolist()", expected=[[2.0]] * bags)


@cases(
    "index/{}/frequencies-differ",
    [Call("embedding-bag", BAG, 'F.embedding_bag(ids, table, mode="sum", scale_grad_by_freq=True)')],
    siblings=[
        Call("embedding", "torch.nn.functional.embedding", "F.embedding(ids, table, scale_grad_by_freq=True)"),
    ],
    kind="option",
    argument="scale_grad_by_freq",
    setting="backward",
    cause="With scale_grad_by_freq, an id that occurs once sorts after one that occurs twice.",
    is_valid=True,
    link=BugReport("pytorch#190063", "wrong-result", release="2.13"),
)
def frequencies_differ(call: Call) -> Misuse:
    script = f"""
        table = torch.zeros(3, 1, requires_grad=True)
        ids = torch.tensor([[{wrong("0, 0, 2", "0, 2")}]])
        {call()}.sum().backward()
    """
    return Misuse(script, actual="table.grad.flatten().tolist()", expected=[1.0, 0.0, 1.0])


@case(
    "index/embedding-bag/frozen-table-learned-weights",
    operation=BAG,
    kind="option",
    argument="per_sample_weights",
    setting="backward",
    cause="The table is frozen, and per_sample_weights is computed from a tensor that needs a gradient.",
    is_valid=True,
    link=BugReport("pytorch#136457", "assertion", says="isDifferentiableType"),
)
def frozen_table() -> Misuse:
    script = f"""
        table = torch.eye(3).requires_grad_({wrong(False, True)})
        scores = torch.ones(2, 2, requires_grad=True)
        ids = torch.tensor([[0, 1], [1, 2]])
        F.embedding_bag(ids, table, mode="sum", per_sample_weights=2 * scores).sum().backward()
    """
    return Misuse(script, actual="scores.grad.tolist()", expected=[[2.0, 2.0]] * 2)


@case(
    "index/embedding-bag/ids-after-last-offset",
    operation=BAG,
    kind="index",
    side="low",
    argument="offsets",
    cause="With include_last_offset=True, some ids lie after the last offset, and their rows are not zero.",
    fix="End offsets with len(ids).",
    legitimate="Leaving out the ids after the last offset, as a CSR matrix would, is right.",
    note="The documentation calls the last offset both the size of the input and the end of the last bag.",
    alone=True,
    link=[BugReport("pytorch#52851", "accepted", open_on="2021-05-05"), BugReport("pytorch#106374", "accepted")],
)
def ids_after_last_offset() -> Misuse:
    script = f"""
        table = torch.tensor([[1.0], [2.0], [3.0]])
        ids, offsets = torch.arange({wrong(3, 2)}), torch.tensor([0, 2])
        pooled = F.embedding_bag(ids, table, offsets, mode="max", include_last_offset=True)
    """
    return Misuse(script, argument="offsets", value=2, bound=3, actual="pooled.tolist()", expected=[[2.0]])


@case(
    "index/embedding-bag/offsets-fall",
    operation=BAG,
    kind="index",
    side="reversed",
    argument="offsets",
    cause="An offset is smaller than the one before it, though both lie within the ids.",
    fix="Give offsets that never fall.",
    alone=True,
    link=BugReport("pytorch#55549", "accepted", open_on="2022-01-24"),
)
def offsets_fall() -> Misuse:
    script = f"""
        ids, offsets = torch.arange(5), torch.tensor([0, 3, {wrong(2, 4)}])
        F.embedding_bag(ids, torch.eye(5), offsets, mode="max")
    """
    return Misuse(script, argument="offsets", value=2, bound="ordered")


@cases(
    "stride/{}/table-of-leading-columns",
    [Call("embedding-bag", "torch.nn.functional.embedding_bag", 'F.embedding_bag(ids, table, mode="mean")')],
    siblings=[
        Call("embedding-bag-max", "torch.nn.functional.embedding_bag", 'F.embedding_bag(ids, table, mode="max")'),
        Call("embedding", "torch.nn.functional.embedding", "F.embedding(ids[:, 0], table)"),
    ],
    kind="layout",
    side="sliced",
    argument="weight",
    cause="The table is the first columns of a wider one, so there are gaps between its rows.",
    is_valid=True,
    link=BugReport("pytorch#43723", "wrong-result", release="1.6.0"),
)
def table_of_leading_columns(call: Call) -> Misuse:
    script = f"""
        table = torch.arange(6.0).view(2, 3)[:, :2]{wrong("", ".contiguous()")}
        ids = torch.tensor([[0], [1]])
        actual = {call()}
    """
    return Misuse(script, actual="actual.tolist()", expected=[[0.0, 1.0], [3.0, 4.0]])


@case(
    "index/embedding-bag/only-the-last-offset",
    operation=BAG,
    kind="size",
    side="low",
    argument="offsets",
    cause="With include_last_offset, a single offset leaves no bag for the ids.",
    fix="End the offsets with the number of ids.",
    legitimate="With no bags, an empty result is right.",
    alone=True,
    link="https://github.com/pytorch/pytorch/pull/191608",
    note="The documentation calls the last offset both the size of the input and the end of the last bag.",
)
def only_the_last_offset() -> Misuse:
    script = f"""
        weight = torch.ones(1, 1, dtype=torch.float64)
        F.embedding_bag(torch.tensor([0]), weight, torch.tensor({wrong([0], [0, 1])}), include_last_offset=True)
    """
    return Misuse(script, argument="offsets", value=1, bound=2, legitimate_if="result.shape == (0, 1)")
