"""Checking the `link` that a case is declared with."""

import datetime
from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from errmatrix.common.bug_reports import BugReport, ReportedSymptom, address_of
from errmatrix.common.errors import UsageError, did_you_mean

Links = str | BugReport | Sequence[str | BugReport] | None
_SYMPTOMS = get_args(ReportedSymptom)


def checked_reports(links: Links, where: str) -> tuple[BugReport, ...]:
    """Return each link as a report with its whole address. A plain link is a report with no symptom."""
    given = links if isinstance(links, list | tuple) else [links] if links else []
    return tuple(_checked(each if isinstance(each, BugReport) else BugReport(str(each)), where) for each in given)


def _checked(report: BugReport, where: str) -> BugReport:
    address = address_of(str(report.link))
    if address is None and report.symptom:
        raise UsageError(f"{where}: {report.link!r} is no link. Give an address, or a name such as pytorch#99595.")
    if report.symptom not in (None, *_SYMPTOMS):
        hint = did_you_mean(str(report.symptom), _SYMPTOMS)
        raise UsageError(f"{where}: {report.symptom!r} is no symptom.{hint} Use one of {', '.join(_SYMPTOMS)}.")
    if report.symptom in ("refused", "message") and not report.says:
        raise UsageError(f"{where}: {report.name} needs says=, some words of its error that tell it from others.")
    try:
        seen_open = report.open_on and datetime.date.fromisoformat(str(report.open_on)).isoformat()
    except ValueError:
        raise UsageError(f"{where}: open_on is {report.open_on!r}. Give a date, such as '2026-01-31'.") from None
    return replace(report, link=address or str(report.link), release=str(report.release), open_on=seen_open)
