"""What is wrong with a call, as a value. Cases declare one, `diagnose` observes one, and `explain` groups by it."""

from __future__ import annotations

from typing import Literal, NamedTuple

# What is wrong about an argument. An `alias` is an argument that shares memory where it may not.
Kind = Literal["index", "dimension", "size", "rank", "dtype", "layout", "buffer", "mode", "alias", "option"]

Side = Literal[
    "",
    # A number or a size. `outside` is too high or too low, and a `mismatch` differs from one that it has to equal.
    "high",
    "low",
    "outside",
    "zero",
    "empty",
    "mismatch",
    "indivisible",
    # A layout: what made it, or `scattered` where that is not known.
    "sliced",
    "transposed",
    "permuted",
    "expanded",
    "channels-last",
    "channels-first",
    "scattered",
    "reversed",
    "past-storage",
    # Memory that is both read and written, values that a conversion distorts, and data that is cut short or corrupt.
    "overlapping",
    "distorted",
    "damaged",
    # An object of another class, or on another device, than the call takes.
    "class",
    "device",
]


class Mistake(NamedTuple):
    """One way in which a call is wrong.

    Attributes:
        argument: The parameter. A written case leaves it out where it is the operation's usual one, as `index` is.
        setting: The circumstance that distinguishes it from the same mistake in a plain call, such as `backward`.
    """

    kind: Kind | None
    side: Side = ""
    argument: str = ""
    setting: str = ""


INDEX_TOO_HIGH = Mistake("index", "high")
INDEX_TOO_LOW = Mistake("index", "low")
INDEX_OUTSIDE = Mistake("index", "outside")
NOTHING_TO_INDEX = Mistake("index", "empty")
EMPTY_INPUT = Mistake("size", "empty")
EMPTY_IMAGE = Mistake("size", "empty", "image")
EMPTY_CROP = Mistake("size", "empty", "image", "cropped")
REVERSED = Mistake("layout", "reversed")
NOT_CONTIGUOUS = Mistake("layout", "scattered")
