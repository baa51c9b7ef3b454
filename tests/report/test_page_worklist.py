"""What a maintainer looks for on the published page."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from errmatrix.results.matrix.matrix import published_matrix
from support import REPORTS

PAGE = REPORTS / "index.html"
NAMES = {(each.library, each.version, each.mode): each.name for each in published_matrix().environments}
OLD, NEW = NAMES["torch", "2.9.1", "eager"], NAMES["torch", "2.16.0", "eager"]


def test_a_maintainers_questions(visit):
    page = visit("#view=worklist", PAGE)

    def go(**view):
        page.evaluate("address => location.hash = address", urlencode(view))

    expect(page.locator("#worklist li").first.locator("a[href*='/blob/v2.16.0/']")).to_be_visible()
    go(view="findings")
    expect(page.locator("#findings .export").first).to_contain_text("--markdown")
    go(view="findings", release=OLD)
    expect(page.locator("#listed")).to_contain_text("newest releases only")
    go(view="matrix", old=NEW, new=OLD)
    page.locator("#backwards a").click()
    expect(page.locator("#backwards")).to_have_count(0)
    for query, first in {
        "index out of range in self": "index/embedding",
        "view size is not compatible": "/view/",
        "F.grid_sample": "grid-sample",
    }.items():
        go(q=query)
        expect(page.locator("#grid-body .label").first).to_contain_text(first)
    go(view="operations", name="roi_align")
    expect(page.locator("#operations")).to_contain_text("RoIAlign")
    go(q="torch.nothing_of_the_kind")
    expect(page.locator("#uncovered a")).to_have_text("Coverage")
    go(view="overview")
    expect(page.locator("#regressions")).not_to_contain_text("compile")
