"""What scripts may do beyond their scratch folder, and which environment variables they get."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from errmatrix.common.errors import UsageError

# What it takes to find an interpreter, its packages, its compiler and its GPU, and to pick kernels for the processor.
# Left out are the user's secrets, and switches such as CUDA_LAUNCH_BLOCKING that change what a library says.
PASSED_VARIABLES = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_*", "TZ", "TMPDIR", "TEMP", "TMP"),
    *("LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "GLIBC_TUNABLES"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONPYCACHEPREFIX"),
    *("PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "PYENV_VERSION"),
    *("CC", "CXX", "CPATH", "LIBRARY_PATH", "VALGRIND_LIB", "ASAN_OPTIONS", "UBSAN_OPTIONS"),
    *("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_HOME", "CUDA_PATH", "CUDA_MPS_PIPE_DIRECTORY"),
    *("TRITON_LIBCUDA_PATH", "TRITON_PTXAS_PATH", "ATEN_CPU_CAPABILITY", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"),
    *("MKL_CBWR", "MKL_ENABLE_INSTRUCTIONS", "ONEDNN_MAX_CPU_ISA", "NPY_DISABLE_CPU_FEATURES", "MALLOC_PERTURB_"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "USERPROFILE", "USERNAME", "APPDATA"),
)


@dataclass(frozen=True)
class Permissions:
    """What `--allow-write`, `--allow-network` and `--pass-env` give."""

    writable: tuple[Path, ...] = ()
    network: bool = False
    variables: tuple[str, ...] = ()

    def checked(self) -> "Permissions":
        """Return a copy with absolute folders and comma lists split. Raise UsageError for a bad folder or name."""
        folders = tuple(each.expanduser().absolute() for each in self.writable)
        for folder in (each for each in folders if not each.is_dir()):
            raise UsageError(f"--allow-write {folder} is not a folder. Make it first, or give the folder above it.")
        names = _names_in(self.variables)
        for name in (each for each in names if not re.fullmatch(r"[\w*]+", each)):
            raise UsageError(
                f"--pass-env {name.partition('=')[0]!r} takes a variable's name alone, as in MYLIB_HOME or 'MYLIB_*'. "
                "Set its value in your own environment."
            )
        return Permissions(folders, self.network, names)

    def passed_variables(self) -> dict[str, str]:
        return _variables_named(PASSED_VARIABLES) | self.added_variables()

    def added_variables(self) -> dict[str, str]:
        """Return the variables that scripts get only because the user named them. Any may hold a secret."""
        usual = _variables_named(PASSED_VARIABLES)
        named = _variables_named(_names_in([*self.variables, os.environ.get("ERRMATRIX_PASS_ENV", "")]))
        return {name: value for name, value in named.items() if name not in usual}


NO_MORE = Permissions()


def _names_in(lists: Iterable[str]) -> tuple[str, ...]:
    return tuple(name.strip() for listed in lists for name in listed.split(",") if name.strip())


def _variables_named(patterns: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if any(fnmatchcase(name, each) for each in patterns)}
