// Each tier's scores and counts, release by release.

// The outcomes that get a column in a table: two always, and the rarer ones where any of these counts has them.
function uncheckedKinds(counts) {
  return ["crashed", "hung", "accepted", "warned", "device_assert"].filter((kind) => ["crashed", "accepted"].includes(kind) || counts.some((each) => each[kind]));
}

function tierTable(tier, axis) {
  const shown = axis.columns.filter((column) => tier.tallies[column].repros).reverse();
  const tallies = shown.map((column) => tier.tallies[column]);
  const filters = (column) => ({ library: axis.library, release: columns[column].name, tier: tier.name });
  const scoreField = (family) => ({
    title: `Score, ${family}`,
    isNumber: true,
    draw: (column) => {
      const { scores, trend } = tier.tallies[column];
      return [trend[family] ? html("small", { class: trend[family] > 0 ? "good" : "bad" }, `${signed(trend[family])} `) : "", scoreText(scores[family])];
    },
  });
  const countField = (outcome) => ({
    title: capitalised(outcome.replace("_", " ")),
    isNumber: true,
    draw: (column) => countLink(tier.tallies[column].counts[outcome], { ...filters(column), outcome, excused: "no" }),
  });
  return shown.length > 0 && table([
    { title: axis.label, draw: (column) => columns[column].title },
    { title: "Repros", isNumber: true, draw: (column) => countLink(tier.tallies[column].repros, filters(column)) },
    ...uncheckedKinds(tallies.map((tally) => tally.counts)).map(countField),
    ...(tallies.some((tally) => tally.excused) ? [{ title: "Left to the caller", isNumber: true, draw: (column) => countLink(tier.tallies[column].excused, { ...filters(column), excused: "yes" }) }] : []),
    ...families.filter((family) => tallies.some((tally) => (tally.scores[family] ?? null) !== null)).map(scoreField),
  ], shown, "stacking");
}

function kindTable(tier, axis) {
  const shown = axis.columns.filter((column) => tier.tallies[column].repros).reverse();
  const field = (mistake) => ({
    title: capitalised(mistake),
    isNumber: true,
    draw: (column) => scoreText(tier.tallies[column].kinds[mistake]),
  });
  const scored = mistakes.filter((mistake) => shown.some((column) => (tier.tallies[column].kinds[mistake] ?? null) !== null));
  return scored.length > 0 && table([{ title: axis.label, draw: (column) => columns[column].title }, ...scored.map(field)], shown, "stacking");
}

function showTiers(node, view) {
  const tier = tiers.find((each) => each.name === view.tier) ?? tiers[0];
  const card = (each) => html("a", { class: "card", href: linkTo({ view: "tiers", tier: each.name }), "aria-current": each === tier ? "true" : undefined },
    html("h3", {}, `${capitalised(each.name)}: ${counted(each.repros, "repro")} of ${counted(each.cases, "case")}`), muted(each.meaning));
  setChildren(node, heading("Tiers"), muted("A tier says where a case comes from. Each is scored apart."),
    html("div", { id: "tiers" }, tiers.map(card)),
    html("h2", {}, `The ${tier.name} tier by release`),
    muted("A score covers the cases that its release can run. The small number beside it is the change since the release before, on the repros that both ran. ",
      "Unchecked input that the documentation leaves to the caller is counted apart."),
    axes.map((axis) => {
      const figures = tierTable(tier, axis);
      return figures && [partialWarning(axis, rows.filter((row) => row.case.tier === tier.name)), figures];
    }),
    mistakes.length > 0 && [html("h2", {}, "Scores by kind of mistake"), axes.map((axis) => kindTable(tier, axis))]);
}
