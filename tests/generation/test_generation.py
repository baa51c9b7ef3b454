import gc
import re
import time
from pathlib import Path

import pytest

from errmatrix.catalogue.corpus import bundled_corpus, read_entry
from errmatrix.common.messages import template
from errmatrix.common.processes import in_parallel
from errmatrix.common.scripts import parse
from errmatrix.generation.written.search import first_of_each_signature
from support import ROOT, as_json, errmatrix

pytestmark = pytest.mark.usefixtures("written_only")

TWO_BEHAVIOURS = '''
from errmatrix import Misuse, case, wrong
from errmatrix.strategies import PastEnd, Size, bad_index

@case("index/mine/rule", operation="op", cause="c", fix="f", pins=[{"size": 17, "how": "max"}])
def rule(size: Size, how: PastEnd):
    bad = bad_index(how, size)
    script = f"""
        index = {wrong(bad, 0)}
        assert not index or {size} >= 3, f"index {{index}}"
    """
    return Misuse(script, value=bad, bound=size)
'''


def files(folder):
    return {path.relative_to(folder): path.read_text() for path in Path(folder).rglob("*.toml")}


def generate_mine(python, *more, text=TWO_BEHAVIOURS):
    Path("mine").mkdir(exist_ok=True)
    Path("mine/rule.py").write_text(text)
    report = as_json("generate", "--python", python, "--cases", "mine", "-k", "mine", *more)
    return report, read_entry(Path("errmatrix-corpus"), "index/mine/rule").repros


def test_one_minimum_for_each_behaviour_with_a_far_twin_a_pin_and_a_grading_script(pillow_new):
    _, repros = generate_mine(pillow_new)
    assert [(each.script.facts.bound, each.script.facts.value, each.alone) for each in repros] == [
        ((1,), (1,), False),
        ((3,), (3,), True),
        ((3,), (2**40,), True),
        ((17,), (2**63 - 1,), True),
    ]
    # A prime for the size would change the behaviour, so only the index is made distinct.
    assert (repros[0].grading.facts.bound, repros[0].grading.facts.value) == ((1,), (17,))


def test_existing_repros_stay_unless_pruned(pillow_new):
    generate_mine(pillow_new)
    edited = (
        TWO_BEHAVIOURS.replace("index", "position").replace("bad_position", "bad_index").replace("position/", "index/")
    )
    assert len(generate_mine(pillow_new, text=edited)[1]) == 8
    report, repros = generate_mine(pillow_new, "--prune", text=edited)
    assert (len(repros), report["removed"]) == (4, 4)


def test_one_seed_gives_one_corpus_with_or_without_isolation(pillow_old, pillow_new):
    chosen = ["generate", "--python", pillow_old, "--python", pillow_new, "-k", "putpixel", "-k", "fromarray/empty"]
    errmatrix(*chosen, "--corpus", "one", "--seed", 7, PYTHONHASHSEED=1)
    errmatrix(*chosen, "--corpus", "two", "--seed", 7, "--isolate", PYTHONHASHSEED=2, CI="true")
    assert files("one") == files("two") != {}
    assert sorted(path.name for path in Path().iterdir()) == ["one", "pyproject.toml", "two"]


def test_the_common_cases_shrink_to_their_committed_minimum(torch_new, pillow_old):
    ids = ["index/embedding/past-end", "stride/view/after-slice", "pil/fromarray/empty-crop"]
    errmatrix("generate", "--python", torch_new, "--python", pillow_old, "--seed", 3, *(f"-k{each}" for each in ids))
    for case_id in ids:
        fresh, committed = (
            read_entry(folder, case_id).repros[0] for folder in (Path("errmatrix-corpus"), bundled_corpus())
        )
        assert fresh.id == committed.id


def test_a_signature_that_differs_only_by_unsupported_is_dropped():
    said, other, missing = ("rejected", "E", "a"), ("rejected", "E", "b"), ("unsupported",)
    found = first_of_each_signature(
        list("wxyz"), [(missing, said), (other, said), (missing, other), (missing, missing)]
    )
    assert list(found.values()) == ["x", "y"]


def test_the_budget_postpones_cases_and_says_so(pillow_new):
    done = errmatrix("generate", "--python", pillow_new, "-k", "pil/putdata", "--budget", 0.01)
    assert "The budget ran out before" in done.stderr


def test_run_generates_only_what_is_missing_or_stale(pillow_new):
    Path("mine").mkdir()
    chosen = ["run", "--python", pillow_new, "--cases", "mine", "-k", "mine", "-k", "putdata"]
    for text, generates in [
        (TWO_BEHAVIOURS, True),
        (TWO_BEHAVIOURS, False),
        (TWO_BEHAVIOURS.replace(">= 3", ">= 4"), True),
    ]:
        Path("mine/rule.py").write_text(text)
        assert ("Generating" in errmatrix(*chosen).stderr) == generates
    assert list(files("errmatrix-out/corpus")) == [Path("index/mine/rule.toml")]


def test_threads_may_parse_at_once():
    """A collection in the middle of a parse lets another thread in, which CPython before 3.11.9 does not survive."""

    def pause(*_):
        time.sleep(0.0001)

    def parse_at(depth):
        return parse_at(depth - 1) if depth else [len(parse("x = [[[[1]]]]\n" * 300).body) for _ in range(10)]

    gc.callbacks.append(pause)
    try:
        assert in_parallel(parse_at, [0, 7, 19, 40], 4) == [[300] * 10] * 4
    finally:
        gc.callbacks.remove(pause)
    sources = [path for path in (ROOT / "harness").rglob("*.py") if "inside" not in path.parts]
    assert [path.name for path in sources if re.search(r"ast\.(parse|literal_eval)", path.read_text())] == [
        "scripts.py"
    ]


def test_a_case_from_a_strategy_and_a_builder(pillow_new):
    text = """
from hypothesis import strategies as st
from errmatrix import Misuse, add_case, wrong

for name in ["rule"]:
    sizes = st.fixed_dictionaries({"size": st.sampled_from([2, 3])})
    builder = lambda size: Misuse(f"([0] * {size})[{wrong(size, 0)}]")
    add_case(f"index/mine/{name}", sizes, builder, operation="list", cause="c", fix="f")
"""
    assert [each.script.source for each in generate_mine(pillow_new, text=text)[1]] == ["([0] * 2)[2]\n"]


def test_a_message_that_prints_its_input_is_one_behaviour():
    assert template("tensor([[0., 0.]]) is not 4-d") == template("tensor([[0., 0.],\n  [0., 0.]]) is not 4-d")
