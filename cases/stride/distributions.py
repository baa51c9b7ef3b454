"""Sampling, and the batch and event shapes of distributions. No case depends on which value is drawn."""

from errmatrix import BugReport, Misuse, case, wrong
from errmatrix.strategies import Size, SizeFrom2

PACKAGE = "torch.distributions"
IMPORT = "import torch.distributions as D"


@case(
    "stride/multinomial/more-samples-than-weights",
    operation="torch.multinomial",
    kind="size",
    side="high",
    argument="num_samples",
    setting="zero weights",
    cause="More samples are drawn without replacement than there are weights above zero.",
    fix="Keep num_samples at or below the number of weights above zero, or draw with replacement.",
    note="The documentation sets this limit. The check went when a faster algorithm came, so categories of weight 0 "
    "are drawn.",
    link=[
        BugReport("pytorch#50034", "accepted", open_on="2021-01-04"),
        BugReport("pytorch#125388", "accepted", release="2.2", from_program=True, open_on="2024-05-03"),
    ],
)
def more_samples_than_weights(possible: Size, extra: Size) -> Misuse:
    script = f"""
        weights = torch.cat([torch.ones({possible}), torch.zeros({extra})])
        torch.multinomial(weights, {wrong(possible + extra, possible)})
    """
    return Misuse(script, argument="num_samples", value=possible + extra, bound=possible)


@case(
    "stride/categorical/batch-empty",
    operation=f"{PACKAGE}.Categorical",
    kind="size",
    side="empty",
    cause="The batch of logits is empty.",
    is_valid=True,
    pins=[{}],
    link=BugReport("pytorch#27983", "refused", says="prob_dist must be 1 or 2 dim", release="1.2", device="cuda"),
)
def categorical_empty(classes: SizeFrom2) -> Misuse:
    script = f"""
        logits = torch.zeros({wrong(0, 1)}, {classes})
        drawn = torch.distributions.Categorical(logits=logits).sample()
    """
    return Misuse(script, actual="drawn.shape", expected="logits.shape[:1]")


@case(
    "stride/kl-divergence/transformed-vectors",
    operation=f"{PACKAGE}.kl_divergence",
    kind="rank",
    cause="A batch of transformed distributions over vectors is compared, which gives one divergence for each.",
    is_valid=True,
    link=[
        BugReport("pytorch#34859", "wrong-result", release="1.4"),
        BugReport("pytorch#29698", "wrong-result", from_program=True),
    ],
)
def transformed_vectors(batch: SizeFrom2) -> Misuse:
    script = f"""
        {IMPORT}
        base = D.Independent(D.Normal(torch.zeros({batch}, 3), 1.0), 1)
        scaled = {wrong("D.TransformedDistribution(base, D.AffineTransform(0.0, 2.0))", "base")}
        divergence = D.kl_divergence(scaled, scaled)
    """
    return Misuse(script, actual="list(divergence.shape)", expected=[batch])


@case(
    "stride/transformed-distribution/event-shrinks",
    operation=f"{PACKAGE}.TransformedDistribution",
    kind="size",
    cause="The transform gives vectors with one element fewer than those of the base distribution.",
    is_valid=True,
    link=BugReport("pytorch#21596", "wrong-result", release="1.1"),
)
def event_shrinks(size: SizeFrom2) -> Misuse:
    script = f"""
        {IMPORT}
        transform = D.{wrong("StickBreakingTransform", "ExpTransform")}().inv
        free = D.TransformedDistribution(D.Dirichlet(torch.ones({size})), transform)
    """
    return Misuse(script, actual="free.event_shape", expected="free.sample().shape")


@case(
    "stride/independent/jacobian-of-support",
    operation=f"{PACKAGE}.Independent",
    kind="rank",
    cause="A batch dimension is made an event dimension, so that the support's bijection has one determinant a vector.",
    is_valid=True,
    link=BugReport("pytorch#50496", "wrong-result"),
)
def jacobian_of_support(size: SizeFrom2) -> Misuse:
    script = f"""
        {IMPORT}
        waits = D.Independent(D.Exponential(torch.ones({size})), {wrong(1, 0)})
        bijection = D.biject_to(waits.support)
        x = torch.zeros(3, {size})
        jacobian = bijection.log_abs_det_jacobian(x, bijection(x))
    """
    return Misuse(script, actual="jacobian.shape", expected="waits.log_prob(bijection(x)).shape")


@case(
    "stride/cat-transform/parts-over-vectors",
    operation=f"{PACKAGE}.CatTransform",
    kind="dimension",
    cause="Transforms of vectors are joined along the vectors' dimension.",
    is_valid=True,
    link=BugReport("pytorch#44530", "refused", says="Dimension out of range"),
)
def parts_over_vectors(length: Size) -> Misuse:
    script = f"""
        {IMPORT}
        part = D.AffineTransform(0.0, 1.0, event_dim={wrong(1, 0)})
        joined = D.CatTransform([part, part], dim=1, lengths=[{length}, {length}])
        x = torch.ones(3, {2 * length})
        jacobian = joined.log_abs_det_jacobian(x, joined(x))
    """
    return Misuse(script, actual="jacobian.shape", expected="x.shape[: 2 - part.event_dim]")


@case(
    "stride/stack-transform/dim-from-the-end",
    operation=f"{PACKAGE}.StackTransform",
    kind="dimension",
    cause="Elementwise transforms are stacked along a dimension that is counted from the end.",
    is_valid=True,
    note="constraints.stack explicitly counts such a dimension as an event dimension. The Jacobian is right.",
    link=BugReport("pytorch#121220", "wrong-result", open_on="2024-03-06"),
)
def stacked_from_the_end(batch: SizeFrom2) -> Misuse:
    script = f"""
        {IMPORT}
        stacked = D.StackTransform([D.ExpTransform(), D.ExpTransform()], dim={wrong(-1, 1)})
        whole = D.IndependentTransform(stacked, 1)
        x = torch.ones({batch}, 2)
        jacobian = whole.log_abs_det_jacobian(x, whole(x))
    """
    return Misuse(script, actual="(whole.event_dim, jacobian.tolist())", expected=(1, [2.0] * batch))
