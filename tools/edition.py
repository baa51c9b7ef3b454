"""Freeze the bundled corpus, and what the record shows to be luck, for new baselines. Run it once before a release.

Until then a baseline spells out each repro that the newest edition lacks, and so is only larger.
"""

from errmatrix.catalogue.editions import add_edition
from errmatrix.catalogue.retired import retired_cases
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.model import TIERS
from errmatrix.results.storage.luck import add_luck
from errmatrix.results.storage.published import published_record

if __name__ == "__main__":
    print("corpus", add_edition(CaseSelection(tiers=TIERS).entries()))
    print("luck", add_luck(published_record(), ((old, each.by) for old, each in retired_cases().items() if each.by)))
