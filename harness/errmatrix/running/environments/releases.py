"""The bundled table of releases, and what a typed version means."""

import re
import sys
from functools import cache
from pathlib import Path

import msgspec
from packaging.version import Version

from errmatrix.common.errors import UsageError

# For a release newer than the table, of which nothing else is known.
UNLISTED_PYTHONS = ("3.12", "3.13", "3.11", "3.14")


class Release(msgspec.Struct, frozen=True):
    """A release, with its dependencies pinned as of its date. `pins` is empty until an unlisted one is resolved.

    `pins` are for Linux. `platform_pins` replaces, by `sys.platform`, those that do not resolve elsewhere.
    """

    library: str
    version: str
    date: str | None = None
    pythons: tuple[str, ...] = UNLISTED_PYTHONS
    pins: dict[str, str] = {}
    platform_pins: dict[str, dict[str, str]] = {}

    def __str__(self) -> str:
        return f"{self.library} {self.version}"

    @property
    def pins_here(self) -> dict[str, str]:
        return {**self.pins, **self.platform_pins.get(sys.platform, {})}

    @property
    def minor(self) -> tuple[int, ...]:
        return Version(self.version).release[:2]


@cache
def listed_releases(library: str) -> list[Release]:
    """Every release in the table, oldest first."""
    table = msgspec.json.decode(Path(__file__).with_name("releases.json").read_bytes(), type=list[Release])
    return [release for release in table if release.library == library]


def find_release(library: str, typed: str) -> Release:
    """Resolve a typed version: `2.0.1` exactly, `2.0` or `2` to its newest release, `latest` to the index's."""
    text = typed.strip().lower().removeprefix("v")
    if text == "latest":
        return Release(library, text)
    table = listed_releases(library)
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,4}){0,2}", text):
        raise UsageError(
            f"--{library} {typed!r} is not a release number. Give one such as {table[-1].version}, "
            "a range A..B or `latest`; use --python for a nightly or a source build."
        )
    wanted = Version(text).release
    matching = [release for release in table if Version(release.version).release[: len(wanted)] == wanted]
    if matching:
        return matching[-1]
    if Version(text) > Version(table[-1].version):
        return Release(library, text)
    raise unknown_release(library, text)


def unknown_release(library: str, version: str) -> UsageError:
    table = listed_releases(library)
    wanted = (*Version(version).release, 0, 99)[:3]

    def distance(release: Release) -> tuple[int, ...]:
        major, minor, patch = Version(release.version).release
        if major != wanted[0]:
            direction = -1 if major < wanted[0] else 1
            return abs(major - wanted[0]), direction * minor, direction * patch
        return 0, abs(minor - wanted[1]), abs(patch - wanted[2]) if minor == wanted[1] else -patch

    return UsageError(
        f"There is no {library} release {version}. The nearest is {min(table, key=distance).version}; "
        f"the table runs from {table[0].version} to {table[-1].version} (`errmatrix envs list --all`)."
    )


def releases_between(library: str, span: str) -> list[Release]:
    """Every release of `A..B`, both ends and all patch releases included."""
    ends = span.split("..")
    if len(ends) != 2 or not all(end.strip() for end in ends) or "latest" in span:
        raise UsageError(f"--{library} {span!r} is not a range. Give two release numbers as OLD..NEW.")
    first, last = (find_release(library, end) for end in ends)
    low, high = Version(first.version), Version(last.version)
    if low >= high:
        raise UsageError(f"--{library} {span}: {first.version} is not older than {last.version}. Use OLD..NEW.")
    return [first, *(each for each in listed_releases(library) if low < Version(each.version) < high), last]


def select_releases(library: str, selectors: list[str]) -> list[Release]:
    """Expand comma-separated selectors. A range stands for the last patch of each minor in it."""
    chosen: dict[str, Release] = {}
    for selector in selectors:
        parts = [part for part in re.split(r"[,\s]+", re.sub(r"\s*\.\.\s*", "..", selector)) if part]
        if not parts:
            example = listed_releases(library)[-1].version
            raise UsageError(f"--{library} is empty. Give a release such as {example}, or leave it out.")
        for part in parts:
            if ".." in part:
                found = list({each.minor: each for each in releases_between(library, part)}.values())
            else:
                found = [find_release(library, part)]
            chosen.update({release.version: release for release in found})
    return list(chosen.values())
