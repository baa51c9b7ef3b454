from pathlib import Path

import pytest

from errmatrix.common.errors import EnvironmentFailure
from errmatrix.running.execution.client import Worker
from errmatrix.running.execution.settings import WorkerSettings


def test_an_import_that_has_run_threads_is_named_before_any_script_hangs(torch_new):
    Path("threaded.py").write_text("import torch\ntorch.set_num_threads(2)\ntorch.ones(1 << 20).sum()\n")
    worker = Worker(torch_new, WorkerSettings(modules=("threaded",), search_path=(Path.cwd(),)))
    with pytest.raises(EnvironmentFailure, match=r"a fork hangs.*ERRMATRIX_NO_FORK=1"), worker:
        pass
