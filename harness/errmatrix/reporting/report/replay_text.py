"""The plain sentences about a replayed report, which the Markdown, the page and the cards share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from errmatrix.common.bug_reports import ReportedSymptom
from errmatrix.common.model import Row
from errmatrix.common.subjects import title_of
from errmatrix.results.grading.symptoms import Symptom, observed, symptom_of
from errmatrix.results.matrix.matrix import Matrix
from errmatrix.results.matrix.replays import History, Replay, State, Status
from errmatrix.running.runtimes import runtime_for

SYMPTOM_WORDS: dict[ReportedSymptom | None, str] = {
    "wrong-result": "wrong result",
    "crash": "crash or hang",
    "accepted": "mistake accepted",
    "refused": "valid input refused",
    "assertion": "internal error",
    "message": "unhelpful message",
}
STATUS_WORDS: dict[Status, str] = {
    "regressed": "Regressed",
    "present": "Still there",
    "changed": "Fails in another way",
    "mended": "Mended",
    "removed": "No longer runs",
    "not-reproduced": "Not reproduced",
    "not-measured": "Not yet measured",
}
# The lists beside those of a status.
SIBLINGS, CLOSABLE = "siblings", "closable"
MEANINGS: dict[str, str] = {
    SIBLINGS: "The report is mended in its own operation, and the newest release still has the fault in a related one.",
    CLOSABLE: "The thread was open when last seen, and the newest release is right. It may have been closed since.",
    "regressed": "A release was right after the symptom first showed, and the newest shows it again.",
    "present": "The newest release shows the symptom.",
    "changed": "The symptom is gone from the newest release, and the script goes wrong in another way.",
    "mended": "The newest release is right. For a message, it now says something else.",
    "removed": "The newest release cannot run the script or its control.",
    "not-reproduced": "No recorded release shows the symptom with this script. These count in no figure.",
    "not-measured": "These need a device or a library that was not recorded, and count in no figure.",
}
_STATE_WORDS: dict[State, str] = {"shows": "shows in", "fails": "fails otherwise in", "right": "right in"}


@dataclass(frozen=True)
class ReplayText:
    matrix: Matrix
    replay: Replay

    @property
    def script(self) -> str:
        """The repro as it ran, or as it would run, on the report's device."""
        row = self.replay.row
        rewritten = runtime_for(self.replay.report.device).rewrite(row.script, row.control)
        return (rewritten.script if rewritten else row.script).source

    @property
    def mended_in(self) -> str:
        """The release from which a mended report's script is right."""
        history = self.replay.history
        assert history is not None
        return self.release(history, history.runs[-1][1][0])

    def release(self, history: History, column: int) -> str:
        """Name a column by the library that the report was made to, such as `torchvision 0.15.2`."""
        environment, subject = self.matrix.environments[column], self.replay.report.subject
        if subject and subject != history.axis.library and subject in environment.installed:
            return f"{title_of(subject)} {environment.version_of(subject)}"
        return self.matrix.title(column, history.axis)

    def span(self, history: History, columns: Sequence[int]) -> str:
        first, last = (self.release(history, column) for column in (columns[0], columns[-1]))
        return first if first == last else f"{first} to {last.rpartition(' ')[2]}"

    def history(self, history: History) -> str:
        """Such as `Shows in torch 1.4.0 to 2.2.2; right in torch 2.3.1 to 2.16.0.`"""
        words = (
            {**_STATE_WORDS, "right": "another message in"} if self.replay.report.symptom == "message" else _STATE_WORDS
        )
        parts = [f"{words[state]} {self.span(history, columns)}" for state, columns in history.runs]
        text = "; ".join(parts) or "no recorded release can run it"
        return f"{text[0].upper()}{text[1:]}."

    def outcomes(self, history: History) -> list[tuple[int, str, str]]:
        """Return the column, the release and the outcome of the last that shows the symptom, and of the newest."""
        cells = {column: history.row.at(column) for column in [*history.showing[-1:], history.newest]}
        return [(column, self.release(history, column), _outcome(cell)) for column, cell in cells.items() if cell]

    @property
    def facts(self) -> str:
        """What the report itself says, as far as it was seen."""
        report = self.replay.report
        parts = [
            SYMPTOM_WORDS[report.symptom],
            report.device != "cpu" and f"on {report.device.upper()}",
            report.release and f"reported against {report.release}",
            report.from_program and "met in a real program",
            report.open_on and f"open as of {report.open_on}",
        ]
        return ", ".join(part for part in parts if part)


def _outcome(cell: Row) -> str:
    """Describe an outcome. A script that checks its result prints it, and that says all."""
    printed = (cell.outcome.stdout or "").strip()
    if cell.outcome.verdict == "legitimate" and cell.script.checks_result:
        return "the right result"
    return f"prints {printed}" if printed and symptom_of(cell) == Symptom.WRONG_RESULT else observed(cell)


def headline(replays: Sequence[Replay]) -> str:
    """Count the reports that some release shows, by what the newest does."""
    shown = Counter(each.status for each in replays if each.is_reproduced)
    parts = ", ".join(f"{words.lower()} {shown[status]}" for status, words in STATUS_WORDS.items() if shown[status])
    return f"{shown.total()} of {len(replays)} public reports show in a recorded release" + (
        f": {parts}." if parts else "."
    )
