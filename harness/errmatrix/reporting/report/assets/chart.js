// An axis's scores by release, above its counts of unchecked repros.

const DASHES = ["none", "6 3", "2 3", "8 3 2 3"];
const CHART = { height: 232, left: 30, right: 78, top: 18, scores: 128, barsTop: 162, bars: 200 };

const crashesIn = (column) => (column.counts.crashed ?? 0) + (column.counts.hung ?? 0);
const acceptancesIn = (column) => column.counts.accepted ?? 0;

function scoreLines(series, x) {
  const pointsOf = (family) => series.map((column, at) => ({ at, score: column.scores[family] })).filter(({ score }) => score !== null);
  const scored = families.filter((family) => pointsOf(family).length);
  const all = scored.flatMap(pointsOf).map(({ score }) => score);
  const lastScore = (family) => pointsOf(family).at(-1).score;
  const low = Math.max(0, Math.floor(Math.min(...all, 100) / 10 - 0.01) * 10);
  const high = Math.min(100, Math.max(low + 10, Math.ceil(Math.max(...all, 0) / 10) * 10));
  const y = (score) => CHART.scores - ((score - low) / (high - low)) * (CHART.scores - CHART.top - 6);
  const [left, right] = [CHART.left, x(series.length - 0.5)];
  const rules = [low, (low + high) / 2, high].map((score) => [
    svg("line", { class: "rule", x1: left, x2: right, y1: y(score), y2: y(score) }),
    svg("text", { x: left - 6, y: y(score) + 4, "text-anchor": "end" }, String(score)),
  ]);
  let labelY = -Infinity;
  const lines = scored.sort((one, other) => lastScore(other) - lastScore(one)).map((family) => {
    const points = pointsOf(family);
    labelY = Math.max(y(lastScore(family)) + 4, labelY + 13);
    const look = families.indexOf(family) % DASHES.length;
    return svg("g", { class: `series series-${look}` },
      svg("polyline", { points: points.map(({ score, at }) => `${x(at)},${y(score)}`).join(" "), "stroke-dasharray": DASHES[look] }),
      points.map(({ score, at }) => svg("circle", { cx: x(at), cy: y(score), r: 2.5 }, svg("title", {}, `${series[at].title}, ${family}: ${score}`))),
      svg("text", { x: right + 4, y: labelY }, `${family} ${lastScore(family).toFixed(1)}`));
  });
  return [svg("text", { x: 0, y: 10 }, `Score of the ${tiers[0].name} cases, out of 100`), rules, lines];
}

function uncheckedBars(series, x, step) {
  const most = Math.max(1, ...series.map((column) => crashesIn(column) + acceptancesIn(column)));
  const [unit, width] = [(CHART.bars - CHART.barsTop) / most, Math.min(26, step * 0.6)];
  const bars = series.map((column, at) => {
    const [crashes, accepted] = [crashesIn(column) * unit, acceptancesIn(column) * unit];
    return svg("g", { class: column.isPartial ? "of-partial" : undefined },
      svg("title", {}, `${column.title}: of ${counted(column.repros, "repro")}, ${crashesIn(column)} crash and ${acceptancesIn(column)} are accepted unchecked`),
      svg("rect", { class: "acceptances", x: x(at) - width / 2, width, y: CHART.bars - crashes - accepted, height: accepted }),
      svg("rect", { class: "crashes", x: x(at) - width / 2, width, y: CHART.bars - crashes, height: crashes }));
  });
  return [svg("text", { x: 0, y: CHART.barsTop - 8 }, `Repros that crash (solid) or are accepted; the tallest bar is ${most}`), bars];
}

function seriesOf(axis) {
  const partial = gapsIn(axis);
  return axis.columns.map((column, at) =>
    ({ ...columns[column].tally, title: columns[column].title, label: axis.labels[at], isPartial: partial.has(column) }));
}

function chart(axis, width) {
  const series = seriesOf(axis);
  const step = (width - CHART.left - CHART.right) / series.length;
  const x = (at) => CHART.left + (at + 0.5) * step;
  const every = Math.ceil(22 / step);
  const labels = series.map((column, at) => {
    const place = `translate(${x(at)} ${CHART.bars + 13})`;
    const turned = step < column.label.length * 7 ? { transform: `${place} rotate(-40) translate(6 0)`, "text-anchor": "end" } : {};
    return (series.length - 1 - at) % every === 0 && svg("text", { transform: place, "text-anchor": "middle", ...turned }, column.label);
  });
  const label = `Scores and unchecked repros of ${axis.label}, from ${series[0].label} to ${series.at(-1).label}`;
  return svg("svg", { class: "chart", viewBox: `0 0 ${width} ${CHART.height}`, role: "img", "aria-label": label },
    scoreLines(series, x), uncheckedBars(series, x, step), labels);
}
