"""The sizes that attention's fused kernels take on trust."""

from errmatrix import Misuse, case, wrong


@case(
    "stride/scaled-dot-product-attention/value-longer-than-key",
    operation="torch.nn.functional.scaled_dot_product_attention",
    kind="size",
    cause="The value has more rows than the key.",
    fix="Give the key and the value the same length.",
    alone=True,
)
def value_longer_than_key() -> Misuse:
    """A few rows too many damage the heap, and end in a crash, an unrelated error or nothing."""
    script = f"""
        query = torch.ones(1, 1, 1, 8, requires_grad=True)
        key = torch.ones(1, 1, 1, 8)
        value = torch.ones(1, 1, {wrong(1000000, 1)}, 8)
        F.scaled_dot_product_attention(query, key, value).sum().backward()
    """
    return Misuse(script, argument="value", value=1000000, bound=1)
