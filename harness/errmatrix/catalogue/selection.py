"""What -k, --cases and --corpus select."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from errmatrix.catalogue.corpus import Entry, builtin_folder, bundled_corpus, case_ids, read_entry
from errmatrix.errors import UsageError, did_you_mean

if TYPE_CHECKING:
    from errmatrix.catalogue.case import Case


@dataclass(frozen=True)
class CaseSelection:
    """Built-in cases are described by the bundled corpus, so replaying them needs no Hypothesis."""

    keywords: Sequence[str] = ()
    folders: Sequence[Path] = ()
    corpus: Path | None = None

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

        everything = {**builtin_cases(), **self.user_cases}
        return [everything[case_id] for case_id in matching(everything, self.keywords)]

    def entries(self) -> list[Entry]:
        """The selected cases, each with the repros that the corpus has for it, which may be none."""
        return [self.entry(case_id) for case_id in self.ids()]

    def ids(self) -> list[str]:
        if self.corpus and not self.corpus.is_dir():
            raise UsageError(
                f"--corpus {self.corpus} is not a folder. Make it with `errmatrix generate --corpus {self.corpus}`."
            )
        known = {*case_ids(bundled_corpus()), *(case_ids(self.corpus) if self.corpus else ()), *self.user_cases}
        return matching(known, self.keywords)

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


def matching(ids: Iterable[str], keywords: Sequence[str]) -> list[str]:
    known = sorted(ids)
    for keyword in keywords:
        if not any(contains(case_id, keyword) for case_id in known):
            raise UsageError(f"-k {keyword!r} selects no case.{suggest(keyword, known)} `errmatrix list` shows all.")
    return [case_id for case_id in known if not keywords or any(contains(case_id, each) for each in keywords)]


def suggest(typed: str, ids: Iterable[str]) -> str:
    """The nearest ids, or parts of ids of as many segments as were typed."""
    length = min(3, typed.strip("/").count("/") + 1)
    segments = [case_id.split("/") for case_id in ids]
    parts = {"/".join(each[start : start + length]) for each in segments for start in range(len(each) - length + 1)}
    return did_you_mean(typed.replace("_", "-"), parts, most=2)
