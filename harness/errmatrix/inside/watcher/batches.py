"""Which sample a DataLoader is loading, and which samples each batch holds."""

from __future__ import annotations

import contextlib
import dis
import math
import operator
import re
import sys
import threading
import weakref
from typing import Any, Callable, Iterator, NamedTuple

from ..names import is_a
from . import journal, lineage, mode, patching, rows
from .calls import Call, Observation
from .datasets import Indexing, indexing_of
from .stacks import Step, receiver

# pytest leaves the frames of this module out of a traceback.
__tracebackhide__ = True
# Many times what loaders fetch ahead. If another batch overwrites a batch's file, no sample is named for it.
BATCH_FILES = 1024
MAX_OPEN_LOADERS = 4
MAX_SHOWN_INDICES = 1024
MAX_LEAVES = 64


class Batch(NamedTuple):
    """A batch of a DataLoader. `keys` are what the sampler gave: a list, or one key if the loader does not batch."""

    number: int | None
    keys: Any
    dataset: Indexing
    is_batched: bool
    is_in_rows: bool = False
    loader: Any = None  # A weak reference to the iterator that gave it.


class Collating(NamedTuple):
    samples: Any
    is_by_default: bool
    collate: Any


class _Loading(threading.local):
    batch: Batch | None = None
    key: tuple[Any] | None = None
    dataset: Any = None
    collating: Collating | None = None


class Context(NamedTuple):
    """The state of the loaders at one moment. It holds them and their datasets, which an exception would free."""

    loading: Batch | None
    key: tuple[Any] | None
    latest: Batch | None
    collating: Collating | None
    loaders: list[Any]
    quoted: set[int]  # The numbers in the error's message.


_loading = _Loading()
# The last batch of each loader that has not run out, by its iterator's id.
_latest: dict[int, Batch] = {}
_sent: weakref.WeakKeyDictionary[Any, dict[Any, Any]] = weakref.WeakKeyDictionary()


def context(message: str = "") -> Context:
    batches = list(_latest.values())
    loaders = [*(each.loader() for each in batches), _loading.dataset]
    quoted = set(map(int, re.findall(r"\b\d{1,9}\b", message)))
    return Context(_loading.batch, _loading.key, next(reversed(batches), None), _loading.collating, loaders, quoted)


def forget() -> None:
    _latest.clear()


class _Noting:
    """A proxy for a dataset during one fetch, which records the key of the sample being loaded."""

    def __init__(self, dataset: Any, indexing: Indexing) -> None:
        self.dataset, self.indexing = dataset, indexing

    def __getitem__(self, key: Any) -> Any:
        _loading.key = (key,)
        journal.mark_sample(*self.indexing.resolve(key))
        sample = self.dataset[key]
        _loading.key = None
        return sample


def _leaves(value: Any, depth: int = 4) -> Iterator[Any]:
    """Yield the items of nested containers. A list of integers counts as one item."""
    if type(value) is sys.modules["torch"].Tensor:
        yield value
        return
    if isinstance(value, dict):
        value = list(dict.values(value))
    elif not (isinstance(value, (list, tuple)) or callable(value) or hasattr(type(value), "dtype")):
        # A batch of graphs, an encoding or a dataclass keeps its tensors in attributes.
        with contextlib.suppress(AttributeError, TypeError):
            value = list(object.__getattribute__(value, "__dict__").values())
    if not isinstance(value, (list, tuple)) or (isinstance(value, list) and value and type(value[0]) is int):
        yield value
    elif depth:
        for item in value[:MAX_LEAVES]:
            yield from _leaves(item, depth - 1)


def _lengths(sample: Any) -> list[int]:
    """Return the lengths of a sample's integer parts."""
    sized = (each for each in _leaves(sample) if isinstance(each, list) or "int" in str(getattr(each, "dtype", "")))
    return [len(each) if isinstance(each, list) else math.prod(each.shape) for each in sized]


def _batch_file(batch: Batch) -> tuple[str, str]:
    """Return the name of a batch's journal file, and a string that tells it from other batches with that name."""
    identity = f"{list(map(batch.dataset.resolve, batch.keys))}"
    return f"batch-{journal.digest(identity) % BATCH_FILES}", identity


def _note_samples(samples: Any) -> None:
    with contextlib.suppress(Exception), mode.suspended():
        assert _loading.batch
        if len(samples) == len(_loading.batch.keys):
            name, identity = _batch_file(_loading.batch)
            journal.write(name, [identity, list(map(_lengths, samples))])


def _collates_in_rows(collate: Any) -> bool:
    return collate is sys.modules["torch.utils.data._utils.collate"].default_collate


