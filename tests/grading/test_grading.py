import pytest

from errmatrix import Facts, Outcome, grade
from errmatrix.common.model import Script
from errmatrix.results.grading.grader import CHECKS
from errmatrix.results.grading.rows import case_scores, grade_row
from support import FACTS, GOOD, raised, row


def credit(name, message, **facts):
    return grade(raised(message), Facts(**facts)).credit(name)


def test_a_message_with_everything_scores_100():
    assert sum(weight for weight, _ in CHECKS.values()) == 100
    complete = "embedding(): input must be in [0, 36], but got 53. Use a larger table."
    assert grade(raised(complete), FACTS).score == 100


@pytest.mark.parametrize(
    ("outcome", "score"),
    [
        *((Outcome(kind), 0) for kind in ("accepted", "crashed", "hung")),
        *((Outcome(kind), None) for kind in ("unsupported", "not_run")),
        (Outcome("accepted", legitimate=True), None),
    ],
)
def test_outcomes_with_no_message(outcome, score):
    assert grade(outcome, FACTS).score == score


@pytest.mark.parametrize(
    ("type", "expected"),
    [
        ("IndexError", 1),
        ("RuntimeError", 0.5),
        ("SystemError", 0),
        ("AttributeError", 0),
        ("AssertionError", 0),
        ("KeyError", 0),
    ],
)
def test_types(type, expected):
    assert grade(raised(type=type), FACTS).credit("type") == expected


@pytest.mark.parametrize(
    ("spelling", "messages", "others"),
    [
        (
            37,
            ["size 37.", "range [0, 36]", "[-37, 36]", "must be <= 36", "5x37"],
            ["370", "3.37", "-37", "int37", "36 rows", "a.cpp:37", "argument #37"],
        ),
        ("float32", ["<f4", "got Float", "torch.FloatTensor", "torch.float32"], ["float64", "floating"]),
        ("int64", ["Long", "long int", "<i8"], ["int32", "longer"]),
        ((3, 5), ["[3, 5]", "(3,5)", "3x5"], ["[3, 55]", "[5, 3]"]),
        ("positive", ["must be > 0", "cannot be zero"], ["at least one stride is odd"]),
        ("2-d", ["a 2D tensor", "a matrix", "2 dimensions"], ["12D"]),
        ("stride", ["bad stride", "bad strides"], ["strided"]),
        ("RGB", ["mode RGB"], ["mode RGBA", "rgb"]),
    ],
)
def test_ordinary_spellings_count_and_lookalikes_do_not(spelling, messages, others):
    assert [credit("bound", message, bound=(spelling,)) for message in messages] == [1] * len(messages)
    assert [credit("bound", message, bound=(spelling,)) for message in others] == [0] * len(others)


def test_an_ambiguous_number_is_not_judged_but_its_absence_is():
    assert credit("value", "index 5, size 5", value=(5,), bound=(5,)) is None
    assert credit("value", "index 1", value=(1,)) is None
    assert credit("value", "bad index", value=(1,)) == 0
    assert credit("value", "step may not be zero", value=(0,)) is None
    assert credit("value", "bad at dimension 2", value=(2,), dimension=(2,)) == 0


@pytest.mark.parametrize("mistake", ["value", "type"])
def test_the_type_that_dlpack_prescribes_fits(mistake):
    assert grade(raised(type="BufferError"), Facts(mistake)).credit("type") == 0.5


def test_self_is_the_input_unless_that_holds_the_indices():
    assert credit("argument", "self is too small", argument=("input",)) == 1
    assert credit("argument", "index out of range in self", mistake="index", argument=("input", "indices")) == 0


@pytest.mark.parametrize(("argument", "word"), [("index", "indices"), ("indices", "index"), ("shape", "size")])
def test_an_argument_goes_by_its_usual_synonyms(argument, word):
    assert credit("argument", f"bad {word}", argument=(argument,)) == 1


