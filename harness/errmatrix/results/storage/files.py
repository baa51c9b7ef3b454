"""Reading and writing results files."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from errmatrix.catalogue.editions import newest_edition
from errmatrix.common.errors import UsageError
from errmatrix.common.files import as_stored, read_text, write_atomically, write_for_travel
from errmatrix.common.model import DEFAULT_TIERS, FIRST_LUCK, Results, Row, Script
from errmatrix.results.storage.baselines import (
    EDITION_FORMAT,
    MAX_PLAIN_BYTES,
    baseline_text,
    compact,
    in_few_words,
    in_full,
    with_edition,
    without_edition,
)
from errmatrix.results.storage.migrations import PACKED_FORMAT, migrated, unpacked
from errmatrix.results.storage.row_log import log_of, with_logged_rows

FORMAT = 1
# About 25 times a recording of the whole corpus.
MAX_RESULTS_BYTES = 512 * 2**20
_NO_SCRIPT = Script("")
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|\\(ud[89a-f]..)", re.IGNORECASE)


class _Header(msgspec.Struct):
    format: int
    environment: msgspec.Raw = msgspec.Raw()
    packed: msgspec.Raw = msgspec.Raw()
    edition: str | None = None


def read_results(path: Path) -> Results:
    path = as_stored(path)
    data = _without_surrogates(read_text(path, MAX_RESULTS_BYTES))
    way_out = "Record it again with `errmatrix record`, or leave it out."
    if not data or data.isspace():
        raise UsageError(f"{path} is blank. {way_out}")
    try:
        header = msgspec.json.decode(data, type=_Header)
        version = header.format
        if version > (EDITION_FORMAT if header.edition else PACKED_FORMAT if header.packed else FORMAT):
            raise UsageError(f"{path} has format {version}, newer than this errmatrix reads. Upgrade errmatrix.")
        if version < 1:
            raise UsageError(f"{path} has format {version}, which errmatrix never wrote. {way_out}")
        if header.packed:
            results = unpacked(msgspec.json.decode(data))
        elif header.edition:
            results = with_edition(msgspec.convert(in_full(msgspec.json.decode(data)), Results), header.edition)
        else:
            results = msgspec.json.decode(data, type=Results)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path} is not a results file: {error}. {way_out}") from error
    except msgspec.DecodeError as error:
        if re.search(r"(?m)^<{7} ", data):
            raise UsageError(
                f"{path} holds a merge conflict. Take either side with `git checkout --ours`, and run --update."
            ) from error
        problem = "is cut short" if "truncated" in str(error) else "is not valid JSON"
        raise UsageError(f"{path} {problem} ({error}). {way_out}") from error
    except ValueError as error:
        raise UsageError(f"{path} cannot be read: {error}. Restore it, or delete it and run --update.") from error
    except RecursionError as error:
        raise UsageError(f"{path} is nested too deeply to be a results file. {way_out}") from error
    for (case, repro), count in Counter(row.key for row in results.results).most_common(1):
        if count > 1:
            raise UsageError(f"{path} holds repro {repro} of {case} {count} times. {way_out}")
    results = with_logged_rows(path, results, MAX_RESULTS_BYTES)
    return migrated(results, knows_naming="named_by_user" in msgspec.json.decode(header.environment))


def _without_surrogates(text: str) -> str:
    """Escape the backslash of each lone surrogate in JSON text, so that it decodes as visible characters."""
    if not re.search(r"\\u[dD][89a-fA-F]", text):
        return text
    return _ESCAPE.sub(lambda escape: "\\\\" + escape[1] if escape[1] else escape[0], text)


def write_results(path: Path, results: Results, *, travels: bool = False) -> Path:
    """Write a results file with one case or row a line, for readable diffs. Return the path that it is stored at."""
    cases = ",\n".join(map(compact, results.cases))
    rows = ",\n".join(compact(_row_to_json(row)) for row in results.results)
    text = f'{compact(_head(results))[:-1]},\n"cases":[\n{cases}\n],\n"results":[\n{rows}\n]}}\n'
    (write_for_travel if travels else write_atomically)(path, text)
    log_of(path).unlink(missing_ok=True)
    return as_stored(path)


def write_baseline(path: Path, results: Results) -> None:
    """Write a baseline, leaving out its edition's scripts. With no edition, a large one takes the newest."""
    text = None
    if not results.edition:
        text = baseline_text(_head(results), results.cases, list(map(_row_to_json, results.results)))
    if text is None or len(text) > MAX_PLAIN_BYTES:
        short = without_edition(results, results.edition or newest_edition())
        head = {**_head(short), "format": EDITION_FORMAT, "edition": short.edition}
        rows = [in_few_words({**_row_to_json(row), "outcome": row.outcome}) for row in short.results]
        text = baseline_text(head, short.cases, rows)
    write_atomically(path, text)


def _head(results: Results) -> dict[str, object]:
    head: dict[str, object] = {"format": FORMAT, "errmatrix": results.errmatrix}
    head |= {key: value for key in ("subset", "libraries", "origin", "shard") if (value := getattr(results, key))}
    head |= {} if results.tiers == DEFAULT_TIERS else {"tiers": results.tiers}
    head |= {} if results.luck == FIRST_LUCK else {"luck": results.luck}
    return {**head, "environment": results.environment}


def _row_to_json(row: Row) -> dict[str, Any]:
    fields = {**msgspec.structs.asdict(row), "outcome": row.outcome.to_json(), "is_retired": None}
    return {
        key: value for key, value in fields.items() if value not in (None, False, (), "", _NO_SCRIPT) or key == "score"
    }
