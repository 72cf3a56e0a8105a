"use strict";
// Points are written straight into the canvas's pixels, which needs no WebGL and stays smooth at
// 100,000 of them. Users' text reaches the page through textContent only.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const unpack = (text, Kind) => {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new Kind(bytes.buffer);
};
const CODES = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array };
const MOST_IN_TOOLTIP = 14;
const REACH = 14; // Pixels within which the pointer picks a patient.

const x = unpack(data.x, Float32Array);
const y = unpack(data.y, Float32Array);
const count = x.length;
for (const column of data.columns) column.codes = unpack(column.codes, CODES[column.width]);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 1e-6);
const extent = { x: largest(x), y: largest(y) };

const canvas = byId("map");
const context = canvas.getContext("2d");
const view = { x: 0, y: 0, zoom: 1 }; // The centre, in the map's units.
let width, height, density, image, pixels;
let column, paint, alone = null, order, picked = -1, isWaiting = false;

const scale = () => 0.92 * view.zoom * Math.min(width / extent.x, height / extent.y);
const screenX = (i) => width / 2 + (x[i] - view.x) * scale();
const screenY = (i) => height / 2 - (y[i] - view.y) * scale();

function element(tag, text = "", ...children) {
  const made = document.createElement(tag);
  made.textContent = text;
  made.append(...children);
  return made;
}

// Colours

const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
const asPixel = ([red, green, blue]) => (255 << 24) | (blue << 16) | (green << 8) | red;

function alongRamp(share) {
  const stops = data.palette.ramp.map(channels);
  const place = Math.min(Math.max(share, 0), 1) * (stops.length - 1);
  const at = Math.min(Math.floor(place), stops.length - 2);
  return stops[at].map((low, c) => Math.round(low + (stops[at + 1][c] - low) * (place - at)));
}

function legendEntry(label, colour, size, code) {
  const swatch = element("i");
  swatch.style.background = colour;
  const entry = element("button", "", swatch, element("span", label), element("small", size.toLocaleString("en")));
  if (code === undefined) return entry;
  entry.setAttribute("aria-pressed", alone === null || alone === code);
  entry.onclick = () => {
    alone = alone === code ? null : code;
    recolour();
  };
  return entry;
}

// A number's ramp runs from its 2nd to its 98th percentile.
function colourNumbers(sizes) {
  const measured = count - sizes[0];
  const percentile = (share) => {
    let seen = 0;
    return column.values.find((_, j) => (seen += sizes[j + 1]) >= share * measured);
  };
  let [low, high] = [percentile(0.02), percentile(0.98)];
  if (low === high) [low, high] = [column.values[0], column.values.at(-1)];
  column.values.forEach((value, j) => (paint[j + 1] = asPixel(alongRamp((value - low) / (high - low || 1)))));
  const ramp = element("div");
  ramp.className = "ramp";
  ramp.style.background = `linear-gradient(to right, ${data.palette.ramp})`;
  const ends = element("div", "", element("span", `≤ ${low}`), element("span", `≥ ${high}`));
  ends.className = "ends";
  return [ramp, ends];
}

function colourLevels(sizes) {
  const colours = column.colours ?? data.palette.levels;
  column.values.forEach((_, j) => (paint[j + 1] = asPixel(channels(colours[j] ?? data.palette.other))));
  const entries = column.values.slice(0, colours.length).map((level, j) => legendEntry(level, colours[j], sizes[j + 1], j + 1));
  const others = sizes.slice(colours.length + 1).reduce((a, b) => a + b, 0);
  return others ? [...entries, legendEntry("All others", data.palette.other, others)] : entries;
}

function recolour() {
  const codes = column.codes;
  const sizes = new Uint32Array(column.values.length + 1);
  for (let i = 0; i < count; i++) sizes[codes[i]]++;
  paint = new Uint32Array(sizes.length);
  paint[0] = asPixel(channels(alone === 0 ? data.palette.other : data.palette.gap));
  const entries = (column.isNumber ? colourNumbers : colourLevels)(sizes);
  if (sizes[0]) entries.push(legendEntry("Missing", data.palette.gap, sizes[0], 0));
  byId("legend").replaceChildren(...entries);
  if (alone !== null) paint = paint.map((pixel, code) => (code === alone ? pixel : asPixel([236, 239, 242])));
  // Gaps lie underneath, and rarer categories on top of commoner ones.
  const layer = (code) => (alone !== null ? +(code === alone) : column.isNumber ? +(code > 0) : code);
  order = Uint32Array.from(codes.keys()).sort((a, b) => layer(codes[a]) - layer(codes[b]));
  redraw();
}

// Drawing

