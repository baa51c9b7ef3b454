"""Class labels as indices: `one_hot` and the classification losses."""

from dataclasses import replace
from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, require, wrong
from errmatrix.strategies import FloatType, Negative, PastEnd, Size, SizeFrom2, bad_index, rank, repeated, tensor

NLL = Call("nll-loss", "torch.nn.functional.nll_loss", "F.nll_loss(scores, target{options})")
CROSS_ENTROPY = Call("cross-entropy", "torch.nn.functional.cross_entropy", "F.cross_entropy(scores, target{options})")
MARGIN = Call(
    "multi-margin-loss", "torch.nn.functional.multi_margin_loss", "F.multi_margin_loss(scores, target{options})"
)
MULTILABEL = "torch.nn.functional.multilabel_margin_loss"
LOSSES = [NLL, CROSS_ENTROPY, MARGIN]
Options = Literal["", ', reduction="none"']


def one_label(call: Call, classes: int, bad: int, options: str, dtype: str = "float32") -> str:
    return f"""
        scores = {tensor((1, classes), dtype)}
        target = torch.tensor([{wrong(bad, 0)}])
        {call(options=options)}
    """


@cases(
    "index/{}/past-end",
    LOSSES,
    kind="index",
    side="high",
    cause="A label is not below the number of classes.",
    fix="Number the classes from 0, and give the last layer one output for each.",
    mistake="index",
)
def past_end(call: Call, classes: Size, how: PastEnd, options: Options, dtype: FloatType) -> Misuse:
    bad = bad_index(how, classes)
    return Misuse(one_label(call, classes, bad, options, dtype), argument="target", value=bad, bound=classes)


@cases(
    "index/{}/negative",
    LOSSES,
    kind="index",
    side="low",
    cause="A label is negative, and is not the ignored one.",
    fix="Number the classes from 0; where the loss has ignore_index, set it to the padding label.",
    mistake="index",
)
def negative(call: Call, classes: Size, how: Negative, options: Options) -> Misuse:
    bad = bad_index(how, classes)
    return Misuse(
        one_label(call, classes, bad, options), argument="target", value=bad, bound=either(classes, "non-negative")
    )


@cases(
    "index/{}/pixel-past-end",
    [NLL, CROSS_ENTROPY],
    kind="index",
    side="high",
    setting="pixel",
    cause="A pixel's label in a segmentation mask, often 255, is not below the number of classes.",
    fix="Map the mask to [0, classes), or set ignore_index to the void label.",
    mistake="index",
)
def pixel_past_end(call: Call, classes: Size, how: PastEnd, options: Options) -> Misuse:
    bad = bad_index(how, classes)
    script = f"""
        scores = torch.zeros(1, {classes}, 1, 1)
        target = torch.tensor([[[{wrong(bad, 0)}]]])
        {call(options=options)}
    """
    return Misuse(script, argument="target", value=bad, bound=classes)


@cases(
    "index/{}/target-dtype",
    LOSSES,
    kind="dtype",
    cause="The labels are not int64.",
    fix="Convert the labels with .long().",
    mistake="type",
)
def target_dtype(call: Call, classes: SizeFrom2, dtype: Literal["float32", "int32"]) -> Misuse:
    script = f"""
        scores = torch.zeros(1, {classes})
        target = torch.tensor([0], dtype=torch.{wrong(dtype, "int64")})
        {call(options="")}
    """
    return Misuse(script, argument="target", value=dtype, bound="int64")


@cases(
    "index/{}/batch-length",
    [
        NLL,
        CROSS_ENTROPY,
        replace(MARGIN, link=BugReport("pytorch#106251", "message", says="inconsistent target size, got:")),
    ],
    kind="size",
    cause="There is not one label for each row of scores.",
    fix="Flatten or slice scores and labels alike.",
)
def batch_length(call: Call, count: Size, extra: Size, longer: bool) -> Misuse:
    rows, labels = (count, count + extra) if longer else (count + extra, count)
    script = f"""
        scores = torch.zeros({rows}, 1)
        target = torch.zeros({wrong(labels, rows)}, dtype=torch.int64)
        {call(options="")}
    """
    return Misuse(script, argument="target", value=labels, bound=rows)


