from pathlib import Path

import pytest

from errmatrix.common.config import load_config
from errmatrix.common.errors import UsageError
from support import as_json


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_as_people_save_it(encoding, tmp_path):
    Path("pyproject.toml").write_bytes('[tool.errmatrix] \r\n torch = [" 2.10 "]\r\nout = "here"\r\n'.encode(encoding))
    Path("below").mkdir()
    config = load_config(tmp_path / "below")
    assert (config.torch, config.out) == (("2.10",), tmp_path / "here")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("torch = [2.10]", r"TOML reads 2\.10 as 2\.1.*quotes"),
        ("pillow = 9.5", "quotes"),
        ("pilow = ['9.5']", "Did you mean 'pillow'"),
        ("out = ['a', 'b']", "takes one value"),
        ("device = true", "Give a string"),
        ("torch = [", "not valid TOML"),
    ],
)
def test_mistakes_are_named(line, complaint):
    Path("pyproject.toml").write_text(f"[tool.errmatrix]\n{line}\n")
    with pytest.raises(UsageError, match=complaint):
        load_config()


def test_a_flag_replaces_every_configured_selector(pillow_old, pillow_new):
    Path("pyproject.toml").write_text("[tool.errmatrix]\npillow = ['9.5']\n")
    for flags, prefix in [([], "pillow-9.5.0"), (["--python", pillow_new], "pillow-13.0.0")]:
        [recorded] = as_json("record", "-k", "putdata", *flags)["results"]
        assert recorded["environment"].startswith(prefix)
