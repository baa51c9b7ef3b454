"""The adapter for JAX's arrays. They cannot be changed, and have no layout that a program could choose."""

from __future__ import annotations

from typing import Any

from .adapter import Adapter


class JaxArrays(Adapter):
    name = "jax"
    kind = "jax.Array"
    module, alias = "jax.numpy", "jnp"
    usual_float, usual_int = "float32", "int32"
    lacks = ("float64", "int64")
    compiled = "PjitFunction"

    def is_dense(self, value: Any) -> bool:
        """Inside `jit` or `grad`, a tracer stands in for an array and has no values."""
        return type(value).__name__ == "ArrayImpl"

    def is_plain(self, value: Any, source: str = "") -> bool:
        return "key" not in str(value.dtype)

    def assignment(self, variable: str, position: str, number: str) -> str:
        return f"{variable} = {variable}.at[{position}].set({number})"


ADAPTER = JaxArrays()
