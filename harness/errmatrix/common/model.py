"""The data that flows from cases to results. These structures are also the file formats."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Literal, get_args

import msgspec

from errmatrix.common.bug_reports import BugReport, is_same_report
from errmatrix.common.subjects import BUNDLED, BUNDLED_MODULES, LIBRARIES, library_of, modules_of
from errmatrix.inside.mistakes import Kind as Kind
from errmatrix.inside.mistakes import Mistake, Side

Ending = Literal["raised", "device_assert", "accepted", "crashed", "hung", "unsupported", "not_run"]

Verdict = Literal["rejected", "device_assert", "unchecked", "legitimate", "unsupported", "not_run"]

# Where a script failed, relative to the call that was wrong. `sync` is the CUDA synchronisation after it.
Phase = Literal["setup", "call", "sync", "later"]

# What sort of mistake a case makes, which decides the exception types that fit it.
ErrorSort = Literal["index", "value", "type", "state", "data"]

KINDS: tuple[Kind, ...] = get_args(Kind)
EAGER = "eager"
DEVICES = ("cpu", "cuda")
# The id of the table in `results/storage/luck.py` that applies to a results file which names no table.
FIRST_LUCK = "32ec916b94168809"
# The `legitimate_if` of an input to which the operation may give any meaning.
ANY_RESULT = "True"
# The `rule` of a derived case whose valid calls are there to show a changed result.
SAMPLE = "sample"
# The `legitimate` of a derived case that has a twin.
AS_IN_PLAIN_FORM = "The result is that of the same values in their plain form, and nothing beside it changed."

# The `legitimate` of a written case of valid input, unless it gives its own.
RIGHT_RESULT = "The input is valid, and the result is right."

# Where a case comes from: written out, or derived from a valid call of the public API or of a private operator.
Tier = Literal["written", "derived", "private"]
TIERS: tuple[Tier, ...] = get_args(Tier)
DEFAULT_TIERS: tuple[Tier, ...] = ("written", "derived")

# One way to state a fact: a number, a shape, or a word (a dtype, a mode, or a requirement such as "positive").
Spelling = int | str | tuple[int, ...]


class Facts(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a good message would say. Each field lists alternatives, of which one is enough."""

    mistake: ErrorSort = "value"
    operation: tuple[str, ...] = ()
    argument: tuple[str, ...] = ()
    value: tuple[Spelling, ...] = ()
    bound: tuple[Spelling, ...] = ()
    dimension: tuple[int, ...] = ()
    types: tuple[str, ...] = ()  # The exceptions that the operation's documentation names.


class Script(msgspec.Struct, frozen=True, omit_defaults=True):
    """A standalone script, the line on which its wrong call starts, and the facts of that call.

    `legitimate_if` is an expression over the script's variables and `result`, the value of its last
    statement. If it is true, accepting the input is legitimate. A derived script's `summary` states its value
    and limit. `is_valid` means that the script makes no mistake, so a library has no reason to refuse it.
    """

    source: str
    line: int = 0
    facts: Facts = Facts()
    legitimate_if: str | None = None
    summary: str = ""
    is_valid: bool = False

    @property
    def checks_result(self) -> bool:
        return self.legitimate_if not in (None, ANY_RESULT)


class Repro(msgspec.Struct, frozen=True, omit_defaults=True):
    """A minimal script, its control, and the same example with distinct numbers to grade on.

    `alone` marks one that some release left unchecked, and `draws` has the values that its case was given.
    `released_id` pins the id, so that baselines still match after a fix to `legitimate_if`. `is_harmless` means that
    the input is valid, so a child may run more scripts after accepting it.
    """

    script: Script
    control: str
    grading: Script | None = None
    alone: bool = False
    draws: str = "{}"
    grading_draws: str | None = None
    released_id: str | None = None
    is_harmless: bool = False

    @property
    def id(self) -> str:
        if self.released_id:
            return self.released_id
        content = msgspec.to_builtins([self.script, self.control, self.grading])
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]

    def to_json(self) -> dict[str, object]:
        """Return the repro as JSON. `value` and `bound` are integers where possible, else their first spelling."""
        script = self.script
        value, bound = (
            next((each for each in spellings if isinstance(each, int)), next(iter(spellings), None))
            for spellings in (script.facts.value, script.facts.bound)
        )
        return {
            "id": self.id,
            "source": script.source,
            "value": value,
            "bound": bound,
            "summary": script.summary or None,
        }


