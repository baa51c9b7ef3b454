// Building elements. Text always goes in as a text node, so no message can become markup.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

// An SVG element's namespace, taken from the parser so that the page holds no address.
const SVG = new DOMParser().parseFromString("<svg></svg>", "text/html").body.firstChild.namespaceURI;

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS(SVG, tag), attributes, children);
}

function counted(number, noun, plural = `${noun}s`) {
  return `${number} ${number === 1 ? noun : plural}`;
}

const PAGE_LENGTH = 40;

function setChildren(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

function distinct(values) {
  return [...new Set(values)];
}

function grouped(values, keyOf) {
  const groups = new Map();
  for (const value of values) {
    const key = keyOf(value);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(value);
  }
  return groups;
}

// Neighbouring values, split wherever `isBreak(before, after)`.
function runsOf(values, isBreak) {
  const runs = [];
  values.forEach((value, at) => (at && !isBreak(values[at - 1], value) ? runs.at(-1).push(value) : runs.push([value])));
  return runs;
}

function joined(nodes, separator = ", ") {
  return nodes.map((node, at) => [at > 0 && separator, node]);
}

function shortened(text, length = 300) {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

function heading(...children) {
  return html("h2", { tabindex: -1 }, children);
}

function fact(term, ...description) {
  return [html("dt", {}, term), html("dd", {}, description)];
}

function muted(...children) {
  return html("p", { class: "muted" }, children);
}

// Our own sentences put code between backticks.
function prose(text) {
  return text.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part));
}

// A name that may wrap after its dots and slashes.
function breakable(name) {
  return name.split(/(?<=[./])/).map((part, at) => [at > 0 && html("wbr"), part]);
}

function outsideLink(address, text = address.replace(/^https:\/\/(github\.com\/)?/, "")) {
  return address.startsWith("https://") ? html("a", { href: address, rel: "noreferrer" }, text) : address;
}

// Draws the first items into `parent`, and returns a button that draws more. Back returns to as many.
function paged(parent, items, drawItem, length = PAGE_LENGTH) {
  const button = html("button", { class: "more" });
  const showUpTo = (end) => {
    parent.append(...items.slice(parent.children.length, end).map(drawItem));
    const left = items.length - parent.children.length;
    button.textContent = `Show ${Math.min(left, 4 * length)} more of ${left}`;
    button.hidden = !left;
  };
  button.addEventListener("click", () => {
    const drawn = parent.children.length;
    showUpTo(drawn + 4 * length);
    remember({ drawn: parent.children.length });
    parent.children[drawn].querySelector("a")?.focus();
  });
  showUpTo(Math.max(length, history.state?.drawn ?? 0));
  return button;
}

// Each field is `{ title, draw, isNumber }`. On a phone, each row of a `stacking` table becomes a block.
function table(fields, items, look = "") {
  const attributes = ({ title, isNumber }) => ({ class: isNumber ? "number" : undefined, "data-title": title });
  const head = html("tr", {}, fields.map((field) => html("th", { scope: "col", ...attributes(field) }, field.title)));
  const body = html("tbody");
  const more = paged(body, items, (item) => html("tr", {}, fields.map((field) => html("td", attributes(field), field.draw(item)))), 60);
  return html("div", { class: `card table ${look}` }, html("table", {}, html("thead", {}, head), body), more);
}
