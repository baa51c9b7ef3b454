"""Case and repro ids that were released and have left the corpus, with their successors. See tools/retire.py."""

from functools import cache

import msgspec

from errmatrix.catalogue.corpus import bundled_corpus

FILE = "retired.json"


class Retired(msgspec.Struct, omit_defaults=True):
    """What became of one released case.

    Attributes:
        by: The id under which it lives on, if that is another.
        repros: For each repro that left, the one that is nearest to it now.
        near: Where no case makes its mistake any more, the nearest one of its operation.
        added: The repros that it has gained.
    """

    by: str | None = None
    repros: dict[str, str | None] = {}
    near: str | None = None
    added: tuple[str, ...] = ()


@cache
def retired_cases() -> dict[str, Retired]:
    return msgspec.json.decode((bundled_corpus() / FILE).read_bytes(), type=dict[str, Retired])


@cache
def _former() -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for case_id, retired in retired_cases().items():
        if current := retired.by or retired.near:
            found[current] = (*found.get(current, ()), case_id)
    return found


def former_ids(case_id: str) -> tuple[str, ...]:
    return _former().get(case_id, ())


def is_retired(case_id: str, repro: str) -> bool:
    return repro in retired_cases().get(case_id, Retired()).repros
