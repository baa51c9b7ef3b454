"""Finding one case, or one repro, by a part of its id."""

from collections.abc import Iterable

from errmatrix.catalogue.derived_file import bundled_derived
from errmatrix.catalogue.retired import Retired, former_ids, retired_cases
from errmatrix.catalogue.selection import contains, linked_cases, plain_id, suggest
from errmatrix.common.bug_reports import names_a_report
from errmatrix.common.errors import UsageError
from errmatrix.common.model import CaseInfo
from errmatrix.common.text import listed

MAX_LISTED = 25


def find_cases(ids: Iterable[str], typed: str) -> list[str]:
    """Return the ids that contain `typed`, preferring whole segments, and a lone written case to derived ones."""
    part = plain_id(typed).strip("/")
    holding = sorted(case_id for case_id in ids if part in case_id.replace("_", "-"))
    derived = bundled_derived()
    written = _best([case_id for case_id in holding if case_id not in derived], typed)
    return written if len(written) == 1 and typed.strip() not in holding else _best(holding, typed)


def _best(ids: list[str], typed: str) -> list[str]:
    whole = [case_id for case_id in ids if contains(f"/{case_id}/", f"/{typed.strip().strip('/')}/")]
    return whole or [case_id for case_id in ids if contains(f"/{case_id}/", typed)]


def find_case(ids: Iterable[str], typed: str) -> str:
    known = list(ids)
    if names_a_report(typed):
        return find_linked(filter(None, map(linked_cases().get, known)), typed)
    found = find_cases(known, typed)
    if not found or (plain_id(typed) in retired_cases() and plain_id(typed) not in found):
        former = find_cases(retired_cases(), typed)
        found = sorted(case_id for case_id in known if not set(former).isdisjoint(former_ids(case_id)))
        if former and not found:
            raise UsageError(
                f"{former[0]} was retired, and no case took its place. Give results that have it with --results."
            )
    if not found:
        raise UsageError(f"No case has {typed!r} in its id.{suggest(typed, known)} `errmatrix list` shows all.")
    if len(found) > 1:
        more = f"\n  and {len(found) - MAX_LISTED} more" if len(found) > MAX_LISTED else ""
        listing = "\n  ".join(found[:MAX_LISTED])
        raise UsageError(f"{typed!r} fits {len(found)} cases. Give more of the id:\n  {listing}{more}")
    return found[0]


def find_linked(cases: Iterable[CaseInfo], report: str) -> str:
    """Return the id of the first case that links a report, which is an address or a short name."""
    for case_id in sorted(case.id for case in cases if case.is_linked_to(report)):
        return case_id
    raise UsageError(f"No case links {report.strip()!r}. docs/cases.md shows how to add a report.")


def choose_repro(ids: list[str], typed: str, case_id: str) -> str:
    found = [repro for repro in ids if repro.startswith(typed.strip())]
    for former in () if found else (case_id, *former_ids(case_id)):
        repros = retired_cases().get(former, Retired()).repros
        found += {new for old, new in repros.items() if old.startswith(typed.strip()) and new in ids}
    if len(found) != 1:
        raise UsageError(f"--repro {typed!r} does not name one repro of {case_id}. It has {listed(ids, MAX_LISTED)}.")
    return found[0]
