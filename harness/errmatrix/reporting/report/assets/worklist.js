// The checks that are most worth mending, as `errmatrix worklist` ranks them.

const LISTED_OPERATIONS = 8;

function checkCard(check) {
  const row = rows.find((each) => each.case.id === check.cases[0] && each.repro === check.repro);
  const names = check.operations.map((name) => (operations.some((each) => each.name === name) ? operationLink(name) : name));
  const place = check.location ? [check.url ? outsideLink(check.url, check.location) : check.location, ` in ${check.function}`] : "not known";
  return html("li", { class: "card finding" },
    html("h3", {}, `${worklist.indexOf(check) + 1}. ${check.type}: ${shortened(check.message, 200)}`),
    code(check.source),
    html("dl", {},
      fact("Where", place),
      fact("Grade", `${Math.round(check.score)} of 100`, check.evidence.length > 0 && `: ${check.evidence.join("; ")}`),
      fact("Suggestion", html("code", {}, `${check.suggested_type}: ${check.suggestion}`)),
      fact("Reached by", joined(names.slice(0, LISTED_OPERATIONS)),
        names.length > LISTED_OPERATIONS && html("details", {}, html("summary", {}, `${names.length - LISTED_OPERATIONS} more`), joined(names.slice(LISTED_OPERATIONS)))),
      fact("Case", cellLink(row, newestFirst.find((column) => cellAt(row, column)), html("code", {}, breakable(row.case.id))))));
}

function showWorklist(node, view) {
  const shown = worklist.filter((check) => !view.owner || check.library === view.owner);
  const list = html("ol", { id: "worklist", class: "plain" });
  setChildren(node, heading("Worklist"),
    muted("One entry for each check in the newest releases, by what its message lacks and by how much its operations are used."),
    html("div", { class: "filters" }, chooser("Library", "owner", [ALL, ...asChoices(worklist.map((check) => check.library))])),
    html("p", { id: "listed", role: "status" }, `The first ${counted(shown.length, "check")}`),
    list, paged(list, shown, checkCard, 15));
}
