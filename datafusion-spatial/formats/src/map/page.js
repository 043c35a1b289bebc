"use strict";
const map = document.getElementById("map");
const values = document.getElementById("values");
const numbers = (text) => text.split(/[ ,]/).map(Number);
const home = numbers(map.getAttribute("viewBox"));

// The browser would show a title as well, and late.
const texts = new Map();
for (const title of map.querySelectorAll("title")) {
  texts.set(title.parentNode, title.textContent);
  title.remove();
}

let view = home;
function show(next) {
  view = next;
  map.setAttribute("viewBox", view.join(" "));
}
const kept = numbers(location.hash.slice(1));
if (kept.length === 4 && kept.every(Number.isFinite) && kept[2] > 0 && kept[3] > 0) show(kept);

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

let grabbed = null;
map.addEventListener("pointerdown", (event) => {
  grabbed = under(event);
  hover(event);
});
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (grabbed = null));
addEventListener("pointermove", (event) => {
  if (!grabbed) return hover(event);
  const now = under(event);
  show([view[0] + grabbed.x - now.x, view[1] + grabbed.y - now.y, view[2], view[3]]);
});
map.addEventListener("wheel", (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 40);
  zoom(under(event), 2 ** (pixels / 300));
}, { passive: false });
map.addEventListener("dblclick", (event) => zoom(under(event), 0.5));
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey) return;
  const middle = { x: view[0] + view[2] / 2, y: view[1] + view[3] / 2 };
  if (event.key === "+" || event.key === "=") zoom(middle, 0.5);
  if (event.key === "-") zoom(middle, 2);
  if (event.key === "0") show(home);
});

const reloadSeconds = Number(document.body.dataset.reload);
if (reloadSeconds > 0) {
  setInterval(() => {
    if (grabbed) return;
    history.replaceState(null, "", view === home ? "#" : "#" + view.join(","));
    location.reload();
  }, reloadSeconds * 1000);
}
