"""Public bug reports: what one says, and the ways in which people name it."""

import re
from typing import Literal

import msgspec

from errmatrix.common.subjects import BUNDLED

# A `message` is an error that is right to raise, and whose words misled or did not help.
ReportedSymptom = Literal["wrong-result", "crash", "accepted", "refused", "assertion", "message"]

_ADDRESS = re.compile(r"(?i)(?:https?://)?(?:www\.)?github\.com/([\w.-]+/[\w.-]+)/(?:issues|pull)/(\d+)(?:[/?#].*)?")
_SHORT = re.compile(r"([\w.-]+(?:/[\w.-]+)?) ?#(\d+)")
_REPOSITORIES = {
    name.lower(): subject.repository
    for subject in BUNDLED.values()
    for name in (subject.name, subject.repository, subject.repository.partition("/")[2])
}


class BugReport(msgspec.Struct, frozen=True, omit_defaults=True):
    """One public report that a case replays. docs/cases.md describes each field."""

    link: str
    symptom: ReportedSymptom | None = None
    says: str = ""
    release: str = ""
    device: str = "cpu"
    from_program: bool = False
    open_on: str = ""

    @property
    def name(self) -> str:
        """The short name, such as `pytorch#99595`, or the link if it is not to GitHub."""
        repository, number = thread_of(self.link) or ("", "")
        short = repository.partition("/")[2] if repository in _REPOSITORIES.values() else repository
        return f"{short}#{number}" if number else self.link

    @property
    def subject(self) -> str | None:
        """The bundled package whose tracker has the report."""
        repository, _ = thread_of(self.link) or ("", "")
        return next((each.name for each in BUNDLED.values() if each.repository == repository), None)


def thread_of(text: str) -> tuple[str, str] | None:
    """Return the repository and the number of a GitHub address or a short name, or None for any other text."""
    found = _ADDRESS.fullmatch(text.strip()) or _SHORT.fullmatch(text.strip())
    return (_REPOSITORIES.get(found[1].lower(), found[1]), found[2]) if found else None


def address_of(text: str) -> str | None:
    """Return the address that a link or a short name stands for, or None if it is neither."""
    if text.startswith(("https://", "http://")):
        return text
    repository, number = thread_of(text) or ("", "")
    return f"https://github.com/{repository}/issues/{number}" if "/" in repository else None


def names_a_report(text: str) -> bool:
    return bool(thread_of(text)) or text.strip().startswith(("https://", "http://"))


def is_same_report(one: str, other: str) -> bool:
    """Whether two links or short names mean one thread. GitHub numbers issues and pull requests together."""
    return str(thread_of(one) or one.strip()).lower() == str(thread_of(other) or other.strip()).lower()
