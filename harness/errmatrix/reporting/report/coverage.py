"""How many of the public callables have a repro: as data for the page, and as coverage.md."""

import msgspec

from errmatrix.common.text import markdown_table, markdown_text

METHOD = (
    "A callable counts if it is public and documented, and the name of one of its parameters says that it takes an "
    "index, a dimension, a size, a stride, an offset, a box or a buffer. It is covered if the default tiers have a "
    "repro for it."
)
SOURCES = "`tools/harvest.py` lists the callables, and `reports/uncovered.toml` has the reasons."


class Namespace(msgspec.Struct, frozen=True):
    """A namespace's numbers of callables: those that are `public`, `counted` by METHOD, and `covered` by a repro."""

    name: str
    public: int
    counted: int
    covered: int


class Gap(msgspec.Struct, frozen=True):
    name: str
    reason: str


class Coverage(msgspec.Struct, frozen=True):
    namespaces: list[Namespace]
    gaps: list[Gap]

    @property
    def total(self) -> Namespace:
        return Namespace(
            "All",
            public=sum(each.public for each in self.namespaces),
            counted=sum(each.counted for each in self.namespaces),
            covered=sum(each.covered for each in self.namespaces),
        )

    @property
    def headline(self) -> str:
        covered, counted = self.total.covered, self.total.counted
        return f"{covered} of {counted} callables are covered, which is {covered / (counted or 1):.1%}."

    def as_markdown(self) -> str:
        counts = [list(map(str, msgspec.structs.astuple(each))) for each in (*self.namespaces, self.total)]
        gaps = [[markdown_text(gap.name), markdown_text(gap.reason)] for gap in self.gaps]
        parts = [
            "# Coverage",
            f"{self.headline} {METHOD} {SOURCES}",
            markdown_table(["Namespace", "Public", "Count", "Covered"], counts),
            "## Not covered",
            markdown_table(["Callable", "Why"], gaps),
        ]
        return "\n\n".join(parts) + "\n"
