"""CUDA calls. Only a child makes them, since one in the server would spoil every later fork."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import warnings
from typing import Any

from .system import Message


class NoUsableGpu(Exception):
    pass


def prove_device(limit: int) -> Message:
    """Run a real kernel, since `is_available()` is true even where the wheel has no code for the GPU.

    From then on torch may take `limit` bytes, so that no script crowds out the others.
    """
    torch: Any = sys.modules.get("torch")
    if torch is None:
        raise NoUsableGpu("torch is not installed. Use --torch, or an interpreter that has it")
    if not torch.version.cuda:
        raise NoUsableGpu(f"torch {torch.__version__} is a CPU-only build. Install a CUDA build")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            total = (torch.ones(2, device="cuda") + 1).sum().item()
            torch.cuda.synchronize()
    except Exception as error:
        raise NoUsableGpu(_diagnose(str(error), torch.__version__)) from error
    if total != 4:
        raise NoUsableGpu(f"a test kernel computed {total} instead of 4. Check the GPU and its driver")
    properties = torch.cuda.get_device_properties(0)
    if hasattr(torch.cuda, "set_per_process_memory_fraction"):
        torch.cuda.set_per_process_memory_fraction(min(1.0, limit / properties.total_memory))
    free = torch.cuda.mem_get_info()[0] if hasattr(torch.cuda, "mem_get_info") else properties.total_memory // 2
    return {
        "name": properties.name,
        "capability": f"{properties.major}.{properties.minor}",
        "driver": _driver_version(),
        "cuda": torch.version.cuda,
        "launch_blocking": os.environ.get("CUDA_LAUNCH_BLOCKING") == "1",
        "free_bytes": free,
    }


def is_healthy() -> bool:
    """False once a sticky error has killed the context. It also makes the driver print pending asserts."""
    try:
        sys.modules["torch"].cuda.synchronize()
    except Exception:
        return False
    return True


def _diagnose(message: str, version: str) -> str:
    causes = {
        "no kernel image|invalid device function": (
            f"torch {version} has no kernel image for this GPU. Choose a release built for its capability"
        ),
        "no NVIDIA driver|libcuda": "there is no NVIDIA driver. Install one, or use --device cpu",
        "too old|driver version is insufficient": "the NVIDIA driver is too old for this build. Update it",
        "No CUDA GPUs|no CUDA-capable|invalid device ordinal": (
            "there is no such CUDA device. Check --device and CUDA_VISIBLE_DEVICES"
        ),
        "out of memory": "the GPU has no free memory. Stop its other users, or lower --jobs",
    }
    cause = next((text for pattern, text in causes.items() if re.search(pattern, message)), "a test kernel failed")
    return f"{cause} (torch said: {message.strip().splitlines()[0] if message.strip() else 'nothing'})"


def _driver_version() -> str | None:
    with contextlib.suppress(OSError), open("/proc/driver/nvidia/version") as file:
        if found := re.search(r"\d+\.\d+(\.\d+)?", file.readline()):
            return found.group()
    with contextlib.suppress(Exception):
        import ctypes

        library = ctypes.CDLL("nvml.dll" if sys.platform == "win32" else "libnvidia-ml.so.1")
        version = ctypes.create_string_buffer(80)
        if library.nvmlInit_v2() == 0 and library.nvmlSystemGetDriverVersion(version, 80) == 0:
            return version.value.decode()
    return None
