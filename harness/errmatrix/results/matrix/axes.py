"""Grouping columns into axes. The columns of one axis differ in the version of one subject."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from errmatrix.common.model import Environment
from errmatrix.common.subjects import LIBRARIES, title_of
from errmatrix.results.storage.record import library_order, version_key
from errmatrix.running.runtimes import column_title


@dataclass(frozen=True)
class Axis:
    """The columns of one subject on one device, in version order, each with its label."""

    label: str
    library: str
    device: str
    columns: list[int]
    labels: list[str]

    def label_of(self, column: int) -> str:
        return self.labels[self.columns.index(column)]


class _Key(NamedTuple):
    subject: str
    device: str
    platform: str
    beside: tuple[str, ...]


def find_axes(environments: Sequence[Environment], has_bundled_rows: bool) -> list[Axis]:
    """Group the environments into axes. A column can be on several: kornia over torch changes with either.

    An axis along which its subject never changes is kept only for columns that lie on no other.
    """
    groups: defaultdict[_Key, list[int]] = defaultdict(list)
    for column, environment in enumerate(environments):
        for subject in dict.fromkeys([environment.library, *environment.layers, *environment.others]):
            groups[_key(environment, subject)].append(column)
    changing = {key for key in groups if len({environments[each].version_of(key.subject) for each in groups[key]}) > 1}
    placed = {column for key in changing for column in groups[key]}

    def is_needed(key: _Key) -> bool:
        has_own_subject = all(environments[column].others for column in groups[key])
        if key.subject in LIBRARIES and has_own_subject and not has_bundled_rows:
            return False
        return not placed.issuperset(groups[key])

    keys = [key for key in groups if key in changing or is_needed(key)]
    keys.sort(key=lambda key: library_order(key.subject))
    several_platforms = len({environment.platform for environment in environments}) > 1
    return [_axis(key, groups[key], environments, several_platforms) for key in keys]


def _key(environment: Environment, subject: str) -> _Key:
    """Return the key of an environment's axis for `subject`. Other layers and the release beneath them are fixed."""
    held = [*environment.layers, environment.library] if environment.layers else []
    beside = tuple(
        f"{title_of(name)} {environment.version_of(name)}" for name in dict.fromkeys(held) if name != subject
    )
    return _Key(subject, column_title(environment), environment.platform or "", beside)


def _axis(key: _Key, columns: list[int], environments: Sequence[Environment], several_platforms: bool) -> Axis:
    columns = sorted(columns, key=lambda column: version_key(environments[column].version_of(key.subject)))
    members = [environments[column] for column in columns]
    uses = Counter(each.version_of(key.subject) for each in members if not each.named_by_user)
    labels = [
        each.name if each.named_by_user or uses[each.version_of(key.subject)] > 1 else each.version_of(key.subject)
        for each in members
    ]
    label = f"{title_of(key.subject)} on {key.device}"
    label += f", with {' and '.join(key.beside)}" if key.beside else ""
    label += f" ({key.platform})" if several_platforms and key.platform else ""
    return Axis(label, key.subject, key.device, columns, labels)
