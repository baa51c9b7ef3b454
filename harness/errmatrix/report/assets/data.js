// The matrix, unpacked from the form that page.py writes.

const packed = JSON.parse(document.getElementById("data").textContent);
const { columns, axes, pool, kinds, regressions } = packed;
const FAMILIES = ["index", "stride", "pil"];
const OUTCOMES = {
  raised: ["", "raised an exception"],
  accepted: ["A", "accepted unchecked"],
  crashed: ["C", "crashed"],
  hung: ["H", "hung"],
  device_assert: ["D", "device assert"],
  legitimate: ["ok", "accepted legitimately"],
  unsupported: ["–", "unsupported"],
  not_run: ["?", "not run"],
};

function named(names, places) {
  return Object.fromEntries(names.map((name, at) => [name, pool[places[at]]]));
}

const cases = packed.cases.map((places) => {
  const entry = named(["id", "operation", "cause", "fix", "link", "legitimate", "note"], places);
  return { ...entry, family: entry.id.split("/")[0] };
});

const unpackedCells = new Map();
function unpackCell(place) {
  if (!unpackedCells.has(place)) {
    const [score, approximate, checks, ...rest] = pool[place];
    const names = ["confirmed", "kind", "type", "message", "said", "signal", "assertion", "returned", "stderr"];
    const cell = named([...names, "warnings", "cause", "phase", "graded"], rest);
    unpackedCells.set(place, { ...cell, score, approximate, checks: pool[checks] });
  }
  return unpackedCells.get(place);
}

const rows = packed.rows.map(([number, repro, source, fix, grading, gpuSource, variants, cells, changes, disagrees]) => {
  const between = new Map();
  for (let at = 0; at < changes.length; at += 3) {
    const [kind, lost, exceptMisses] = pool[changes[at + 2]];
    between.set(changes[at] * variants.length + changes[at + 1], { kind, lost, exceptMisses });
  }
  return { case: cases[number], repro, source, fix, grading, gpuSource, variants: variants.map(unpackCell), cells, between, disagrees };
});

for (const axis of axes) {
  axis.columns.forEach((column, place) => Object.assign(columns[column], { axis, before: axis.columns[place - 1] }));
}

function textOf(lines) {
  return lines.map((place) => pool[place]).join("\n");
}

function cellAt(row, column) {
  return row.variants[row.cells[column]];
}

function changeBetween(row, before, after) {
  const [old, now] = [row.cells[before], row.cells[after]];
  return old >= 0 && now >= 0 ? row.between.get(old * row.variants.length + now) : undefined;
}

function isRegression(change) {
  return regressions.includes(change.kind);
}

function markOf(change) {
  return isRegression(change) ? "▼" : change.kind === "improved" ? "▲" : "◆";
}

function describe(cell) {
  if (cell.kind === "raised" || cell.kind === "device_assert") return `${cell.type}: ${cell.said ?? "(no message)"}`;
  const detail = cell.returned ? `, returning ${cell.returned}` : cell.signal ? ` (${cell.signal})` : "";
  return OUTCOMES[cell.kind][1] + detail;
}
