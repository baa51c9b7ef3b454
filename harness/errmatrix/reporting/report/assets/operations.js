// All operations, and the view of one.

const LEADING_CHECKS = 2;
const countOf = (operation, ...wanted) => wanted.reduce((sum, kind) => sum + (operation.counts[kind] ?? 0), 0);
const ORDERS = {
  "": { title: "most unchecked first", key: (operation) => -countOf(operation, "crashed", "hung", "accepted") },
  score: { title: "lowest score first", key: (operation) => operation.tiers[0].score ?? Infinity },
  repros: { title: "most repros first", key: (operation) => -operation.repros },
  name: { title: "by name", key: () => 0 },
};

// The view of an operation's repros: all of them, or those under one key of its counts.
function operationView({ name, column }, kind) {
  const only = kind === "excused" ? { excused: "yes" } : kind && { outcome: kind, excused: "no" };
  return { view: "operations", operation: name, release: columns[column].name, ...only };
}

function operationCount(operation, kind) {
  return countLink(kind ? countOf(operation, kind) : operation.repros, operationView(operation, kind));
}

function scoreText(score) {
  return score === null || score === undefined ? "–" : score.toFixed(1);
}

function operationsTable(view) {
  const words = view.name.split(/\s+/).map(typedName);
  const { key } = ORDERS[view.sort];
  const shown = operations.filter(({ name }) => words.every((word) => plainName(name).includes(word)));
  const scoreField = ({ name }) => ({ title: `Score, ${name}`, isNumber: true, draw: (each) => scoreText(each.tiers.find((tier) => tier.name === name)?.score) });
  const isPrivate = (operation) => !publicTiers.includes(operation.tiers[0].name);
  return [
    html("p", { id: "listed", role: "status" }, counted(shown.length, "operation")),
    !shown.length && uncovered(view.name),
    shown.length > 0 && table([
      { title: "Operation", draw: (each) => operationLink(each.name) },
      { title: "Release", draw: (each) => columns[each.column].title },
      { title: "Repros", isNumber: true, draw: (each) => operationCount(each) },
      ...uncheckedKinds(operations.map((each) => each.counts)).map((kind) => ({ title: capitalised(kind), isNumber: true, draw: (each) => operationCount(each, kind) })),
      { title: capitalised(harms.excused), isNumber: true, draw: (each) => operationCount(each, "excused") },
      ...tiers.map(scoreField),
    ], shown.sort((one, other) => isPrivate(one) - isPrivate(other) || key(one) - key(other)), "stacking"),
  ];
}

function showOperations(node, view) {
  if (isTypingName(view)) return setChildren(byId("operations"), operationsTable(view));
  setChildren(node, heading("Operations"), muted("Each operation in the newest release that ran it."),
    html("div", { class: "filters" },
      nameField("Name", view, "gather"),
      chooser("Order", "sort", Object.entries(ORDERS).map(([name, { title }]) => [name, title]))),
    html("div", { id: "operations" }, operationsTable(view)));
}

// Above the operation's rows of the matrix stand its worklist entries, figures and root causes, and below them each mistake with its message.
function showOperation(node, below, view) {
  const operation = operations.find((each) => each.name === view.operation);
  const { column, name } = operation;
  const own = findings.filter((finding) => finding.evidence.some((each) => rows[each.row].case.operation === name));
  const filters = operationView(operation);
  const checks = worklist.filter((check) => check.operations.includes(name));
  const list = html("ol", { id: "own-worklist", class: "plain" });
  setChildren(node, heading(link({ view: "operations" }, "Operations"), " / ", html("code", {}, breakable(name))),
    checks.length > 0 && [html("h3", {}, `${counted(checks.length, "check")} to mend`), list, paged(list, checks, checkCard, LEADING_CHECKS)],
    html("div", { class: "card", id: "operation" },
      html("div", { class: "figures" }, total(operation.repros, `${operation.repros === 1 ? "repro" : "repros"} in ${columns[column].title}`, filters),
        html("div", {}, Object.entries(operation.counts).map(([kind, count]) => figure(count, outcomes[kind]?.meaning ?? harms[kind], operationView(operation, kind))))),
      muted(operation.tiers.map((tier) => `Score of its ${tier.name} cases: ${scoreText(tier.score)}. `)),
      own.map((finding) => html("p", {}, "Root cause: ", link({ view: "findings", finding: finding.title }, finding.title), harmBadges(finding)))));
  // One line for each message, worst first, of the rows that the filters leave.
  const shownIn = view.release ? columnNamed(view.release) : column;
  const score = (row) => cellAt(row, shownIn).grade.score ?? Infinity;
  const left = select(view).rows.filter((row) => cellAt(row, shownIn)).sort((one, other) => score(one) - score(other) || 0);
  const saying = (row) => {
    const { phase, summary, kind } = cellAt(row, shownIn).outcome;
    return phase ? wordingOf(summary) : kind === "legitimate" ? kind : row.case.id;
  };
  setChildren(below, html("h2", {}, `What ${columns[shownIn].title} says`), table([
    { title: "Case", draw: ([row, ...more]) => [cellLink(row, shownIn, html("code", {}, breakable(row.case.id))), muted(row.case.cause, more.length > 0 && ` And ${counted(more.length, "more repro")}.`)] },
    { title: "Mistake", draw: ([row]) => html("code", {}, mistakeOf(row)) },
    { title: "Outcome", draw: ([row]) => outcomeLine(cellAt(row, shownIn)) },
  ], [...grouped(left, saying).values()], "stacking even"));
}
