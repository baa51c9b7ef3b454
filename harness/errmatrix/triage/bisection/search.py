"""The search for the release in which a behaviour changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from errmatrix.common.errors import EnvironmentFailure
from errmatrix.common.messages import behaviour, describe, signature
from errmatrix.common.model import Environment, Outcome
from errmatrix.common.progress import SILENT, Progress
from errmatrix.common.subjects import BUNDLED
from errmatrix.common.text import one_line
from errmatrix.results.comparison.packages import package_differences
from errmatrix.running.environments.releases import Release

# Where a release's outcomes come from, cheapest first: a record, a cached environment, or a new build.
RECORDED, CACHED, BUILT = "recorded", "cached", "built"
# Extracts the part of an outcome by which releases are compared.
View = Callable[[Outcome], object]


@dataclass(frozen=True)
class Observation:
    """One release's outcomes: one for each repro of a case, or one for a user's script, with reruns in `repeats`."""

    release: Release
    environment: Environment
    outcomes: Sequence[Outcome]
    origin: str
    repeats: Sequence[Outcome] = ()

    def seen_as(self, view: View, script: int) -> set[object]:
        return {view(outcome) for outcome in (self.outcomes[script], *self.repeats)}


@dataclass
class Bisection:
    """The result of a search: `old` and `new` surround the change, or are the ends of the range if those `agree`.

    `script` indexes the script followed. If its outcome varies between runs in an `unstable` release, none is blamed.
    """

    old: Observation
    new: Observation
    script: int
    agree: bool
    seen: list[Observation]
    third: list[Observation]
    skipped: dict[str, str]
    unstable: list[Observation]
    repro: str | None = None

    @property
    def is_found(self) -> bool:
        return not (self.agree or self.unstable)

    def outcome(self, observation: Observation) -> Outcome:
        return observation.outcomes[self.script]

    @property
    def link(self) -> str | None:
        subject = BUNDLED.get(self.old.release.library)
        if not self.is_found or subject is None:
            return None
        return subject.compare_link(self.old.release.version, self.new.release.version)

    @property
    def packages(self) -> dict[str, tuple[str | None, str | None]]:
        return package_differences(self.old.environment, self.new.environment)


@dataclass
class Search:
    """A search of `releases`. `cost` says where a release's outcomes would come from, and `observe` gets them."""

    releases: Sequence[Release]
    observe: Callable[[Release], Observation]
    cost: Callable[[Release], str]
    progress: Progress = SILENT
    seen: dict[int, Observation] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    script: int = 0

    def run(self) -> Bisection:
        """Find the release in which the outcome changed. Skip any for which `observe` raises EnvironmentFailure."""
        places = range(len(self.releases))
        low = next((place for place in places if self._ask(place)), len(places))
        high = next((place for place in reversed(places[low + 1 :]) if self._ask(place)), None)
        if high is None:
            reason = next(iter(self.skipped.values()))
            raise EnvironmentFailure(
                f"Fewer than two releases of the range install, so there is nothing to bisect. {reason}"
            )
        first, last = self.seen[low], self.seen[high]
        ends = list(zip(first.outcomes, last.outcomes, strict=True))
        self.script = max(range(len(ends)), key=lambda script: _distance(*ends[script]))
        view = self._view(first, last)
        old, new = (each.seen_as(view, self.script) for each in (first, last))
        if old != new and len(old) == len(new) == 1:
            low, _ = self._boundary(low, high, lambda each: each.seen_as(view, self.script) == old)
            _, high = self._boundary(low, high, lambda each: each.seen_as(view, self.script) != new)
        seen = [self.seen[place] for place in sorted(self.seen)]
        unstable = [each for each in seen if len(each.seen_as(view, self.script)) > 1]
        known = [behaviour(each.outcomes[self.script]) for each in (first, last)]
        third = [each for each in seen if behaviour(each.outcomes[self.script]) not in known]
        agree = old == new and not unstable
        return Bisection(self.seen[low], self.seen[high], self.script, agree, seen, third, self.skipped, unstable)

    def _view(self, first: Observation, last: Observation) -> View:
        """Return the coarsest view in which the two ends differ, so that a rewording before a crash is not blamed.

        A repro may flicker between silence and a crash, so its verdict is compared; a user's script that finishes has
        worked, so its kind is. Numbers in a message, and printed output, count only if every run gives the same.
        """
        ending: View = (lambda each: each.kind) if first.repeats else (lambda each: each.verdict)
        finer: list[View] = [behaviour, *([lambda each: (each.stdout, behaviour(each))] if first.repeats else [])]
        steady = [view for view in finer if all(len(each.seen_as(view, self.script)) == 1 for each in (first, last))]
        for view in (ending, signature, *steady):
            if len(first.seen_as(view, self.script) | last.seen_as(view, self.script)) > 1:
                return view
        return ending

    def _boundary(self, low: int, high: int, is_before: Callable[[Observation], bool]) -> tuple[int, int]:
        while open_places := [
            place for place in range(low + 1, high) if self.releases[place].version not in self.skipped
        ]:
            middle = (low + high) / 2
            place = min(open_places, key=lambda each: (self._price(each), abs(each - middle)))
            if observation := self._ask(place):
                low, high = (place, high) if is_before(observation) else (low, place)
        return low, high

    def _price(self, place: int) -> int:
        return -1 if place in self.seen else (RECORDED, CACHED, BUILT).index(self.cost(self.releases[place]))

    def _ask(self, place: int) -> Observation | None:
        release = self.releases[place]
        if place not in self.seen and release.version not in self.skipped:
            try:
                found = self.seen[place] = self.observe(release)
            except EnvironmentFailure as failure:
                self.skipped[release.version] = str(failure)
                self.progress.warn(f"Skipping {release}. {failure}")
            else:
                self.progress.say(f"{release} ({found.origin}): {one_line(describe(found.outcomes[self.script]), 100)}")
        return self.seen.get(place)


def _distance(old: Outcome, new: Outcome) -> tuple[bool, bool, bool]:
    """Return a sort key for how much a repro changed. A new verdict outranks a new message; `unsupported` ranks low."""
    changed = behaviour(old) != behaviour(new)
    return changed and "unsupported" not in (old.kind, new.kind), old.verdict != new.verdict, changed
