"""What the user told pip reaches uv. Each test asks the real pip, in a venv of its own."""

import json
import os
import site
import subprocess
import sys
from pathlib import Path

import pytest

from errmatrix.running.environments.installer import Installer
from support import ROOT

MIRROR = "http://127.0.0.1:9/simple"
ASK = "import json; from errmatrix.running.environments.index import *; print(json.dumps(settings_from_pip()))"


def settings(files, **more):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_", "XDG_"))}
    search_path = os.pathsep.join([str(ROOT / "harness"), *site.getsitepackages()])
    environment = {**kept, "HOME": str(Path("home").absolute()), "PYTHONPATH": search_path, **more}
    return json.loads(subprocess.check_output(["venv/bin/python", "-c", ASK], env=environment))


@pytest.mark.parametrize("file", ["venv/pip.conf", "home/.pip/pip.conf", "home/.config/pip/pip.conf"])
@pytest.mark.parametrize("line", ["[global]\nindex-url", "[install]\nindex_url"])
def test_pips_mirror_is_found(file, line):
    assert settings({file: f"{line} = {MIRROR}\n"})["UV_DEFAULT_INDEX"] == MIRROR


def test_the_certificate_and_the_trusted_hosts_come_along():
    found = settings({"venv/pip.conf": f"[global]\nindex-url = {MIRROR}\ncert = /ca.pem\ntrusted-host =\n  a\n  b:9\n"})
    assert (found["SSL_CERT_FILE"], found["UV_INSECURE_HOST"]) == ("/ca.pem", "a b:9")


@pytest.mark.parametrize(
    ("text", "is_used"),
    [
        ('# no index here\nindex-strategy = "first-index"', True),
        ('[[index]]\nurl = "http://127.0.0.1:9/extra"', True),
        ('[[index]]\nurl = "http://127.0.0.1:9/own"\ndefault = true', False),
        ('[pip]\nindex-url = "http://127.0.0.1:9/own"', False),
    ],
)
def test_only_a_default_index_of_uvs_own_comes_first(text, is_used):
    assert ("UV_DEFAULT_INDEX" in settings({"home/.config/uv/uv.toml": text}, PIP_INDEX_URL=MIRROR)) == is_used


def test_a_users_settings_for_uv_do_not_change_what_is_newest(tmp_path, monkeypatch):
    def newest():
        return Installer(tmp_path, tmp_path / "downloads").run("six", "pip", "compile", "--no-header", "wanted.txt")

    Path("wanted.txt").write_text("six")
    plain = newest()
    monkeypatch.setenv("UV_RESOLUTION", "lowest")
    monkeypatch.setenv("UV_EXCLUDE_NEWER", "2015-01-01")
    assert newest() == plain
