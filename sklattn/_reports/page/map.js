// The map: the points on a canvas, with their names above them.
// A view is [x, y, zoom]. The points lie between 0 and 1, and at a zoom of 1 all are in sight.

const WHOLE_MAP = [0.5, 0.5, 1];
const [MOST_ZOOM, NARROW_ZOOM] = [40, 2.2];

function makeMap({ onSelect, onOpen, onMove }) {
  const [box, canvas, tip] = ["map", "points", "tip"].map(byId);
  const [xs, ys] = points;
  const dot = Math.max(1.5, Math.min(4.5, 200 / Math.sqrt(xs.length)));
  let [view, selected, lit, isLit, layers] = [WHOLE_MAP, null, allRows, new Set(), []];

  const perUnit = () => 0.94 * Math.min(box.clientWidth, box.clientHeight) * view[2];
  function projection() {
    const [scale, across, down] = [perUnit(), box.clientWidth / 2, box.clientHeight / 2];
    return (x, y) => [across + (x - view[0]) * scale, down - (y - view[1]) * scale];
  }

  function drawPoints() {
    const [width, height, onScreen] = [box.clientWidth, box.clientHeight, projection()];
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const grown = Math.min(5, dot * view[2] ** 0.35 * Math.min(1, Math.min(width, height) / 450));
    for (const { colour, rows, isFaint } of layers) {
      const radius = !isFaint && lit.length < 300 ? 4.5 : grown;
      Object.assign(pen, { fillStyle: colour, globalAlpha: isFaint ? (selected === null ? 0.12 : 0.35) : 0.85 });
      for (const row of rows) {
        const [x, y] = onScreen(xs[row], ys[row]);
        if (x < -radius || y < -radius || x > width + radius || y > height + radius) continue;
        pen.beginPath();
        pen.arc(x, y, radius, 0, 7);
        pen.fill();
      }
    }
  }

  // A phone's map has room for only the first phrase of a name, if that tells it from the others.
  const firstPhrase = ({ name }) => name.split(", ")[0];
  const named = nodes.filter((node) => node.level !== "broad" && node.at && node.cluster >= 0);
  const uses = new Map();
  for (const node of named) uses.set(node.level + firstPhrase(node), uses.has(node.level + firstPhrase(node)));
  const names = named
    .sort((a, b) => (a.level === "narrow") - (b.level === "narrow") || b.size - a.size)
    .map((node) => {
      const start = uses.get(node.level + firstPhrase(node)) ? node.name : firstPhrase(node);
      const rest = element("span", { className: "rest" }, node.name.slice(start.length));
      return { node, label: element("button", { dir: "auto", tabIndex: -1, className: node.level, onclick: () => onOpen(node) }, start, rest) };
    });
  byId("names").append(...names.map(({ label }) => label));

  // A greater node's name comes first. Each takes the nearest place that is free, if there is one.
  const NUDGES = [-3, -2, -1, 0, 1, 2, 3].flatMap((i) => [-3, -2, -1, 0, 1, 2, 3].map((j) => [i, j]))
    .sort((a, b) => Math.hypot(1.5 * a[0], a[1]) - Math.hypot(1.5 * b[0], b[1]));
  function placeNames() {
    const [width, height, onScreen] = [box.clientWidth, box.clientHeight, projection()];
    const taken = [[0, 0, byId("zoom").offsetWidth + 10, byId("zoom").offsetHeight + 10]];
    if (selected !== null) {
      const [x, y] = onScreen(xs[selected], ys[selected]);
      taken.push([x - 16, y - 16, x + 16, y + 16]);
    }
    const sizes = names.map(({ label }) => [label.offsetWidth, label.offsetHeight]);
    names.forEach(({ node, label }, i) => {
      const [[x, y], [w, h]] = [onScreen(...node.at), sizes[i]];
      const isDue = (view[2] > NARROW_ZOOM || node.level === "cluster") && x >= 0 && x <= width && y >= 0 && y <= height;
      const place = (isDue ? NUDGES : [])
        .map(([across, down]) => [
          Math.max(0, Math.min(x - w / 2 + (across * w) / 6, width - w)),
          Math.max(0, Math.min(y - h / 2 + down * 14, height - h)),
        ])
        .find(([left, top]) => taken.every(([l, t, r, b]) => left >= r || left + w <= l || top >= b || top + h <= t));
      label.style.visibility = place ? "visible" : "hidden";
      if (!place) return;
      taken.push([...place, place[0] + w, place[1] + h]);
      label.style.transform = `translate(${place[0]}px, ${place[1]}px)`;
    });
  }

  function ring(id, row) {
    byId(id).hidden = row === null;
    if (row === null) return;
    const [x, y] = projection()(xs[row], ys[row]);
    Object.assign(byId(id).style, { left: `${x}px`, top: `${y}px` });
  }

  function point(row) {
    tip.hidden = true;
    ring("pointed", row);
  }

  let isWaiting = false;
  function draw() {
    point(null);
    if (isWaiting) return;
    isWaiting = true;
    requestAnimationFrame(() => {
      isWaiting = false;
      drawPoints();
      placeNames();
      ring("selected", selected);
    });
  }

  const clamped = (value, least, most) => Math.max(least, Math.min(value, most));
  const limited = ([x, y, zoom]) => [clamped(x, 0, 1), clamped(y, 0, 1), clamped(zoom, 1, MOST_ZOOM)];

  // Zoom by `factor` around a place on the screen, and move by some pixels.
  function move(factor, [px, py], [across, down] = [0, 0]) {
    const [before, zoom] = [perUnit(), clamped(view[2] * factor, 1, MOST_ZOOM)];
    const after = (before * zoom) / view[2];
    const [dx, dy] = [px - box.clientWidth / 2, py - box.clientHeight / 2];
    view = limited([view[0] + dx / before - (dx + across) / after, view[1] - dy / before + (dy + down) / after, zoom]);
    draw();
    onMove(view);
  }

  function nearest([px, py], reach) {
    const onScreen = projection();
    let [best, least] = [null, reach];
    for (const row of reach < Infinity ? allRows : lit) {
      const [x, y] = onScreen(xs[row], ys[row]);
      // A faint point can be picked too, but must be hit more exactly.
      const distance = isLit.has(row) ? Math.hypot(x - px, y - py) : 3 + 2 * Math.hypot(x - px, y - py);
      if (distance < least) [best, least] = [row, distance];
    }
    return best;
  }

  function showTip([px, py]) {
    const row = nearest([px, py], 10);
    point(row);
    if (row === null) return;
    tip.replaceChildren(element("div", { dir: "auto" }, shortened(headingOf(row), 140)), quiet(isolated(shortened(nodesOf[row].cluster.name, 60))));
    tip.hidden = false;
    const fitsBelow = py + 14 + tip.offsetHeight < box.clientHeight;
    tip.style.left = `${clamped(px + 12, 0, box.clientWidth - tip.offsetWidth)}px`;
    tip.style.top = `${fitsBelow ? py + 14 : Math.max(0, py - 14 - tip.offsetHeight)}px`;
  }

  // One pointer drags, and two pinch. Only a press that did neither is a click.
  const pointers = new Map();
  let travel = 0;
  function placeOf(event) {
    const { left, top } = box.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }
  box.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    travel = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, placeOf(event));
  });
  addEventListener("pointermove", (event) => {
    const [from, to] = [pointers.get(event.pointerId), placeOf(event)];
    if (!from) return;
    const step = [to[0] - from[0], to[1] - from[1]];
    if ((travel += Math.hypot(...step)) < 5) return;
    pointers.set(event.pointerId, to);
    const other = [...pointers.values()].find((place) => place !== to);
    const apart = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
    if (other) move(apart(to) / apart(from), other);
    else move(1, from, step);
  });
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, (event) => pointers.delete(event.pointerId));
  box.addEventListener("pointermove", (event) => {
    if (event.pointerType === "touch" || pointers.size) return;
    if (event.target.closest("button")) point(null);
    else showTip(placeOf(event));
  });
  box.addEventListener("pointerleave", () => point(null));
  box.addEventListener("click", (event) => {
    if (travel >= 5) return event.stopPropagation();
    const row = event.target.closest("button") ? null : nearest(placeOf(event), 20);
    if (row !== null) onSelect(row);
  }, true);
  box.addEventListener("wheel", (event) => {
    event.preventDefault();
    move(Math.exp(-event.deltaY / (event.deltaMode ? 15 : 400)), placeOf(event));
  }, { passive: false });

  function press(key) {
    const middle = [box.clientWidth / 2, box.clientHeight / 2];
    const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[key];
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, 0: 1 }[key];
    if (key === "0") view = WHOLE_MAP;
    if (step || factor) move(factor ?? 1, middle, step);
    else if (key === "Enter" && lit.length) onSelect(nearest(middle, Infinity));
    else return false;
    return true;
  }
  box.addEventListener("keydown", (event) => {
    const isOurs = event.target === box && !(event.ctrlKey || event.metaKey || event.altKey);
    if (isOurs && press(event.key)) event.preventDefault();
  });
  for (const button of byId("zoom").children) button.onclick = () => press(button.dataset.key);
  new ResizeObserver(draw).observe(box);

  return {
    point,
    // The view in which a row is in the middle, and its neighbours can be told apart.
    viewOf: (row) => limited([xs[row], ys[row], Math.max(view[2], 3)]),
    // Draw `rows` in their colours and the others faintly, with the grey ones underneath.
    show(shown) {
      [view, selected, lit] = [limited(shown.view), shown.selected, shown.rows];
      isLit = new Set(lit);
      const byColour = new Map([[MISSING, []], [RARE, []]]);
      for (const row of selected === null || isLit.has(selected) ? lit : [...lit, selected]) {
        const colour = shown.colourOf(row);
        if (!byColour.has(colour)) byColour.set(colour, []);
        byColour.get(colour).push(row);
      }
      layers = [...byColour].map(([colour, rows]) => ({ colour, rows }));
      layers.unshift({ colour: "#888888", rows: allRows.filter((row) => !isLit.has(row)), isFaint: true });
      draw();
    },
  };
}