function draw() {
  isWaiting = false;
  pixels.fill(0xffffffff);
  const across = image.width, down = image.height, factor = scale() * density;
  const radius = Math.min(Math.max(140 / Math.sqrt(count), 0.7) * view.zoom ** 0.3, 4.5) * density;
  const reach = Math.ceil(radius), disc = [];
  for (let dy = -reach; dy <= reach; dy++) {
    for (let dx = -reach; dx <= reach; dx++) if (Math.hypot(dx, dy) <= radius + 0.3) disc.push(dy * across + dx);
  }
  const offsets = Int32Array.from(disc), codes = column.codes;
  const left = across / 2 - view.x * factor, top = down / 2 + view.y * factor;
  for (let at = 0; at < count; at++) {
    const i = order[at], px = left + x[i] * factor, py = top - y[i] * factor;
    if (px < reach || py < reach || px >= across - reach || py >= down - reach) continue;
    const centre = (py | 0) * across + (px | 0), pixel = paint[codes[i]];
    for (let j = 0; j < offsets.length; j++) pixels[centre + offsets[j]] = pixel;
  }
  context.putImageData(image, 0, 0);
  showPicked();
}

function redraw() {
  if (!isWaiting) requestAnimationFrame(draw);
  isWaiting = true;
}

function resize() {
  density = Math.min(devicePixelRatio, 2);
  [width, height] = [canvas.clientWidth || 1, canvas.clientHeight || 1];
  canvas.width = Math.ceil(width * density);
  canvas.height = Math.ceil(height * density);
  image = context.createImageData(canvas.width, canvas.height);
  pixels = new Uint32Array(image.data.buffer);
  redraw();
}

// Picking a patient

function nearest(px, py) {
  const factor = scale();
  const atX = view.x + (px - width / 2) / factor, atY = view.y - (py - height / 2) / factor;
  let best = -1, least = (REACH / factor) ** 2;
  for (let i = 0; i < count; i++) {
    const distance = (x[i] - atX) ** 2 + (y[i] - atY) ** 2;
    if (distance < least && (alone === null || column.codes[i] === alone)) [best, least] = [i, distance];
  }
  return best;
}

function showPicked() {
  const [ring, tooltip] = [byId("ring"), byId("tooltip")];
  ring.hidden = tooltip.hidden = picked < 0;
  if (picked < 0) return;
  const line = (name, value) => element("div", "", element("span", name), element("span", value));
  const shown = [...new Set([column, ...data.columns])].slice(0, MOST_IN_TOOLTIP);
  tooltip.replaceChildren(
    line(data.idName, data.ids[picked]),
    ...shown.map((each) => line(each.name, each.values[each.codes[picked] - 1] ?? "missing")),
  );
  const [px, py] = [screenX(picked), screenY(picked)];
  const left = px + 16 + tooltip.offsetWidth < width ? px + 16 : px - 16 - tooltip.offsetWidth;
  const top = Math.min(py + 8, height - tooltip.offsetHeight - 4);
  ring.style.translate = `${px}px ${py}px`;
  tooltip.style.translate = `${Math.max(left, 4)}px ${Math.max(top, 4)}px`;
}

function pick(patient) {
  picked = patient;
  showPicked();
}

// Moving about

function pan(dx, dy) {
  view.x -= dx / scale();
  view.y += dy / scale();
  redraw();
}

// The place under (px, py) stays there.
function zoom(factor, px = width / 2, py = height / 2) {
  pan(width / 2 - px, height / 2 - py);
  view.zoom = Math.min(Math.max(view.zoom * factor, 0.5), 2000);
  pan(px - width / 2, py - height / 2);
}

function reset() {
  Object.assign(view, { x: extent.x / 2, y: extent.y / 2, zoom: 1 });
  redraw();
}

const pointers = new Map();
canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
  pick(nearest(event.offsetX, event.offsetY));
};
canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
canvas.onpointerleave = (event) => event.pointerType === "mouse" && pick(-1);
canvas.onpointermove = (event) => {
  const now = [event.offsetX, event.offsetY], before = pointers.get(event.pointerId);
  if (!before) return pick(nearest(...now));
  const other = [...pointers.values()].find((place) => place !== before);
  const from = ([px, py]) => Math.hypot(px - other[0], py - other[1]) || 1;
  pointers.set(event.pointerId, now);
  picked = -1;
  if (other) zoom(from(now) / from(before), ...other);
  else pan(now[0] - before[0], now[1] - before[1]);
};
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
}, { passive: false });
canvas.onkeydown = (event) => {
  const step = { ArrowLeft: [40, 0], ArrowRight: [-40, 0], ArrowUp: [0, 40], ArrowDown: [0, -40] }[event.key];
  const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
  if (step) pan(...step);
  if (factor) zoom(factor);
};
canvas.ondblclick = byId("reset").onclick = reset;
byId("zoom-in").onclick = () => zoom(1.5);
byId("zoom-out").onclick = () => zoom(1 / 1.5);

byId("find").oninput = (event) => {
  const id = event.target.value.trim();
  picked = data.ids.indexOf(id);
  const absent = data.isSample ? "No patient in this sample has that id." : "No patient has that id.";
  byId("status").textContent = id && picked < 0 ? absent : "";
  if (picked >= 0) Object.assign(view, { x: x[picked], y: y[picked] });
  redraw();
};
byId("colour").append(...data.columns.map((each) => element("option", each.name)));
byId("colour").onchange = (event) => {
  [column, alone] = [data.columns[event.target.selectedIndex], null];
  recolour();
};

column = data.columns[0];
resize();
reset();
recolour();
new ResizeObserver(resize).observe(canvas);