def test_a_layer_is_named_by_its_function():
    assert credit("operation", "adaptive_avg_pool2d: bad size", operation=("AdaptiveAvgPool2d",)) == 1
    assert credit("operation", "max_pool2d: bad size", operation=("AdaptiveAvgPool2d",)) == 0


def test_a_kernel_that_is_not_called_as_the_operation_is_internal():
    assert credit("internals", "\"log_softmax\" not implemented for 'Long'", operation=("log_softmax",)) == 1
    assert credit("internals", "\"weights_nearest\" not implemented for 'Long'", operation=("interpolate",)) == 0


def test_the_operations_name_is_not_the_arguments():
    assert credit("argument", "index_select(): bad", argument=("index",), operation=("index_select",)) == 0


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Bad. Use .reshape(...) instead.", 1),
        ("Please clone() the tensor", 1),
        ("got 3 instead", 0),
        ("in call to _th_gather", 0),
        ("please report a bug", 0),
        ("(You can probably avoid this by copying it.)", 1),
        ("No view here. Use an owning form such as toOwnedArrayRef.", 0),
        ("To mend this, please wrap the kernel in an operator.", 0),
        ("Not supported; file an issue if you want it.", 0),
    ],
)
def test_remedies(message, expected):
    assert credit("remedy", message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "at /src/Resize.h:96",
        "INTERNAL ASSERT FAILED",
        "please report a bug",
        "a >= 0 && a < b",
        '"sort_cpu" lacks it',
        "setSizes: bad",
        "a TensorImpl has no sizes",
    ],
)
def test_internals(message):
    assert credit("internals", message) == 0


def test_a_bare_assertion_is_an_internal():
    assert grade(raised("", "AssertionError"), FACTS).credit("internals") == 0


def test_falsehoods():
    assert credit("truth", "out of bounds for dimension 0", dimension=(2,)) == 0
    assert credit("truth", "index 53 of a table with 36 rows", value=(53,), bound=(37,)) == 0
    assert credit("truth", "index 4294967296 is out of bounds", mistake="type", value=("int32",)) == 0
    assert (
        credit("truth", "Index 0 is out of bounds: 53, range [0, 36]", mistake="index", value=(53,), bound=(37,)) == 1
    )


def test_a_claim_that_its_own_numbers_refute():
    assert credit("truth", "start (0) + length (-3) exceeds dimension size (37).") == 0
    assert credit("truth", "start (30) + length (8) exceeds dimension size (37).") == 1
    assert credit("truth", "index 3 is out of bounds for dimension 0 with size 5") == 0


def test_a_requirement_in_words():
    assert credit("bound", "Coordinate 'right' is less than 'left'", bound=(37,)) == 0.5
    assert credit("bound", "the step must not be smaller than one", bound=("positive",)) == 1
    assert credit("bound", "bad size", bound=("positive",)) == 0


def test_the_end_of_a_file_fits_bad_data():
    assert grade(raised(type="EOFError"), Facts("data")).credit("type") == 1


def test_a_later_call_and_length():
    assert grade(raised(phase="later"), FACTS).score == grade(raised(), FACTS).score - 10
    assert grade(raised(GOOD + " and so on" * 50), FACTS).score == grade(raised(), FACTS).score


def test_the_grading_script_is_used_only_while_its_signature_holds():
    minimal = {"script": Script("", 0, Facts("index", value=(1,), bound=(1,))), "grading": Script("", 0, FACTS)}
    exact = grade_row(row(raised("index 1, size 1"), grading_outcome=raised("index 53, size 37"), **minimal))
    rough = grade_row(row(raised("index 1, size 1"), grading_outcome=raised("other words 53 37"), **minimal))
    assert (exact.credit("value"), exact.approximate) == (1, False)
    assert (rough.credit("value"), rough.approximate) == (None, True)


def test_a_case_counts_once_however_many_repros_it_has():
    assert case_scores([("a", 0), ("a", 100), ("a", None), ("b", 20), ("c", None)]) == {"a": 50, "b": 20}


