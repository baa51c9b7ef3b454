// One cell: its script, the raw message, the change, the fix, the other modes, its history and its grade.

const DIFF_TAGS = { same: "span", removed: "del", added: "ins" };
const TIMINGS = {
  setup: "Raised where the mistake was made, before the wrong call.",
  sync: "Raised by the synchronisation, not by the call.",
  later: "Raised by a later statement, not by the wrong call.",
};
const panel = byId("detail");

function copyButton(label, text) {
  const copy = async ({ target }) => {
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      // A page on disk or on plain HTTP may have no clipboard interface.
      const area = html("textarea", {}, text);
      target.after(area);
      area.select();
      document.execCommand("copy");
      area.remove();
      target.focus();
    }
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = label), 1500);
  };
  return html("button", { click: copy, "aria-live": "polite" }, label);
}

function code(text, id) {
  return html("pre", { id }, text.trimEnd());
}

// What a maintainer takes upstream. The command writes it, from the results that this page was made of.
function exportsOf(row) {
  const command = (flag) => `errmatrix show ${row.case.id} --repro ${row.repro}${data.isPublished ? "" : " --results RESULTS"} ${flag}`;
  return [["Bug report", "--markdown"], ["Regression test", "--pytest"]].map(([title, flag]) =>
    html("p", { class: "export" }, `${title}: `, html("code", {}, command(flag)), " ", copyButton(`Copy the ${title.toLowerCase()}'s command`, command(flag))));
}

function outcomeSection({ outcome, plainRuns }, column) {
  return [
    html("h3", {}, `Outcome in ${columns[column].title}`),
    outcome.kind === "unsupported" && html("p", {}, "Unsupported: the corrected script fails here too, with this."),
    code(outcome.raw ?? outcome.summary, "message"),
    TIMINGS[outcome.phase] && html("p", {}, TIMINGS[outcome.phase]),
    plainRuns && html("p", {}, `Run as a plain script: ${plainRuns}.`),
    outcome.extras.map(({ title, text, isOpen }) => html("details", { open: isOpen ? "" : undefined }, html("summary", {}, title), code(text))),
  ];
}

// A diff gives numbers of words. With none, the whole of one summary replaced the other.
function diffOf(runs, old, now) {
  const [before, after] = [old.split(" "), now.split(" ")];
  const whole = [{ part: "removed", words: before.length }, { part: "added", words: after.length }];
  return (runs.length ? runs : whole).map(({ part, words }) => {
    const removed = part !== "added" && before.splice(0, words);
    const taken = part === "removed" ? removed : after.splice(0, words);
    return [html(DIFF_TAGS[part], {}, taken.join(" ")), " "];
  });
}

function changeSection(row, before, column) {
  const [old, cell] = [cellAt(row, before), cellAt(row, column)];
  if (!old) return [];
  const change = changeBetween(row, before, column);
  const title = html("h3", {}, `Since ${columns[before].title}`);
  if (!change) return [title, muted("No change.")];
  const lost = change.lost.length > 0 && html("p", {}, `Lost: ${change.lost.join(", ")}.`);
  const showsDistinct = old.distinct && cell.distinct && (change.inGrading || lost || old.outcome.summary === cell.outcome.summary);
  return [
    title,
    html("p", {}, html("strong", { class: change.isRegression ? "bad" : "" }, `${change.mark} ${change.kind}`), `: ${kinds[change.kind]}.`,
      change.exceptMisses && ` "except ${change.exceptMisses}" no longer catches it.`),
    !change.inGrading && html("pre", { id: "diff" }, diffOf(change.diff, old.outcome.summary, cell.outcome.summary)),
    showsDistinct && html("div", { id: "distinct-change" }, html("p", {}, "With distinct numbers:"), code(cell.texts.grading),
      html("pre", {}, html("del", {}, old.distinct), "\n", html("ins", {}, cell.distinct))),
    lost,
    muted(`Packages that differ: ${columns[column].differencesFrom[before]}.`),
  ];
}

// A cell's symbol and summary.
function outcomeLine(cell, text = cell.outcome.summary) {
  return html("span", { class: "outcome" }, swatch(cell), html("span", {}, shortened(text)));
}

function otherCells(id, row, entries) {
  return html("table", { id }, html("tbody", {}, entries.map(({ title, column, isCurrent, remark }) =>
    html("tr", { "aria-current": isCurrent ? "true" : undefined }, html("th", { scope: "row" }, cellLink(row, column, title)),
      html("td", {}, outcomeLine(cellAt(row, column)), remark && html("span", { class: "bad" }, prose(`${capitalised(remark)}.`)))))));
}

function twinSection(row, column) {
  const { twin, isPlain, isEager } = columns[column];
  const name = isEager ? "CPU" : "eager";
  if (isPlain) return [];
  if (!cellAt(row, twin)) return muted(`These results have no ${name} twin of this cell.`);
  return [
    html("h3", {}, isEager ? "To find the cause, run it on the CPU" : "In eager"),
    code(cellAt(row, twin).outcome.summary),
    differenceAt(row, column) && html("p", { class: "bad" }, prose(`Here ${differenceAt(row, column)}.`)),
    cellLink(row, twin, `Open the ${name} twin`),
  ];
}

