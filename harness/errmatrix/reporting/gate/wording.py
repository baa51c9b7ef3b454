"""One changed repro in words, for the terminal, JUnit, GitHub and pytest alike."""

from collections import Counter
from collections.abc import Iterable, Sequence
from textwrap import indent

from errmatrix.common.messages import describe, said
from errmatrix.common.model import Outcome, Row
from errmatrix.common.subjects import title_of
from errmatrix.common.text import counted, listed, one_line, plain_diff
from errmatrix.reporting.gate.groups import Group
from errmatrix.reporting.gate.known import KnownChange
from errmatrix.reporting.gate.locating import locations
from errmatrix.reporting.gate.report import CheckReport, Difference
from errmatrix.results.comparison.kinds import KINDS
from errmatrix.results.comparison.packages import describe_differences, owners_title
from errmatrix.results.comparison.results import in_words, valid_call_of
from errmatrix.results.grading.rows import graded_outcome
from errmatrix.running.runtimes import as_run, runtime_of

MESSAGE_WIDTH = 600
MOST_IN_FULL, MOST_WITH_FACTS, MOST_CASES = 5, 12, 8
_DETAILS = ("what", "diff", "graded", "note")


def headline(difference: Difference) -> str:
    change, row = difference.change, difference.new
    lost = f" ({', '.join(change.lost)})" if change.lost else ""
    return one_line(f"{', '.join(change.kinds)}{lost}: {row.case} [{row.repro}] in {owners_title(difference.owners)}")


def outcomes_of(difference: Difference) -> tuple[Outcome, Outcome]:
    """Return the old and the new outcome of the script that `script_of` returns."""

    def outcome(row: Row) -> Outcome:
        return row.grading_outcome if difference.change.in_grading and row.grading_outcome else row.outcome

    return outcome(difference.old), outcome(difference.new)


def script_of(difference: Difference) -> str:
    texts = as_run(difference.new, runtime_of(difference.environment))
    if difference.change.kind == "result-changed":
        return valid_call_of(difference.new)
    if difference.new.outcome.kind == "unsupported" and difference.new.outcome.line is None:
        return texts.control
    return (texts.grading if difference.change.in_grading and texts.grading else texts.script).source


def facts_of(difference: Difference) -> list[tuple[str, str]]:
    """Return the (label, text) lines that describe a difference."""
    change = difference.change
    names = dict.fromkeys(each.name for each in (difference.old_environment, difference.environment))
    lines = [("what", KINDS[change.kind]), ("in", " -> ".join(names))]
    if change.kind == "result-changed":
        lines += [("before", in_words(difference.old.result)), ("after", in_words(difference.new.result))]
    else:
        lines += _change_of_outcome(difference)
    lines.append(
        ("packages", describe_differences(difference.old_environment, difference.environment) or "none differ")
    )
    lines += [("known", entry.reason) for entry in difference.known]
    return [(label, one_line(text, MESSAGE_WIDTH)) for label, text in lines]


def _change_of_outcome(difference: Difference) -> list[tuple[str, str]]:
    (old, new), change = outcomes_of(difference), difference.change
    lines = [("before", _outcome(difference.old, old)), ("after", _outcome(difference.new, new))]
    if places := _places(difference):
        lines.append(("at", places))
    if old.verdict == new.verdict and said(old) != said(new):
        lines.append(("diff", plain_diff(describe(old), describe(new))))
    before, after = graded_outcome(difference.old), graded_outcome(difference.new)
    if before and after and said(before) != said(after) and (change.lost or said(old) == said(new)):
        lines.append(("graded", plain_diff(said(before), said(after))))
    if change.in_grading:
        lines.append(("note", "this is the grading script; the minimal repro is still rejected"))
    if change.except_misses:
        lines.append(("note", f"`except {change.except_misses}` no longer catches this"))
    return lines


def _places(difference: Difference) -> str:
    was, now = locations(difference)
    if was is None or str(was) == str(now):
        return str(now or "")
    is_published = was.version != difference.old_environment.version_of(was.library)
    earlier = f"was {was}" + (f" in {title_of(was.library)} {was.version}" if is_published else "")
    return f"{now}; {earlier}" if now else earlier


def _outcome(row: Row, outcome: Outcome) -> str:
    """Describe an outcome. A checked result shows its values, which a twin script prints beside the expected ones."""
    printed = (outcome.stdout or "").strip()
    if outcome.kind != "accepted" or outcome.memory_error or not row.script.checks_result:
        return describe(outcome).replace("accepted legitimately", "accepted")
    values = f"prints {printed}" if printed else f"returns {outcome.returned}"
    return f"{'right' if outcome.legitimate else 'wrong'} result: {values}"


def group_title(group: Group) -> str:
    return headline(group.example) + (
        f", and {counted(more, 'more repro')}" if (more := len(group.members) - 1) else ""
    )


