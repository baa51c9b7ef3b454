"""Copies of a part of a transposed matrix."""

from errmatrix import BugReport, Call, Misuse, cases, wrong


@cases(
    "stride/{}/whole-of-transposed",
    [Call("narrow-copy", "torch.narrow_copy", "torch.narrow_copy(matrix, 1, 0, 3)")],
    siblings=[Call("split-copy", "torch.split_copy", "torch.split_copy(matrix, 3, 1)[0]")],
    kind="layout",
    side="transposed",
    cause="The input is transposed, and the part that is copied is the whole of it.",
    is_valid=True,
    link=BugReport("pytorch#91690", "wrong-result", release="1.13.0"),
)
def whole_of_transposed(call: Call) -> Misuse:
    script = f"""
        matrix = torch.arange(6).view(3, 2).t(){wrong("", ".contiguous()")}
        actual = {call()}
    """
    return Misuse(script, actual="actual.tolist()", expected=[[0, 2, 4], [1, 3, 5]])
