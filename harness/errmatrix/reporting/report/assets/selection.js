// The columns and rows that the filters leave.

// Up to this many columns, all libraries fit side by side.
const FEW_COLUMNS = 14;
// More than there are kinds of change.
const SEVERITIES = 100;

// The groups of columns on show. Each column is compared with the one before it in its group.
function groupsOf(view, library) {
  const pair = [columnNamed(view.old), columnNamed(view.new)];
  if (!pair.includes(-1)) return [{ label: "Compared", columns: pair, labels: pair.map((column) => columns[column].title) }];
  const fitting = axes.filter((axis) => ["all", axis.library].includes(library) && ["", axis.device].includes(view.device));
  const release = columnNamed(view.release);
  if (release < 0) return fitting;
  const own = axes[columns[release].axis];
  return [fitting.includes(own) ? own : (fitting.find((axis) => axis.columns.includes(release)) ?? own)];
}

// Each column that the filters look at, with the one before it. With one release chosen, the others are only its history.
function judgedSteps(view, groups) {
  const steps = groups.flatMap((group) => group.columns.map((column, at) => ({ column, before: group.columns[at - 1], age: group.columns.length - 1 - at })));
  const chosen = steps.filter((step) => columns[step.column].name === view.release);
  return chosen.length ? chosen : steps;
}

// Releases that the reader chose are compared on every repro, as `check` does.
function stepsFor(row, view, steps) {
  return (view.old && view.new) || view.release ? steps : steps.filter((step) => isAtHome(row, step.column));
}

function passesCase({ tier, family, kind, operation }, view) {
  return ["", kind].includes(view.mistake) && (!view.tier || view.tier.split(",").includes(tier)) && ["", family].includes(view.family) && ["", operation].includes(view.operation);
}

function passesCell({ outcome, isExcused }, view) {
  return (!view.outcome || view.outcome === outcome.kind) && (!view.excused || view.excused === (isExcused ? "yes" : "no"));
}

function passesChange(row, changes, steps, wanted) {
  if (wanted === "disagree") return row.differences.some(({ column }) => steps.some((step) => [column, columns[column].twin].includes(step.column)));
  if (wanted === "none") return !changes.length;
  return !wanted || changes.some((change) => wanted === "any" || wanted === change.kind || (wanted === "regression" && change.isRegression));
}

function candidatesOf(view, found) {
  const finding = findings.find((each) => each.title === view.finding);
  const candidates = finding ? distinct(finding.evidence.map((each) => rows[each.row])) : rows;
  return candidates.filter((row) => passesCase(row.case, view) && (!found || found.hits.has(row)));
}

// Lowest for the newest and worst regression; other changes follow all regressions.
function urgencyOf(row, steps) {
  return steps.reduce((least, { before, column, age }) => {
    const change = changeBetween(row, before, column);
    return change ? Math.min(least, (change.isRegression ? age : columns.length) * SEVERITIES + change.severity) : least;
  }, Number.MAX_SAFE_INTEGER);
}

// What a search finds in a newest release comes first. Then come the tiers, and in each the cases by urgency, or for a
// search in the order of `explain`.
// A case's repros stay together.
function selectIn(library, view, found) {
  const groups = groupsOf(view, library);
  const steps = judgedSteps(view, groups);
  const rank = new Map();
  let changed = 0;
  const passing = candidatesOf(view, found).filter((row) => {
    const fits = (cell) => cell && passesCell(cell, view) && (!found || found.hits.get(row).includes(cell));
    if (!steps.some((step) => fits(cellAt(row, step.column)))) return false;
    const changes = row.variants.length > 1 ? stepsFor(row, view, steps).map((step) => changeBetween(row, step.before, step.column)).filter(Boolean) : [];
    if (!passesChange(row, changes, steps, view.change)) return false;
    rank.set(row.case, Math.min(rank.get(row.case) ?? Infinity, urgencyOf(row, changes.length ? stepsFor(row, view, steps) : [])));
    if (changes.length) changed += 1;
    return true;
  });
  const newest = groups.map((group) => group.columns.at(-1));
  const stillFound = new Set(passing.filter((row) => newest.some((column) => found?.hits.get(row).includes(cellAt(row, column)))).map((row) => row.case));
  passing.sort((one, other) => stillFound.has(other.case) - stillFound.has(one.case) || tierRank(one) - tierRank(other) || (found ? one.case.rarity - other.case.rarity : 0) || rank.get(one.case) - rank.get(other.case));
  return { library, groups, rows: passing, changed, found, release: columnNamed(view.release) };
}

// Where no library is chosen, a search, an operation or a finding brings the one that it is about.
function select(view) {
  const found = view.q.trim() ? search(view.q.trim()) : null;
  const release = columns[columnNamed(view.release)];
  if (view.library || release) return selectIn(view.library || axes[release.axis].library, view, found);
  if (!(found || view.operation || view.finding || view.device)) return selectIn(columns.length <= FEW_COLUMNS ? "all" : axes[0].library, view, found);
  const all = selectIn("all", view, found);
  const libraries = distinct(all.rows.map((row) => row.library));
  const own = libraries.length === 1 && selectIn(libraries[0], view, found);
  return own && own.rows.length === all.rows.length ? own : all;
}
