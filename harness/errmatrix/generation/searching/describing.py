"""Turning a shrunk draw into a case and a repro, worded from the conditions that it needs."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, cast

from errmatrix.common.model import ANY_RESULT, AS_IN_PLAIN_FORM, CaseInfo, Facts, Kind, Repro, Script
from errmatrix.common.text import joined
from errmatrix.generation.calls.tree import Array, Constant, Expression, Image, Path, Place, shape_of
from errmatrix.generation.calls.writing import short_name, write
from errmatrix.generation.derivation.describing import MAY_HAVE_MEANING, can_use_a_gpu
from errmatrix.generation.derivation.naming import Stem, slug
from errmatrix.generation.searching import forms
from errmatrix.generation.searching.searching import Found
from errmatrix.generation.searching.space import Key, data_of, images_of


class Condition(NamedTuple):
    """One thing that a defect needs. `words` follow `subject` in a sentence, and `name` goes into the case's id."""

    subject: str
    words: str
    name: str
    kind: Kind


class Described(NamedTuple):
    case: CaseInfo
    repro: Repro
    argument: str
    words: str


def main_place(found: Found) -> Place:
    seed = found.seed
    return next(iter([*data_of(seed), *images_of(seed), *seed.places]))


def describe(found: Found, stem: Stem) -> Described:
    """Return the case of a defect. Input counts as valid only if its plain form works."""
    seed, text, verdict = found.seed, found.comparison, found.verdict
    conditions = list(dict.fromkeys(_conditions(found)))
    first = conditions[0]
    words: defaultdict[str, list[str]] = defaultdict(list)
    for each in conditions:
        words[each.subject] += filter(None, [each.words])
    sentence = "; ".join(f"{subject} {joined(own)}" for subject, own in words.items())
    is_valid = not verdict.in_plain
    facts = Facts(operation=(seed.name,), argument=(first.subject,), types=seed.documented_errors)
    if is_valid:
        source, line = text.script(verdict.printed)
        check = verdict.check or f"type({text.actual}) is type({text.expected})"
        control = text.control(verdict.printed)
    else:
        (source, line), check, control = text.failing_plain_script(), ANY_RESULT, write(seed)[0]
    script = Script(source, line, facts, check, f"{sentence}.", is_valid=is_valid and not text.is_optional)
    rule = "-".join(["searched", *dict.fromkeys(slug(each.name) for each in conditions if each.name)])
    case = CaseInfo(
        "/".join([*stem, rule]),
        seed.operation,
        cause="" if is_valid else f"{sentence}.",
        fix="" if is_valid else "Call it as the repro's control does.",
        devices=("cpu", "cuda") if stem.family != "pil" and can_use_a_gpu(control) else ("cpu",),
        legitimate=AS_IN_PLAIN_FORM if is_valid else MAY_HAVE_MEANING,
        tier="derived",
        is_valid=is_valid,
        description=f"{sentence}." if is_valid else "",
        kind=first.kind,
        argument=first.subject,
        rule=rule,
        use=seed.use,
    )
    return Described(
        case, Repro(script, control, alone=True), first.subject, sentence.removeprefix(f"{first.subject} ")
    )


def _conditions(found: Found) -> Iterator[Condition]:
    """Yield the conditions, layouts first, and then the shape of the first array."""
    call, main = found.comparison.call, main_place(found)
    for key, value in sorted(found.conditions.items(), key=lambda each: each[0].aspect not in ("layout", "storage")):
        place = call.at(cast(Path, value if key.aspect == "gradient" else key.about))
        yield from _condition(key, value, place.label if place else main.label)
    drawn = call.at(main.path)
    shape = shape_of(drawn.node) if drawn and isinstance(drawn.node, Array | Image) else None
    noun = "size" if isinstance(main.node, Image) else "shape"
    yield Condition(main.label, "is as in the script" if shape is None else f"has {noun} {shape}", "", "size")


def _condition(key: Key, value: object, subject: str) -> Iterator[Condition]:
    name = str(value)
    match key.aspect:
        case "layout":
            yield Condition(subject, forms.LAYOUTS[name][1], f"{subject}-{name}", "layout")
        case "storage":
            yield Condition(subject, forms.STORAGES[name], f"{subject}-{name}", "buffer")
        case "dtype":
            yield Condition(subject, f"is {name}", name, "dtype")
        case "mode":
            yield Condition(subject, f"has mode {name}", f"mode-{name}", "mode")
        case "palette":
            yield Condition(subject, forms.PALETTES[name][1], f"palette-{name}", "mode")
        case "gradient":
            yield Condition(subject, "needs a gradient", f"{subject}-gradient", "layout")
        case "out":
            yield Condition("out", forms.LAYOUTS[name][1] if name else "is given", f"out-{name}", "layout")
        case "upstream":
            words = "is expanded" if name == "expanded" else forms.LAYOUTS[name][1]
            yield Condition("the incoming gradient", words, f"upstream-{name}", "layout")
        case "option":
            written = repr(value.value) if isinstance(value, Constant) else None
            written = short_name(value.source or "") if isinstance(value, Expression) else written
            yield Condition(subject, f"is {written}" if written else "is changed", subject, "option")
        case _:
            yield Condition(subject, "", "empty", "size")
