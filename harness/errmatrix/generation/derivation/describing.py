"""Turning a trial into a case and a repro, worded only from the rule's change and the measured limit."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from errmatrix.catalogue.corpus import Entry
from errmatrix.common.model import (
    AS_IN_PLAIN_FORM,
    CaseInfo,
    Facts,
    Outcome,
    Repro,
    Script,
    Spelling,
    Tier,
    id_of_valid_half,
)
from errmatrix.generation.calls.reading import ValidCall
from errmatrix.generation.calls.tree import Array, Constant, Image, Place
from errmatrix.generation.calls.writing import write
from errmatrix.generation.derivation.limits import Limit, measure
from errmatrix.generation.derivation.naming import Stem, case_id
from errmatrix.generation.derivation.shrinking import alternatives
from errmatrix.generation.derivation.trial import LEGITIMATE, Trial, attempt, is_accepted
from errmatrix.generation.rules.numbers import NumberRule
from errmatrix.generation.rules.rule import Twin
from errmatrix.generation.rules.scales import ELEMENT, INTEGER, Noun
from errmatrix.generation.rules.sizes import SizeRule
from errmatrix.inside.parameters import RECEIVER
from errmatrix.running.execution.client import Job, Task, Worker
from errmatrix.running.runtimes.rewrite import rewrite_repro

MAY_HAVE_MEANING = "The operation may give this input a meaning."
_IS_EMPTY = (
    "(lambda first: 0 in getattr(first, 'shape', getattr(first, 'size', ())))"
    "(result[0] if isinstance(result, (tuple, list)) and result else result)"
)
# The cause, keyed by the side of the limit on which the refused value lies. The control's difference is the fix.
_MEASURED = {
    "above": "{} is larger than the call accepts.",
    "below": "{} is smaller than the call accepts.",
    "between": "The call refuses {}, though it accepts a smaller and a larger one.",
    "other": "The call refuses {}, and accepts another.",
    "only": "{} does not fit the rest of the call.",
}
# The cause of a case whose repros change the argument in different ways, keyed by `is_valid`.
_IN_SEVERAL_WAYS = {
    False: "{} does not suit the call. Each repro says how.",
    True: "{} differs from that of the original call. Each repro says how.",
}


@dataclass(frozen=True, eq=False)
class Derived:
    trial: Trial
    case: CaseInfo
    repro: Repro


def as_derived(worker: Worker, trial: Trial, stem: Stem, tier: Tier) -> Task[Derived | None]:
    """Build a trial's case and repro, or None if its rule's wording would be false."""
    place, change = trial.place, trial.change
    is_mistake = trial.behaviour != LEGITIMATE and not trial.is_twin
    limit = (yield from measure(worker, trial)) if is_mistake and trial.is_rejected else None
    own = change.point.own if change.point else None
    # Another list of that length is accepted, or the scale cannot even give the valid call: something else is wrong.
    if limit and (limit.refused in limit.accepted or (own in limit.tried and own not in limit.accepted)):
        return None
    if not is_mistake and not (yield from _keeps_the_invariants(worker, trial)):
        return None
    distinct = yield from _with_a_distinct_number(worker, trial)
    if first := (yield from _at_the_limit(worker, trial, limit)):
        trial, change, distinct = first, first.change, distinct or (trial if change.is_distinct else None)
    bound = (limit and limit.spellings(trial)) or change.bound or (yield from _documented_bound(trial))
    subject = place.label if place.subscripts and place.occurrence == 1 else _spoken_label(place)
    accepted = f"; this call accepts {limit.in_words()}" if limit and limit.accepted else ""
    is_valid = trial.is_twin or (
        not is_mistake
        and (change.meaning == "valid" or (change.meaning == "if-empty" and (yield from _gives_nothing(trial))))
    )
    is_harmless = trial.behaviour == LEGITIMATE and (bool(trial.texts.check) or change.is_harmless)
    script = _script(trial, trial.legitimate_if, bound)
    repro = Repro(
        replace(script, summary=f"{subject} {change.words}{accepted}.", is_valid=is_valid and not change.is_optional),
        _control(trial, limit),
        grading=_script(distinct, trial.legitimate_if, bound) if distinct else None,
        alone=not (trial.is_rejected or is_harmless),
        is_harmless=is_harmless,
    )
    # Where a single number works, the rule may be any, such as divisibility, and not a limit.
    is_only = limit and limit.is_one_number and change.point and change.point.scale is INTEGER
    cause, fix = _words(trial, "only" if is_only else limit.side if limit else None)
    case = CaseInfo(
        case_id(stem, trial),
        trial.seed.operation,
        cause=cause if is_mistake else "",
        fix=fix if is_mistake else "",
        devices=("cpu", "cuda") if stem.family != "pil" and can_use_a_gpu(trial.texts.control) else ("cpu",),
        legitimate=AS_IN_PLAIN_FORM if trial.texts.check else MAY_HAVE_MEANING if trial.legitimate_if else None,
        tier=tier,
        is_valid=not is_mistake,
        description="" if is_mistake else cause,
        kind=change.kind,
        argument=place.plain_label,
        rule=change.rule.name,
        side="empty" if change.empties else change.rule.side if isinstance(change.rule, NumberRule | SizeRule) else "",
        use=trial.seed.use,
    )
    return Derived(trial, case, repro)


def _words(trial: Trial, side: str | None) -> tuple[str, str]:
    """Return the cause and the fix for a case. They have no numbers, so that they hold for all of its repros."""
    change, place, point = trial.change, trial.place, trial.change.point
    quantity = point.scale.noun_for(place) if point else None
    if side and not change.empties:
        cause, fix = _MEASURED[side], ""
    elif point and point.own is None and not isinstance(place.node, Array):
        cause, fix = "{} is given a number, where the original call leaves it to None.", "Leave {} to None."
    else:
        cause, fix = f"{{}} {change.rule.cause}.", change.rule.fix
        quantity = quantity if point and point.scale in (INTEGER, ELEMENT) else None
    label = _spoken_label(place)
    noun = Noun(quantity.article, f"{quantity.words} {label}") if quantity else label
    definite = Noun("that", noun.words) if noun.article in ("a", "an") else noun
    cause = cause.format(noun)
    # A parameter's name keeps its spelling at the start of a sentence.
    return cause[0].upper() + cause[1:] if noun.article else cause, fix.format(definite)


def _spoken_label(place: Place) -> Noun:
    """Return the label as prose: "an item of bands" for `bands[1]`, and "the second size" for `size 2`."""
    if place.name and place.occurrence == 2:
        return Noun("the", f"second {place.name}")
    return Noun("an", f"item of {place.plain_label}") if place.subscripts else Noun("", place.plain_label)


def _control(trial: Trial, limit: Limit | None) -> str:
    """Return the control: the nearest accepted call, or the seed if indices are unchecked or no limit is known."""
    own = trial.change.point.own if trial.change.point else None
    is_measured = limit and limit.side and not trial.seed.trusts_indices and not trial.is_finding
    nearest = limit.nearest(own, may_wrap=trial.change.kind == "dimension") if limit and is_measured else None
    if limit is None or nearest is None or nearest == own:
        return trial.texts.control
    return write(trial.seed.with_node(trial.place.path, limit.accepted[nearest]))[0]


def _keeps_the_invariants(worker: Worker, trial: Trial) -> Task[bool]:
    """Whether input that was not refused is really valid. A sparse tensor is rerun with `check_invariants=True`.

    A finding is ruled out if a layout repeated indices that the operation trusts, since no run can validate them.
    """
    node, rule = trial.place.node, trial.change.rule
    has_other_indices = (
        isinstance(node, Array) and node.may_be_indices and isinstance(rule, Twin) and not rule.keeps_the_values
    )
    if has_other_indices and trial.seed.trusts_indices and trial.is_finding:
        return False
    seed = trial.change.applied(trial.seed, trial.place)
    flags = [place for place in seed.places if place.name == "check_invariants" and place.node != Constant(True)]
    for flag in flags:
        seed = seed.with_node(flag.path, Constant(True))
    return not flags or (yield from is_accepted(worker, seed))


def _gives_nothing(trial: Trial) -> Task[bool]:
    """Whether the result is empty. An empty input that gives a black image or a NaN was never meaningful."""
    outcome = yield Job(Script(trial.texts.source, trial.texts.line, legitimate_if=_IS_EMPTY), is_harmless=True)
    return outcome.legitimate


def _documented_bound(trial: Trial) -> Task[tuple[Spelling, ...]]:
    """Return the index bound from the table of parameters, if any, for a finding that has no measured limit."""
    if not trial.is_finding or trial.change.kind != "index" or trial.seed.backward:
        return ()
    seed = yield from ValidCall.of(trial.texts.control).read(trial.seed.operation)
    bounds = () if isinstance(seed, Outcome) else seed.bounds
    return next(((bound,) for name, _, bound in bounds if name == trial.place.name), ())


def can_use_a_gpu(control: str) -> bool:
    """Whether a call can run on a GPU: it has a tensor, and uses no quantized layer, which are CPU-only."""
    has_tensors = rewrite_repro(Script(control), "", None, "cuda").script.source != control
    return has_tensors and ".quantized." not in control


def _with_a_distinct_number(worker: Worker, trial: Trial) -> Task[Trial | None]:
    """Find a trial that behaves alike with a number that a message cannot confuse with any size, for grading."""
    is_near = trial.is_rejected and isinstance(trial.change.to, int) and trial.change.to > 0
    for change in alternatives(trial, trial.seed) if is_near and not trial.change.is_distinct else ():
        found = (yield from attempt(worker, trial.seed, trial.place, change)) if change.is_distinct else None
        if found and found.behaviour == trial.behaviour:
            return found
    return None


def _at_the_limit(worker: Worker, trial: Trial, limit: Limit | None) -> Task[Trial | None]:
    """Retry with the first number past the limit, to catch off-by-one checks. None unless it behaves the same."""
    point, node = trial.change.point, trial.place.node
    if not (limit and point and limit.side == "above" and trial.change.is_distinct and int(limit.refused) > 0):
        return None
    first = max(limit.runs[0][-1] + 1, 1)
    other, words = point.scale.settings(node, point, first)[0], point.scale.words(node, point, first)
    change = dataclasses.replace(trial.change, node=other, words=words, to=first, value=(first,), is_distinct=False)
    found = yield from attempt(worker, trial.seed, trial.place, change)
    return found if found and found.is_like(trial) and first != limit.refused else None


def _script(trial: Trial, legitimate_if: str | None, bound: tuple[Spelling, ...]) -> Script:
    seed, change = trial.seed, trial.change
    changed = [trial.place, *filter(None, (seed.at(path) for path, _ in change.companions))]
    facts = Facts(
        mistake=change.mistake,
        operation=tuple(dict.fromkeys([seed.name, trial.place.owner.name])),
        argument=tuple(dict.fromkeys(name for each in changed for name in _names_of(each))),
        value=change.value,
        bound=bound,
        types=seed.documented_errors,
    )
    return Script(trial.texts.source, trial.texts.line, facts, legitimate_if)


def _names_of(place: Place) -> tuple[str, ...]:
    """What a message may call an argument."""
    if place.role == RECEIVER:
        return ("input", "image") if isinstance(place.node, Image) else ("input",)
    if place.name == "out":
        return "out", "output", "result", "written-to"
    return () if place.name in ("", "args") else (place.name,)


def as_entries(found: Iterable[Derived]) -> list[Entry]:
    """Group derived repros into cases. Where a rule gave both mistakes and valid input, those are two cases."""
    by_id = defaultdict(list)
    for each in found:
        by_id[each.case.id].append(each)
    entries = []
    for own in by_id.values():
        mistakes, valid = ([each for each in own if each.case.is_valid == is_valid] for is_valid in (False, True))
        entries += [_entry(mistakes)] if mistakes else []
        entries += [_entry(valid, is_beside_mistakes=bool(mistakes))] if valid else []
    return sorted(entries, key=lambda entry: entry.info.id)


def _entry(own: list[Derived], *, is_beside_mistakes: bool = False) -> Entry:
    """Merge the repros of one case, with wording true of them all. The case has `legitimate` if any of them does."""
    case = max((each.case for each in own), key=lambda case: case.legitimate or "")
    if len({each.case.headline for each in own}) > 1:
        wordings = {_words(each.trial, None) for each in own}
        case = _reworded(case, *wordings.pop()) if len(wordings) == 1 else _in_several_ways(case)
    if is_beside_mistakes:
        case = replace(case, id=id_of_valid_half(case.id))
    return Entry(case, tuple(each.repro for each in own))


def joined(earlier: Entry, later: Entry) -> Entry:
    """Merge two entries of one case. If their wording differs, the result gets a generic one."""
    sources, case = {repro.script.source for repro in earlier.repros}, earlier.info
    added = [repro for repro in later.repros if repro.script.source not in sources]
    if added and case.headline != later.info.headline:
        case = _in_several_ways(case)
    return Entry(replace(case, legitimate=case.legitimate or later.info.legitimate), (*earlier.repros, *added))


def _in_several_ways(case: CaseInfo) -> CaseInfo:
    return _reworded(case, _IN_SEVERAL_WAYS[case.is_valid].format(case.argument), "")


def _reworded(case: CaseInfo, cause: str, fix: str) -> CaseInfo:
    return replace(case, description=cause) if case.is_valid else replace(case, cause=cause, fix=fix)
