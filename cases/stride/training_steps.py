"""Parameters whose sizes change between one training step and the next."""

from errmatrix import BugReport, Misuse, case, wrong
from errmatrix.strategies import SizeFrom2


@case(
    "stride/adam/state-of-another-size",
    operation="torch.optim.Adam.step",
    kind="size",
    side="mismatch",
    argument="state_dict",
    cause="The state that was loaded is that of a parameter of another size. Loading accepts it, and the step fails.",
    fix="Give the optimizer the same parameters, in the same order, as when its state was saved.",
    link=BugReport("pytorch#40769", "message", says="must match the size of tensor b", from_program=True),
)
def state_of_another_size(size: SizeFrom2) -> Misuse:
    script = f"""
        old = torch.ones({wrong(size + 1, size)}, requires_grad=True)
        new = torch.ones({size}, requires_grad=True)
        (old.sum() + new.sum()).backward()
        saved, resumed = torch.optim.Adam([old]), torch.optim.Adam([new])
        saved.step()
        resumed.load_state_dict(saved.state_dict())
        resumed.step()
    """
    return Misuse(script, argument="state_dict state exp_avg", value=size + 1, bound=size)


@case(
    "stride/set/parameter-pruned-between-steps",
    operation="torch.Tensor.set_",
    kind="size",
    side="mismatch",
    setting="backward",
    cause="A parameter is made smaller with set_ while the loss of the step before is still alive.",
    is_valid=True,
    link=BugReport("pytorch#33941", "refused", says="returned an invalid gradient", release="1.4", from_program=True),
)
def pruned_between_steps(size: SizeFrom2) -> Misuse:
    script = f"""
        weight = torch.ones({wrong(size + 1, size)}, requires_grad=True)
        loss = torch.cat([weight, weight]).sum()
        loss.backward()
        weight.grad = None
        with torch.no_grad():
            weight.set_(torch.ones({size}))
        torch.cat([weight, weight]).sum().backward()
    """
    return Misuse(script, actual="weight.grad.tolist()", expected=[2.0] * size)
