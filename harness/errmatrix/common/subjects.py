"""The packages whose errors are measured. The table has the bundled ones; a script's imports add any other."""

import re
import sys
from collections.abc import Iterable
from functools import lru_cache

import msgspec


class Subject(msgspec.Struct, frozen=True):
    """One package.

    Attributes:
        name: The distribution's name, normalised.
        entry: The module that a worker imports before any script runs.
        title: How its makers write its name.
        lazy: Modules that it loads on first use. They are preloaded, or every child would import them again.
        features: An expression over `entry`'s top-level package: each optional feature, and whether the build has it.
        companions: What an environment of one of its releases also holds. Only a subject that is in the release
            table has companions.
        wraps: Subjects that it calls. A change in a script that uses both is put down to this one.
        families: The built-in families of cases about it.
        has_gpu: Its wheels are built for one GPU toolkit, and its calls can run on a GPU.
        is_tool: Scripts make their inputs with it. It is recorded, but has no axis.
        repository: Its owner and name on GitHub.
        tag: The git tag of a version, which `{}` stands for.
    """

    name: str
    entry: str
    title: str
    lazy: tuple[str, ...] = ()
    features: str | None = None
    companions: tuple[str, ...] = ()
    wraps: tuple[str, ...] = ()
    families: tuple[str, ...] = ()
    has_gpu: bool = False
    is_tool: bool = False
    repository: str = ""
    tag: str = "v{}"

    @property
    def module(self) -> str:
        return self.entry.partition(".")[0]

    def compare_link(self, old: str, new: str) -> str:
        """Return the page that lists the commits between two versions."""
        return f"https://github.com/{self.repository}/compare/{self.tag.format(old)}...{self.tag.format(new)}"


_TABLE = (
    Subject(
        "torch",
        "torch",
        "torch",
        lazy=("torch.utils.dlpack", "multiprocessing.popen_fork", "multiprocessing.queues"),
        features="{name: getattr(torch._C, 'has_' + name, True) for name in ('lapack', 'mkl')}",
        companions=("torchvision", "pillow", "numpy"),
        families=("index", "stride"),
        has_gpu=True,
        repository="pytorch/pytorch",
    ),
    Subject(
        "torchvision",
        "torchvision",
        "torchvision",
        lazy=("torchvision.transforms.v2",),
        wraps=("torch",),
        has_gpu=True,
        repository="pytorch/vision",
    ),
    Subject(
        "pillow",
        "PIL.Image",
        "Pillow",
        lazy=(
            "PIL.features",
            *(f"PIL.Image{name}" for name in ("Chops", "Draw", "Filter", "Ops")),
            *(f"PIL.{name}ImagePlugin" for name in ("Bmp", "Gif", "Jpeg", "Ppm", "Png", "Tiff", "WebP")),
        ),
        features="{name: PIL.features.check(name) for name in [*PIL.features.modules, *PIL.features.codecs]"
        " if name != 'tkinter'}",
        companions=("numpy",),
        families=("pil",),
        repository="python-pillow/Pillow",
        tag="{}",
    ),
    Subject("numpy", "numpy", "NumPy", is_tool=True, repository="numpy/numpy"),
)
BUNDLED = {subject.name: subject for subject in _TABLE}
BUNDLED_MODULES = {subject.module: subject.name for subject in _TABLE}
# The subjects whose releases errmatrix builds. An environment lies on the axis of the first that it has.
LIBRARIES = tuple(subject.name for subject in _TABLE if subject.companions)
BUILTIN_FAMILIES = tuple(family for subject in _TABLE for family in subject.families)
# How a script or a message names a feature, where not by the feature's own name.
FEATURE_WORDS = {
    "jpg": ("jpg", "jpeg"),
    "jpg_2000": ("jpeg2000", "jpeg2k", "jp2", "j2k"),
    "zlib": ("zlib", "png", "zip"),
    "libtiff": ("libtiff", "tiff"),
    "freetype2": ("freetype", "truetype", "imagingft"),
    "littlecms2": ("imagecms", "imagingcms"),
}

_IMPORT = re.compile(r"^(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+))", re.MULTILINE)
_INNER_IMPORT = re.compile(r"^(?:from|import)[ \t]+(\w+\.[\w.]+)", re.MULTILINE)


def canonical_name(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution.strip()).lower()


def title_of(name: str) -> str:
    return BUNDLED[name].title if name in BUNDLED else name


@lru_cache(maxsize=16384)
def modules_of(source: str) -> frozenset[str]:
    """The top-level modules outside the standard library that a script imports unconditionally."""
    found: set[str] = set()
    for module, listed in _IMPORT.findall(source):
        found.update(item.split()[0].partition(".")[0] for item in (module or listed).split(",") if item.strip())
    return frozenset(found - sys.stdlib_module_names)


def other_modules(sources: Iterable[str]) -> tuple[str, ...]:
    """Return the modules that the scripts import beyond the bundled subjects, each package before its submodules."""
    distinct = set(sources)
    tops = {module for source in distinct for module in modules_of(source)} - BUNDLED_MODULES.keys()
    inner = {each for source in (distinct if tops else ()) for each in _INNER_IMPORT.findall(source)}
    return tuple(sorted(tops | {each for each in inner if each.partition(".")[0] in tops}))


def library_named(typed: str) -> str:
    """Return the library that a module or a distribution stands for: `PIL` and `Pillow` give `pillow`."""
    return BUNDLED_MODULES.get(typed.strip(), canonical_name(typed))


def library_of(operation: str, source: str) -> str:
    """Return the library that a script is about: that of its operation, or else the outermost one that it imports."""
    imported, own = set(map(library_named, modules_of(source))), library_named(operation.partition(".")[0])
    if not source or (own in imported and not (own in BUNDLED and BUNDLED[own].is_tool)):
        return own
    bundled = sorted(_TABLE, key=lambda each: (not each.wraps, each.is_tool))
    return next(
        (name for name in (*sorted(imported - BUNDLED.keys()), *(s.name for s in bundled)) if name in imported), own
    )


def in_family_order(families: Iterable[str]) -> list[str]:
    """Sort families: the built-in ones first, then the others by name."""
    given = set(families)
    return [family for family in BUILTIN_FAMILIES if family in given] + sorted(given - set(BUILTIN_FAMILIES))
