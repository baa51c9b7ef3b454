"""Reading and writing results files."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from errmatrix.errors import UsageError
from errmatrix.files import detect_encoding, read_bytes, write_atomically
from errmatrix.model import Results, Row

FORMAT = 1
# About sixty times a recording of the whole corpus.
MAX_RESULTS_BYTES = 64 * 2**20
# errmatrix writes these beside results, so a folder search passes over them.
OWN_OUTPUTS = {"matrix.json"}
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|\\(ud[89a-f]..)", re.IGNORECASE)


class _Header(msgspec.Struct):
    format: int


def read_results(path: Path) -> Results:
    data = _as_utf8(read_bytes(path, MAX_RESULTS_BYTES))
    way_out = "Record it again with `errmatrix record`, or leave it out."
    if not data or data.isspace():
        raise UsageError(f"{path} is blank. {way_out}")
    try:
        version = msgspec.json.decode(data, type=_Header).format
        if version > FORMAT:
            raise UsageError(f"{path} has format {version}, newer than format {FORMAT}. Upgrade errmatrix.")
        if version < 1:
            raise UsageError(f"{path} has format {version}, which errmatrix never wrote. {way_out}")
        results = msgspec.json.decode(data, type=Results)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path} is not a results file: {error}. {way_out}") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        problem = "is cut short" if "truncated" in str(error) else "is not valid JSON"
        raise UsageError(f"{path} {problem} ({error}). {way_out}") from error
    except RecursionError as error:
        raise UsageError(f"{path} is nested too deeply to be a results file. {way_out}") from error
    for (case, repro), count in Counter(row.key for row in results.results).most_common(1):
        if count > 1:
            raise UsageError(f"{path} holds repro {repro} of {case} {count} times. {way_out}")
    return results


def _as_utf8(data: bytes) -> bytes:
    """Without a byte order mark, and with each lone surrogate escape turned into visible text."""
    encoding = detect_encoding(data)
    data = data.removeprefix(b"\xef\xbb\xbf") if encoding == "utf-8-sig" else data.decode(encoding, "replace").encode()
    if re.search(rb"\\u[dD][89a-fA-F]", data):
        return _ESCAPE.sub(lambda escape: b"\\\\" + escape[1] if escape[1] else escape[0], data)
    return data


def find_results(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        found = sorted(file for file in path.rglob("*.json") if file.name not in OWN_OUTPUTS and file.is_file())
        # Beside a `results` folder, other JSON (a saved `--json` output, say) is not results.
        outputs = {file.parent.parent for file in found if file.parent.name == "results"}
        found = [file for file in found if file.parent not in outputs or _claims_to_be_results(file)]
        if not found:
            raise UsageError(f"{path} holds no results file (*.json). Make one with `errmatrix record`.")
        yield from found


def _claims_to_be_results(file: Path) -> bool:
    """True unless the file is sound JSON of another kind: a damaged file must not be passed over."""
    try:
        keys = msgspec.json.decode(read_bytes(file, MAX_RESULTS_BYTES), type=dict[str, msgspec.Raw] | list[msgspec.Raw])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return True
    return isinstance(keys, dict) and not {"environment", "results"}.isdisjoint(keys)


def load_results(paths: Iterable[Path | str]) -> list[Results]:
    """Read files and folders. Copies of one file count once; two different files for one name are refused."""
    loaded: dict[str, tuple[Path, Results]] = {}
    for path in find_results(map(Path, paths)):
        results = read_results(path)
        name = results.environment.name
        first_path, first = loaded.setdefault(name, (path, results))
        if first is not results and first != results:
            raise UsageError(
                f"{first_path} and {path} are different results for one environment, {name}. "
                "Leave one out, or record it again with another --name."
            )
    return [results for _, results in loaded.values()]


def results_path(out: Path, name: str) -> Path:
    return out / "results" / f"{name}.json"


def write_results(path: Path, results: Results) -> None:
    """One case or row a line, so that two recordings compare well in a diff."""
    head = {"format": FORMAT, "errmatrix": results.errmatrix, "environment": results.environment}
    cases = ",\n".join(map(_compact, results.cases))
    rows = ",\n".join(_compact(_row_to_json(row)) for row in results.results)
    write_atomically(path, f'{_compact(head)[:-1]},\n"cases":[\n{cases}\n],\n"results":[\n{rows}\n]}}\n')


def _row_to_json(row: Row) -> dict[str, Any]:
    fields = {**msgspec.structs.asdict(row), "outcome": row.outcome.to_json()}
    return {key: value for key, value in fields.items() if value is not None or key == "score"}


def _compact(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))
