"""The packed record, the names that stand for its releases, and filling it in."""

import difflib
import importlib.util
import lzma
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from errmatrix import Outcome, UsageError, load_results
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.model import Gpu
from errmatrix.reporting.report.ranking import newest_evidence
from errmatrix.results.matrix.matrix import Matrix
from errmatrix.results.storage.files import write_results
from errmatrix.results.storage.packed import read_record, write_record
from errmatrix.results.storage.published import FOLDER, published_record
from errmatrix.results.storage.record import build_record
from errmatrix.running.execution.selection import EnvironmentSelection
from support import HOSTILE, ROOT, errmatrix, raised, results, row

OUTCOMES = st.sampled_from([None, raised(), raised(HOSTILE.replace("\udc80", "")), Outcome("crashed")])


def lines(folder):
    texts = ((lzma.open if path.suffix == ".xz" else open)(path, "rb") for path in sorted(Path(folder).iterdir()))
    return [line for text in texts for line in text.read().decode().splitlines()]


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(OUTCOMES, OUTCOMES), min_size=1, max_size=6))
def test_any_history_reads_back_whole(columns):
    record = build_record(
        results(*(row(each, f"own/op/rule{at}") for at, each in enumerate(column) if each), version=f"2.{minor}.0")
        for minor, column in enumerate(columns)
    )
    write_record(Path("record"), record)
    assert read_record(Path("record")) == record


def test_a_release_that_changes_nothing_adds_one_line_and_no_score_is_stored():
    columns = load_results(["published:all"])
    newest = next(each for each in reversed(columns) if each.environment.library == "torch")
    packages = {**newest.environment.packages, "torch": "2.99.0"}
    later = replace(newest, environment=replace(newest.environment, name="later", packages=packages))
    write_record(Path("record"), replace(build_record([*columns, later]), results=published_record().results))
    changed = [line for line in difflib.unified_diff(lines(FOLDER), lines("record"), n=0) if line[1] == "{"]
    assert len(changed) == 1
    assert not any('"score"' in line for line in lines("record"))


def test_the_record_is_small():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 1500 * len(published_record().rows)


@pytest.mark.parametrize(
    ("typed", "version"),
    [
        ("torch-2.9", "2.9.1"),
        ("torch-2.1", "2.1.2"),
        ("Pillow-13.0.0", "13.0.0"),
        ("torch", "2.16.0"),
        ("torch-1", "1.13.1"),
    ],
)
def test_what_a_published_name_means(typed, version):
    [found] = load_results([f"published:{typed}"])
    assert found.environment.version == version
    assert any(each.score for each in found.results)


@pytest.mark.parametrize("typed", ["torch-2.9.0", "torch-2.16-cuda", "kornia-0.7", ""])
def test_an_unpublished_name_lists_the_published_ones(typed):
    with pytest.raises(UsageError, match=r"is not published.*2\.9\.1, 2\.10\.0"):
        load_results([f"published:{typed}"])


def test_a_published_release_stands_wherever_a_file_does():
    assert "torch 2.9.1" in errmatrix("report", "published:torch-2.9", "published:pillow-13.0").stdout
    assert "2.16" not in errmatrix("show", "after-slice", "--results", "published:torch-2.9").stdout
    assert (
        "Said by: torch 2.9.1"
        in errmatrix(
            "explain", "--results", "published:torch-2.9", stdin=b"IndexError: index out of range in self"
        ).stdout
    )
    errmatrix("bisect", "after-slice", "--torch", "2.0..2.16", "--results", "published:torch-2.9")


@pytest.fixture
def publish():
    spec = importlib.util.spec_from_file_location("publish", ROOT / "tools/publish.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_a_gpus_column_is_compared_with_its_own_nodes_cpu(publish):
    cases = CaseSelection(["index/gather/past-end"])
    [entry, *_] = cases.entries()

    def column(device, outcome, **packages):
        made = results(row(outcome, entry.info.id, entry.repros[0].id), version="2.11.0", device=device, **packages)
        gpu = Gpu("A GPU", "9.0") if device == "cuda" else None
        return replace(made, environment=replace(made.environment, gpu=gpu))

    write_record(Path("record"), build_record([column("cpu", raised("here"))]))
    publication = publish.Publication(Path("record"), cases)
    for device in ("cpu", "cuda"):
        write_results(Path(f"node/{device}.json"), column(device, Outcome("crashed"), numpy="2.5.2"))
    with pytest.raises(UsageError, match="without the CPU results"):
        publish.take_in(publication, ["node/cuda.json"])
    publish.take_in(publication, ["node"])

    matrix = Matrix.of(read_record(Path("record")))
    titles = list(map(matrix.title, range(3)))
    assert titles == ["torch 2.11.0", "torch 2.11.0 on CPU of the GPU node", "torch 2.11.0 on CUDA"]
    assert (matrix.twins, matrix.disagreements, matrix.steps) == ({2: 1}, [], [])
    assert [each.cell.outcome.message for each in newest_evidence(matrix)] == ["here"]


def test_publishing_measures_only_what_is_not_yet_measured(pillow_new, publish):
    folder = Path(shutil.copytree(FOLDER, "record"))
    record = read_record(folder)
    new, kept = [each for each in record.rows if each.case.startswith("pil/putdata/")][:2]
    new.cells[:] = [None] * len(new.cells)
    kept.variants[kept.cells[-1]] = replace(kept.variants[kept.cells[-1]], outcome=raised("kept"))
    write_record(folder, record)

    assert publish.Publication(folder, CaseSelection()).measure(EnvironmentSelection(pillow=["13.0"]), 0) == []
    rows = {each.repro: each for each in read_record(folder).rows}
    assert rows[new.repro].cells == [None] * (len(new.cells) - 1) + [0]
    assert rows[kept.repro].variants[rows[kept.repro].cells[-1]].outcome.message == "kept"