def group_facts(group: Group) -> list[tuple[str, str]]:
    others = [("also", one_line(listed(group.cases[1:], MOST_CASES)))] if group.cases[1:] else []
    return [*facts_of(group.example), *others]


def groups_text(groups: Sequence[Group]) -> str:
    """Format groups of failures as text. Shared facts appear once, the worst groups show a script, the last a title."""
    facts = list(map(group_facts, groups))
    shared = [each for each in facts[0] if each[0] in ("in", "packages") and all(each in own for own in facts)]
    parts = ["\n".join(f"  {label:9}{text}" for label, text in shared)] if shared and groups[1:] else []
    for number, (group, own) in enumerate(zip(groups, facts, strict=True)):
        is_brief = number >= MOST_IN_FULL
        shown = [each for each in own if not (groups[1:] and each in shared) and not (is_brief and each[0] in _DETAILS)]
        lines = [group_title(group), *(f"  {label:9}{text}" for label, text in shown if number < MOST_WITH_FACTS)]
        script = (
            [] if is_brief else ["", *(f"    {line}" for line in script_of(group.example).splitlines() if line), ""]
        )
        parts.append("\n".join([*lines, *script]))
    return "\n".join(parts).rstrip() + (
        "\n\n-v shows every repro with its script." if len(groups) > MOST_IN_FULL else ""
    )


def as_text(difference: Difference) -> str:
    lines = [headline(difference), *(f"  {label:9}{text}" for label, text in facts_of(difference))]
    return "\n".join([*lines, "", indent(script_of(difference), "    ")]).rstrip()


def except_notices(differences: Iterable[Difference]) -> list[str]:
    """Return a line for each `except` clause that a changed exception type now escapes, without failing the gate."""
    missed: dict[str, list[Difference]] = {}
    for each in differences:
        if each.change.except_misses:
            missed.setdefault(each.change.except_misses, []).append(each)
    lines = []
    for old, members in missed.items():
        types = " or ".join(sorted({str(each.new.outcome.type) for each in members}))
        lines.append(
            one_line(f"`except {old}` would miss the {types} of {', '.join(Group(members).cases)}", MESSAGE_WIDTH)
        )
    return lines


def stale_notice(entry: KnownChange) -> str:
    return f"Stale known change: {entry.case} shows no {entry.kind} any more. Remove its entry."


def notices(report: CheckReport) -> list[str]:
    """What the reader should know, though it fails nothing."""
    lacking: dict[tuple[str, str], list[str]] = {}
    for each in report.differences:
        if feature := each.new.outcome.missing_feature:
            lacking.setdefault((each.environment.name, feature), []).append(each.new.case)
    return [
        *(
            f"The environments differ: {name} was built without {feature}, so it cannot run {listed(cases, 5)}."
            for (name, feature), cases in lacking.items()
        ),
        *(notice for each in report.pairings if (notice := each.lacks_results)),
        *map(stale_notice, report.stale),
        *(f"{name} has no baseline, and was not compared." for name in report.unpaired),
        *report.notices,
        *([_retired_notice(report)] if report.retired else []),
        *(
            f"Skipped {counted(count, 'repro')}: {why}."
            for why, count in Counter(why for _, why in report.skipped).items()
        ),
    ]


def _retired_notice(report: CheckReport) -> str:
    return (
        f"{counted(len(report.retired), 'repro')} of the baseline were retired from the corpus, and not compared. "
        "`errmatrix check BASELINE --python PATH` still replays them, and --update takes in their successors."
    )


def verdict(report: CheckReport) -> str:
    compared = sum(len(pairing.compared) for pairing in report.pairings)
    known = sum(1 for difference in report.differences if difference.known)
    others = len(report.differences) - known - len(report.failures)
    if report.failures:
        word = "regression" if all(each.change.is_regression for each in report.failures) else "failing change"
        opening = counted(len(report.failures), word)
    else:
        opening = "Incomplete: no regression" if report.faults else "No regressions" if compared else "No verdict"
    added = sum(pairing.added for pairing in report.pairings)
    absent = sum(len(pairing.absent) for pairing in report.pairings)
    rest = f"{known} known, {counted(others, 'other change')}, {added} added, {absent} missing"
    rest += f", {len(report.retired)} retired" if report.retired else ""
    text = f"{opening} in {counted(compared, 'repro')} compared; {rest}."
    by_owner = Counter(owners_title(each.owners) for each in report.failures)
    if len(by_owner) > 1:
        text += f" By package: {', '.join(f'{count} in {owner}' for owner, count in by_owner.most_common())}."
    text += f" This is only shard {report.shard}." if report.shard else ""
    return f"{text} This check is partial: {len(report.skipped)} skipped." if report.skipped else text
