"""The page's public reports. They name rows and columns by their numbers."""

from typing import Any

from errmatrix.reporting.report.replay_text import (
    CLOSABLE,
    MEANINGS,
    SIBLINGS,
    STATUS_WORDS,
    SYMPTOM_WORDS,
    ReplayText,
    headline,
)
from errmatrix.results.matrix.matrix import Matrix
from errmatrix.results.matrix.replays import History, replays


def page_replays(matrix: Matrix) -> dict[str, Any]:
    numbers = {(row.case, row.repro): number for number, row in enumerate(matrix.rows)}
    found = sorted(replays(matrix), key=lambda each: list(STATUS_WORDS).index(each.status))

    def described(text: ReplayText, history: History) -> dict[str, Any]:
        return {
            "row": numbers[history.row.case, history.row.repro],
            "text": text.history(history),
            "outcomes": [
                {"column": column, "release": name, "observed": said} for column, name, said in text.outcomes(history)
            ],
            "fails": history in text.replay.failing_siblings,
        }

    def entry(text: ReplayText) -> dict[str, Any]:
        replay = text.replay
        return {
            "name": replay.report.name,
            "link": replay.report.link,
            "library": replay.report.subject or "other",
            "symptom": replay.report.symptom,
            "facts": text.facts,
            "lists": [replay.status, *[SIBLINGS] * bool(replay.failing_siblings), *[CLOSABLE] * replay.is_closable],
            "row": numbers[replay.row.case, replay.row.repro],
            "script": text.script,
            "history": replay.history and described(text, replay.history),
            "siblings": [described(text, each) for each in replay.siblings],
        }

    lists: dict[str, dict[str, str]] = {
        status: {"title": title, "meaning": MEANINGS[status]} for status, title in STATUS_WORDS.items()
    }
    lists |= {name: {"title": name.capitalize(), "meaning": MEANINGS[name]} for name in (SIBLINGS, CLOSABLE)}
    entries = [entry(ReplayText(matrix, each)) for each in found]
    return {"headline": headline(found), "lists": lists, "symptoms": SYMPTOM_WORDS, "entries": entries}
