"""The cross product, which looks for its dimension when none is given."""

from errmatrix import BugReport, Misuse, case, wrong


@case(
    "stride/cross/batch-of-three-without-dim",
    operation="torch.cross",
    kind="dimension",
    argument="dim",
    setting="omitted",
    cause="dim is left out for a batch of exactly three vectors, so the product is taken across the batch.",
    fix="Pass dim=-1, or use torch.linalg.cross.",
    legitimate="The product of each pair of vectors, as for a batch of any other size.",
    note="The documentation says that the first dimension of size 3 is taken, and has since deprecated that default.",
    link=BugReport("pytorch#39310", "accepted", from_program=True, open_on="2020-07-21"),
)
def batch_of_three() -> Misuse:
    script = f"""
        right = torch.tensor([[1.0, 0, 0]] * 3)
        up = torch.tensor([[0, 1.0, 0]] * 3)
        normals = torch.cross(right, up{wrong("", ", dim=-1")})
    """
    return Misuse(script, argument="dim", actual="normals[0].tolist()", expected=[0.0, 0.0, 1.0])
