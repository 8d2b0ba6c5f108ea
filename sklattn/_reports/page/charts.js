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
    { label: column.labels[place], count: counts[place], share: counts[place] / rows.length, onclick: () => pick(column, String(place)) }));
  const summary = element("summary", {}, isolated(column.name), column.steps ? " over time" : ": the commonest");
  return element("details", { open: isOpen, hidden: !bars.length }, summary, ...(column.steps ? timeline(column, rows) : []), ...barChart(bars));
}

// The share that `rows` have of each cluster.
function clusterProfile(rows, isOpen, open) {
  const counts = new Map();
  for (const row of rows) counts.set(nodesOf[row].cluster, (counts.get(nodesOf[row].cluster) ?? 0) + 1);
  const bars = [...counts]
    .map(([node, count]) => ({ label: node.name, count, share: count / node.rows.length, onclick: () => open(node) }))
    .sort((a, b) => b.share - a.share);
  return element("details", { open: isOpen, hidden: !bars.length }, element("summary", {}, "Their share of each cluster"), ...barChart(bars));
}

// For an ordered column with more values than shades, the range of each shade.
function rangesOf(column) {
  const places = [...column.labels.keys()].slice(0, -1);
  return [...new Set(column.colours.slice(0, -1))].map((colour) => {
    const own = places.filter((place) => column.colours[place] === colour);
    return own.length > 1 ? `${own[0]}-${own.at(-1)}` : String(own[0]);
  });
}

// The commonest values or each shade's range, or those that hold what is `typed`, and the `picked` one.
function legend(column, typed, picked, pick) {
  const isTyped = termsOf(typed).length > 0;
  const found = placesLike(column, typed).sort((a, b) => column.counts[b] - column.counts[a]);
  const present = found.filter((place) => place !== column.missing);
  const asRanges = column.ordered && !isTyped && column.missing > SHADES.length;
  const values = asRanges ? rangesOf(column) : present.slice(0, VALUES_IN_LEGEND).sort((a, b) => a - b).map(String);
  const others = asRanges ? [] : present.slice(VALUES_IN_LEGEND);
  if (isTyped && present.length > 1) values.unshift(`~${typed.trim()}`);
  if (found.includes(column.missing)) values.push(String(column.missing));
  if (picked !== null && !values.includes(picked)) values.unshift(picked);
  const rowsIn = (places) => [...places].reduce((sum, place) => sum + column.counts[place], 0);
  const buttons = values.map((value) => {
    const { places, label } = choiceOf(column, value);
    const [isAll, isPicked] = [value[0] === "~", value === picked];
    const dot = isPicked || !isAll ? [swatch(isPicked ? PICKED : column.colours[[...places][0]])] : [];
    return element("button", { className: isAll ? "all" : "", ariaPressed: String(isPicked), onclick: () => pick(column, isPicked ? null : value) },
      ...dot, isolated(isAll ? `All ${number(places.size)} with “${value.slice(1)}”` : label), " ", quiet(number(rowsIn(places))));
  });
  const rest = `${counted(others.length, "more value")} in ${counted(rowsIn(others), "row")}`;
  return [...buttons, quiet(others.length ? ` ${rest}: type to find one.` : found.length ? "" : "No value has that.")];
}
