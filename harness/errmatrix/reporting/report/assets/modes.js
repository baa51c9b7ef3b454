// Other modes and devices beside eager on the CPU.

const modeColumns = newestFirst.filter((column) => !columns[column].isPlain);
const differences = rows.flatMap((row) => row.differences.map((each) => ({ row, ...each })));

function differencesOf({ release, kind, tier }) {
  return differences.filter((each) => (!release || columns[each.column].name === release) && (!kind || each.kind === kind) && (!tier || each.row.case.tier === tier));
}

function modesTable(present) {
  const kindField = (kind) => ({
    title: kind,
    isNumber: true,
    draw: (column) => {
      const filters = { view: "modes", release: columns[column].name, kind };
      const { checksMemory, isEager, twin } = columns[column];
      const applies = kind === "memory-error" ? checksMemory : twin !== null && !checksMemory && isEager === (kind === "differs");
      return applies ? countLink(differencesOf(filters).length, filters) : "–";
    },
  });
  return table([
    { title: "Environment", draw: (column) => columns[column].title },
    { title: "Beside", draw: (column) => columns[columns[column].twin]?.title ?? "nothing: eager was not recorded" },
    { title: "Repros", isNumber: true, draw: (column) => countLink(rows.filter((row) => cellAt(row, column)).length, { release: columns[column].name }) },
    ...present.map(kindField),
  ], modeColumns, "stacking");
}

function showModes(node, view) {
  const noGpu = !columns.some((column) => column.onGpu) && " CUDA is not measured.";
  if (!modeColumns.length) {
    return setChildren(node, heading("Modes beside eager"),
      html("p", {}, "Not measured: all of these results are of eager on the CPU. To add the others, record with ", html("code", {}, "--mode eager,compile,meta,memcheck"), ".", noGpu));
  }
  const present = Object.keys(modeKinds).filter((kind) => differences.some((each) => each.kind === kind));
  const orders = [({ kind }) => present.indexOf(kind), ({ row }) => tierRank(row), ({ column }) => modeColumns.indexOf(column)];
  const shown = differencesOf(view).sort((one, other) => orders.map((order) => order(one) - order(other)).find(Boolean) ?? 0);
  const eagerLine = ({ row, column }) => (cellAt(row, columns[column].twin) ? outcomeLine(cellAt(row, columns[column].twin)) : "not measured");
  setChildren(node, heading("Modes beside eager"),
    muted("The same repro under torch.compile, on meta tensors, under a memory checker or on another device, and where that differs from eager.", noGpu),
    modesTable(present),
    html("ul", { class: "plain muted" }, present.map((kind) => html("li", {}, html("strong", {}, kind), ": ", prose(modeKinds[kind]), "."))),
    html("div", { class: "filters" }, chooser("Environment", "release", [ALL, ...releaseChoices(modeColumns)]),
      chooser("Difference", "kind", [ALL, ...asChoices(present)]), chooser("Tier", "tier", [ALL, ...asChoices(tiers.map((tier) => tier.name))])),
    html("p", { id: "listed", role: "status" }, counted(shown.length, "difference")),
    shown.length > 0 && html("div", { id: "differences" }, table([
      { title: "Case", draw: ({ row, column, kind }) => [cellLink(row, column, html("code", {}, breakable(row.case.id))), muted(`${columns[column].title}: ${kind}`)] },
      { title: "In eager", draw: eagerLine },
      { title: "In that mode", draw: ({ row, column }) => outcomeLine(cellAt(row, column)) },
    ], shown, "stacking even")));
}
