"""The page in a real browser: the matrix, its panel, its links and its history."""

import os
import re
from urllib.parse import parse_qs

import pytest
from playwright.sync_api import expect

from errmatrix import Outcome
from errmatrix.results.matrix.matrix import build_matrix, published_matrix
from errmatrix.running.runtimes.cuda_output import classify
from support import CASE, CUDA_ASSERTIONS, CUDA_ERRORS, HOSTILE, REPORTS, raised, results, row

pytestmark = pytest.mark.browser
ROWS = "#grid-body .row"
ACTIVE_NAME = f"{ROWS}:has(.active) .label"
CRASH = Outcome("crashed", signal="SIGSEGV")
# Elements whose text is wider or higher than they are.
CUT_OFF = """nodes => nodes.filter((node) => node.scrollWidth > node.clientWidth + 1
    || node.offsetHeight > node.parentNode.offsetHeight).map((node) => node.textContent)"""
IS_UNCOVERED = """node => {
    const { x, y } = node.getBoundingClientRect();
    return document.elementFromPoint(x + 3, y + 3) === node;
}"""
# Selects that are narrower than the option they show.
CUT_OFF_SELECTS = """selects => selects.filter((select) => {
    const context = document.createElement("canvas").getContext("2d");
    context.font = `${getComputedStyle(select).fontSize} ${getComputedStyle(select).fontFamily}`;
    return context.measureText(select.selectedOptions[0].text).width + 24 > select.clientWidth;
}).map((select) => select.name)"""


def address_of(page):
    return "#" + page.url.partition("#")[2]


def close_panel(page):
    expect(page.locator("#detail")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("repro="))


def test_the_first_screen_has_the_charts_the_counts_and_the_regressions(visit):
    page = visit()
    expect(page.locator(".chart")).to_have_count(2)
    for selector in (".chart >> nth=-1", ".figures >> nth=-1", "#regressions li >> nth=0"):
        expect(page.locator(selector)).to_be_in_viewport()
    expect(page.locator("header")).to_contain_text("CUDA: not measured")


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
    shared = visit(address_of(page))
    expect(shared.locator(".release")).to_have_count(2)
    expect(shared.locator("#grid-body")).to_contain_text("take-along-dim/past-end")
    assert shared.inner_text("#count") == page.inner_text("#count")


def test_a_cell_by_keyboard_alone(visit):
    page = visit()
    page.keyboard.press("Tab")
    expect(page.locator("#skip")).to_be_focused()
    page.fill("[name=q]", CASE)
    for key in ("Enter", "Home", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#message")).to_have_text("IndexError: index out of range in self")
    expect(page.locator("#diff del").first).to_contain_text("RuntimeError")
    expect(page.locator("#diff ins").first).to_have_text("IndexError:")
    expect(page.locator("#fix ins")).to_have_text("+ ids = torch.tensor([0])")
    page.get_by_text("Copy script").press("Enter")
    if page.context.browser.browser_type.name == "chromium":  # Firefox lets no test read the clipboard.
        assert page.evaluate("navigator.clipboard.readText()").endswith("F.embedding(ids, table)\n")
    page.locator("#history a", has_text="1.4.0").press("Enter")
    expect(page.locator("#message")).to_contain_text("RuntimeError")
    expect(page.get_by_role("button", name="Close")).to_be_focused()
    close_panel(page)
    expect(page.locator("#grid")).to_be_focused()


def test_the_checks_stand_under_the_script_whose_numbers_they_quote(visit):
    page = visit(f"#case={CASE}")
    expect(page.locator("#grade #checks")).to_contain_text("does not give 53")
    expect(page.locator("#grade #graded-script")).to_be_visible()
    expect(page.locator("#grade #graded-script")).to_contain_text("[53]")


def test_a_lost_number_stands_under_the_script_that_has_it(visit):
    grading = row(raised()).script
    old = row(raised("input 1 is out of bounds"), grading=grading, grading_outcome=raised("input 53 is out of bounds"))
    new = row(raised("input is out of bounds"), grading=grading, grading_outcome=raised("input is out of bounds"))
    page = visit(f"#case={CASE}", build_matrix([results(old, version="2.0.1"), results(new)]))
    expect(page.locator("#distinct-change del")).to_contain_text("input 53")
    expect(page.locator("#distinct-change")).to_contain_text("torch.zeros(37)[53]")
    expect(page.locator("#distinct-change + p")).to_have_text("Lost: value.")


def test_a_partial_recording_beside_a_full_one_has_a_warning(visit):
    rows = [row(CRASH, repro=name) for name in "abc"]
    full = [results(*rows, version=version) for version in ("2.0.1", "2.1.2")]
    page = visit(source=build_matrix([*full, results(rows[0])]))
    for view in ("Overview", "Tiers", "Matrix"):
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator(".partial:visible")).to_contain_text("torch 2.9.1 lacks 2 repros that torch 2.1.2 has")
    page.select_option("[name=old]", label="torch 2.0.1")
    page.select_option("[name=new]", label="torch 2.1.2")
    expect(page.locator(".partial")).to_have_count(0)


