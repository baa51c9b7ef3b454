"""A user's script that ends in a valid call, and what to say when it does not."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

from errmatrix.catalogue.misuse import IMPORTS
from errmatrix.common.errors import UsageError
from errmatrix.common.files import read_text
from errmatrix.common.messages import describe
from errmatrix.common.model import Outcome, Script
from errmatrix.common.scripts import parse
from errmatrix.common.text import one_line
from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.reading import NotACall, ValidCall
from errmatrix.generation.calls.writing import names_in
from errmatrix.running.execution.client import Job, Task, Worker

# Calls that set a script up.
_PREPARES = re.compile(r"seed$|\bset_|_$|^print$|\.(?:append|insert|eval|\w+filter|filterwarnings)$")


@dataclass(frozen=True)
class UsersCall:
    path: Path
    source: str
    call: ValidCall

    @classmethod
    def read(cls, path: Path) -> "UsersCall":
        source = read_text(path).replace("\r\n", "\n")
        try:
            return cls(path, source, ValidCall.of(source))
        except NotACall as problem:
            where = f"{path}, line {problem.line}, is not a call" if problem.line else f"{path} is empty"
            raise UsageError(f"{where}. End the script with the valid call to probe, at its top level.") from None
        except (SyntaxError, ValueError) as error:
            raise UsageError(f"{path} is not Python: {error}. Mend it there.") from error

    @property
    def unprobed_lines(self) -> list[int]:
        """The line numbers of earlier calls that do more than build the last call's arguments, and are not probed."""
        *earlier, last = parse(self.source).body
        homes = {ast.unparse(each.func).rpartition(".")[0] for each in ast.walk(last) if isinstance(each, ast.Call)}
        lines = []
        for at, statement in enumerate(earlier):
            value = getattr(statement, "value", None)
            if isinstance(value, ast.Call) and ast.unparse(value.func) == "print" and value.args:
                value = value.args[0]
            if isinstance(value, ast.Call) and not _PREPARES.search(callee := ast.unparse(value.func)):
                later = names_in(*map(ast.unparse, [*earlier[at + 1 :], last]))
                is_unused = later.isdisjoint(names_in(*map(ast.unparse, getattr(statement, "targets", ()))))
                is_same_library = callee.rpartition(".")[0] in homes - set(IMPORTS) - {""}
                lines += [statement.lineno] if is_unused or is_same_library else []
        return lines

    def seed_in(self, worker: Worker, timeout: float) -> Task[Seed | UsageError]:
        """Run the script in `worker` and return its last call as a seed, or an error that says why it cannot be."""
        if worker.environment.confinement != "landlock" and (yield from self.call.gives_native_code_a_path()):
            return UsageError(
                f"{self.path} is not probed: its call gives a path to native code, and only Landlock can keep that "
                "from damaging a file. Probe it on Linux 5.13 or later, with Landlock enabled."
            )
        texts = worker.runtime.rewrite(Script(self.source), self.source)
        own = yield Job(texts.script if texts else Script(self.source), control=True, alone=True, timeout=timeout)
        if own.kind != "accepted":
            return UsageError(self._complaint(own, worker))
        seed = yield from self.call.read(timeout=3 * timeout)
        if isinstance(seed, Outcome) and seed.is_refused:
            return UsageError(self._complaint(seed, worker))
        if isinstance(seed, Outcome):
            return UsageError(
                f"The last call of {self.path} works once, but could not be examined: "
                f"{one_line(describe(seed), 300).rstrip('.')}. Probe a call that can be made twice, on small values."
            )
        return seed

    def _complaint(self, outcome: Outcome, worker: Worker) -> str:
        if outcome.is_refused:
            return f"{self.path} is not probed: {outcome.message}"
        line = f", line {outcome.line}," if outcome.line else ""
        way_out = "Raise --timeout." if outcome.kind == "hung" else "probe needs a script that works; `try` runs any."
        if outcome.type == "ModuleNotFoundError":
            way_out = "Name an interpreter that has it with --python, or add it with --torch, --pillow or --package."
        elif outcome.type == "FileNotFoundError" or "'__file__'" in (outcome.message or ""):
            way_out = "It runs in an empty folder and has no __file__, so give whole paths."
        failure = one_line(describe(outcome), 300).rstrip(".")
        return f"{self.path}{line} fails as it is in {worker.environment.name}: {failure}. {way_out}"
