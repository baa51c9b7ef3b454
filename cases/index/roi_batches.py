"""Regions of interest: the first column, which says to which image of the batch one belongs, and the corners."""

from errmatrix import BugReport, Call, Misuse, cases, wrong

FAR = 10**6


def pooling(name: str) -> Call:
    return Call(name.replace("_", "-"), f"torchvision.ops.{name}", f"torchvision.ops.{name}")


@cases(
    "index/{}/batch-index-past-end",
    [pooling("roi_align")],
    siblings=[pooling(name) for name in ("roi_pool", "ps_roi_align", "ps_roi_pool")],
    kind="index",
    side="high",
    argument="boxes",
    cause="The first column of a box names an image that the batch does not have.",
    fix="Put the image's position in the batch into the first column, or pass a list with the boxes of each image.",
    mistake="index",
    alone=True,
    link=BugReport("vision#4828", "crash", open_on="2021-11-02"),
)
def batch_index_past_end(call: Call) -> Misuse:
    script = f"""
        features = torch.ones(1, 4, 16, 16)
        boxes = torch.tensor([[{wrong(FAR, 0)}, 0.0, 0.0, 2.0, 2.0]])
        {call()}(features, boxes, (1, 1))
    """
    return Misuse(script, argument="boxes rois", value=FAR, bound=1)


@cases(
    "index/{}/box-infinite",
    [pooling("roi_align"), pooling("ps_roi_align")],
    kind="index",
    side="outside",
    argument="boxes",
    setting="infinite",
    cause="A box ends at infinity, which meets the documented 0 <= x1 < x2 and 0 <= y1 < y2.",
    fix="Clip the boxes to the image.",
    alone=True,
)
def box_infinite(call: Call) -> Misuse:
    script = f"""
        end = {wrong('float("inf")', 3.0)}
        {call()}(torch.ones(1, 4, 4, 4), torch.tensor([[0, 0, 0, end, end]]), 2, sampling_ratio=1)
    """
    return Misuse(script, argument="boxes", value="inf", bound="finite")
