// The report page. Names are only ever written as text.
"use strict";
const ROW = 18, NARROWEST = 0.4, PAGE_ROWS = 100, MATCH_COLOUR = "#f36bf0";
const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const hex = (colour) => "#" + colour.toString(16).padStart(6, "0");
const labels = data.labels.map(([name, module, category, colour]) =>
  ({ name, module, category, colour: hex(colour) }));

// Nodes come before their children, so a subtree is the range from a node to its `end`.
const count = data.nodes.length / 2;
const depth = new Uint32Array(count), label = new Uint32Array(count);
const parent = new Uint32Array(count), end = new Uint32Array(count);
const self = new Float64Array(count), total = new Float64Array(count);
const start = new Float64Array(count);
for (let node = 0, path = []; node < count; node++) {
  depth[node] = data.nodes[2 * node];
  label[node] = data.nodes[2 * node + 1];
  path[depth[node]] = node;
  parent[node] = node && path[depth[node] - 1];
  end[node] = node + 1;
}
for (let node = count - 1; node > 0; node--)
  end[parent[node]] = Math.max(end[parent[node]], end[node]);

const state = {
  thread: -1, value: data.defaultValue, focus: 0, order: "self", rows: PAGE_ROWS,
  matches: null, chosen: -1, costs: [],
};

