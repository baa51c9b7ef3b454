// The view lives in the address, so every view has a link and a place in the browser's history.

const VIEWS = ["overview", "matrix", "findings", "reports", "worklist", "operations", "tiers", "modes", "coverage"];
const FILTERS = ["q", "library", "release", "device", "tier", "family", "mistake", "operation", "outcome", "excused", "change", "old", "new", "finding"];
const LIST_KEYS = ["harm", "upstream", "name", "sort", "kind", "owner", "status", "symptom"];
const CELL_KEYS = ["case", "repro", "in"];

function readView(hash = location.hash) {
  const given = new URLSearchParams(hash.slice(1));
  const view = Object.fromEntries(["view", ...FILTERS, ...LIST_KEYS, ...CELL_KEYS].map((key) => [key, given.get(key) ?? ""]));
  view.view ||= [...FILTERS, ...CELL_KEYS].some((key) => view[key]) ? "matrix" : "overview";
  return view;
}

function linkTo(view) {
  return `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
}

function withoutCell(view) {
  return { ...view, case: "", repro: "", in: "" };
}

function withCell(view, row, column) {
  return { ...view, case: row.case.id, repro: row.repro, in: columns[column].name };
}

function link(view, ...children) {
  return html("a", { href: linkTo(view) }, children);
}

// Opens a cell over the view that is on show.
function cellLink(row, column, ...children) {
  return link(withCell(readView(), row, column), children);
}

function operationLink(name) {
  return link({ view: "operations", operation: name }, html("code", {}, breakable(name)));
}

// A count that opens the rows it counts.
function countLink(count, filters) {
  return count ? link({ view: "matrix", ...filters }, count) : html("span", { class: "muted" }, "0");
}

// Keeps something with this entry of the history, where Back and a reload find it.
function remember(state) {
  history.replaceState({ ...history.state, ...state }, "");
}

// Going back takes a moment, and what is asked for meanwhile waits for it.
let afterBack = null;

// Makes an entry in the history, with two exceptions. A run of keystrokes in one field is one entry, and so is a run of cells.
function go(view, { typedIn, isJump = false } = {}) {
  if (afterBack) return void (afterBack = () => go(view, { typedIn, isJump }));
  const [from, to] = [readView(), readView(linkTo(view))];
  const isSameList = linkTo(withoutCell(from)) === linkTo(withoutCell(to));
  if (linkTo(from) === linkTo(to)) return draw({ isJump });
  if (typedIn && history.state?.typedIn === typedIn) history.replaceState({ typedIn }, "", linkTo(to));
  else if (isSameList && from.repro) history.replaceState(history.state, "", linkTo(to));
  else {
    remember({ place: currentPlace(), typedIn: null });
    history.pushState(isSameList ? { ...history.state, isOverList: true } : { typedIn }, "", linkTo(to));
  }
  draw({ isJump: isJump && !isSameList });
}

// Opening a cell made an entry, and closing it takes that back.
function leaveCell() {
  if (afterBack || !readView().repro) return;
  if (history.state?.isOverList) {
    afterBack = () => {};
    history.back();
  } else {
    history.replaceState({ ...history.state, place: currentPlace() }, "", linkTo(withoutCell(readView())));
    draw();
  }
}

function onHistoryMove() {
  const waiting = afterBack;
  afterBack = null;
  draw({ place: history.state?.place, isJump: !history.state });
  waiting?.();
}

function onLinkClick(event) {
  const address = event.target.closest("a")?.getAttribute("href");
  if (!address?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(readView(address), { isJump: true });
}