def in_tier_order(*tiers: Iterable[str]) -> tuple[Tier, ...]:
    return tuple(tier for tier in TIERS if any(tier in each for each in tiers))


def id_of_valid_half(case_id: str) -> str:
    """Return the id of the separate case for valid input, where one rule gives both mistakes and valid input."""
    return f"{case_id}-valid"


def family_of(case_id: str) -> str:
    return case_id.partition("/")[0]


class CaseInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    """The description of a case, available without running its function.

    A case with `is_valid` is not known to make a mistake, and has a `description` in place of a cause and a fix.
    `rule` is only a name that tells the cases of one operation apart; `mistake` says what is wrong with the call.
    `use` tells several uses of one operation apart, as the format does for `Image.save`. `link` is the first of
    its links. A case with `sibling_of` makes the mistake of those reports in a related operation.
    """

    id: str
    operation: str = ""
    cause: str = ""
    fix: str = ""
    link: str | None = None
    devices: tuple[str, ...] = DEVICES
    legitimate: str | None = None
    note: str | None = None
    tier: Tier = "written"
    is_valid: bool = False
    description: str = ""
    kind: Kind | None = None
    argument: str = ""
    rule: str = ""
    side: Side = ""
    setting: str = ""
    use: str = ""
    reports: tuple[BugReport, ...] = ()
    sibling_of: tuple[str, ...] = ()

    @property
    def links(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.link, *(each.link for each in self.reports)])))

    def is_linked_to(self, report: str, *, or_sibling: bool = False) -> bool:
        """Whether the case links the report that an address or a short name stands for."""
        return any(is_same_report(link, report) for link in (*self.links, *(self.sibling_of if or_sibling else ())))

    @property
    def mistake(self) -> Mistake:
        return Mistake(self.kind, self.side, self.argument, self.setting)

    @property
    def family(self) -> str:
        return family_of(self.id)

    @property
    def headline(self) -> str:
        """The case in one sentence: its cause, or its description if it makes no known mistake."""
        is_compared = self.legitimate == AS_IN_PLAIN_FORM and self.kind != "alias"
        is_known_valid = self.kind == "layout" or self.tier == "written" or self.rule == SAMPLE
        opening = "Valid input" if is_known_valid or is_compared else "No known mistake"
        return f"{opening}: {self.description}" if self.is_valid else self.cause

    def to_json(self) -> dict[str, object]:
        absent = {name: getattr(self, name) or None for name in ("cause", "fix", "description", "argument")}
        reports = [msgspec.structs.asdict(each) for each in self.reports]
        return {**msgspec.structs.asdict(self), **absent, "reports": reports, "family": self.family}


