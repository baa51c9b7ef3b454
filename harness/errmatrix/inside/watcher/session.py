"""Starting and stopping: for a whole process, for a block of a notebook, or for one trial of a repro."""

from __future__ import annotations

import contextlib
import io
import json
import os
import warnings
from functools import lru_cache, partial
from typing import Any, Callable

from . import batches, endings, failures, hiding, image_hooks, journal, patching, stacks, torch_hooks

HOOKS: dict[str, Callable[[Any], None]] = {
    "traceback": hiding.watch_traceback,
    "multiprocessing.process": endings.watch_processes,
    "multiprocessing.pool": endings.watch_pools,
    "concurrent.futures.process": endings.watch_pools,
    "PIL.Image": image_hooks.watch_pillow,
    "PIL.ImageOps": image_hooks.watch_pillow,
    "torch": torch_hooks.watch_torch,
    "torch._utils": endings.watch_loader_workers,
    "torch._dynamo.eval_frame": torch_hooks.watch_compiler,
    "torch.optim": torch_hooks.watch_optimizers,
    "torch.utils.data._utils.fetch": partial(batches.watch_fetchers, observe=failures.observe),
    "torch.utils.data._utils.signal_handling": torch_hooks.watch_signal_handlers,
    "torch.utils.data.dataloader": batches.watch_loaders,
    "torchvision.transforms.functional": image_hooks.watch_conversions,
    "torchvision.transforms.v2.functional": image_hooks.watch_v2_conversions,
}


def start(folder: str | None) -> None:
    journal.folder = folder
    journal.write("started", os.getpid())
    _follow_forks()
    patching.wrap(warnings, "_showwarnmsg", hiding.moving_warnings)
    endings.watch_threads()
    patching.ImportHooks(HOOKS).install()


def start_process(folder: str) -> None:
    start(folder)
    endings.watch_interpreter()


def stop() -> None:
    patching.undo_all()
    journal.end_of_process()
    batches.forget()
    stacks.forget_folders()
    journal.folder = journal.kept = None


@lru_cache(maxsize=1)
def _follow_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=journal.after_fork)
        os.register_at_fork(after_in_child=batches.forget)


def trial(source: str) -> None:
    """Run a script, and print the first thing that was found in it."""
    if not patching.wrappers:
        start(None)
    found = journal.kept = []
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        try:
            exec(compile(source, "repro.py", "exec"), {"__name__": "repro"})
        except Exception as error:
            failures.report(error)
    print(json.dumps([{**each, "calls": []} for each in found[:1]]))
