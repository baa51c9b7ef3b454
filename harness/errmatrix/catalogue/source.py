"""Writing the source of tensors, arrays and images. Cases get these from `errmatrix.strategies`."""

from collections.abc import Sequence

from errmatrix.inside.arrays.adapter import commas


def resized(shape: Sequence[int], dimension: int, size: int) -> tuple[int, ...]:
    return (*shape[:dimension], size, *shape[dimension + 1 :])


def tensor(shape: Sequence[object], dtype: str = "float32", *, fill: str = "zeros", grad: bool = False) -> str:
    """Return source for a tensor, omitting default arguments. A size may be the result of `wrong()`."""
    arguments = [commas(shape) or "()"]
    if dtype != "float32":
        arguments.append(f"dtype=torch.{dtype}")
    if grad:
        arguments.append("requires_grad=True")
    return f"torch.{fill}({commas(arguments)})"


def indices(values: object, dtype: str = "int64") -> str:
    """Source for an index tensor. `values` is a list, or the source of one."""
    return f"torch.tensor({values}{'' if dtype == 'int64' else f', dtype=torch.{dtype}'})"


def repeated(item: object, count: int) -> str:
    """Source for a list of `count` equal items."""
    return f"[{item}]" if count == 1 else f"[{item}] * {count}"


def strided(shape: Sequence[int], layout: str, dtype: str = "float32") -> str:
    """Source for a tensor of `shape` that is not contiguous, if its sizes are 2 or more."""
    last = len(shape) - 1
    return {
        "sliced": f"{tensor(resized(shape, last, shape[-1] + 1), dtype)}[{':, ' * last}:{shape[-1]}]",
        "stepped": f"{tensor(resized(shape, 0, shape[0] * 2), dtype)}[::2]",
        "transposed": f"{tensor((shape[1], shape[0], *shape[2:]), dtype)}.transpose(0, 1)",
        "expanded": f"{tensor(resized(shape, 0, 1), dtype)}.expand({commas(shape)})",
    }[layout]


def array(shape: Sequence[int], dtype: str = "uint8", *, fill: str = "zeros") -> str:
    """Source for a NumPy array."""
    return f'np.{fill}({shape[0] if len(shape) == 1 else tuple(shape)}, "{dtype}")'


def image(mode: str, width: object, height: object) -> str:
    """Source for a blank Pillow image."""
    return f'Image.new("{mode}", ({width}, {height}))'
