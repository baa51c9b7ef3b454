// The matrix, as page_data.py describes it.

function unpack(parts) {
  const values = [];
  for (const part of parts) {
    if (!Array.isArray(part)) {
      values.push(part);
      continue;
    }
    const [keys, ...items] = part.map((place) => values[place]);
    values.push(keys ? Object.fromEntries(keys.map((key, at) => [key, items[at]])) : items);
  }
  return values.at(-1);
}

const { columns, axes, families, rows, kinds, outcomes, newestRegressions } = unpack(JSON.parse(document.getElementById("data").textContent));

function cellAt(row, column) {
  return row.variants[row.cells[column]];
}

function changeBetween(row, before, after) {
  return row.changes.find((each) => each.old === row.cells[before] && each.new === row.cells[after])?.change;
}
