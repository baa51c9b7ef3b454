"""`cat` and `stack` of views and of empty tensors."""

from errmatrix import BugReport, Call, Misuse, case, cases, either, wrong
from errmatrix.strategies import Size, SizeFrom2


@case(
    "stride/cat/dim-past-end-of-empty-vectors",
    operation="torch.cat",
    kind="dimension",
    side="high",
    setting="empty",
    cause="All the tensors are empty vectors, and dim is one that a vector does not have.",
    fix="Join vectors along dimension 0.",
    mistake="index",
    note="The documentation lets an empty vector be joined to a tensor of any shape, and is silent on dim.",
    link=BugReport("pytorch#86918", "accepted", open_on="2022-10-13"),
)
def dim_of_empty_vectors(dim: SizeFrom2) -> Misuse:
    script = f"""
        nothing = torch.zeros(0)
        torch.cat([nothing, nothing], dim={wrong(dim, 0)})
    """
    return Misuse(script, argument="dim", value=dim, bound=either(0, 1))


@case(
    "stride/stack/many-channels-last-frames",
    operation="torch.stack",
    kind="layout",
    side="channels-last",
    cause="More channels-last frames are stacked into a video than one launch of the CUDA kernel takes.",
    is_valid=True,
    pins=[{}],
    link=BugReport("pytorch#171499", "wrong-result", from_program=True, open_on="2026-05-18", device="cuda"),
)
def many_frames() -> Misuse:
    script = f"""
        pixels = torch.arange(200 * 48).remainder(2039).half().view(200, 4, 4, 3)
        frames = [frame[None].permute(0, 3, 1, 2){wrong("", ".contiguous()")} for frame in pixels]
        video = torch.stack(frames, 2)
    """
    return Misuse(script, actual="(video[0] != pixels.permute(3, 0, 1, 2)).sum().item()", expected=0)


@case(
    "stride/cat/channels-last-slices",
    operation="torch.cat",
    kind="layout",
    side="channels-last",
    setting="sliced",
    cause="Two overlapping slices of a channels-last tensor are joined along its last dimension.",
    is_valid=True,
    pins=[{}],
    link=BugReport("pytorch#57122", "wrong-result", device="cuda"),
)
def channels_last_slices() -> Misuse:
    script = f"""
        hops = torch.arange(24.0).view(2, 3, 2, 2).permute(0, 3, 1, 2){wrong("", ".contiguous()")}
        windows = torch.cat([hops[:, :, :-1], hops[:, :, 1:]], 3)
    """
    return Misuse(script, actual="windows[0, 0].tolist()", expected=[[0.0, 2.0, 4.0, 6.0], [4.0, 6.0, 8.0, 10.0]])


@cases(
    "stride/{}/shapes-differ",
    [Call("stack", "torch.stack", "torch.stack([first, second], 1)")],
    siblings=[Call("dstack", "torch.dstack", "torch.dstack([first, second])")],
    kind="size",
    side="mismatch",
    argument="tensors",
    cause="The tensors differ in a size, and are stacked along a new dimension.",
    fix="Pad or crop the tensors to one shape.",
    link=BugReport("pytorch#22831", "message", says="must match except in dimension 1"),
)
def shapes_differ(call: Call, columns: SizeFrom2, extra: Size) -> Misuse:
    script = f"""
        first = torch.zeros(1, {columns})
        second = torch.zeros(1, {wrong(columns + extra, columns)})
        {call()}
    """
    return Misuse(script, argument="tensors", value=columns + extra, bound=columns)
