"""The answer of `bisect`, as text and as JSON."""

from typing import Any

from errmatrix.bisection.search import Bisection, Observation
from errmatrix.messages import describe
from errmatrix.text import one_line

WIDTH = 240


def bisection_json(found: Bisection, repro: str | None) -> dict[str, Any]:
    def step(observation: Observation) -> dict[str, Any]:
        return {
            "version": observation.release.version,
            "origin": observation.origin,
            "outcome": found.outcome(observation).to_json(),
        }

    return {
        "last_old": None if found.agree else found.old.release.version,
        "first_new": None if found.agree else found.new.release.version,
        "ends_agree": found.agree,
        "repro": repro,
        "old": found.outcome(found.old).to_json(),
        "new": found.outcome(found.new).to_json(),
        "packages": found.packages,
        "link": found.link,
        "steps": list(map(step, found.seen)),
        "third": list(map(step, found.third)),
        "skipped": found.skipped,
    }


def bisection_text(found: Bisection, repro: str | None) -> str:
    def line(label: str, observation: Observation) -> str:
        return f"{label}: {observation.release}\n    {one_line(describe(found.outcome(observation)), WIDTH)}"

    lines = [f"Followed repro {repro}."] if repro else []
    lines += (
        [f"Skipped, as they do not install: {', '.join(found.skipped)}. The change may lie in one of them."]
        if found.skipped
        else []
    )
    if found.agree:
        lines += [
            f"The two ends agree, so there is nothing to bisect. {found.old.release} and {found.new.release} both give:"
        ]
        return "\n".join([*lines, f"    {one_line(describe(found.outcome(found.new)), WIDTH)}"])
    lines += [line("A third behaviour", each) for each in found.third]
    packages = ", ".join(f"{name} {old} -> {new}" for name, (old, new) in found.packages.items())
    return "\n".join(
        [
            *lines,
            line("Last old", found.old),
            line("First new", found.new),
            f"Packages that differ: {packages}",
            *filter(None, [found.link]),
        ]
    )
