"""The boxes, keypoints and feature maps that torchvision's detectors and segmenters are trained on."""

from errmatrix import BugReport, Misuse, case, either, wrong
from errmatrix.strategies import SizeFrom2, rank

DETECTION = "torchvision.models.detection"
FASTER_RCNN = f"{DETECTION}.FasterRCNN"


def trained_on(box: str) -> str:
    return f"""
        detection = {DETECTION}
        anchors = detection.rpn.AnchorGenerator(((16,),), ((1.0,),))
        model = detection.FasterRCNN(nn.Conv2d(3, 1, 8, 8), 2, min_size=32, rpn_anchor_generator=anchors)
        target = dict(boxes=torch.tensor([[{box}]]), labels=torch.tensor([1]))
        losses = model([torch.zeros(3, 32, 32)], [target])
    """


IS_FINITE = 'bool(torch.isfinite(losses["loss_rpn_box_reg"]))'


@case(
    "pil/faster-rcnn/box-ends-before-start",
    operation=FASTER_RCNN,
    kind="size",
    side="low",
    argument="targets",
    cause="A target box is given as (x, y, width, height), so it ends before it starts, and its loss is NaN.",
    fix="Give (x1, y1, x2, y2).",
    legitimate="Leaving the box out, so that the loss is finite, is right.",
    link=BugReport("vision#1120", "accepted", from_program=True),
)
def ends_before_start() -> Misuse:
    script = trained_on(f"16.0, 0, {wrong(8, 24)}, 16")
    return Misuse(
        script, argument="boxes targets", value=8, bound=either("positive", "x1 < x2"), actual=IS_FINITE, expected=True
    )


@case(
    "pil/faster-rcnn/box-without-area",
    operation=FASTER_RCNN,
    kind="size",
    side="zero",
    argument="targets",
    cause="A target box has no width, and its loss is not finite.",
    fix="Drop the boxes that have no width or no height.",
    legitimate="Leaving the box out, so that the loss is finite, is right.",
    link=[
        BugReport("vision#997", "accepted", release="0.3", from_program=True),
        BugReport("vision#2144", "accepted", from_program=True),
        BugReport("vision#2235", "accepted", from_program=True),
    ],
)
def without_area() -> Misuse:
    script = trained_on(f"16.0, 0, {wrong(16, 24)}, 16")
    return Misuse(
        script, argument="boxes targets", value=16, bound=either("positive", "x1 < x2"), actual=IS_FINITE, expected=True
    )


@case(
    "pil/faster-rcnn/targets-kept",
    operation=FASTER_RCNN,
    kind="alias",
    argument="targets",
    cause="The detector resizes its image, and the caller's boxes have to stay as they were for the next epoch.",
    is_valid=True,
    link=BugReport("vision#2219", "wrong-result", from_program=True),
)
def targets_kept() -> Misuse:
    script = f"""
        detection = {DETECTION}
        anchors = detection.rpn.AnchorGenerator(((16,),), ((1.0,),))
        model = detection.FasterRCNN(nn.Conv2d(3, 1, 8, 8), 2, min_size={wrong(64, 32)}, rpn_anchor_generator=anchors)
        target = dict(boxes=torch.tensor([[0.0, 0, 8, 16]]), labels=torch.tensor([1]))
        model([torch.zeros(3, 32, 32)], [target])
    """
    return Misuse(script, actual='target["boxes"].tolist()', expected=[[0, 0, 8, 16]])


@case(
    "pil/faster-rcnn/anchors-for-too-few-maps",
    operation=FASTER_RCNN,
    kind="size",
    side="mismatch",
    argument="rpn_anchor_generator",
    cause="The backbone gives two feature maps, and there are anchor sizes for one.",
    fix="Give a tuple of sizes, and one of aspect ratios, for each feature map.",
    link=BugReport("vision#1308", "message", says="is invalid for input of size", from_program=True),
)
def anchors_for_too_few() -> Misuse:
    script = f"""
        levels = {wrong(1, 2)}
        anchors = {DETECTION}.rpn.AnchorGenerator([(16,)] * levels, [(1.0,)] * levels)
        layers = nn.Sequential(nn.Conv2d(3, 1, 8, 8), nn.Conv2d(1, 1, 2))
        backbone = torchvision.models._utils.IntermediateLayerGetter(layers, {{"0": "0", "1": "1"}})
        backbone.out_channels = 1
        model = {FASTER_RCNN}(backbone, 2, min_size=32, rpn_anchor_generator=anchors)
        model.eval()([torch.zeros(3, 32, 32)])
    """
    return Misuse(script, argument="sizes anchors", value=1, bound=2)


@case(
    "pil/multi-scale-roi-align/no-map-of-that-name",
    operation="torchvision.ops.MultiScaleRoIAlign",
    kind="index",
    side="outside",
    argument="featmap_names",
    cause='The feature map is asked for as 0, and its name is "0", so none is chosen.',
    fix="Name the feature maps by the backbone's keys, which are strings.",
    link=BugReport("vision#2021", "message", says="list index out of range", from_program=True),
)
def no_map_of_that_name() -> Misuse:
    script = f"""
        pool = torchvision.ops.MultiScaleRoIAlign([{wrong(0, '"0"')}], 1, 2)
        pool({{"0": torch.zeros(1, 1, 4, 4)}}, [torch.tensor([[0.0, 0, 8, 8]])], [(16, 16)])
    """
    return Misuse(script, argument="featmap_names", value=0, bound=either("str", "string", "keys"))


@case(
    "pil/keypointrcnn-loss/no-instance-dimension",
    operation=f"{DETECTION}.roi_heads.keypointrcnn_loss",
    kind="rank",
    side="low",
    argument="gt_keypoints",
    cause="The keypoints of an image's one object are (K, 3), and there are more proposals than keypoints.",
    fix="Give the keypoints as (objects, K, 3).",
    link=BugReport("vision#7750", "message", says="out of bounds", from_program=True),
)
def no_instance_dimension(count: SizeFrom2) -> Misuse:
    proposals = count + 1
    script = f"""
        keypoints = torch.ones({wrong("", "1, ")}{count}, 3)
        logits = torch.zeros({proposals}, {count}, 4, 4)
        proposals = torch.tensor([[0.0, 0, 4, 4]] * {proposals})
        matches = torch.zeros({proposals}, dtype=torch.int64)
        {DETECTION}.roi_heads.keypointrcnn_loss(logits, [proposals], [keypoints], [matches])
    """
    return Misuse(script, argument="keypoints gt_keypoints", value=rank(2, (count, 3)), bound=rank(3))


@case(
    "pil/deeplab-head/batch-of-one",
    operation="torchvision.models.segmentation.deeplabv3.DeepLabHead",
    kind="size",
    side="low",
    setting="training",
    cause="A training batch holds one image, which the head pools to one pixel before it normalises the batch.",
    fix="Train on two images or more, with drop_last=True.",
    note="The error is intended: batch normalization cannot train on one value for each channel.",
    link=BugReport("vision#2151", "message", says="more than 1 value per channel", release="0.6", from_program=True),
)
def batch_of_one(side: SizeFrom2) -> Misuse:
    script = f"""
        head = torchvision.models.segmentation.deeplabv3.DeepLabHead(1, 2)
        head(torch.ones({wrong(1, 2)}, 1, {side}, {side}))
    """
    return Misuse(script, argument="input batch", value=(1, 1, side, side), bound=either(2, "more than 1"))
