"""The page's overview, findings, operations, tiers, modes and coverage in real Chromium."""

import re
from pathlib import Path

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from errmatrix import BugReport, Outcome
from errmatrix.common.model import CaseInfo
from errmatrix.reporting.report import page as page_module
from errmatrix.reporting.report.coverage import Coverage, Gap, Namespace
from errmatrix.reporting.report.ranking import RootCause, ranked_findings, read_root_causes
from errmatrix.reporting.report.writer import write_report
from errmatrix.results.matrix.matrix import build_matrix, published_matrix
from support import REPORTS, raised, results, row

pytestmark = pytest.mark.browser
CRASH, ACCEPTED = Outcome("crashed", signal="SIGSEGV"), Outcome("accepted")
CASES = [
    CaseInfo("index/take/far", "torch.take", "The index is far."),
    CaseInfo("index/take/near", "torch.take", "The index is near."),
    CaseInfo("index/take/derived", "torch.take", "A rule broke it.", tier="derived"),
    CaseInfo("index/put/far", "torch.put", "The index is far.", note="The caller has to check."),
    CaseInfo("index/kernel/far", "torch.ops.aten.kernel", "A rule broke it.", tier="private"),
]
CAUSES = [RootCause("take has no check", ("index/take/*",), ("https://github.com/pytorch/pytorch/issues/1",), True)]
COVERAGE = Coverage([Namespace("torch", 9, 5, 4, 3)], [Gap("torch.rare", "It needs a GPU.")])
# Follows each link, and returns its number with the number that the list gives.
FOLLOW_COUNTS = """links => links.map((link) => [link.textContent.match(/\\d+/)[0], link.hash]).map(([count, hash]) => {
    const follow = Object.assign(document.createElement("a"), { href: hash });
    document.body.append(follow);
    follow.click();
    const status = document.querySelector(document.getElementById("matrix").hidden ? "#listed" : "#count");
    return [hash, count, status.textContent.match(/\\d+/)[0]];
})"""


def column(*outcomes, mode="eager", **environment):
    rows = [row(outcome, case.id) for case, outcome in zip(CASES, outcomes, strict=False)]
    made = results(*rows, **environment)
    name = made.environment.name + ("" if mode == "eager" else f"-{mode}")
    return replace(made, cases=CASES, environment=replace(made.environment, mode=mode, name=name))


@pytest.fixture
def small_page():
    """Three tiers in two releases, and the newer in two more modes."""
    invalid = Outcome("accepted", memory_error="Invalid read of size 4, in take_kernel")
    columns = [
        column(*[raised()] * 5, version="2.0.1"),
        column(CRASH, raised(), ACCEPTED, CRASH, CRASH),
        column(CRASH, ACCEPTED, mode="meta"),
        column(CRASH, raised(), invalid, mode="memcheck"),
    ]
    return write_report(build_matrix(columns), Path(), CAUSES, COVERAGE)["page"]


def disagreeing_counts(page, links):
    followed = page.locator(links).evaluate_all(FOLLOW_COUNTS)
    assert followed
    return [(address, count, listed) for address, count, listed in followed if count != listed]


def test_each_published_count_opens_a_list_of_that_length(visit):
    page = visit()
    matrix, causes = published_matrix().tiers["written"], read_root_causes(REPORTS / "causes.toml")
    findings = ranked_findings(matrix, causes)
    assert disagreeing_counts(page, ".figures a, .newest a") == []
    page.goto(page.url.partition("#")[0] + "#view=findings&harm=counted")
    expect(page.locator("#listed")).to_have_text(f"{sum(not each.is_excused for each in findings)} root causes")
    assert disagreeing_counts(page, ".finding:nth-child(-n + 3) dt a[href*=matrix]") == []
    page.get_by_role("link", name="Tiers").click()
    assert disagreeing_counts(page, "tbody tr:is(:first-child, :last-child) .number a") == []


def test_each_count_of_each_view_opens_a_list_of_that_length(visit, small_page):
    page = visit(source=small_page)
    views = ["", "view=operations", "view=operations&operation=torch.take", "view=modes"]
    for view in [*views, *(f"view=tiers&tier={tier}" for tier in ("written", "derived", "private"))]:
        page.goto(f"{small_page.absolute().as_uri()}#{view}")
        assert disagreeing_counts(page, "#view :is(.figures, .newest, .number) a") == []


def test_headlines_count_root_causes_and_leave_out_the_noted_and_the_private(visit, small_page):
    page = visit(source=small_page)
    expect(page.locator("#overview .card")).to_have_count(1)
    expect(page.locator(".total")).to_have_text("1 root cause of findings in 2.9.1")
    expect(page.locator(".figures")).to_contain_text("left to the caller: 1")
    expect(page.locator(".newest")).to_contain_text("2.9.1 has 3 regressions since 2.0.1, in the 4 repros")


