// The first screen: for each library its root causes, its newest release and its scores; then the newest regressions.

function total(count, words, view) {
  return html("a", { class: "total", href: linkTo(view) }, html("strong", {}, count), " ", words);
}

function figure(count, words, view) {
  return count > 0 && html("a", { href: linkTo(view) }, `${words}: `, html("strong", {}, count));
}

// Each number is the length of the list that it opens.
function rootCauses(axis) {
  const viewOf = (harm) => ({ view: "findings", release: columns[newestOf(axis)].name, harm });
  const countOf = (harm) => findingsOf(viewOf(harm)).length;
  const count = countOf("counted");
  return html("div", { class: "figures" },
    total(count, `root ${count === 1 ? "cause" : "causes"} of findings in ${axis.labels.at(-1)}`, viewOf("counted")),
    html("div", {}, "Of those causes, ", Object.entries(harms).map(([harm, words]) => figure(countOf(harm), harm === "excused" ? `not counted, as ${words}` : words, viewOf(harm)))));
}

function newestRelease(axis) {
  if (!axis.newest) return false;
  const { compared, regressions } = axis.newest;
  const [before, newest] = axis.labels.slice(-2);
  if (!compared) return html("p", { class: "newest notice" }, `${newest} and ${before} have no repro in common.`);
  const filters = { view: "matrix", library: axis.library, release: columns[newestOf(axis)].name, change: "regression", tier: publicTiers.join() };
  return html("p", { class: "newest" }, `${newest} has `,
    regressions ? link(filters, counted(regressions, "regression")) : html("strong", { class: "good" }, "no regression"),
    ` since ${before}, in the ${counted(compared, "repro")} that both ran.`, trendText(columns[newestOf(axis)].tally.trend));
}

function signed(number) {
  return `${number > 0 ? "+" : number < 0 ? "−" : "±"}${Math.abs(number).toFixed(1)}`;
}

function trendText(trend) {
  const moved = families.filter((family) => trend[family]);
  return moved.length > 0 && ` Change in the ${tiers[0].name} score: ${moved.map((family) => `${family} ${signed(trend[family])}`).join(", ")}.`;
}

function regressionsCard() {
  const items = newestRegressions.shown.map(({ releases, kind, row, column, repros }) => html("li", {},
    html("span", {}, releases),
    html("span", { class: "bad" }, `▼ ${kind}`),
    html("span", {}, cellLink(rows[row], column, html("code", {}, breakable(rows[row].case.id))), repros > 1 && ` (${repros} repros)`),
    html("span", { class: "muted" }, shortened(cellAt(rows[row], column).outcome.summary))));
  const all = linkTo({ view: "matrix", change: "regression", library: "all", tier: publicTiers.join() });
  const { cases } = newestRegressions;
  return html("div", { class: "card", id: "newest" },
    html("h3", {}, cases > items.length ? `The newest ${items.length} of ${cases} regressed cases` : "Newest regressions",
      items.length > 0 && html("a", { id: "all-regressions", href: all }, "Show all")),
    items.length ? html("ol", { id: "regressions", class: "plain" }, items) : muted("None between neighbouring releases."));
}

function reportsCard() {
  return reports.entries.length > 0 && html("div", { class: "card", id: "replayed" }, html("h3", {}, "Public reports, replayed on every release"), reportFigures());
}

function showOverview(node) {
  const shown = axes.filter((axis) => !axis.isBesideEager);
  const cards = shown.map((axis) => html("div", { class: "card" }, html("h3", {}, axis.label), rootCauses(axis), newestRelease(axis), partialWarning(axis)));
  setChildren(node, heading("Is it getting better?"), html("div", { id: "overview" }, cards), reportsCard(), regressionsCard());
  cards.forEach((card, at) => card.append(chart(shown[at], Math.max(260, card.clientWidth - 32))));
}
