"""Ordering a recording's repros, so that one which is cut off has run the most valuable."""

from collections.abc import Iterable, Mapping

from errmatrix.catalogue.selection import COMMON_CASES
from errmatrix.common.model import CaseInfo, Row


def in_order_of_worth(rows: Iterable[Row], cases: Mapping[str, CaseInfo], *, on_gpu: bool) -> list[Row]:
    """Sort rows for recording: the common cases first, and written cases before derived ones.

    On a GPU a new context costs as much as hundreds of refusals by the host, so repros that may end one come later.
    """

    def place(row: Row) -> tuple[bool, ...]:
        case = cases[row.case]
        is_index = case.kind == "index"
        may_end_context = on_gpu and (row.alone or is_index)
        return row.case not in COMMON_CASES, may_end_context, case.tier != "written", not is_index

    return sorted(rows, key=place)
