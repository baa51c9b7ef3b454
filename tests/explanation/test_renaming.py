"""What a rule is called decides nothing that a user is told."""

from msgspec.structs import replace

from errmatrix import explain, load_results
from errmatrix.results.matrix.matrix import build_matrix

OPERATIONS = ("torch.max", "torch.roll", "torch.fft.fftn", "torch.linalg.solve", "torch.nn.functional.bilinear")


def advice(matrix, log, former_ids):
    found = explain(log, matrix)
    order = [former_ids.get(each.case.id, each.case.id) for each in found.matches]
    return order, found.answer and (found.answer.operations, found.answer.causes, found.answer.fix)


def test_renaming_rules_changes_no_answer():
    [whole] = load_results(["published:torch-2.16"])
    cases = [each for each in whole.cases if each.operation in OPERATIONS and each.tier == "derived"]
    # The new names have one length, and sort the other way round.
    rules = {rule: f"r{number:03}" for number, rule in enumerate(sorted({each.rule for each in cases}, reverse=True))}
    ids = {each.id: f"{each.id.rpartition('/')[0]}/c{number:03}" for number, each in enumerate(reversed(cases))}
    before = replace(whole, cases=cases, results=[row for row in whole.results if row.case in ids])
    after = replace(
        whole,
        cases=[replace(each, id=ids[each.id], rule=rules[each.rule]) for each in cases],
        results=[replace(row, case=ids[row.case]) for row in before.results],
    )
    logs = {
        f'Traceback (most recent call last):\n  File "train.py", line 3, in <module>\n'
        f"    {row.script.source.splitlines()[row.script.line - 1]}\n{row.outcome.type}: {row.outcome.message}"
        for row in before.results
        if row.outcome.kind == "raised"
    }
    former_ids = {new: old for old, new in ids.items()}
    before, after = build_matrix([before]), build_matrix([after])
    answers = {log: advice(before, log, {}) for log in logs}
    assert sum(len(order) > 1 for order, _ in answers.values()) > 10
    assert {log: advice(after, log, former_ids) for log in logs} == answers
