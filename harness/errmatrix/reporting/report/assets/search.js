// Search takes words, or a line as Python prints it, with the reader's own numbers, shapes and dtypes.

const MASKS = particulars.map((pattern) => new RegExp(pattern, "g"));
const EXCEPTION = /(?:\w+\.)*(\w*(?:Error|Exception|Warning)): /g;
const QUOTED = /(?<!\w)(?:'[^']*'|"[^"]*"|<[^>]*>)/;
const LONGEST_TEXT = 2000;
// In words. Fewer are not a line, and a recorded message with fewer turns up inside any long line.
const SHORTEST_LINE = 3;
const SHORTEST_CONTAINED = 5;
// The share of a line's words that a similar message has.
const SIMILAR = 0.75;
const REPRO_ID = /^[0-9a-f]{8,12}$/;
const SHOWN_MESSAGES = 3;

function memoised(compute) {
  const known = new Map();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key);
  };
}

// A text's words without its particulars, each after a space.
function wording(text) {
  const masked = MASKS.reduce((rest, mask) => rest.replace(mask, " "), text.slice(0, LONGEST_TEXT));
  return (masked.toLowerCase().match(/[\p{L}_][\p{L}\d_]*/gu) ?? []).map((word) => ` ${word}`).join("");
}

const wordingOf = memoised(wording);
// Where a search looks: in what was said, and failing that in the warnings and the output around it.
const saidIn = memoised((outcome) => [outcome.summary, outcome.otherNames].filter(Boolean));
const aroundIt = (outcome) => outcome.extras.map((extra) => extra.text);
// `F.grid_sample` is `torch.nn.functional.grid_sample`, and `roi_align` also `RoIAlign`.
const plainName = (name) => name.toLowerCase().replace(/[_-]/g, "");
const ALIASES = { f: "functional", tf: "transforms.functional", np: "numpy" };
const typedName = (word) => plainName(word.replace(/^(f|tf|np)(?=\.)/i, (alias) => ALIASES[alias.toLowerCase()]).replace(/\(\)$/, ""));
const namesOf = memoised((info) => plainName(`${info.id} ${info.operation}`));
const wordsIn = (words) => words.split(" ").slice(1);

// Of a traceback, the last exception; and of its type, the name without the module.
function lastLine(query) {
  const last = [...query.matchAll(EXCEPTION)].at(-1);
  return last ? { type: last[1], message: query.slice(last.index + last[0].length) } : { type: "", message: query };
}

function byWording(fits, textsOf = saidIn) {
  const fitsOutcome = memoised((outcome) => textsOf(outcome).some((text) => fits(wordingOf(text))));
  return (row, cell) => fitsOutcome(cell.outcome);
}

function byLine(line, textsOf) {
  return byWording((said) => said.includes(line) || (line.includes(said) && wordsIn(said).length >= SHORTEST_CONTAINED), textsOf);
}

// Quoted text, such as a file's name, is often the reader's own.
function byUnquotedParts(line) {
  const parts = line.split(QUOTED).map(wording);
  return byWording((said) => parts.every((part) => said.includes(part)));
}

function bySimilarLine(line) {
  const words = distinct(wordsIn(line));
  return byWording((said) => words.filter((word) => `${said} `.includes(` ${word} `)).length >= SIMILAR * words.length);
}

// A number must stand whole in the message, and a repro's id counts only if it is given as one.
function byWords(query, textsOf) {
  const lowerTextOf = memoised((outcome) => textsOf(outcome).join(" ").toLowerCase());
  const tests = query.toLowerCase().split(/\s+/).map((word) => {
    const name = typedName(word);
    const number = /^-?\d+$/.test(word) && new RegExp(`(?<![\\w.])${word}(?!\\w|\\.\\d)`);
    const isId = REPRO_ID.test(word);
    return (row, text) => (isId && row.repro.startsWith(word)) || (number ? number.test(text) : text.includes(word) || (name && namesOf(row.case).includes(name)));
  });
  return (row, cell) => tests.every((test) => test(row, lowerTextOf(cell.outcome)));
}

