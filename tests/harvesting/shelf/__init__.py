"""A small library with each sort of callable."""

import functools

import numpy as np

from shelf._rows import Picker, pick

__all__ = ["Picker", "blur", "countdown", "crop", "head", "lookup", "mean", "pick", "unused", "with_handle"]


def _logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


@_logged
def blur(image, size=3, mode="edge"):
    return np.pad(image, size // 2, mode=mode)


@_logged
def head(values, count):
    return pick(values, list(range(count)))


def crop(image, size):
    """Gives less than it is asked for.

    >>> crop(np.ones((3, 4)), 2).shape
    (2, 2)
    """
    return image[:size, :size]


def mean(values):
    return values.sum() / values.size


def lookup(codes):
    if not (codes % 7 == 0).all():
        raise ValueError("not a code")
    return codes // 7


def countdown(start):
    while start:
        start -= 1


def with_handle(handle, values):
    return values


def unused(values):
    return values
