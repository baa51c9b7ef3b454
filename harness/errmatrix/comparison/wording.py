"""One changed repro in words, for the terminal, JUnit, GitHub and pytest alike."""

from collections.abc import Iterable
from textwrap import indent

from errmatrix.comparison.changes import KINDS, package_differences
from errmatrix.comparison.gate import CheckReport, Difference
from errmatrix.comparison.known import KnownChange
from errmatrix.grading.rows import graded_outcome
from errmatrix.messages import describe, said
from errmatrix.scripts import source_on
from errmatrix.text import counted, one_line, plain_diff

MESSAGE_WIDTH = 600


def headline(difference: Difference) -> str:
    lost = f" ({', '.join(difference.change.lost)})" if difference.change.lost else ""
    return one_line(f"{', '.join(difference.change.kinds)}{lost}: {difference.new.case} [{difference.new.repro}]")


def facts_of(difference: Difference) -> list[tuple[str, str]]:
    """Labelled lines of plain text."""
    old, new = difference.old.outcome, difference.new.outcome
    names = dict.fromkeys(each.name for each in (difference.old_environment, difference.environment))
    lines = [
        ("what", KINDS[difference.change.kind]),
        ("in", " -> ".join(names)),
        ("before", describe(old)),
        ("after", describe(new)),
    ]
    if old.verdict == new.verdict and said(old) != said(new):
        lines.append(("diff", plain_diff(describe(old), describe(new))))
    distinct = graded_outcome(difference.old), graded_outcome(difference.new)
    if difference.change.lost and distinct[0] and distinct[1]:
        lines.append(("graded", plain_diff(said(distinct[0]), said(distinct[1]))))
    if difference.change.except_misses:
        lines.append(("note", f"`except {difference.change.except_misses}` no longer catches this"))
    packages = package_differences(difference.old_environment, difference.environment)
    lines.append(
        ("packages", ", ".join(f"{name} {was} -> {now}" for name, (was, now) in packages.items()) or "none differ")
    )
    lines += [("known", entry.reason) for entry in difference.known]
    return [(label, one_line(text, MESSAGE_WIDTH)) for label, text in lines]


def script_of(difference: Difference) -> str:
    return source_on(difference.new.script, difference.environment.device_type)


def as_text(difference: Difference) -> str:
    lines = [headline(difference), *(f"  {label:9}{text}" for label, text in facts_of(difference))]
    return "\n".join([*lines, "", indent(script_of(difference), "    ")]).rstrip()


def except_notices(differences: Iterable[Difference]) -> list[str]:
    """Where a change of type passes the gate, yet gets past an old `except` clause."""
    cases: dict[tuple[str, str | None], dict[str, None]] = {}
    for each in differences:
        if each.change.except_misses:
            cases.setdefault((each.change.except_misses, each.new.outcome.type), {})[each.new.case] = None
    return [
        one_line(f"`except {old}` would miss the {new} of {', '.join(ids)}", MESSAGE_WIDTH)
        for (old, new), ids in cases.items()
    ]


def stale_notice(entry: KnownChange) -> str:
    return f"Stale known change: {entry.case} shows no {entry.kind} any more. Remove its entry."


def verdict(report: CheckReport) -> str:
    compared = sum(len(pairing.compared) for pairing in report.pairings)
    known = sum(bool(difference.known) for difference in report.differences)
    others = len(report.differences) - known - len(report.failures)
    word = "regression" if all(each.change.is_regression for each in report.failures) else "failing change"
    opening = (
        counted(len(report.failures), word)
        if report.failures
        else "Incomplete: no regression"
        if report.faults
        else "No regressions"
    )
    added, removed = (sum(getattr(pairing, side) for pairing in report.pairings) for side in ("added", "removed"))
    rest = f"{known} known, {counted(others, 'other change')}, {added} added, {removed} removed"
    return f"{opening} in {counted(compared, 'repro')} compared; {rest}."
