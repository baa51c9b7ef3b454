"""Recurrent layers, and the sizes of their inputs and states."""

from errmatrix import BugReport, Call, Misuse, cases, wrong
from errmatrix.strategies import Size


@cases(
    "stride/{}/features-without-state",
    [Call("nn-lstm", "torch.nn.LSTM", "nn.LSTM({features}, 2)")],
    siblings=[Call("nn-gru", "torch.nn.GRU", "nn.GRU({features}, 2)")],
    kind="size",
    side="low",
    argument="input",
    cause="The input has fewer features than input_size, and no initial state is given.",
    fix="Set input_size to the size of the input's last dimension.",
    link=BugReport("pytorch#114874", "accepted"),
)
def features_without_state(call: Call, features: Size, extra: Size) -> Misuse:
    script = f"""
        layer = {call(features=features + extra)}
        layer(torch.zeros(1, 1, {wrong(features, features + extra)}))
    """
    return Misuse(script, argument="input input_size", value=features, bound=features + extra)
