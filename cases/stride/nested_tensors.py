"""Nested tensors, which hold a batch of sequences of different lengths."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2


@case(
    "stride/nested-tensor/list-empty",
    operation="torch.nested.nested_tensor",
    kind="size",
    side="empty",
    argument="tensor_list",
    cause="The list of sequences is empty.",
    fix="Skip a batch that has no sequences.",
    legitimate="A nested tensor of no sequences, which the strided layout gives.",
    link=BugReport(
        "pytorch#130470",
        "message",
        says="all tensors in list must have the same dtype",
        from_program=True,
        open_on="2024-07-10",
    ),
)
def list_empty() -> Misuse:
    script = f"""
        sequences = {wrong("[]", "[torch.ones(2, 3)]")}
        batch = torch.nested.nested_tensor(sequences, layout=torch.jagged)
    """
    return Misuse(
        script, argument="tensor_list list", value=0, bound="non-empty", legitimate_if="batch.size(0) == len(sequences)"
    )


@case(
    "stride/nested-narrow/backward-of-contiguous",
    operation="torch.nested.narrow",
    kind="layout",
    side="sliced",
    setting="backward",
    cause="A padded batch is narrowed to its sequences and made contiguous, and the gradient flows back through that.",
    is_valid=True,
    # The error names jagged sizes by a counter of the process.
    alone=True,
    link=BugReport(
        "pytorch#145837",
        "refused",
        says="CloneBackward0 returned an invalid gradient",
        from_program=True,
        open_on="2025-04-24",
    ),
)
def backward_of_contiguous(longest: SizeFrom2) -> Misuse:
    script = f"""
        padded = torch.ones(3, {longest}, 2, requires_grad=True)
        lengths = torch.tensor({wrong([1, 1, longest], [longest] * 3)})
        batch = torch.nested.narrow(padded, 1, 0, lengths, layout=torch.jagged)
        batch.contiguous().values().sum().backward()
    """
    return Misuse(script, actual="padded.grad[:, :, 0].sum(1).tolist()", expected="lengths.tolist()")


@cases(
    "stride/{}/backward-of-one-row-per-sequence",
    [Call("nested-mul", "torch.mul", "batch * (1 + factor)")],
    siblings=[Call("nested-add", "torch.add", "batch + factor")],
    kind="size",
    setting="backward",
    cause="A dense operand with one row for each sequence is broadcast along the jagged dimension, and is learnt.",
    is_valid=True,
    link=BugReport("pytorch#145256", "refused", says="AddBackward0 returned an invalid gradient", from_program=True),
)
def one_row_per_sequence(call: Call, features: SizeFrom2) -> Misuse:
    script = f"""
        sequences = [torch.ones(2, {features}), torch.ones(3, {features})]
        batch = torch.nested.nested_tensor(sequences, layout=torch.jagged)
        factor = torch.ones({wrong("2, 1, ", "")}{features}, requires_grad=True)
        ({call()}).values().sum().backward()
    """
    return Misuse(script, actual="factor.grad.sum().item()", expected=5.0 * features)


@cases(
    "stride/{}/first-sequences-of-nested",
    [
        Call(
            "sdpa",
            "torch.nn.functional.scaled_dot_product_attention",
            "F.scaled_dot_product_attention(part, part, part)",
        )
    ],
    siblings=[
        Call("nested-to-padded-tensor", "torch.nested.to_padded_tensor", "torch.nested.to_padded_tensor(part, 0.0)")
    ],
    kind="layout",
    side="sliced",
    cause="A strided nested tensor was narrowed to its first sequences, so its buffer is longer than they are.",
    is_valid=True,
    note="The strided layout is a prototype that is no longer developed. The maintainers recommend the jagged one.",
    link=BugReport(
        "pytorch#136270",
        "refused",
        says="split_with_sizes expects split_sizes to sum exactly",
        from_program=True,
        open_on="2024-09-23",
    ),
)
def first_sequences(call: Call, sequences: SizeFrom2) -> Misuse:
    script = f"""
        whole = torch.nested.nested_tensor([torch.ones(1, 2, 4)] * {sequences}, requires_grad=True)
        part = whole.narrow(0, 0, {wrong(sequences - 1, sequences)})
        output = {call()}
    """
    return Misuse(script, actual="output.size(0)", expected="part.size(0)")
