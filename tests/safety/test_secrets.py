"""The secrets here are made up."""

from pathlib import Path

import pytest

from support import ROOT, as_json, errmatrix

TOKEN, WORD, KEY, VARIABLE = "sk-Zq81mLx0Pw44Tn7Rb2Kd", "swordfish", "Q7w8e9r0t1y2u3i4o5p6a7", "vault-7391-pelican"
PROGRAM = f"""
import os, pathlib
import numpy as np
import keeper

x = np.arange(4.0)
keeper.scale(x, 2, {WORD!r}, "wrap")
keeper.signed(x, {TOKEN!r})
keeper.unlock(x, {KEY!r})
for where in (os.path.expanduser("~/a.bin"), os.fsencode(os.path.abspath("b.bin")), pathlib.Path.home() / "c.bin"):
    keeper.dump(x, where)
keeper.store(x)
"""


@pytest.fixture
def machine(data, tmp_path):
    (tmp_path / "home").mkdir()
    library = Path("lib/keeper.py")
    library.write_text(library.read_text().replace("1946", str(sum(map(ord, KEY)))))
    Path("program.py").write_text(PROGRAM)
    return {"PYTHONPATH": f"{tmp_path / 'lib'}:{ROOT / 'harness'}", "HOME": tmp_path / "home", "KEEPER_KEY": VARIABLE}


def stored(*folders):
    paths = [each for folder in map(Path, folders) for each in (folder, *folder.rglob("*")) if each.is_file()]
    return "\n".join(path.read_text() for path in paths)


@pytest.mark.parametrize("passed", [[], ["--pass-env", "KEEPER_*"]])
def test_no_file_of_a_whole_run_holds_a_secret_or_a_folder(pillow_new, machine, tmp_path, passed):
    python = ["--python", pillow_new, *passed]
    harvest = as_json("harvest", "--library", "keeper", *python, "--out", "seeds", "--json", "program.py", **machine)
    errmatrix("probe", "seeds", *python, "--out", "cases", **machine)
    errmatrix("check", "base.json", *python, "--corpus", "cases", "--update", **machine)
    errmatrix("run", *python, "--corpus", "cases", **machine)

    text = stored("seeds", "cases", "base.json", "errmatrix-out")
    assert [each for each in (TOKEN, WORD, KEY, VARIABLE, str(tmp_path)) if each in text] == []
    assert f"with text, {'<$KEEPER_KEY>' if passed else 'None'}, <home>/x" in text
    assert '"text", "wrap")' in stored("seeds/keeper.scale.py") and '"sk-Aa00' in stored("seeds/keeper.signed.py")
    assert "file.bin" in stored("seeds/keeper.dump.py")
    reasons = {each["operation"]: each["reason"] for each in harvest["skipped"]}
    assert "may be a secret" in reasons["keeper.unlock"] and "--allow-write" in reasons["keeper.store"]
    assert Path("home/a.bin").exists()  # The program itself ran as it would alone.


def test_a_probed_script_keeps_how_it_got_a_value_and_not_the_value(pillow_new, machine, tmp_path):
    Path("call.py").write_text(
        "import os, numpy as np, keeper\n"
        f"keeper.scale(np.ones(3), 2, [os.environ['KEEPER_KEY'], {str(tmp_path / 'home/x.npy')!r}], 'wrap')\n"
    )
    errmatrix("probe", "call.py", "--python", pillow_new, "--pass-env", "KEEPER_KEY", "--out", "cases", **machine)
    text = stored("cases")
    assert 'os.environ["KEEPER_KEY"]' in text and 'os.path.expanduser("~/x.npy")' in text
    assert VARIABLE not in text and str(tmp_path) not in text