def test_a_librarys_own_error_fits_through_its_own_base_class():
    own = Outcome("raised", "ShapeError", ("LibraryError", "Exception", "BaseException"), "no")
    lookup = Outcome("raised", "MissingError", ("KeyError", "LookupError", "Exception", "BaseException"), "no")
    assert [grade(each, Facts()).credit("type") for each in (own, lookup)] == [1, 0]


@pytest.mark.parametrize(
    ("argument", "message", "credit"),
    [
        ("A", "The size of tensor a (3) must match the size of tensor b (2) at non-singleton dimension 0", 0),
        ("key", "expecting key weights shape of (2, 2), but got torch.Size([3, 2])", 0),
        ("size", "ccol_indices.shape[-1] must be equal to the number of columns + 1 (=4), but got: 3", 0),
        ("input", "logdet: A must be batches of square matrices, but they are 2 by 3 matrices", 1),
        ("A", "linalg.eig: The input tensor A must have at least 2 dimensions.", 1),
        ("input", "A negative number is not allowed", 0),
    ],
)
def test_only_the_arguments_own_name_earns_its_credit(argument, message, credit):
    assert (
        grade(Outcome("raised", "RuntimeError", message=message), Facts(argument=(argument,))).credit("argument")
        == credit
    )


def test_a_documented_type_an_internal_name_and_a_count_in_words():
    assert (
        grade(Outcome("raised", "EOFError", message="no more"), Facts("index", types=("EOFError",))).credit("type") == 1
    )
    packed = Outcome("raised", "RuntimeError", message="The number of rows in the packB should be equal to K: 4")
    assert grade(packed, Facts()).credit("internals") == 0
    stride = Outcome(
        "raised", "RuntimeError", message="stride must either be omitted, a single int, or a tuple of three ints"
    )
    assert grade(stride, Facts(bound=(3,))).credit("bound") == 1


@pytest.mark.parametrize(
    ("bound", "message", "expected"),
    [
        ((3,), "n_sides should be an int > 2", 1),
        ((2,), "Ratio should be a sequence of two floats.", 1),
        ((24,), "Table should be: 3x2x2x2. Actual length: 23", 0.5),
        ((5,), "dim 0 appears multiple times in the list of dims", 0.5),
        ((5,), "Expected !is_symbolic() to be true, but got false.", 0),
        ((3,), "kernel_size must either be a single Int or tuple of three Ints", 1),
        (((),), "len() of unsized object", 0),
        (((3,),), "tensor b (3) is invalid", 0),
        (("non-empty",), "shape '[2, 2, 2]' is invalid for input of size 0", 0),
        (("2-d", 2), "index 2 is out of bounds for dimension 0 with size 1", None),
        (("2-d", 2), "Expected tensor with 2 or more dimensions", 1),
        ((2,), "The size of tensor a (5) is invalid at non-singleton dimension 2", 0),
    ],
)
def test_a_bound_is_a_limit_and_no_number_that_stands_there_by_chance(bound, message, expected):
    assert credit("bound", message, bound=bound) == expected


@pytest.mark.parametrize(
    ("check", "message", "facts", "expected"),
    [
        ("operation", "Padding_idx must be within num_embeddings", {"operation": ("embedding",)}, 0),
        ("operation", "Padding length must be divisible by 2", {"operation": ("pad",)}, 0),
        ("value", "row must be non-negative, got-3", {"value": (-3,)}, 1),
        ("value", "zero-dimensional tensor (at position 0) cannot be concatenated", {"value": ("0-d",)}, 1),
        ("argument", "`crow_indices[..., 0] == 0` is not satisfied.", {"argument": ("compressed_indices",)}, 1),
    ],
)
def test_words_that_only_look_like_a_fact_and_facts_in_other_words(check, message, facts, expected):
    assert credit(check, message, **facts) == expected


@pytest.mark.parametrize("message", ["must be of length 2, not 0", "It needs 24 items. Actual length: 25"])
def test_other_ways_to_mark_what_was_given(message):
    assert credit("given", message) == 1