def watch_fetchers(module: Any, observe: Callable[[Exception], None]) -> None:
    @patching.around(module._MapDatasetFetcher, "fetch")
    def fetch(original: Any, self: Any, keys: Any) -> Any:
        dataset, collate, outer = self.dataset, self.collate_fn, (_loading.batch, _loading.key, _loading.collating)
        indexing = vars(self).get("_indexing") or vars(self).setdefault("_indexing", indexing_of(dataset))
        is_in_rows = _collates_in_rows(collate)
        if is_in_rows and indexing.is_torchs_own:  # Nothing of the user's runs, and each call is tiny.
            with mode.switched(on=False):
                return original(self, keys)
        _loading.batch, _loading.key = Batch(None, keys, indexing, self.auto_collation), None
        _loading.dataset = dataset
        if not self.auto_collation or indexing.is_one_by_one:
            self.dataset = _Noting(dataset, indexing)

        def collating(samples: Any) -> Any:
            _loading.collating = Collating(samples, is_in_rows, collate)
            if not is_in_rows:  # It may sort, drop or transpose, so rows say nothing there.
                _note_samples(samples)
            return collate(samples)

        self.collate_fn = collating if self.auto_collation else collate
        try:
            return original(self, keys)
        except Exception as error:
            observe(error)
            raise
        finally:
            self.dataset, self.collate_fn = dataset, collate
            _loading.batch, _loading.key, _loading.collating = outer
            _loading.dataset = None
            journal.mark_sample("", None)


def watch_loaders(module: Any) -> None:
    if not hasattr(module._BaseDataLoaderIter, "_next_data"):
        return

    @patching.around(module._BaseDataLoaderIter, "_next_index")
    def send(original: Any, self: Any) -> Any:
        keys = original(self)
        _sent.setdefault(self, {})[getattr(self, "_send_idx", None)] = keys
        return keys

    @patching.around(module._MultiProcessingDataLoaderIter, "_get_data")
    def receive(original: Any, self: Any) -> Any:
        received = original(self)
        _sent.setdefault(self, {})["received"] = received[0]
        return received

    @patching.around(module._BaseDataLoaderIter, "__next__")
    def deliver(original: Any, self: Any) -> Any:
        _latest.pop(id(self), None)
        try:
            data = original(self)
        except Exception as error:
            if note := vars(error).get("_errmatrix"):  # Only the loader knows the number of the batch that failed.
                (note if isinstance(note, dict) else note.extra)["batch"] = self._num_yielded
            raise
        with contextlib.suppress(Exception), mode.suspended():
            _deliver(self, data)
        return data


def _deliver(iterator: Any, data: Any) -> None:
    sent = _sent.setdefault(iterator, {})
    if not hasattr(iterator, "_rcvd_idx"):
        task = None
    else:
        task = iterator._rcvd_idx - 1 if getattr(iterator, "_in_order", True) else sent["received"]
    keys = sent.pop(task, None)
    if "traits" not in sent:
        has_keys = not is_a(iterator._dataset, "torch.utils.data.IterableDataset")
        sent["traits"] = indexing_of(iterator._dataset), has_keys, _collates_in_rows(iterator._collate_fn)
    indexing, has_keys, is_in_rows = sent["traits"]
    keys, is_batched = keys if has_keys else None, iterator._auto_collation
    batch = Batch(iterator._num_yielded - 1, keys, indexing, is_batched, is_in_rows, weakref.ref(iterator))
    _latest[id(iterator)] = batch
    if len(_latest) > MAX_OPEN_LOADERS:
        del _latest[next(iter(_latest))]
    for part, leaf in enumerate(_leaves(data)):
        if isinstance(leaf, sys.modules["torch"].Tensor):
            lineage.sources.put(leaf, lineage.Source(leaf.shape, batch, part=part, writes=[]))


def whereabouts(state: Context, stack: list[Step], calls: list[Call], mistake: Observation | None) -> dict[str, Any]:
    """Locate a mistake in the data: return its sample if that is certain, otherwise its batch, otherwise {}."""
    if state.loading and state.key:
        return _sample(state.loading.dataset, state.key[0])
    if state.loading and mistake and mistake.row is not None:
        return {**_batch(state.loading), **_sample(state.loading.dataset, list(state.loading.keys)[mistake.row])}
    if asked := _asked_for(stack):
        return asked
    if state.loading:
        row = rows.row_that_fails(state.collating.samples, state.collating.collate) if state.collating else None
        sample = {} if row is None else _sample(state.loading.dataset, list(state.loading.keys)[row])
        return {**_batch(state.loading), **sample}
    source = lineage.sources.get(mistake.holder) if mistake and mistake.position is not None else None
    in_use = source.batch if source else _batch_in_use(stack, calls)
    batch = in_use or _only_batch(state)
    if batch is None:
        return {}
    found = {**_batch(batch), "is_from_batch": in_use is not None}
    if in_use and mistake and batch.keys is not None and (source or mistake.length):
        row = _row(batch, source, mistake) if batch.is_batched else 0
        if row is not None:
            found.update(_sample(batch.dataset, list(batch.keys)[row] if batch.is_batched else batch.keys))
            found["is_computed"] = bool(source and source.is_changed)
    elif in_use and calls and not (mistake and mistake.value is not None):
        row = _row_of_the_shape(batch, calls[0], state.quoted)
        found.update({} if row is None else _sample(batch.dataset, list(batch.keys)[row]))
    return found


