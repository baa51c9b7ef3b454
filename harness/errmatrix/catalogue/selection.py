"""What -k, --tier, --library, --cases, --corpus and --no-builtin select."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from errmatrix.catalogue.corpus import Entry, builtin_folder, bundled_corpus, case_ids, read_entry
from errmatrix.catalogue.derived_file import read_derived
from errmatrix.catalogue.retired import former_ids
from errmatrix.common.bug_reports import names_a_report
from errmatrix.common.errors import UsageError, did_you_mean
from errmatrix.common.model import DEFAULT_TIERS, KINDS, TIERS, CaseInfo, Tier, in_tier_order
from errmatrix.common.subjects import library_named, library_of

if TYPE_CHECKING:
    from errmatrix.catalogue.case import Case

# The errors that the project began with.
COMMON_CASES = (
    "index/embedding/past-end",
    "index/embedding-layer/past-end",
    "stride/view/after-slice",
    "stride/view/equal-shapes-one-parent",
    "pil/fromarray/empty-crop",
    "pil/dataloader/empty-crop",
    "pil/dataloader-workers/empty-crop",
)
# The cases of a corpus. A written one is None here, since its file is read only when it is selected.
_Contents = dict[str, Entry | None]
NO_CASES = "--no-builtin leaves no case. Name your own with --cases or --corpus."


@dataclass(frozen=True)
class CaseSelection:
    """The cases that the options select. Built-in ones are read from the corpus, so replay needs no Hypothesis."""

    keywords: Sequence[str] = ()
    folders: Sequence[Path] = ()
    corpus: Path | None = None
    builtin: bool = True
    tiers: Sequence[Tier] = DEFAULT_TIERS
    libraries: Sequence[str] = ()

    @cached_property
    def user_cases(self) -> dict[str, "Case"]:
        folders = [folder for folder in self.folders if folder.resolve() != builtin_folder().resolve()]
        if not folders:
            return {}
        from errmatrix.catalogue.loader import load_cases

        loaded = load_cases(folders)
        for case_id in sorted(loaded.keys() & set(case_ids(bundled_corpus()))):
            raise UsageError(
                f"Duplicate case id {case_id}: {loaded[case_id].origin} repeats a built-in one. Rename it."
            )
        return loaded

    def cases(self) -> list["Case"]:
        """Return the selected written cases, for generating. A -k text that matches none is not an error."""
        from errmatrix.catalogue.loader import builtin_cases

        if not (self.builtin or self.user_cases):
            raise UsageError(NO_CASES)
        if "written" not in self.tiers:
            return []
        everything = {**(builtin_cases() if self.builtin else {}), **self.user_cases}
        return [case for case_id, case in sorted(everything.items()) if is_selected(case_id, self.keywords, case.info)]

    def entries(self) -> list[Entry]:
        """The selected cases, each with the repros that the corpus has for it, which may be none."""
        return self.of_the_libraries([self.entry(case_id) for case_id in self.ids()])

    def of_the_libraries(self, entries: list[Entry], also_known: Iterable[str] = ()) -> list[Entry]:
        """Return the entries that --library selects. It has to name one of their libraries, or of `also_known`."""
        if not self.libraries:
            return entries
        owners = [
            library_of(each.info.operation, each.repros[0].script.source if each.repros else "") for each in entries
        ]
        check_libraries(self.libraries, {*owners, *also_known}, "selected case")
        return [entry for entry, owner in zip(entries, owners, strict=True) if owner in self.libraries]

    def own_entries(self) -> list[Entry]:
        """The cases that are not built in, whatever -k selects."""
        return [self.entry(case_id) for case_id in sorted(self.all_ids() - self._builtin.keys())]

    def ids(self) -> list[str]:
        known = self.all_ids()
        for keyword in (each for each in self.keywords if not any(is_selected(case_id, [each]) for case_id in known)):
            for tier in (each for each in TIERS if each not in self.tiers):
                if any(is_selected(case_id, [keyword]) for case_id in replace(self, tiers=[tier])._known):
                    raise UsageError(f"-k {keyword!r} selects only cases of the tier {tier}. Add --tier {tier}.")
        has_report = any(map(names_a_report, self.keywords))
        own = {entry.info.id: entry.info for entry in self.own_entries()} if has_report else {}
        return matching(known, self.keywords, own=own)

    def all_ids(self) -> set[str]:
        """Return the case ids before -k narrows them. A non-empty `corpus` replaces the built-in cases."""
        if self.corpus and not self.corpus.is_dir():
            raise UsageError(
                f"--corpus {self.corpus} is not a folder. Make it with `errmatrix generate --corpus {self.corpus}`."
            )
        if not self._known:
            raise UsageError(
                NO_CASES if self.tiers == DEFAULT_TIERS else f"--tier {','.join(self.tiers)} leaves no case. Change it."
            )
        return set(self._known)

    def derived_cases(self) -> list[CaseInfo]:
        """Return the built-in derived and private cases that are in the selected tiers."""
        return [entry.info for entry in self._builtin.values() if entry and entry.info.tier in self.tiers]

    def entry(self, case_id: str) -> Entry:
        folder = self.corpus or bundled_corpus()
        if case_id in self.user_cases:
            stored = read_entry(folder, case_id)
            return Entry(self.user_cases[case_id].info, stored.repros if stored else ())
        if case_id not in self._stored:
            return self._builtin[case_id] or Entry(_written(bundled_corpus(), case_id).info)
        return self._stored[case_id] or _written(folder, case_id)

    @cached_property
    def _builtin(self) -> _Contents:
        return _contents(bundled_corpus())

    @cached_property
    def _stored(self) -> _Contents:
        return _contents(self.corpus) if self.corpus else self._builtin

    @cached_property
    def _known(self) -> list[str]:
        own: _Contents = dict.fromkeys(self.user_cases)
        return [
            case_id
            for case_id, entry in ({**self._stored, **own} or self._builtin).items()
            if (entry.info.tier if entry else "written") in self.tiers
            if (self.builtin or case_id in own or case_id not in self._builtin)
        ]


def _contents(folder: Path) -> _Contents:
    return {**read_derived(folder, "private"), **read_derived(folder, "derived"), **dict.fromkeys(case_ids(folder))}


def _written(folder: Path, case_id: str) -> Entry:
    entry = read_entry(folder, case_id)
    assert entry is not None
    return entry


def parse_tiers(selectors: Iterable[str]) -> tuple[Tier, ...]:
    """Parse --tier values into tiers in their standard order. No values give an empty tuple."""
    words = {word.strip().lower() for selector in selectors for word in selector.split(",")}
    for word in sorted(words - {*TIERS, "all"}):
        raise UsageError(f"--tier {word!r} is not a tier.{did_you_mean(word, TIERS)} Use {', '.join(TIERS)} or all.")
    return TIERS if "all" in words else in_tier_order(words)


def parse_libraries(selectors: Iterable[str]) -> tuple[str, ...]:
    """Parse --library values. `all`, like no value, gives an empty tuple."""
    names = {library_named(word) for selector in selectors for word in selector.split(",")}
    return () if "all" in names else tuple(sorted(names))


def check_libraries(libraries: Iterable[str], known: set[str], among: str) -> None:
    for name in (each for each in libraries if each not in known):
        choices = ", ".join(sorted(known))
        raise UsageError(f"--library {name!r} has no {among}.{did_you_mean(name, known)} Use {choices} or all.")


def parse_kinds(selectors: Iterable[str]) -> list[str]:
    words = [word.strip().lower() for selector in selectors for word in selector.split(",")]
    for word in (each for each in words if each not in KINDS):
        raise UsageError(f"--kind {word!r} is not a kind.{did_you_mean(word, KINDS)} Use {', '.join(KINDS)}.")
    return words


def plain_id(typed: str) -> str:
    """Normalise a typed id to lower case with dashes, so that `take_along_dim` finds `take-along-dim`."""
    return typed.strip().lower().replace("_", "-")


def contains(case_id: str, part: str) -> bool:
    return plain_id(part) in case_id.replace("_", "-")


def is_selected(case_id: str, keywords: Sequence[str], case: CaseInfo | None = None) -> bool:
    """Whether there are no keywords, or one is part of the case's id, or of a former id, or names a report of it.

    The reports of a built-in case are looked up, and those of any other have to come with `case`.
    """

    def fits(keyword: str) -> bool:
        if not names_a_report(keyword):
            return any(contains(each, keyword) for each in (case_id, *former_ids(case_id)))
        known = case or linked_cases().get(case_id)
        return known is not None and known.is_linked_to(keyword, or_sibling=True)

    return not keywords or any(map(fits, keywords))


@cache
def linked_cases() -> dict[str, CaseInfo]:
    """Return the built-in cases that link a report, or are a sibling of one that does."""
    folder = bundled_corpus()
    cases = ((entry or _written(folder, case_id)).info for case_id, entry in _contents(folder).items())
    return {case.id: case for case in cases if case.links or case.sibling_of}


def matching(
    ids: Iterable[str], keywords: Sequence[str], among: str | None = None, own: Mapping[str, CaseInfo] = {}
) -> list[str]:
    """Return the ids that the keywords select. If one selects none, raise an error that calls the ids `among`."""
    known = sorted(ids)
    for keyword in keywords:
        if not any(is_selected(case_id, [keyword], own.get(case_id)) for case_id in known):
            way_out = "Change it, or leave it out." if among else "`errmatrix list` shows all."
            hint = " None links that report." if names_a_report(keyword) else suggest(keyword, known)
            raise UsageError(f"-k {keyword!r} selects no {among or 'case'}.{hint} {way_out}")
    return [case_id for case_id in known if is_selected(case_id, keywords, own.get(case_id))]


def suggest(typed: str, ids: Iterable[str]) -> str:
    """Return a "Did you mean" hint: the nearest ids, or parts of ids with as many segments as were typed."""
    length = min(3, typed.strip("/").count("/") + 1)
    segments = [case_id.split("/") for case_id in ids]
    parts = {"/".join(each[start : start + length]) for each in segments for start in range(len(each) - length + 1)}
    return did_you_mean(typed.replace("_", "-"), parts, most=2)
