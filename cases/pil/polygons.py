"""Filled polygons that are thin, or whose edges meet at a sharp corner."""

from errmatrix import BugReport, Misuse, case, wrong
from errmatrix.strategies import Size

POLYGON = "PIL.ImageDraw.ImageDraw.polygon"


@case(
    "pil/draw-polygon/one-row",
    operation=POLYGON,
    kind="size",
    side="low",
    cause="All the vertices lie in one row, so the polygon is a horizontal line.",
    is_valid=True,
    link=BugReport("Pillow#4674", "wrong-result", release="7.1.1"),
)
def one_row(length: Size) -> Misuse:
    script = f"""
        mask = Image.new("L", ({length + 2}, {length + 2}))
        ImageDraw.Draw(mask).polygon([(1, 1), {wrong((length + 1, 1), (1, length + 1))}], fill=1, outline=1)
    """
    return Misuse(script, actual="sum(mask.tobytes())", expected=length + 1)


@case(
    "pil/draw-polygon/sharp-corner",
    operation=POLYGON,
    kind="size",
    setting="sharp-corner",
    cause="A flat parallelogram ends in a sharp corner, whose pixel has to touch the rest of the shape.",
    is_valid=True,
    link=BugReport("Pillow#4347", "wrong-result", release="6.1.0"),
)
def sharp_corner() -> Misuse:
    vertices = wrong([(0, 10), (16, 2), (38, 0), (22, 8)], [(0, 10), (8, 2), (20, 0), (12, 8)])
    script = f"""
        mask = Image.new("L", (40, 12))
        ImageDraw.Draw(mask).polygon({vertices}, 1)
        top, below = (np.flatnonzero(row) for row in np.array(mask)[:2])
        gap = max(int(top.min() - below.max()) - 1, 0)
    """
    return Misuse(script, actual="gap", expected=0)