def test_a_newest_release_without_a_regression_says_so(visit):
    columns = [column(raised(), version="2.0.1"), column(CRASH, version="2.8.0"), column(CRASH)]
    page = visit(source=build_matrix(columns))
    expect(page.locator(".newest")).to_contain_text("2.9.1 has no regression since 2.8.0")
    expect(page.locator("#regressions")).to_contain_text("torch 2.0.1 → 2.8.0")


def test_a_finding_has_its_script_its_report_and_its_repros(visit, small_page):
    page = visit("#view=findings", small_page)
    first, excused = page.locator(".finding").all()
    for text in ("take has no check", "torch.zeros(37)[53]", "crashed (SIGSEGV)", "torch 2.0.1", "issues/1"):
        expect(first).to_contain_text(text)
    expect(excused).to_contain_text("The caller has to check.")
    expect(excused).to_contain_text("not searched")
    first.get_by_role("link", name="2 repros").click()
    expect(page.locator("#grid-body .label")).to_have_text(["index/take/far", "index/take/derived"])


def test_a_report_has_its_script_its_releases_and_its_sibling(visit):
    link = "https://github.com/pytorch/pytorch/issues/7"
    cases = [replace(CASES[0], reports=(BugReport(link, "crash"),)), replace(CASES[1], sibling_of=(link,))]
    columns = [column(CRASH, CRASH, version="2.0.1"), column(raised(), CRASH)]
    page = visit(source=build_matrix([replace(each, cases=cases) for each in columns]))
    assert disagreeing_counts(page, "#replayed a") == []
    page.locator("#search input").fill(f"{link}#issuecomment-5")
    for text in ("pytorch#7: torch.take", "torch.zeros(37)[53]", "Shows in torch 2.0.1; right in torch 2.9.1."):
        expect(page.locator("#reports")).to_contain_text(text)
    page.locator("#reports").get_by_role("link", name="index/take/near").click()
    expect(page.locator("#detail")).to_contain_text("crashed (SIGSEGV)")


def test_an_operation_has_a_view(visit, small_page):
    page = visit("#view=operations", small_page)
    page.locator("[name=name]").press_sequentially("take")
    expect(page.locator("#listed")).to_have_text("1 operation")
    page.get_by_role("link", name="torch.take").click()
    expect(page.locator("#operation")).to_contain_text("3 repros in torch 2.9.1")
    expect(page.locator("#operation")).to_contain_text("take has no check")
    expect(page.locator("#grid-body .row")).to_have_count(3)
    expect(page.locator("#below tr", has_text="The index is near.")).to_contain_text("input 53 is out of bounds")


def test_a_long_list_comes_in_parts(visit):
    page = visit("#view=operations")
    first = page.locator("tbody tr").count()
    page.get_by_role("button", name=re.compile(r"Show \d+ more")).click()
    expect(page.locator("tbody tr").nth(first).locator("a").first).to_be_focused()
    page.keyboard.press("Enter")
    page.go_back()
    expect(page.locator("tbody tr").nth(first)).to_be_in_viewport()


def test_modes_stand_beside_eager(visit, small_page):
    page = visit("#view=modes", small_page)
    invalid, accepting = page.locator("#differences tbody tr").all()
    expect(invalid).to_contain_text("Invalid read of size 4")
    expect(accepting.locator("td")).to_contain_text(["index/take/near", "input 53 is out of bounds", "accepted"])
    accepting.get_by_role("link").click()
    page.get_by_text("Open the eager twin").click()
    expect(page.locator("#other-modes")).to_contain_text("It accepts what eager rejects")


def test_what_was_not_measured_says_so(visit):
    page = visit("#view=modes", build_matrix([column(raised())]))
    expect(page.locator("#view")).to_contain_text("Not measured")
    expect(page.get_by_role("link", name="Coverage")).to_have_count(0)


def test_the_table_of_coverage(visit, small_page):
    page = visit("#view=coverage", small_page)
    expect(page.locator("#view")).to_contain_text("5 of 9 public callables have a repro, which is 56%")
    expect(page.locator("tr", has_text="All").locator("td")).to_have_text(["All", "9", "5", "4", "3"])
    expect(page.locator("tr", has_text="torch.rare")).to_contain_text("It needs a GPU.")


def test_deflated_data_shows_the_same(visit, monkeypatch):
    monkeypatch.setattr(page_module, "MOST_PLAIN_BYTES", 0)
    page = visit("#view=matrix", build_matrix([column(raised("größe 53"))]))
    assert "index/take/far" not in Path("index.html").read_text()
    expect(page.locator("#grid-body .said")).to_have_text("IndexError: größe 53")
