// The heat map. Only the rows in sight exist, so its speed does not depend on their number.

const ROW_HEIGHT = 28;
const SPARE_ROWS = 10;
const AXIS_GAP = 10;
const MESSAGE_WIDTH = 130;
const GRADE_STEPS = [50, 65, 78, 90];
const grid = { node: byId("grid"), rows: [], places: [], active: [0, 0], label: 0, cell: 0 };

function cellClass(cell) {
  return cell.kind === "raised" ? `grade-${GRADE_STEPS.filter((step) => cell.grade.score >= step).length}` : cell.kind;
}

function drawLegend() {
  const item = (text, ...swatches) => html("li", {}, swatches.map(([name, symbol]) => html("span", { class: `cell ${name}` }, symbol)), text);
  const present = Object.entries(outcomes).filter(([kind]) => kind !== "raised" && columns.some((column) => column.counts[kind]));
  byId("legend").replaceChildren(
    item("grade of the exception", ["grade-0", "40"], ["grade-2", "70"], ["grade-4", "95"]),
    ...present.map(([kind, { symbol, meaning }]) => item(meaning, [kind, symbol])),
    ...(rows.some((row) => row.unmeasured.length) ? [item("not yet measured", ["absent", "·"])] : []),
    item("▼ worse"), item("▲ better"), item("◆ changed"));
}

function showGrid(groups, shownRows) {
  grid.rows = shownRows;
  grid.places = groups.flatMap((group, number) => group.columns.map((column, at) => ({
    column,
    before: group.columns[at - 1],
    label: group.labels[at],
    gaps: number + 1,
    opens: at === 0 ? "opens-axis" : "",
  })));
  const narrowest = Math.min(...groups.map((group) => group.columns.length), 99);
  const longest = Math.max(0, ...grid.places.map((place) => place.label.length));
  grid.label = Math.min(340, grid.node.clientWidth * 0.48);
  grid.cell = Math.min(200, Math.max(44, longest * 7.8, grid.node.clientWidth > 700 ? 130 / narrowest : 0));
  grid.active = [0, 0];
  const width = grid.label + grid.places.length * grid.cell + groups.length * AXIS_GAP + MESSAGE_WIDTH;
  const sizes = { row: ROW_HEIGHT, label: grid.label, cell: grid.cell, width };
  for (const [name, pixels] of Object.entries(sizes)) grid.node.style.setProperty(`--${name}`, `${pixels}px`);
  grid.node.setAttribute("aria-rowcount", shownRows.length + 2);
  drawHead(groups);
  byId("grid-body").style.height = shownRows.length ? `${shownRows.length * ROW_HEIGHT}px` : "auto";
  grid.node.scrollTop = 0;
  drawRows();
}

function drawHead(groups) {
  const heading = (name, text, more) => html("div", { class: name, role: "columnheader", ...more }, text);
  const last = grid.places.at(-1);
  byId("grid-head").replaceChildren(
    html("div", { class: "row", role: "row", "aria-rowindex": 1 }, heading("label", ""), groups.map((group) =>
      heading("axis opens-axis", group.label, { style: `width:${group.columns.length * grid.cell}px`, "aria-colspan": group.columns.length, title: group.label }))),
    html("div", { class: "row", role: "row", "aria-rowindex": 2 }, heading("label", "Case"),
      grid.places.map((place) => heading(`release ${place.opens}`, place.label, { title: columns[place.column].name })),
      last && heading("said", "Newest outcome")));
}

function drawRows() {
  if (!grid.rows.length) {
    byId("grid-body").replaceChildren(html("p", { class: "nothing" }, "No repro fits these filters."));
    return grid.node.removeAttribute("aria-activedescendant");
  }
  const first = Math.max(0, Math.floor(grid.node.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
  const shown = grid.rows.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 2 * SPARE_ROWS);
  byId("grid-body").replaceChildren(...shown.map((row, at) => drawRow(row, first + at)));
  grid.node.setAttribute("aria-activedescendant", `cell-${grid.active.join("-")}`);
}

function drawRow(row, number) {
  const opensCase = grid.rows[number - 1]?.case !== row.case;
  const newest = grid.places.map((place) => cellAt(row, place.column)).findLast(Boolean);
  return html("div", { class: opensCase ? "row first" : "row", role: "row", "aria-rowindex": number + 3, style: `top:${number * ROW_HEIGHT}px` },
    html("div", { class: "label", role: "rowheader", title: `${row.case.id}: ${row.case.cause}` }, opensCase ? row.case.id : `↳ ${row.mistake}`),
    grid.places.map((place, at) => drawCell(row, place, number, at)),
    html("div", { class: "said", role: "gridcell" }, newest.summary.slice(0, 300)));
}

function drawCell(row, place, number, at) {
  const cell = cellAt(row, place.column);
  const change = changeBetween(row, place.before, place.column);
  const isActive = grid.active[0] === number && grid.active[1] === at;
  const absence = row.unmeasured.includes(place.column) ? "not yet measured" : "does not apply";
  const words = `${columns[place.column].title}: ${cell ? cell.summary.slice(0, 300) : absence}${change ? ` [${change.kind}]` : ""}`;
  const classes = ["cell", place.opens, cell ? cellClass(cell) : "absent", change?.isRegression && "regressed", isActive && "active"];
  const attributes = { id: `cell-${number}-${at}`, class: classes.filter(Boolean).join(" "), role: "gridcell", title: words, "aria-label": words };
  return html("div", { ...attributes, "data-mark": change?.mark }, cell ? cell.symbol : row.unmeasured.includes(place.column) && "·");
}

function moveTo(number, at) {
  const within = (value, length) => Math.max(0, Math.min(length - 1, value));
  const { node } = grid;
  grid.active = [within(number, grid.rows.length), within(at, grid.places.length)];
  const top = grid.active[0] * ROW_HEIGHT;
  const left = grid.active[1] * grid.cell + grid.places[grid.active[1]].gaps * AXIS_GAP;
  node.scrollTop = Math.min(top, Math.max(node.scrollTop, top + 3 * ROW_HEIGHT + 2 - node.clientHeight));
  node.scrollLeft = Math.min(left - AXIS_GAP, Math.max(node.scrollLeft, left + grid.label + grid.cell - node.clientWidth));
  drawRows();
}

function openActiveCell() {
  const [row, { column }] = [grid.rows[grid.active[0]], grid.places[grid.active[1]]];
  if (cellAt(row, column)) location.hash = linkTo({ ...readView(), ...cellKeys(row, column) });
}

function onGridKey(event) {
  const [number, at] = grid.active;
  const page = Math.floor(grid.node.clientHeight / ROW_HEIGHT) - 3;
  const moves = {
    ArrowUp: [number - 1, at], ArrowDown: [number + 1, at], ArrowLeft: [number, at - 1], ArrowRight: [number, at + 1],
    PageUp: [number - page, at], PageDown: [number + page, at],
    Home: [event.ctrlKey ? 0 : number, 0], End: [event.ctrlKey ? Infinity : number, Infinity],
  };
  const opens = event.key === "Enter" || event.key === " ";
  if (!grid.rows.length || event.altKey || !(opens || moves[event.key])) return;
  event.preventDefault();
  if (opens) openActiveCell();
  else moveTo(...moves[event.key]);
}

function onGridClick(event) {
  const cell = event.target.closest(".cell");
  if (!cell) return;
  moveTo(...cell.id.split("-").slice(1).map(Number));
  openActiveCell();
}
