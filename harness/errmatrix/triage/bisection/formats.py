"""The answer of `bisect`, as text and as JSON."""

from collections import Counter
from typing import Any

from errmatrix.common.messages import describe, with_output
from errmatrix.common.text import one_line
from errmatrix.triage.bisection.search import Bisection, Observation

WIDTH = 240
MOST_SHOWN = 4


def bisection_json(found: Bisection) -> dict[str, Any]:
    def step(observation: Observation) -> dict[str, Any]:
        return {
            "version": observation.release.version,
            "origin": observation.origin,
            "outcome": found.outcome(observation).to_json(),
        }

    return {
        "last_old": found.old.release.version if found.is_found else None,
        "first_new": found.new.release.version if found.is_found else None,
        "ends_agree": found.agree,
        "is_stable": not found.unstable,
        "repro": found.repro,
        "old": found.outcome(found.old).to_json(),
        "new": found.outcome(found.new).to_json(),
        "packages": found.packages,
        "link": found.link,
        "steps": list(map(step, found.seen)),
        "third": list(map(step, found.third)),
        "skipped": found.skipped,
    }


def bisection_text(found: Bisection) -> str:
    def outcome(observation: Observation) -> str:
        return f"    {one_line(with_output(found.outcome(observation)), WIDTH)}"

    lines = [f"Followed repro {found.repro}."] if found.repro else []
    if found.skipped:
        lines.append(f"Skipped, as they do not install: {', '.join(found.skipped)}. The change may lie in one of them.")
    if found.unstable:
        each = found.unstable[0]
        tally = Counter(one_line(describe(outcome), WIDTH) for outcome in each.repeats)
        lines.append(f"The script does not do the same every time, so no release is blamed. In {each.release}:")
        lines += [f"    {count} of {tally.total()}: {words}" for words, count in tally.most_common(MOST_SHOWN)]
        lines.append("Seed what it draws at random, and bisect again.")
    elif found.agree:
        ends = f"{found.old.release} and {found.new.release}"
        lines += [f"The two ends agree, so there is nothing to bisect. {ends} both give:", outcome(found.new)]
    else:
        for each in found.third:
            lines += [f"A third behaviour: {each.release}", outcome(each)]
        lines += [f"Last old: {found.old.release}", outcome(found.old)]
        lines += [f"First new: {found.new.release}", outcome(found.new)]
        packages = ", ".join(f"{name} {old} -> {new}" for name, (old, new) in found.packages.items())
        lines.append(f"Packages that differ: {packages}")
    if found.link:
        lines.append(found.link)
    return "\n".join(lines)
