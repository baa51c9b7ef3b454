"""Choosing rows of a table of calls by name."""

from collections.abc import Iterable

from errmatrix import Call


def only(calls: Iterable[Call], *slugs: str) -> list[Call]:
    by_slug = {call.slug: call for call in calls}
    return [by_slug[slug] for slug in slugs]
