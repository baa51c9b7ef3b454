// A link may be older than the page, or mistyped. What it names in vain is said, and the rest of it is followed.

const valuesOf = (choices) => choices.map(([value]) => value);
const KNOWN = {
  view: VIEWS,
  ...Object.fromEntries(Object.entries(CHOICES).map(([name, choices]) => [name, valuesOf(choices)])),
  finding: findings.map((finding) => finding.title),
  harm: valuesOf(HARM_CHOICES),
  upstream: Object.keys(UPSTREAM),
  sort: Object.keys(ORDERS),
  kind: Object.keys(modeKinds),
  owner: [...worklist, ...reports.entries].map((each) => each.library),
  status: Object.keys(reports.lists),
  symptom: Object.keys(reports.symptoms),
};
const NOUNS = { owner: "library", mistake: "kind", old: "release", new: "release", excused: "choice", sort: "order", kind: "kind of difference" };

function withKnownFilters(view, problems) {
  const known = { ...view };
  for (const [key, values] of Object.entries(KNOWN)) {
    if (!view[key] || values.includes(view[key])) continue;
    problems.push(`This page has no ${NOUNS[key] ?? key} “${view[key]}”, so that part of the link is left out.`);
    known[key] = "";
  }
  return readView(linkTo(known));
}

// A link that names a case, or a repro, but no release opens the newest that ran it.
function withKnownCell(view, problems) {
  if (!CELL_KEYS.some((key) => view[key])) return { view };
  const ofCase = rows.filter(({ case: { id, formerly } }) => id === view.case || formerly.includes(view.case));
  const row = view.repro ? [...ofCase, ...rows].find((each) => each.repro === view.repro) : ofCase[0];
  if (!row) {
    if (ofCase.length) {
      problems.push(`This page has no repro “${view.repro}” of ${view.case}. It may have been rewritten, so this is the first of ${ofCase[0].case.id}.`);
      return withKnownCell(readView(linkTo({ q: ofCase[0].case.id, case: ofCase[0].case.id, in: view.in })), problems);
    }
    problems.push(`This page has no ${view.case ? `case “${view.case}”` : `repro “${view.repro}”`}.`);
    return { view: withoutCell(view) };
  }
  const named = columnNamed(view.in);
  const measured = newestFirst.filter((column) => cellAt(row, column));
  const column = cellAt(row, named) ? named : (measured.find((each) => axes[columns[each].axis].library === row.library) ?? measured[0]);
  if (view.in && column !== named) problems.push(`This page has no outcome of that repro in “${view.in}”, and shows ${columns[column].title} instead.`);
  return { view: withCell(view, row, column), row, column };
}

function resolve(given) {
  const problems = [];
  return { ...withKnownCell(withKnownFilters(given, problems), problems), problems };
}
