// How many of the public callables have a repro, and why the others do not.

function showCoverage(node) {
  if (!coverage) return setChildren(node, heading("Coverage"), html("p", {}, "Not measured for these results. The published page has the coverage of the bundled cases."));
  const { headline, method, namespaces, total, gaps } = coverage;
  const nameOf = ({ name }) => html("code", {}, breakable(name));
  const share = ({ covered, counted: of }) => of > 0 && html("meter", { value: covered, max: of, "aria-label": `${covered} of ${of}` });
  setChildren(node, heading("Coverage"), html("p", {}, html("strong", {}, headline)), muted(method),
    table([
      { title: "Namespace", draw: (each) => (each === total ? html("strong", {}, each.name) : link({ view: "operations", name: `${each.name}.` }, nameOf(each))) },
      { title: "Public", isNumber: true, draw: (each) => each.public },
      { title: "With a repro", isNumber: true, draw: (each) => each.reached },
      { title: "Indexed", isNumber: true, draw: (each) => each.counted },
      { title: "Covered", isNumber: true, draw: (each) => [share(each), " ", each.covered] },
    ], [...namespaces, total]),
    gaps.length > 0 && [html("h2", {}, "Indexed, and not covered"), table([{ title: "Callable", draw: nameOf }, { title: "Why", draw: (gap) => gap.reason }], gaps, "stacking")]);
}

// For a name that has no repro.
function uncovered(query) {
  const gap = coverage?.gaps.find(({ name }) => plainName(name).includes(typedName(query.trim())));
  return coverage && /^[\w.()]+$/.test(query.trim()) && html("p", { id: "uncovered" }, gap ? [html("code", {}, gap.name), ` has no repro: ${gap.reason} `] : "",
    link({ view: "coverage" }, "Coverage"), " says which callables have repros, and why the others have none.");
}
