"""Batches, masks and scores whose shape a layer or a loss does not expect."""

from errmatrix import BugReport, Misuse, case, wrong
from errmatrix.strategies import SizeFrom2, rank

CROSS_ENTROPY = "torch.nn.functional.cross_entropy"


@case(
    "stride/nn-transformerencoderlayer/mask-sized-by-batch",
    operation="torch.nn.TransformerEncoderLayer",
    kind="size",
    side="mismatch",
    argument="src_mask",
    cause="In inference with batch_first=True, the mask is sized by the batch and not by the sequence.",
    fix="Give the mask a row and a column for each position in dimension 1.",
    link=BugReport("pytorch#115472", "message", says="is invalid for input of size", release="2.1", from_program=True),
)
def mask_sized_by_batch(length: SizeFrom2) -> Misuse:
    batch = length + 1
    script = f"""
        layer = nn.TransformerEncoderLayer(4, 2, 4, batch_first=True).eval().requires_grad_(False)
        tokens = torch.ones({batch}, {length}, 4)
        mask = torch.zeros({wrong(f"{batch}, {batch}", f"{length}, {length}")}, dtype=torch.bool)
        layer(tokens, src_mask=mask)
    """
    return Misuse(script, argument="src_mask attn_mask mask", value=batch, bound=length)


@case(
    "stride/cross-entropy/scores-not-flattened",
    operation=CROSS_ENTROPY,
    kind="rank",
    side="high",
    argument="input",
    cause="The scores are still feature maps, and there is one label for each image.",
    fix="Pool or flatten the scores to (batch, classes).",
    link=BugReport("pytorch#97094", "message", says="only batches of spatial targets supported", from_program=True),
)
def scores_not_flattened(batch: SizeFrom2, classes: SizeFrom2) -> Misuse:
    script = f"""
        scores = torch.zeros({batch}, {classes}{wrong(", 2, 2", "")})
        target = torch.zeros({batch}, dtype=torch.int64)
        F.cross_entropy(scores, target)
    """
    return Misuse(script, argument="input", value=rank(4, (batch, classes, 2, 2)), bound=rank(2, (batch, classes)))


@case(
    "stride/cross-entropy/scores-without-classes",
    operation=CROSS_ENTROPY,
    kind="rank",
    side="low",
    argument="input",
    cause="There is one score for each sample, and not one for each sample and class.",
    fix="Give scores of the shape (batch, classes), or use binary_cross_entropy_with_logits.",
    link=BugReport("pytorch#5554", "message", says="out of range (expected to be in range of", from_program=True),
)
def scores_without_classes(batch: SizeFrom2) -> Misuse:
    script = f"""
        scores = torch.zeros({batch}{wrong("", ", 2")})
        target = torch.zeros({batch}, dtype=torch.int64)
        F.cross_entropy(scores, target)
    """
    return Misuse(script, argument="input", value=rank(1, (batch,)), bound=rank(2, (batch, 2)))
