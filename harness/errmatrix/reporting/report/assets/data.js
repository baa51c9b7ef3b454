// The matrix, as page_data.py describes it.

// Undoes packing.py.
function unpack(packed) {
  const distinct = unpackDistinct(packed);
  let next = 0;
  return packed.order.map((number) => (number < 0 ? null : distinct[number ? number - 1 : next++]));
}

function unpackDistinct({ values, fields, lengths, items }) {
  if (values) return values;
  if (lengths) {
    const all = unpack(items);
    let end = 0;
    return lengths.map((length) => all.slice(end, (end += length)));
  }
  const objects = [];
  for (const [name, field] of Object.entries(fields)) unpack(field).forEach((value, at) => ((objects[at] ??= {})[name] = value));
  return objects;
}

function inflate(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
}

const dataNode = document.getElementById("data");
const data = JSON.parse(dataNode.type === "application/json" ? dataNode.textContent : await inflate(dataNode.textContent));
const { columns, axes, families, tiers, publicTiers, findings, reports, worklist, operations, coverage, newestRegressions } = data;
const { kinds, mistakes, harms, modeKinds, outcomes, particulars } = data;
const rows = unpack(data.rows);

function cellAt(row, column) {
  const variant = row.cells[column] ?? null;
  return variant === null ? undefined : row.variants[variant];
}

function changeBetween(row, before, after) {
  const [old, now] = [row.cells[before] ?? null, row.cells[after] ?? null];
  return old === now || old === null || now === null || row.unsteady.includes(before) ? null : row.changes[old][now];
}

// On another library's axis, a change of this repro is that of a companion, and its own axis tells it.
function isAtHome(row, column) {
  return axes[columns[column].axis].library === row.library;
}

// The newest column of a repro's own library, among those that `fits`; or else of any.
function homeColumn(row, fits = (column) => cellAt(row, column)) {
  const fitting = newestFirst.filter(fits);
  return fitting.find((column) => isAtHome(row, column)) ?? fitting[0];
}

function columnNamed(name) {
  return columns.findIndex((column) => column.name === name);
}

function tierRank(row) {
  return tiers.findIndex((tier) => tier.name === row.case.tier);
}

function newestOf(axis) {
  return axis.columns.at(-1);
}

// The line of a repro that its fix replaces.
function mistakeOf(row) {
  return row.variants[0].texts.fix[0]?.replace(/^- /, "") ?? row.repro;
}
