"""Finding results by what a user typed: a file, a folder or a published release."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec.structs import replace

from errmatrix.common.errors import UsageError
from errmatrix.common.files import read_bytes
from errmatrix.common.model import Results
from errmatrix.results.storage.files import MAX_RESULTS_BYTES, read_results
from errmatrix.results.storage.published import is_published, published_results
from errmatrix.results.storage.shards import joined

# errmatrix writes these beside results, so a folder search passes over them.
OWN_OUTPUTS = {"matrix.json", "matrix.json.gz"}


@dataclass(frozen=True)
class Source:
    """Loaded results and their file. `path` is None if they are published, or were joined from `shards`."""

    results: Results
    path: Path | None = None
    shards: tuple["Source", ...] = ()

    @property
    def title(self) -> str:
        return str(self.path or ("its shards" if self.results.origin else "the published record"))


def load_results(paths: Iterable[Path | str]) -> list[Results]:
    """Read files, folders and names such as `published:torch-2.9`.

    Copies of one file count once; two different files for one environment's name are refused.
    """
    return [source.results for source in load_sources([paths] if isinstance(paths, str | Path) else paths)]


def load_sources(paths: Iterable[Path | str]) -> list[Source]:
    loaded: dict[str, Source] = {}
    for source in _with_shards_joined(source for typed in paths for source in _sources(typed)):
        name = source.results.environment.name
        first = loaded.setdefault(name, source)
        if first is not source and replace(first.results, origin=None) != replace(source.results, origin=None):
            raise UsageError(
                f"{first.title} and {source.title} are different results for one environment, {name}. "
                "Leave one out, or record it again with another --name."
            )
    return list(loaded.values())


def _with_shards_joined(sources: Iterable[Source]) -> Iterator[Source]:
    parts = defaultdict(list)
    for source in sources:
        if source.results.shard:
            parts[source.results.environment.name].append(source)
        else:
            yield source
    yield from (Source(joined([each.results for each in own]), shards=tuple(own)) for own in parts.values())


def _sources(typed: Path | str) -> Iterator[Source]:
    if is_published(typed):
        yield from map(Source, published_results(str(typed)))
        return
    files = results_in(Path(typed)) if Path(typed).is_dir() else [Path(typed)]
    if not files:
        raise UsageError(f"{typed} holds no results file (*.json). Make one with `errmatrix record`.")
    yield from sorted((Source(read_results(file), file) for file in files), key=_time_of_a_named_build)


def _time_of_a_named_build(source: Source) -> int:
    """Return a sort key that orders named builds by recording time. By name, `after` would precede `before`."""
    results = source.results
    return results.origin.time_ns if results.origin and results.environment.named_by_user else 0


def results_in(folder: Path) -> list[Path]:
    candidates = (*folder.rglob("*.json"), *folder.rglob("*.json.gz"))
    found = sorted(file for file in candidates if file.name not in OWN_OUTPUTS and file.is_file())
    # Beside a `results` folder, other JSON (a saved `--json` output, say) is not results.
    outputs = {file.parent.parent for file in found if file.parent.name == "results"}
    return [file for file in found if file.parent not in outputs or _claims_to_be_results(file)]


def _claims_to_be_results(file: Path) -> bool:
    """True unless the file is sound JSON of another kind: a damaged file must not be passed over."""
    try:
        keys = msgspec.json.decode(read_bytes(file, MAX_RESULTS_BYTES), type=dict[str, msgspec.Raw] | list[msgspec.Raw])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return True
    return isinstance(keys, dict) and not {"environment", "results"}.isdisjoint(keys)


def backwards_builds(results: Sequence[Results]) -> list[str]:
    """Return a warning for each two builds of one version that are given in the reverse of their recording order."""
    return [
        f"{later.environment.name} was recorded before {first.environment.name}, and is compared as the newer of the "
        "two. Give the older build first, or each mended error shows as a regression."
        for first, later in pairwise(results)
        if first.environment.packages == later.environment.packages
        if (first.environment.device, first.environment.mode) == (later.environment.device, later.environment.mode)
        if first.origin and later.origin and later.origin.time_ns < first.origin.time_ns
    ]
