// What the page holds, and the helpers that show it. A row is a place in the page's sample.

const byId = (id) => document.getElementById(id);

// A user's text only ever enters the page as a string among `children`, or as a property.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const isolated = (...text) => element("bdi", {}, ...text);
const quiet = (...text) => element("span", { className: "quiet" }, ...text);
const number = (n) => n.toLocaleString("en");
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const isPhone = () => matchMedia("(max-width: 700px)").matches;
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);

function swatch(colour) {
  const made = element("span", { className: "swatch" });
  made.style.background = colour;
  return made;
}

const HUES = [
  "#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#bcbd22", "#17becf",
  "#5254a3", "#e7ba52", "#637939", "#ad494a", "#a55194", "#6baed6", "#fd8d7c", "#66c2a5", "#b5651d",
];
const SHADES = ["#5b2a86", "#3f51a3", "#2a7fb0", "#1fa187", "#5cb85c", "#b5c420", "#f0b000"];
const [RARE, MISSING, PICKED] = ["#8d939a", "#c9cdd2", "#e4007c"];

// `nodes` are the groups, the clusters and the sub-clusters.
// `fields` are the columns of text and then the further `columns`, which also have values.
const { total, positions, points, similar, nodes, fields, limit, notice } = JSON.parse(byId("contents").textContent);
const columns = fields.filter((field) => field.places);
const allRows = [...positions.keys()];
const clusters = nodes.filter((node) => node.level === "cluster");
const nodesOf = allRows.map(() => ({}));

nodes.forEach((node, id) => {
  Object.assign(node, { id, parts: [] });
  nodes[node.parent]?.parts.push(node);
  for (const row of node.rows) nodesOf[row][node.level] = node;
});
clusters.forEach((node, i) => {
  const further = `hsl(${(137.5 * i) % 360} 55% ${38 + 11 * (i % 3)}%)`;
  node.colour = node.cluster < 0 ? MISSING : HUES[i] ?? further;
});

// How many of `rows` have each of a column's values. The last value is the missing one.
function valueCounts(column, rows) {
  const counts = column.labels.map(() => 0);
  for (const row of rows) counts[column.places[row]] += 1;
  return counts;
}

for (const column of columns) {
  column.missing = column.labels.push("(missing)") - 1;
  column.places = column.places.map((place) => (place < 0 ? column.missing : place));
  column.counts = valueCounts(column, allRows);
  const present = allRows.length - column.counts[column.missing];
  let before = 0;
  column.colours = column.counts.map((count, place) => {
    if (place === column.missing) return MISSING;
    if (!column.ordered) return HUES[place] ?? RARE;
    const share = column.missing > SHADES.length ? ((before += count) - count / 2) / present : (place + 0.5) / column.missing;
    return SHADES[Math.min(Math.floor(share * SHADES.length), SHADES.length - 1)];
  });
}

// The values of `column` that hold each word of what is `typed`, or else words that start so.
// Neighbouring words count as one too, as "Harper Collins" is also "HarperCollins".
function placesLike(column, typed) {
  const wanted = termsOf(typed);
  column.keys ??= column.labels.map((label) => termsOf(label).flatMap((term, i, all) => [term, term + (all[i + 1] ?? "")]));
  const having = (matches) => [...column.counts.keys()].filter((place) => {
    const has = (term) => column.keys[place].some((key) => matches(key, term));
    return column.counts[place] && (wanted.every(has) || has(wanted.join("")));
  });
  const whole = having((key, term) => key === term);
  return whole.length ? whole : having((key, term) => key.startsWith(term));
}

// What a `value` picks: "3" is one of the column's values, "3-7" a range, and "~text" all like that.
function choiceOf(column, value) {
  if (!column || value === null) return null;
  const range = /^(\d+)(?:-(\d+))?$/.exec(value);
  const [first, last] = range ? [Number(range[1]), Number(range[2] ?? range[1])] : [];
  const places = range ? [...column.counts.keys()].slice(first, last + 1) : value[0] === "~" ? placesLike(column, value.slice(1)) : [];
  if (!places.length) return null;
  const ends = [...new Set([column.labels[places[0]], column.labels[places.at(-1)]])];
  return { places: new Set(places), label: range ? ends.join(" to ") : `${column.name} with “${value.slice(1)}”` };
}

// The field that heads a row: its first that is not empty.
const headingField = (row) => fields.find((field) => field.cells[row]) ?? fields[0];
const headingOf = (row) => headingField(row).cells[row] || "(empty)";
