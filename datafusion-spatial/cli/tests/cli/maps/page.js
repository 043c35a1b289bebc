// Uses a map page as a person would, and reports what it then shows.

const place = () => document.querySelector(".areas path").getBoundingClientRect();
const middle = (box) => ({ clientX: box.x + box.width / 2, clientY: box.y + box.height / 2 });

function send(Event, type, details) {
  const target = document.elementFromPoint(details.clientX, details.clientY);
  target.dispatchEvent(new Event(type, { bubbles: true, cancelable: true, ...details }));
}

function shownAt(clientX, clientY) {
  send(PointerEvent, "pointermove", { clientX, clientY });
  const shown = document.getElementById("values");
  return shown.hidden ? null : shown.innerText;
}

function report(seen) {
  const bytes = new TextEncoder().encode(JSON.stringify(seen));
  const textContent = [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  document.body.append(Object.assign(document.createElement("pre"), { id: "seen", textContent }));
}

function explore() {
  const { x, y, width, height } = document.getElementById("map").getBoundingClientRect();
  const seen = {
    title: document.title,
    scripts: document.scripts.length,
    north: shownAt(x + width / 2, y + height / 4),
    south: shownAt(x + width / 2, y + (3 * height) / 4),
    outside: shownAt(x + 2, y + 2),
    colors: new Set([...document.querySelectorAll(".areas path")].map((own) => getComputedStyle(own).fill)).size,
  };
  const [first, at] = [place(), middle(place())];
  send(WheelEvent, "wheel", { ...at, deltaY: -300 });
  const zoomed = place();
  send(PointerEvent, "pointerdown", at);
  send(PointerEvent, "pointermove", { clientX: at.clientX + 40, clientY: at.clientY - 30 });
  send(PointerEvent, "pointerup", at);
  seen.zoomed = Math.round(zoomed.width / first.width);
  seen.panned = [place().x - zoomed.x, place().y - zoomed.y].map(Math.round);
  report(seen);
}

function zoomAndAwaitReload() {
  if (window.name) {
    // Each reload renews the browser's budget of time, so it would never end.
    for (let timer = setTimeout(() => {}); timer > 0; timer--) clearInterval(timer);
    return report({ zoomed: Math.round(place().width / Number(window.name)) });
  }
  window.name = place().width;
  send(WheelEvent, "wheel", { ...middle(place()), deltaY: -300 });
}

function useControls() {
  const shown = () => [...document.querySelectorAll(".labels text")].filter((own) => own.getBoundingClientRect().width > 0).map((own) => own.textContent);
  const bar = document.getElementById("scale");
  const { clientX, clientY } = middle(place());
  const covers = ({ left, right, top, bottom }) => left <= clientX && clientX < right && top <= clientY && clientY < bottom;
  const seen = {
    attribution: document.getElementById("attribution").textContent,
    toggles: [...document.querySelectorAll("#layers label")].map((own) => own.textContent),
    kilometresAcross: Math.round((parseFloat(bar.textContent) * place().width) / bar.getBoundingClientRect().width),
    tileInMiddle: [...document.images].find((own) => covers(own.getBoundingClientRect())).src,
    labels: [shown()],
  };
  for (let times = 0; times < 4; times++) document.querySelector("#buttons button").click();
  seen.labels.push(shown());
  document.querySelectorAll("#layers input")[1].click();
  seen.labels.push(shown());
  report(seen);
}
