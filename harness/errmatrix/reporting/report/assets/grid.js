// The heat map. Only the rows in sight exist, so its speed does not depend on their number.

const CELL_HEIGHT = 28;
const NAME_LINE = 14;
const WIDEST_NAME = 350;
const NAME_PADDING = 20;
const SPARE_ROWS = 10;
const AXIS_GAP = 10;
const MESSAGE_WIDTH = 230;
// From this width on, the messages stay in sight while the releases scroll.
const WIDE_GRID = 1000;
const GRADE_STEPS = [50, 65, 78, 90];
const grid = { node: byId("grid"), rows: [], places: [], active: [0, 0], start: 0, found: null, label: 0, room: 0, row: 0, drawn: "" };

function cellClass({ outcome, grade }) {
  return outcome.kind === "raised" ? `grade-${GRADE_STEPS.filter((step) => grade.score >= step).length}` : outcome.kind;
}

// A cell's colour and symbol, outside the grid.
function swatch(cell) {
  return html("span", { class: `cell swatch ${cellClass(cell)}`, title: outcomes[cell.outcome.kind].meaning }, cell.symbol);
}

function drawLegend() {
  const item = (text, ...swatches) => html("li", {}, swatches.map(([name, symbol]) => html("span", { class: `cell swatch ${name}` }, symbol)), text);
  const present = new Set(rows.flatMap((row) => row.variants.map((cell) => cell.outcome.kind)));
  setChildren(byId("legend"),
    item("grade", ["grade-0", "40"], ["grade-2", "70"], ["grade-4", "95"]),
    Object.entries(outcomes).map(([kind, { symbol, meaning }]) => kind !== "raised" && present.has(kind) && item(meaning, [kind, symbol])),
    rows.some((row) => row.unmeasured.length) && item("not yet measured", ["absent", "·"]),
    rows.some((row) => row.differences.some((each) => each.kind === "memory-error")) && item("! invalid access"),
    item("▼ worse"), item("▲ better"), item("◆ changed"));
}

function textWidth(text, font) {
  const context = (textWidth.context ??= document.createElement("canvas").getContext("2d"));
  context.font = font;
  return context.measureText(text).width;
}

// Rows are as high as the longest name needs. On a narrow screen each name stands above its cells.
function measureGrid(groups) {
  const { node } = grid;
  const style = getComputedStyle(node);
  const letter = textWidth("m", `12px ${style.getPropertyValue("--mono")}`);
  const longest = grid.rows.reduce((most, row) => Math.max(most, row.case.id.length), 24);
  const isStacked = isNarrow();
  const name = isStacked ? node.clientWidth : Math.min(WIDEST_NAME, Math.ceil(longest * letter) + NAME_PADDING + 1);
  const nameHeight = Math.ceil(longest / Math.floor((name - NAME_PADDING) / letter)) * NAME_LINE + 4;
  const widest = Math.max(0, ...grid.places.map((place) => textWidth(place.label, `600 11px ${style.fontFamily}`)));
  grid.label = isStacked ? 0 : name;
  grid.row = isStacked ? nameHeight + CELL_HEIGHT : Math.max(nameHeight, CELL_HEIGHT);
  const isWide = node.clientWidth >= WIDE_GRID;
  const room = node.clientWidth - grid.label - (isWide ? MESSAGE_WIDTH : 0);
  const narrowest = Math.ceil(Math.max(44, Math.min(widest + 5, room - 2 * AXIS_GAP)));
  // Whole columns fill the room, and the messages get what is over.
  const over = isWide ? room % narrowest : 0;
  grid.room = room - over;
  let left = 0;
  grid.groups = groups.map((group) => {
    const label = group.isBesideEager && !groups[0].isBesideEager ? group.shortLabel : group.label;
    const cell = Math.max(narrowest, Math.ceil((textWidth(label, `600 12px ${style.fontFamily}`) + 8) / group.columns.length));
    left += AXIS_GAP;
    for (const place of grid.places.filter((each) => each.group === group)) {
      Object.assign(place, { left, width: cell });
      left += cell;
    }
    return { ...group, label, width: cell * group.columns.length };
  });
  const sizes = { row: grid.row, name, "name-height": nameHeight, message: MESSAGE_WIDTH + over, width: grid.label + left + MESSAGE_WIDTH + over };
  for (const [key, pixels] of Object.entries(sizes)) node.style.setProperty(`--${key}`, `${pixels}px`);
  node.classList.toggle("stacked", isStacked);
  node.classList.toggle("wide", isWide);
}

