// The list of clusters, the list of rows, the search and the colours.

const HUES = [
  "#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#bcbd22", "#17becf",
  "#5254a3", "#e7ba52", "#637939", "#ad494a", "#a55194", "#6baed6", "#fd8d7c", "#66c2a5", "#b5651d",
];
const SHADES = ["#5b2a86", "#3f51a3", "#2a7fb0", "#1fa187", "#5cb85c", "#b5c420", "#f0b000"];
const [RARE, MISSING, ROWS_AT_ONCE] = ["#8d939a", "#c9cdd2", 100];

const { total, rows: numbers, points, shelves, columns, cells, limit } = JSON.parse(byId("contents").textContent);
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const isolated = (text) => element("bdi", {}, text);
const folded = (text) => text.toUpperCase().toLowerCase().normalize("NFKD").replace(/\p{Diacritic}(?<=\p{M})/gu, "").replaceAll("ς", "σ");

function swatch(colour) {
  const made = element("span", { className: "swatch" });
  made.style.background = colour;
  return made;
}

const clusters = shelves.filter((shelf) => shelf.level === "cluster");
const clusterOf = [];
clusters.forEach((shelf, i) => {
  shelf.colour = shelf.cluster < 0 ? MISSING : HUES[i % HUES.length];
  for (const row of shelf.rows) clusterOf[row] = shelf;
});
const partsOf = (shelf) => shelves.filter((other) => shelves[other.parent] === shelf);

function facts(shelf) {
  const size = counted(shelf.size, "row");
  if (shelf.coverage === null) return `${size} in no cluster`;
  const cluster = shelf.level === "cluster" ? `Cluster ${shelf.cluster} · ` : "";
  return `${cluster}${size} · the name covers ${Math.floor(100 * shelf.coverage + 1e-9)}%`;
}

function describe(row, most = Infinity) {
  const text = cells[0][row].length > most ? `${cells[0][row].slice(0, most)}…` : cells[0][row];
  const values = columns.flatMap(({ name }, i) =>
    cells[i + 1][row] ? [" · ", isolated(name), ": ", isolated(cells[i + 1][row])] : []);
  return [
    element("div", { dir: "auto", className: "text" }, text),
    element("div", { className: "quiet" }, swatch(clusterOf[row].colour), isolated(clusterOf[row].name),
      ` · row ${numbers[row]}`, ...values),
  ];
}

function colours() {
  const column = columns[byId("colour").value];
  byId("legend").hidden = !column;
  if (!column) return clusterOf.map((shelf) => shelf.colour);
  const colour = (place) => ({ "-1": RARE, "-2": MISSING })[place] ?? (column.ordered ? SHADES : HUES)[place];
  const others = [[-1, "(other)"], [-2, "(missing)"]].filter(([place]) => column.places.includes(place));
  byId("legend").replaceChildren(...[...column.legend.entries(), ...others].map(([place, label]) =>
    element("li", {}, swatch(colour(place)), isolated(label))));
  return column.places.map(colour);
}

async function start() {
  byId("heading").textContent = document.title =
    `${counted(total, "row")} in ${counted(clusters.filter((shelf) => shelf.cluster >= 0).length, "cluster")}`;
  const notices = [
    numbers.length < total && `The map, the lists and the search show a sample of ${counted(numbers.length, "row")}. Sizes and names are those of all rows.`,
    limit !== null && `Only the first ${counted(limit, "character")} of a text are shown and searched.`,
  ].filter(Boolean);
  Object.assign(byId("notice"), { textContent: notices.join(" "), hidden: !notices.length });
  byId("colour").append(...columns.map(({ name }, i) => element("option", { value: i }, name)));

  const map = await makeMap(points, shelves, describe);
  const list = byId("rows");
  let [listed, opener, searchable] = [null, null, null];

  const paint = () => map.paint(colours(), listed, [RARE, MISSING]);

  function showMore() {
    const added = listed.slice(list.children.length, list.children.length + ROWS_AT_ONCE).map((row) =>
      element("li", { onpointerenter: () => map.mark(row), onpointerleave: () => map.mark(null) }, ...describe(row)));
    list.append(...added);
    byId("more").hidden = list.children.length === listed.length;
    return added;
  }

  // List `rows` and light them on the map, or with null go back to the clusters.
  function show(rows, title, count) {
    listed = rows;
    byId("clusters").hidden = Boolean(rows);
    byId("listing").hidden = !rows;
    list.replaceChildren();
    paint();
    if (!rows) return;
    byId("title").textContent = title;
    byId("count").textContent = count;
    showMore();
    document.querySelector("aside").scrollTop = 0;
  }

  function open(shelf) {
    const sample = shelf.rows.length < shelf.size ? ` · ${shelf.rows.length.toLocaleString("en")} in the sample` : "";
    show(shelf.rows, shelf.name, facts(shelf) + sample);
  }

  function openCluster(cluster, button) {
    opener = button;
    byId("search").value = "";
    const parts = partsOf(cluster).map((part) => element("button", {
      ariaPressed: "false",
      onclick({ currentTarget: chosen }) {
        const was = chosen.ariaPressed === "true";
        for (const other of parts) other.ariaPressed = String(other === chosen && !was);
        open(was ? cluster : part);
      },
    }, isolated(part.name), ` · ${part.size.toLocaleString("en")}`));
    byId("parts").replaceChildren(...parts);
    open(cluster);
    byId("title").focus();
  }

  function entry(cluster) {
    const button = element("button", { onclick: () => openCluster(cluster, button) },
      swatch(cluster.colour), isolated(cluster.name), element("span", { className: "quiet" }, facts(cluster)));
    return element("li", {}, button, ...cluster.exemplars.map((row) =>
      element("div", { dir: "auto", className: "exemplar" }, cells[0][row].slice(0, 200))));
  }

  for (const shelf of shelves.filter(({ parent }) => parent < 0)) {
    const own = shelf.level === "broad" ? partsOf(shelf) : [shelf];
    const heading = element("h2", {}, isolated(shelf.name), ` · ${counted(shelf.size, "row")}`);
    byId("clusters").append(heading, element("ul", {}, ...own.map(entry)));
  }

  function search() {
    const words = folded(byId("search").value).split(/\s+/).filter(Boolean);
    if (!words.length) return show(null);
    searchable ??= numbers.map((_, row) => folded(cells.map((column) => column[row]).join("\n")));
    const found = [...numbers.keys()].filter((row) => words.every((word) => searchable[row].includes(word)));
    // A word's start is a better match than its inside.
    const starts = (row) => /(^|[^\p{L}\p{N}])$/u.test(searchable[row].slice(0, searchable[row].indexOf(words[0])).slice(-2));
    opener = byId("search");
    byId("parts").replaceChildren();
    show([...found.filter(starts), ...found.filter((row) => !starts(row))], byId("search").value, `${counted(found.length, "row")} found`);
  }

  function back() {
    byId("search").value = "";
    show(null);
    opener?.focus();
  }

  byId("search").oninput = search;
  byId("colour").onchange = paint;
  byId("more").onclick = () => Object.assign(showMore()[0], { tabIndex: -1 }).focus();
  byId("back").onclick = back;
  addEventListener("keydown", (event) => event.key === "Escape" && listed && back());
  if (byId("search").value) search();
  else show(null);
  requestAnimationFrame(() => requestAnimationFrame(() => document.body.removeAttribute("aria-busy")));
}

start();
