"""Attention and transformers, whose fused kernels take sizes and strides on trust."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2

SDPA = "torch.nn.functional.scaled_dot_product_attention"
BAD_LAUNCH = "invalid configuration argument"


@case(
    "stride/scaled-dot-product-attention/value-longer-than-key",
    operation=SDPA,
    kind="size",
    cause="The value has more rows than the key.",
    fix="Give the key and the value the same length.",
    alone=True,
    link="https://github.com/pytorch/pytorch/pull/193728",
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
    "stride/scaled-dot-product-attention/value-shorter-than-key",
    operation=SDPA,
    kind="size",
    side="low",
    argument="value",
    cause="The value has fewer rows than the key.",
    fix="Give the key and the value the same length.",
    note="The documentation gives the key and the value the same length, and does not say that it checks.",
)
def value_shorter_than_key() -> Misuse:
    script = f"""
        query, key = torch.ones(1, 1, 1, 8), torch.ones(1, 1, 5, 8)
        value = torch.ones(1, 1, {wrong(3, 5)}, 8)
        F.scaled_dot_product_attention(query, key, value)
    """
    return Misuse(script, argument="value", value=3, bound=5)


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


@case(
    "stride/scaled-dot-product-attention/heads-past-launch-limit",
    operation=SDPA,
    kind="size",
    side="high",
    setting="heads",
    cause="There are more than 65,535 heads, the most that one side of a CUDA grid holds.",
    is_valid=True,
    devices=["cuda"],
    pins=[{}],
    link=[
        BugReport("pytorch#142228", "refused", says=BAD_LAUNCH, open_on="2024-12-13", device="cuda"),
        BugReport("pytorch#133976", "refused", says=BAD_LAUNCH, device="cuda"),
    ],
)
def many_heads() -> Misuse:
    script = f"""
        x = torch.ones(1, {wrong(65536, 65535)}, 2, 8)
        attended = F.scaled_dot_product_attention(x, x, x)
    """
    return Misuse(script, actual="attended", expected="x", tolerance=1e-3)


@case(
    "stride/scaled-dot-product-attention/backward-of-half-a-tile",
    operation=SDPA,
    kind="size",
    side="indivisible",
    setting="backward",
    cause="With a mask and scores far below zero, the length is 64 more than a multiple of 128.",
    is_valid=True,
    devices=["cuda"],
    pins=[{}],
    link=BugReport("pytorch#196678", "wrong-result", from_program=True, device="cuda"),
)
def half_a_tile() -> Misuse:
    script = f"""
        length = {wrong(192, 256)}
        query = torch.ones(1, 1, length, 64, dtype=torch.bfloat16, requires_grad=True)
        key, value = torch.full_like(query, -15), torch.ones_like(query)
        mask = torch.ones(1, 1, length, length, dtype=torch.bool)
        F.scaled_dot_product_attention(query, key, value, mask).backward(value)
    """
    return Misuse(script, actual="query.grad.isnan().sum().item()", expected=0)


@case(
    "stride/scaled-dot-product-attention/one-key-head-expanded",
    operation=SDPA,
    kind="layout",
    side="expanded",
    cause="One head of keys and values is expanded to all heads, and one mask is broadcast to them.",
    is_valid=True,
    devices=["cuda"],
    pins=[{}],
    link=BugReport("pytorch#112577", "wrong-result", release="2.1", device="cuda"),
)
def one_key_head() -> Misuse:
    script = f"""
        query = torch.arange(2048.0).sin().view(1, 16, 1, 128)
        head = torch.arange(2048.0).cos().view(1, 1, 16, 128)
        shared = head.expand(1, 16, 16, 128){wrong("", ".contiguous()")}
        mask = torch.ones(1, 1, 1, 16, dtype=torch.bool)
        attended = F.scaled_dot_product_attention(query, shared, shared, mask)
        by_hand = (query @ head.mT / 128**0.5).softmax(3) @ head
    """
    return Misuse(script, actual="attended", expected="by_hand", tolerance=1e-3)


@cases(
    "stride/{}/more-samples-of-keys",
    [
        Call(
            "nn-multiheadattention", "torch.nn.MultiheadAttention", "nn.MultiheadAttention(4, 2)(query, memory, memory)"
        )
    ],
    siblings=[
        Call(
            "nn-transformerdecoderlayer",
            "torch.nn.TransformerDecoderLayer",
            "nn.TransformerDecoderLayer(4, 2, 4)(query, memory)",
        )
    ],
    kind="size",
    side="mismatch",
    argument="key",
    cause="The keys and values are of a larger batch than the query, as when batch_first=True is forgotten.",
    fix="Give all three one batch size, in dimension 1 unless batch_first=True.",
    link=[
        BugReport("pytorch#64888", "accepted", from_program=True),
        BugReport("pytorch#122959", "message", says="is invalid for input of size", from_program=True),
    ],
)
def more_samples_of_keys(call: Call, batch: SizeFrom2) -> Misuse:
    script = f"""
        query = torch.ones(1, 1, 4)
        memory = torch.ones(1, {wrong(batch, 1)}, 4)
        {call()}
    """
    return Misuse(script, argument="key memory", value=batch, bound=1)
