"""Pairing old results with new ones, and detecting a results file that is stale."""

from collections.abc import Sequence

from errmatrix.common.errors import UsageError, did_you_mean
from errmatrix.common.model import Environment, Results
from errmatrix.results.storage.journal import Journal
from errmatrix.results.storage.loading import Source
from errmatrix.running.runtimes import runtime_of


def pair_up(old: Sequence[Results], new: Sequence[Source]) -> list[tuple[Results, Source]]:
    """Pair old and new results by environment name, or directly if each side has only one."""
    by_name = {source.results.environment.name: source for source in new}
    pairs = []
    for results in old:
        name = results.environment.name
        partner = new[0] if len(old) == len(new) == 1 else by_name.get(name)
        if partner is None:
            raise UsageError(
                f"OLD has the environment {name}, and NEW has none of that name.{did_you_mean(name, by_name)} "
                "Record it, or give one file a side to compare different environments."
            )
        check_devices(results.environment, partner.results.environment)
        pairs.append((results, partner))
    return pairs


def baseline_for(baselines: Sequence[Results], environment: Environment) -> Results:
    """Return the baseline for an environment: the only one, or else the one with the environment's name."""
    by_name = {results.environment.name: results for results in baselines}
    baseline = baselines[0] if len(baselines) == 1 else by_name.get(environment.name)
    if baseline is None:
        raise UsageError(
            f"No baseline is named {environment.name}.{did_you_mean(environment.name, by_name)} "
            "Give one file as the baseline, choose one with --name, or write one with --update."
        )
    check_devices(baseline.environment, environment)
    return baseline


def check_devices(old: Environment, new: Environment) -> None:
    if old.mode != new.mode:
        raise UsageError(
            f"{old.name} was recorded in the mode {old.mode} and {new.name} in {new.mode}. Compare results of one "
            "mode; `errmatrix report` lists where two modes disagree."
        )
    if runtime_of(old) != runtime_of(new):
        raise UsageError(
            f"{old.name} was recorded on the device {old.device} and {new.name} on {new.device}. "
            "Compare results from one kind of device."
        )


def staleness(old: Results, new: Source, unpaired: Sequence[Results]) -> str | None:
    """Return a message if `new` may be a stale file that hides a newer build from the check, and else None."""
    if problem := next(filter(None, (staleness(old, shard, ()) for shard in new.shards)), None):
        return problem
    results, name = new.results, new.path or new.results.environment.name
    entries = Journal(new.path.absolute().parent).later_entries(results) if new.path else []
    if any(entry.wrote is None for entry in entries):
        return (
            f"{name} is left from an earlier recording: the latest one into its folder failed or has not finished. "
            "Record again, or use `errmatrix check BASELINE --python PATH`."
        )
    successors = [each.environment.name for each in unpaired if _succeeds(each, results, is_copy=old == results)]
    if old == results:
        successors += [entry.wrote for entry in entries if entry.wrote and entry.wrote != results.environment.name]
    if not successors:
        return None
    what = "the baseline's own copy" if old == results else "left from an earlier recording"
    return (
        f"{name} is {what}, and the newer {successors[0]} was not compared. Give the newer file as NEW, "
        "record with a fixed --name, or use `errmatrix check BASELINE --python PATH`."
    )


def _succeeds(later: Results, earlier: Results, *, is_copy: bool) -> bool:
    if later.origin and earlier.origin and later.origin.time_ns < earlier.origin.time_ns:
        return False
    if later.origin and earlier.origin and later.origin.slot == earlier.origin.slot:
        return True
    one, other = later.environment, earlier.environment
    is_another_version = (one.library, runtime_of(one)) == (
        other.library,
        runtime_of(other),
    ) and one.packages != other.packages
    return is_copy and is_another_version
