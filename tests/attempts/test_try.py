import sys
from pathlib import Path

from support import as_json, errmatrix

EMPTY_CROP = "import numpy, PIL.Image\nPIL.Image.fromarray(numpy.ones((0, 7, 3), 'uint8'))"


def scripts(**sources):
    Path("folder").mkdir(exist_ok=True)
    for name, source in sources.items():
        Path(f"folder/{name}.py").write_text(source)
    return [f"folder/{name}.py" for name in sources]


def test_scripts_run_as_python_would_run_them_and_alone(pillow_new):
    Path("input.txt").write_text("read")
    paths = scripts(
        helper="VALUE = 5",
        first="import helper, sys\nhelper.VALUE = 6\nassert __name__ == '__main__' and sys.argv == [__file__]",
        second="import helper\nassert helper.VALUE == 5\nprint(open('input.txt').read())\nopen('litter', 'w')",
        done="import sys\nsys.exit(0)\n1 / 0",
        fails="import sys\nsys.exit(4)",
        broken="def (",
        crashes="import os\nos.abort()",
        hangs="while True: pass",
    )
    outcomes = [each["outcome"] for each in as_json("try", *paths[1:], "--python", pillow_new, "--timeout", 1)]
    assert [(each["kind"], each["type"] or each["signal"]) for each in outcomes] == [
        *[("accepted", None)] * 3,
        ("raised", "SystemExit"),
        ("raised", "SyntaxError"),
        ("crashed", "SIGABRT"),
        ("hung", None),
    ]
    assert outcomes[1]["stdout"] == "read\n"
    assert not Path("litter").exists()


def test_equal_neighbours_collapse(pillow_old, pillow_new):
    lines = errmatrix("try", *scripts(crop=EMPTY_CROP, same="1 / 0"), "--pillow", "13.0,9.5").stdout.splitlines()
    assert [" ".join(line.split()) for line in lines[1:]] == [
        "folder/crop.py pillow 9.5.0 ValueError: tile cannot extend outside image",
        "pillow 13.0.0 accepted",
        "folder/same.py pillow 9.5.0, 13.0.0 ZeroDivisionError: division by zero",
    ]


def test_repeat_shows_an_unstable_script(pillow_new, tmp_path):
    once = f"import os\nos.mkdir({str(tmp_path / 'once')!r})"
    text = errmatrix("try", *scripts(once=once), "--python", pillow_new, "--repeat", 3, "--allow-write", ".").stdout
    assert "2 of 3: FileExistsError" in text and "1 of 3: accepted" in text


def test_a_missing_script_and_the_help():
    assert "does not exist" in errmatrix("try", "nothing.py", code=2).stderr
    assert "only in its scratch folder" in " ".join(errmatrix("try", "--help").stdout.split())


def test_a_script_that_breaks_the_worker_is_not_called_accepted(pillow_new):
    paths = scripts(breaks="import json\njson.dumps = None\nraise ValueError('refused')")
    done = errmatrix("try", *paths, "--python", pillow_new, code=3)
    assert "accepted" not in done.stdout and "unable to say how it ended" in done.stderr


def test_each_run_has_random_numbers_of_its_own(torch_new):
    paths = scripts(
        by_torch="import torch\nraise ValueError(torch.rand(2).tolist())",
        by_numpy="import numpy\nraise ValueError(numpy.random.rand())",
    )
    assert [len(each["runs"]) for each in as_json("try", *paths, "--python", torch_new, "--repeat", 3)] == [3, 3]


def test_warnings_and_last_words_are_shown(pillow_new):
    paths = scripts(
        warns="import warnings\nfor number in range(5): warnings.warn(f'careful {number}')",
        dies="import os\nos.write(2, b'working\\nfree(): invalid pointer\\n')\nos.abort()",
        logs="import sys\nprint('working', file=sys.stderr)",
    )
    lines = [" ".join(line.split()) for line in errmatrix("try", *paths, "--python", pillow_new).stdout.splitlines()]
    assert lines[1:] == [
        "folder/warns.py pillow 13.0.0 accepted",
        *(f"warned: UserWarning: careful {number}" for number in range(3)),
        "and 2 more warnings, which --json has",
        "folder/dies.py pillow 13.0.0 crashed (SIGABRT)",
        "last words: free(): invalid pointer",
        "folder/logs.py pillow 13.0.0 accepted",
    ]


def test_an_exception_that_ends_a_thread_is_no_acceptance():
    Path("threads.py").write_text("import threading\nthreading.Thread(target=lambda: [][3]).start()\n")
    [attempt] = as_json("try", "threads.py", "--python", sys.executable)
    assert (attempt["outcome"]["kind"], attempt["outcome"]["type"]) == ("raised", "IndexError")
