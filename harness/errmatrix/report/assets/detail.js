// One cell: its script, the fix, the raw message, the change and the grade.

const MAX_DIFF_WORDS = 400;

function wordDiff(oldText, newText) {
  const [old, now] = [oldText, newText].map((text) => text.split(/\s+/).slice(0, MAX_DIFF_WORDS));
  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(now.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      common[i][j] = old[i] === now[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const runs = [];
  const add = (tag, word) => (runs.at(-1)?.tag === tag ? runs.at(-1).words.push(word) : runs.push({ tag, words: [word] }));
  for (let i = 0, j = 0; i < old.length || j < now.length; ) {
    if (old[i] === now[j]) add("span", old[(j++, i++)]);
    else if (j === now.length || (i < old.length && common[i + 1][j] >= common[i][j + 1])) add("del", old[i++]);
    else add("ins", now[j++]);
  }
  return runs.map(({ tag, words }) => [html(tag, {}, words.join(" ")), " "]);
}

// Words that an exception and a crash happen to share mean nothing.
function outcomeDiff(old, now) {
  if (old.kind === now.kind) return wordDiff(describe(old), describe(now));
  return [html("del", {}, describe(old)), "\n", html("ins", {}, describe(now))];
}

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

function outcomeSection(cell, column) {
  const timing = { sync: "Raised by the synchronisation, not by the call.", later: "Raised by a later statement, not by the wrong call." };
  const extras = [["Assertion", cell.assertion], ["Caused by", cell.cause], ["Warnings", cell.warnings], ["Standard error", cell.stderr]];
  return [
    html("h3", {}, `Outcome in ${columns[column].title}`),
    cell.kind === "unsupported" && html("p", {}, "Unsupported: the corrected script fails here too, with this."),
    html("pre", { id: "message" }, cell.message === null ? describe(cell) : [cell.type, cell.message].filter(Boolean).join(": ")),
    timing[cell.phase] && html("p", {}, timing[cell.phase]),
    cell.confirmed && html("p", {}, `Confirmed in ${cell.confirmed[0]} of ${cell.confirmed[1]} fresh interpreters.`),
    extras.map(([title, text]) => text && html("details", { open: title === "Assertion" ? "" : undefined }, html("summary", {}, title), html("pre", {}, text))),
  ];
}

function changeSection(row, before, column) {
  const old = cellAt(row, before);
  if (!old) return [];
  const change = changeBetween(row, before, column);
  const title = html("h3", {}, `Since ${columns[before].title}`);
  if (!change) return [title, html("p", { class: "muted" }, "No change.")];
  const [was, now] = [before, column].map((each) => ({ ...columns[each].packages, python: columns[each].python }));
  const differing = Object.keys(now).filter((name) => was[name] !== now[name]).map((name) => `${name} ${was[name] ?? "none"} → ${now[name] ?? "none"}`);
  return [
    title,
    html("p", {}, html("strong", { class: isRegression(change) ? "bad" : "" }, `${markOf(change)} ${change.kind}`), `: ${kinds[change.kind]}.`,
      change.lost.length > 0 && ` Lost: ${change.lost.join(", ")}.`, change.exceptMisses && ` "except ${change.exceptMisses}" no longer catches it.`),
    html("pre", { id: "diff" }, outcomeDiff(old, cellAt(row, column))),
    html("p", { class: "muted" }, `Packages that differ: ${differing.join(", ") || "none"}.`),
  ];
}

function twinSection(row, column) {
  const { twin, device } = columns[column];
  if (device === "cpu") return [];
  if (twin === null || !cellAt(row, twin)) return html("p", { class: "muted" }, "These results have no CPU twin of this cell.");
  return [
    html("h3", {}, "To find the cause, run it on the CPU"),
    html("pre", {}, describe(cellAt(row, twin))),
    html("a", { href: linkTo({ ...readView(), ...cellKeys(row, twin) }) }, "Open the CPU twin"),
  ];
}

function gradeSection(row, cell) {
  if (cell.score === null) return [];
  const lines = cell.checks.map((place, at) => {
    const [[name, weight], [credit, evidence]] = [packed.checks[at], pool[place]];
    const [mark, tone] = credit === null ? ["–", "muted"] : credit === 1 ? ["✓", "good"] : credit ? ["½", ""] : ["✗", "bad"];
    const points = credit === null ? "not judged" : `${credit * weight} of ${weight}`;
    return html("tr", {}, html("th", { scope: "row", class: tone }, `${mark} ${name}`), html("td", {}, points), html("td", {}, pool[evidence]));
  });
  return [
    html("h3", {}, `Grade: ${cell.score} of 100${cell.approximate ? " (approximate)" : ""}`),
    lines.length ? html("table", {}, html("tbody", {}, lines)) : html("p", {}, "Unchecked input scores 0."),
    cell.graded && html("details", {}, html("summary", {}, "Graded on the same example with distinct numbers"),
      html("pre", {}, textOf(row.grading)), html("pre", {}, cell.graded)),
  ];
}

function showDetail(row, column, before) {
  const dialog = byId("detail");
  const cell = cellAt(row, column);
  const source = textOf(columns[column].device !== "cpu" && row.gpuSource ? row.gpuSource : row.source);
  const fix = row.fix.map((place) => [html(pool[place].startsWith("+") ? "ins" : "del", {}, pool[place]), "\n"]);
  const { id, operation, cause, link, note, legitimate } = row.case;
  dialog.replaceChildren(html("div", {},
    html("div", { class: "top" }, html("h2", { id: "detail-title" }, id), copyButton("Copy link", location.href),
      html("button", { autofocus: "", click: () => dialog.close() }, "Close")),
    html("p", {}, cause),
    html("p", { class: "muted" }, `${operation}, repro ${row.repro}`, link?.startsWith("https:") && [", ", html("a", { href: link, rel: "noreferrer" }, "upstream report")]),
    note && html("p", { class: "notice" }, note),
    cell.kind === "legitimate" && html("p", {}, legitimate),
    html("h3", {}, "Script", copyButton("Copy script", `${source}\n`)),
    html("pre", { id: "script" }, source),
    outcomeSection(cell, column), twinSection(row, column), changeSection(row, before, column),
    html("h3", {}, "Fix"), html("p", {}, row.case.fix), html("pre", { id: "fix" }, fix),
    gradeSection(row, cell)));
  if (!dialog.open) dialog.showModal();
}
