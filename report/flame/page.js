// The report page. Names are only ever written as text.
"use strict";
const ROW = 18, NARROWEST = 0.4, PAGE_ROWS = 100, MATCH_COLOUR = "#f36bf0";
const SHORTEST_FOLD = 4, LANE = 16, LANE_NAMES = 220, MAX_LANES = 500, MAX_LABEL_CHOICES = 2000;
const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const hex = (colour) => "#" + colour.toString(16).padStart(6, "0");
const labels = data.labels.map(([name, module, category, colour, pack]) =>
  ({ name, module, category, colour: hex(colour), pack, isOwn: category === data.ownCategory }));
const hasOwn = labels.some((each) => each.isOwn);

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

// All of this is kept in the address. `base` is the selection that the rest is compared with.
const USUAL = {
  thread: -1, process: "", label: "", from: 0, to: data.slices, idle: false, value: data.defaultValue,
  focus: 0, chosen: -1, order: "self", by: "function", search: "", fold: hasOwn, theme: "auto", base: "",
};
const SELECTING = ["thread", "process", "label", "from", "to", "idle"];
const state = { ...USUAL, rows: PAGE_ROWS, matches: null, costs: [], lanes: [] };
let before = null; // the other side's self and total, when comparing
const width = new Float64Array(count), row = new Uint32Array(count), runOf = new Uint32Array(count);

function encode(keys) {
  const changed = keys.filter((key) => state[key] !== USUAL[key]);
  return new URLSearchParams(changed.map((key) => [key, state[key]])).toString();
}

function decode(text) {
  const view = { ...USUAL }, limits = { thread: data.threads.length, value: data.values.length,
    focus: count, chosen: labels.length, from: data.slices, to: data.slices + 1 };
  for (const [key, value] of new URLSearchParams(text)) {
    if (typeof USUAL[key] === "string") view[key] = value;
    else if (typeof USUAL[key] === "boolean") view[key] = value === "true";
    else if (/^\d+$/.test(value) && Number(value) < limits[key]) view[key] = Number(value);
  }
  return view;
}

function remember() {
  history.replaceState(null, "", `#${encode(Object.keys(USUAL))}`);
}

