"""A record as diffable text: one JSON line for each case, each repro, and each distinct piece of evidence.

A repro lists only the environments in which its evidence changes, so a new release touches only the lines of repros
that differ. Derived cases' descriptions and scripts stay in the bundled corpus. The evidence is compressed, since it is
most of the bytes and repeats itself.
"""

import hashlib
import lzma
from collections import defaultdict
from itertools import groupby
from pathlib import Path

import msgspec

from errmatrix.catalogue.corpus import Entry
from errmatrix.catalogue.derived_file import bundled_derived
from errmatrix.common.files import write_atomically
from errmatrix.common.model import CaseInfo, Environment, Repro, Script, family_of
from errmatrix.results.storage.baselines import compact
from errmatrix.results.storage.record import Record, RecordRow, Variant

ENVIRONMENTS = "_environments.jsonl"
EVIDENCE = "_evidence.jsonl.xz"
RESULTS = "_results.json.xz"


class _Evidence(msgspec.Struct):
    key: str
    evidence: Variant


class _Case(msgspec.Struct, tag="case", tag_field="is"):
    info: CaseInfo


class _Repro(msgspec.Struct, tag="repro", tag_field="is", omit_defaults=True):
    """A repro's line. `runs` maps an environment to the evidence key from there on, or None if not measured."""

    case: str
    id: str
    runs: dict[str, str | None]
    script: Script | None = None
    control: str = ""
    grading: Script | None = None


def _repro_in(entry: Entry | None, repro_id: str) -> Repro | None:
    for repro in entry.repros if entry else ():
        if repro.id == repro_id:
            return repro
    return None


def _unzipped(path: Path) -> bytes:
    return lzma.decompress(path.read_bytes()) if path.exists() else b""


def read_record(folder: Path) -> Record:
    """Read a record from its folder, skipping derived repros that have left the corpus."""
    environments = msgspec.json.Decoder(Environment).decode_lines((folder / ENVIRONMENTS).read_bytes())
    columns = {environment.name: column for column, environment in enumerate(environments)}
    lines = msgspec.json.Decoder(_Evidence).decode_lines(_unzipped(folder / EVIDENCE))
    evidence = {each.key: each.evidence for each in lines}
    results = msgspec.json.decode(_unzipped(folder / RESULTS) or "{}", type=dict[str, dict[str, str]])
    record, derived = Record(environments, {}, [], results), bundled_derived()
    decoder = msgspec.json.Decoder(_Case | _Repro)
    for line in (
        each for path in sorted(folder.glob("[!_]*.jsonl")) for each in decoder.decode_lines(path.read_bytes())
    ):
        if isinstance(line, _Case):
            record.cases[line.info.id] = line.info
            continue
        texts = line if line.script else _repro_in(derived.get(line.case), line.id)
        if texts is None or texts.script is None:
            continue
        if line.case not in record.cases:
            record.cases[line.case] = derived[line.case].info
        places: dict[str, int] = {}
        cells: list[int | None] = []
        cell = None
        for name, key in line.runs.items():
            cells += [cell] * (columns[name] - len(cells))
            cell = places.setdefault(key, len(places)) if key else None
        cells += [cell] * (len(columns) - len(cells))
        variants = [evidence[key] for key in places]
        record.rows.append(RecordRow(line.case, line.id, texts.script, texts.control, variants, cells, texts.grading))
    return record


def write_record(folder: Path, record: Record, *, quickly: bool = False) -> None:
    """Write a record: one file for each family, and one each of environments, evidence and results.

    `quickly` compresses less, for a record that will soon be written again.
    """

    def write(name: str, text: str, preset: int = 0 if quickly else 9) -> None:
        write_atomically(folder / name, lzma.compress(text.encode(), preset=preset) if name.endswith(".xz") else text)

    files: defaultdict[str, list[object]] = defaultdict(list, {ENVIRONMENTS: list(record.environments)})
    derived = bundled_derived()
    keys = {
        variant: _key_of(variant) for variant in dict.fromkeys(each for row in record.rows for each in row.variants)
    }
    for case, rows in groupby(record.rows, lambda row: row.case):
        lines, entry = files[f"{family_of(case)}.jsonl"], derived.get(case)
        if not (entry and entry.info == record.cases[case]):
            lines.append(_Case(record.cases[case]))
        for row in rows:
            runs = _runs(
                [None if cell is None else keys[row.variants[cell]] for cell in row.cells], record.environments
            )
            texts = () if _repro_in(entry, row.repro) else (row.script, row.control, row.grading)
            lines.append(_Repro(case, row.repro, runs, *texts))
    files[EVIDENCE] = [_Evidence(key, variant) for variant, key in keys.items()]
    # Whoever reads meanwhile, or after a kill, has to find the evidence of the old lines too.
    earlier = _unzipped(folder / EVIDENCE).decode()
    write(EVIDENCE, earlier + "".join(f"{compact(line)}\n" for line in files[EVIDENCE]), preset=0)
    for name, lines in files.items():
        write(name, "".join(f"{compact(line)}\n" for line in lines))
    write(RESULTS, compact(record.results))
    for path in folder.glob("*.jsonl"):
        if path.name not in files:
            path.unlink()


def _key_of(variant: Variant) -> str:
    return hashlib.sha256(compact(variant).encode()).hexdigest()[:12]


def _runs(keys: list[str | None], environments: list[Environment]) -> dict[str, str | None]:
    return {
        environment.name: key
        for environment, key, previous in zip(environments, keys, [None, *keys], strict=False)
        if key != previous
    }
