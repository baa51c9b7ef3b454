from collections import Counter

import pytest

from errmatrix.catalogue.corpus import bundled_corpus, case_ids, read_entry
from errmatrix.catalogue.loader import builtin_cases
from errmatrix.common.scripts import fix_diff
from errmatrix.generation.written.generator import agrees

CASES = builtin_cases()
ENTRIES = {case_id: read_entry(bundled_corpus(), case_id) for case_id in case_ids(bundled_corpus())}


def test_the_catalogue_is_broad():
    assert len(CASES) >= 200
    assert len({case.info.operation for case in CASES.values()}) >= 90
    assert min(Counter(case.info.family for case in CASES.values()).values()) >= 50


def test_every_case_agrees_with_its_committed_repros():
    assert CASES.keys() == ENTRIES.keys()
    stale = [
        case_id
        for case_id, case in CASES.items()
        if not (entry := ENTRIES[case_id]).repros
        or entry.info != case.info
        or not all(agrees(case, repro) for repro in entry.repros)
    ]
    assert stale == [], "run `make corpus K=ID` for each"


def test_repros_are_short_and_their_fixes_are_one_line():
    for case_id, entry in ENTRIES.items():
        for repro in entry.repros:
            lines = [line for line in repro.script.source.splitlines() if line.strip()]
            assert len(lines) <= (16 if "dataloader" in case_id else 12), case_id
            body = [line for line in fix_diff(repro.script.source, repro.control) if " import " not in line]
            assert Counter(line[0] for line in body).most_common(1)[0][1] == 1, case_id


@pytest.mark.parametrize(
    ("case_id", "body"),
    [
        ("index/embedding/past-end", "table = torch.zeros(1, 1)\nids = torch.tensor([1])\nF.embedding(ids, table)\n"),
        ("stride/view/after-slice", "x = torch.zeros(2, 3)[:, :2]\nx.view(-1)\n"),
        ("pil/fromarray/empty-crop", 'pixels = np.zeros((1, 1, 3), "uint8")\nImage.fromarray(pixels[1:1])\n'),
    ],
)
def test_the_common_cases_are_minimal(case_id, body):
    assert ENTRIES[case_id].repros[0].script.source.partition("\n\n")[2] == body


def test_the_kernels_that_a_cpu_would_miss_are_pinned():
    sources = [repro.script.source for repro in ENTRIES["index/embedding/past-end"].repros]
    assert any("* 17" in source and "torch.zeros(1, 4)" in source for source in sources)
