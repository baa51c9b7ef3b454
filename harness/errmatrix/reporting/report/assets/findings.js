// What the newest releases mishandle, by root cause, worst first.

const LISTED_CASES = 6;
const HARM_CHOICES = [ALL, ["counted", "all but those left to the caller"], ...Object.entries(harms)];
const UPSTREAM = { reported: "reported", unreported: "no report found", unsearched: "not searched" };

function findingsOf({ release, harm: wanted, upstream, finding: title }) {
  const fits = ({ column, harm }) => (!release || columns[column].name === release) && (!wanted || wanted === harm || (wanted === "counted" && harm !== "excused"));
  return findings.filter((finding) => finding.harms.some(fits) && (!upstream || upstream === finding.upstream) && (!title || title === finding.title));
}

function harmBadges(finding) {
  return distinct(finding.harms.map((each) => each.harm)).map((harm) => html("span", { class: `badge ${harm}` }, harms[harm]));
}

function findingCard(finding) {
  const { title, observed, lastSound, evidence, plainRuns, note, reports, related } = finding;
  const [best] = evidence;
  const sound = cellAt(rows[best.row], lastSound);
  const links = (addresses) => joined(addresses.map((address) => outsideLink(address)));
  const row = rows[best.row];
  const hasGap = row.unmeasured.some((column) => column > lastSound && column < best.column);
  const cases = [...grouped(evidence, (each) => rows[each.row].case).values()].map(([first]) => first);
  const repros = distinct(evidence.map((each) => each.row)).length;
  return html("li", { class: "card finding" },
    html("h3", {}, `${findings.indexOf(finding) + 1}. `, link({ view: "findings", finding: title }, title), harmBadges(finding)),
    code(cellAt(row, best.column).texts.script),
    html("dl", {},
      fact(cellLink(row, best.column, columns[best.column].title), outcomeLine(cellAt(row, best.column), observed)),
      sound ? fact(cellLink(row, lastSound, `Last handled by ${columns[lastSound].title}`), outcomeLine(sound), hasGap && muted("Not every later release ran it."))
        : fact("Last handled", "by no release that ran this script"),
      fact("As a plain script", plainRuns ?? "not yet run"),
      fact("Upstream", reports.length ? links(reports) : UPSTREAM[finding.upstream], related.length > 0 && ["; related: ", links(related)]),
      fact(link({ view: "matrix", finding: title }, counted(repros, "repro")),
        joined(cases.slice(0, LISTED_CASES).map((each) => cellLink(rows[each.row], each.column, html("code", {}, breakable(rows[each.row].case.id))))),
        cases.length > LISTED_CASES && ` and ${counted(cases.length - LISTED_CASES, "more case")}`),
      note && fact("Note", note),
      fact("Take it upstream", exportsOf(row))));
}

function showFindings(node, view) {
  const shown = findingsOf(view);
  const releases = distinct([...axes.filter((axis) => !axis.isBesideEager).map(newestOf), ...findings.flatMap((finding) => finding.harms.map((each) => each.column))]);
  const isOlder = Boolean(view.release) && !releases.includes(columnNamed(view.release));
  const list = html("ol", { id: "findings", class: "plain" });
  setChildren(node, heading("Findings"),
    muted("What the newest releases get wrong, crash on or accept, one entry for each root cause, worst first. Those that the documentation leaves to the caller come last, and enter no headline."),
    html("div", { class: "filters" }, chooser("Release", "release", [ALL, ...releaseChoices(releases)]),
      chooser("At worst", "harm", HARM_CHOICES), chooser("Upstream", "upstream", [ALL, ...Object.entries(UPSTREAM)])),
    isOlder ? html("p", { id: "listed", role: "status" }, "Root causes are worked out for the newest releases only. ",
      link({ view: "matrix", release: view.release, outcome: "crashed" }, "See what this release crashes on"), ", or ", link({ view: "matrix", release: view.release, outcome: "accepted" }, "accepts"), ".")
      : html("p", { id: "listed", role: "status" }, counted(shown.length, "root cause"), view.finding && [". ", link({ view: "findings" }, "Show all")]),
    list, paged(list, shown, findingCard, 15));
}
