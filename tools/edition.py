"""Freeze the bundled corpus as a new edition, which large baselines then name. Run it once before a release.

Until then a baseline spells out each repro that the newest edition lacks, and so is only larger.
"""

from errmatrix.catalogue.editions import add_edition
from errmatrix.catalogue.selection import CaseSelection
from errmatrix.common.model import TIERS

if __name__ == "__main__":
    print(add_edition(CaseSelection(tiers=TIERS).entries()))