// The readings of a query, strictest first.
function readingsOf(query) {
  const { type, message } = lastLine(query);
  const [whole, bare] = [wording(`${type} ${message}`), wording(message)];
  const isLine = Boolean(type && bare) || (/\s/.test(query) && wordsIn(whole).length >= SHORTEST_LINE);
  return [
    isLine && { fits: byLine(whole, saidIn) },
    { fits: byWords(query, saidIn) },
    { fits: isLine ? byLine(bare, aroundIt) : byWords(query, aroundIt), caveat: "No exception says this. It is in the warnings or the output of these:" },
    wordsIn(wording(message.split(QUOTED).join(" "))).length >= SHORTEST_LINE && { fits: byUnquotedParts(`${type} ${message}`) },
    isLine && type && { fits: byLine(bare, saidIn), caveat: `No release says this as ${type}. These have its words:` },
    wordsIn(bare).length >= SHORTEST_CONTAINED && { fits: bySimilarLine(bare), caveat: "No release says just this. These have most of its words:" },
  ].filter(Boolean);
}

let lastSearch = { query: "" };

// The first reading that finds anything: `hits` has each row's cells that fit it.
function search(query) {
  if (query === lastSearch.query) return lastSearch;
  lastSearch = { query, hits: new Map() };
  for (const { fits, caveat } of readingsOf(query)) {
    for (const row of rows) {
      const cells = row.variants.filter((cell) => fits(row, cell));
      if (cells.length) lastSearch.hits.set(row, cells);
    }
    if (lastSearch.hits.size) return Object.assign(lastSearch, { caveat });
  }
  return lastSearch;
}

// Such as "torch on CPU: 1.13.1 to 2.16.0".
function releasesText(saying) {
  return axes.map((axis) => {
    const says = (at) => saying.has(axis.columns[at]);
    const runs = runsOf([...axis.columns.keys()], (before, after) => says(before) !== says(after)).filter((run) => says(run[0]));
    return runs.length && `${axis.label}: ${runs.map((run) => spanText(axis, run)).join(", ")}`;
  }).filter(Boolean).join("; ");
}

function spanText(group, places) {
  return distinct([places[0], places.at(-1)]).map((at) => group.labels[at]).join(" to ");
}

// The commonest messages that were found, and the releases that say each.
function saidBy({ query, hits, caveat }, shownRows) {
  const found = shownRows.flatMap((row) => hits.get(row).map((cell) => ({ row, cell })));
  const keyOf = ({ cell: { outcome } }) => (outcome.phase ? wordingOf(outcome.summary) : outcome.summary.split(",")[0]);
  const messages = [...grouped(found, keyOf).values()].sort((one, other) => other.length - one.length);
  const items = messages.slice(0, SHOWN_MESSAGES).map((own) => {
    const saying = new Set();
    for (const { row, cell } of own) row.cells.forEach((_, column) => cellAt(row, column) === cell && saying.add(column));
    const typed = lastLine(query).message.trim();
    const { row, cell } = own.find((each) => each.cell.outcome.summary.endsWith(typed)) ?? own[0];
    const says = (column) => own.some((each) => each.row === row && each.cell === cellAt(row, column));
    const column = homeColumn(row, says) ?? row.cells.lastIndexOf(row.variants.indexOf(cell));
    return html("li", {}, cellLink(row, column, html("code", {}, shortened(cellAt(row, column).outcome.summary, 200))),
      html("span", {}, `${releasesText(saying)} (${counted(distinct(own.map((each) => each.row)).length, "repro")})`));
  });
  const others = messages.length - items.length;
  return items.length > 0 && html("div", { class: "card", id: "said-by" },
    html("h3", { class: caveat && "notice" }, caveat ?? "Which releases say it"), html("ul", { class: "plain" }, items),
    others > 0 && muted(`The rows below have ${counted(others, "other message")} too.`));
}
