// The address holds all that is shown. Each action writes a new state to it, and `render` shows that.

const HOME = { node: null, query: "", row: null, column: null, value: null, view: WHOLE_MAP };
const ROWS_AT_ONCE = 100;
// A notebook's frame has no address of its own.
const hasAddress = location.protocol !== "about:";

function addressOf({ node, query, row, column, value, view }) {
  const parts = {
    shelf: node?.id, search: query || null, row: positions[row], colour: column && columns.indexOf(column), value,
    map: view === WHOLE_MAP ? null : view.map((part) => +part.toFixed(4)).join("_"),
  };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, part]) => (part ?? null) !== null))}`;
}

// Whatever in the address this page does not have is left out.
function stateOfAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const place = (name) => (/^\d+$/.test(parts.get(name)) ? Number(parts.get(name)) : -1);
  const [column, row] = [columns[place("colour")] ?? null, positions.indexOf(place("row"))];
  const value = parts.get("value");
  const view = (parts.get("map") ?? "").split("_").map(Number);
  return {
    node: nodes[place("shelf")] ?? null,
    query: parts.get("search") ?? "",
    row: row < 0 ? null : row,
    column,
    value: choiceOf(column, value) ? value : null,
    view: view.length === 3 && view.every(Number.isFinite) ? view : WHOLE_MAP,
    previous: previousByEntry.get(history.state) ?? null,
  };
}

let [state, listed, look, chartsSearches, isGoingBack] = [null, null, null, false, false];
// Each state knows the `previous` one, as a notebook's frame has no history. This holds that for
// each entry of the browser's.
const previousByEntry = new Map();

function go(changes, replaces = false, isBack = false) {
  const next = { ...state, ...changes };
  if (addressOf(next) === addressOf(state)) return render(next);
  if (!replaces && !("previous" in changes)) next.previous = state;
  if (hasAddress) {
    const entry = Math.random();
    previousByEntry.set(entry, next.previous);
    history.replaceState(history.state, "", addressOf(state));
    history[replaces ? "replaceState" : "pushState"](entry, "", addressOf(next));
  }
  render(next, isBack);
}

const home = () => ({ ...HOME, column: state.column });
const actions = {
  open: (node) => go({ node, query: "", row: null, value: null, view: WHOLE_MAP }),
  narrow: (node) => go({ node, row: null }),
  select: (row) => go({ row, view: map.viewOf(row) }),
  pick: (column, value) => go({ column, value, row: null, view: WHOLE_MAP }),
  pickEverywhere: (column, value) => go({ ...HOME, column, value }),
  back() {
    if (isGoingBack) return;
    if (hasAddress && state.previous) {
      isGoingBack = true;
      return history.back();
    }
    // A page that a link has opened has no step before it, so there this leads up.
    go({ previous: null, ...(state.previous ?? (state.row === null ? home() : { row: null, view: WHOLE_MAP })) }, true, true);
  },
  point: (row) => map.point(row),
};

let moveTimer = null; // browsers limit how often the address may change
const map = makeMap({
  onSelect: actions.select,
  onOpen: actions.open,
  onMove(view) {
    state = { ...state, view };
    clearTimeout(moveTimer);
    if (hasAddress) moveTimer = setTimeout(() => history.replaceState(history.state, "", addressOf(state)), 150);
  },
});

// The rows that the node, the value and the search leave, or null if there is none of the three.
function listOf({ node, query, column, value }) {
  const choice = choiceOf(column, value);
  if (!node && !choice && !query.trim()) return null;
  const rows = (node?.rows ?? allRows).filter((row) => !choice || choice.places.has(column.places[row]));
  return { choice, ...(query.trim() ? search(query, rows) : { rows, nExact: rows.length }) };
}

function lookOf({ column }) {
  const { forms, choice } = listed ?? {};
  if (!column) return { forms, colourOf: (row) => nodesOf[row].cluster.colour, meaningOf: (row) => nodesOf[row].cluster.name };
  const colourOf = (row) => (choice?.places.has(column.places[row]) ? PICKED : column.colours[column.places[row]]);
  return { forms, colourOf, meaningOf: (row) => column.labels[column.places[row]] };
}

function showMore() {
  const shown = byId("rows").children.length;
  const added = listed.rows.slice(shown, shown + ROWS_AT_ONCE).map((row) => rowItem(row, actions, look));
  byId("rows").append(...added);
  byId("more").hidden = shown + added.length === listed.rows.length;
  return added;
}

function countOf({ rows, nExact }, where) {
  const nNear = rows.length - nExact;
  if (nNear && !nExact) return `${counted(nNear, "row")} found${where} with a near spelling`;
  return `${counted(nExact, "row")} found${where}${nNear ? `, and ${number(nNear)} with a near spelling` : ""}`;
}

// A link to the rows that a search finds outside its node or its value, if there are any.
function elsewhere(query) {
  const [everywhere, isListed] = [search(query, allRows), new Set(listed.rows)];
  const n = everywhere.rows.slice(0, everywhere.nExact || undefined).filter((row) => !isListed.has(row)).length;
  return n ? [link([`${counted(n, "row")} found elsewhere: search all rows`], () => go({ node: null, value: null }))] : [];
}

function renderList({ node, query, column }) {
  const [{ choice, rows }, isSearch] = [listed, Boolean(query.trim())];
  const isWhole = !choice && !isSearch;
  const sample = isWhole && node.rows.length < node.size ? ` · ${number(node.rows.length)} in the sample` : "";
  const where = node ? ` in this ${LEVELS[node.level].toLowerCase()}` : choice && isSearch ? " with this value" : "";
  byId("title").textContent = node?.name ?? choice?.label ?? query;
  byId("count").textContent = isWhole ? `${facts(node)}${sample}${node.cluster < 0 ? "" : " · the most typical first"}` : countOf(listed, where);
  byId("elsewhere").replaceChildren(...(isSearch && (node || choice) ? elsewhere(query) : []));
  const [above, isListed] = [nodes[node?.parent], new Set(rows)];
  const parts = (node?.parts ?? []).map((part) => [part, isWhole ? part.size : part.rows.filter((row) => isListed.has(row)).length]);
  byId("parts").replaceChildren(
    ...parts.filter(([, size]) => size).map(([part, size]) => (
      element("button", { className: "part", onclick: () => actions.narrow(part) }, isolated(part.name), ` · ${number(size)}`))),
    ...(above ? [link(["Part of ", isolated(above.name)], () => actions.narrow(above))] : []));
  // On a phone the charts start closed, so that the rows are in view.
  const first = isPhone() ? null : column ?? columns[0];
  const profiles = isWhole ? columns.map((own) => valueProfile(own, rows, own === first, actions.pick)) : [];
  if (!node) {
    profiles.push(clusterProfile(rows.slice(0, listed.nExact || undefined), isSearch ? chartsSearches : !isPhone(), actions.narrow));
    if (isSearch) profiles[0].ontoggle = ({ target }) => (chartsSearches = target.open);
  }
  byId("profile").replaceChildren(...profiles);
  byId("rows").replaceChildren();
  showMore();
}

// In the search box, a button for each limit on the search, which lifts it.
function renderScope({ node }) {
  const lifts = (name, changes) => element("button",
    { className: "line", title: `Do not limit to ${name}`, onclick: () => go(changes) }, "× ", isolated(name));
  const limits = [node && lifts(node.name, { node: null }), listed?.choice && lifts(listed.choice.label, { value: null })].filter(Boolean);
  byId("scope").replaceChildren(...limits);
  byId("search").placeholder = limits.length ? "Search in these" : "Search the rows";
}

function renderLegend({ column, value }) {
  byId("legend").hidden = !column;
  if (!column) return;
  const order = column.ordered ? ", from purple to yellow" : "";
  byId("legend").firstElementChild.replaceChildren(isolated(column.name), `: ${counted(column.missing, "value")}${order}`);
  byId("values").replaceChildren(...legend(column, byId("find-value").value, value, actions.pick));
}

function render(next, isBack = false) {
  const before = state ?? {};
  const changed = (...names) => names.some((name) => before[name] !== next[name]);
  const isNewList = changed("node", "query", "column", "value");
  state = next;
  if (isNewList) {
    listed = listOf(state);
    look = lookOf(state);
    if (listed) renderList(state);
  }
  if (byId("search").value !== state.query) byId("search").value = state.query;
  byId("colour").value = state.column ? columns.indexOf(state.column) : "";
  if (changed("column")) byId("find-value").value = "";
  if (changed("column", "value")) renderLegend(state);
  renderScope(state);
  byId("trail").hidden = !listed && state.row === null;
  byId("clusters").hidden = Boolean(listed) || state.row !== null;
  byId("clusters").classList.toggle("plain", Boolean(state.column));
  byId("listing").hidden = !listed || state.row !== null;
  byId("record").hidden = state.row === null;
  byId("record").replaceChildren(...(state.row === null ? [] : record(state.row, actions, look)));
  map.show({ view: state.view, selected: state.row, rows: listed?.rows ?? allRows, colourOf: look.colourOf });
  if (before.view && (isNewList || changed("row"))) followWithFocus(before, isBack);
}

// Scroll to what is new. The keyboard goes there too, unless it is in the search box or the menu.
function followWithFocus(before, isBack) {
  const cameFrom = isBack && state.row === null && byId("rows").querySelector(`[data-row="${before.row}"]`);
  const opened = byId("clusters").querySelectorAll("li > :first-child")[clusters.indexOf(before.node)];
  const first = opened ?? byId("clusters").querySelector("button");
  const target = state.row !== null ? byId("record").firstChild : listed ? cameFrom || byId("title") : first;
  const showsLegend = state.column && before.column !== state.column && state.value === null;
  (showsLegend ? byId("legend") : target).scrollIntoView({ block: target.tagName === "H2" ? "start" : "nearest" });
  if (!document.activeElement.closest("header")) target.focus({ preventScroll: true });
}

byId("heading").textContent = document.title =
  `${counted(total, "row")} in ${counted(clusters.filter((node) => node.cluster >= 0).length, "cluster")}`;
const notices = [
  notice,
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
byId("find-value").onkeydown = ({ key, target }) => {
  if (key !== "Enter" || !target.value.trim()) return;
  const [first, ...others] = placesLike(state.column, target.value);
  if (first !== undefined) actions.pick(state.column, others.length ? `~${target.value.trim()}` : String(first));
};
byId("more").onclick = () => showMore()[0].firstChild.focus();
addEventListener("keydown", (event) => event.key === "Escape" && event.target.type !== "search" && !byId("trail").hidden && actions.back());
byId("back").onclick = actions.back;
byId("home").onclick = () => go(home());
addEventListener("popstate", () => {
  isGoingBack = false;
  render(stateOfAddress(), true);
});
render(hasAddress ? stateOfAddress() : { ...HOME, previous: null });
requestAnimationFrame(() => requestAnimationFrame(() => document.body.removeAttribute("aria-busy")));
