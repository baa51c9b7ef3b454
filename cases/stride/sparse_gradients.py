"""A dense gradient that is not contiguous, on its way back into a sparse tensor."""

from errmatrix import BugReport, Call, Misuse, cases, wrong

TO_DENSE = Call("to-dense", "torch.Tensor.to_dense", "sparse.to_dense().backward(upstream)")


@cases(
    "stride/{}/sparse-with-transposed-gradient",
    [TO_DENSE],
    siblings=[Call("sparse-mask", "torch.Tensor.sparse_mask", "masked = upstream.sparse_mask(sparse.coalesce())")],
    kind="layout",
    side="transposed",
    cause="A sparse tensor with one dense dimension picks its entries from a transposed gradient.",
    is_valid=True,
    link=BugReport("pytorch#32705", "refused", says="view size is not compatible"),
)
def transposed_gradient(call: Call) -> Misuse:
    script = f"""
        values = torch.ones(1, 2, requires_grad={call is TO_DENSE})
        sparse = torch.sparse_coo_tensor(torch.tensor([[0], [1]]), values, (2, 2, 2))
        upstream = torch.arange(8.0).view(2, 2, 2).transpose(0, 1){wrong("", ".contiguous()")}
        {call()}
    """
    picked = "values.grad" if call is TO_DENSE else "masked._values()"
    return Misuse(script, actual=f"{picked}.tolist()", expected=[[4.0, 5.0]])
