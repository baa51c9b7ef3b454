"""Twins, options, edges and history on real releases: each rule finds a defect, and accuses no sound call."""

import re
import subprocess
from pathlib import Path

from errmatrix import generate, probe, record

TORCH = "import torch\nimport torch.nn.functional as F\n"
PILLOW = "from PIL import Image, ImageOps\n"
WRONG_GRADIENT = """
class Double(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x * 2)
    backward = staticmethod(lambda context, grad: grad.as_strided(grad.shape, (grad.shape[1], 1)) * 2)
def double(x):
    return Double.apply(x)
"""


def probed(python, head, *calls):
    """For each call, the rules that left a repro, and those of them with a finding."""
    paths = [Path(f"call_{number}.py") for number in range(len(calls))]
    for path, call in zip(paths, calls, strict=True):
        path.write_text(head + call)
    found = probe(paths, python=python).findings

    def rules(name, is_finding=False):
        own = (each for each in found if each.operation.endswith(name) and each.is_finding >= is_finding)
        return {each.mistake.case.rule for each in own}

    return rules, found


def test_the_same_pixels_in_another_mode(pillow_new):
    image = 'Image.new("L", (5, 4))'
    calls = [f"{image}.getprojection()", f"ImageOps.mirror({image})", f"{image}.getbands()"]
    rules, _ = probed(pillow_new, PILLOW, *calls)
    assert "pixels-16-bit" in rules("getprojection", is_finding=True)
    assert {"pixels-16-bit", "pixels-palette", "pixels-float"} <= rules("mirror") and not rules("mirror", True)
    assert not rules("getbands", is_finding=True), "its result is meant to depend on the mode"


def test_aliases_gradients_vmap_and_extremes(torch_new):
    square = "torch.arange(9.0).view(3, 3)"
    calls = [
        f"torch.mm({square}, {square} + 1)",
        f"torch.add({square}, {square} + 1)",
        f'torch.div({square}, {square} + 1, rounding_mode="trunc")',
        f"{WRONG_GRADIENT}double({square})",
    ]
    rules, _ = probed(torch_new, TORCH, *calls)
    assert "aliased" in rules("mm", is_finding=True) and "extreme" in rules("div", is_finding=True)
    assert "gradient" in rules("double", is_finding=True)
    assert {"aliased", "gradient", "vmap"} <= rules("add") and not rules("add", is_finding=True)


def test_shrinking_leaves_a_twin_what_its_summary_says(torch_new):
    table = "torch.arange(20.0).view(4, 5)"
    _, found = probed(torch_new, TORCH, f"torch.amax({table}, 0)", f"torch.cat([{table}, {table}])")
    rows = {rule: [each.row for each in found if each.mistake.case.rule == rule] for rule in ("stepped", "gradient")}
    outs = [row.script.source for row in rows["stepped"] if "out=" in row.script.source]
    assert (len(outs), len(rows["gradient"])) == (2, 3)
    for source in outs:
        subprocess.run([torch_new, "-W", "error", "-c", source], check=True)  # torch warns when it resizes an `out`.
    for row in rows["gradient"]:
        upstream = re.search(r"laid_out, (upstream.*)\)\[0\]", row.script.source)[1]
        printing = f"{row.script.source}print(laid_out.is_contiguous(), {upstream}.is_contiguous())"
        printed = subprocess.check_output([torch_new, "-c", printing], text=True).split()[-2:]
        assert printed == [str("contiguous" in half) for half in row.script.summary.split("and gets")]


def test_rounding_in_a_gradient_accuses_no_one(torch_new):
    keys = "torch.arange(1.0, 193).view(4, 6, 8)"
    calls = [
        "F.batch_norm(torch.linspace(0.1, 0.9, 148).view(1, 37, 4), None, None, training=True)",
        f"F.scaled_dot_product_attention(torch.arange(1.0, 97).view(4, 3, 8), {keys}, {keys})",
    ]
    rules, _ = probed(torch_new, TORCH, *calls)
    assert "gradient" not in rules("batch_norm", is_finding=True) | rules("attention", is_finding=True)


def test_a_result_that_rounding_decides_accuses_no_one(torch_new):
    chaotic = "def chaotic(x):\n    return ((x if x.is_contiguous() else x * 1.0000002) * 1e7).sin()\n"
    wrong = "def wrong(x):\n    return x + (0 in x.stride())\n"
    array = "torch.linspace(0.1, 0.9, 6).view(2, 3)"
    rules, _ = probed(torch_new, TORCH + chaotic + wrong, f"chaotic({array})", f"wrong({array})")
    assert "expanded" in rules("wrong", is_finding=True) - rules("chaotic", is_finding=True)


def test_each_documented_option_is_a_seed(torch_new):
    _, found = probed(torch_new, TORCH, "F.pad(torch.ones(1, 2, 3), (1, 1))")
    sources = "".join(each.row.script.source for each in found)
    assert all(f'"{mode}"' in sources for mode in ("reflect", "circular"))


def test_a_defect_that_was_mended_keeps_a_repro_only_if_the_older_release_is_there(pillow_old, pillow_new):
    def verdicts(corpus, *pythons):
        generate(python=pythons, tier="derived", keywords="imagefilter-boxblur/", corpus=corpus)
        [results] = record(python=pillow_old, corpus=corpus, out=f"{corpus}-out").values()
        return [row.case for row in results.results if row.outcome.verdict == "unchecked"]

    assert len(verdicts("both", pillow_old, pillow_new)) > len(verdicts("newest", pillow_new))
