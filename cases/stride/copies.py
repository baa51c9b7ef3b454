"""Views that are saved, pickled or deep-copied."""

from typing import Literal

from errmatrix import BugReport, Call, Misuse, case, cases, wrong
from errmatrix.strategies import SizeFrom2

SAVED = "buffer = io.BytesIO()\ntorch.save({}, buffer)\nloaded = torch.load(io.BytesIO(buffer.getvalue()))"


@cases(
    "stride/{}/conjugate-view",
    [Call("save", "torch.save", SAVED.format("x"))],
    siblings=[
        Call("deepcopy", "torch.Tensor.__deepcopy__", "import copy\nloaded = copy.deepcopy(x)"),
        Call("pickle", "torch.Tensor.__reduce_ex__", "import pickle\nloaded = pickle.loads(pickle.dumps(x))"),
        Call(
            "reduce-tensor",
            "torch.multiprocessing.reductions.reduce_tensor",
            "rebuild, parts = torch.multiprocessing.reductions.reduce_tensor(x)\nloaded = rebuild(*parts)",
        ),
    ],
    kind="layout",
    setting="conjugate",
    cause="The tensor is a lazy conjugate, whose memory holds the imaginary parts with the other sign.",
    is_valid=True,
    devices=["cpu"],
    link=BugReport("pytorch#81690", "wrong-result", release="1.11", from_program=True),
)
def conjugate_view(call: Call, part: Literal["", ".imag"]) -> Misuse:
    script = f"x = torch.tensor([1 + 2j]).conj(){wrong('', '.resolve_conj()')}{part}\n{call()}"
    return Misuse(script, actual="loaded.item()", expected=-2.0 if part else 1 - 2j)


@case(
    "stride/deepcopy/parameters-on-one-storage",
    operation="torch.nn.Parameter.__deepcopy__",
    kind="alias",
    cause="Two parameters share their memory, and are deep-copied together. Plain tensors go on sharing it.",
    is_valid=True,
    link=BugReport("pytorch#79788", "wrong-result", open_on="2022-06-17"),
)
def parameters_on_one_storage(size: SizeFrom2) -> Misuse:
    script = f"""
        import copy
        weights = torch.zeros({size})
        tied = [{wrong("nn.Parameter(weights)", "weights.detach()")} for _ in range(2)]
        first, second = copy.deepcopy(tied)
        first.data.fill_(1)
    """
    return Misuse(script, actual="second.tolist()", expected="first.tolist()")
