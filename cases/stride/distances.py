"""Distances and similarities between vectors."""

from errmatrix import BugReport, Misuse, case, wrong
from errmatrix.strategies import SizeFrom2


@case(
    "stride/cosine-similarity/broadcast-along-dim",
    operation="torch.nn.functional.cosine_similarity",
    kind="size",
    cause="One input has size 1 along dim, and is broadcast there.",
    is_valid=True,
    link=BugReport("pytorch#55273", "wrong-result"),
)
def broadcast_along_dim(features: SizeFrom2) -> Misuse:
    script = f"""
        vectors = torch.ones(2, {features})
        similarity = F.cosine_similarity(vectors, torch.ones(2, {wrong(1, features)}))
    """
    return Misuse(script, actual="similarity", expected="torch.ones(2)", tolerance=1e-5)


@case(
    "stride/cdist/backward-of-two-batch-dimensions",
    operation="torch.cdist",
    kind="rank",
    setting="backward",
    cause="The gradient is taken of distances between points in two batch dimensions and points in none.",
    is_valid=True,
    link=BugReport("pytorch#55370", "refused", says="returned an invalid gradient", release="1.8"),
)
def two_batch_dimensions(batch: SizeFrom2) -> Misuse:
    script = f"""
        points = torch.ones({wrong(f"2, {batch}", 2 * batch)}, 3, 1, requires_grad=True)
        torch.cdist(points, torch.zeros(1, 1)).sum().backward()
    """
    return Misuse(script, actual="points.grad", expected="torch.ones_like(points)", tolerance=1e-6)
