"""bug-reports.md: each public report, replayed on every release."""

from collections.abc import Sequence

from errmatrix.common.subjects import title_of
from errmatrix.common.text import markdown_block, markdown_code, markdown_link, markdown_table, markdown_text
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
from errmatrix.results.matrix.replays import History, Replay, replays

FILE = "bug-reports.md"
OUTCOME_WIDTH = 220


def render_replays(matrix: Matrix) -> str:
    found = replays(matrix)
    texts = [ReplayText(matrix, each) for each in found]
    siblings = [_sibling(each, sibling) for each in texts for sibling in each.replay.failing_siblings]
    closable = "\n".join(_closable(each) for each in texts if each.replay.is_closable)
    parts = [
        "# Public reports, replayed",
        f"{headline(found)} `errmatrix show NAME` prints one, as in `errmatrix show 'pytorch#99595'`. Each script is "
        "ours, and each outcome is from a real run. The reading of each thread is model-labelled.",
        *_tables([each for each in found if each.is_reproduced]),
        *_section(
            "Regressed", MEANINGS["regressed"], [_entry(each) for each in texts if each.replay.status == "regressed"]
        ),
        *_section("Siblings", MEANINGS[SIBLINGS], siblings),
        *_section("Closable", MEANINGS[CLOSABLE], [closable] if closable else []),
    ]
    for status, title in list(STATUS_WORDS.items())[1:]:
        parts += _section(title, MEANINGS[status], [_entry(each) for each in texts if each.replay.status == status])
    return "\n\n".join(parts) + "\n"


def _tables(found: Sequence[Replay]) -> list[str]:
    """Count the reports of each library, by their status and by what was reported."""
    libraries = list(dict.fromkeys(each.report.subject for each in found))

    def table(title: str, groups: dict[str, list[Replay]]) -> str:
        rows = [
            [name, *(str(sum(each.report.subject == library for each in own)) for library in libraries), str(len(own))]
            for name, own in groups.items()
            if own
        ]
        return markdown_table([title, *(title_of(each) if each else "Other" for each in libraries), "All"], rows)

    statuses = {words: [each for each in found if each.status == status] for status, words in STATUS_WORDS.items()}
    symptoms = {
        words.capitalize(): [each for each in found if each.report.symptom == symptom]
        for symptom, words in SYMPTOM_WORDS.items()
    }
    symptoms["Of those, met in a real program"] = [each for each in found if each.report.from_program]
    return (
        [table("In the newest release", {**statuses, "All": list(found)}), table("Reported", symptoms)] if found else []
    )


def _section(title: str, meaning: str, entries: list[str]) -> list[str]:
    return [f"## {title}", meaning, *entries] if entries else []


def _entry(text: ReplayText) -> str:
    replay, history = text.replay, text.replay.history
    lines = [f"{markdown_link(replay.report.link)}: {markdown_text(text.facts)}."]
    if history:
        lines += _history(text, history)
    if tried := [each for each in replay.siblings if each not in replay.failing_siblings]:
        lines.append(f"Also tried: {', '.join(markdown_text(each.row.case) for each in tried)}.")
    if replay.case.note:
        lines.append(f"Note: {markdown_text(replay.case.note)}")
    heading = f"{replay.report.name}: {replay.case.operation}"
    return _block(heading, replay.case.headline, text.script, [*lines, _case(replay.row.case, replay.row.repro)])


def _sibling(text: ReplayText, sibling: History) -> str:
    replay, row = text.replay, sibling.row
    lead = f"{replay.report.name} is mended in {replay.row.case} since {text.mended_in}."
    lines = [markdown_link(replay.report.link), *_history(text, sibling), _case(row.case, row.repro)]
    return _block(f"{row.case}, like {replay.report.name}", lead, row.script.source, lines)


def _history(text: ReplayText, history: History) -> list[str]:
    outcomes = (
        f"{markdown_text(name)}: {markdown_code(said, OUTCOME_WIDTH)}" for _, name, said in text.outcomes(history)
    )
    return [markdown_text(text.history(history)), *outcomes]


def _closable(text: ReplayText) -> str:
    replay = text.replay
    about = f"{replay.case.operation}, open as of {replay.report.open_on}, right since {text.mended_in}"
    return f"- {markdown_link(replay.report.link)}: {markdown_text(about)}."


def _case(case: str, repro: str) -> str:
    return f"Case {markdown_text(case)} (repro {markdown_text(repro)})."


def _block(heading: str, lead: str, script: str, lines: Sequence[str]) -> str:
    bullets = "\n".join(f"- {line}" for line in lines)
    return "\n\n".join(
        [f"### {markdown_text(heading)}", markdown_text(lead), markdown_block(script, "python"), bullets]
    )