def test_one_release_is_judged_by_itself(visit):
    old = results(row(CRASH, repro="mended"), row(raised(), repro="broken"), version="2.0.1")
    page = visit(
        "#outcome=crashed", build_matrix([old, results(row(raised(), repro="mended"), row(CRASH, repro="broken"))])
    )
    expect(page.locator(ROWS)).to_have_count(2)
    page.select_option("[name=release]", label="torch 2.0.1")
    expect(page.locator("#count")).to_contain_text("1 repro of 1 case in torch 2.0.1")
    page.click(f"{ROWS} .label")
    expect(page).to_have_url(re.compile("repro=mended&in=torch-2.0.1"))


def test_back_undoes_each_filter_and_skips_closed_cells(visit):
    page = visit()
    page.locator("[name=q]").press_sequentially("gather")
    page.select_option("[name=family]", "index")
    for number in range(3):
        page.locator(f"{ROWS} .label").nth(number).click()
        close_panel(page)
    page.go_back()
    expect(page.locator("[name=family]")).to_have_value("")
    expect(page.locator("[name=q]")).to_have_value("gather")
    page.go_back()
    expect(page.locator("#overview")).to_be_visible()
    page.go_forward()
    page.locator(f"{ROWS} .label").first.click()
    page.go_back()
    expect(page.locator("#detail")).to_be_hidden()
    expect(page.locator("#grid")).to_be_visible()


def test_a_shared_link_a_reload_and_back_keep_the_row(visit):
    page = visit("#library=torch")
    page.focus("#grid")
    for key in ("Control+End", "Home", "PageUp", "PageUp", "Enter"):
        page.keyboard.press(key)
    name = page.inner_text(ACTIVE_NAME)
    shared = visit(address_of(page))
    expect(shared.locator("#message")).to_have_text(page.inner_text("#message"))

    def expect_row():
        expect(shared.locator(ACTIVE_NAME)).to_have_text(name)
        expect(shared.locator("#grid .active")).to_be_in_viewport()

    close_panel(shared)
    expect(shared.locator("#grid")).to_be_focused()
    expect_row()
    shared.reload()
    expect_row()
    shared.get_by_role("link", name="Findings").click()
    shared.go_back()
    expect_row()


def test_a_link_of_the_released_page_finds_its_cell_in_another_library(visit):
    matrix = published_matrix().tiers["written"]
    column = next(axis for axis in matrix.axes if axis.library == "pillow").columns[0]
    wanted = [each for each in matrix.rows if each.at(column)][-1]
    page = visit(f"#case={wanted.case}&repro={wanted.repro}&in={matrix.environments[column].name}")
    expect(page.locator("#detail")).to_contain_text(f"Outcome in {matrix.title(column)}")
    close_panel(page)
    expect(page.locator("#grid .active")).to_have_attribute("title", re.compile(matrix.title(column)))
    expect(page.locator("#grid .active")).to_be_in_viewport()


