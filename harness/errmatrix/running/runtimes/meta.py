"""The meta runtime, which runs scripts on meta tensors. These have shapes and strides, but no data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from errmatrix.common.messages import signature
from errmatrix.common.model import CaseInfo, Outcome, Rewritten, Script
from errmatrix.running.runtimes.base import REFERENCES, Runtime
from errmatrix.running.runtimes.compile import is_about_tensors
from errmatrix.running.runtimes.rewrite import rewrite_repro

# Where a script writes the values of a tensor: a literal, a fill, or a list inside a subscript.
_DATA = re.compile(r"\btensor\([^()]*\)|\bfull(?:_like)?\(.*|fill_?\(.*|\[(?:[^\[\]\n]*, )?\[[^\n]*?\]")
_INDEX_TENSOR = re.compile(r"\btensor\(\[*-?\d+[\]),]|\bint(?:32|64)\b")
# Reading a value fails on the meta device, whatever the mistake.
_READS_VALUES = re.compile(r"\.(?:tolist|item|numpy)\(")


@dataclass(frozen=True)
class Meta(Runtime):
    mode: str = "meta"

    needs_torch = True
    # The first call imports the decompositions, which every child would do again.
    preparation = "import torch\nx = torch.ones(2, device='meta')\nx.index_select(0, x.long()) + 1"
    requirement = "It takes torch 2.0 or later."

    def suits(self, case: CaseInfo, script: Script, subjects: frozenset[str]) -> bool:
        is_able = super().suits(case, script, subjects) and is_about_tensors(case, subjects)
        return is_able and not (_has_mistake_in_data(script) or _READS_VALUES.search(script.source))

    def rewrite(self, script: Script, control: str, grading: Script | None = None) -> Rewritten:
        return rewrite_repro(script, control, grading, self.mode)

    def rewrite_users_script(self, source: str) -> str | None:
        return self.rewrite(Script(source), source).control

    def classify(self, outcome: Outcome, *, healthy: bool) -> Outcome:
        """Count a result as legitimate if its `legitimate_if` raised, since meta tensors have no values to check."""
        return replace(outcome, check_error=None, legitimate=True) if outcome.check_error else outcome

    def doubts(self, script: Script, control: str, ran: Script) -> list[Script]:
        """Return scripts that test whether the CPU rejects the repro whatever values its tensors hold."""

        def with_zeros(source: str, floats: bool) -> Script:
            return Script(f"{REFERENCES}.zero_all_inputs(floats={floats})\n{source}")

        source = script.source
        return [Script(source), with_zeros(source, False), with_zeros(source, True), with_zeros(control, False)]

    def settle(self, outcome: Outcome, answers: Sequence[Outcome]) -> Outcome:
        on_cpu, without_indices, without_data, control = answers
        needs_no_data = (
            on_cpu.kind == without_data.kind == "raised"
            and signature(on_cpu) == signature(without_indices)
            and control.kind == "accepted"
        )
        return replace(outcome, legitimate=not needs_no_data)


def _has_mistake_in_data(script: Script) -> bool:
    """Whether the source shows that the mistake is in a tensor's values. `Meta.settle` finds the other such cases."""
    facts, value = script.facts, next(iter(script.facts.value), None)
    if any(name.startswith(("dim", "axis")) for name in facts.argument[:1]):
        return False
    if facts.mistake == "index" and _INDEX_TENSOR.search(script.source):
        return True
    number = re.compile(rf"(?<![\w.-]){value}(?![\w.])")
    return isinstance(value, int) and any(number.search(found[0]) for found in _DATA.finditer(script.source))
