// Public reports, each replayed on every release.

// By its short name, or by its address with or without a comment's anchor.
function reportNamed(text) {
  const typed = text.trim().toLowerCase().replace(/(?<=\/\d+)[/?#].*/, "");
  return reports.entries.find((each) => [each.name, each.link].some((name) => name.toLowerCase() === typed));
}

function reportsOf({ status, symptom, owner, name }) {
  const mentions = (each) => plainName(`${each.name} ${rows[each.row].case.id} ${rows[each.row].case.operation}`).includes(typedName(name.trim()));
  const named = reportNamed(name) ? [reportNamed(name)] : reports.entries.filter(mentions);
  return named.filter((each) => (!status || each.lists.includes(status)) && ["", each.symptom].includes(symptom) && ["", each.library].includes(owner));
}

function historyFacts({ row, text, outcomes: observations }) {
  return [fact("History", text), observations.map(({ column, release, observed }) => fact(cellLink(rows[row], column, release), outcomeLine(cellAt(rows[row], column), observed)))];
}

function siblingLink({ row, outcomes: observations }) {
  return cellLink(rows[row], observations.at(-1).column, html("code", {}, breakable(rows[row].case.id)));
}

function reportCard({ name, link: address, facts, lists, row, script, history: own, siblings }) {
  const { operation, cause, note } = rows[row].case;
  const sound = siblings.filter((each) => !each.fails);
  return html("li", { class: "card finding" },
    html("h3", {}, link({ view: "reports", name }, `${name}: `, breakable(operation)), lists.map((list) => html("span", { class: `badge ${list}` }, reports.lists[list].title))),
    html("div", {}, html("p", {}, cause), code(script)),
    html("dl", {},
      fact("Report", outsideLink(address), `: ${facts}`),
      own && historyFacts(own),
      siblings.filter((each) => each.fails).map((each) => fact("Still in", siblingLink(each), `: ${shortened(each.outcomes.at(-1).observed)}`)),
      sound.length > 0 && fact("Also tried", joined(sound.map(siblingLink))),
      note && fact("Note", note)));
}

// Each number is the length of the list that it opens.
function reportFigures() {
  const lengthOf = (status) => reports.entries.filter((each) => each.lists.includes(status)).length;
  return html("div", { class: "figures" }, html("div", {}, Object.entries(reports.lists).map(([status, { title }]) => figure(lengthOf(status), title, { view: "reports", status }))));
}

function reportList(view) {
  const [shown, list] = [reportsOf(view), html("ol", { id: "reports", class: "plain" })];
  const meaning = view.status && `. ${reports.lists[view.status].meaning}`;
  return [html("p", { id: "listed", role: "status" }, counted(shown.length, "report"), meaning), list, paged(list, shown, reportCard, 15)];
}

function showReports(node, view) {
  if (!reports.entries.length) return setChildren(node, heading("Reports"), html("p", {}, "No case of these results replays a public report."));
  if (isTypingName(view)) return setChildren(byId("report-list"), reportList(view));
  setChildren(node, heading("Reports"), muted(reports.headline, " The reading of each thread is model-labelled."), reportFigures(),
    html("div", { class: "filters" }, nameField("Report or operation", view, "pytorch#99595"),
      chooser("Library", "owner", [ALL, ...asChoices(reports.entries.map((each) => each.library))]),
      chooser("In the newest release", "status", [ALL, ...Object.entries(reports.lists).map(([status, { title }]) => [status, title])]),
      chooser("Reported", "symptom", [ALL, ...Object.entries(reports.symptoms)])),
    html("div", { id: "report-list" }, reportList(view)));
}