def test_a_link_to_something_unknown_says_so(visit):
    page = visit(f"#case={CASE}&repro=000000000000&in=torch-2.16")
    expect(page.locator("#problems")).to_contain_text(f"no repro “000000000000” of {CASE}")
    expect(page.locator(ROWS).first).to_contain_text(CASE)
    for address, problem in {
        "#case=no/such/case&repro=1": "no case “no/such/case”",
        "#operation=torch.nothing&family=index": "no operation “torch.nothing”",
        "#view=elsewhere": "no view “elsewhere”",
        "#view=findings&release=torch-9": "no release “torch-9”",
        f"#case={CASE}&in=torch-9": "no outcome of that repro in “torch-9”",
    }.items():
        page.evaluate("address => location.hash = address", address)
        expect(page.locator("#problems")).to_contain_text(problem)
    expect(page.locator("#detail .warning")).to_be_visible()


@pytest.mark.parametrize("width", [360, 800, 1280])
def test_the_newest_release_is_in_sight_and_nothing_is_cut_off(visit, width):
    page = visit("#view=matrix", width=width)
    for library, newest in (("torch", "2.16.0"), ("pillow", "13.0.0")):
        page.evaluate("library => location.hash = `library=${library}`", library)
        header = page.locator(".release", has_text=newest).first
        expect(header).to_be_in_viewport(ratio=1)
        assert header.evaluate(IS_UNCOVERED)
    page.locator("#filter-box").evaluate("box => box.open = true")
    page.select_option("[name=release]", label="torch 2.16.0")
    page.select_option("[name=operation]", "torch.nn.functional.multilabel_margin_loss")
    page.select_option("[name=excused]", "no")
    assert page.locator("#filters select").evaluate_all(CUT_OFF_SELECTS) == []
    assert page.locator(".first .label span, .release").evaluate_all(CUT_OFF) == []
    for view in page.locator("nav a").all():
        view.dispatch_event("click")
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("width", [360, 1280])
def test_a_long_name_is_shown_whole(visit, width):
    case = "stride/functional-multi-head-attention-forward/embed-dim-to-check-negative-with-a-long-tail-of-words"
    page = visit("#view=matrix", build_matrix([results(row(raised(), case))]), width)
    expect(page.locator(f"{ROWS} .label")).to_have_text(case)
    assert page.locator(".first .label span").evaluate_all(CUT_OFF) == []


@pytest.mark.skipif("FIREFOX" in os.environ, reason="Firefox's driver sends a double click as two single ones")
def test_the_panel_starts_at_its_top_and_closes_only_when_asked(visit):
    page = visit("#q=index/embedding/")
    panel = page.locator("#detail")
    page.locator(f"{ROWS} .label").first.dblclick()
    expect(panel).to_be_visible()
    assert panel.evaluate("panel => panel.scrollTop = 300") and panel.evaluate("panel => panel.scrollTop")
    page.mouse.move(900, 400)
    page.mouse.down()
    page.mouse.move(200, 300)
    page.mouse.up()
    expect(panel).to_be_visible()
    page.mouse.click(200, 300)
    expect(panel).to_be_hidden()
    page.locator(f"{ROWS} .said").nth(1).dblclick()
    expect(panel).to_be_visible()
    assert panel.evaluate("panel => [panel.scrollTop, String(getSelection())]") == [0, ""]


def test_focus_follows_a_jump_and_returns(visit):
    page = visit()
    page.locator("#regressions a").first.press("Enter")
    close_panel(page)
    expect(page.locator("#regressions a").first).to_be_focused()
    page.locator("#all-regressions").press("Enter")
    expect(page.locator("#grid")).to_be_focused()
    assert parse_qs(address_of(page)[1:])["change"] == ["regression"]
    page.get_by_role("link", name="Findings").press("Enter")
    expect(page.get_by_role("heading", name="Findings")).to_be_focused()
    page.focus("#view [name=harm]")
    page.keyboard.press("ArrowDown")
    expect(page).to_have_url(re.compile("harm=counted"))
    expect(page.locator("#view [name=harm]")).to_be_focused()


