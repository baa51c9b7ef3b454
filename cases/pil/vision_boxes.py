"""torchvision's bounding boxes: their formats and overlaps, and the transforms that move them with an image."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import Size, SizeFrom2

V2 = "torchvision.transforms.v2"
BOXES = "torchvision.tv_tensors.BoundingBoxes"


@case(
    "pil/transforms-v2-randomrotation/expanded-canvas",
    operation=f"{V2}.RandomRotation",
    kind="size",
    argument="expand",
    cause="An image and its boxes are rotated onto a larger canvas, and the next transform compares their sizes.",
    is_valid=True,
    link=BugReport(
        "vision#8654", "refused", says="Found multiple HxW dimensions", from_program=True, open_on="2024-09-25"
    ),
)
def expanded_canvas(angle: Literal[10, 30]) -> Misuse:
    script = f"""
        boxes = {BOXES}([[1.0, 1, 2, 2]], format="XYXY", canvas_size=(4, 6))
        rotation = v2.RandomRotation(({angle}, {angle}), expand={wrong(True, False)})
        img, boxes = v2.Compose([rotation, v2.RandomAffine(0)])(torch.zeros(1, 4, 6), boxes)
    """
    return Misuse(script, actual="tuple(boxes.canvas_size)", expected="tuple(img.shape[1:])")


@cases(
    "pil/{}/box-at-edge",
    [Call("v2-elastic", f"{V2}.functional.elastic", "v2.functional.elastic(boxes, torch.zeros(1, 4, 4, 2))")],
    kind="index",
    side="high",
    cause="A box reaches the right and bottom edges of its canvas.",
    is_valid=True,
    link=BugReport("vision#9394", "refused", says="is out of bounds", open_on="2026-02-19"),
)
def box_at_edge(call: Call) -> Misuse:
    script = f"""
        corners = [[0.0, 0.0, {wrong("4.0, 4.0", "3.0, 3.0")}]]
        boxes = {BOXES}(corners, format="XYXY", canvas_size=(4, 4))
        actual = {call()}
    """
    # The corners are looked up in a grid of whole pixels.
    return Misuse(script, expected="torch.tensor(corners)", tolerance=1.01)


@case(
    "pil/transforms-v2-sanitizeboundingboxes/semantic-mask",
    operation=f"{V2}.SanitizeBoundingBoxes",
    kind="rank",
    argument="mask",
    cause="The sample has one mask for the whole image, and not one for each box.",
    is_valid=True,
    link=BugReport("vision#9248", "refused", says="The shape of the mask", from_program=True),
)
def semantic_mask(side: Literal[4]) -> Misuse:
    script = f"""
        boxes = {BOXES}([[0, 0, 2, 2]], format="XYXY", canvas_size=({side}, {side}))
        mask = torchvision.tv_tensors.Mask(torch.zeros({wrong("", "1, ")}{side}, {side}))
        _, kept = v2.SanitizeBoundingBoxes(labels_getter=None)(boxes, mask)
    """
    return Misuse(script, actual="kept.shape", expected="mask.shape")


@case(
    "pil/v2-convert-bounding-box-format/centre-overflows",
    operation=f"{V2}.functional.convert_bounding_box_format",
    kind="dtype",
    cause="The corners and the centre of a box fit its dtype, but twice a corner does not.",
    is_valid=True,
    link=BugReport("vision#9594", "wrong-result", open_on="2026-08-09"),
)
def centre_overflows(dtype: Literal["uint8", "int16"]) -> Misuse:
    left = 150 if dtype == "uint8" else 20000
    script = f"""
        corners = torch.tensor([[{left}, 0, {left + 10}, 2]], dtype=torch.{wrong(dtype, "int64")})
        boxes = {BOXES}(corners, format="XYXY", canvas_size=(2, {left + 10}))
        centred = v2.functional.convert_bounding_box_format(boxes, new_format="CXCYWH")
    """
    return Misuse(script, actual="centred.tolist()", expected=[[left + 5, 1, 10, 2]])


@case(
    "pil/box-convert/centre-overflows",
    operation="torchvision.ops.box_convert",
    kind="dtype",
    cause="The corners and the centre of a box fit its dtype, but the sum of two corners does not.",
    is_valid=True,
)
def sum_of_corners_overflows() -> Misuse:
    script = f"""
        corners = torch.tensor([[150, 0, 160, 2]], dtype=torch.{wrong("uint8", "int64")})
        centred = torchvision.ops.box_convert(corners, "xyxy", "cxcywh")
    """
    return Misuse(script, actual="centred.tolist()", expected=[[155, 1, 10, 2]])


@cases(
    "pil/{}/odd-integer-height",
    [
        Call(
            "v2-convert-bounding-box-format",
            f"{V2}.functional.convert_bounding_box_format",
            'v2.functional.convert_bounding_box_format(boxes, new_format="{format}")',
        )
    ],
    kind="dtype",
    cause="An integer box in CXCYWH starts at the top of the canvas, and its height is odd.",
    is_valid=True,
    link=BugReport("vision#8887", "wrong-result"),
)
def odd_integer_height(call: Call, half: Size) -> Misuse:
    script = f"""
        centred = [[1, {half}, 2, {wrong(2 * half + 1, 2 * half)}]]
        boxes = {BOXES}(centred, format="CXCYWH", canvas_size=(12, 2))
        corners = {call(format="XYXY")}
    """
    return Misuse(script, actual="corners.tolist()", expected=[[0, 0, 2, 2 * half]])


@case(
    "pil/masks-to-boxes/one-blank",
    operation="torchvision.ops.masks_to_boxes",
    kind="size",
    side="empty",
    cause="One mask of several has no pixel set.",
    is_valid=True,
    link=BugReport("vision#9346", "refused", says="Expected reduction dim", release="0.22"),
)
def one_blank(side: SizeFrom2) -> Misuse:
    script = f"""
        masks = torch.ones(2, {side}, {side}, dtype=torch.bool)
        masks[1] = {wrong(False, True)}
        boxes = torchvision.ops.masks_to_boxes(masks)
    """
    return Misuse(script, actual="boxes[0].tolist()", expected=[0, 0, side - 1, side - 1])


@case(
    "pil/box-iou/corners-swapped",
    operation="torchvision.ops.box_iou",
    kind="size",
    side="low",
    cause="A box ends before it starts, so its area is negative and cancels the other's.",
    fix='Convert the boxes with box_convert(boxes, "xywh", "xyxy"), or order their corners.',
    legitimate="No overlap is a fair answer.",
    note="The maintainers leave this check to the caller, since it would make a GPU wait. A request for it is open.",
    link=BugReport("vision#3404", "accepted"),
)
def corners_swapped(side: Size) -> Misuse:
    script = f"""
        first = torch.tensor([[{wrong(f"0.0, {side}, {side}, 0", f"0.0, 0, {side}, {side}")}]])
        second = torch.tensor([[10.0, 10, {10 + side}, {10 + side}]])
        overlap = torchvision.ops.box_iou(first, second)
    """
    return Misuse(
        script, argument="boxes1", value=side, bound=either("y1 < y2", "xyxy"), actual="overlap.item()", expected=0
    )


@case(
    "pil/box-coder/no-proposals",
    operation="torchvision.models.detection._utils.BoxCoder.decode",
    kind="size",
    side="empty",
    cause="A detector decodes the boxes of an image for which it has no proposals.",
    is_valid=True,
    link=BugReport(
        "vision#1568", "refused", says="cannot reshape tensor of 0 elements", release="0.4", from_program=True
    ),
)
def no_proposals() -> Misuse:
    script = f"""
        count = {wrong(0, 1)}
        coder = torchvision.models.detection._utils.BoxCoder((1.0, 1.0, 1.0, 1.0))
        boxes = coder.decode(torch.zeros(count, 8), [torch.zeros(count, 4)])
    """
    return Misuse(script, actual="len(boxes)", expected="count")


@cases(
    "pil/{}/float16-area",
    [Call("nms", "torchvision.ops.nms", "torchvision.ops.nms(boxes, scores, 0.5)")],
    siblings=[
        Call(
            "batched-nms",
            "torchvision.ops.batched_nms",
            "torchvision.ops.batched_nms(boxes, scores, torch.tensor([0, 0]), 0.5)",
        )
    ],
    kind="dtype",
    cause="Two float16 boxes nearly coincide, and their areas are above the greatest float16.",
    is_valid=True,
    devices=["cuda"],
    pins=[{}],
    link=BugReport("vision#3371", "wrong-result", device="cuda"),
)
def float16_area(call: Call) -> Misuse:
    script = f"""
        boxes = torch.tensor([[0, 0, 400, 400], [2, 2, 400, 400]], dtype=torch.{wrong("float16", "float32")})
        scores = torch.tensor([0.9, 0.8], dtype=boxes.dtype)
        kept = {call()}
    """
    return Misuse(script, actual="kept.tolist()", expected=[0])