function differenceAt(row, column) {
  return modeKinds[row.differences.find((each) => each.column === column)?.kind];
}

function modesSection(row, column) {
  const others = [...columns.keys()].filter((other) => columns[other].twin === column && cellAt(row, other));
  const entries = others.map((other) => ({ title: axes[columns[other].axis].device, column: other, remark: differenceAt(row, other) }));
  return others.length > 0 && [html("h3", {}, "On other devices and in other modes"), otherCells("other-modes", row, entries)];
}

function historySection(row, column) {
  const axis = axes[columns[column].axis];
  const measured = [...axis.columns.keys()].filter((at) => cellAt(row, axis.columns[at]));
  const periods = runsOf(measured, (before, after) => after > before + 1 || changeBetween(row, axis.columns[before], axis.columns[after]));
  const entries = periods.reverse().map((places) =>
    ({ title: spanText(axis, places), column: axis.columns[places.at(-1)], isCurrent: places.includes(axis.columns.indexOf(column)) }));
  return measured.length > 1 && [html("h3", {}, `Releases of ${axis.label}`), otherCells("history", row, entries)];
}

// The checks quote the numbers of the script that was graded, so that script stands right above them.
function gradeSection(cell) {
  const { score, checks, approximate } = cell.grade;
  if (score === null) return [];
  const lines = checks.map(({ name, weight, credit, evidence }) => {
    const [mark, tone] = credit === null ? ["–", "muted"] : credit === 1 ? ["✓", "good"] : credit ? ["½", ""] : ["✗", "bad"];
    const points = credit === null ? "not judged" : `${credit * weight} of ${weight}`;
    return html("tr", {}, html("th", { scope: "row", class: tone }, `${mark} ${name}`), html("td", {}, points), html("td", {}, evidence));
  });
  return html("section", { id: "grade" },
    html("h3", {}, `Grade: ${score} of 100${approximate ? " (approximate)" : ""}`),
    cell.gradesDistinct && [
      html("p", {}, "Graded on the same mistake with distinct numbers, so that a message's numbers can be told apart:"),
      code(cell.texts.grading, "graded-script"), code(cell.distinct, "graded-message")],
    lines.length ? html("table", { id: "checks" }, html("tbody", {}, lines)) : html("p", {}, `No exception to grade: ${outcomes[cell.outcome.kind].meaning}.`));
}

function caseSection(row, column) {
  const { operation, cause, links, note, legitimate, tier } = row.case;
  const finding = findings.find((each) => each.evidence.some((evidence) => rows[evidence.row] === row));
  return [
    html("p", {}, cause),
    row.summary && html("p", {}, row.summary),
    muted(joined([operation && operationLink(operation), `${tier} tier`, `repro ${row.repro}`, ...links.map((address) => outsideLink(address)),
      byId("matrix").hidden && link(withCell({ view: "matrix" }, row, column), "show in the matrix")].filter(Boolean))),
    finding && html("p", {}, "Root cause: ", link({ view: "findings", finding: finding.title }, finding.title)),
    note && html("p", { class: "notice" }, note),
    cellAt(row, column).outcome.kind === "legitimate" && html("p", {}, legitimate),
  ];
}

function showDetail(row, column, before) {
  const cell = cellAt(row, column);
  const { script, fix } = cell.texts;
  const needsFix = fix.length > 0 && !(row.case.isValid && cell.outcome.kind === "legitimate");
  const close = html("button", { autofocus: "", click: () => panel.close() }, "Close");
  setChildren(panel, html("div", {},
    html("div", { class: "top" }, html("h2", { id: "detail-title" }, breakable(row.case.id)), copyButton("Copy link", location.href), close),
    caseSection(row, column),
    html("h3", {}, "Script", copyButton("Copy script", script)), code(script, "script"),
    outcomeSection(cell, column), twinSection(row, column), changeSection(row, before, column),
    needsFix && [html("h3", {}, row.case.isValid ? "A variant that works" : "Fix"), row.case.fix && html("p", {}, row.case.fix),
      html("pre", { id: "fix" }, fix.map((line) => [html(line.startsWith("+") ? "ins" : "del", {}, line), "\n"]))],
    modesSection(row, column), historySection(row, column), gradeSection(cell), html("h3", {}, "Take it upstream"), exportsOf(row)));
  if (!panel.open) panel.showModal();
  close.focus();
  panel.scrollTop = 0;
}

// The backdrop closes the panel when a click both starts and ends on it. The second half of the double click that
// opened the panel does nothing, wherever it lands.
function watchPanel() {
  const isOnBackdrop = (event) => event.target === panel && event.clientX < panel.getBoundingClientRect().left;
  let [beganOnBackdrop, beganInPanel] = [false, false];
  const isStray = (event) => event.detail > 1 && !beganInPanel;
  addEventListener("mousedown", (event) => {
    if (event.detail <= 1) beganInPanel = panel.open;
    beganOnBackdrop = isOnBackdrop(event);
    if (panel.open && isStray(event)) event.preventDefault();
  }, { capture: true });
  panel.addEventListener("click", (event) => {
    if (isStray(event)) {
      event.preventDefault();
      event.stopPropagation();
    } else if (beganOnBackdrop && isOnBackdrop(event)) panel.close();
  }, { capture: true });
}
