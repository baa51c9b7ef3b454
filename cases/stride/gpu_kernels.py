"""Valid input that a CUDA kernel has failed on, though the CPU takes it. A GPU's result is compared with the CPU's."""

from errmatrix import BugReport, Call, Misuse, case, cases, wrong

TORCH = "https://github.com/pytorch/pytorch/issues/"
# The second and the third dimension of a launch's grid end here.
GRID_LIMIT = 65535
VALID = "The input is valid."
CUDNN_REFUSES = "CUDNN_STATUS_NOT_SUPPORTED"


@cases(
    "stride/{}/batch-past-launch-limit",
    [
        Call(
            "pad-replicate",
            "torch.nn.functional.pad",
            'F.pad(x, (1, 1), "replicate")',
            link=BugReport(
                "pytorch#49601", "refused", says="invalid configuration argument", device="cuda", from_program=True
            ),
        ),
        Call("pad-reflect", "torch.nn.functional.pad", 'F.pad(x, (1, 1), "reflect")'),
        Call(
            "batch-norm",
            "torch.nn.functional.batch_norm",
            "F.batch_norm(x, None, None, training=True)",
            link=BugReport(
                "pytorch#16998", "refused", says="invalid configuration argument", release="1.0.1", device="cuda"
            ),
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
        Call(
            "avg-pool2d",
            "torch.nn.functional.avg_pool2d",
            "F.avg_pool2d({x}, 2, 1, 1)",
            link=[
                BugReport("pytorch#188344", "wrong-result", device="cuda"),
                BugReport("pytorch#107201", "wrong-result", device="cuda", open_on="2023-08-15"),
            ],
        ),
        Call("max-pool2d", "torch.nn.functional.max_pool2d", "F.max_pool2d({x}, 2, 1, 1)"),
        Call(
            "adaptive-max-pool2d",
            "torch.nn.functional.adaptive_max_pool2d",
            "F.adaptive_max_pool2d({x}, 2)",
            link=BugReport("pytorch#67239", "wrong-result", device="cuda", from_program=True),
        ),
        Call("adaptive-avg-pool2d", "torch.nn.functional.adaptive_avg_pool2d", "F.adaptive_avg_pool2d({x}, 3)"),
        Call(
            "interpolate",
            "torch.nn.functional.interpolate",
            "F.interpolate({x}, 6)",
            link=BugReport("pytorch#54590", "wrong-result", device="cuda"),
        ),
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
    link=BugReport("pytorch#49205", "assertion", says="device-side assert", device="cuda"),
)
def no_largest() -> Misuse:
    script = f"torch.arange(3.0).topk({wrong(0, 1)}, largest=False)"
    return Misuse(script, argument="k", value=0, legitimate_if="result.values.numel() == 0")


@cases(
    "stride/{}/backward-empty-batch",
    [
        Call(
            "log-softmax",
            "torch.nn.functional.log_softmax",
            "F.log_softmax(x, 1)",
            link=BugReport("pytorch#17256", "refused", says="invalid configuration argument", device="cuda"),
        ),
        Call("linear", "torch.nn.functional.linear", "F.linear(x, torch.ones(3, 2))", link=f"{TORCH}34202"),
        Call(
            "mean",
            "torch.mean",
            "x.mean()",
            link=BugReport(
                "pytorch#11284", "refused", says="divide by zero", release="0.4.1", device="cuda", open_on="2018-09-05"
            ),
        ),
        Call(
            "sort",
            "torch.sort",
            "x.sort(0).values",
            link=BugReport("pytorch#15343", "crash", device="cuda", from_program=True),
        ),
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


@cases(
    "stride/{}/batch-past-cudnn-limit",
    [
        Call(
            "nn-batchnorm2d",
            "torch.nn.BatchNorm2d",
            "nn.BatchNorm2d(1).eval()(x)",
            link=[
                BugReport(
                    "pytorch#19911", "refused", says=CUDNN_REFUSES, release="1.0", device="cuda", from_program=True
                ),
                BugReport("pytorch#29744", "refused", says=CUDNN_REFUSES, release="1.3", device="cuda"),
            ],
        ),
        Call(
            "grid-sample",
            "torch.nn.functional.grid_sample",
            "F.grid_sample(x, torch.zeros(len(x), 2, 2, 2), align_corners=True)",
            link=BugReport("pytorch#88380", "refused", says=CUDNN_REFUSES, device="cuda", open_on="2022-11-03"),
        ),
    ],
    kind="size",
    side="high",
    cause=f"The batch has more than {GRID_LIMIT} samples, and the operation goes to cuDNN.",
    is_valid=True,
    pins=[{}],
)
def large_batch_in_cudnn(call: Call) -> Misuse:
    script = f"""
        x = torch.ones({wrong(70000, 2)}, 1, 2, 2)
        actual = {call()}.detach()
    """
    return Misuse(script, expected="x", tolerance=1e-3)


@cases(
    "stride/{}/channels-past-launch-limit",
    [Call("pad-reflect", "torch.nn.functional.pad", "reflect")],
    siblings=[Call("pad-replicate", "torch.nn.functional.pad", "replicate")],
    kind="size",
    side="high",
    cause=f"There are more than {GRID_LIMIT} channels, the most that one side of a CUDA grid holds.",
    is_valid=True,
    pins=[{}],
    link=BugReport(
        "pytorch#139333",
        "refused",
        says="invalid configuration argument",
        release="2.4",
        device="cuda",
        open_on="2024-10-30",
    ),
)
def many_channels(call: Call) -> Misuse:
    script = f"""
        x = torch.ones(1, {wrong(65540, 2)}, 2)
        actual = F.pad(x, (0, 1), "{call()}").mean().item()
    """
    return Misuse(script, actual="round(actual, 3)", expected=1.0)


@case(
    "stride/adaptive-avg-pool1d/backward-long-transposed",
    operation="torch.nn.functional.adaptive_avg_pool1d",
    kind="layout",
    side="transposed",
    setting="backward",
    cause="A long sequence with its features last in memory is pooled, and its gradient is computed.",
    is_valid=True,
    pins=[{}],
    link=[
        BugReport(
            "pytorch#70701",
            "assertion",
            says="sharedMemPerBlock",
            release="1.10",
            device="cuda",
            from_program=True,
            open_on="2022-01-06",
        ),
        BugReport(
            "pytorch#68248", "assertion", says="sharedMemPerBlock", release="1.7", device="cuda", from_program=True
        ),
    ],
)
def long_sequence() -> Misuse:
    script = f"""
        x = torch.ones(1, 5000, 256, requires_grad=True)
        features = x.transpose(1, 2){wrong("", ".contiguous()")}
        F.adaptive_avg_pool1d(features, 256).mean().backward()
    """
    return Misuse(script, actual="round(x.grad.sum().item(), 2)", expected=1.0)


@cases(
    "stride/{}/one-channel-last",
    [Call("adaptive-max-pool2d", "torch.nn.functional.adaptive_max_pool2d", "adaptive_max_pool2d")],
    siblings=[Call("adaptive-avg-pool2d", "torch.nn.functional.adaptive_avg_pool2d", "adaptive_avg_pool2d")],
    kind="layout",
    side="channels-last",
    cause="The only channel has a stride of 1, so the input counts as contiguous and as channels-last.",
    is_valid=True,
    pins=[{}],
    link=BugReport("pytorch#107842", "wrong-result", release="2.0", device="cuda", from_program=True),
)
def one_channel(call: Call) -> Misuse:
    script = f"""
        x = torch.arange(18.0).view(2, 3, 3, 1).{wrong("permute(0, 3, 1, 2)", "view(2, 1, 3, 3)")}
        actual = F.{call()}(x, 3)
    """
    return Misuse(script, expected="x", tolerance=0)


@case(
    "stride/max-pool2d/unbatched-indices",
    operation="torch.nn.functional.max_pool2d",
    kind="rank",
    side="low",
    cause="The input has no batch dimension, and the indices should have none either.",
    is_valid=True,
    pins=[{}],
    link=[BugReport(f"pytorch#{number}", "wrong-result", release="1.5", device="cuda") for number in (38986, 39326)],
)
def unbatched_indices() -> Misuse:
    script = f"""
        x = torch.ones({wrong("", "1, ")}3, 2, 2)
        values, indices = F.max_pool2d(x, 2, return_indices=True)
    """
    return Misuse(script, actual="tuple(indices.shape)", expected="tuple(values.shape)")


@case(
    "stride/interpolate-nearest/gradient-of-shrinking",
    operation="torch.nn.functional.interpolate",
    kind="size",
    argument="scale_factor",
    setting="backward",
    cause="An image is shrunk to one pixel, and the gradient belongs to the pixel that was copied.",
    is_valid=True,
    pins=[{}],
    link=BugReport("pytorch#38985", "wrong-result", device="cuda"),
)
def gradient_of_shrinking() -> Misuse:
    script = f"""
        x = torch.arange(16.0).view(1, 1, 4, 4).requires_grad_()
        y = F.interpolate(x, scale_factor={wrong(0.25, 1.0)}, mode="nearest")
        y[0, 0, 0, 0].backward()
    """
    return Misuse(script, actual="x.grad.argmax().item()", expected=0)


@case(
    "stride/interpolate-bilinear-antialias/shrunk-far",
    operation="torch.nn.functional.interpolate",
    kind="size",
    side="low",
    argument="size",
    cause="An image is shrunk about a hundredfold with antialiasing, so each pixel has a wide window of weights.",
    is_valid=True,
    pins=[{}],
    link=f"{TORCH}103589",
)
def shrunk_far() -> Misuse:
    script = f"""
        x = torch.ones(1, 1, 941, 941)
        actual = F.interpolate(x, {wrong(10, 100)}, mode="bilinear", antialias=True, align_corners=False)
    """
    return Misuse(script, expected="torch.ones_like(actual)", tolerance=1e-3)


@case(
    "stride/conv2d/backward-pointwise-permuted",
    operation="torch.nn.functional.conv2d",
    kind="layout",
    side="channels-last",
    setting="backward",
    cause="Images permuted from channels-last go through a convolution of 1 by 1, whose gradient is computed.",
    is_valid=True,
    pins=[{}],
    link=BugReport("pytorch#32395", "refused", says=CUDNN_REFUSES, release="1.4", device="cuda"),
)
def pointwise_permuted() -> Misuse:
    script = f"""
        x = torch.ones(2, 16, 16, 3).permute(0, 3, 1, 2){wrong("", ".contiguous()")}
        weight = torch.ones(3, 3, 1, 1, requires_grad=True)
        F.conv2d(x, weight).sum().backward()
    """
    return Misuse(script, actual="weight.grad", expected="torch.full_like(weight, 512.0)", tolerance=0.5)
