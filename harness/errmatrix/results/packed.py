"""A record as diffable text: one JSON line for each case, each repro, and each run of releases with one outcome.

A run lasts from the environment that it names until the next run, so a new release adds lines only where it differs.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import msgspec

from errmatrix.files import write_atomically
from errmatrix.model import CaseInfo, Environment, Script, family_of
from errmatrix.results.record import Record, RecordRow, Variant

ENVIRONMENTS = "_environments.jsonl"


class _Case(msgspec.Struct, tag="case", tag_field="is"):
    info: CaseInfo


class _Repro(msgspec.Struct, tag="repro", tag_field="is", omit_defaults=True):
    id: str
    script: Script
    control: str
    grading: Script | None = None


class _Run(msgspec.Struct, tag="run", tag_field="is", omit_defaults=True):
    """With no `evidence`, these environments have not measured the repro."""

    start: str = msgspec.field(name="from")
    evidence: Variant | None = None


def read_record(folder: Path) -> Record:
    environments = msgspec.json.Decoder(Environment).decode_lines((folder / ENVIRONMENTS).read_bytes())
    columns = {environment.name: column for column, environment in enumerate(environments)}
    record, case = Record(environments, {}, []), ""
    decoder = msgspec.json.Decoder(_Case | _Repro | _Run)
    for path in sorted(set(folder.glob("*.jsonl")) - {folder / ENVIRONMENTS}):
        for line in decoder.decode_lines(path.read_bytes()):
            if isinstance(line, _Case):
                case = line.info.id
                record.cases[case] = line.info
            elif isinstance(line, _Repro):
                cells: list[int | None] = [None] * len(columns)
                record.rows.append(RecordRow(case, line.id, line.script, line.control, [], cells, line.grading))
            else:
                row, start = record.rows[-1], columns[line.start]
                row.cells[start:] = [line.evidence and row.place_of(line.evidence)] * (len(columns) - start)
    return record


def write_record(folder: Path, record: Record) -> None:
    """One file for each family."""
    files: defaultdict[str, list[object]] = defaultdict(list, {ENVIRONMENTS: list(record.environments)})
    for case, rows in groupby(record.rows, lambda row: row.case):
        lines = files[f"{family_of(case)}.jsonl"]
        lines.append(_Case(record.cases[case]))
        for row in rows:
            lines += [_Repro(row.repro, row.script, row.control, row.grading), *_runs(row, record.environments)]
    for name, lines in files.items():
        text = "".join(json.dumps(msgspec.to_builtins(line), separators=(",", ":")) + "\n" for line in lines)
        write_atomically(folder / name, text)
    for path in folder.glob("*.jsonl"):
        if path.name not in files:
            path.unlink()


def _runs(row: RecordRow, environments: list[Environment]) -> Iterator[_Run]:
    previous = None
    for environment, cell in zip(environments, row.cells, strict=True):
        if cell != previous:
            yield _Run(environment.name, None if cell is None else row.variants[cell])
        previous = cell
