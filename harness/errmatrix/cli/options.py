"""The options that several commands share, and the objects that they stand for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from errmatrix.common.config import DEFAULT_OUT as DEFAULT_OUT
from errmatrix.common.config import Config

if TYPE_CHECKING:
    from errmatrix.api import CaseOptions, EnvironmentOptions, Options, PermissionOptions

Torch = Annotated[
    list[str] | None,
    Option(
        "--torch",
        metavar="RELEASES",
        help="torch releases to build: 2.0,2.16 (newest patch of each), 2.4.1, 2.0..2.16 or latest.",
    ),
]
Pillow = Annotated[
    list[str] | None, Option("--pillow", metavar="RELEASES", help="Pillow releases to build, without torch.")
]
Python = Annotated[
    list[str] | None,
    Option("--python", metavar="PATH", help="An existing interpreter. Repeatable. Default: the current one."),
]
Package = Annotated[
    list[str] | None,
    Option(
        "--package",
        metavar="NAME==VERSIONS",
        help="Versions of a package to lay over each environment, as kornia==0.7.0,0.9.2; or a project or a wheel.",
    ),
]
Device = Annotated[
    list[str] | None,
    Option("--device", metavar="DEVICES", help="cpu (the default), cuda or cuda:N; several as cpu,cuda."),
]
Mode = Annotated[
    list[str] | None,
    Option("--mode", metavar="MODES", help="eager (the default), compile, meta or memcheck; several as eager,meta."),
]
EveryRepro = Annotated[bool, Option("--every-repro", help="With --mode memcheck: not only those that are accepted.")]
Blocking = Annotated[
    bool, Option("--launch-blocking", help="Set CUDA_LAUNCH_BLOCKING=1. The environment's name shows it.")
]
Backend = Annotated[
    str | None,
    Option("--torch-backend", metavar="NAME", help="A build from PyTorch's own index; cpu is the small one."),
]
Discard = Annotated[
    bool, Option("--discard", help="Remove each environment that had to be built, and its downloads, after use.")
]
Jobs = Annotated[
    int | None,
    Option("--jobs", "-j", min=1, metavar="N", help="Scripts that run at once. Default: the number of cores."),
]
Timeout = Annotated[
    float | None,
    Option(
        "--timeout",
        min=0.01,
        max=1e6,
        metavar="SECONDS",
        help="When a script counts as hung. Default: 10, or 60 on a GPU.",
    ),
]
AllowWrite = Annotated[
    list[Path] | None,
    Option("--allow-write", metavar="DIR", help="Let scripts write here, beside their scratch folder. Repeatable."),
]
AllowNetwork = Annotated[bool, Option("--allow-network", help="Let scripts use the network.")]
PassEnv = Annotated[
    list[str] | None,
    Option("--pass-env", metavar="NAMES", help="More environment variables for scripts, as MYLIB_HOME,'XLA_*'."),
]
Isolate = Annotated[bool, Option("--isolate", help="Fork for every script. Slower, with the same verdicts.")]

Keywords = Annotated[
    list[str] | None, Option("-k", metavar="TEXT", help="Only cases with this in their id. Repeatable.")
]
Tiers = Annotated[
    list[str] | None,
    Option("--tier", metavar="TIERS", help="written, derived or private; several, or all. Default: written,derived."),
]
Libraries = Annotated[
    list[str] | None,
    Option("--library", metavar="NAMES", help="Only the cases of these libraries, such as pillow or torchvision."),
]
Kinds = Annotated[
    list[str] | None, Option("--kind", metavar="KINDS", help="Only these kinds of mistake, such as index,layout.")
]
Cases = Annotated[
    list[Path] | None, Option("--cases", metavar="DIR", help="Case files to add to the built-in ones. Repeatable.")
]
Corpus = Annotated[Path | None, Option("--corpus", metavar="DIR", help="A corpus in place of the bundled one.")]
Builtin = Annotated[
    bool | None, Option("--builtin/--no-builtin", show_default=False, help="--no-builtin leaves only your own cases.")
]
Name = Annotated[str | None, Option("--name", metavar="NAME", help="A name for the one environment and its file.")]

Out = Annotated[Path | None, Option("--out", metavar="DIR", help=f"Where to write. Default: ./{DEFAULT_OUT}.")]
Recorded = Annotated[
    list[Path] | None,
    Option("--results", metavar="PATH", help="Results to read in place of the published history. Repeatable."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON document, and nothing else, on standard output.")]


@dataclass(frozen=True)
class Environments:
    """ENVS: the options that say where scripts run, and how."""

    torch: Torch = None
    pillow: Pillow = None
    python: Python = None
    package: Package = None
    device: Device = None
    mode: Mode = None
    every_repro: EveryRepro = False
    blocking: Blocking = False
    backend: Backend = None
    discard: Discard = False
    jobs: Jobs = None
    timeout: Timeout = None
    allow_write: AllowWrite = None
    allow_network: AllowNetwork = False
    pass_env: PassEnv = None

    @property
    def selects_any(self) -> bool:
        return bool(self.torch or self.pillow or self.python)

    def keywords(self, config: Config, *, isolate: bool = False) -> "EnvironmentOptions":
        """Return the API's keywords. Any of --torch, --pillow and --python replaces all three of the configuration."""
        chosen = self if self.selects_any else config
        return {
            "torch": chosen.torch or (),
            "pillow": chosen.pillow or (),
            "python": chosen.python or (),
            "package": self.package or config.package,
            "device": self.device or config.device,
            "mode": self.mode or config.mode,
            "every_repro": self.every_repro,
            "launch_blocking": self.blocking,
            "torch_backend": self.backend or config.torch_backend,
            "discard": self.discard,
            "jobs": self.jobs,
            "timeout": self.timeout,
            "isolate": isolate,
            **permissions(config, self.allow_write, self.allow_network, self.pass_env),
        }

    def beside(self, cases: "CaseOptions", config: Config, *, isolate: bool = False) -> "Options":
        """Return the API's keywords for these environments and those cases."""
        return {**self.keywords(config, isolate=isolate), **cases}


def permissions(
    config: Config, writable: list[Path] | None, network: bool, names: list[str] | None
) -> "PermissionOptions":
    """Return the API's keywords for what scripts may do. The options add to the configuration."""
    return {
        "allow_write": (*config.allow_write, *(writable or ())),
        "allow_network": config.allow_network or network,
        "pass_env": (*config.pass_env, *(names or ())),
    }


def with_environments(command: Callable[..., None]) -> Callable[..., None]:
    """Typer has no groups of options, so this spreads a command's first parameter into the fields of Environments."""
    group = signature(Environments).parameters
    _, *own = signature(command).parameters.values()

    @wraps(command)
    def gathering(**given: Any) -> None:
        command(Environments(**{name: given.pop(name) for name in group}), **given)

    parameters = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in [*group.values(), *own]]
    gathering.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathering


def chosen_cases(
    config: Config,
    keywords: list[str] | None,
    cases: list[Path] | None,
    corpus: Path | None,
    builtin: bool | None = None,
    tiers: list[str] | None = None,
) -> "CaseOptions":
    """Return the API's keywords for the cases, with the configuration's where an option is not given."""
    return {
        "keywords": keywords or (),
        "cases": cases or config.cases,
        "corpus": corpus or config.corpus,
        "builtin": config.builtin if builtin is None else builtin,
        "tier": tiers or config.tier,
    }
