"""Just enough of torch to behave as a CUDA context does: it spoils a fork, and it stays poisoned."""

import contextlib
import ctypes
import os
import tomllib
from pathlib import Path
from types import SimpleNamespace

__version__ = "0.0.1"
FAULT = os.environ.get("DOUBLE_FAULT")
version = SimpleNamespace(cuda=None if FAULT == "cpu-only" else "13.0")
_ERRORS = tomllib.loads((Path(__file__).parents[2] / "texts/cuda.toml").read_text())["messages"]
_context = SimpleNamespace(owner=None, pending=None, poison=None, detail=None)


class AcceleratorError(RuntimeError):
    pass


class OutOfMemoryError(RuntimeError):
    pass


def _takes_turn(name):
    """Whether the folder DOUBLE_FAULTS still had a file that starts with this name. Each file is one fault."""
    for path in Path(os.environ.get("DOUBLE_FAULTS", os.devnull)).glob(f"{name}*"):
        with contextlib.suppress(FileNotFoundError):
            path.unlink()
            return True
    return False


def _enter():
    if FAULT:
        raise RuntimeError(FAULT)
    if _context.owner is None and _takes_turn("start"):
        raise AcceleratorError(_ERRORS["no_room_for_context"])
    state = os.environ.get("DOUBLE_DRIVER_WRITES")
    if _context.owner is None and state and ctypes.CDLL(None).creat(state.encode(), 0o644) < 0:
        raise RuntimeError("Error 304: OS call failed or operation not supported on this OS")
    if _context.owner not in (None, os.getpid()):
        raise RuntimeError("Cannot re-initialize CUDA in forked subprocess")
    if _context.owner is None:
        _context.owner = os.getpid()
        with open(os.environ["DOUBLE_LOG"], "a") as log:
            print(os.getpid(), os.environ.get("CUDA_VISIBLE_DEVICES"), file=log)
    if _context.poison:
        raise AcceleratorError(_context.poison)


def _synchronize():
    _enter()
    _context.poison, _context.pending = _context.pending, None
    if _context.poison and _context.poison == _ERRORS["assert"]:
        for thread in reversed(range(3)) if _context.detail else ():
            line = f"[CUDA_KERNEL_ASSERT] /src/Indexing.cu:1: kernel: block: [0,0,0], thread: [{thread},0,0]: "
            ctypes.CDLL(None).puts(f"{line}Assertion failed: `a < b`: {_context.detail} (thread {thread})".encode())
        for thread in range(5000):
            line = f"/src/Indexing.cu:1: indexSelectSmallIndex: block: [0,0,0], thread: [{thread},0,0] "
            os.write(2, f"{line}Assertion `srcIndex < srcSelectDimSize` failed.\n".encode())
    _enter()


def launch(error=None, detail=None):
    """A kernel, which fails at the next synchronisation unless launches block."""
    _enter()
    _context.detail = detail
    _context.pending = error and _ERRORS[error]
    if os.environ.get("CUDA_LAUNCH_BLOCKING") == "1":
        _synchronize()


def allocate(error):
    """Fails with one of the texts as long as the GPU is crowded."""
    _enter()
    if _takes_turn("crowd"):
        raise (OutOfMemoryError if "Tried to" in _ERRORS[error] else RuntimeError)(_ERRORS[error])
    raise IndexError("rejected on the host")


def reject():
    _enter()
    raise IndexError(f"rejected on the host by {os.getpid()}")


class _Ones:
    def __add__(self, other):
        return self

    def sum(self):
        return SimpleNamespace(item=lambda: 4)


def ones(size, device):
    _enter()
    return _Ones()


cuda = SimpleNamespace(
    synchronize=_synchronize,
    is_available=lambda: _enter() or True,
    _is_in_bad_fork=lambda: _context.owner not in (None, os.getpid()),
    mem_get_info=lambda: (int(os.environ.get("DOUBLE_FREE", 80 << 30)), 80 << 30),
    get_device_properties=lambda _: SimpleNamespace(
        name=os.environ.get("DOUBLE_NAME", "Test double"), major=9, minor=0
    ),
)
