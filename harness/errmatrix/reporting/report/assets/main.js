// Wiring: the controls write the address, and the address draws the page.

const SHOW = { overview: showOverview, findings: showFindings, reports: showReports, worklist: showWorklist, operations: showOperations, tiers: showTiers, modes: showModes, coverage: showCoverage };
// Browsers limit how often a page may write to its history.
const REMEMBER_AFTER_MS = 200;
let drawnList = null;

function hasGrid(view) {
  return view.view === "matrix" || (view.view === "operations" && Boolean(view.operation));
}

function currentPlace() {
  return { page: scrollY, top: grid.node.scrollTop / (grid.row || 1), left: grid.node.scrollLeft, active: grid.active };
}

function returnTo({ page, top, left, active }) {
  if (!byId("matrix").hidden && active[0] < grid.rows.length && active[1] < grid.places.length) {
    grid.active = active;
    grid.node.scrollTo(left, top * grid.row);
    drawRows();
  }
  scrollTo(0, page);
}

function drawList(view) {
  const [node, below] = [byId("view"), byId("below")];
  const focused = node.contains(document.activeElement) && document.activeElement.name;
  byId("matrix").hidden = !hasGrid(view);
  setChildren(below);
  if (view.view === "matrix") setChildren(node);
  else if (hasGrid(view)) showOperation(node, below, view);
  else SHOW[view.view](node, view);
  if (hasGrid(view)) showMatrix(view);
  if (focused) node.querySelector(`[name="${focused}"]`)?.focus();
  if (searchField.value !== view.q) searchField.value = view.q;
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.dataset.view === view.view ? "page" : null;
}

function focusContent() {
  (byId("view").querySelector("h2") ?? grid.node).focus({ preventScroll: true });
}

// `isJump`: a link was followed, so the reader and the keyboard start at the top of what it opens.
// `place`: where the reader was when this entry of the history was left.
function draw({ isJump = false, place } = {}) {
  let { view, row, column, problems } = resolve(readView());
  const isNewList = linkTo(withoutCell(view)) !== drawnList;
  if (row && isNewList && !place && view.view === "matrix") view = viewShowing(view, row, column);
  if (linkTo(view) !== linkTo(readView())) history.replaceState(history.state, "", linkTo(view));
  if (!row) panel.close();
  if (isNewList) drawList(withoutCell(view));
  drawnList = linkTo(withoutCell(view));
  if (isNewList && place) returnTo(place);
  if (isJump) scrollTo(0, 0);
  if (isJump || (isNewList && (row || place) && document.activeElement === document.body)) focusContent();
  if (row) openCell(row, column);
  const warnings = () => problems.map((problem) => html("p", { class: "warning" }, problem));
  setChildren(byId("problems"), warnings());
  if (row) panel.querySelector(".top").after(...warnings());
  document.title = `${row?.case.id ?? (view.operation || capitalised(view.view))} · errmatrix`;
}

function openCell(row, column) {
  const place = !byId("matrix").hidden && grid.places.find((each) => each.column === column);
  if (place) reveal(row, column);
  showDetail(row, column, place ? place.before : columns[column].before);
}

let rememberTimer;
function rememberPlaceSoon() {
  clearTimeout(rememberTimer);
  rememberTimer = setTimeout(() => afterBack || remember({ place: currentPlace() }), REMEMBER_AFTER_MS);
}

let drawnWidth = innerWidth;
function onResize() {
  if (innerWidth === drawnWidth) return byId("matrix").hidden || drawRows();
  const place = currentPlace();
  [drawnWidth, drawnList] = [innerWidth, null];
  if (!isNarrow()) byId("filter-box").open = true;
  draw({ place });
  if (!byId("matrix").hidden && !readView().repro) grid.node.scrollLeft = startingScroll();
}

history.scrollRestoration = "manual";
addEventListener("resize", onResize);
addEventListener("popstate", onHistoryMove);
addEventListener("click", onLinkClick);
addEventListener("scroll", rememberPlaceSoon, { capture: true, passive: true });
addEventListener("beforeunload", () => remember({ place: currentPlace() }));
searchField.addEventListener("input", onSearchInput);
searchField.addEventListener("change", () => remember({ typedIn: null }));
byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  focusContent();
});
filterForm.addEventListener("change", onFilterChange);
byId("reset").addEventListener("click", resetFilters);
byId("skip").addEventListener("click", focusContent);
panel.addEventListener("close", () => panel.open || leaveCell());
grid.node.addEventListener("scroll", drawRows, { passive: true });
grid.node.addEventListener("keydown", onGridKey);
grid.node.addEventListener("click", onGridClick);

watchPanel();
fillFilters();
drawLegend();
draw({ place: history.state?.place });
