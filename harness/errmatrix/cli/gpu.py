"""`bundle` and `gpu`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from errmatrix.cli import options, output
from errmatrix.cli.measure import files_json, write_files


def bundle(
    python_version: Annotated[str, Option("--python-version", metavar="X.Y", help="The node's Python, such as 3.12.")],
    platform: Annotated[
        str, Option("--platform", metavar="NAME", help="linux-x86_64 or linux-aarch64.")
    ] = "linux-x86_64",
    out: Annotated[Path, Option("--out", metavar="FILE", help="Where to write.")] = Path("errmatrix-gpu.pyz"),
    as_json: options.Json = False,
) -> None:
    """Write one file that runs `gpu` on a node with no network."""
    from errmatrix.cli.bundle.packing import write_bundle

    write_bundle(out, python_version, platform)
    size = out.stat().st_size
    if as_json:
        output.write_json({"path": str(out), "bytes": size})
    else:
        output.write(f"{out}: {size / 1e6:.1f} MB. On the node, run: python {out.name} --out DIR")


def gpu(
    python: Annotated[
        str | None, Option("--python", metavar="PATH", help="The interpreter to measure. Default: the current one.")
    ] = None,
    out: Annotated[Path, Option("--out", metavar="DIR", help="Where to write.")] = options.DEFAULT_OUT / "gpu",
    earlier: Annotated[
        Path | None, Option("--earlier", metavar="DIR", help="An earlier run's folder to continue from, if not --out.")
    ] = None,
    budget: Annotated[
        float | None, Option("--budget", min=1, metavar="SECONDS", help="Stop within this long. Default: 540.")
    ] = None,
    device: Annotated[str, Option("--device", metavar="DEVICE", help="cuda, cuda:N, or cpu to rehearse.")] = "cuda",
    timeout: options.Timeout = None,
    jobs: options.Jobs = None,
    keywords: options.Keywords = None,
    tiers: Annotated[
        list[str] | None,
        Option("--tier", metavar="TIERS", help="Those to record whole. Default: written, and derived as time allows."),
    ] = None,
    allow_write: options.AllowWrite = None,
    allow_network: options.AllowNetwork = False,
    pass_env: options.PassEnv = None,
    as_json: options.Json = False,
) -> None:
    """Test and record a GPU, within a time budget."""
    from errmatrix.catalogue.selection import parse_tiers
    from errmatrix.cli.bundle.node import DEFAULT_BUDGET, TESTS_LOG, NodeOptions, measure_node
    from errmatrix.running.execution.permissions import Permissions

    wanted = NodeOptions(
        out=out,
        python=python or sys.executable,
        device=device,
        budget=budget or DEFAULT_BUDGET,
        timeout=timeout,
        jobs=jobs,
        keywords=keywords or (),
        earlier=earlier,
        tiers=parse_tiers(tiers or ()),
        permissions=Permissions(tuple(allow_write or ()), allow_network, tuple(pass_env or ())),
    )
    report = measure_node(wanted, output.TerminalProgress())
    if as_json:
        output.write_json(
            {
                "tests": {"passed": report.tests_passed, "summary": report.tests_summary},
                "results": files_json(report.files),
                "page": report.page and str(report.page),
                "notice": report.notice,
                "errors": list(map(str, report.failures)),
            }
        )
    else:
        output.write(f"{out / TESTS_LOG}: {report.tests_summary}", "green" if report.tests_passed else "red")
        write_files(report.files)
        if report.notice:
            output.write(report.notice, "yellow")
        if report.page:
            output.write(str(report.page.absolute()))
    output.finish(report.failures)
    sys.exit(0 if report.tests_passed else 1)
