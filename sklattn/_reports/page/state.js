// The address holds all that is shown. Each action writes a new state to it, and `render` shows that.

const HOME = { shelf: null, query: "", row: null, column: null, value: null, view: WHOLE_MAP };
const ROWS_AT_ONCE = 100;
// A notebook's frame has no address of its own.
const hasAddress = location.protocol !== "about:";

function addressOf({ shelf, query, row, column, value, view }) {
  const parts = {
    shelf: shelf?.id, search: query || null, row: positions[row], colour: column && columns.indexOf(column), value,
    map: view === WHOLE_MAP ? null : view.map((part) => +part.toFixed(4)).join("_"),
  };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, part]) => (part ?? null) !== null))}`;
}

// Whatever in the address this page does not have is left out.
function stateOfAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const place = (name) => (/^\d+$/.test(parts.get(name)) ? Number(parts.get(name)) : -1);
  const [column, row] = [columns[place("colour")] ?? null, positions.indexOf(place("row"))];
  const view = (parts.get("map") ?? "").split("_").map(Number);
  return {
    shelf: shelves[place("shelf")] ?? null,
    query: parts.get("search") ?? "",
    row: row < 0 ? null : row,
    column,
    value: column?.counts[place("value")] ? place("value") : null,
    view: view.length === 3 && view.every(Number.isFinite) ? view : WHOLE_MAP,
  };
}

let [state, listed, look, viewBeforeRecord] = [null, null, null, WHOLE_MAP];

function go(changes, replaces = false) {
  const next = { ...state, ...changes };
  if (hasAddress && addressOf(next) !== addressOf(state)) {
    history.replaceState(null, "", addressOf(state));
    history[replaces ? "replaceState" : "pushState"](null, "", addressOf(next));
  }
  render(next);
}

const actions = {
  open: (shelf) => go({ shelf, query: "", row: null, value: null, view: WHOLE_MAP }),
  narrow: (shelf) => go({ shelf, row: null }),
  select(row) {
    if (state.row === null) viewBeforeRecord = state.view;
    go({ row, view: map.viewOf(row) });
  },
  pick: (column, value) => go({ column, value, row: null, view: WHOLE_MAP }),
  pickEverywhere: (column, value) => go({ ...HOME, column, value }),
  back: () => go(state.row === null ? { ...HOME, column: state.column } : { row: null, view: viewBeforeRecord }),
  point: (row) => map.point(row),
};

let moveTimer = null; // browsers limit how often the address may change
const map = makeMap({
  onSelect: actions.select,
  onOpen: actions.open,
  onMove(view) {
    state = { ...state, view };
    clearTimeout(moveTimer);
    if (hasAddress) moveTimer = setTimeout(() => history.replaceState(null, "", addressOf(state)), 150);
  },
});

// The rows that the shelf, the value and the search leave, or null if there is none of the three.
function listOf({ shelf, query, column, value }) {
  if (!shelf && value === null && !query.trim()) return null;
  const rows = (shelf?.rows ?? allRows).filter((row) => value === null || column.places[row] === value);
  return query.trim() ? search(query, rows) : { rows };
}

function lookOf({ column, value }) {
  const forms = listed?.forms;
  if (!column) return { forms, colourOf: (row) => shelvesOf[row].cluster.colour, meaningOf: (row) => shelvesOf[row].cluster.name };
  const colourOf = (row) => (column.places[row] === value ? PICKED : column.colours[column.places[row]]);
  return { forms, colourOf, meaningOf: (row) => column.labels[column.places[row]] };
}

function showMore() {
  const shown = byId("rows").children.length;
  const added = listed.rows.slice(shown, shown + ROWS_AT_ONCE).map((row) => rowItem(row, actions, look));
  byId("rows").append(...added);
  byId("more").hidden = shown + added.length === listed.rows.length;
  return added;
}

function renderList({ shelf, query, column, value }) {
  const isWhole = value === null && !query.trim();
  const sample = isWhole && shelf.rows.length < shelf.size ? ` · ${number(shelf.rows.length)} in the sample` : "";
  const near = listed.forgives && listed.rows.length ? " with a near spelling" : "";
  const where = shelf ? ` in this ${LEVELS[shelf.level].toLowerCase()}` : "";
  byId("title").textContent = shelf?.name ?? (value === null ? query : column.labels[value]);
  byId("count").textContent = isWhole ? facts(shelf) + sample : `${counted(listed.rows.length, "row")} found${where}${near}`;
  const above = shelves[shelf?.parent];
  byId("parts").replaceChildren(
    ...(above ? [link(["Part of ", isolated(above.name)], () => actions.narrow(above))] : []),
    ...(shelf?.parts ?? []).map((part) => element("button", { onclick: () => actions.narrow(part) }, isolated(part.name), ` · ${number(part.size)}`)));
  const profiles = isWhole ? columns.map((own) => valueProfile(own, shelf.rows, own === (column ?? columns[0]), actions.pick)) : [];
  if (value !== null && !shelf && !query.trim()) profiles.push(clusterProfile(column, value, actions.narrow));
  byId("profile").replaceChildren(...profiles);
  byId("rows").replaceChildren();
  showMore();
}

// The way back, and a button that lifts each limit on the list.
function renderTrail({ shelf, query, row, column, value }) {
  const button = (text, onclick, more) => element("button", { className: "line", onclick, ...more }, ...text);
  const lifts = (name, changes) => button(["× ", isolated(name)], () => go(changes), { title: `Do not limit to ${name}` });
  const limits = [
    shelf && lifts(shelf.name, { shelf: null }),
    value !== null && lifts(column.labels[value], { value: null }),
    query.trim() && lifts(query, { query: "" }),
  ].filter(Boolean);
  const back = button([row !== null && listed ? "← The list" : "← All clusters"], actions.back, { id: "back" });
  back.style.flex = "none";
  byId("trail").replaceChildren(back, ...(row === null && limits.length > 1 ? limits : []));
  byId("trail").hidden = !listed && row === null;
}

function renderLegend({ column, value }) {
  byId("legend").hidden = !column;
  if (!column) return;
  const order = column.ordered ? ", from dark to light" : "";
  byId("legend").firstElementChild.replaceChildren(isolated(column.name), `: ${counted(column.missing, "value")}${order}`);
  byId("values").replaceChildren(...legend(column, byId("find-value").value, value, actions.pick));
}

function render(next) {
  const before = state ?? {};
  const changed = (...names) => names.some((name) => before[name] !== next[name]);
  const isNewList = changed("shelf", "query", "column", "value");
  state = next;
  if (isNewList) {
    listed = listOf(state);
    look = lookOf(state);
    if (listed) renderList(state);
  }
  if (byId("search").value !== state.query) byId("search").value = state.query;
  byId("search").placeholder = state.shelf ? `Search in ${state.shelf.name}` : "Search the rows";
  byId("colour").value = state.column ? columns.indexOf(state.column) : "";
  if (changed("column")) byId("find-value").value = "";
  if (changed("column", "value")) renderLegend(state);
  renderTrail(state);
  byId("clusters").hidden = Boolean(listed) || state.row !== null;
  byId("clusters").classList.toggle("plain", Boolean(state.column));
  byId("listing").hidden = !listed || state.row !== null;
  byId("record").hidden = state.row === null;
  byId("record").replaceChildren(...(state.row === null ? [] : record(state.row, actions, look)));
  map.show({ view: state.view, selected: state.row, rows: listed?.rows ?? allRows, colourOf: look.colourOf });
  if (before.view && (isNewList || changed("row"))) followWithFocus(before, isNewList);
}

// Scroll to what is new. The keyboard goes there too, unless it is in the search box or the menu.
function followWithFocus(before, isNewList) {
  const cameFrom = !isNewList && state.row === null && byId("rows").querySelector(`[data-row="${before.row}"]`);
  const opened = byId("clusters").querySelectorAll("li > :first-child")[clusters.indexOf(before.shelf)];
  const home = opened ?? byId("clusters").querySelector("button");
  const target = state.row !== null ? byId("record").firstChild : listed ? cameFrom || byId("title") : home;
  const showsLegend = state.column && before.column !== state.column && state.value === null;
  (showsLegend ? byId("legend") : target).scrollIntoView({ block: target.tagName === "H2" ? "start" : "nearest" });
  if (!document.activeElement.closest("header")) target.focus({ preventScroll: true });
}

byId("heading").textContent = document.title =
  `${counted(total, "row")} in ${counted(clusters.filter((shelf) => shelf.cluster >= 0).length, "cluster")}`;
const notices = [
  allRows.length < total && `The map, the lists, the charts and the search show a sample of ${counted(allRows.length, "row")}. Sizes and names are those of all rows.`,
  limit !== null && `Only the first ${counted(limit, "character")} of a text are shown and searched.`,
].filter(Boolean);
Object.assign(byId("notice"), { textContent: notices.join(" "), hidden: !notices.length });
byId("colour").append(...columns.map(({ name }, i) => element("option", { value: i }, name)));
byId("colour").parentNode.hidden = !columns.length;
byId("clusters").append(...clusterList(actions));

// All the letters of one search are one step back.
byId("search").oninput = ({ target }) => go({ query: target.value, row: null, view: WHOLE_MAP }, Boolean(state.query) && state.row === null);
byId("search").onkeydown = (event) => {
  if (event.key !== "Enter" || !listed) return;
  event.preventDefault();
  byId("rows").querySelector("button")?.focus();
};
byId("colour").onchange = ({ target }) => go({ column: columns[target.value] ?? null, value: null });
byId("find-value").oninput = () => renderLegend(state);
byId("more").onclick = () => showMore()[0].firstChild.focus();
addEventListener("keydown", (event) => event.key === "Escape" && event.target.type !== "search" && actions.back());
addEventListener("popstate", () => render(stateOfAddress()));
render(hasAddress ? stateOfAddress() : HOME);
requestAnimationFrame(() => requestAnimationFrame(() => document.body.removeAttribute("aria-busy")));