function create(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function formatValue(amount) {
  const { unit, scale } = data.values[state.value];
  const units = { nanoseconds: ["ns", "us", "ms", "s"], bytes: ["B", "kB", "MB", "GB", "TB"] };
  if (!Object.hasOwn(units, unit)) return (amount / scale).toLocaleString("en");
  if (!amount) return "0";
  const step = Math.max(0, Math.min(Math.floor(Math.log10(amount) / 3), units[unit].length - 1));
  const scaled = amount / 1000 ** step;
  return `${scaled.toFixed(!step || scaled >= 100 ? 0 : scaled >= 10 ? 1 : 2)} ${units[unit][step]}`;
}

const formatShare = (amount) => `${(total[0] ? (100 * amount) / total[0] : 0).toFixed(1)}%`;

function forEachSample(visit, withIdle = true) {
  for (const samples of withIdle ? [data.samples, data.idleSamples] : [data.samples]) {
    for (let at = 0; at < samples.length; at += 2 + data.values.length)
      visit(samples[at], samples[at + 1], Math.max(samples[at + 2 + state.value], 0));
  }
}

function weigh() {
  self.fill(0);
  forEachSample((thread, node, amount) => {
    if (state.thread < 0 || thread === state.thread) self[node] += amount;
  }, element("idle").checked || state.thread >= 0);
  total.set(self);
  for (let node = count - 1; node > 0; node--) total[parent[node]] += total[node];
  const next = new Float64Array(count);
  for (let node = 1; node < count; node++) {
    next[node] = start[node] = next[parent[node]];
    next[parent[node]] += total[node];
  }
}

// A function's total counts only its outermost call on each stack.
function sumFunctions() {
  const selves = new Float64Array(labels.length), totals = new Float64Array(labels.length);
  const countedUntil = new Uint32Array(labels.length);
  for (let node = state.focus || 1; node < end[state.focus]; node++) {
    selves[label[node]] += self[node];
    if (node < countedUntil[label[node]]) continue;
    totals[label[node]] += total[node];
    countedUntil[label[node]] = end[node];
  }
  state.costs = labels.map((each, id) => ({ id, ...each, self: selves[id], total: totals[id] }))
    .filter((cost) => cost.total > 0);
}

function showTable() {
  const { order, matches } = state;
  const costs = state.costs.filter((cost) => !matches || matches[cost.id]).sort((a, b) =>
    (order === "name" ? (a.name > b.name) - (a.name < b.name) : b[order] - a[order] || b.total - a.total));
  element("rows").replaceChildren(...costs.slice(0, state.rows).map((cost) => {
    const row = create("tr", "", cost.id === state.chosen ? "chosen" : "");
    const numbers = [cost.self, cost.total].flatMap((amount) => [formatShare(amount), formatValue(amount)]);
    row.append(...numbers.map((text) => create("td", text, "number")),
      create("td", cost.name, "name"), create("td", cost.module));
    row.title = cost.name;
    row.onclick = () => {
      state.chosen = state.chosen === cost.id ? -1 : cost.id;
      showTable();
      draw();
    };
    return row;
  }));
  element("more").hidden = costs.length <= state.rows;
  element("more").textContent = `Show more of ${costs.length.toLocaleString("en")}`;
  for (const button of document.querySelectorAll("th button"))
    button.classList.toggle("chosen", button.dataset.order === order);
}

// Visits the focus's callers and what is wide enough below it, with a place in pixels.
function forEachBox(visit) {
  const { focus } = state, pixels = element("graph").clientWidth;
  for (let node = focus; node; node = parent[node]) visit(parent[node], 0, pixels);
  const scale = pixels / total[focus];
  for (let node = focus; node < end[focus];) {
    const isWide = total[node] * scale >= NARROWEST;
    if (isWide) visit(node, (start[node] - start[focus]) * scale, total[node] * scale);
    node = isWide ? node + 1 : end[node];
  }
}

function drawLabel(context, text, x, y, width) {
  context.save();
  context.beginPath();
  context.rect(x, y, width - 3, ROW);
  context.clip();
  context.fillStyle = "#111";
  context.fillText(text.slice(0, width / 5), x + 3, y + 13);
  context.restore();
}

function draw() {
  const graph = element("graph"), canvas = element("flame");
  const { clientWidth: width, clientHeight: height, scrollTop: top } = graph;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = getComputedStyle(element("details")).font;
  forEachBox((node, x, boxWidth) => {
    const y = depth[node] * ROW - top, id = label[node];
    if (y < -ROW || y > height) return;
    context.globalAlpha = depth[node] < depth[state.focus] ? 0.55 : 1;
    context.fillStyle = state.matches?.[id] || id === state.chosen ? MATCH_COLOUR : labels[id].colour;
    context.fillRect(x, y, boxWidth > 2 ? boxWidth - 0.7 : boxWidth, ROW - 1);
    if (boxWidth > 24) drawLabel(context, labels[id].name, x, y, boxWidth);
  });
}

function zoom(node) {
  state.focus = total[node] ? node : 0;
  let rows = 0;
  forEachBox((box) => (rows = Math.max(rows, depth[box] + 1)));
  element("extent").style.height = `${rows * ROW}px`;
  element("reset").disabled = !state.focus;
  element("details").textContent = total[0] ? describe(state.focus) : "No samples.";
  sumFunctions();
  showTable();
  draw();
}

function boxAt(event) {
  const bounds = element("flame").getBoundingClientRect();
  const row = Math.floor((event.clientY - bounds.top + element("graph").scrollTop) / ROW);
  const at = event.clientX - bounds.left;
  let found = -1;
  forEachBox((node, x, width) => {
    if (depth[node] === row && at >= x && at < x + width) found = node;
  });
  return found;
}

function describe(node) {
  const { name, module } = labels[label[node]];
  return `${name}${module && `  [${module}]`}  ${formatValue(total[node])}, ` +
    `${formatShare(total[node])}; self ${formatValue(self[node])}`;
}

function hover(event) {
  const node = boxAt(event), tooltip = element("tooltip");
  tooltip.hidden = node < 0;
  if (node < 0) return;
  tooltip.textContent = describe(node);
  tooltip.style.left = "0";
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8))}px`;
  tooltip.style.top = `${event.clientY + 16}px`;
}

// A term matches as it is written, and also as a regular expression if it is one.
function search() {
  const text = element("search").value;
  let pattern = null;
  try {
    pattern = new RegExp(text);
  } catch {}
  state.matches = text ? labels.map(({ name }, id) =>
    id > 0 && (name.includes(text) || Boolean(pattern?.test(name)))) : null;
  let matched = 0;
  for (let node = 1; text && node < count;) {
    const matches = state.matches[label[node]];
    matched += matches ? total[node] : 0;
    node = matches ? end[node] : node + 1;
  }
  element("matched").textContent = text ? `Matched ${formatShare(matched)}` : "";
}

function listThreads() {
  const sums = new Float64Array(data.threads.length);
  forEachSample((thread, node, amount) => (sums[thread] += amount));
  const threads = Array.from(sums.keys()).filter((id) => sums[id] || id === state.thread)
    .sort((a, b) => sums[b] - sums[a]);
  const select = element("thread");
  select.replaceChildren(new Option("All", -1));
  for (const id of threads) select.add(new Option(`${data.threads[id]}: ${formatValue(sums[id])}`, id));
  select.value = state.thread;
}

function refresh() {
  weigh();
  listThreads();
  search();
  zoom(state.focus);
}

function setUp() {
  document.title = element("title").textContent = data.header[0];
  element("quality").append(...data.header.slice(1).map((line) => create("div", line)));
  element("waits").append(...data.waits.map((line) => create("div", line)));
  element("waits").hidden = !data.waits.length;
  element("idle-line").textContent = data.idle;
  element("idling").hidden = !data.idle;
  element("idle").onchange = refresh;
  data.values.forEach(({ name }, id) => element("value").add(new Option(name, id)));
  element("value").value = state.value;
  for (const id of new Set(labels.slice(1).map((each) => each.category))) {
    const swatch = create("i", "");
    swatch.style.background = hex(data.categories[id].colour);
    element("legend").append(swatch, data.categories[id].name);
  }

  for (const choice of ["thread", "value"]) {
    element(choice).onchange = (event) => {
      state[choice] = Number(event.target.value);
      refresh();
    };
  }
  element("search").oninput = () => {
    search();
    showTable();
    draw();
  };
  for (const button of document.querySelectorAll("th button")) {
    button.onclick = () => {
      state.order = button.dataset.order;
      showTable();
    };
  }
  element("more").onclick = () => {
    state.rows *= 3;
    showTable();
  };
  element("reset").onclick = () => zoom(0);
  element("flame").onclick = (event) => boxAt(event) >= 0 && zoom(boxAt(event));
  element("flame").onmousemove = hover;
  element("flame").onmouseleave = () => (element("tooltip").hidden = true);
  element("graph").onscroll = draw;
  addEventListener("resize", () => zoom(state.focus));
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== element("search")) {
      event.preventDefault();
      element("search").focus();
    } else if (event.key === "Escape" && event.target !== element("search")) {
      zoom(0);
    }
  });
}

setUp();
refresh();
