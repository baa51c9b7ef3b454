"""`show` and `-k` find a published report by its address or its short name."""

import pytest

from support import as_json, errmatrix

CASE = "index/gather/single-column"


@pytest.mark.parametrize(
    "typed", ["pytorch#99595", "pytorch/pytorch#99595", "https://github.com/pytorch/pytorch/issues/99595#issue-1"]
)
def test_a_report_is_found_by_any_of_its_names(typed):
    card = errmatrix("show", typed).stdout
    assert "issues/99595" in card and "2.0.1" in card
    assert CASE in str(as_json("list", "-k", typed))


def test_a_number_is_no_prefix_and_an_unknown_report_gets_a_way_out():
    assert "pytorch#9959" in errmatrix("show", "pytorch#9959", code=2).stderr