function showGrid({ groups, rows: shownRows, found, release }) {
  Object.assign(grid, { rows: shownRows, found, drawn: "" });
  grid.places = groups.flatMap((group) => group.columns.map((column, at) => ({
    group,
    column,
    before: group.columns[at - 1],
    label: group.labels[at],
    look: [at === 0 && "opens-axis", column === release && "chosen"].filter(Boolean).join(" "),
  })));
  const chosen = grid.places.findIndex((place) => place.column === release);
  grid.start = chosen >= 0 ? chosen : (groups[0]?.columns.length ?? 0) - 1;
  // A search opens on a cell that has its text.
  if (found && chosen < 0 && shownRows.length) grid.start = grid.places.indexOf(leadingPlace(shownRows[0]));
  grid.active = [0, grid.start];
  measureGrid(groups);
  grid.node.setAttribute("aria-rowcount", shownRows.length + 2);
  drawHead(chosen >= 0 ? `Outcome in ${grid.places[chosen].label}` : found ? "Cause, and what was found" : "Newest outcome");
  byId("grid-body").style.height = shownRows.length ? `${shownRows.length * grid.row}px` : "auto";
  grid.node.scrollTo(startingScroll(), 0);
  drawRows();
}

// The newest release is in sight, and where there is room so are the modes that follow it.
function startingScroll() {
  const place = grid.places[grid.start];
  if (!place) return 0;
  const endOf = ({ left, width }) => left + width;
  const following = grid.places.slice(grid.start + 1);
  const last = following.findLast((each) => each.group.isBesideEager && endOf(each) - endOf(place) <= grid.room / 2) ?? place;
  const least = endOf(last) - grid.room;
  return least <= 0 ? 0 : (grid.places.find((each) => each.left >= least && each.left <= place.left) ?? place).left;
}

function drawHead(lastTitle) {
  const header = (name, text, more) => html("div", { class: name, role: "columnheader", ...more }, text);
  setChildren(byId("grid-head"),
    html("div", { class: "row", role: "row", "aria-rowindex": 1 }, header("label", [html("span"), html("span", { id: "older" })]), grid.groups.map((group) =>
      header("axis opens-axis", html("span", {}, group.label), { style: `width:${group.width}px`, "aria-colspan": group.columns.length })), header("said", "")),
    html("div", { class: "row", role: "row", "aria-rowindex": 2 }, header("label", "Case"),
      grid.places.map((place) => header(`release ${place.look}`, place.label, { style: `width:${place.width}px`, title: columns[place.column].name })),
      grid.places.length > 0 && header("said", lastTitle)));
}

function drawRows() {
  const older = grid.places.filter((place) => place.left < grid.node.scrollLeft - place.width / 2).length;
  byId("older").textContent = older ? `← ${counted(older, "more column")}` : "";
  if (!grid.rows.length) {
    setChildren(byId("grid-body"), html("p", { class: "nothing" }, grid.found?.hits.size === 0 ? "No release says this, and no case has this name. Try fewer words." : "No repro fits these filters."));
    return grid.node.removeAttribute("aria-activedescendant");
  }
  const first = Math.max(0, (Math.floor(grid.node.scrollTop / grid.row / SPARE_ROWS) - 1) * SPARE_ROWS);
  const end = first + Math.ceil(innerHeight / grid.row) + 2 * SPARE_ROWS;
  if (grid.drawn !== `${first} ${end}`) setChildren(byId("grid-body"), grid.rows.slice(first, end).map((row, at) => drawRow(row, first + at)));
  grid.drawn = `${first} ${end}`;
  const id = `cell-${grid.active.join("-")}`;
  grid.node.querySelector(".active")?.classList.remove("active");
  byId(id)?.classList.add("active");
  grid.node.setAttribute("aria-activedescendant", id);
}

// The place that stands for a row: the chosen release, or else its newest, among those that a search found.
function leadingPlace(row) {
  const order = [...grid.places.slice(0, grid.start + 1).reverse(), ...grid.places.slice(grid.start + 1).reverse()];
  return order.find((place) => cellAt(row, place.column) && isFound(row, cellAt(row, place.column)));
}

function isFound(row, cell) {
  return !grid.found || grid.found.hits.get(row).includes(cell);
}

// What tells a repro from the one above it.
function differenceFrom(above, row) {
  const linesOf = (each) => each.variants[0].texts.script.split("\n");
  return linesOf(row).filter((line) => !linesOf(above).includes(line)).join("; ") || mistakeOf(row);
}