class Outcome(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one script did in one environment."""

    kind: Ending
    type: str | None = None
    bases: tuple[str, ...] | None = None
    message: str | None = None
    signal: str | None = None
    assertion: str | None = None
    stderr: str | None = None
    cause: str | None = None  # The chained exception.
    warnings: tuple[str, ...] = ()
    line: int | None = None  # Of the statement that raised.
    phase: Phase | None = None
    frames: tuple[str, ...] = ()  # The last ones inside the libraries, as `file:function`.
    returned: str | None = None  # What an accepted call gave back, in short.
    legitimate: bool = False
    exit_code: int | None = None
    stdout: str | None = None
    native_stdout: str | None = None  # What native code wrote to descriptor 1.
    detail: str | None = None  # What a failing GPU kernel printed.
    check_error: str | None = None  # What `legitimate_if` raised.
    missing_feature: str | None = None  # The one in the environment's `lacks` that an unsupported script needs.
    inner: bool = False  # Raised by another call than the last of its statement.
    memory_error: str | None = None
    later_memory_errors: tuple[str, ...] = ()
    graph_break: str | None = None  # Why `torch.compile` ran a part in eager.
    warning: str | None = None  # Of the `warnings` of an unchecked acceptance, the one about its mistake.
    cpu_difference: str | None = None  # How a GPU's result for valid input differs from the CPU's.
    raised_at: str | None = None  # The last frame, as `file:line:function`.
    is_refused: bool = False  # It was not run because it tried what scripts may not do.
    hung_when_read: bool = False  # The call returned, and reading its result reached the time limit.
    crashed_when_read: bool = False  # The call returned, and the process died while its result was read.
    summary: str | None = None  # Only on its way from the worker to a row's `result`.

    @property
    def ran_out_of_time(self) -> bool:
        return self.kind == "hung" or self.hung_when_read

    @property
    def has_strayed(self) -> bool:
        """Whether the script misused memory, or its process died, if only while the result was read."""
        return self.kind == "crashed" or bool(self.memory_error) or self.crashed_when_read

    @property
    def verdict(self) -> Verdict:
        """The outcome's verdict. Wrong acceptance, crash and hang are all `unchecked`: a bad access may give any."""
        if self.kind == "raised":
            return "rejected"
        if self.kind == "accepted" and self.legitimate and not self.memory_error:
            return "legitimate"
        if self.kind in ("accepted", "crashed", "hung"):
            return "unchecked"
        return self.kind

    @property
    def has_message(self) -> bool:
        return self.kind in ("raised", "device_assert")

    @property
    def category(self) -> str:
        """The outcome's `kind`, except that an acceptance may be `legitimate`, or `warned` if it drew a warning."""
        if self.verdict == "legitimate":
            return "legitimate"
        return "warned" if self.kind == "accepted" and self.warning else self.kind

    def to_json(self) -> dict[str, object]:
        """Return the outcome as JSON. Guaranteed keys are null if unset; other unset keys are left out."""
        promised = dict.fromkeys(("kind", "type", "bases", "message", "signal", "assertion", "stderr", "memory_error"))
        return {**promised, **msgspec.to_builtins(self)}


class Gpu(msgspec.Struct, frozen=True):
    name: str
    capability: str
    driver: str | None = None
    cuda: str | None = None
    launch_blocking: bool = False
    earlier_drivers: tuple[str, ...] = ()


class Environment(msgspec.Struct, frozen=True):
    """One interpreter, device and mode. `packages` has the version of each distribution that a script imports."""

    name: str
    python: str
    device: str
    packages: dict[str, str | None]
    platform: str | None = None
    gpu: Gpu | None = None
    mode: str = EAGER
    named_by_user: bool = False
    layers: tuple[str, ...] = ()  # The packages that `--package` chose.
    modules: dict[str, str] = {}  # The distribution of each other imported module.
    builds: dict[str, str] = {}  # A digest of each package's code and system libraries. A baseline has none.
    lacks: dict[str, tuple[str, ...]] = {}  # The optional features that a package was built without.
    confinement: str | None = None  # `landlock` or `hook`.
    is_gpu_host: bool = False  # The CPU of the node on which a published CUDA column was measured.

    @property
    def library(self) -> str:
        """The subject that the environment is built around: torch, else Pillow, else whichever it has."""
        return next((name for name in (*LIBRARIES, *self.layers, *self.others) if self.packages.get(name)), "python")

    @property
    def version(self) -> str:
        return self.version_of(self.library)

    @property
    def others(self) -> list[str]:
        """The installed subjects beyond the bundled ones."""
        return sorted(self.installed - BUNDLED.keys())

    @property
    def device_type(self) -> str:
        return self.device.partition(":")[0]

    @property
    def installed(self) -> frozenset[str]:
        return frozenset(name for name, version in self.packages.items() if version)

    @property
    def versions(self) -> dict[str, str | None]:
        return {**self.packages, "python": self.python}

    def version_of(self, subject: str) -> str:
        return (self.versions.get(subject) or "unknown").partition("+")[0]

    def subjects_of(self, source: str) -> frozenset[str]:
        """Return the packages that a script imports, using the module's name for any that is not installed here."""
        return frozenset(
            BUNDLED_MODULES.get(module) or self.modules.get(module, module) for module in modules_of(source)
        )

    def default_name(self, device: str | None = None) -> str:
        """Build a name from the versions, platform, device and mode. Pass `device`, as `cuda:1`, to name one GPU."""
        subjects = dict.fromkeys([*self.layers, self.library])
        parts = [f"{subject}-{self.version_of(subject)}" for subject in subjects]
        parts += ["py" + ".".join(self.python.split(".")[:2]), str(self.platform)]
        parts.append((device or self.device).replace(":", ""))
        if self.gpu and self.gpu.launch_blocking:
            parts.append("blocking")
        if self.mode != EAGER:
            parts.append(self.mode)
        return re.sub(r"[^\w.+-]", "_", "-".join(parts))


class Rewritten(msgspec.Struct, frozen=True, omit_defaults=True):
    """A repro's scripts as they ran, after being rewritten for a device or a mode."""

    script: Script
    control: str
    grading: Script | None = None


class Row(msgspec.Struct, frozen=True):
    """One repro in one environment, with all that grading, showing and replaying it need."""

    case: str
    repro: str
    outcome: Outcome
    score: float | None = None
    script: Script = Script("")
    control: str = ""
    grading: Script | None = None
    grading_outcome: Outcome | None = None
    confirmed: tuple[int, int] | None = None  # How many of how many plain runs raised no exception.
    rewritten: Rewritten | None = None
    alone: bool = False
    other_build: bool = False  # Kept from an earlier recording that may be of another build.
    is_harmless: bool = False
    plain_runs: tuple[str, ...] = ()  # How each run of `--confirm` ended, as a kind or a signal.
    result: str | None = None  # The summary of what its valid call gave: the script if that is valid, else the control.
    is_unrelated: bool = False  # The refusal is not about the mistake. It is worked out when rows are compared.
    is_retired: bool = False  # The corpus no longer has the repro. It is worked out when a file is read.

    @property
    def key(self) -> tuple[str, str]:
        return self.case, self.repro

    @property
    def plain_deaths(self) -> int:
        return deaths_among(self.plain_runs)


def deaths_among(endings: tuple[str, ...]) -> int:
    return sum(each == "crashed" or each.startswith("SIG") for each in endings)


class Scope(msgspec.Struct, frozen=True):
    """The selection of cases made with `-k`, `--tier` and `--library`."""

    keywords: tuple[str, ...] = ()
    tiers: tuple[Tier, ...] = DEFAULT_TIERS
    libraries: tuple[str, ...] = ()

    @property
    def is_partial(self) -> bool:
        return bool(self.keywords or self.libraries) or not set(self.tiers).issuperset(DEFAULT_TIERS)

    def joined(self, other: "Scope") -> "Scope":
        """Return a scope that covers both. It may cover more, which is safe: a missing row is an error, not a pass."""
        keywords = dict.fromkeys([*self.keywords, *other.keywords]) if self.keywords and other.keywords else ()
        libraries = sorted({*self.libraries, *other.libraries}) if self.libraries and other.libraries else ()
        return Scope(tuple(keywords), in_tier_order(self.tiers, other.tiers), tuple(libraries))


# The slots of a baseline, and of the files that `gpu` writes.
BASELINE_SLOT, NODE_SLOT = "baseline", "node"


class Origin(msgspec.Struct, frozen=True):
    """The recording that wrote a file. A later recording with the same `slot` replaces the file."""

    slot: str
    time_ns: int


class Shard(msgspec.Struct, frozen=True, array_like=True):
    """One of the parts that a check is split into, counted from 1."""

    number: int
    count: int

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"


class Results(msgspec.Struct, frozen=True):
    """The content of one results file. `subset`, `tiers` and `libraries` are its `-k`, `--tier` and `--library`."""

    environment: Environment
    results: list[Row]
    cases: list[CaseInfo] = []
    errmatrix: str | None = None
    subset: tuple[str, ...] = ()
    origin: Origin | None = None
    tiers: tuple[Tier, ...] = DEFAULT_TIERS
    shard: Shard | None = None
    edition: str | None = None  # The frozen corpus whose scripts a large baseline leaves out.
    luck: str = FIRST_LUCK  # The frozen table by which this file is judged as a baseline.
    libraries: tuple[str, ...] = ()

    @property
    def scope(self) -> Scope:
        return Scope(self.subset, self.tiers, self.libraries)

    @property
    def library_of_case(self) -> dict[str, str]:
        cases, sources = self.case_info, {row.case: row.script.source for row in reversed(self.results)}
        return {case: library_of(cases[case].operation, source) for case, source in sources.items()}

    @property
    def case_info(self) -> dict[str, CaseInfo]:
        described = {case.id: case for case in self.cases}
        return {row.case: described.get(row.case) or CaseInfo(row.case) for row in self.results}
