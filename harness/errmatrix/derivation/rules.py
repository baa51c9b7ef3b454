"""The rules: each is one way to break one sort of argument, written once for every operation."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass

from errmatrix.catalogue.misuse import Fact, either
from errmatrix.derivation.seed import Argument, Seed
from errmatrix.model import Mistake

# One far value is not enough: a kernel that truncates to 32 bits takes 2**40 for 0.
FAR_INDICES = (10**9, 2**31 - 1, 2**40, 2**63 - 1)
FAR_NUMBERS = (2**31 - 1, 2**40, 2**63 - 1)
# Keeps a number apart from every size, so that a message which gives it can be told from one which does not.
GAP = 16
DTYPES = ("float32", "float64", "int64", "int32", "uint8", "bool")
MODES = ("L", "RGB", "RGBA", "1", "P", "I", "F", "CMYK")
INDEX_NAMES = ("index", "indices", "idx")
DIMENSION_NAMES = ("dim", "dims", "axis", "axes", "dim0", "dim1", "dim2", "start_dim", "end_dim", "dimension")


@dataclass(frozen=True)
class Breakage:
    """One wrong value for one argument. Those of one `rule` come simplest first.

    Attributes:
        rule: The last part of a case's id, with the position or the dimension where each is broken apart.
        words: The mistake, for people.
        source: An expression for the wrong value.
        is_always_wrong: No operation could give this a meaning, so accepting it is a finding.
        is_huge: It may ask for more time or memory than there is, which is no finding.
        twin: For another layout of valid values: a method call that copies them into the plain layout.
    """

    rule: str
    words: str
    source: str
    _: KW_ONLY
    mistake: Mistake = "value"
    value: Fact = None
    bound: Fact = None
    is_always_wrong: bool = False
    is_huge: bool = False
    twin: str | None = None


def break_argument(seed: Seed, argument: Argument) -> list[Breakage]:
    return [breakage for rule in RULES.get(argument.value.kind, ()) for breakage in rule(seed, argument)]


def _operand(argument: Argument) -> str:
    """The argument's source, fit to stand before a dot or a subscript."""
    return argument.source if argument.source.replace(".", "_").isidentifier() else f"({argument.source})"


def _sizes(seed: Seed) -> list[int]:
    return sorted({size for shape in seed.shapes for size in shape})


def index_values(seed: Seed, argument: Argument) -> Iterator[Breakage]:
    """Which size bounds an index is not known, so only a far one is wrong for certain, and only by its name."""
    value = argument.value
    if value.dtype not in ("int64", "int32") or value.is_empty:
        return
    limit = 2**63 if value.dtype == "int64" else 2**31
    largest = max(_sizes(seed), default=0)
    # A sparse tensor may take its size from its indices.
    is_index = argument.name in INDEX_NAMES and "sparse" not in seed.name
    classes = {
        "past-end": [largest + GAP, *_sizes(seed)],
        "negative": [-3, -1, -largest - GAP],
        "far": FAR_INDICES,
        "far-negative": [-number for number in FAR_INDICES],
    }
    for rule, numbers in classes.items():
        for number in (each for each in numbers if abs(each) < limit):
            source = f"{'torch' if value.kind == 'tensor' else 'np'}.full_like({argument.source}, {number})"
            is_far = abs(number) >= FAR_INDICES[0]
            yield Breakage(
                rule,
                f"holds {number}",
                source,
                mistake="index",
                value=number,
                is_always_wrong=is_far and is_index,
                is_huge=is_far,
            )


def numbers(seed: Seed, argument: Argument) -> Iterator[Breakage]:
    """An integer, or each position of a list of them."""
    valid = argument.value.numbers
    is_dimension = argument.name in DIMENSION_NAMES
    ends = sorted({len(shape) for shape in seed.shapes}) if is_dimension else _sizes(seed)
    beyond = max([*ends, *valid]) + GAP
    classes = {
        "negative": [-3, -1, -beyond],
        "zero": [0],
        "past-end": [beyond, *ends, *(end + 1 for end in ends)],
        "far": FAR_NUMBERS,
        "far-negative": [-number - 1 for number in FAR_NUMBERS],
    }
    for place, own in enumerate(valid):
        where = "" if argument.value.kind == "integer" else f"item {place} "
        for rule, wrong_numbers in classes.items():
            for number in dict.fromkeys(each for each in wrong_numbers if each != own):
                broken = (*valid[:place], number, *valid[place + 1 :])
                yield Breakage(
                    f"{where}{rule}".replace(" ", "-"),
                    f"{where}is {number}",
                    str(number) if argument.value.kind == "integer" else _sequence(argument, broken),
                    mistake="index" if is_dimension else "value",
                    value=either(number, broken) if where else number,
                    is_huge=rule.startswith("far"),
                )


def lengths(seed: Seed, argument: Argument) -> Iterator[Breakage]:
    valid = argument.value.numbers
    for rule, broken in {"empty": (), "too-short": valid[:-1], "too-long": (*valid, valid[-1])}.items():
        if broken or rule == "empty":
            source = _sequence(argument, broken)
            yield Breakage(rule, f"is {source}", source, value=either(len(broken), broken))


def _sequence(argument: Argument, items: tuple[int, ...]) -> str:
    return str(list(items) if argument.value.kind == "list" else items)


