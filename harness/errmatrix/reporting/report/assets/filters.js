// The controls that write filters into the address.

const filterForm = byId("filters");
const searchField = byId("search").elements.q;
const ALL = ["", "all"];
const asChoices = (values) => distinct(values).map((value) => [value, value]);
const releaseChoices = (numbers) => numbers.map((column) => [columns[column].name, columns[column].title]);
const newestFirst = distinct(axes.flatMap((axis) => axis.columns.toReversed()));

// For each of the matrix's selects, its values and their words.
const CHOICES = {
  library: [...new Map(axes.map((axis) => [axis.library, axis.title])), ["all", "all"]],
  release: [["", "any"], ...releaseChoices(newestFirst)],
  device: [ALL, ...asChoices(axes.map((axis) => axis.device))],
  tier: [ALL, ...asChoices(tiers.map((tier) => tier.name)), ...(publicTiers.length > 1 ? [[publicTiers.join(), publicTiers.join(" and ")]] : [])],
  family: [ALL, ...asChoices(families)],
  mistake: [ALL, ...asChoices(mistakes)],
  operation: [ALL, ...asChoices(operations.map((operation) => operation.name))],
  outcome: [ALL, ...Object.entries(outcomes).map(([kind, { meaning }]) => [kind, meaning])],
  excused: [["", "included"], ["no", "left out"], ["yes", "only those"]],
  change: [ALL, ["any", "any change"], ["regression", "any regression"], ["none", "unchanged"],
    ...(columns.some((column) => column.twin !== null) ? [["disagree", "disagrees with eager"]] : []), ...asChoices(Object.keys(kinds))],
  old: [["", "–"], ...releaseChoices(newestFirst)],
  new: [["", "–"], ...releaseChoices(newestFirst)],
};
// Choosing one of these gives up the filters that would contradict it.
const GIVES_UP = {
  library: ["release", "device", "old", "new"],
  device: ["release", "old", "new"],
  release: ["library", "device", "old", "new"],
  old: ["release"],
  new: ["release"],
};

function optionsOf(choices, chosen) {
  return choices.map(([value, text]) => html("option", { value, selected: value === chosen ? "" : undefined }, text));
}

function fillFilters() {
  for (const [name, choices] of Object.entries(CHOICES)) filterForm.elements[name].append(...optionsOf(choices));
  if (!columns.some((column) => column.onGpu)) filterForm.elements.device.append(html("option", { disabled: "" }, "CUDA: not measured"));
  byId("filter-box").open = !isNarrow();
}

function showFilters(view, library) {
  for (const name of Object.keys(CHOICES)) {
    filterForm.elements[name].value = name === "library" ? library : view[name];
    filterForm.elements[name].classList.toggle("set", Boolean(view[name]));
  }
  const set = Object.keys(CHOICES).filter((name) => view[name]).length;
  byId("filter-box").firstElementChild.textContent = set ? `Filters (${set} set)` : "Filters";
}

function onFilterChange({ target: { name, value } }) {
  const givenUp = Object.fromEntries((GIVES_UP[name] ?? []).map((key) => [key, ""]));
  go({ ...withoutCell(readView()), ...givenUp, [name]: value });
}

function onSearchInput() {
  const view = readView();
  if (reportNamed(searchField.value)) return go({ view: "reports", name: searchField.value.trim() }, { typedIn: "q" });
  go({ ...(view.view === "matrix" ? withoutCell(view) : { view: "matrix" }), q: searchField.value }, { typedIn: "q" });
}

function resetFilters() {
  const { view, operation } = readView();
  go(view === "operations" ? { view, operation } : { view });
}

// A select of one of the lists.
function chooser(title, name, choices) {
  const change = ({ target }) => go({ ...withoutCell(readView()), [name]: target.value });
  return html("label", {}, title, html("select", { name, change }, optionsOf(choices, readView()[name])));
}

// The field that narrows a list by name.
function nameField(title, view, placeholder) {
  const input = ({ target }) => go({ ...withoutCell(readView()), name: target.value }, { typedIn: "name" });
  return html("label", {}, title, html("input", { name: "name", type: "search", value: view.name, placeholder, autocomplete: "off", input }));
}

// The field stays while it is typed in, or it would lose its caret.
function isTypingName(view) {
  return document.activeElement?.name === "name" && document.activeElement.value === view.name;
}

function isNarrow() {
  return matchMedia("(max-width: 700px)").matches;
}
