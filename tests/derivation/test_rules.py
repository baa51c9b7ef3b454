"""The call tree, the rules and the scripts that they write, with no library at hand."""

import ast
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errmatrix.generation.calls.program import Seed
from errmatrix.generation.calls.shrinking import Keep, Shrinker
from errmatrix.generation.calls.tree import Argument, Array, Call, Constant, Container, Image
from errmatrix.generation.calls.writing import write
from errmatrix.generation.derivation.limits import Limit
from errmatrix.generation.derivation.naming import operation_slug
from errmatrix.generation.derivation.seed_files import bundled_operations
from errmatrix.generation.rules import RULES, changes_at
from support import ROOT


def tensor(*shape, dtype="float32", library="torch"):
    return Array(library, shape, dtype, "counting")


def numbers(*values, kind="tuple"):
    return Container(kind, tuple(map(Constant, values)))


def seed(operation="torch.op", **arguments):
    call = Call("op", tuple(Argument(*each) for each in arguments.items()), function=operation)
    return Seed(call, result=tensor(2), operation=operation, is_repeatable=True)


def changes(valid, name):
    return [(place, change) for place in valid.places if place.name == name for change in changes_at(valid, place)]


def wrongness(valid, name):
    return {(change.rule.name, change.to): change.wrongness for _, change in changes(valid, name)}


SHAPES = st.lists(st.integers(0, 4), max_size=4)
VALUES = st.one_of(
    st.builds(
        lambda shape, dtype, library: tensor(*shape, dtype=dtype, library=library),
        SHAPES,
        st.sampled_from(["float32", "int64", "bool"]),
        st.sampled_from(["torch", "numpy"]),
    ),
    st.builds(Image, st.sampled_from(["L", "RGB"]), st.tuples(st.integers(1, 4), st.integers(1, 4))),
    st.builds(lambda values: numbers(*values), st.lists(st.integers(-2, 5), min_size=1, max_size=3)),
)


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(VALUES, st.sampled_from(["input", "index", "dim", "stride", "out", "boxes"]))
def test_every_change_is_a_script_that_differs_from_its_control(value, name):
    valid = seed(other=tensor(2, 3), **{name: value})
    for place, change in changes(valid, name):
        texts = change.rule.texts(valid, place, change)
        assert change.rule in RULES and texts.source != texts.control
        assert "torch.op(" in texts.source.splitlines()[texts.line - 1]
        assert ast.parse(texts.source).body and ast.parse(texts.control).body