@cases(
    "index/{}/target-rank",
    LOSSES,
    kind="rank",
    cause="The labels have a column dimension.",
    fix="Remove it with target.squeeze(1).",
)
def target_rank(call: Call, rows: SizeFrom2, classes: SizeFrom2) -> Misuse:
    script = f"""
        scores = torch.zeros({rows}, {classes})
        target = torch.zeros({rows}{wrong(", 1", "")}, dtype=torch.int64)
        {call(options="")}
    """
    return Misuse(script, argument="target", value=rank(2, (rows, 1)), bound=rank(1, (rows,)))


@cases(
    "index/{}/weight-length",
    [NLL, MARGIN],
    kind="size",
    cause="weight does not have one entry for each class.",
    fix="Give weight as many entries as there are classes.",
)
def weight_length(call: Call, length: Size, extra: Size) -> Misuse:
    script = f"""
        scores = torch.zeros(1, {length + extra})
        target = torch.tensor([{length}])
        {call(options=f", weight=torch.ones({wrong(length, length + extra)})")}
    """
    return Misuse(script, argument="weight", value=length, bound=length + extra)


def multilabel(classes: int, bad: int) -> str:
    return f"""
        target = torch.tensor([{repeated(wrong(bad, 0), classes)}])
        F.multilabel_margin_loss(torch.zeros(1, {classes}), target)
    """


@case(
    "index/multilabel-margin-loss/past-end",
    operation=MULTILABEL,
    kind="index",
    side="high",
    cause="A label is not below the number of classes.",
    fix="Keep every label in [-1, classes).",
    mistake="index",
)
def multilabel_past_end(classes: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, classes)
    return Misuse(multilabel(classes, bad), argument="target", value=bad, bound=classes)


@case(
    "index/multilabel-margin-loss/negative",
    operation=MULTILABEL,
    kind="index",
    side="low",
    cause="A label is below -1, which alone marks the end of the list.",
    fix="Pad the labels with -1.",
    mistake="index",
    legitimate="The documentation reads only the leading non-negative labels, so any negative one may end them.",
)
def multilabel_negative(classes: Size, how: Negative) -> Misuse:
    bad = bad_index(how, classes)
    require(bad != -1)
    return Misuse(
        multilabel(classes, bad),
        argument="target",
        value=bad,
        bound=either(classes, -1),
        legitimate_if="result.item() == 0",
    )


ONE_HOT = "torch.nn.functional.one_hot"


@case(
    "index/one-hot/past-end",
    operation=ONE_HOT,
    kind="index",
    side="high",
    cause="A label is not below num_classes.",
    fix="Map or mask a marker such as 255 first; then set num_classes to the highest label plus one.",
    mistake="index",
)
def one_hot_past_end(classes: Size, how: PastEnd) -> Misuse:
    bad = bad_index(how, classes)
    return Misuse(
        f"F.one_hot(torch.tensor([{wrong(bad, 0)}]), {classes})",
        argument="tensor class_values",
        value=bad,
        bound=classes,
    )


@case(
    "index/one-hot/negative",
    operation=ONE_HOT,
    kind="index",
    side="low",
    cause="A label is negative.",
    fix="Mask padding labels before encoding.",
    mistake="index",
)
def one_hot_negative(classes: Size, how: Negative) -> Misuse:
    bad = bad_index(how, classes)
    return Misuse(
        f"F.one_hot(torch.tensor([{wrong(bad, 0)}]), {classes})",
        argument="tensor class_values",
        value=bad,
        bound="non-negative",
    )


@case(
    "index/one-hot/index-dtype",
    operation=ONE_HOT,
    kind="dtype",
    cause="The labels are not int64.",
    fix="Convert the labels with .long().",
    mistake="type",
    link=BugReport("pytorch#86162", "message", says="only applicable to index tensor.", release="1.12"),
)
def one_hot_dtype(dtype: Literal["float32", "bool"]) -> Misuse:
    script = f"F.one_hot(torch.tensor([0], dtype=torch.{wrong(dtype, 'int64')}), 1)"
    return Misuse(script, argument="tensor", value=dtype, bound="int64")


@case(
    "index/multilabel-margin-loss/target-shape",
    operation=MULTILABEL,
    kind="size",
    cause="The labels are not padded to the shape of the scores.",
    fix="Pad each row of labels with -1 to the number of classes.",
)
def multilabel_shape(width: Size, extra: Size) -> Misuse:
    script = f"""
        target = torch.zeros(1, {wrong(width, width + extra)}, dtype=torch.int64)
        F.multilabel_margin_loss(torch.zeros(1, {width + extra}), target)
    """
    return Misuse(script, argument="target", value=width, bound=width + extra)
