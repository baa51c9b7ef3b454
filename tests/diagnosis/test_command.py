"""The command and the context manager, with Pillow alone."""

import json
import os
import pty
import signal
import subprocess
import sysconfig
from pathlib import Path
from textwrap import dedent

import pytest

from support import COMMAND, HOSTILE, ROOT, as_json, blocks, errmatrix, eventually, interpreter, variables

BLACK = """
    from PIL import Image
    for _ in range(3):
        Image.new("L", (9, 9), 255).crop((4, 4, 4, 8)).resize((5, 5))
"""
WAITS = """
    import pathlib, sys, time
    try:
        pathlib.Path("started").touch()
        time.sleep(60)
    except KeyboardInterrupt:
        time.sleep(0.5)  # A second signal would land here.
        print("saved")
        raise
"""


def program(source, name="program.py"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(dedent(source).lstrip())
    return name


def diagnose(python, *arguments, code=1, **environment):
    command = [*COMMAND, "diagnose", "--python", python, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=variables(**environment), input="typed")
    assert done.returncode == code, done.stdout + done.stderr
    assert "diagnosis/" not in done.stderr
    return done


def test_a_failure_gets_its_facts_and_a_repro_that_fails_so():
    python = interpreter("pillow", "7.2")  # On Python 3.8.
    name = program("""
        import numpy, PIL.Image
        class Photos:
            def __len__(self): return 5
            def __getitem__(self, index):
                return PIL.Image.fromarray(numpy.full((30, 40, 3), 123, "uint8")[20 : 10 if index == 3 else 25])
        print("before")
        list(Photos())
    """)
    done = diagnose(python, "--json", name)
    [finding] = json.loads(done.stdout)["findings"]
    assert done.stderr.startswith("before\n")
    assert (finding["kind"], finding["operation"], finding["sample"]) == ("failure", "PIL.Image.fromarray", 3)
    assert (finding["file"], finding["line"]) == (os.path.abspath(name), 5)
    assert finding["facts"] == ["The array has shape [0, 40, 3] and dtype uint8, so it has no pixels."]
    assert finding["case"] == "pil/fromarray/empty-crop" and "Pillow 7.0.0 to 10.1.0" in finding["releases"]
    assert Path(finding["repro_path"]).read_text() == finding["repro"] and "zeros((0, 1, 3)" in finding["repro"]
    [tried] = as_json("try", finding["repro_path"], "--python", python)
    assert tried["outcome"]["message"] == finding["message"] == "tile cannot extend outside image"


def test_a_silent_mistake_is_reported_once_and_keeps_an_edited_repro(pillow_new):
    program("mine", "out/repro_resize.py")
    text = diagnose(pillow_new, "--out", "out", program(BLACK)).stdout
    assert text.count("Silent mistake in PIL.Image.Image.resize, 3 times") == 1 and "program.py:3" in text
    assert "out/repro_resize_2.py" in text and Path("out/repro_resize.py").read_text() == "mine"


def test_a_file_is_named_but_stays_out_of_the_repro(pillow_new):
    Path("private.jpg").write_text("no picture")
    [finding] = json.loads(
        diagnose(pillow_new, "--json", program("import PIL.Image\nPIL.Image.open('private.jpg')")).stdout
    )["findings"]
    assert "private.jpg, of 10 bytes" in finding["facts"][0] and "private" not in finding["repro"]


def test_the_program_runs_as_it_would(pillow_new):
    program("import sys\nsys.mark = 'their own'", "extra/sitecustomize.py")
    source = "import sys\nprint(sys.mark, sys.argv, sys.path, __name__, input(), 'PIL' in sys.modules)"
    program(source, "package/main.py")
    for start in (["package/main.py"], ["-m", "package.main"]):
        arguments = [*start, "--json", "--out", "x", "--", "-m", "-h"]
        path = f"extra:{ROOT / 'harness'}"
        plain = subprocess.run(
            [pillow_new, *arguments], capture_output=True, text=True, input="typed", env=variables(PYTHONPATH=path)
        )
        assert diagnose(pillow_new, *arguments, code=0, PYTHONPATH=path).stdout == plain.stdout
        assert plain.stdout.startswith("their own [")
    assert not Path("errmatrix-out").exists()


@pytest.mark.parametrize(
    "source",
    [
        "{}['missing']",
        "Image.open('missing.png')",
        "Image.new('L', (1, 1)).point(lambda value: 1 / 0)",
        "try:\n    Image.new('no mode', (1, 1))\nexcept ValueError:\n    undefined_name",
        "raise SystemExit(3)",
        "import os; os.abort()",
        "def (",
    ],
)
def test_an_unrelated_failure_is_passed_through(pillow_new, source):
    name = program(f"from PIL import Image\n{source}")
    plain = subprocess.run([pillow_new, name], capture_output=True, text=True)
    done = diagnose(pillow_new, name)
    assert done.stderr == plain.stderr and done.stdout.strip().startswith("Unrelated")


def test_an_error_that_the_program_only_prints_is_not_its_failure(pillow_new):
    source = """
        import sys, PIL.Image
        try:
            PIL.Image.new("L", (4, 4)).crop((3, 0, 1, 1))
        except ValueError:
            sys.excepthook(*sys.exc_info())
        {}["missing"]
    """
    diagnosis = json.loads(diagnose(pillow_new, "--json", program(source)).stdout)
    assert (diagnosis["findings"], [each["type"] for each in diagnosis["unrelated"]]) == ([], ["KeyError"])


def test_a_handler_that_exits_is_no_catch(pillow_new):
    source = """
        import sys, PIL.Image
        try:
            PIL.Image.new("L", (4, 4)).crop((3, 0, 1, 1))
        except ValueError:
            sys.exit({})
    """
    assert (
        "The box is (3, 0, 1, 1), and the image has size (4, 4)."
        in diagnose(pillow_new, program(source.format(1))).stdout
    )
    assert diagnose(pillow_new, program(source.format(0)), code=0).stdout == ""


def test_text_from_the_program_stays_text(pillow_new):
    text = diagnose(pillow_new, program(f"raise ValueError({HOSTILE!r})")).stdout
    assert "hacked" in text and not {"\x1b", "\x00", "\u202e"} & set(text) and "##[" not in text


@pytest.mark.parametrize("at_terminal", [False, True])
def test_ctrl_c_reaches_the_program_once(pillow_new, at_terminal):
    command = [*COMMAND, "diagnose", "--python", pillow_new, program(dedent(BLACK) + dedent(WAITS))]
    keyboard, terminal = pty.openpty()

    def prepare():
        # A shell's background job, which this may be, ignores SIGINT.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if at_terminal:
            os.open(os.ttyname(terminal), os.O_RDWR)

    running = subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        env=variables(),
        start_new_session=True,
        preexec_fn=prepare,
    )
    assert eventually(Path("started").exists)
    if at_terminal:
        os.write(keyboard, b"\x03")
    else:
        running.send_signal(signal.SIGINT)
    printed = running.communicate(timeout=60)[0].decode()
    assert running.returncode == 130 and printed.startswith("saved\n") and "Silent mistake" in printed


