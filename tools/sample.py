"""Print the cards of 100 published cases, drawn at random, for someone who did not write them to judge.

python tools/sample.py SEED
"""

import random
import sys

from errmatrix.results.matrix.matrix import published_matrix
from errmatrix.triage.cards.card import make_card
from errmatrix.triage.cards.formats import as_text

SIZE = 100

if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    matrix = published_matrix()
    public = sorted(case.id for case in matrix.cases.values() if case.tier != "private")
    for number, case in enumerate(random.Random(sys.argv[1]).sample(public, SIZE), 1):
        print(f"## {number}", as_text(make_card(matrix, None, case, None, None)), sep="\n")
