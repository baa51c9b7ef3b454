"""What the traceback before a message shows: the line that failed, and the library's frames below the user's."""

import re
from dataclasses import dataclass
from functools import cache, cached_property

# How far before a message its last frames can lie.
FRAMES_REACH = 3000
# What is taken for the failing line where no frame can be made out, as after a hard wrap.
LAST_CHARACTERS = 160
# A frame's first line, as Python, IPython, Rich and pytest print it.
_HEADER = re.compile(
    r"(?:(?P<file>\.pyc?)\b(?:[\s\d\"':,\]]|line|\(\w+:[^)\s]*\)){1,40}|>[\"',\s]*(?:line \d+,)?\s|\bline \d+,\s)"
    r"in\s+(?:\w+\.)*(?P<function><[\w :]+>|\w+)|\bCell In ?\[\d+\], \[?line \d+"
)
_LIBRARY_PATH = re.compile(r"(?:^|[/\\\"])((?:torch|torchvision|PIL)[/\\][\w/\\]*)$")
_ARROW = re.compile(r"(?m)^[ \t]*(?:-*-> *\[?\d+\]?(?:\(\S*\))?|> {3,})(.*)")
_PROMPT = re.compile(r">>> (.*)")
_CARETS = re.compile(r"(?m)^(.*)\n( +)([~^]+) *$")
_CALL = re.compile(r"(?<!\w)(?:(\w+)\.)?(?<!def )([A-Za-z_]\w*) ?\(")
_EXCEPTION_NAME = re.compile(r"(?:\w+\.)*\w*(?:Error|Exception)\W*[^\n]{0,80}\Z")
_OPENS_A_STRING = re.compile(r"""(?:\braise [\w.]+\(|\b\w+ = \(?|^[\s>-]*\d* {4,})\s*f?["'][^"']*\Z""")
_LATER_ERROR = re.compile(r"\n\W{0,4}(?:\w+\.)*\w*(?:Error|Exception)\b:")
# A call on one of these names is not a tensor or image operation.
_OTHER_OWNERS = ("self", "np", "numpy", "math", "os", "cv2", "tf", "jnp", "pd", "json", "random", "pickle")
_IN_PLACE = {"+=": "add", "-=": "sub", "*=": "mul", "/=": "div"}


@dataclass(frozen=True)
class Frame:
    """A library's frame in a traceback. `file` starts with the package's name."""

    file: str
    function: str
    code: str


@dataclass(frozen=True)
class Site:
    """Where an error was raised. `library` has the frames below the user's last line, outermost first."""

    library: list[Frame]
    own_line: str
    has_frames: bool
    above: str = ""  # The traceback from its start, with the user's outer frames.

    @cached_property
    def failing_line(self) -> str:
        return self.library[-1].code if self.library else self.own_line

    @cached_property
    def failing_calls(self) -> set[str]:
        calls = calls_in(self.failing_line)
        return calls | {name for sign, name in _IN_PLACE.items() if f" {sign} " in self.failing_line}

    @cached_property
    def outer_calls(self) -> set[str]:
        """The names of the library functions on the stack, and of the calls on the user's line."""
        return {plain_name(frame.function) for frame in self.library} | calls_in(self.own_line, owners=("self",))

    @cached_property
    def assigns_subscript(self) -> bool:
        return bool(re.search(r"\] *[-+*/|&]?=(?!=)", self.failing_line))

    @cached_property
    def reads_subscript(self) -> bool:
        value = re.split(r"\] *=(?!=)", self.failing_line)[-1]
        return bool(re.search(r"(?<!shape)(?<!size\(\))(?<=[\w)\]])\[(?![\"'])", value))


@cache
def plain_name(operation: str) -> str:
    """Return an operation's last name without the suffixes of its in-place form and its native function."""
    name = operation.rpartition(".")[2]
    return name if name.startswith("__") else re.sub(r"(?:_loss)?(?:_nd|2d_forward|_forward)?_?$", "", name) or name


def calls_in(code: str, owners: tuple[str, ...] = _OTHER_OWNERS) -> set[str]:
    # A hard wrap can fall inside a name.
    found = _CALL.findall(code) + _CALL.findall(code.replace("\n", ""))
    return {plain_name(name) for owner, name in found if owner not in owners}


def site_before(text: str, end: int) -> Site:
    """Parse the traceback that precedes the message starting at offset `end`."""
    before = _before(text, end)
    headers = list(_HEADER.finditer(before))
    if not headers:
        last = before if _ARROW.search(before) else before[-LAST_CHARACTERS:]
        return Site([], _failing_code(last, is_whole=True), has_frames=False)
    library: list[Frame] = []
    for header, following in zip(reversed(headers), [None, *reversed(headers)], strict=False):
        code = _failing_code(before[header.end() : following.start() if following else None], is_whole=not following)
        path = _LIBRARY_PATH.search(re.sub(r"\s", "", before[max(0, header.start() - 120) : header.start()]))
        if not header["file"] or not path:
            if not re.search(r"\w", code):  # The interactive prompt prints no line under its frame.
                code = "".join(_PROMPT.findall(text[max(0, end - FRAMES_REACH) : end])[-1:])
            return Site(library, code, has_frames=bool(library or code), above=before)
        library.insert(0, Frame(re.sub(r"[/\\]+", "/", path[1]) + ".py", header["function"], code))
    return Site(library, "", has_frames=True)


def is_source_code(text: str, start: int) -> bool:
    """Whether the message at `start` is a string in a line of source that the traceback quotes above its real error."""
    line = text[text.rfind("\n", 0, start) + 1 : start]
    return bool(_OPENS_A_STRING.search(line[-200:]) and _LATER_ERROR.search(text, start, start + FRAMES_REACH))


def _before(text: str, end: int) -> str:
    """Return the text from the start of the current traceback to `end`, without the exception's name."""
    before = text[max(0, end - FRAMES_REACH) : end].rpartition("(most recent call last)")[2]
    return before[:-150] + _EXCEPTION_NAME.sub("", before[-150:])


def _failing_code(block: str, *, is_whole: bool) -> str:
    """Return the failing code under a frame's header: the arrowed line, else the part over the carets, else all."""
    if arrows := _ARROW.findall(block):
        return _without_comment(arrows[-1])
    if not is_whole:  # The next header begins with its path.
        block = re.sub(r"(?:File +)?\S*\Z", "", block)
    block = re.sub(r"\A\([^\n]*\)(?=\n)", "", block)  # IPython's list of parameters
    marked = [line[len(margin) : len(margin) + len(marks)] for line, margin, marks in _CARETS.findall(block)]
    if marked and marked[-1].endswith((")", "]")):
        after = block.partition(marked[-1])[2]
        return _without_comment("\n".join(marked) + (" = " if re.match(r" *[-+*/]?=(?!=)", after) else ""))
    return _without_comment(block[:600])


def _without_comment(code: str) -> str:
    return re.sub(r"(?m)(?:^|\s)#.*", "", code)
