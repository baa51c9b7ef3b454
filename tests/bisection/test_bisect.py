from pathlib import Path

import pytest

from errmatrix import EnvironmentFailure, Outcome
from errmatrix.running.environments.releases import Release
from errmatrix.triage.bisection.search import BUILT, CACHED, Observation, Search
from support import as_json, errmatrix, raised, results

OUTCOMES = {
    "o": raised(),
    "r": raised("reworded"),
    "a": Outcome("accepted"),
    "c": Outcome("crashed"),
    "u": Outcome("unsupported"),
}


def search(story, cached=()):
    """One letter for each release's behaviour; x does not install. Returns the bisection and what it built."""
    asked = []

    def observe(release):
        asked.append(int(release.version))
        if story[asked[-1]] == "x":
            raise EnvironmentFailure("no wheel")
        return Observation(release, results().environment, [OUTCOMES[story[asked[-1]]]], BUILT)

    releases = [Release("torch", str(number)) for number in range(len(story))]
    found = Search(releases, observe, lambda release: CACHED if int(release.version) in cached else BUILT).run()
    return found, (int(found.old.release.version), int(found.new.release.version)), set(asked) - set(cached)


@pytest.mark.parametrize("change", range(1, 33))
def test_about_log_n_builds(change):
    _, answer, built = search("o" * change + "a" * (33 - change))
    assert answer == (change - 1, change)
    assert len(built) == 2 + 5


def test_cached_releases_are_asked_first():
    assert search("o" * 4 + "a" * 29, cached=(3, 4))[1:] == ((3, 4), {0, 32})


def test_a_release_that_does_not_install_is_named_and_never_blamed():
    found, answer, _ = search("xooxxaax")
    assert (answer, set(found.skipped)) == ((2, 5), {"0", "3", "4", "7"})
    with pytest.raises(EnvironmentFailure, match="Fewer than two"):
        search("xox")


def test_ends_that_agree_and_third_behaviours():
    assert search("aoooc")[0].agree
    found, answer, _ = search("oorrraa")
    assert answer == (4, 5) and found.third
    found, answer, _ = search("oouuuaa")
    assert answer == (1, 5) and found.third


def test_a_script_across_real_pillow_releases():
    Path("crop.py").write_text("import numpy, PIL.Image\nPIL.Image.fromarray(numpy.ones((0, 7, 3), 'uint8'))")
    text = errmatrix("bisect", "crop.py", "--pillow", "9.5..13.0", "--discard").stdout
    for part in (
        "Last old: pillow 10.1.0",
        "First new: pillow 10.2.0",
        "tile cannot extend",
        "compare/10.1.0...10.2.0",
    ):
        assert part in text


def test_a_case_from_recorded_results():
    found = as_json("bisect", "take-along-dim/past-end", "--torch", "2.0..2.16")
    assert (found["last_old"], found["first_new"]) == ("2.9.1", "2.10.0")
    assert {step["origin"] for step in found["steps"]} == {"recorded"}
    assert as_json("bisect", "after-slice", "--torch", "2.0..2.16")["first_new"] is None


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ([], "needs one range"),
        (["--torch", "2.9"], "not a range"),
        (["--torch", "2.9..2.0"], "not older"),
        (["--pillow", "9..10"], "needs torch"),
    ],
)
def test_bad_usage(flags, complaint):
    assert complaint in errmatrix("bisect", "after-slice", *flags, code=2).stderr


@pytest.mark.parametrize(
    ("line", "last_old", "is_stable"),
    [
        ("is_new and ctypes.string_at(0)", "12.3.0", True),
        ("print(is_new)", "12.3.0", True),
        ("print(random.random())", None, True),
        ("assert random.random() < 0.5", None, False),
    ],
)
def test_a_script_that_crashes_prints_otherwise_or_fails_at_random(pillow_new, line, last_old, is_stable):
    Path("mine.py").write_text(f"import ctypes, random, PIL\nis_new = PIL.__version__ >= '13'\n{line}\n")
    found = as_json("bisect", "mine.py", "--pillow", "12.3..13.0")
    assert (found["last_old"], found["is_stable"]) == (last_old, is_stable)