NESTED = st.recursive(
    st.one_of(VALUES, st.sampled_from([0, 2, 3, 42, "a", 1.5, None]).map(Constant)),
    lambda items: st.lists(items, max_size=4).map(lambda each: Container("list", tuple(each))),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(NESTED, NESTED, st.sampled_from([None, 2]), st.randoms(use_true_random=False))
def test_any_mixture_of_edits_gives_a_script(first, second, least, random):
    def holds(program):
        yield from ()
        assert ast.parse(write(program)[0]).body
        return program if program == valid or random.random() < 0.5 else None

    valid = seed(first=first, second=second)
    shrinker = Shrinker(valid, Keep(least=least), holds)
    with pytest.raises(StopIteration) as finished:
        next(shrinker.shrunk())
    assert finished.value.value


def test_texts_floats_and_nested_containers_keep_their_values():
    nested = Container("list", (numbers(1, 2), Constant(None)))
    source, _ = write(seed(mode=Constant("a text of many letters"), eps=Constant(1e-05), pads=nested))
    assert source.endswith('torch.op("a text of many letters", 1e-05, [(1, 2), None])\n')


def test_what_is_always_wrong_and_what_a_release_may_come_to_support():
    valid = seed(input=tensor(2, 3), other=tensor(3, 4), **dict.fromkeys(("dim", "stride", "padding"), Constant(1)))
    dim, stride, padding = (wrongness(valid, name) for name in ("dim", "stride", "padding"))
    assert (dim["negative", -18], dim["past-end", 2], dim["negative", -1]) == ("always", "if-rejected", "open")
    assert (stride["zero", 0], padding["zero", 0], padding["negative", -20]) == ("if-rejected", "open", "if-rejected")


def test_a_name_is_no_evidence_outside_torch():
    for operation, is_accused in [("torch.op", True), ("mine.op", False)]:
        valid = seed(operation, input=tensor(3), index=tensor(2, dtype="int64"))
        assert ("always" in wrongness(valid, "index").values()) == is_accused
    assert changes(seed(input=tensor(3), ignore_index=Constant(1)), "ignore_index") == []


def test_each_position_is_changed_apart_and_far_values_lie_within_32_bits_and_beyond():
    found = {
        (change.axis, change.to) for _, change in changes(seed(input=tensor(2, 3), stride=numbers(1, 2)), "stride")
    }
    assert {(0, 2**31 - 1), (1, 2**31 - 1), (1, 2**40)} <= found


def test_the_kind_is_what_the_rule_changes():
    kinds = {(change.rule.name, change.kind) for _, change in changes(seed(input=tensor(2, 3)), "input")}
    assert {("dtype", "dtype"), ("rank", "rank"), ("too-long", "size"), ("stepped", "layout")} <= kinds


def test_arguments_that_share_a_size_are_emptied_together_and_the_change_is_the_first_ones():
    valid = seed(input=tensor(2, 3), other=tensor(3, 4), in_channels=Constant(3))
    [(place, both)] = (each for each in changes(valid, "input") if each[1].rule.name == "empty-together")
    source = both.rule.texts(valid, place, both).source
    assert re.search(r"\(2, 0\)\n.*\(0, 4\)\ntorch.op\(x, other, 0\)\n", source)
    assert not any(change.rule is both.rule for _, change in changes(valid, "other"))


def test_nothing_in_deriving_knows_a_rule_by_its_name():
    names = "|".join(re.escape(rule.name) for rule in RULES)
    sources = [path.read_text() for path in (ROOT / "harness/errmatrix/generation").rglob("*.py")]
    assert [
        found for text in sources for found in re.findall(rf'rule(?:\.name)? (?:==|!=|in) \(?"(?:{names})"', text)
    ] == []


@pytest.mark.parametrize(
    ("refused", "tried", "accepted", "side", "words"),
    [
        (2, range(-4, 5), range(-2, 2), "above", "-2 to 1"),
        (4, range(7), [1, 3, 5], "between", "1, 3 and 5"),
        (-3, range(-5, 5), range(5), "below", "0 to 4 (the next larger was not tried)"),
        (-3, [-1, 0, 1, 70, 71], [0, 1, 70], "below", "0 to 1 and 70 (not all between were tried)"),
        (2**40, range(5), range(1, 5), None, "1 to 4 (the next larger was not tried)"),
    ],
)
def test_a_limit_claims_only_what_was_tried(refused, tried, accepted, side, words):
    limit = Limit(refused, tuple(tried), {each: Constant(each) for each in accepted})
    assert (limit.side, limit.in_words()) == (side, words)


def test_no_two_operations_share_a_part_of_an_id():
    slugs = [(each.name.startswith("PIL."), each.slug) for each in bundled_operations()]
    assert len(set(slugs)) == len(slugs)
    assert operation_slug("torch.Tensor.index_add_") == "method-index-add-inplace"
    assert operation_slug("torch.ops.aten._softmax") == "aten-private-softmax"


def test_a_float_is_made_nan_only_where_it_may_become_an_index_or_a_size():
    valid = seed(input=tensor(2, 3), radius=Constant(1.5), eps=Constant(0.1), out=tensor(2, 3))

    def has_nan(name):
        return any("nan" in change.rule.texts(valid, place, change).source for place, change in changes(valid, name))

    assert [name for name in ("input", "radius", "eps", "out") if has_nan(name)] == ["input", "radius"]


def test_the_sizes_of_a_list_are_also_made_far_together():
    valid = seed(kernel_size=numbers(2, 3))
    assert (2**32, 2**32) in [getattr(change.node, "numbers", ()) for _, change in changes(valid, "kernel_size")]
