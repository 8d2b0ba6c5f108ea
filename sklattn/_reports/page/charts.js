// The legend and the small charts. Each value and each cluster in them can be picked.

const [VALUES_IN_LEGEND, VALUES_IN_CHART] = [HUES.length, 6];

const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const commonestFirst = (counts) => [...counts.keys()].filter((place) => counts[place]).sort((a, b) => counts[b] - counts[a]);

// `bars` have a label, a count, the share that this is, and what a click does.
function barChart(bars) {
  const greatest = Math.max(...bars.map(({ share }) => share));
  return bars.map(({ label, count, share, onclick }) => {
    const bar = element("i", {});
    bar.style.width = `${(100 * share) / greatest}%`;
    const name = element("span", { className: "line", dir: "auto", title: label }, label);
    return element("button", { className: "wide bar", onclick }, name, bar, quiet(`${percent(share)} · ${number(count)}`));
  });
}

function timeline(column, rows) {
  const counts = valueCounts(column, rows).slice(0, -1);
  const used = [...counts.keys()].filter((place) => counts[place]);
  if (!used.length) return [];
  const [first, last, peak] = [used[0], used.at(-1), commonestFirst(counts)[0]];
  const span = column.steps[last] - column.steps[first] + 1;
  const bars = used.map((place) => {
    const bar = element("i", { title: `${column.labels[place]}: ${counted(counts[place], "row")}` });
    const left = (100 * (column.steps[place] - column.steps[first])) / span;
    Object.assign(bar.style, { left: `${left}%`, width: `${90 / span}%`, height: `${(100 * counts[place]) / counts[peak]}%` });
    return bar;
  });
  const most = `most in ${column.labels[peak]}: ${counted(counts[peak], "row")}`;
  return [
    element("div", { className: "timeline", role: "img", ariaLabel: `Rows over time, ${most}` }, ...bars),
    element("div", { className: "ends" }, quiet(column.labels[first]), quiet(most), quiet(column.labels[last])),
  ];
}

// The commonest values of `rows`, and their number over time if the column holds times.
function valueProfile(column, rows, isOpen, pick) {
  const counts = valueCounts(column, rows);
  const bars = commonestFirst(counts).filter((place) => place !== column.missing).slice(0, VALUES_IN_CHART).map((place) => (
    { label: column.labels[place], count: counts[place], share: counts[place] / rows.length, onclick: () => pick(column, place) }));
  const summary = element("summary", {}, isolated(column.name), column.steps ? " over time" : ": the commonest");
  return element("details", { open: isOpen, hidden: !bars.length }, summary, ...(column.steps ? timeline(column, rows) : []), ...barChart(bars));
}

// The share that the rows of one value have of each cluster.
function clusterProfile(column, place, open) {
  const bars = clusters
    .map((shelf) => ({ shelf, count: shelf.rows.filter((row) => column.places[row] === place).length }))
    .filter(({ count }) => count)
    .map(({ shelf, count }) => ({ label: shelf.name, count, share: count / shelf.rows.length, onclick: () => open(shelf) }))
    .sort((a, b) => b.share - a.share);
  return element("details", { open: true }, element("summary", {}, "Its share of each cluster"), ...barChart(bars));
}

// The commonest values, or those that hold what is `typed`, and always the `picked` one.
function legend(column, typed, picked, pick) {
  const wanted = termsOf(typed);
  const fits = (place) => !wanted.length || wanted.every((term) => termsOf(column.labels[place]).join("").includes(term));
  const found = commonestFirst(column.counts).filter(fits);
  const shown = new Set(found.filter((place) => place !== column.missing).slice(0, VALUES_IN_LEGEND));
  for (const place of [picked, column.missing]) if (place === picked ? place !== null : found.includes(place)) shown.add(place);
  const buttons = [...shown].sort((a, b) => a - b).map((place) => element(
    "button",
    { ariaPressed: String(place === picked), onclick: () => pick(column, place === picked ? null : place) },
    swatch(place === picked ? PICKED : column.colours[place]), isolated(column.labels[place]), " ", quiet(number(column.counts[place]))));
  const others = found.filter((place) => !shown.has(place));
  const rest = `${counted(others.length, "more value")} in ${counted(others.reduce((sum, place) => sum + column.counts[place], 0), "row")}`;
  return [...buttons, quiet(others.length ? ` ${rest}: type to find one.` : found.length ? "" : "No value has that.")];
}
