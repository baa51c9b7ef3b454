"""Samples: valid calls whose input can show a changed result.

A control is as small and as uniform as it can be, so it gives the same result when width and height are swapped. A
sample has distinct values in no order, sizes that are not square, and arguments that are not symmetric.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import prod

from msgspec.structs import replace

from errmatrix.catalogue.corpus import Entry
from errmatrix.common.model import ANY_RESULT, SAMPLE, CaseInfo, Facts, Repro, Script
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.tree import (
    Array,
    Buffer,
    Call,
    Constant,
    Container,
    File,
    Image,
    Node,
    Place,
    integer_of,
)
from errmatrix.generation.calls.writing import Writer, write
from errmatrix.generation.derivation.more_seeds import with_each_flag_turned, with_each_option
from errmatrix.generation.derivation.naming import bundled_stem
from errmatrix.inside.summaries import VARIES
from errmatrix.results.comparison.results import has_one_right_result
from errmatrix.running.execution.client import Job, Task, Worker

MOST_OF_AN_OPERATION = 12
# Odd, unequal, and large enough for a shape that is drawn or rotated to have corners.
IMAGE_SIZE = (11, 7)
# Cubes modulo these primes are all different.
_PRIMES = (251, 1019, 20021)
_BITS = {"1": 1, "L": 8, "LA": 16, "RGB": 24, "RGBA": 32}


def sample_entries(worker: Worker, seeds: Sequence[Seed]) -> list[Entry]:
    """Return a case for each operation, with a repro for each of its seeds and options that gives another result."""
    fit = [seed for seed in seeds if not any(isinstance(place.node, File) for place in seed.given)]
    bases = list(filter(None, worker.complete(_telling(seed) for seed in fit if not seed.is_random)))
    firsts = {seed.key: seed for seed in reversed(bases)}
    options = [
        replace(each, is_variant=True)
        for each in with_each_option(worker, [seed for seed in fit if seed.key in firsts])
    ]
    others = [*filter(None, worker.complete(map(_telling, options)))]
    others += [each for seed in firsts.values() for each in with_each_flag_turned(seed)]
    others += [each for seed in firsts.values() for each in _with_each_default_moved(seed)]
    kept: defaultdict[str, dict[str, Seed]] = defaultdict(dict)
    for seed, summary in zip([*bases, *others], worker.complete(map(_summary, [*bases, *others])), strict=True):
        if summary and any(mark in summary for mark in "~=#"):
            kept[seed.key].setdefault(summary, seed)
    return [_entry(list(own.values())[:MOST_OF_AN_OPERATION]) for own in kept.values()]


def _entry(seeds: list[Seed]) -> Entry:
    seed = seeds[0]
    case = CaseInfo(
        "/".join([*bundled_stem(seed), SAMPLE]),
        seed.operation,
        devices=("cpu",),
        legitimate="The call is valid.",
        tier="derived",
        is_valid=True,
        description="An ordinary call, kept to show when a release returns something else.",
        rule=SAMPLE,
        use=seed.use,
    )
    facts = Facts(operation=(seed.name,))
    scripts = [Script(*_written(each), facts, ANY_RESULT, is_valid=True) for each in seeds]
    return Entry(case, tuple(Repro(each, each.source, is_harmless=True) for each in scripts))


def _written(seed: Seed) -> tuple[str, int]:
    """Return the script and the line of its call. After `save`, the script opens the file to show what was written."""
    stream = next((each for each in seed.given if isinstance(each.node, Call) and each.node.name == "BytesIO"), None)
    if stream is None or seed.name != "save":
        return write(seed)
    writer = Writer(seed)
    return writer.script(writer.statement({stream.path: "file"}), "Image.open(file)", ["file = io.BytesIO()"])


def _summary(seed: Seed) -> Task[str | None]:
    source, _ = _written(seed)
    if not has_one_right_result(source):
        return None
    outcome = yield Job(Script(source), control=True, is_harmless=True, summarises=True)
    return outcome.summary if outcome.kind == "accepted" and outcome.summary != VARIES else None


def _telling(seed: Seed) -> Task[Seed | None]:
    """Make one change after another, and keep each that leaves the call valid and its result finite."""
    if not (summary := (yield from _summary(seed))):
        return None

    def first_valid(current: Seed, changed: Iterator[Seed]) -> Task[Seed]:
        for each in changed:
            found = yield from _summary(each)
            if found and (_is_finite(found) or not _is_finite(summary)):
                return each
        return current

    # Running a call that trusts its indices cannot show that other sizes or numbers are valid.
    may_vary = not _has_indices(seed)
    seed = yield from first_valid(seed, _with_larger_images(seed))
    if may_vary:
        seed = yield from first_valid(seed, _not_square(seed))
    for turn, place in enumerate(seed.given):
        nodes = _with_distinct_values(place, turn)
        seed = yield from first_valid(seed, iter([seed.with_node(place.path, node) for node in nodes]))
    for path in [place.path for place in seed.given if place.axis is None and may_vary]:
        place = next(each for each in seed.given if each.path == path)
        seed = yield from first_valid(seed, iter([seed.with_node(path, node) for node in _uneven(seed, place)]))
    return seed


def _is_finite(summary: str) -> bool:
    return not any("~" in part and "#" in part for part in summary.split("; "))


def _has_indices(seed: Seed) -> bool:
    return any(
        isinstance(each.node, Array) and each.node.may_be_indices and not each.node.is_lists for each in seed.given
    )


def _with_each_default_moved(seed: Seed) -> Iterator[Seed]:
    """Yield the seed with another number for each that it leaves to its default, since 0 and 1 hide what they do."""
    for place in () if _has_indices(seed) else seed.places:
        number = getattr(place.node, "value", None)
        if not place.argument.is_given and place.axis is None and type(number) in (int, float) and number in (0, 1):
            yield seed.with_node(place.path, Constant(number + (0.25 if isinstance(number, float) else 1)))


def _not_square(seed: Seed) -> Iterator[Seed]:
    """Yield the seed with unequal sizes in all the arrays that have the shape of its first."""
    first = next((each.node for each in seed.given if isinstance(each.node, Array)), None)
    if first and first.fill not in (None, "matrix") and len(set(first.shape) - {1}) < sum(n > 1 for n in first.shape):
        shape = tuple(size + first.shape[:at].count(size) * (size > 1) for at, size in enumerate(first.shape))
        yield seed.with_arrays(lambda each: each.with_shape(shape) if each.shape == first.shape else each)


def _with_larger_images(seed: Seed) -> Iterator[Seed]:
    images = {each.path: each.node for each in seed.given if isinstance(each.node, Image) and not each.node.source}
    largest = max((each.shape for each in images.values()), key=prod, default=None)
    for path, image in images.items():
        seed = seed.with_node(path, replace(image, shape=IMAGE_SIZE)) if image.shape == largest else seed
    if images:
        yield seed


def _with_distinct_values(place: Place, turn: int) -> list[Node]:
    """The value filled with a pattern that differs for each `turn`: first with negative numbers, where it may be."""
    node, start = place.node, 7 + 30 * turn

    def pattern(count: int) -> str:
        return f"bytes(n**3 % 251 for n in range({start}, {start + count}))"

    if isinstance(node, Buffer) and not node.source:
        return [replace(node, source=pattern(node.length).replace("bytes", node.kind, 1))]
    if isinstance(node, Image) and not node.source:
        mode = node.mode if node.mode in _BITS else "L"
        count = -(-node.shape[0] * _BITS[mode] // 8) * node.shape[1]
        converted = f'.convert("{node.mode}")' if mode != node.mode else ""
        return [replace(node, source=f'Image.frombytes("{mode}", {node.shape}, {pattern(count)}){converted}')]
    if not isinstance(node, Array) or node.is_lists or node.layout or node.fill is None or node.may_be_indices:
        return []
    count, adapter = prod(node.shape), node.adapter
    prime = next((each for each in _PRIMES if count <= each or node.dtype == "uint8"), None)
    if count < 2 or prime is None or node.fill == "matrix":
        return []
    flat = f"{adapter.alias}.arange({start}, {start + count})"
    cubes = f"{adapter.reshaped(flat, node.shape) if node.shape[1:] else flat} ** 3 % {prime}"
    if not node.is_floating:
        source = f"{cubes} > 99" if node.dtype == "bool" else adapter.cast(f"({cubes})", node.dtype)
        return [replace(node, fill=None, source=source)]
    floats, scale = adapter.cast(f"({cubes})", node.dtype), 1 << prime.bit_length()
    sources = [f"{floats} / {scale // 4} - 2"] if node.fill == "counting" else []
    return [replace(node, fill=None, source=each) for each in (*sources, f"({floats} + 1) / {scale}")]


def _uneven(seed: Seed, place: Place) -> list[Node]:
    """Return values to try in which equal numbers differ: within one list, or an integer and an earlier one."""
    node = place.node
    if (number := integer_of(node)) is not None:
        earlier = [each.node for each in seed.given if each.axis is None and each.path < place.path]
        return [Constant(number + 1)] if node in earlier and place.role.kind != "dimension" else []
    if not (isinstance(node, Container) and node.is_sequence and 1 < len(node.items) < 10):
        return []
    numbers = [each.value for each in node.items if isinstance(each, Constant) and type(each.value) in (int, float)]
    if len(numbers) < len(node.items) or len(set(numbers)) == len(numbers):
        return []
    is_float = float in map(type, numbers)
    steps = (0.125,) if is_float else (1, 2)
    spread = [[each + step * at for at, each in enumerate(numbers)] for step in steps]  # type: ignore[operator]
    spread += [[each + (at == len(numbers) - 1) for at, each in enumerate(numbers)]]  # type: ignore[operator]
    return [replace(node, items=tuple(map(Constant, each))) for each in spread]
