"""Views that are saved, loaded, pickled or deep-copied."""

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
    note="Parameter has long cloned its data. The maintainers want the sharing kept, but count that as a breaking "
    "change.",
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


@case(
    "stride/load-state-dict/expanded-parameter",
    operation="torch.nn.Module.load_state_dict",
    kind="alias",
    side="expanded",
    cause="A parameter was made with expand, so a checkpoint's different rows cannot be copied into it.",
    fix="Clone the expanded tensor before making it a parameter.",
    mistake="state",
    link=BugReport("pytorch#28318", "message", says="checkpoint are torch.Size([2, 3]).", open_on="2019-10-18"),
)
def expanded_parameter() -> Misuse:
    script = f"""
        layer = nn.Linear(3, 2, bias=False)
        layer.weight = nn.Parameter(torch.zeros(3).expand(2, 3){wrong("", ".clone()")})
        layer.load_state_dict(dict(weight=torch.eye(2, 3)))
    """
    return Misuse(script, argument="weight", bound="overlap")


@case(
    "stride/load-state-dict/vector-for-scalar",
    operation="torch.nn.Module.load_state_dict",
    kind="rank",
    side="high",
    cause="The checkpoint holds a vector for a 0-d parameter, and all but its first element would be lost.",
    fix="Give the parameter the shape that it has in the checkpoint.",
    link=BugReport("pytorch#165873", "accepted", release="2.8"),
)
def vector_for_scalar(length: SizeFrom2) -> Misuse:
    script = f"""
        model = nn.Module()
        model.threshold = nn.Parameter(torch.zeros({wrong("()", length)}))
        model.load_state_dict(dict(threshold=torch.ones({length})))
    """
    return Misuse(script, argument="threshold", value=length)
