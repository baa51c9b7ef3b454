"""`envs list` and `envs prune`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from errmatrix.cli import options, output
from errmatrix.common.config import load_config
from errmatrix.common.errors import UsageError
from errmatrix.common.text import counted

if TYPE_CHECKING:
    from errmatrix.running.environments.releases import Release

app = typer.Typer(
    help="List and remove the environments that errmatrix builds.", no_args_is_help=True, rich_markup_mode=None
)


def _selected(torch: list[str] | None, pillow: list[str] | None) -> list["Release"]:
    from errmatrix.running.environments.releases import select_releases

    return select_releases("torch", torch or []) + select_releases("pillow", pillow or [])


@app.command("list")
def list_environments(
    torch: options.Torch = None,
    pillow: options.Pillow = None,
    everything: Annotated[bool, typer.Option("--all", help="Every release in the bundled table.")] = False,
    github_matrix: Annotated[
        bool, typer.Option("--github-matrix", help="Print the selection as a GitHub Actions matrix, on one line.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """List the cached environments, or the releases of a selection."""
    from errmatrix.common.subjects import LIBRARIES
    from errmatrix.running.environments.releases import listed_releases

    releases = (
        [each for library in LIBRARIES for each in listed_releases(library)] if everything else _selected(torch, pillow)
    )
    if github_matrix:
        config = load_config()
        releases = releases or _selected(list(config.torch), list(config.pillow))
        if not releases:
            raise UsageError(
                "--github-matrix needs a selection. Add --torch or --pillow, or set them in [tool.errmatrix]."
            )
        jobs = [
            {
                "name": f"{each.library}-{each.version}",
                "library": each.library,
                "version": each.version,
                "python": each.pythons[0],
            }
            for each in releases
        ]
        output.write(json.dumps({"include": jobs}))
    elif releases:
        _list_releases(releases, as_json)
    else:
        _list_cached(as_json)


def _list_releases(releases: list["Release"], as_json: bool) -> None:
    from msgspec.structs import asdict

    from errmatrix.running.environments.builder import BuildOptions, is_cached

    build = BuildOptions(load_config().torch_backend)
    if as_json:
        output.write_json([{**asdict(each), "cached": is_cached(each, build)} for each in releases])
        return
    packages = ("torchvision", "pillow", "numpy")
    rows = [
        [
            str(each),
            each.date or "-",
            each.pythons[0],
            *(each.pins_here.get(name, "-") for name in packages),
            "yes" if is_cached(each, build) else "no",
        ]
        for each in releases
    ]
    output.write_table(["Release", "Date", "Python", "torchvision", "Pillow", "NumPy", "Cached"], rows)


def _list_cached(as_json: bool) -> None:
    from msgspec.structs import asdict

    from errmatrix.running.environments import cache

    cached = cache.cached_environments()
    if as_json:
        output.write_json(list(map(asdict, cached)))
    elif cached:
        output.write_table(
            ["Release", "GB", "Interpreter"],
            [[f"{each.library} {each.version}", f"{each.bytes / 1e9:.1f}", each.python] for each in cached],
            numeric=[1],
        )
    else:
        output.write(f"No environment is cached in {cache.cache_root()}. --all lists the releases that can be built.")


@app.command()
def prune(torch: options.Torch = None, pillow: options.Pillow = None, as_json: options.Json = False) -> None:
    """Remove environments, unfinished builds and the download cache.

    With no --torch or --pillow, every environment goes.
    """
    from errmatrix.running.environments import cache

    removed = cache.prune(_selected(torch, pillow) or None, output.TerminalProgress())
    if as_json:
        output.write_json({"removed": removed})
    else:
        heading = f"Removed {counted(len(removed), 'environment')} from {cache.cache_root()}."
        output.write("\n  ".join([heading, *removed]))
