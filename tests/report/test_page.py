"""The page in real Chromium."""

import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

from errmatrix import Outcome
from errmatrix.matrix.matrix import Matrix, build_matrix, published_matrix
from errmatrix.report.page import render_page
from support import HOSTILE, REPORTS, raised, results, row

pytestmark = pytest.mark.browser
ROWS = "#grid-body .row"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def visit(browser):
    """Opens a matrix, by default the published one, and fails on any script error or network request."""
    problems, contexts = [], []

    def open_page(matrix=None, address="", **options):
        path = REPORTS / "index.html" if matrix is None else Path("index.html").absolute()
        if matrix is not None:
            path.write_text(render_page(matrix), errors="backslashreplace")
        contexts.append(browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options))
        page = contexts[-1].new_page()
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))
        page.goto(path.as_uri() + address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def test_the_first_screen_has_the_charts_the_counts_and_the_regressions(visit):
    page = visit(viewport={"width": 1440, "height": 900})
    expect(page.locator(".chart")).to_have_count(2)
    for selector in (".chart", ".figures", "#regressions li"):
        expect(page.locator(selector).last).to_be_in_viewport()
    expect(page.locator("header")).to_contain_text("CUDA: not measured")
    expect(page.locator(ROWS).first.locator("[data-mark]").first).to_be_visible()


def test_filters_search_and_comparison_have_links(visit):
    page = visit()
    page.fill("[name=q]", "view size is not compatible")
    page.select_option("[name=operation]", "torch.Tensor.view_as")
    expect(page.locator(ROWS)).to_have_count(1)
    page.click("#reset")
    page.select_option("[name=old]", label="torch 2.9.1")
    page.select_option("[name=new]", label="torch 2.16.0")
    page.select_option("[name=change]", "no-longer-rejected")
    page.select_option("[name=family]", "index")
    page.select_option("[name=outcome]", "accepted")
    shared = visit(address="#" + page.url.partition("#")[2])
    expect(shared.locator(".release")).to_have_count(2)
    expect(shared.locator("#grid-body")).to_contain_text("take-along-dim/past-end")
    assert shared.inner_text("#count") == page.inner_text("#count")


def test_a_cell_by_keyboard_alone(visit):
    page = visit(address="#q=index/embedding/past-end")
    page.focus("#grid")
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#message")).to_have_text("IndexError: index out of range in self")
    expect(page.locator("#diff del").first).to_contain_text("RuntimeError")
    expect(page.locator("#fix ins")).to_have_text("+ ids = torch.tensor([0])")
    expect(page.locator("#detail table")).to_contain_text("does not give 53")
    page.get_by_text("Copy script").press("Enter")
    assert page.evaluate("navigator.clipboard.readText()").endswith("F.embedding(ids, table)\n")
    expect(visit(address="#" + page.url.partition("#")[2]).locator("#message")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#grid")).to_be_focused()


def test_headers_stick(visit):
    page = visit(address="#library=all")
    page.locator("#grid").evaluate("grid => grid.scrollTo(900, 5000)")
    expect(page.locator("#grid-head .label").last).to_be_in_viewport()
    expect(page.locator(f"{ROWS} .label").nth(15)).to_be_in_viewport()


def test_hostile_text_stays_text(visit):
    hostile = row(raised(HOSTILE, stderr=HOSTILE), control=HOSTILE)
    page = visit(build_matrix([results(row(raised()), version="2.0.1"), results(hostile, name="<img src=x>")]))
    page.click(".cell.regressed")
    expect(page.locator("#message")).to_contain_text("</script><script>window.hacked=1</script>")
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]


def test_a_cuda_cell_offers_its_cpu_twin(visit):
    asserted = Outcome("device_assert", "RuntimeError", message="device-side assert triggered", assertion="k: `a < b`")
    page = visit(build_matrix([results(row(raised())), results(row(asserted), device="cuda")]), "#change=disagree")
    page.click("#grid .device_assert")
    expect(page.locator("#script")).to_contain_text('device="cuda"')
    expect(page.locator("#fix ins")).to_contain_text('device="cuda"')
    page.get_by_text("Open the CPU twin").click()
    expect(page.locator("#message")).to_contain_text("input 53 is out of bounds")


def test_a_narrow_dark_screen(visit):
    page = visit(viewport={"width": 360, "height": 740}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 21, 26)")
    page.click("#theme")
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_ten_times_the_rows_make_no_more_elements(visit):
    history = published_matrix()
    rows = [replace(each, repro=f"{each.repro}{copy}") for each in history.rows for copy in range(10)]
    page = visit(Matrix(history.environments, history.cases, rows))
    expect(page.locator("#count")).to_contain_text(f"{len(rows)} repros")
    page.locator("#grid").press("Control+End")
    expect(page.locator(ROWS).last).to_have_attribute("aria-rowindex", str(len(rows) + 2))
    assert page.locator(ROWS).count() < 60
