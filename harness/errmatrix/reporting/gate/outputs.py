"""A check's report for machines: JSON, JUnit XML, and GitHub's summary and annotations."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import msgspec

from errmatrix.common.text import counted, for_terminal, markdown_block, markdown_text, visible
from errmatrix.reporting.gate import wording
from errmatrix.reporting.gate.groups import grouped
from errmatrix.reporting.gate.locating import in_repository, location, locations
from errmatrix.reporting.gate.report import CheckReport, Difference, Pairing
from errmatrix.results.comparison.packages import package_differences

# GitHub drops a step summary over 1 MiB, and shows ten annotations of a level for each step.
SUMMARY_BYTES = 1_000_000
MAX_ANNOTATIONS = 10


def as_json(report: CheckReport) -> dict[str, Any]:
    return {
        "exit_code": report.exit_code,
        "regressions": [difference_json(each) for each in report.failures],
        "groups": [
            {"title": wording.group_title(each), "cases": each.cases, "repros": len(each.members)}
            for each in grouped(report.failures)
        ],
        "changes": [difference_json(each) for each in report.differences if not each.fails],
        "stale": msgspec.to_builtins(report.stale),
        "faults": report.faults,
        "unpaired": report.unpaired,
        "retired": [{"case": row.case, "repro": row.repro} for row in report.retired],
        "partial": bool(report.skipped or report.shard),
        "notices": wording.notices(report),
        "pairs": [
            {
                "old": each.old.name,
                "new": each.new.name,
                "compared": len(each.compared),
                "added": each.added,
                "removed": each.removed,
                "skipped": len(each.skipped),
                "missing": len(each.absent),
                "retired": len(each.retired),
            }
            for each in report.pairings
        ],
    }


def difference_json(difference: Difference) -> dict[str, Any]:
    old, new = wording.outcomes_of(difference)
    was, now = (each and str(each) for each in locations(difference))
    return {
        "case": difference.new.case,
        "repro": difference.new.repro,
        **msgspec.structs.asdict(difference.change),
        "location": now or was,
        "old_location": was,
        "new_location": now,
        "owners": difference.owners,
        "known": bool(difference.known),
        "old_environment": difference.old_environment.name,
        "environment": difference.environment.name,
        "packages": package_differences(difference.old_environment, difference.environment),
        "old": old.to_json(),
        "new": new.to_json(),
        "old_result": difference.old.result,
        "new_result": difference.new.result,
        "source": wording.script_of(difference),
    }


UNFINISHED_JUNIT = """<?xml version="1.0" encoding="utf-8"?>
<testsuites name="errmatrix" tests="1" failures="0" errors="1">
  <testsuite name="errmatrix" tests="1" failures="0" errors="1">
    <testcase classname="errmatrix" name="incomplete"><error message="The check did not finish."/></testcase>
  </testsuite>
</testsuites>
"""


def as_junit(report: CheckReport) -> bytes:
    """Return JUnit XML: a suite for each pair of environments, a test for each repro, an error for each fault."""
    root = ElementTree.Element("testsuites", name="errmatrix")
    differences = {(each.environment.name, each.new.key): each for each in report.differences}
    for pairing in report.pairings:
        suite = ElementTree.SubElement(root, "testsuite", name=visible(pairing.new.name))
        for row in pairing.compared:
            test = _test(suite, pairing, f"{row.case}[{row.repro}]")
            if difference := differences.get((pairing.new.name, row.key)):
                _add_difference(test, difference)
        for row, reason in [*pairing.skipped, *((row, "retired from the corpus") for row in pairing.retired)]:
            ElementTree.SubElement(
                _test(suite, pairing, f"{row.case}[{row.repro}]"), "skipped", message=visible(reason)
            )
        for row in pairing.not_run:
            ElementTree.SubElement(_test(suite, pairing, f"{row.case}[{row.repro}]"), "error", message="not run")
        faults = [*(report.problems if pairing is report.pairings[0] else ()), *pairing.faults]
        for number, fault in enumerate(faults, 1):
            ElementTree.SubElement(_test(suite, pairing, f"incomplete[{number}]"), "error", message=visible(fault))
        suite.set("skipped", str(len(suite.findall(".//skipped"))))  # Jenkins's schema has none on the root.
    for element in [root, *root]:
        counts = {"tests": "testcase", "failures": "failure", "errors": "error"}
        element.attrib.update({name: str(len(element.findall(f".//{tag}"))) for name, tag in counts.items()})
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _add_difference(test: ElementTree.Element, difference: Difference) -> None:
    if difference.fails:
        element = ElementTree.SubElement(
            test, "failure", message=wording.headline(difference), type=difference.change.kind
        )
    elif difference.known or difference.change.kind == "feature-missing":
        element = ElementTree.SubElement(test, "skipped", message=wording.headline(difference))
    else:
        element = ElementTree.SubElement(test, "system-out")
    element.text = visible(wording.as_text(difference))


def _test(suite: ElementTree.Element, pairing: Pairing, name: str) -> ElementTree.Element:
    return ElementTree.SubElement(suite, "testcase", classname=visible(pairing.new.name), name=visible(name))


def as_step_summary(report: CheckReport, acknowledge: str, room: int = SUMMARY_BYTES) -> str:
    """Markdown of at most `room` bytes, worst first."""
    parts = ["## errmatrix", markdown_text(wording.verdict(report))]
    parts += [markdown_text(notice) for notice in [*report.faults, *wording.notices(report)][:50]]
    if report.failures:
        parts += ["To accept these changes:", markdown_block(acknowledge, "sh")]
    room -= len("\n\n".join(parts).encode()) + 200
    if room < 0:
        return ""
    groups = grouped(report.failures)
    for shown, group in enumerate(groups):
        lines = "\n".join(f"- {label}: {markdown_text(text)}" for label, text in wording.group_facts(group))
        script = markdown_block(wording.script_of(group.example), "python")
        section = f"### {markdown_text(wording.group_title(group))}\n\n{lines}\n\n{script}"
        room -= len(section.encode()) + 2
        if room < 0:
            parts.append(f"{counted(len(groups) - shown, 'more is', 'more are')} in the job's log.")
            break
        parts.append(section)
    return "\n\n".join(parts) + "\n"


def as_annotations(report: CheckReport, checkout: Path) -> Iterator[str]:
    """Yield GitHub's commands. One whose check lies in a file of `checkout` lands on that line of the diff."""
    errors = [({"title": "errmatrix: incomplete"}, fault) for fault in report.faults]
    for group in grouped(report.failures):
        place = location(group.example)
        file = place and in_repository(place, checkout)
        where = {"file": file, "line": str(place.line)} if place and file else {}
        facts = "\n".join(f"{label}: {text}" for label, text in wording.group_facts(group))
        errors.append(({**where, "title": wording.group_title(group)}, facts))
    warnings = [({"title": "errmatrix"}, notice) for notice in wording.notices(report)]
    for level, notices in (("error", errors), ("warning", warnings)):
        for properties, text in notices[:MAX_ANNOTATIONS]:
            escaped = (
                f"{key}={_escape(own).replace(':', '%3A').replace(',', '%2C')}" for key, own in properties.items()
            )
            yield f"::{level} {','.join(escaped)}::{_escape(text)}"


def _escape(text: str) -> str:
    return for_terminal(text).replace("%", "%25").replace("\n", "%0A")
