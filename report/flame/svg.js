// Zoom, search and folding for the flame graph. Names are only ever read and written as text.
"use strict";
const MARGIN = 10, ROW = 17, CHARACTER_WIDTH = 7, SLACK = 1e-5;
const root = document.documentElement;
const fullHeight = Number(root.getAttribute("height"));
const element = (id) => document.getElementById(id);

const boxes = Array.from(element("frames").children, (group) => {
  const [title, rect, text] = group.children;
  const tooltip = title.textContent;
  return {
    group, rect, text, tooltip,
    name: tooltip.slice(0, tooltip.lastIndexOf(" (")),
    start: parseFloat(rect.getAttribute("x")),
    width: parseFloat(rect.getAttribute("width")),
    y: Number(rect.getAttribute("y")),
  };
});
const boxOf = new Map(boxes.map((box) => [box.group, box]));
const growth = boxes.some((box) => box.y < boxes[0].y) ? -1 : 1;
const fullReach = boxes.reduce((most, box) => Math.max(most, Math.abs(box.y - boxes[0].y)), 0);
const inRuns = new Set(element("runs").textContent.match(/\d+/g)?.map((index) => boxes[index]));
const height = (box) => box.row * ROW;
const holds = (outer, inner) =>
  inner.start > outer.start - SLACK && inner.start + inner.width < outer.start + outer.width + SLACK;
let focus = boxes[0];
let term = "";
let folds = inRuns.size > 0;

// A run of others' frames shares the box of its first, unless something in it may match a search.
function place() {
  const path = [];
  for (const box of boxes) {
    const depth = Math.abs(box.y - boxes[0].y) / ROW, parent = path[depth - 1];
    path[depth] = box;
    box.shownAs = folds && !term && inRuns.has(box) ? parent.shownAs : box;
    box.row = parent ? parent.row + (box.shownAs === box) : 0;
    box.folded = 0;
    box.shownAs.folded += box.shownAs !== box;
    const y = boxes[0].y + growth * height(box);
    box.rect.setAttribute("y", y);
    box.text.setAttribute("y", y + 12);
  }
  focus = focus.shownAs;
  element("fold").textContent = !inRuns.size || term ? "" : folds ? "Unfold" : "Fold";
  draw();
}

function fit(name, pixels) {
  const room = Math.floor((pixels - 3) / CHARACTER_WIDTH);
  if (room < 3) return "";
  let used = 0, kept = "";
  for (const character of name) {
    used += character.codePointAt(0) >= 0x1100 ? 2 : 1;
    if (used > room) return kept + "..";
    if (used <= room - 2) kept += character;
  }
  return name;
}

// Thin spires would push all else off the screen, so they are left to zooming in.
function trimHeight() {
  const tallest = (test) => boxes.reduce((most, box) => (test(box) ? Math.max(most, height(box)) : most), 0);
  const room = innerHeight - (fullHeight - fullReach);
  const needed = tallest((box) => box.width >= focus.width / 100 && holds(focus, box));
  const kept = Math.min(tallest(() => true), Math.max(needed, room - (room % ROW)));
  root.setAttribute("height", fullHeight - fullReach + kept);
  element("details").setAttribute("dy", kept - fullReach);
  element("frames").setAttribute("y", growth < 0 ? kept - fullReach : 0);
  return kept;
}

function draw() {
  const kept = trimHeight(), pixels = root.clientWidth - 2 * MARGIN;
  element("frames").setAttribute("width", pixels);
  for (const box of boxes) {
    const above = height(box) < height(focus);
    const shown = box.shownAs === box && (above ? holds(box, focus) : holds(focus, box) && height(box) <= kept);
    box.group.classList.toggle("hidden", !shown);
    box.group.classList.toggle("above", above);
    if (!shown) continue;
    const x = above ? 0 : (100 * (box.start - focus.start)) / focus.width;
    const width = above ? 100 : (100 * box.width) / focus.width;
    box.rect.setAttribute("x", x + "%");
    box.rect.setAttribute("width", width + "%");
    box.text.setAttribute("x", x + "%");
    box.text.textContent = fit(box.name + (box.folded ? ` and ${box.folded} more frames of others` : ""), (width * pixels) / 100);
  }
  element("reset").classList.toggle("hidden", focus === boxes[0]);
}

function zoom(box) {
  focus = box;
  draw();
}

// A term matches as it is written, and also as a regular expression if it is one.
function search(text) {
  term = text;
  let pattern = null;
  try {
    pattern = new RegExp(text);
  } catch {}
  let matched = 0, end = 0;
  for (const box of boxes.slice(1)) {
    const matches = text !== "" && (box.name.includes(text) || Boolean(pattern?.test(box.name)));
    box.group.classList.toggle("match", matches);
    if (matches && box.start > end - SLACK) {
      matched += box.width;
      end = box.start + box.width;
    }
  }
  element("matched").textContent = text ? `Matched ${matched.toFixed(1)}%` : "";
  place();
}

function ask() {
  const answer = prompt("Search for text or a regular expression", term);
  if (answer !== null) search(answer);
}

element("frames").addEventListener("click", (event) => {
  const box = boxOf.get(event.target.closest("g"));
  if (box) zoom(box);
});
element("frames").addEventListener("mouseover", (event) => {
  element("details").textContent = boxOf.get(event.target.closest("g"))?.tooltip ?? "";
});
element("reset").addEventListener("click", () => zoom(boxes[0]));
element("search").addEventListener("click", ask);
element("fold").addEventListener("click", () => {
  folds = !folds;
  place();
});
addEventListener("keydown", (event) => {
  if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    ask();
  } else if (event.key === "Escape") {
    search("");
    zoom(boxes[0]);
  }
});
addEventListener("resize", draw);
root.setAttribute("width", "100%");
search(new URLSearchParams(location.search).get("s") ?? "");
boxes[0].rect.scrollIntoView({ block: "nearest" });
