"""A browser for the tests of the page: Chromium, or the Firefox at the path in FIREFOX."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from errmatrix.reporting.report.page import render_page
from errmatrix.reporting.report.ranking import read_root_causes
from errmatrix.results.matrix.matrix import Matrix, published_matrix
from support import REPORTS

# A busy machine is no reason to fail.
expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        if firefox := os.environ.get("FIREFOX"):
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
        elif chromium:
            yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        else:
            pytest.skip("Chromium is not on PATH")


@pytest.fixture(scope="session")
def written_page(tmp_path_factory):
    """The published record's written cases, which are quick to render."""
    path = tmp_path_factory.mktemp("page") / "index.html"
    path.write_text(render_page(published_matrix().tiers["written"], read_root_causes(REPORTS / "causes.toml")))
    return path


@pytest.fixture
def visit(browser, written_page):
    """Opens a matrix or a file, by default `written_page`, and fails on any script error or network request."""
    problems, contexts = [], []

    def open_page(address="", source=written_page, width=1280, **options):
        if isinstance(source, Matrix):
            Path("index.html").write_text(render_page(source))
            source = Path("index.html")
        if browser.browser_type.name == "chromium":
            options["permissions"] = ["clipboard-read", "clipboard-write"]
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))
        page.goto(source.absolute().as_uri() + address)
        page.wait_for_selector("nav [aria-current]", state="attached")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []
