"""What a case function returns: one script with a mistake in it, and the facts of that mistake."""

import ast
import builtins
import re
import textwrap
from dataclasses import KW_ONLY, dataclass, replace

from errmatrix.common.errors import did_you_mean
from errmatrix.common.model import Spelling
from errmatrix.common.scripts import parse
from errmatrix.inside.arrays import ADAPTERS

# A script gets the import of each of these names that it uses, in this order.
IMPORTS = {
    "io": "import io",
    "os": "import os",
    "tempfile": "import tempfile",
    "np": "import numpy as np",
    "torch": "import torch",
    "F": "import torch.nn.functional as F",
    "torchvision": "import torchvision",
    "TF": "import torchvision.transforms.functional as TF",
    "Image": "from PIL import Image",
    "ImageChops": "from PIL import ImageChops",
    "ImageDraw": "from PIL import ImageDraw",
    "ImageEnhance": "from PIL import ImageEnhance",
    "ImageFilter": "from PIL import ImageFilter",
    "ImageOps": "from PIL import ImageOps",
    "ImagePalette": "from PIL import ImagePalette",
    "ImagePath": "from PIL import ImagePath",
    "ImageSequence": "from PIL import ImageSequence",
    "ImageStat": "from PIL import ImageStat",
    "nn": "from torch import nn",
    "DataLoader": "from torch.utils.data import DataLoader",
    "transforms": "from torchvision import transforms",
    "ImageFolder": "from torchvision.datasets import ImageFolder",
    "v2": "from torchvision.transforms import v2",
}
IMPORTS |= {
    each.alias: f"import {each.module} as {each.alias}" for each in ADAPTERS.values() if each.alias != each.module
}
_CHOICE = re.compile("\x01(.*?)\x02(.*?)\x03", re.DOTALL)


class Skipped(Exception):
    """Raised to discard draws that do not produce the case's mistake."""


def require(condition: object) -> None:
    """Discard the current draws unless `condition` holds."""
    if not condition:
        raise Skipped


def wrong(mistake: object, fix: object) -> str:
    """Mark the mistake inside a script's f-string. The repro gets `mistake` and its control gets `fix`."""
    return f"\x01{mistake}\x02{fix}\x03"


@dataclass(frozen=True)
class Either:
    spellings: tuple[Spelling, ...]


def either(*spellings: Spelling) -> Either:
    """A fact that a message may state in any of several ways, such as in bytes or in elements."""
    return Either(spellings)


Fact = Spelling | Either | None


@dataclass(frozen=True)
class Misuse:
    """One script, whose last statement is the wrong call.

    Attributes:
        script: Python source with the mistake marked by `wrong`. Imports are added, and so is
            `device="cuda"` when it runs on a GPU.
        then: Statements after the call, for a mistake that may surface only later.
        argument: The name of the wrong argument. Separate alternatives with spaces.
        value: The offending value: a number, a shape, a dtype, a mode or a word.
        bound: The limit or requirement that the value breaks.
        dimension: The dimension concerned, so that a message that blames another is caught.
        legitimate_if: An expression that holds when accepting the input gave a right result.
            It sees the script's variables, and the value of its last statement as `result`.
        expected: An expression for the right result, which `actual` has to equal. The repro prints both. It takes
            the place of `legitimate_if`.
        actual: An expression for what the call gave. It is the script's variable `actual` unless given.
        tolerance: With it, `actual` and `expected` are arrays of one shape that may differ by this much.
    """

    script: str
    _: KW_ONLY
    then: str = ""
    argument: str = ""
    value: Fact = None
    bound: Fact = None
    dimension: Fact = None
    legitimate_if: str | None = None
    expected: object = None
    actual: str = "actual"
    tolerance: float | None = None

    def compared(self) -> "Misuse":
        """Return the misuse with `expected` written out as a last statement and a `legitimate_if`."""
        if self.expected is None:
            return self
        if self.legitimate_if:
            raise ValueError("give expected or legitimate_if, not both")
        actual, expected = _operand(self.actual), _operand(str(self.expected))
        shown, check = f'{self.actual}, "should be", {self.expected}', f"{actual} == {expected}"
        if self.tolerance is not None:
            distance = f"float(abs({actual} - {expected}).max())"
            shown = f'"off by", {distance}'
            check = f"{actual}.shape == {expected}.shape and {distance} <= {self.tolerance}"
        check = _CHOICE.sub(r"\1", check)
        return replace(self, then=f"{_tidy(self.then)}\nprint({shown})", legitimate_if=check, expected=None)

    def render(self, package: str = "") -> tuple[str, str, int]:
        """The repro, its control, and the line on which the repro's wrong call starts.

        `package` is the one under test. It is imported too, if the script uses it.
        """
        body, after = _tidy(self.script), _tidy(self.then)
        misuse, control = (_tidy(_CHOICE.sub(rf"\{side}", f"{body}\n{after}")) for side in (1, 2))
        if misuse == control:
            raise ValueError("the script and its control are equal; mark the mistake with wrong(mistake, fix)")
        call = parse(misuse).body[-1 - len(parse(_CHOICE.sub(r"\1", after)).body)]
        header = _imports_for(misuse, package)
        if self.legitimate_if:
            _check_names(self.legitimate_if, header + misuse)
        return f"{header}{misuse}\n", f"{_imports_for(control, package)}{control}\n", header.count("\n") + call.lineno


def _operand(expression: str) -> str:
    """Return an expression in brackets, unless it binds more tightly than any operator."""
    [statement] = parse(_CHOICE.sub(r"\1", expression)).body
    tight = ast.Name, ast.Constant, ast.Call, ast.Attribute, ast.Subscript, ast.List, ast.ListComp, ast.Dict
    return expression if isinstance(getattr(statement, "value", None), tight) else f"({expression})"


def _tidy(source: str) -> str:
    return "\n".join(line.rstrip() for line in textwrap.dedent(source).splitlines() if line.strip())


def _names(source: str) -> tuple[set[str], set[str]]:
    """The names that a text reads, and those that it binds."""
    used: set[str] = set()
    bound: set[str] = set()
    for node in ast.walk(parse(source)):
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            bound.add(node.name)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
    return used, bound


def _imports_for(source: str, package: str) -> str:
    used, bound = _names(source)
    imports = dict(IMPORTS)
    if not hasattr(builtins, package) and "*" not in bound:
        imports.setdefault(package, f"import {package}")
    lines = [line for name, line in imports.items() if name in used - bound]
    return "".join(f"{line}\n" for line in lines) + ("\n" if lines else "")


def _check_names(check: str, source: str) -> None:
    """Raise NameError if `check` uses an undefined name. It would otherwise fail only once the input is accepted."""
    compile(check.strip(), "legitimate_if", "eval")
    used, own = _names(check.strip())
    known = {"result", *own, *_names(source)[1]}
    unknown = sorted(used - known - set(dir(builtins)))
    if unknown and "*" not in known:
        hint = did_you_mean(unknown[0], known)
        raise NameError(f"legitimate_if uses {unknown[0]!r}, which the script does not define.{hint}".rstrip("."))


def spellings(fact: Fact) -> tuple[Spelling, ...]:
    """Return a fact's distinct spellings as plain strs, ints and tuples, without the strategies' marker types."""
    given = () if fact is None else fact.spellings if isinstance(fact, Either) else (fact,)
    plain = (
        str(each) if isinstance(each, str) else int(each) if isinstance(each, int) else tuple(map(int, each))
        for each in given
    )
    return tuple(dict.fromkeys(plain))