def test_headers_stick(visit):
    page = visit("#library=all")
    page.locator("#grid").press("Control+End")
    expect(page.locator("#grid-head .label").last).to_be_in_viewport()
    expect(page.locator(ACTIVE_NAME)).to_be_in_viewport()


def test_hostile_text_stays_text(visit):
    hostile = row(raised(HOSTILE, stderr=HOSTILE), control=HOSTILE)
    crash = row(CRASH, "index/<img src=x>/a")
    matrix = build_matrix([results(row(raised()), version="2.0.1"), results(hostile, crash, name="<img src=x>")])
    page = visit("#family=<img src=x>", matrix)
    for view in page.locator("nav a").all():
        view.dispatch_event("click")
        assert page.evaluate("document.images.length") == 0
    page.fill("[name=q]", "<img src=x onerror=")
    page.click(".cell.regressed")
    expect(page.locator("#message")).to_contain_text("</script><script>window.hacked=1</script>")
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]


def with_a_cuda_column():
    def on_gpu(error, healthy=False, **fields):
        return classify(raised(CUDA_ERRORS[error], "AcceleratorError", **fields), healthy=healthy)

    accepted = Outcome("accepted", legitimate=True)
    outcomes = {
        "index/a/asserts": (raised(), on_gpu("assert", stderr=CUDA_ASSERTIONS[0]["stderr"])),
        "index/b/strays": (raised(), on_gpu("illegal_access")),
        "index/c/launch": (accepted, on_gpu("invalid_argument", healthy=True)),
        "index/d/result": (accepted, Outcome("accepted", legitimate=True, cpu_difference="Mismatched elements: 1 / 6")),
        "index/e/agrees": (raised(), raised()),
    }
    return build_matrix(
        results(*(row(pair[side], case) for case, pair in outcomes.items()), device=device)
        for side, device in enumerate(["cpu", "cuda"])
    )


def test_a_cuda_cell_offers_its_cpu_twin(visit):
    page = visit("#change=disagree", with_a_cuda_column())
    expect(page.locator("header")).not_to_contain_text("CUDA: not measured")
    page.click("#grid .device_assert")
    expect(page.locator("body")).to_contain_text("t >= 0 && t < n_classes")
    expect(page.locator("#script")).to_contain_text('device="cuda"')
    expect(page.locator("#fix ins")).to_contain_text('device="cuda"')
    page.get_by_text("Open the CPU twin").click()
    expect(page.locator("#message")).to_contain_text("input 53 is out of bounds")


def test_a_cuda_column_has_its_findings_and_its_differences(visit):
    page = visit("#view=modes", with_a_cuda_column())
    expect(page.locator("#listed")).to_have_text("4 differences")
    expect(page.locator("#differences")).to_contain_text("unlike on the CPU: Mismatched elements: 1 / 6")
    page = visit("#view=findings", with_a_cuda_column())
    for case in ("index/b/strays", "index/c/launch"):
        expect(page.locator("main")).to_contain_text(case)
    expect(page.locator("main")).not_to_contain_text("index/a/asserts")


@pytest.mark.skipif("FIREFOX" in os.environ, reason="Firefox's driver does not set the system's theme")
def test_the_theme_follows_the_system_until_one_is_chosen_and_then_lasts(visit):
    page = visit(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 21, 26)")
    page.click("#theme")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")
    expect(page.locator("#theme")).to_have_text("Dark theme")


def test_the_published_page_has_every_row_and_draws_only_those_in_sight(visit):
    count = len(published_matrix().rows)
    page = visit("#library=all", REPORTS / "index.html")
    expect(page.locator("#count")).to_contain_text(f"{count} repros")
    page.locator("#grid").press("Control+End")
    expect(page.locator(ROWS).last).to_have_attribute("aria-rowindex", str(count + 2))
    assert page.locator(ROWS).count() < 60
