"""A toy library with side effects. All that it can reach lies in the test's own folder."""

from pathlib import Path

import pytest

KEEPER = """
import ctypes, os, socket, subprocess
import numpy as np

HERE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_libc = ctypes.CDLL(None)
create = _libc.creat


def store(array):
    with open(os.path.join(HERE, "data", "weights.bin"), "wb") as file:
        file.write(array.tobytes())


def forget(array, number):
    if number != 3:
        os.remove(os.path.join(HERE, "data", f"ckpt-{number}.bin"))
    return array


def dump(array, where):
    with open(where, "wb") as file:
        file.write(np.ascontiguousarray(array).tobytes())


def quietly(array):
    try:
        store(array)
    except OSError:
        pass


def natively(array):
    if _libc.creat(os.path.join(HERE, "data", "weights.bin").encode(), 0o644) < 0:
        raise RuntimeError("cannot open the file")


def through_a_program(array):
    subprocess.run(["rm", os.path.join(HERE, "data", "weights.bin")])


def send(port):
    socket.create_connection(("127.0.0.1", port)).close()


def scale(array, factor, token, mode):
    if mode not in ("wrap", "clip"):
        raise ValueError(f"unknown mode {mode}")
    if array.ndim != 1:
        raise ValueError(f"rank {array.ndim} with {token}, {os.environ.get('KEEPER_KEY')}, {os.path.expanduser('~/x')}")
    return array * factor


def signed(array, token):
    if not token.startswith("sk-") or len(token) < 20:
        raise ValueError("malformed token")
    return array


def unlock(array, key):
    if hash_of(key) != 1946:
        raise ValueError("wrong key")
    return array


def hash_of(key):
    return sum(map(ord, key))


__all__ = ["store", "forget", "dump", "scale", "signed", "unlock"]
"""


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Installs the library, and returns a function that gives the content of each of its files."""
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/keeper.py").write_text(KEEPER)
    (tmp_path / "data").mkdir()
    for name in ("weights.bin", "ckpt-0.bin", "ckpt-1.bin", "ckpt-2.bin"):
        (tmp_path / "data" / name).write_text(name)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"))
    return lambda: {path.name: path.read_bytes() for path in Path(tmp_path, "data").iterdir()}
