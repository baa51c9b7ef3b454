"""Samplers, splits and the collation of batches. No case depends on which sample is drawn."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import Size, SizeFrom2, rank

PACKAGE = "torch.utils.data"


@case(
    "stride/dataloader/lists-of-unequal-length",
    operation=f"{PACKAGE}.DataLoader",
    kind="size",
    side="mismatch",
    argument="dataset",
    cause="The samples of a batch hold lists of different lengths, such as the objects in each image.",
    fix="Pad the lists to one length, or pass a collate_fn that keeps them apart.",
    devices=["cpu"],
    link=[
        BugReport("pytorch#23141", "accepted", from_program=True),
        BugReport(
            "pytorch#42654",
            "message",
            says="each element in list of batch should be of equal size",
            from_program=True,
            open_on="2021-01-17",
        ),
    ],
)
def unequal_lists(objects: Size, extra: Size) -> Misuse:
    script = f"""
        first = {{"labels": ["cat"] * {objects}}}
        second = {{"labels": ["dog"] * {wrong(objects + extra, objects)}}}
        next(iter(DataLoader([first, second], batch_size=2)))
    """
    return Misuse(script, argument="labels", value=objects + extra, bound=objects)


@case(
    "stride/dataloader/smaller-sample-in-worker",
    operation=f"{PACKAGE}.DataLoader",
    kind="size",
    side="mismatch",
    argument="dataset",
    setting="workers",
    cause="A worker collates images of different sizes, into shared memory that it shapes by the first, larger one.",
    fix="Resize or pad the samples to one shape. With num_workers=0, the error names both shapes.",
    devices=["cpu"],
    alone=True,
    link="https://github.com/pytorch/pytorch/issues/116558",
)
def smaller_in_worker(width: Size, extra: Size) -> Misuse:
    script = f"""
        images = [torch.zeros(1, {width + extra}), torch.zeros(1, {wrong(width, width + extra)})]
        next(iter(DataLoader(images, batch_size=2, num_workers=1, multiprocessing_context="fork")))
    """
    return Misuse(script, argument="dataset", value=width, bound=width + extra)


@case(
    "stride/dataloader/shuffled-dataset-empty",
    operation=f"{PACKAGE}.DataLoader",
    kind="size",
    side="empty",
    argument="dataset",
    cause="The dataset to shuffle is empty, as it is after a search for files under a wrong path.",
    fix="Check len(dataset), and the path that it was read from.",
    legitimate="A loader without batches is what an empty dataset gives when it is not shuffled.",
    devices=["cpu"],
    link=BugReport("pytorch#22574", "message", says="but got num_samples=0", release="1.1", from_program=True),
)
def shuffled_empty() -> Misuse:
    script = f"""
        dataset = {wrong("[]", "[1.0]")}
        loader = DataLoader(dataset, shuffle=True)
    """
    return Misuse(script, argument="dataset", value=0, bound="non-empty", legitimate_if="len(loader) == len(dataset)")


@case(
    "stride/dataloader/csr-samples-in-worker",
    operation=f"{PACKAGE}.DataLoader",
    kind="layout",
    argument="dataset",
    setting="workers",
    cause="A worker collates sparse CSR samples with the default function, which stacks dense ones in shared memory.",
    fix="Make the samples dense, or pass a collate_fn that joins sparse ones.",
    devices=["cpu"],
    alone=True,
    link=BugReport("pytorch#115330", "message", says="Cannot access storage of SparseCsrTensorImpl", from_program=True),
)
def csr_in_worker() -> Misuse:
    script = f"""
        sample = torch.eye(2).to_sparse_csr(){wrong("", ".to_dense()")}
        next(iter(DataLoader([sample], num_workers=1, multiprocessing_context="fork")))
    """
    return Misuse(script, argument="dataset collate_fn", value="sparse", bound="dense")


@case(
    "stride/weighted-random-sampler/weights-in-a-column",
    operation=f"{PACKAGE}.WeightedRandomSampler",
    kind="rank",
    side="high",
    argument="weights",
    cause="The weights are a column, so each is a distribution of its own, from which only index 0 can be drawn.",
    fix="Flatten the weights to one for each sample.",
    devices=["cpu"],
    link=BugReport("pytorch#78236", "accepted", release="1.11", from_program=True, open_on="2022-05-25"),
)
def weights_in_a_column(samples: SizeFrom2) -> Misuse:
    script = f"""
        weights = torch.ones({wrong(f"{samples}, 1", samples)})
        list(torch.utils.data.WeightedRandomSampler(weights, num_samples=1))
    """
    return Misuse(script, argument="weights", value=rank(2, (samples, 1)), bound=rank(1, (samples,)))


@cases(
    "stride/{}/far-more-replicas-than-samples",
    [Call("distributed-sampler", f"{PACKAGE}.DistributedSampler", "shuffle=True")],
    siblings=[Call("distributed-sampler-in-order", f"{PACKAGE}.DistributedSampler", "shuffle=False")],
    kind="size",
    side="high",
    argument="num_replicas",
    cause="There are over twice as many replicas as samples, so the padding has to repeat the dataset several times.",
    is_valid=True,
    devices=["cpu"],
    link=BugReport("pytorch#45324", "assertion", from_program=True),
)
def more_replicas(call: Call, samples: Size) -> Misuse:
    script = f"""
        dataset = list(range({samples}))
        replicas = {wrong(2 * samples + 1, 2 * samples)}
        sampler = torch.utils.data.DistributedSampler(dataset, replicas, rank=0, {call()})
        drawn = list(sampler)
    """
    return Misuse(script, actual="len(drawn)", expected=1)


@case(
    "stride/random-split/fractions-round-above-one",
    operation=f"{PACKAGE}.random_split",
    kind="size",
    argument="lengths",
    cause="The fractions are equal parts of 1, but their sum in floating point is just above it.",
    is_valid=True,
    note="It depends on the interpreter: from Python 3.12, sum() compensates for rounding and gives 1 for these.",
    devices=["cpu"],
    link=BugReport(
        "pytorch#128116",
        "refused",
        says="Sum of input lengths does not equal",
        release="2.2",
        from_program=True,
        open_on="2024-06-06",
    ),
)
def fractions_above_one() -> Misuse:
    script = f"""
        parts = {wrong(20, 4)}
        splits = torch.utils.data.random_split(range(40), [1 / parts] * parts)
    """
    return Misuse(script, actual="{len(split) for split in splits}", expected="{40 // parts}")
