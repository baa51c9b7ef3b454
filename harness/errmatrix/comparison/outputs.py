"""A check's report for machines: JSON, JUnit XML, and GitHub's summary and annotations."""

from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import msgspec

from errmatrix.comparison import wording
from errmatrix.comparison.changes import package_differences
from errmatrix.comparison.gate import CheckReport, Difference, Pairing
from errmatrix.text import counted, for_terminal, markdown_block, markdown_text, visible

# GitHub drops a step summary over 1 MiB, and shows ten annotations of a level for each step.
SUMMARY_BYTES = 1_000_000
MAX_ANNOTATIONS = 10


def as_json(report: CheckReport) -> dict[str, Any]:
    return {
        "exit_code": report.exit_code,
        "regressions": [_difference_json(each) for each in report.failures],
        "changes": [_difference_json(each) for each in report.differences if not each.fails],
        "stale": msgspec.to_builtins(report.stale),
        "faults": report.faults,
        "unpaired": report.unpaired,
        "pairs": [
            {
                "old": each.old.name,
                "new": each.new.name,
                "compared": len(each.compared),
                "added": each.added,
                "removed": each.removed,
            }
            for each in report.pairings
        ],
    }


def _difference_json(difference: Difference) -> dict[str, Any]:
    return {
        "case": difference.new.case,
        "repro": difference.new.repro,
        **msgspec.structs.asdict(difference.change),
        "known": bool(difference.known),
        "old_environment": difference.old_environment.name,
        "environment": difference.environment.name,
        "packages": package_differences(difference.old_environment, difference.environment),
        "old": difference.old.outcome.to_json(),
        "new": difference.new.outcome.to_json(),
        "source": wording.script_of(difference),
    }


def as_junit(report: CheckReport) -> bytes:
    """One suite for each pair of environments, and one test for each repro."""
    root = ElementTree.Element("testsuites", name="errmatrix")
    differences = {(each.environment.name, each.new.key): each for each in report.differences}
    for pairing in report.pairings:
        suite = ElementTree.SubElement(root, "testsuite", name=visible(pairing.new.name))
        for row in pairing.compared:
            test = _test(suite, pairing, f"{row.case}[{row.repro}]")
            if difference := differences.get((pairing.new.name, row.key)):
                tag = "failure" if difference.fails else "skipped" if difference.known else "system-out"
                attributes = (
                    {}
                    if tag == "system-out"
                    else {"message": wording.headline(difference), "type": difference.change.kind}
                )
                ElementTree.SubElement(test, tag, attributes).text = visible(wording.as_text(difference))
        for row in pairing.not_run:
            ElementTree.SubElement(_test(suite, pairing, f"{row.case}[{row.repro}]"), "error", message="not run")
        for package in pairing.missing:
            ElementTree.SubElement(_test(suite, pairing, package), "error", message="the package is missing")
    for element in [root, *root]:
        counts = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
        element.attrib.update({name: str(len(element.findall(f".//{tag}"))) for name, tag in counts.items()})
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _test(suite: ElementTree.Element, pairing: Pairing, name: str) -> ElementTree.Element:
    return ElementTree.SubElement(suite, "testcase", classname=visible(pairing.new.name), name=visible(name))


def as_step_summary(report: CheckReport, acknowledge: str, room: int = SUMMARY_BYTES) -> str:
    """Markdown of at most `room` bytes, worst first."""
    parts = ["## errmatrix", markdown_text(wording.verdict(report))]
    parts += [markdown_text(notice) for notice in [*report.faults, *map(wording.stale_notice, report.stale)][:50]]
    if report.failures:
        parts += ["To accept these changes:", markdown_block(acknowledge, "sh")]
    room -= len("\n\n".join(parts).encode()) + 200
    if room < 0:
        return ""
    for shown, difference in enumerate(report.failures):
        lines = "\n".join(f"- {label}: {markdown_text(text)}" for label, text in wording.facts_of(difference))
        script = markdown_block(wording.script_of(difference), "python")
        section = f"### {markdown_text(wording.headline(difference))}\n\n{lines}\n\n{script}"
        room -= len(section.encode()) + 2
        if room < 0:
            parts.append(f"{counted(len(report.failures) - shown, 'more is', 'more are')} in the job's log.")
            break
        parts.append(section)
    return "\n\n".join(parts) + "\n"


def as_annotations(report: CheckReport) -> Iterator[str]:
    errors = [("errmatrix: incomplete", fault) for fault in report.faults]
    for difference in report.failures[:MAX_ANNOTATIONS]:
        errors.append(
            (
                wording.headline(difference),
                "\n".join(f"{label}: {text}" for label, text in wording.facts_of(difference)),
            )
        )
    warnings = [("errmatrix: stale entry", wording.stale_notice(entry)) for entry in report.stale]
    for level, notices in (("error", errors), ("warning", warnings)):
        for title, text in notices[:MAX_ANNOTATIONS]:
            yield f"::{level} title={_escape(title).replace(':', '%3A').replace(',', '%2C')}::{_escape(text)}"


def _escape(text: str) -> str:
    return for_terminal(text).replace("%", "%25").replace("\n", "%0A")