def test_the_manuals_notebook_example(pillow_new):
    path = os.pathsep.join([str(ROOT / "harness"), sysconfig.get_path("purelib")])
    command = [pillow_new, program(blocks("diagnose.md", "python")[0])]
    printed = subprocess.run(command, capture_output=True, text=True, env=variables(PYTHONPATH=path)).stdout
    assert printed.startswith("Silent mistake") and printed.rstrip().endswith("image.resize((1, 1)).getextrema())")


def test_bad_usage(pillow_new):
    assert "Name the program" in errmatrix("diagnose", code=2).stderr
    assert "does not exist" in errmatrix("diagnose", "missing.py", code=2).stderr
    assert "--python python3" in errmatrix("diagnose", "python3", "train.py", code=2).stderr
    assert "not a module's name" in as_json_error("-m", "a/b.py")
    assert "Cannot write" in errmatrix("diagnose", "--out", f"{program('1')}/out", "program.py", code=2).stderr
    Path("isolated").write_text(f'#!/bin/sh\nexec {pillow_new} -I "$@"')
    Path("isolated").chmod(0o755)
    assert "ran unwatched" in errmatrix("diagnose", "--python", "./isolated", "program.py", code=3).stderr


def as_json_error(*arguments):
    return json.loads(errmatrix("diagnose", "--json", *arguments, code=2).stdout)["error"]


def test_the_context_manager_reports_and_leaves_no_trace(pillow_new):
    source = """
        import os, sys, errmatrix, numpy
        from PIL import Image
        from PIL.Image import fromarray
        state = lambda: (dict(vars(Image.Image)), fromarray, list(sys.meta_path), dict(os.environ))
        errmatrix.diagnose
        before = state()
        try:
            with errmatrix.diagnose() as found:
                Image.new("L", (0, 3)).resize((2, 2))
                fromarray(numpy.ones((5, 6, 3)))
        except TypeError:
            print([(each.kind, each.line, each.cases[0].id, bool(each.repro)) for each in found.findings])
        with errmatrix.diagnose() as found:
            Image.new("L", (1, 3)).resize((2, 2))
        print(found.findings, state() == before, os.listdir())
    """
    path = os.pathsep.join([str(ROOT / "harness"), sysconfig.get_path("purelib")])
    done = subprocess.run([pillow_new, program(source)], capture_output=True, text=True, env=variables(PYTHONPATH=path))
    assert done.stdout.startswith("Failure in PIL.Image.fromarray"), done.stderr
    assert done.stdout.splitlines()[-2:] == [
        "[('failure', 10, 'pil/fromarray/colour-dtype', True), ('silent', 9, 'pil/resize/empty-image', True)]",
        "[] True ['program.py']",
    ]
