// The checks that are most worth mending, as `errmatrix worklist` ranks them.

const LISTED_OPERATIONS = 10;

function checkCard(check) {
  const row = rows.find((each) => each.case.id === check.cases[0] && each.repro === check.repro);
  const names = check.operations.map((name) => (operations.some((each) => each.name === name) ? operationLink(name) : name));
  const place = check.location ? [check.url ? outsideLink(check.url, check.location) : check.location, ` in ${check.function}`] : "not known";
  const better = check.suggestion_from;
  const more = names.length - LISTED_OPERATIONS;
  return html("li", { class: "card finding" },
    html("h3", {}, `${worklist.indexOf(check) + 1}. ${check.type}: ${shortened(check.message, 200)}`),
    code(check.source),
    html("dl", {},
      fact("Action", check.advice),
      fact("Raised in", place),
      fact("Grade", `${Math.round(check.score)} of 100`, check.evidence.length > 0 && `: ${check.evidence.join("; ")}`),
      better && fact("Compare", `${better.operation} says in ${better.where}: `, html("code", {}, check.suggestion)),
      check.reports.length > 0 && fact("Reports", joined(check.reports.map((link) => outsideLink(link, link)))),
      fact("Reached by", joined(names.slice(0, LISTED_OPERATIONS)), more > 0 && ` and ${more} more`),
      fact("Case", cellLink(row, homeColumn(row), html("code", {}, breakable(row.case.id))))));
}

function showWorklist(node, view) {
  const shown = worklist.filter((check) => !view.owner || check.library === view.owner);
  const list = html("ol", { id: "worklist", class: "plain" });
  setChildren(node, heading("Worklist"),
    muted("The checks to reword or to add in the newest releases: first those that people reported, then by how much their operations are used."),
    html("div", { class: "filters" }, chooser("Library", "owner", [ALL, ...asChoices(worklist.map((check) => check.library))])),
    html("p", { id: "listed", role: "status" }, `${counted(shown.length, "check")}`),
    list, paged(list, shown, checkCard, 15));
}
