// The matrix's view: the filters, what they leave, and what the reader should know about it.

// Of these repros, how many each column of a group has yet to measure although another has them.
// Private operators are measured in few releases on purpose.
function gapsIn(group, among = rows) {
  const gaps = new Map();
  for (const row of among) {
    if (!row.unmeasured.length || !publicTiers.includes(row.case.tier) || !group.columns.some((column) => cellAt(row, column))) continue;
    for (const column of row.unmeasured) gaps.set(column, (gaps.get(column) ?? 0) + 1);
  }
  return new Map([...gaps].filter(([column]) => group.columns.includes(column)));
}

function partialWarning(group, among) {
  const gaps = gapsIn(group, among);
  if (!gaps.size) return false;
  const repros = counted(Math.max(...gaps.values()), "repro");
  const full = columns[group.columns.findLast((column) => !gaps.has(column))];
  const lacking = gaps.size === 1 ? `${columns[[...gaps.keys()][0]].title} lacks` : `${gaps.size} of ${group.columns.length} columns lack up to`;
  return html("p", { class: "warning partial" }, html("strong", {}, "Partial recording: "),
    `${lacking} ${repros} that ${full?.title ?? "another"} has, so their counts and scores do not compare.`);
}

function countText({ rows: shown, changed, release }) {
  const cases = distinct(shown.map((row) => row.case)).length;
  return `${counted(shown.length, "repro")} of ${counted(cases, "case")}${release < 0 ? "" : ` in ${columns[release].title}`}; ${changed} changed`;
}

function isBackwards(view) {
  const [old, now] = [columnNamed(view.old), columnNamed(view.new)];
  return axes.some(({ columns: own }) => own.includes(now) && own.indexOf(old) > own.indexOf(now));
}

function showMatrix(view) {
  const selection = select(view);
  showFilters(view, selection.library);
  setChildren(byId("remarks"),
    view.finding && html("p", {}, "Only the repros of ", link({ view: "findings", finding: view.finding }, view.finding), ". ", link({ ...view, finding: "" }, "Show the others too")),
    Boolean(view.old) !== Boolean(view.new) && muted("Choose the other release to compare."),
    isBackwards(view) && html("p", { class: "warning", id: "backwards" }, "The newer release comes first here, so each mended error shows as a regression. ",
      link({ ...view, old: view.new, new: view.old }, "Swap them"), "."),
    selection.found?.hits.size === 0 && uncovered(view.q),
    selection.found && saidBy(selection.found, selection.rows),
    selection.found?.hits.size > selection.rows.length
      && html("p", {}, link({ view: "matrix", q: view.q, library: "all" }, `Without the filters, this search finds ${counted(selection.found.hits.size, "repro")}`), "."),
    selection.groups.map((group) => partialWarning(group, candidatesOf(view, selection.found))));
  byId("count").textContent = countText(selection);
  showGrid(selection);
}

// A link to a cell need not say which filters show it. This view does show it.
function viewShowing(view, row, column) {
  const { library } = axes[columns[column].axis];
  const shows = (each) => {
    const selection = select(each);
    return selection.rows.includes(row) && selection.groups.some((group) => group.columns.includes(column));
  };
  return [view, { ...view, library }].find(shows) ?? readView(linkTo(withCell({ view: "matrix", library }, row, column)));
}
