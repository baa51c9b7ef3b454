"""All that errmatrix needs to know of one sort of array. The defaults suit a library that follows NumPy's API."""

from __future__ import annotations

from typing import Any, Sequence

from ..names import is_a


def commas(values: Sequence[object]) -> str:
    return ", ".join(map(str, values))


class Adapter:
    """Recognises and describes live arrays, and writes the source that makes, lays out and compares them.

    Attributes:
        name: Stands for the sort in a call tree.
        kind: The dotted name of the arrays' class.
        module: The module that makes arrays, which a script imports as `alias`.
        usual_float: The dtype that floats get where none is asked for. `usual_int` is that of integers.
        lacks: The dtypes that the library does not have, or would silently replace with others.
        layouts: Those that its arrays can have, of `stepped`, `offset`, `transposed`, `channels_last`, `reversed`,
            `expanded`, `overlapping` and `read_only`, which is written as `expanded` to its own shape.
        first_float: Where floats start when they count upward.
        has_gradients: Whether its arrays have torch's autograd and `vmap`.
        expands_by_strides: Whether a rule expands an array with `strided`, and not with `expanded`.
        compiled: The name of the class of its compiled functions. Their Python code never sees real arrays.
    """

    name: str
    kind: str
    module: str
    alias: str
    noun = "array"
    variable = "array"
    literal = "array"
    usual_float = "float64"
    usual_int = "int64"
    lacks: tuple[str, ...] = ()
    layouts: tuple[str, ...] = ()
    first_float = 0
    has_gradients = False
    expands_by_strides = False
    compiled = ""

    # Recognising and describing a live value.

    def owns(self, value: Any) -> bool:
        return is_a(value, self.kind)

    def is_dense(self, value: Any) -> bool:
        """Whether a shape, a dtype and strides say all about its form, as they do not of a sparse tensor."""
        return True

    def is_plain(self, value: Any, source: str = "") -> bool:
        """Whether a script can make its like: it is of no subclass, and holds numbers. `source` made it."""
        raise NotImplementedError

    def describe(self, value: Any) -> dict[str, Any]:
        """Return its `dtype`, and its `device` and `needs_grad` where it has those."""
        return {"dtype": str(value.dtype)}

    def strides(self, value: Any) -> tuple[list[int], int] | None:
        """Return its strides and its offset, in elements. None if the library hides them."""
        return None

    def is_read_only(self, value: Any) -> bool:
        """Whether it was made so. An array of a library that never writes is not."""
        return False

    def flat(self, value: Any) -> Any:
        """Return its elements as an array of one dimension."""
        return value.reshape(-1)

    def copy(self, value: Any) -> Any:
        return value.copy()

    def heading(self, value: Any) -> tuple[str, bool]:
        """Return a few words on what it is, and whether its elements can be read."""
        return f"{self.describe(value)['dtype']} {self.noun} of shape {list(value.shape)}", True

    # Writing source. Each `source` is fit to stand before a dot.

    def sizes(self, shape: tuple[int, ...]) -> str:
        """A shape as the argument of `zeros` or `ones`."""
        return str(shape)

    def dtype(self, name: str) -> str:
        return f'"{name}"'

    def cast(self, source: str, dtype: str) -> str:
        return f"{source}.astype({self.dtype(dtype)})"

    def reshaped(self, source: str, shape: tuple[int, ...]) -> str:
        return f"{source}.reshape({commas(shape)})"

    def copied(self, source: str) -> str:
        return f"{source}.copy()"

    def assignment(self, variable: str, position: str, number: str) -> str:
        """The statement that sets one element."""
        return f"{variable}[{position}] = {number}"

    # Laying out. Only those that `layouts` calls for are used.

    def contiguous(self, source: str, *, must_copy: bool = False) -> str:
        return self.copied(source)

    def permuted(self, source: str, order: Sequence[int]) -> str:
        return f"{source}.transpose({commas(order)})"

    def swapped(self, source: str, one: int, other: int) -> str:
        return f"{source}.swapaxes({one}, {other})"

    def doubled(self, source: str) -> str:
        """Each element twice along the last dimension."""
        return f"{source}.repeat(2, -1)"

    def expanded(self, source: str, shape: tuple[int, ...]) -> str:
        return f"{self.alias}.broadcast_to({source}, {shape})"

    def channels_last(self, source: str, rank: int) -> str:
        return f"{self.alias}.moveaxis({self.alias}.moveaxis({source}, 1, -1).copy(), -1, 1)"

    def strided(self, source: str, shape: tuple[int, ...], strides: tuple[int, ...], offset: int, dtype: str) -> str:
        raise NotImplementedError

    # Comparing.

    def are_close(self, actual: str, expected: str, dtype: str, tolerances: str) -> str:
        """An expression that is true if two arrays of one shape agree. `tolerances` are `allclose`'s last arguments."""
        return f"__import__('numpy').allclose({actual}, {expected}, {tolerances})"
