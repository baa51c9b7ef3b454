import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from errmatrix.common.messages import normalise, template
from errmatrix.common.text import for_terminal, markdown_block, markdown_text, one_line, word_diff

QUICK = settings(max_examples=150, derandomize=True, database=None, deadline=None)
NASTY = st.lists(st.sampled_from([*"`|<>&*_[]()\\#!:\n\r\x1b\x00 a", "\udc80", "::error", "```"])).map("".join)


@QUICK
@given(NASTY)
def test_terminal_text_holds_no_control_code_and_no_ci_command(text):
    shown = for_terminal(text)
    assert not re.search(r"[\x00\r\x1b]|^\s*::|##\[", shown, re.MULTILINE)
    assert shown.encode().decode() == shown


@QUICK
@given(NASTY)
def test_markdown_renders_as_the_same_text(text):
    [inline] = MarkdownIt().parseInline(markdown_text(text))
    assert {token.type for token in inline.children} <= {"text"}
    assert "".join(token.content for token in inline.children) == one_line(text)
    assert [token.type for token in MarkdownIt().parse(markdown_block(text))] == ["fence"]


@QUICK
@given(st.text("ab ", max_size=20), st.text("ab ", max_size=20))
def test_a_word_diff_holds_both_sides(old, new):
    for side, other in ((old, "added"), (new, "removed")):
        assert " ".join(words for kind, words in word_diff(old, new) if kind != other).split() == side.split()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("<BytesIO object at 0x7f3a2c001230>", "<BytesIO object at 0x0000029A5FDE6D68>"),
        ("failed at /build/a/Resize.h:96, sorry", "failed at C:\\w\\Resize.h:101, sorry"),
        ("bad\nException raised from f at a.cpp:1\nframe #0: x", "bad"),
        (
            'Caught E in DataLoader worker process 0.\nOriginal Traceback:\n  File "a"\nE: x',
            "Caught E in DataLoader worker process 3.\nE: x",
        ),
    ],
)
def test_noise_is_masked(one, other):
    assert normalise(one) == normalise(other)


def test_numbers_count_in_a_comparison_but_not_in_a_signature():
    one, other = "got Float [3, 4] at -1", "got torch.int64 [5] at 53"
    assert normalise(one) != normalise(other)
    assert template(one) == template(other) == "got <dtype> <shape> at <n>"
