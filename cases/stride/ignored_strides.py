"""Valid views that a kernel reads or writes as if they were contiguous. Each script prints the right result too."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong

SHOW = 'print(actual.tolist(), "should be", expected.tolist())'
IS_RIGHT = "actual.shape == expected.shape and actual.allclose(expected, atol=1e-4)"
RIGHT_RESULT = "The result is that of a contiguous copy."


def compared(script: str, argument: str) -> Misuse:
    return Misuse(script, then=SHOW, argument=argument, bound="contiguous", legitimate_if=IS_RIGHT)


@cases(
    "stride/{}/reduced-dimension-expanded",
    [Call(name, f"torch.{name}", f"x.{name}(1).values") for name in ("median", "nanmedian")],
    kind="layout",
    cause="The dimension that is reduced was expanded, and its stride of 0 is ignored.",
    fix="Call contiguous() on the input.",
    mistake="state",
    legitimate=RIGHT_RESULT,
)
def median_of_expanded(call: Call) -> Misuse:
    script = f"""
        expected = torch.tensor([1.0, 2.0, 3.0])
        x = expected[:, None].expand(3, 3){wrong("", ".contiguous()")}
        actual = {call()}
    """
    return compared(script, "input")


@case(
    "stride/ctc-loss/concatenated-targets-stepped",
    operation="torch.nn.functional.ctc_loss",
    kind="layout",
    cause="The concatenated targets are a view with a step, and later samples get the wrong labels.",
    fix="Call contiguous() on the targets.",
    mistake="state",
    legitimate=RIGHT_RESULT,
)
def stepped_targets() -> Misuse:
    script = f"""
        scores = torch.arange(16.0).view(2, 2, 4).log_softmax(2)
        expected = F.ctc_loss(scores, torch.tensor([1, 2]), (2, 2), (1, 1))
        targets = torch.tensor([1, 3, 2, 3])[::2]{wrong("", ".contiguous()")}
        actual = F.ctc_loss(scores, targets, (2, 2), (1, 1))
    """
    return compared(script, "targets")


@case(
    "stride/scaled-dot-product-attention/query-windows",
    operation="torch.nn.functional.scaled_dot_product_attention",
    kind="layout",
    cause="The query is made of overlapping windows, which the CPU's kernel does not expect.",
    fix="Call contiguous() on the query.",
    mistake="state",
    legitimate=RIGHT_RESULT,
    pins=[{"has_heads": True}],
)
def query_of_windows(has_heads: bool) -> Misuse:
    """With a dimension for the heads, as most models have it, older releases take another kernel."""
    script = f"""
        key = torch.arange(12.0).view({"1, " * has_heads}1, 3, 4)
        query = torch.arange(6.0).unfold(0, 4, 1)[{"None, " * has_heads}None]{wrong("", ".contiguous()")}
        expected = F.scaled_dot_product_attention(query.contiguous(), key, key)
        actual = F.scaled_dot_product_attention(query, key, key)
    """
    return compared(script, "query")


@cases(
    "stride/{}/input-windows",
    [
        Call("select-scatter", "torch.select_scatter", "{x}.select_scatter(torch.zeros(3), 0, 1)"),
        Call("slice-scatter", "torch.slice_scatter", "{x}.slice_scatter(torch.zeros(1, 3), 0, 1, 2)"),
        Call("diagonal-scatter", "torch.diagonal_scatter", "{x}.diagonal_scatter(torch.zeros(3))"),
    ],
    kind="layout",
    cause="The input is made of overlapping windows, and so is the copy that is written to.",
    fix="Call contiguous() on the input.",
    mistake="state",
    legitimate=RIGHT_RESULT,
)
def scatter_into_windows(call: Call) -> Misuse:
    script = f"""
        x = torch.arange(1.0, 6).unfold(0, 3, 1){wrong("", ".contiguous()")}
        expected = {call(x="x.contiguous()")}
        actual = {call(x="x")}
    """
    return compared(script, "input")


@cases(
    "stride/{}/out-batches-permuted",
    [Call(name, f"torch.{name}", name) for name in ("tril", "triu")],
    kind="layout",
    cause="out= is a permuted view, and its matrices are written to the wrong places.",
    fix="Give a contiguous out=, or copy the result into it.",
    mistake="state",
    legitimate=RIGHT_RESULT,
)
def permuted_out(call: Call) -> Misuse:
    script = f"""
        x = torch.arange(1.0, 17).view(2, 2, 2, 2)
        expected = torch.{call()}(x)
        out = torch.zeros(2, 2, 2, 2){wrong(".transpose(0, 3)", "")}
        actual = torch.{call()}(x, out=out)
    """
    return compared(script, "out")


@cases(
    "stride/{}/out-every-other-column",
    [Call("narrow-copy", "torch.narrow_copy", "torch.narrow_copy(x, 0, 0, 2, out=out)")],
    siblings=[
        Call("slice-copy", "torch.slice_copy", "torch.slice_copy(x, 0, 0, 2, out=out)"),
        Call("select-copy", "torch.select_copy", "torch.select_copy(x[None, :2], 0, 0, out=out)"),
    ],
    kind="layout",
    side="sliced",
    argument="out",
    setting="columns",
    cause="out= has the right shape, and is every other column of a wider matrix.",
    is_valid=True,
    link=BugReport("pytorch#84577", "wrong-result"),
)
def out_every_other_column(call: Call) -> Misuse:
    script = f"""
        x = torch.arange(1, 7).view(3, 2)
        out = torch.zeros(2, 4, dtype=torch.int64)[:, ::2]{wrong("", ".contiguous()")}
        {call()}
    """
    return Misuse(script, actual="out.tolist()", expected=[[1, 2], [3, 4]])
