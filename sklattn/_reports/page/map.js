"use strict";
// The map. Bokeh draws, pans and zooms the points; names and the tip are ordinary elements.

const byId = (id) => document.getElementById(id);

// A user's text only ever enters the page as a string among `children`.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function makeMap([xs, ys], shelves, describe) {
  const [box, tip, marker] = ["map", "tip", "marker"].map(byId);
  await Bokeh.embed.embed_item(JSON.parse(byId("figure").textContent), "plot");
  const [plot, source] = ["map", "points"].map((name) => Bokeh.documents[0].get_model_by_name(name));
  const { x_range: across, y_range: up } = plot;
  // The map takes the keys itself, so Bokeh's parts need no stop of the Tab key.
  (function skip(root) {
    for (const node of root.querySelectorAll("*")) {
      if (node.tabIndex >= 0) node.tabIndex = -1;
      if (node.shadowRoot) skip(node.shadowRoot);
    }
  })(byId("plot"));
  const dot = Math.max(3, Math.min(9, 400 / Math.sqrt(xs.length)));
  let lit = null; // the rows that stand out, or null for all

  const perUnit = () => box.clientWidth / (across.end - across.start);
  const wholeScale = () => 0.94 * Math.min(box.clientWidth, box.clientHeight);
  const centre = () => [(across.start + across.end) / 2, (up.start + up.end) / 2];
  const onScreen = (x, y) => [(x - across.start) * perUnit(), (up.end - y) * perUnit()];

  function look(x, y, scale) {
    const [wide, high] = [box.clientWidth / scale / 2, box.clientHeight / scale / 2];
    across.setv({ start: x - wide, end: x + wide });
    up.setv({ start: y - high, end: y + high });
  }

  // A greater shelf's name comes first, and a name that would overlap it is left out.
  const names = shelves
    .filter((shelf) => shelf.level !== "broad" && shelf.at && shelf.cluster >= 0)
    .sort((a, b) => (a.level === "narrow") - (b.level === "narrow") || b.size - a.size)
    .map((shelf) => ({ shelf, node: element("div", { dir: "auto", className: shelf.level }, shelf.name) }));
  byId("names").append(...names.map(({ node }) => node));

  function placeNames() {
    const [taken, near] = [[], perUnit() > 2.2 * wholeScale()];
    const [width, height] = [box.clientWidth, box.clientHeight];
    const found = names.map(({ shelf, node }) => [...onScreen(...shelf.at), node.offsetWidth, node.offsetHeight]);
    names.forEach(({ shelf, node }, i) => {
      const [x, y, w, h] = found[i];
      const [left, top] = [Math.max(0, Math.min(x - w / 2, width - w)), y - h / 2];
      const shown = (near || shelf.level === "cluster") && x >= 0 && x <= width && y >= 0 && y <= height &&
        taken.every(([l, t, r, b]) => left >= r || left + w <= l || top >= b || top + h <= t);
      if (shown) taken.push([left, top, left + w, top + h]);
      node.style.visibility = shown ? "visible" : "hidden";
      node.style.transform = `translate(${left}px, ${top}px)`;
    });
  }

  function mark(row) {
    tip.hidden = true;
    marker.hidden = row === null;
    if (row === null) return;
    const [x, y] = onScreen(xs[row], ys[row]);
    Object.assign(marker.style, { left: `${x}px`, top: `${y}px` });
  }

  function point(event) {
    const { left, top } = box.getBoundingClientRect();
    const [px, py, scale] = [event.clientX - left, event.clientY - top, perUnit()];
    const [x, y] = [across.start + px / scale, up.end - py / scale];
    let [best, least] = [null, ((event.pointerType === "touch" ? 20 : 10) / scale) ** 2];
    for (const row of lit ?? xs.keys()) {
      const square = (xs[row] - x) ** 2 + (ys[row] - y) ** 2;
      if (square < least) [best, least] = [row, square];
    }
    mark(best);
    if (best === null) return;
    tip.replaceChildren(...describe(best, 400));
    tip.hidden = false;
    tip.style.left = `${Math.max(0, Math.min(px + 12, box.clientWidth - tip.offsetWidth))}px`;
    const below = py + 14 + tip.offsetHeight < box.clientHeight;
    tip.style.top = `${below ? py + 14 : Math.max(0, py - 14 - tip.offsetHeight)}px`;
  }

  function press(key) {
    const [[x, y], scale] = [centre(), perUnit()];
    const step = 60 / scale;
    const view = {
      ArrowLeft: [x - step, y, scale], ArrowRight: [x + step, y, scale],
      ArrowUp: [x, y + step, scale], ArrowDown: [x, y - step, scale],
      "+": [x, y, scale * 1.5], "=": [x, y, scale * 1.5], "-": [x, y, scale / 1.5],
      0: [0.5, 0.5, wholeScale()],
    }[key];
    if (view) look(...view);
    return Boolean(view);
  }

  let waiting = false;
  for (const range of [across, up]) {
    range.change.connect(() => {
      mark(null);
      if (!waiting) requestAnimationFrame(() => { waiting = false; placeNames(); });
      waiting = true;
    });
  }
  box.addEventListener("pointermove", (event) => event.buttons || point(event), true);
  box.addEventListener("pointerup", point, true);
  box.addEventListener("pointerleave", (event) => event.pointerType === "touch" || mark(null));
  box.addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey || event.altKey) && press(event.key)) event.preventDefault();
  });
  for (const button of byId("zoom").children) button.onclick = () => press(button.dataset.key);

  let fitted = 0; // the scale that showed all, before the box changed its size
  function fit() {
    if (!wholeScale()) return;
    if (fitted) look(...centre(), (wholeScale() * fitted) / Math.min(across.end - across.start, up.end - up.start));
    else press("0");
    fitted = 1 / 0.94;
  }
  fit();
  new ResizeObserver(fit).observe(box);

  return {
    mark,
    // Draw each row in its colour, and all but `rows` faintly. Those and `greys` lie underneath.
    paint(colours, rows, greys) {
      lit = rows;
      const isLit = new Set(rows ?? xs.keys());
      const layers = [[], [], []];
      colours.forEach((colour, row) => layers[isLit.has(row) ? 2 - greys.includes(colour) : 0].push(row));
      const order = layers.flat();
      const large = rows && rows.length < 300 ? 9 : dot;
      source.data = {
        x: order.map((row) => xs[row]),
        y: order.map((row) => ys[row]),
        size: order.map((row) => (isLit.has(row) ? large : dot)),
        colour: order.map((row) => (isLit.has(row) ? `${colours[row]}cc` : "#8888881c")),
      };
    },
  };
}
