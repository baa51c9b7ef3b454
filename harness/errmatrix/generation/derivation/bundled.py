"""Deriving the cases of the bundled seeds into a corpus."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from errmatrix.catalogue.corpus import Entry, bundled_corpus, case_ids
from errmatrix.catalogue.derived_file import read_derived, write_derived
from errmatrix.catalogue.selection import CaseSelection, is_selected
from errmatrix.common.files import read_text, write_atomically
from errmatrix.common.messages import describe
from errmatrix.common.model import Outcome
from errmatrix.common.progress import Progress
from errmatrix.common.subjects import BUILTIN_FAMILIES
from errmatrix.common.text import counted, one_line
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.writing import with_imports
from errmatrix.generation.derivation.confirming import steady
from errmatrix.generation.derivation.deriving import derive
from errmatrix.generation.derivation.describing import Derived, as_entries, joined
from errmatrix.generation.derivation.history import Shown, mended
from errmatrix.generation.derivation.naming import bundled_stem
from errmatrix.generation.derivation.samples import sample_entries
from errmatrix.generation.derivation.seed_files import Operation, annotated, bundled_operations
from errmatrix.generation.written.generator import GenerationOptions, GenerationReport
from errmatrix.results.storage.record import version_key
from errmatrix.running.execution.client import Worker

# Operations that are surveyed together. More keep the children busier, and take more memory.
BATCH = {"full": 6, "brief": 25, "private": 6}
SAVE_SECONDS = 15
RELEASES_DERIVED_IN = 3
# The progress file, which is in the corpus only while a derivation is unfinished.
JOURNAL = ".deriving.json"


class _Journal(msgspec.Struct):
    """The progress of a derivation. `terms` encodes the settings it depends on; `done` has the finished operations."""

    terms: str
    done: set[str]


def selected_operations(selection: CaseSelection) -> list[Operation]:
    """Return the bundled operations that are selected. -k matches their id prefixes and their existing case ids."""
    if not selection.builtin:
        return []
    known = {case.operation for case in selection.derived_cases() if is_selected(case.id, selection.keywords)}
    return [
        each
        for each in bundled_operations()
        if each.tier in selection.tiers
        if each.name in known
        or any(is_selected(f"{family}/{each.slug}/", selection.keywords) for family in BUILTIN_FAMILIES)
    ]


@dataclass
class Deriver:
    """Derives each operation into a corpus, in the newest environment that has its library.

    The next newest releases add defects that the newest has fixed. All other environments weed out flaky repros.
    """

    workers: Sequence[Worker]
    corpus: Path
    keywords: Sequence[str]
    options: GenerationOptions
    report: GenerationReport
    progress: Progress

    def run(self, operations: Sequence[Operation]) -> None:
        """Derive `operations`. If the run is interrupted or runs out of time, the same command resumes it."""
        self._stored = {tier: read_derived(self.corpus, tier).copy() for tier in {each.tier for each in operations}}
        self._written = set(case_ids(bundled_corpus()))
        journal = self._journal()
        pending = [each for each in operations if each.key not in journal.done]
        if len(pending) < len(operations):
            self.progress.say(f"Continuing after {counted(len(operations) - len(pending), 'operation')}")
        budget = self.options.budget_seconds or min(worker.runtime.generation_seconds for worker in self.workers)
        saved_at = started = time.monotonic()
        try:
            with self.progress.task("Deriving", len(pending)) as advance:
                for workers, batch in self._batches(pending):
                    if time.monotonic() > started + budget:
                        self.report.postponed += [each.key for each in batch]
                        continue
                    self._derive(workers, batch)
                    journal.done.update(each.key for each in batch)
                    advance(len(batch))
                    if time.monotonic() > saved_at + SAVE_SECONDS:
                        self._save(journal)
                        saved_at = time.monotonic()
        finally:
            self._save(journal)
        if not self.report.postponed:
            (self.corpus / JOURNAL).unlink()

    def _journal(self) -> _Journal:
        builds = [worker.identify() for worker in self.workers]
        terms = msgspec.json.encode([builds, self.keywords, self.options.prune]).decode()
        try:
            earlier = msgspec.json.decode(read_text(self.corpus / JOURNAL), type=_Journal)
        except Exception:  # Missing or damaged: all is derived again, and nothing is lost by that.
            return _Journal(terms, set())
        return earlier if earlier.terms == terms else _Journal(terms, set())

    def _save(self, journal: _Journal) -> None:
        for tier, entries in self._stored.items():
            write_derived(self.corpus, tier, entries.values())
        write_atomically(self.corpus / JOURNAL, msgspec.json.encode(journal))

    def _batches(self, operations: Sequence[Operation]) -> list[tuple[list[Worker], list[Operation]]]:
        groups = defaultdict(list)
        for operation in operations:
            if homes := self._homes(operation):
                groups[homes, operation.depth].append(operation)
            else:
                self.report.skipped.append(operation.key)
        return [
            ([self.workers[number] for number in homes], alike[at : at + BATCH[depth]])
            for (homes, depth), alike in sorted(groups.items())
            for at in range(0, len(alike), BATCH[depth])
        ]

    def _homes(self, operation: Operation) -> tuple[int, ...]:
        """Return the indices of one worker for each of the newest releases of the operation's library, newest first."""
        source = "".join(with_imports((), call)[0] for call in operation.calls)
        by_versions: dict[tuple[Any, ...], int] = {}
        for number, worker in enumerate(self.workers):
            subjects = worker.environment.subjects_of(source)
            if subjects <= worker.environment.installed:
                own = sorted(subjects - {"numpy"} or subjects, key=lambda name: name == "pillow")
                by_versions.setdefault(tuple(version_key(worker.environment.version_of(name)) for name in own), number)
        return tuple(by_versions[each] for each in sorted(by_versions, reverse=True)[:RELEASES_DERIVED_IN])

    def _derive(self, workers: Sequence[Worker], batch: Sequence[Operation]) -> None:
        newest, *older = workers
        depth, stored = batch[0].depth, self._stored[batch[0].tier]
        seeds = self._read(newest, batch, self.report.invalid_seeds)
        uses = {(seed.operation, seed.use) for seed in seeds}
        own = [entry for entry in stored.values() if (entry.info.operation, entry.info.use) in uses]
        kept = [] if self.options.prune else own
        found = derive(newest, seeds, bundled_stem, depth, is_wanted=Shown(newest, kept).lacks).found
        for worker in older if depth == "full" else ():
            shown = Shown(worker, [*kept, *as_entries(found)])
            old = derive(worker, self._read(worker, batch, {}), bundled_stem, depth, is_wanted=shown.lacks_finding)
            found += steady(newest, mended(newest, old.found))
        found = [each for each in map(self._finished, found) if is_selected(each.case.id, self.keywords)]
        for other in self.workers:
            if other is not newest:
                found = steady(other, found)
        selected = [entry.info.id for entry in own if is_selected(entry.info.id, self.keywords)]
        samples = sample_entries(newest, seeds) if depth != "private" else []
        samples = [each for each in samples if is_selected(each.info.id, self.keywords)]
        self._store(stored, selected, [*as_entries(found), *samples])

    def _read(self, worker: Worker, batch: Sequence[Operation], invalid: dict[str, str]) -> list[Seed]:
        calls = [(each, call) for each in batch for call in each.calls]
        answers = worker.complete(each.read(call) for each, call in calls)
        seeds = []
        for (operation, _), answer in zip(calls, answers, strict=True):
            if isinstance(answer, Outcome):
                invalid[operation.key] = one_line(describe(answer), 200)
            else:
                seeds.append(answer)
        return seeds

    def _finished(self, derived: Derived) -> Derived:
        case_id = derived.case.id + ("-derived" if derived.case.id in self._written else "")
        return replace(derived, case=structs.replace(derived.case, id=case_id))

    def _store(self, stored: dict[str, Entry], own: list[str], found: list[Entry]) -> None:
        """Merge `found` into `stored`, one repro per script, and report it. `own` are the cases derived anew."""
        before = {repro.id for case_id in own for repro in stored[case_id].repros}
        for case_id in own if self.options.prune else ():
            del stored[case_id]
        touched = set(own)
        for entry in found:
            earlier = stored.get(entry.info.id, Entry(entry.info))
            if earlier.info.headline != entry.info.headline:  # A new id keeps the stored case's wording true.
                info = structs.replace(entry.info, id=entry.info.id + ("-valid" if entry.info.is_valid else "-other"))
                entry, earlier = Entry(info, entry.repros), stored.get(info.id, Entry(info))
            both = joined(earlier, entry)
            stored[entry.info.id] = Entry(annotated(both.info), both.repros)
            touched.add(entry.info.id)
        ids = {each: [repro.id for repro in stored[each].repros] for each in touched & stored.keys()}
        after = {repro for repros in ids.values() for repro in repros}
        self.report.repros.update(sorted(ids.items()))
        self.report.added += len(after - before)
        self.report.removed += len(before - after)
