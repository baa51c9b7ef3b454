"""The page's search in real Chromium."""

import pytest
from playwright.sync_api import expect

from errmatrix import Outcome, explain
from errmatrix.results.matrix.matrix import build_matrix
from support import raised, results, row

pytestmark = pytest.mark.browser
ROWS = "#grid-body .row"
TRACEBACK = """Traceback (most recent call last):
  File "/home/me/train.py", line 31, in <module>
    loss = criterion(output, labels)
IndexError: Target 10 is out of bounds.
"""
# A line as a user has it, and a case that it finds.
PASTES = {
    "IndexError: index out of range in self": "index/embedding/past-end",
    "Target 10 is out of bounds.": "index/cross-entropy/past-end",
    TRACEBACK: "index/nll-loss/past-end",
    "IndexError: index 5000 is out of bounds for dimension 2 with size 768": "index/getitem-int/past-end",
    "RuntimeError: shape '[-1, 400]' is invalid for input of size 179776": "stride/view/",
    "TypeError: Cannot handle this data type: (1, 1, 512), <f2": "pil/fromarray/",
    "PIL.UnidentifiedImageError: cannot identify image file 'data/cats/666.jpg'": "pil/open/",
    "ValueError: Target 10 is out of bounds.": "index/cross-entropy/past-end",
    "RuntimeError: view size is not compatible with input tensor's size and stri": "stride/view/",
    "segfault": "index/embedding-bag/no-offsets",
    "Segmentation fault (core dumped)": "index/embedding-bag/no-offsets",
    "gather out of bounds": "index/gather/past-end",
}


def test_a_pasted_line_finds_its_cases(visit):
    page = visit()
    missed = []
    for paste, case in PASTES.items():
        page.fill("[name=q]", paste)
        if case not in page.inner_text("#grid-body"):
            missed.append(paste)
    assert missed == []


def test_the_first_case_is_that_of_explain(visit):
    page = visit()
    for paste in ("IndexError: index 50 is out of bounds for dimension 0 with size 32", "index out of range in self"):
        page.fill("[name=q]", paste)
        expect(page.locator("#grid-body .label").first).to_have_text(explain(paste).matches[0].case.id)


def test_the_releases_that_say_it_are_named_and_the_others_are_dimmed(visit):
    page = visit("#q=IndexError: index out of range in self")
    expect(page.locator("#said-by li").first).to_contain_text("torch on CPU: 1.")
    expect(page.locator("#said-by li").first).to_contain_text("to 2.16.0")
    dimmed = page.locator(ROWS, has_text="index/embedding/past-end").locator(".unfound")
    titles = [cell.get_attribute("title").partition(":")[0] for cell in dimmed.all()]
    assert [each for each in titles if "compile" not in each] == ["torch 1.4.0"]
    page.fill("[name=q]", "ValueError: index out of range in self")
    expect(page.locator("#said-by")).to_contain_text("No release says this as ValueError")
    page.fill("[name=q]", "ZebraError: the stripes do not line up")
    expect(page.locator("#grid-body")).to_contain_text("No release says this")


def test_warnings_are_searched_only_if_no_outcome_says_it(visit):
    warned = row(raised(warnings=("UserWarning: 3 bad inputs may segfault later",)), "index/a/warns")
    crashed = row(Outcome("crashed", signal="SIGSEGV"), "index/a/dies")
    page = visit("#q=segfault", build_matrix([results(warned, crashed)]))
    expect(page.locator(f"{ROWS} .label")).to_have_text(["index/a/dies"])
    page.fill("[name=q]", "train.py:7: UserWarning: 12 bad inputs may segfault later")
    expect(page.locator(f"{ROWS} .label")).to_have_text(["index/a/warns"])
    expect(page.locator("#said-by")).to_contain_text("in the warnings")


def test_a_search_that_the_filters_hide_says_so(visit):
    page = visit("#q=Target 10 is out of bounds.&family=pil")
    page.get_by_text("Without the filters").click()
    expect(page.locator("#grid-body")).to_contain_text("index/nll-loss/past-end")


def test_digits_match_whole_numbers_and_no_hidden_id(visit):
    rows = [
        row(raised("got 53"), "index/a/whole", "aaaaaaaaaaaa"),
        row(raised("got 1537"), "index/a/part", "bbbbbbbbbbbb"),
        row(raised("got 1"), "index/a/id", "c53cccc12345"),
    ]
    page = visit("#q=53", build_matrix([results(*rows)]))
    expect(page.locator(f"{ROWS} .label")).to_have_text(["index/a/whole"])
    page.fill("[name=q]", "c53cccc12345")
    expect(page.locator(f"{ROWS} .label")).to_have_text(["index/a/id"])
