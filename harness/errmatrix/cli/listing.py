"""`list`."""

from errmatrix.cli import options, output
from errmatrix.common.config import load_config
from errmatrix.common.text import counted


def list_cases(
    keywords: options.Keywords = None,
    tiers: options.Tiers = None,
    kinds: options.Kinds = None,
    cases: options.Cases = None,
    corpus: options.Corpus = None,
    builtin: options.Builtin = None,
    as_json: options.Json = False,
) -> None:
    """List the cases, and how many repros each has."""
    from errmatrix import api

    chosen = options.chosen_cases(load_config(), keywords, cases, corpus, builtin, tiers)
    entries = api.list_cases(kind=kinds or (), **chosen)
    if as_json:
        output.write_json(
            [{**entry.info.to_json(), "repros": [each.to_json() for each in entry.repros]} for entry in entries]
        )
        return
    rows = [[entry.info.id, str(len(entry.repros)), entry.info.headline] for entry in entries]
    output.write_table(["Case", "Repros", "Cause"], rows, numeric=[1])
    output.write(f"\n{counted(len(entries), 'case')}, {counted(sum(len(entry.repros) for entry in entries), 'repro')}")