function create(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function formatValue(amount, { unit, scale } = data.values[state.value]) {
  const units = { nanoseconds: ["ns", "us", "ms", "s"], bytes: ["B", "kB", "MB", "GB", "TB"] };
  if (!Object.hasOwn(units, unit)) return (amount / scale).toLocaleString("en");
  if (!amount) return "0";
  const step = Math.max(0, Math.min(Math.floor(Math.log10(amount) / 3), units[unit].length - 1));
  const scaled = amount / 1000 ** step;
  return `${scaled.toFixed(!step || scaled >= 100 ? 0 : scaled >= 10 ? 1 : 2)} ${units[unit][step]}`;
}

const formatShare = (amount) => `${(total[0] ? (100 * amount) / total[0] : 0).toFixed(1)}%`;

function isNoise(early, late) {
  const [first, second] = data.isDiff ? data.periods : [0, 1].map(() => data.periods[state.value]);
  const mean = (early + late) / 2, sampling = 2 * Math.sqrt(mean * (first + second) + Math.max(first, second) ** 2);
  return Math.abs(late - early) <= Math.max(sampling, data.margin * mean);
}

const formatChange = (early, late) =>
  `${late < early ? "-" : "+"}${formatValue(Math.abs(late - early))}${isNoise(early, late) ? "~" : " "}`;

const hasStretch = (view) => view.from > 0 || view.to < data.slices;
const isLevel = () => data.values[state.value].isLevel;
const setsWith = (title) => data.labelSets.map((titles) => !title || titles.includes(title));
const takesThread = (view, thread) => (view.thread < 0 || thread === view.thread) &&
  (!view.process || data.processOfThread[thread] === view.process);

// Visits a thread, a node, a set of labels, an amount and the slices that it covers.
function forEachSample(visit, value, withIdle = true) {
  for (const samples of withIdle ? [data.samples, data.idleSamples] : [data.samples]) {
    for (let at = 0; at < samples.length; at += 4 + data.values.length) {
      visit(samples[at], samples[at + 1], samples[at + 2], Math.max(samples[at + 4 + value], 0),
        samples[at + 3], samples[at + 3] + 1);
    }
  }
}

function forEachBlock(visit) {
  const { blocks } = data, column = data.values[state.value].unit === "bytes" ? 5 : 6;
  for (let at = 0; at < blocks.length; at += 7)
    visit(blocks[at], blocks[at + 1], blocks[at + 2], blocks[at + column], blocks[at + 3], blocks[at + 4]);
}

// In a stretch, a level is what was live at its end.
function forEachSelected(view, value, visit) {
  const sets = setsWith(view.label), atEnd = isLevel() && hasStretch(view);
  const from = atEnd ? view.to - 1 : view.from;
  const take = (thread, node, set, amount, first, last) => {
    if (first < view.to && last > from && sets[set] && takesThread(view, thread)) visit(node, set, amount);
  };
  if (atEnd) forEachBlock(take);
  else forEachSample(take, value, view.idle || view.thread >= 0 || Boolean(view.label));
}

function addUp(selves, totals) {
  totals.set(selves);
  for (let node = count - 1; node > 0; node--) totals[parent[node]] += totals[node];
}

function weighSide(view, value, side) {
  side.self.fill(0);
  forEachSelected(view, value, (node, set, amount) => (side.self[node] += amount));
  addUp(side.self, side.total);
  return side;
}

// A run of others' frames that do not branch shares one box, which is that of its first.
function foldRuns() {
  const isOthers = (node) => node > 0 && !labels[label[node]].isOwn && labels[label[node]].pack;
  const lengths = new Uint32Array(count);
  for (let node = 1; node < count; node++) {
    const above = parent[node];
    const goesOn = state.fold && isOthers(node) && isOthers(above) && width[node] >= 0.95 * width[runOf[above]] &&
      node !== state.focus && above !== state.focus && self[node] < width[node] / 2;
    runOf[node] = goesOn ? runOf[above] : node;
    lengths[runOf[node]]++;
  }
  for (let node = 1; node < count; node++) {
    if (lengths[runOf[node]] < SHORTEST_FOLD) runOf[node] = node;
    row[node] = row[parent[node]] + (runOf[node] === node);
  }
  state.runLengths = lengths;
}

function weigh() {
  weighSide(state, state.value, { self, total });
  before = !data.isDiff && !state.base ? null : weighSide(data.isDiff ? state : decode(state.base),
    data.isDiff ? 0 : state.value, { self: new Float64Array(count), total: new Float64Array(count) });
  addUp(before ? self.map((amount, node) => Math.max(amount, before.self[node])) : self, width);
  const next = new Float64Array(count);
  for (let node = 1; node < count; node++) {
    next[node] = start[node] = next[parent[node]];
    next[parent[node]] += width[node];
  }
}

// By the key that each node has, or -1. A total counts only the outermost call on each stack.
function sumByKey(side, keyOf, keyCount, selfGoesUp) {
  const selves = new Float64Array(keyCount), totals = new Float64Array(keyCount);
  const countedUntil = new Uint32Array(keyCount), charged = new Int32Array(count).fill(-1);
  for (let node = 1; node < end[state.focus]; node++) {
    const key = keyOf(node);
    charged[node] = key < 0 && selfGoesUp ? charged[parent[node]] : key;
    if (node < state.focus) continue;
    if (charged[node] >= 0) selves[charged[node]] += side.self[node];
    if (key < 0 || node < countedUntil[key]) continue;
    totals[key] += side.total[node];
    countedUntil[key] = end[node];
  }
  return { selves, totals };
}

function sumLabels(view, value, titles) {
  const bySet = new Float64Array(data.labelSets.length), sums = new Map();
  forEachSelected(view, value, (node, set, amount) => {
    if (node >= state.focus && node < end[state.focus]) bySet[set] += amount;
  });
  data.labelSets.forEach((set, id) => set.forEach((title) => sums.set(title, (sums.get(title) ?? 0) + bySet[id])));
  const selves = titles.map((title) => sums.get(title));
  return { selves, totals: selves };
}

const allTitles = [...new Set(data.labelSets.flat())].sort();

function sumRows() {
  const packs = new Map([...new Set(labels.map((each) => each.pack || each.name))].map((name, id) => [name, id]));
  const packOf = labels.map((each) => packs.get(each.pack || each.name));
  const isByFunction = state.by !== "package" && state.by !== "label";
  const rows = isByFunction ? labels : (state.by === "label" ? allTitles : [...packs.keys()]).map((name) => ({ name }));
  const keyOf = (node) => (state.by === "package" ? packOf[label[node]]
    : state.by === "mine" && !labels[label[node]].isOwn ? -1 : label[node]);
  const sum = (side, view, value) => (state.by === "label" ? sumLabels(view, value, allTitles)
    : sumByKey(side, keyOf, rows.length, state.by === "mine"));
  const now = sum({ self, total }, state, state.value);
  const early = before && sum(before, data.isDiff ? state : decode(state.base), data.isDiff ? 0 : state.value);
  state.costs = rows.map(({ name, module = "" }, id) => ({
    id: isByFunction ? id : -1, name, module, self: now.selves[id], total: now.totals[id],
    early: early && { self: early.selves[id], total: early.totals[id] },
  })).filter((cost) => cost.total > 0 || cost.early?.total > 0);
}

function costCells(cost, kind) {
  const amount = cost[kind], early = cost.early?.[kind];
  const first = !cost.early ? create("td", formatShare(amount), "number") : create("td", formatChange(early, amount),
    `number ${isNoise(early, amount) ? "" : amount > early ? "worse" : "better"}`);
  return [first, create("td", formatValue(amount), "number")];
}

function choose(id) {
  state.chosen = state.chosen === id ? -1 : id;
  showTable();
  draw();
}

function showNeighbours(id, list, rowOf) {
  const { totals } = sumByKey({ self, total }, rowOf, labels.length, false);
  const found = Array.from(totals.keys()).filter((each) => each && totals[each]).sort((a, b) => totals[b] - totals[a]);
  element(list).replaceChildren(...found.slice(0, PAGE_ROWS).map((each) => Object.assign(
    create("div", `${formatShare(totals[each]).padStart(6)} ${formatValue(totals[each]).padStart(9)}  ${labels[each].name}`),
    { onclick: () => each !== id && choose(each) })));
}

function showSubject() {
  const id = state.chosen, lines = data.sources[id] ?? [], type = data.values[data.defaultValue];
  element("subject").hidden = id < 0;
  if (id < 0) return;
  element("subject-name").textContent = labels[id].name;
  showNeighbours(id, "callers", (node) => (label[node] === id ? label[parent[node]] : -1));
  showNeighbours(id, "callees", (node) => (label[parent[node]] === id ? label[node] : -1));
  element("source-title").textContent = lines.length ? `Source, with the total ${type.name} of the whole profile`
    : "Its source is not in the page; sprof annotate shows any function's";
  element("source").replaceChildren(...lines.map(([line, , amount, text]) => create("div", !line ? text
    : `${(amount ? formatValue(amount, type) : "").padStart(9)} ${String(line).padStart(5)}  ${text}`, amount ? "hot" : "")));
}

function showTable() {
  const { order, matches } = state;
  const size = (cost, kind) => Math.abs(cost[kind] - (cost.early?.[kind] ?? 0));
  const costs = state.costs.filter((cost) => !matches || (matches[cost.id] ?? cost.name.includes(state.search)))
    .sort((a, b) => (order === "name" ? (a.name > b.name) - (a.name < b.name)
      : size(b, order) - size(a, order) || b.total - a.total));
  element("rows").replaceChildren(...costs.slice(0, state.rows).map((cost) => {
    const line = create("tr", "", cost.id >= 0 && cost.id === state.chosen ? "chosen" : "");
    line.append(...costCells(cost, "self"), ...costCells(cost, "total"),
      create("td", cost.name, "name"), create("td", cost.module));
    line.title = cost.name;
    line.onclick = () => (state.by === "label" ? change({ label: cost.name, by: "function" }) : choose(cost.id));
    return line;
  }));
  element("more").hidden = costs.length <= state.rows;
  element("more").textContent = `Show more of ${costs.length.toLocaleString("en")}`;
  for (const button of document.querySelectorAll("th button"))
    button.classList.toggle("chosen", button.dataset.order === order);
  showSubject();
  remember();
}

// Visits the focus's callers and what is wide enough below it, with a place in pixels.
function forEachBox(visit) {
  const { focus } = state, pixels = element("graph").clientWidth;
  for (let node = focus; node; node = parent[node])
    if (runOf[parent[node]] === parent[node]) visit(parent[node], 0, pixels);
  const scale = pixels / width[focus];
  for (let node = focus; node < end[focus];) {
    const isWide = width[node] * scale >= NARROWEST;
    if (isWide && runOf[node] === node) visit(node, (start[node] - start[focus]) * scale, width[node] * scale);
    node = isWide ? node + 1 : end[node];
  }
}

const isFolded = (node) => state.runLengths[node] >= SHORTEST_FOLD;
const titleOf = (node) => labels[label[node]].name +
  (isFolded(node) ? ` and ${state.runLengths[node] - 1} more frames of others` : "");

function colourOf(node) {
  const id = label[node];
  if (state.matches?.[id] || id === state.chosen) return MATCH_COLOUR;
  if (!before) return labels[id].colour;
  const early = before.total[node], late = total[node];
  const paleness = 90 - (25 * Math.abs(late - early)) / Math.max(early, late);
  return isNoise(early, late) ? "#e4e4e4" : `hsl(${late > early ? 0 : 225} 100% ${paleness}%)`;
}

function prepare(canvas, canvasWidth, height) {
  Object.assign(canvas, { width: canvasWidth * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: `${canvasWidth}px`, height: `${height}px` });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = getComputedStyle(element("details")).font;
  return context;
}

function drawLabel(context, text, x, y, room, colour = "#111") {
  context.save();
  context.beginPath();
  context.rect(x, y, room - 3, ROW);
  context.clip();
  context.fillStyle = colour;
  context.fillText(text.slice(0, room / 5), x + 3, y + 13);
  context.restore();
}

function draw() {
  const { clientWidth, clientHeight: height, scrollTop: top } = element("graph");
  const context = prepare(element("flame"), clientWidth, height);
  forEachBox((node, x, boxWidth) => {
    const y = row[node] * ROW - top;
    if (y < -ROW || y > height) return;
    context.globalAlpha = depth[node] < depth[state.focus] ? 0.55 : 1;
    context.fillStyle = colourOf(node);
    context.fillRect(x, y, boxWidth > 2 ? boxWidth - 0.7 : boxWidth, ROW - 1);
    if (boxWidth > 24) drawLabel(context, titleOf(node), x, y, boxWidth);
  });
}

function zoom(node) {
  state.focus = width[node] ? node : 0;
  foldRuns();
  let rows = 0;
  forEachBox((box) => (rows = Math.max(rows, row[box] + 1)));
  element("extent").style.height = `${rows * ROW}px`;
  element("reset").disabled = !state.focus;
  element("details").textContent = width[0] ? describe(state.focus) : "No samples.";
  sumRows();
  showTable();
  draw();
}

function boxAt(event) {
  const bounds = element("flame").getBoundingClientRect();
  const wanted = Math.floor((event.clientY - bounds.top + element("graph").scrollTop) / ROW);
  const at = event.clientX - bounds.left;
  let found = -1;
  forEachBox((node, x, boxWidth) => {
    if (row[node] === wanted && at >= x && at < x + boxWidth) found = node;
  });
  return found;
}

function describe(node) {
  const { module } = labels[label[node]];
  return `${titleOf(node)}${module && `  [${module}]`}  ${formatValue(total[node])}, ` + (before
    ? `${formatChange(before.total[node], total[node]).trim()} from ${formatValue(before.total[node])}`
    : `${formatShare(total[node])}; self ${formatValue(self[node])}`);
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
  const text = state.search;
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

// A lane for all, then for each process, and under that for each thread if it has several.
function listLanes() {
  const lane = (name, choice) => ({ name, choice, sum: 0, bars: new Float64Array(data.slices), lanes: new Map() });
  const all = lane("All", { process: "", thread: -1 }), sets = setsWith(state.label);
  const under = (above, key, name, choice) => above.lanes.get(key) ?? above.lanes.set(key, lane(name, choice)).get(key);
  const pathOf = [];
  const add = (thread, node, set, amount, first, last) => {
    if (!amount || !sets[set]) return;
    if (!pathOf[thread]) {
      const name = data.processOfThread[thread], process = under(all, name, name, { process: name, thread: -1 });
      pathOf[thread] = [all, process, under(process, thread, `  ${data.threads[thread]}`, { process: "", thread })];
    }
    for (const each of pathOf[thread]) {
      each.sum += amount;
      for (let slice = first; slice < last; slice++) each.bars[slice] += amount;
    }
  };
  if (isLevel()) forEachBlock(add);
  else forEachSample(add, state.value);
  const below = ({ lanes }) => (lanes.size > 1 ? [...lanes.values()].sort((a, b) => b.sum - a.sum) : []);
  const processes = [...all.lanes.values()].sort((a, b) => b.sum - a.sum);
  state.lanes = [all, ...processes.flatMap((each) => [...(processes.length > 1 ? [each] : []), ...below(each)])]
    .slice(0, MAX_LANES);
}

function describeStretch() {
  const offset = (slice) => formatValue(slice * data.sliceLength, { unit: "nanoseconds" });
  const clock = (slice) => new Date((data.unixTime + slice * data.sliceLength) / 1e6).toLocaleTimeString("en-GB");
  const { from, to } = state;
  return `${offset(from)} to ${offset(to)}${data.unixTime ? ` (${clock(from)} to ${clock(to)})` : ""}` +
    (!hasStretch(state) ? "; drag to choose a stretch" : isLevel() ? "; shown is what was live at its end" : "");
}

function drawTimeline() {
  const pixels = element("lanes").clientWidth, step = (pixels - LANE_NAMES) / data.slices;
  const height = state.lanes.length === 1 ? 2 * LANE : LANE, ink = getComputedStyle(document.body).color;
  const context = prepare(element("timeline"), pixels, state.lanes.length * height);
  const tallest = (lanes) => lanes.reduce((most, { bars }) => Math.max(most, ...bars), 0);
  const scales = [tallest(state.lanes.slice(0, 1)), tallest(state.lanes.slice(1))];
  state.lanes.forEach(({ name, choice, bars }, place) => {
    const isChosen = place > 0 && choice.process === state.process && choice.thread === state.thread;
    drawLabel(context, name, 0, place * height, LANE_NAMES, isChosen ? MATCH_COLOUR : ink);
    bars.forEach((amount, slice) => {
      const bar = amount && Math.max(1, ((height - 2) * amount) / scales[Math.min(place, 1)]);
      context.fillStyle = slice >= state.from && slice < state.to ? "#4a90d9" : "#8886";
      context.fillRect(LANE_NAMES + slice * step, (place + 1) * height - 1 - bar, step + 0.3, bar);
    });
  });
  element("stretch").textContent = describeStretch();
  element("all-time").disabled = !hasStretch(state);
}

function dragTimeline(down) {
  const canvas = element("timeline"), bounds = canvas.getBoundingClientRect();
  const sliceAt = ({ clientX }) => Math.max(0, Math.min(data.slices - 1,
    Math.floor(((clientX - bounds.left - LANE_NAMES) / (bounds.width - LANE_NAMES)) * data.slices)));
  if (down.clientX - bounds.left < LANE_NAMES) {
    change(state.lanes[Math.floor(((down.clientY - bounds.top) / bounds.height) * state.lanes.length)].choice);
    return;
  }
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (event) => {
    state.from = Math.min(sliceAt(down), sliceAt(event));
    state.to = Math.max(sliceAt(down), sliceAt(event)) + 1;
    drawTimeline();
  };
  canvas.onpointerup = (event) => {
    canvas.onpointermove(event);
    canvas.onpointermove = canvas.onpointerup = null;
    refresh();
  };
}

function listThreads() {
  const sums = new Float64Array(data.threads.length);
  forEachSample((thread, node, set, amount) => (sums[thread] += amount), state.value);
  const threads = Array.from(sums.keys()).filter((id) => sums[id] || id === state.thread)
    .sort((a, b) => sums[b] - sums[a]);
  const select = element("thread");
  select.replaceChildren(new Option("All", -1));
  for (const id of threads) select.add(new Option(`${data.threads[id]}: ${formatValue(sums[id])}`, id));
  select.value = state.thread;
}

function showLegend() {
  const keys = before ? [["#ff6464", "grew"], ["#6478ff", "shrank"], ["#e4e4e4", "~ within noise"]]
    : [...new Set(labels.slice(1).map((each) => each.category))].map((id) =>
      [hex(data.categories[id].colour), data.categories[id].name]);
  element("legend").replaceChildren(...keys.flatMap(([colour, name]) => {
    const swatch = create("i", "");
    swatch.style.background = colour;
    return [swatch, name];
  }));
}

function refresh() {
  for (const key of ["value", "label", "by", "theme", "search"]) element(key).value = state[key];
  for (const key of ["idle", "fold"]) element(key).checked = state[key];
  document.documentElement.style.colorScheme = state.theme === "auto" ? "" : state.theme;
  element("pin").textContent = state.base ? "Stop comparing" : "Compare with this";
  weigh();
  showLegend();
  listThreads();
  listLanes();
  drawTimeline();
  search();
  zoom(state.focus);
}

function change(changes) {
  Object.assign(state, changes);
  refresh();
}

function fill() {
  document.title = element("title").textContent = data.header[0];
  element("quality").append(...data.header.slice(1).map((line) => create("div", line)));
  element("waits").append(...data.waits.map((line) => create("div", line)));
  element("waits").hidden = !data.waits.length;
  element("idle-line").textContent = data.idle;
  element("idling").hidden = !data.idle;
  data.values.forEach(({ name }, id) => element("value").add(new Option(name, id)));
  element("label").append(new Option("All", ""), ...allTitles.slice(0, MAX_LABEL_CHOICES).map((title) => new Option(title, title)));
  element("labelling").hidden = element("by").options[3].hidden = !allTitles.length;
  element("folding").hidden = element("by").options[1].hidden = !hasOwn;
  element("time").hidden = data.slices < 2;
  for (const each of [element("pin"), element("value").parentNode, element("thread").parentNode]) each.hidden = data.isDiff;
}

function listen() {
  for (const key of ["thread", "value"])
    element(key).onchange = ({ target }) => change({ [key]: Number(target.value), ...(key === "thread" && { process: "" }) });
  for (const key of ["label", "by", "theme"]) element(key).onchange = ({ target }) => change({ [key]: target.value });
  for (const key of ["idle", "fold"]) element(key).onchange = ({ target }) => change({ [key]: target.checked });
  element("pin").onclick = () => change({ base: state.base ? "" : encode(SELECTING) || "all" });
  element("all-time").onclick = () => change({ from: 0, to: data.slices });
  element("timeline").onpointerdown = dragTimeline;
  element("search").oninput = ({ target }) => {
    state.search = target.value;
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
  addEventListener("resize", refresh);
  addEventListener("hashchange", () => change(decode(location.hash.slice(1))));
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== element("search")) {
      event.preventDefault();
      element("search").focus();
    } else if (event.key === "Escape" && event.target !== element("search")) {
      zoom(0);
    }
  });
}

fill();
listen();
change(decode(location.hash.slice(1)));
