"""Attention and transformers, whose fused kernels take sizes and strides on trust."""

from errmatrix import BugReport, Misuse, case, wrong
from errmatrix.strategies import SizeFrom2

SDPA = "torch.nn.functional.scaled_dot_product_attention"


@case(
    "stride/scaled-dot-product-attention/value-longer-than-key",
    operation=SDPA,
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


@case(
    "stride/nn-transformerencoder/every-sample-padded",
    operation="torch.nn.TransformerEncoder",
    kind="size",
    setting="inference",
    cause="In inference, the last positions are padding in every sample of the batch.",
    is_valid=True,
    link=BugReport("pytorch#97111", "wrong-result", open_on="2023-08-28"),
)
def every_sample_padded(length: SizeFrom2) -> Misuse:
    script = f"""
        layer = nn.TransformerEncoderLayer(4, 2, 4, batch_first=True)
        encoder = nn.TransformerEncoder(layer, 1, enable_nested_tensor=True).eval()
        tokens = torch.ones(1, {length}, 4)
        padding = torch.arange({length})[None] >= {wrong(length - 1, length)}
        with torch.no_grad():
            encoded = encoder(tokens, src_key_padding_mask=padding)
    """
    return Misuse(script, actual="encoded.shape", expected="tokens.shape")


@case(
    "stride/scaled-dot-product-attention/half-batch-empty",
    operation=SDPA,
    kind="size",
    side="empty",
    cause="The batch is empty, in half precision.",
    is_valid=True,
    devices=["cuda"],
    pins=[{}],
    link=BugReport(
        "pytorch#133780",
        "refused",
        says="batch size must be positive",
        release="2.4",
        from_program=True,
        open_on="2024-08-17",
        device="cuda",
    ),
)
def half_batch_empty() -> Misuse:
    script = f"""
        x = torch.zeros({wrong(0, 1)}, 2, 16, 64, dtype=torch.float16)
        attended = F.scaled_dot_product_attention(x, x, x)
    """
    return Misuse(script, actual="attended.shape", expected="x.shape")
