"""How two environments differ, and which package a change belongs to."""

from errmatrix.common.model import Environment, Row
from errmatrix.common.subjects import BUNDLED, LIBRARIES, title_of


def package_differences(old: Environment, new: Environment) -> dict[str, tuple[str | None, str | None]]:
    """Return the old and new version of each package that differs, among those that both sides looked for."""
    before, after = old.versions, new.versions
    return {name: (before[name], after[name]) for name in before if name in after and before[name] != after[name]}


def rebuilt_packages(old: Environment, new: Environment) -> list[str]:
    """Return the packages that have the same version in both environments but different code."""
    same = [name for name in old.builds if name in new.builds and old.packages.get(name) == new.packages.get(name)]
    return [name for name in same if old.builds[name] != new.builds[name]]


def describe_differences(old: Environment, new: Environment, arrow: str = "->") -> str:
    """Describe the differing versions and builds in one line, which is empty if there are none."""
    versions = package_differences(old, new)
    parts = [f"{name} {before or 'none'} {arrow} {after or 'none'}" for name, (before, after) in versions.items()]
    parts += [f"another build of {name} {new.packages[name]}" for name in rebuilt_packages(old, new)]
    return ", ".join(parts)


def owners(old: Row, new: Row, old_environment: Environment, environment: Environment) -> list[str]:
    """Return the package that caused a change, or if that is unclear the candidates, likeliest first."""
    differing = {*package_differences(old_environment, environment), *rebuilt_packages(old_environment, environment)}
    imported = environment.subjects_of(new.script.source)
    used = [name for name in imported if name not in BUNDLED or not BUNDLED[name].is_tool]
    # A package that the script does not import can still be called by one that it does.
    beneath = differing & {*LIBRARIES} if imported - BUNDLED.keys() else set()
    suspects = differing.intersection(used) or beneath or differing & imported or set(used) or {environment.library}
    suspects -= {inner for name in suspects for inner in (BUNDLED[name].wraps if name in BUNDLED else ("torch",))}
    raising = {_raised_in(row, environment) for row in (old, new) if row.outcome.frames}
    if len(raising) == 1 and raising <= suspects:
        suspects = raising
    return sorted(suspects, key=lambda name: (name in BUNDLED, name in LIBRARIES, name))


def owners_title(names: list[str]) -> str:
    return " or ".join(map(title_of, names))


def _raised_in(row: Row, environment: Environment) -> str:
    module = row.outcome.frames[-1].partition("/")[0].partition(".")[0]
    return next(iter(environment.subjects_of(f"import {module}")), module)
