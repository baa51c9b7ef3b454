"""Boolean arrays that are made into images with the mode named."""

from errmatrix import BugReport, Misuse, case, wrong


@case(
    "pil/fromarray/bool-with-mode-1",
    operation="PIL.Image.fromarray",
    kind="mode",
    side="distorted",
    argument="mode",
    cause='The mode "1" is named for a boolean array, whose bytes are then read as eight pixels each.',
    fix="Leave the mode out.",
    legitimate="An image with the array's pixels is right.",
    note="The documentation says that mode reads the data anew and does not convert it.",
    link=[
        BugReport("Pillow#9006", "accepted", release="11.2.1", from_program=True),
        BugReport("Pillow#5723", "accepted", release="8.3.2"),
        BugReport("Pillow#1771", "accepted", from_program=True),
    ],
)
def bool_with_mode() -> Misuse:
    script = f"""
        mask = np.array([[True, False, True]])
        picture = Image.fromarray(mask{wrong(', "1"', "")})
    """
    return Misuse(
        script, argument="mode", value="bool", actual="np.array(picture).tolist()", expected=[[True, False, True]]
    )