def _row_of_the_shape(batch: Batch, call: Call, quoted: set[int]) -> int | None:
    """Find the sample that gave a part of the batch its shape, if the call got that part or quotes its padded size."""
    loader = batch.loader and batch.loader()
    # A first or a short batch may fail whatever it holds.
    if not (loader and batch.number and batch.is_batched and batch.keys) or batch.is_in_rows:
        return None
    if len(batch.keys) != getattr(loader._index_sampler, "batch_size", None):
        return None
    tensors = [each for each in _leaves(call.args) if is_a(each, "torch.Tensor")]
    sources = (lineage.sources.get(each) for each in tensors)
    parts = {each.part for each in sources if each and each.batch is batch and each.name is None}
    sizes = quoted & {size for each in tensors for size in each.shape} - {len(batch.keys)}

    def shapes_of(data: Any) -> list[tuple[int, ...]]:
        shapes = [(part, tuple(getattr(leaf, "shape", ()))) for part, leaf in enumerate(_leaves(data))]
        padded = [shape for _, shape in shapes if len(batch.keys) in shape[:2] and sizes & set(shape)]
        return padded or [shape for part, shape in shapes if part in parts]

    return rows.row_behind_a_shape(lambda: [loader._dataset[key] for key in batch.keys], loader._collate_fn, shapes_of)


def _batch_in_use(stack: list[Step], calls: list[Call]) -> Batch | None:
    """Return the one batch whose tensors the call, or else the innermost frame with any, holds. Loaders run ahead."""
    for values in (*(each.args for each in calls[:1]), *(step.frame.f_locals.values() for step in reversed(stack))):
        sources = (lineage.sources.get(leaf) for value in list(values) for leaf in _leaves(value, 3))
        found = {id(each.batch): each.batch for each in sources if each and each.batch}
        if found:
            return next(iter(found.values())) if len(found) == 1 else None
    return None


def _only_batch(state: Context) -> Batch | None:
    """Return the latest batch, or None if the program still holds another and so may have fetched ahead."""
    alive = (source.batch for _, source in list(lineage.sources.by_id.values()))
    return state.latest if all(each is state.latest for each in alive) else None


def _row(batch: Batch, source: lineage.Source | None, mistake: Observation) -> int | None:
    place = lineage.place_of(mistake.holder, mistake.position or []) if source else None
    if source and batch.is_in_rows and batch.dataset.is_one_by_one:
        return place[1][0] if place and place[1] else None
    if mistake.length:
        name, identity = _batch_file(batch)
        written = journal.read(name)
        lengths = written[1] if written and written[0] == identity else []
        fitting = [row for row, own in enumerate(lengths) if mistake.length in own]
        return fitting[0] if len(fitting) == 1 else None
    loader = batch.loader and batch.loader()
    if not (source and place and loader) or source.is_changed:
        return None
    root, position = place
    # A sample that merely holds an equal number proves nothing, since collating may have added to the real one.
    return rows.row_behind(
        lambda: [loader._dataset[key] for key in batch.keys],
        loader._collate_fn,
        lambda data: list(_leaves(data))[root.part or 0][position].item(),
        mistake.value,
    )


def _sample(dataset: Indexing, key: Any) -> dict[str, Any]:
    """`own` is the live dataset, if there is one, and no part of a finding."""
    innermost, index = dataset.innermost(key)
    if index is None:
        return {}
    through = {"loader_index": operator.index(key)} if dataset.parts else {}
    return {"sample": index, "dataset": innermost.name, "own": innermost.own and innermost.own(), **through}


def _batch(batch: Batch) -> dict[str, Any]:
    keys = [] if batch.keys is None else batch.keys if batch.is_batched else [batch.keys]
    indices = [batch.dataset.resolve(key)[1] for key in list(keys)[:MAX_SHOWN_INDICES]]
    return {"batch": batch.number, "indices": indices if indices and None not in indices else None}


def _asked_for(stack: list[Step]) -> dict[str, Any]:
    """Return the sample that a `__getitem__` on the stack was called for directly, or {} if it reassigns its index."""
    for step in stack:
        code, dataset = step.frame.f_code, receiver(step)
        if step.function != "__getitem__" or code.co_argcount < 2 or not hasattr(type(dataset), "__len__"):
            continue
        if step.in_library and not is_a(dataset, "torch.utils.data.Dataset"):
            continue
        name = code.co_varnames[1]
        stores = [each for each in dis.get_instructions(code) if each.opname.startswith("STORE_")]
        if any(name == each.argval or (isinstance(each.argval, tuple) and name in each.argval) for each in stores):
            return {}
        return _sample(indexing_of(dataset), step.frame.f_locals.get(name))
    return {}