def shapes(seed: Seed, argument: Argument) -> Iterator[Breakage]:
    """Each is a copy, or a read past its end would land in the valid value's memory."""
    x, shape = _operand(argument), argument.value.shape
    is_tensor = argument.value.kind == "tensor"
    copy, join = (".clone()", "torch.cat") if is_tensor else (".copy()", "np.concatenate")

    def reshaped(rule: str, source: str, new: tuple[int, ...], *also: int | str) -> Breakage:
        return Breakage(rule, f"has shape {list(new)}", source, value=either(new, *also))

    for dimension, size in enumerate(shape):
        sizes = {"empty": 0, "shorter": size - 1, "longer": 2 * size}
        for rule, new in sizes.items():
            if new != size and (new > 0 or rule == "empty"):
                source = f"{join}([{x}, {x}], {dimension})" if new > size else f"{x}[{':, ' * dimension}:{new}]{copy}"
                resized = (*shape[:dimension], new, *shape[dimension + 1 :])
                yield reshaped(f"dimension-{dimension}-{rule}", source, resized, new, *(() if new else ("empty",)))
    ranks = {"higher-rank": (f"{x}[None]", (1, *shape))}
    if len(shape) > 1 and shape[0]:
        ranks["lower-rank"] = f"{x}[0]", shape[1:]
    if shape and not argument.value.is_empty:
        ranks["scalar"] = (f"{x}.flatten()[0]" if is_tensor else f"np.array({x}.flat[0])"), ()
    for rule, (source, other) in ranks.items():
        yield reshaped(rule, source + copy, other, f"{len(other)}-d", len(other))


def dtypes(seed: Seed, argument: Argument) -> Iterator[Breakage]:
    x = _operand(argument)
    for dtype in (each for each in DTYPES if each != argument.value.dtype):
        source = f"{x}.to(torch.{dtype})" if argument.value.kind == "tensor" else f"{x}.astype({dtype!r})"
        yield Breakage("dtype", f"is {dtype}", source, mistake="type", value=dtype)


def layouts(seed: Seed, argument: Argument) -> Iterator[Breakage]:
    x, shape = _operand(argument), argument.value.shape
    if not shape or argument.value.is_empty:
        return
    long_dimensions = [dimension for dimension, size in enumerate(shape) if size > 1]
    if argument.value.kind == "tensor":
        twin, library = ".clone(memory_format=torch.contiguous_format)", "torch"
        transposed = f"{x}.transpose(0, -1).contiguous().transpose(0, -1)"
        own = {
            f"expanded-dimension-{each}": f"{x}.narrow({each}, 0, 1).clone().expand{shape}" for each in long_dimensions
        }
        if len(long_dimensions) > 1:
            own["overlapping"] = f"{x}.contiguous().as_strided({shape}, {(1,) * len(shape)})"
    else:
        twin, library = ".copy()", "np"
        transposed = f"np.asfortranarray({x})"
        own = {"reversed": f"{x}[::-1].copy()[::-1]"}
    sources = {
        **({"transposed": transposed} if len(long_dimensions) > 1 else {}),
        "stepped": f"{library}.stack([{x}, {library}.zeros_like({x})], -1)[..., 0]",
        "offset": f"{library}.stack([{library}.zeros_like({x}), {x}])[1]",
        **own,
    }
    for rule, source in sources.items():
        words = "is " + rule.replace("-dimension-", " in dimension ")
        yield Breakage(rule, words, source, mistake="state", bound=either("contiguous", "overlap", "stride"), twin=twin)


def image_sizes(seed: Seed, argument: Argument) -> Iterator[Breakage]:
    width, height = argument.value.shape
    sizes = {
        "width-zero": (0, height),
        "height-zero": (width, 0),
        "narrower": (width - 1, height),
        "lower": (width, height - 1),
        "wider": (width + GAP, height),
        "higher": (width, height + GAP),
    }
    for rule, size in sizes.items():
        if size != (width, height) and (min(size) > 0 or rule.endswith("zero")):
            value = either(size, "empty") if rule.endswith("zero") else size
            yield Breakage(rule, f"has size {size}", f"{_operand(argument)}.crop({(0, 0, *size)})", value=value)


def image_modes(seed: Seed, argument: Argument) -> Iterator[Breakage]:
    """Of an image, or a text that names a mode."""
    is_text = argument.value.kind == "text"
    if is_text and argument.value.dtype not in MODES:
        return
    for mode in (each for each in MODES if each != argument.value.dtype):
        source = repr(mode) if is_text else f"{_operand(argument)}.convert({mode!r})"
        yield Breakage("mode", f"is {mode!r}" if is_text else f"has mode {mode}", source, value=mode)


def buffers(seed: Seed, argument: Argument) -> Iterator[Breakage]:
    [length] = argument.value.shape
    for rule, new in {"too-short": length - 1, "empty": 0}.items():
        if 0 <= new < length and (new or rule == "empty"):
            yield Breakage(rule, f"has {new} bytes", f"{_operand(argument)}[:{new}]", value=new, bound=length)


_ARRAY_RULES = (index_values, shapes, dtypes, layouts)
RULES: dict[str, tuple[Callable[[Seed, Argument], Iterator[Breakage]], ...]] = {
    "tensor": _ARRAY_RULES,
    "array": _ARRAY_RULES,
    "image": (image_sizes, image_modes),
    "text": (image_modes,),
    "buffer": (buffers,),
    "integer": (numbers,),
    "list": (numbers, lengths),
    "tuple": (numbers, lengths),
}