function drawRow(row, number) {
  const opensCase = grid.rows[number - 1]?.case !== row.case;
  const { summary } = cellAt(row, leadingPlace(row).column).outcome;
  const said = shortened(grid.found ? `${row.case.cause} ${summary}` : summary);
  return html("div", { class: opensCase ? "row first" : "row", role: "row", "aria-rowindex": number + 3, "data-number": number, style: `top:${number * grid.row}px` },
    html("div", { class: "label", role: "rowheader", title: `${row.case.id}: ${row.case.cause}` }, html("span", {}, opensCase ? row.case.id : `↳ ${differenceFrom(grid.rows[number - 1], row)}`)),
    grid.places.map((place, at) => drawCell(row, place, number, at)),
    html("div", { class: "said", role: "gridcell", title: said }, said));
}

function drawCell(row, place, number, at) {
  const cell = cellAt(row, place.column);
  const change = changeBetween(row, place.before, place.column);
  const isUnmeasured = row.unmeasured.includes(place.column);
  const said = cell ? shortened(cell.outcome.summary) : isUnmeasured ? "not yet measured" : "does not apply";
  const words = `${columns[place.column].title}: ${said}${change ? ` [${change.kind}]` : ""}`;
  const hasMemoryError = row.differences.some((each) => each.column === place.column && each.kind === "memory-error");
  const classes = ["cell", place.look, cell ? cellClass(cell) : "absent", change?.isRegression && "regressed", cell && !isFound(row, cell) && "unfound"];
  const attributes = { id: `cell-${number}-${at}`, class: classes.filter(Boolean).join(" "), style: `width:${place.width}px`, role: "gridcell" };
  return html("div", { ...attributes, title: words, "aria-label": words, "data-mark": change?.mark, "data-place": at },
    cell ? cell.symbol : isUnmeasured && "·", hasMemoryError && "!");
}

function moveTo(number, at) {
  const within = (value, length) => Math.max(0, Math.min(length - 1, value));
  const { node } = grid;
  grid.active = [within(number, grid.rows.length), within(at, grid.places.length)];
  const top = grid.active[0] * grid.row;
  const { left, width } = grid.places[grid.active[1]];
  node.scrollTop = Math.min(top, Math.max(node.scrollTop, top + grid.row + byId("grid-head").offsetHeight - node.clientHeight));
  node.scrollLeft = Math.min(left, Math.max(node.scrollLeft, left + width - grid.room));
  drawRows();
}

// Makes a cell the active one. A row that was out of sight comes to the top, under two of its neighbours.
function reveal(row, column) {
  const [number, at] = [grid.rows.indexOf(row), grid.places.findIndex((place) => place.column === column)];
  if (number < 0 || at < 0) return;
  const offset = number * grid.row - grid.node.scrollTop;
  if (offset < -grid.row || offset > grid.node.clientHeight) grid.node.scrollTop = (number - 2) * grid.row;
  moveTo(number, grid.places[grid.active[1]].column === column ? grid.active[1] : at);
}

function openActiveCell() {
  const [row, { column }] = [grid.rows[grid.active[0]], grid.places[grid.active[1]]];
  if (cellAt(row, column)) go(withCell(readView(), row, column));
}

function onGridKey(event) {
  const [number, at] = grid.active;
  const page = Math.max(1, Math.floor(grid.node.clientHeight / grid.row) - 3);
  const moves = {
    ArrowUp: [number - 1, at], ArrowDown: [number + 1, at], ArrowLeft: [number, at - 1], ArrowRight: [number, at + 1],
    PageUp: [number - page, at], PageDown: [number + page, at],
    Home: [event.ctrlKey ? 0 : number, 0], End: [event.ctrlKey ? Infinity : number, Infinity],
  };
  const opens = event.key === "Enter" || event.key === " ";
  if (!grid.rows.length || event.altKey || !(opens || moves[event.key])) return;
  event.preventDefault();
  if (opens) return openActiveCell();
  moveTo(...moves[event.key]);
  const { top, bottom } = byId(`cell-${grid.active.join("-")}`).getBoundingClientRect();
  scrollBy(0, Math.min(0, top) + Math.max(0, bottom - innerHeight));
}

// A click on a row's name or message opens the cell that stands for it.
function onGridClick({ target }) {
  const number = target.closest("[data-number]")?.dataset.number;
  if (number === undefined) return;
  const at = target.closest("[data-place]")?.dataset.place ?? grid.places.indexOf(leadingPlace(grid.rows[number]));
  moveTo(Number(number), Number(at));
  openActiveCell();
}
