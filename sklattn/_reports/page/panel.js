// The pieces of the side panel. `actions` says what a click does, and `look` how a row is shown.

const LEVELS = { broad: "Group", cluster: "Cluster", narrow: "Sub-cluster" };

const link = (text, onclick) => element("button", { className: "link", dir: "auto", onclick }, ...text);

function facts(node) {
  const size = counted(node.size, "row");
  if (node.cluster < 0) return `${size} in no cluster`;
  const kind = node.level === "cluster" ? `Cluster ${node.cluster}` : LEVELS[node.level];
  const named = node.coverage ? ` · ${percent(node.coverage)} have a phrase of its name` : "";
  return `${kind} · ${size}${named}`;
}

function clusterList(actions) {
  const entry = (node) => element("li", {},
    element("button", { className: "wide", onclick: () => actions.open(node) }, swatch(node.colour), isolated(node.name), quiet(facts(node))),
    ...node.exemplars.map((row) => element("button",
      { dir: "auto", className: "wide line exemplar", tabIndex: -1, onclick: () => actions.select(row) }, shortened(headingOf(row), 200))));
  return nodes.filter(({ parent }) => parent < 0).flatMap((node) => {
    const title = [isolated(node.name), ` · ${counted(node.size, "row")}`];
    const heading = element("h2", {}, element("button", { className: "wide", onclick: () => actions.open(node) }, ...title));
    return [heading, element("ul", {}, ...(node.level === "broad" ? node.parts : [node]).map(entry))];
  });
}

// A row in a list: its heading, the other columns that match the search, and its colour's meaning.
function rowItem(row, actions, look) {
  const heading = headingField(row);
  const matching = fields.filter((field) => field !== heading || field.cells[row].length > 300).flatMap((field) => {
    const pieces = marked(field.cells[row].slice(field === heading ? 280 : 0), look.forms);
    if (pieces.length === 1) return [];
    const before = pieces[0].length > 40 ? `…${pieces[0].slice(-40)}` : pieces[0];
    const after = pieces.slice(1, 9).map((piece) => (typeof piece === "string" ? shortened(piece, 40) : piece));
    return quiet(isolated(field.name), ": ", isolated(before, ...after));
  });
  const button = element("button", { className: "wide row", onclick: () => actions.select(row) },
    element("span", { dir: "auto", className: "text" }, ...marked(shortened(headingOf(row), 300), look.forms)),
    ...matching,
    quiet(swatch(look.colourOf(row)), isolated(look.meaningOf(row))));
  button.dataset.row = row;
  button.onpointermove = (event) => event.pointerType === "touch" || actions.point(row);
  button.onpointerleave = () => actions.point(null);
  return element("li", {}, button);
}

function record(row, actions, look) {
  const heading = headingField(row);
  const cells = fields.filter((field) => field !== heading && field.cells[row]).flatMap((field) => {
    const text = marked(field.cells[row], look.forms);
    const value = field.places ? [link(text, () => actions.pickEverywhere(field, String(field.places[row])))] : text;
    return [element("dt", { dir: "auto" }, field.name), element("dd", { dir: "auto" }, ...value)];
  });
  const places = Object.entries(nodesOf[row]).flatMap(([level, node]) => [
    element("dt", {}, LEVELS[level]),
    element("dd", {}, link([node.name], () => actions.open(node)), ` · ${counted(node.size, "row")}`),
  ]);
  return [
    element("h2", { dir: "auto", tabIndex: -1 }, ...marked(headingOf(row), look.forms)),
    element("dl", {}, ...cells),
    element("dl", { id: "places" }, ...places),
    element("h3", { hidden: !similar[row].length }, "The rows most like it"),
    element("ol", { id: "similar" }, ...similar[row].map((other) => rowItem(other, actions, { ...look, forms: null }))),
  ];
}
