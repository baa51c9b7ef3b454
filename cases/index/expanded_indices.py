"""Indices that were expanded, for which kernels have fast paths."""

from errmatrix import BugReport, Misuse, case, wrong


@case(
    "index/gather/expanded-index-in-a-batch",
    operation="torch.gather",
    kind="layout",
    side="expanded",
    argument="index",
    cause="One row of 16 bytes is gathered from each matrix of a batch, by an index that was expanded over the row.",
    is_valid=True,
    devices=["cuda"],
    pins=[{}],
    link=BugReport("pytorch#151978", "wrong-result", device="cuda"),
)
def expanded_index_in_a_batch() -> Misuse:
    script = f"""
        x = torch.arange(24, dtype=torch.float64).view(3, 4, 2)
        index = torch.zeros(3, 1, 1, dtype=torch.int64).expand(3, 1, 2){wrong("", ".contiguous()")}
        actual = x.gather(1, index)
    """
    return Misuse(script, expected="x[:, :1]", tolerance=0)
