"""Valid input that a CUDA kernel has failed on, though the CPU takes it. A GPU's result is compared with the CPU's."""

from errmatrix import Call, Misuse, case, cases, wrong

TORCH = "https://github.com/pytorch/pytorch/issues/"
# The second and the third dimension of a launch's grid end here.
GRID_LIMIT = 65535
VALID = "The input is valid."


@cases(
    "stride/{}/batch-past-launch-limit",
    [
        Call("pad-replicate", "torch.nn.functional.pad", 'F.pad(x, (1, 1), "replicate")', link=f"{TORCH}49601"),
        Call("pad-reflect", "torch.nn.functional.pad", 'F.pad(x, (1, 1), "reflect")'),
        Call(
            "batch-norm",
            "torch.nn.functional.batch_norm",
            "F.batch_norm(x, None, None, training=True)",
            link=f"{TORCH}16998",
        ),
        Call("adaptive-max-pool1d", "torch.nn.functional.adaptive_max_pool1d", "F.adaptive_max_pool1d(x, 2)"),
        Call("interpolate", "torch.nn.functional.interpolate", "F.interpolate(x, 4)"),
        Call("cdist", "torch.cdist", "torch.cdist(x, x + 1)"),
        Call(
            "attention",
            "torch.nn.functional.scaled_dot_product_attention",
            "F.scaled_dot_product_attention(*[x[:, None]] * 3)",
        ),
    ],
    kind="size",
    cause=f"The batch has more than {GRID_LIMIT} samples, the most that one side of a CUDA grid holds.",
    is_valid=True,
    legitimate=VALID,
)
def large_batch(call: Call) -> Misuse:
    script = f"""
        x = torch.linspace(0, 1, 8 * {wrong(2 * (GRID_LIMIT + 1), 2)}).view(-1, 1, 8)
        {call()}
    """
    return Misuse(script, argument="input batch", value=2 * (GRID_LIMIT + 1), legitimate_if="True")


@cases(
    "stride/{}/backward-channels-last",
    [
        Call("avg-pool2d", "torch.nn.functional.avg_pool2d", "F.avg_pool2d({x}, 2, 1, 1)", link=f"{TORCH}188344"),
        Call("max-pool2d", "torch.nn.functional.max_pool2d", "F.max_pool2d({x}, 2, 1, 1)"),
        Call(
            "adaptive-max-pool2d",
            "torch.nn.functional.adaptive_max_pool2d",
            "F.adaptive_max_pool2d({x}, 2)",
            link=f"{TORCH}67239",
        ),
        Call("adaptive-avg-pool2d", "torch.nn.functional.adaptive_avg_pool2d", "F.adaptive_avg_pool2d({x}, 3)"),
        Call("interpolate", "torch.nn.functional.interpolate", "F.interpolate({x}, 6)", link=f"{TORCH}54590"),
    ],
    kind="layout",
    cause="The input has its channels last in memory, and its gradient is computed.",
    is_valid=True,
    legitimate="The gradient is that of a contiguous copy.",
)
def backward_channels_last(call: Call) -> Misuse:
    script = f"""
        x = torch.linspace(0, 1, 96).view(2, 3, 4, 4).requires_grad_()
        [expected] = torch.autograd.grad({call(x="x")}.pow(2).sum(), x)
        y = x.contiguous({wrong("memory_format=torch.channels_last", "")})
        [actual] = torch.autograd.grad({call(x="y")}.pow(2).sum(), x)
    """
    return Misuse(script, argument="input", bound="contiguous", legitimate_if="actual.allclose(expected, 0.001, 0.001)")


@case(
    "index/topk/k-zero",
    operation="torch.topk",
    kind="size",
    cause="k is 0, which asks for an empty result.",
    is_valid=True,
    legitimate="The result is empty.",
    link=f"{TORCH}49205",
)
def no_largest() -> Misuse:
    script = f"torch.arange(3.0).topk({wrong(0, 1)}, largest=False)"
    return Misuse(script, argument="k", value=0, legitimate_if="result.values.numel() == 0")


@cases(
    "stride/{}/backward-empty-batch",
    [
        Call("log-softmax", "torch.nn.functional.log_softmax", "F.log_softmax(x, 1)", link=f"{TORCH}17256"),
        Call("linear", "torch.nn.functional.linear", "F.linear(x, torch.ones(3, 2))", link=f"{TORCH}34202"),
        Call("mean", "torch.mean", "x.mean()", link=f"{TORCH}11284"),
        Call("sort", "torch.sort", "x.sort(0).values", link=f"{TORCH}15343"),
        Call("gru", "torch.nn.GRU", "nn.GRU(2, 1)(x[None])[0]", link="https://github.com/pytorch/pytorch/pull/71696"),
    ],
    kind="size",
    cause="The batch is empty, which leaves a CUDA kernel nothing to launch, and its gradient is computed.",
    is_valid=True,
    legitimate="The gradient is empty too.",
)
def backward_empty_batch(call: Call) -> Misuse:
    script = f"""
        x = torch.ones({wrong(0, 1)}, 2, requires_grad=True)
        torch.autograd.grad({call()}.sum(), x)
    """
    return Misuse(script, argument="input", value="empty", legitimate_if="result[0].shape == x.shape")
