"""What -k, --cases, --corpus and --no-builtin select."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from errmatrix.catalogue.corpus import Entry, builtin_folder, bundled_corpus, case_ids, read_entry
from errmatrix.errors import UsageError, did_you_mean

if TYPE_CHECKING:
    from errmatrix.catalogue.case import Case

# The errors that the project began with.
FOUNDING_CASES = (
    "index/embedding/past-end",
    "index/embedding-layer/past-end",
    "stride/view/after-slice",
    "stride/view/equal-shapes-one-parent",
    "pil/fromarray/empty-crop",
    "pil/dataloader/empty-crop",
    "pil/dataloader-workers/empty-crop",
)
NO_CASES = "--no-builtin leaves no case. Name your own with --cases or --corpus."


@dataclass(frozen=True)
class CaseSelection:
    """Built-in cases are described by the bundled corpus, so replaying them needs no Hypothesis."""

    keywords: Sequence[str] = ()
    folders: Sequence[Path] = ()
    corpus: Path | None = None
    builtin: bool = True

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
        """The selected case functions, for generating."""
        from errmatrix.catalogue.loader import builtin_cases

        if not (self.builtin or self.user_cases):
            raise UsageError(NO_CASES)
        everything = {**(builtin_cases() if self.builtin else {}), **self.user_cases}
        return [everything[case_id] for case_id in matching(everything, self.keywords)]

    def entries(self) -> list[Entry]:
        """The selected cases, each with the repros that the corpus has for it, which may be none."""
        return [self.entry(case_id) for case_id in self.ids()]

    def own_entries(self) -> list[Entry]:
        """The cases that are not built in, whatever -k selects."""
        return [self.entry(case_id) for case_id in sorted(self.all_ids() - set(case_ids(bundled_corpus())))]

    def ids(self) -> list[str]:
        return matching(self.all_ids(), self.keywords)

    def all_ids(self) -> set[str]:
        """Before -k narrows them. A corpus replaces the built-in cases, unless it is still empty."""
        if self.corpus and not self.corpus.is_dir():
            raise UsageError(
                f"--corpus {self.corpus} is not a folder. Make it with `errmatrix generate --corpus {self.corpus}`."
            )
        builtin = set(case_ids(bundled_corpus()))
        stored = set(case_ids(self.corpus)) if self.corpus else builtin
        known = ({*stored, *self.user_cases} or builtin) - (set() if self.builtin else builtin)
        if not known:
            raise UsageError(NO_CASES)
        return known

    def entry(self, case_id: str) -> Entry:
        stored = read_entry(self.corpus or bundled_corpus(), case_id)
        if case_id in self.user_cases:
            return Entry(self.user_cases[case_id].info, stored.repros if stored else ())
        if stored:
            return stored
        builtin = read_entry(bundled_corpus(), case_id)
        assert builtin is not None
        return Entry(builtin.info)


def contains(case_id: str, part: str) -> bool:
    """Case-insensitive, and `take_along_dim` finds `take-along-dim`."""
    return part.strip().lower().replace("_", "-") in case_id.replace("_", "-")


def is_selected(case_id: str, keywords: Sequence[str]) -> bool:
    return not keywords or any(contains(case_id, keyword) for keyword in keywords)


def matching(ids: Iterable[str], keywords: Sequence[str], among: str | None = None) -> list[str]:
    """`among` says which cases these are, where they are not all that `list` shows."""
    known = sorted(ids)
    for keyword in keywords:
        if not any(contains(case_id, keyword) for case_id in known):
            way_out = "Change it, or leave it out." if among else "`errmatrix list` shows all."
            raise UsageError(f"-k {keyword!r} selects no {among or 'case'}.{suggest(keyword, known)} {way_out}")
    return [case_id for case_id in known if is_selected(case_id, keywords)]


def suggest(typed: str, ids: Iterable[str]) -> str:
    """The nearest ids, or parts of ids of as many segments as were typed."""
    length = min(3, typed.strip("/").count("/") + 1)
    segments = [case_id.split("/") for case_id in ids]
    parts = {"/".join(each[start : start + length]) for each in segments for start in range(len(each) - length + 1)}
    return did_you_mean(typed.replace("_", "-"), parts, most=2)
