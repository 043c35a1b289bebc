"use strict";
const map = document.getElementById("map");
const values = document.getElementById("values");
const settings = JSON.parse(document.body.dataset.settings);
const make = (tag, members) => Object.assign(document.createElement(tag), members);
const numbers = (text) => text.split(/[ ,]/).map(Number);
const home = numbers(map.getAttribute("viewBox"));

// The browser would show a title as well, and late.
const texts = new Map();
for (const title of map.querySelectorAll("title")) {
  texts.set(title.parentNode, title.textContent);
  title.remove();
}

function toggle(label, onChange) {
  const box = make("input", { type: "checkbox", checked: true, onchange: () => onChange(box.checked) });
  document.getElementById("layers").appendChild(make("label")).append(box, label);
}
const tiles = document.getElementById("tiles");
if (settings.layers.length > 1 || settings.basemap) {
  settings.layers.forEach((name, number) => toggle(name, (isOn) => {
    for (const own of map.querySelectorAll(`[data-layer="${number}"]`)) own.style.display = isOn ? "" : "none";
  }));
}
const labels = [...map.querySelectorAll(".labels text")];
if (labels.length) toggle("Labels", (isOn) => (map.querySelector(".labels").style.display = isOn ? "" : "none"));
if (settings.basemap) toggle("Basemap", (isOn) => (tiles.hidden = !isOn));

function drawScale(unitsPerPixel, y) {
  const { rows: [first, last], samples, is_metres } = settings.scale;
  const place = Math.min(Math.max((y - first) / (last - first) || 0, 0), 1) * (samples.length - 1);
  const [before, after] = [samples[Math.floor(place)], samples[Math.ceil(place)]];
  const perPixel = (before + (after - before) * (place % 1)) * unitsPerPixel;
  const power = Math.floor(Math.log10(perPixel * 120));
  const length = [5, 2, 1].map((own) => Number(`${own}e${power}`)).find((own) => own <= perPixel * 120);
  const bar = document.getElementById("scale");
  bar.style.width = length / perPixel + "px";
  bar.textContent = !is_metres ? `${length} units` : length >= 1000 ? `${length / 1000} km` : `${length} m`;
}

const MAX_TILE_ZOOM = 19;
const images = new Map();
function drawTiles(toScreen) {
  const { url, left, top, size } = settings.basemap;
  const [box, corner] = [map.getBoundingClientRect(), new DOMPoint(left, top).matrixTransform(toScreen)];
  const z = Math.min(Math.max(Math.round(Math.log2((size * toScreen.a) / 256)), 0), MAX_TILE_ZOOM);
  const [count, pixels] = [2 ** z, (size * toScreen.a) / 2 ** z];
  const [originX, originY] = [corner.x - box.x, corner.y - box.y];
  const span = (origin, length) => [Math.max(Math.floor(-origin / pixels), 0), Math.min((length - origin) / pixels, count)];
  const [[firstX, endX], [firstY, endY]] = [span(originX, box.width), span(originY, box.height)];
  const unused = new Set(images.keys());
  for (let y = firstY; y < endY; y++) {
    for (let x = firstX; x < endX; x++) {
      const parts = { z, x, y, "-y": count - 1 - y, s: "a", r: "" };
      const src = url.replace(/\{(z|x|-?y|s|r)\}/g, (_, name) => parts[name]);
      if (!images.has(src)) images.set(src, tiles.appendChild(make("img", { src, alt: "" })));
      unused.delete(src);
      // Whole pixels leave no seams.
      const edges = (origin, own) => [own, own + 1].map((step) => Math.round(origin + step * pixels));
      const [[x0, x1], [y0, y1]] = [edges(originX, x), edges(originY, y)];
      images.get(src).style.cssText = `left:${x0}px;top:${y0}px;width:${x1 - x0}px;height:${y1 - y0}px`;
    }
  }
  for (const src of unused) {
    images.get(src).remove();
    images.delete(src);
  }
}

let view = home;
let drawnScale = 0;
function show(next) {
  view = next;
  map.setAttribute("viewBox", view.join(" "));
  const toScreen = map.getScreenCTM();
  if (!(toScreen.a > 0)) return;
  if (toScreen.a !== drawnScale) {
    drawnScale = toScreen.a;
    map.querySelector(".labels").style.setProperty("--unit", 1 / drawnScale);
    for (const own of labels) own.style.display = own.dataset.until * drawnScale >= 1 ? "" : "none";
  }
  drawScale(1 / drawnScale, view[1] + view[3] / 2);
  if (settings.basemap) drawTiles(toScreen);
}
const kept = numbers(location.hash.slice(1));
show(kept.length === 4 && kept.every(Number.isFinite) && kept[2] > 0 && kept[3] > 0 ? kept : home);
new ResizeObserver(() => show(view)).observe(map);

function under(event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());
}

function zoom(around, factor) {
  const [x, y, width, height] = view;
  const scale = Math.min(Math.max(factor, home[2] / 5000 / width), (home[2] * 1000) / width);
  show([around.x + (x - around.x) * scale, around.y + (y - around.y) * scale, width * scale, height * scale]);
}

function hover(event) {
  values.textContent = texts.get(event.target) ?? "";
  values.hidden = !values.textContent;
  values.style.left = Math.max(0, Math.min(event.clientX + 14, innerWidth - values.offsetWidth)) + "px";
  values.style.top = Math.max(0, Math.min(event.clientY + 14, innerHeight - values.offsetHeight)) + "px";
}

// The fingers or the mouse that hold the map, and the place under their middle.
const pointers = new Map();
let grabbed = null;
function grip() {
  const [a, b = a] = pointers.values();
  const middle = { clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 };
  return { middle, place: under(middle), spread: Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) };
}
map.addEventListener("pointerdown", (event) => {
  pointers.set(event.pointerId, event);
  grabbed = grip();
  hover(event);
});
for (const end of ["pointerup", "pointercancel"]) {
  addEventListener(end, (event) => {
    pointers.delete(event.pointerId);
    grabbed = pointers.size ? grip() : null;
  });
}
addEventListener("pointermove", (event) => {
  if (!pointers.has(event.pointerId)) return hover(event);
  pointers.set(event.pointerId, event);
  const { middle, spread } = grip();
  if (spread && grabbed.spread) zoom(grabbed.place, grabbed.spread / spread);
  grabbed.spread = spread;
  const now = under(middle);
  show([view[0] + grabbed.place.x - now.x, view[1] + grabbed.place.y - now.y, view[2], view[3]]);
});
map.addEventListener("wheel", (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 40);
  zoom(under(event), 2 ** (pixels / 300));
}, { passive: false });
map.addEventListener("dblclick", (event) => zoom(under(event), 0.5));
const zoomMiddle = (factor) => zoom({ x: view[0] + view[2] / 2, y: view[1] + view[3] / 2 }, factor);
const actions = { "+": () => zoomMiddle(0.5), "-": () => zoomMiddle(2), "0": () => show(home) };
document.querySelectorAll("#buttons button").forEach((button, own) => (button.onclick = actions["+-0"[own]]));
addEventListener("keydown", (event) => {
  if (!event.ctrlKey && !event.metaKey) actions[event.key === "=" ? "+" : event.key]?.();
});

if (settings.reload) {
  setInterval(() => {
    if (grabbed) return;
    history.replaceState(null, "", view === home ? "#" : "#" + view.join(","));
    location.reload();
  }, settings.reload * 1000);
}
