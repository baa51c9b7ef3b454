"""Drawing a detector's boxes when it found none."""

from errmatrix import BugReport, Misuse, case, wrong


@case(
    "pil/draw-bounding-boxes/none-on-grey",
    operation="torchvision.utils.draw_bounding_boxes",
    kind="size",
    side="empty",
    argument="boxes",
    cause="The image is grey, and there are no boxes. With any box, the result has three channels.",
    note="The documentation does not say how many channels the result has. A maintainer welcomed a change to three.",
    is_valid=True,
    link=BugReport("vision#9091", "wrong-result", release="0.22.0", from_program=True),
)
def none_on_grey() -> Misuse:
    script = f"""
        grey = torch.zeros(1, 4, 4, dtype=torch.uint8)
        boxes = torch.tensor([[0, 0, 2, 2]])[:{wrong(0, 1)}]
        drawn = torchvision.utils.draw_bounding_boxes(grey, boxes)
    """
    return Misuse(script, actual="tuple(drawn.shape)", expected=(3, 4, 4))
