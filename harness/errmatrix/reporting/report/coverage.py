"""How many of the public callables have a repro: as data for the page, and as coverage.md."""

import msgspec

from errmatrix.common.text import markdown_table, markdown_text

METHOD = (
    "The public callables are the documented ones of the namespaces below. `With a repro` counts those that a mistake "
    "or an unusual input of the default tiers calls. `Indexed` are those with a parameter whose name says that it "
    "takes an index, a dimension, a size, a stride, an offset, a box or a buffer, and `Covered` those of them "
    "with a repro."
)
SOURCES = "`tools/harvest.py` lists the callables, and `reports/uncovered.toml` has the reasons."


class Namespace(msgspec.Struct, frozen=True):
    """A namespace's numbers of callables: METHOD explains them. `counted` are the indexed ones."""

    name: str
    public: int
    reached: int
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
            reached=sum(each.reached for each in self.namespaces),
            counted=sum(each.counted for each in self.namespaces),
            covered=sum(each.covered for each in self.namespaces),
        )

    @property
    def headline(self) -> str:
        total = self.total
        return (
            f"{total.reached:,} of {total.public:,} public callables have a repro, which is "
            f"{total.reached / (total.public or 1):.0%}. Of the {total.counted} indexed ones, {total.covered} do."
        )

    def as_markdown(self) -> str:
        counts = [list(map(str, msgspec.structs.astuple(each))) for each in (*self.namespaces, self.total)]
        gaps = [[markdown_text(gap.name), markdown_text(gap.reason)] for gap in self.gaps]
        parts = [
            "# Coverage",
            f"{self.headline} {METHOD} {SOURCES}",
            markdown_table(["Namespace", "Public", "With a repro", "Indexed", "Covered"], counts),
            "## Indexed, and not covered",
            markdown_table(["Callable", "Why"], gaps),
        ]
        return "\n\n".join(parts) + "\n"
