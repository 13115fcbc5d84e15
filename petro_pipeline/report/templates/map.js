// The map and its controls. One state decides both, and is kept in the browser's history, so they agree after Back.
const [controls, details, streets] = ["controls", "details", "streets"].map(byId);
const MARGIN = 0.35;
const map = L.map("map", { zoomSnap: 0.25, zoomAnimation: false, fadeAnimation: false, minZoom: 3, maxZoom: 18, scrollWheelZoom: false });
map.attributionControl.setPrefix(false).addAttribution(byId("credits").innerHTML);
L.control.scale({ imperial: false }).addTo(map);
const canvas = map.createPane("painted").appendChild(element("canvas", {}));
const outline = L.rectangle([[0, 0], [0, 0]], { color: INK, weight: 2.5, fill: false, interactive: false, pane: "markerPane" });

const designSelect = controls.elements.design;
designSelect.append(...data.designs.map(({ name, hardware }, n) => new Option(["typical", name].includes(hardware) ? name : `${name}: ${hardware}`, n)));
designSelect.parentNode.hidden = data.designs.length < 2;
const planned = data.designs.map(({ name }, n) => (`demand:${n}` in cells.columns ? plan.filter((each) => each.design === name).length : 0));
designSelect.value = planned.indexOf(Math.max(...planned));

const fields = all("[name]", controls);
const chosen = () => Object.fromEntries(fields.map((field) => [field.name, field.type === "checkbox" ? field.checked : field.value]));
const seen = () => ({ centre: { lon: map.getCenter().lng, lat: map.getCenter().lat }, zoom: map.getZoom() });
let state = { ...chosen(), opens: null };
let marked = null;

// A few stray cells should not decide the first view, but the whole plan must be in it.
function wholeArea() {
  const step = Math.ceil(cells.length / 2000);
  const some = Array.from({ length: Math.ceil(cells.length / step) }, (_, n) => boundsOf(n * step).getCenter());
  const [lats, lngs] = ["lat", "lng"].map((axis) => Float64Array.from(some, (each) => each[axis]).sort());
  const trim = Math.floor(some.length / 200);
  const bounds = L.latLngBounds([lats[trim], lngs[trim]], [lats.at(-1 - trim), lngs.at(-1 - trim)]);
  return plan.reduce((sum, each) => sum.extend([each.lat, each.lon]), bounds).pad(0.04);
}

// The canvas is larger than the map and moves with it, so dragging draws nothing until it ends.
function draw() {
  if (!map.getSize().x) return;
  const size = map.getSize().add(map.getSize().multiplyBy(MARGIN).round().multiplyBy(2));
  const view = viewOf(seen().centre, map.getZoom(), size.x, size.y);
  L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint(map.getSize().subtract(size).divideBy(2)));
  Object.assign(canvas.style, { width: `${size.x}px`, height: `${size.y}px` });
  paint(canvas, view, state, { sharpness: Math.min(devicePixelRatio, 2), overStreets: streets.checked, marked });
  byId("legend").replaceChildren(...legendOf(state, stationRadius(view, state) > 0));
}

function showState() {
  for (const field of fields) field[field.type === "checkbox" ? "checked" : "value"] = state[field.name];
  designSelect.disabled = state.show !== "demand";
  const { place, parts, bounds } = state.opens ? described(state.opens, state.design) : {};
  marked = bounds || place?.span ? null : place;
  if (bounds) outline.setBounds(bounds).addTo(map);
  else outline.remove();
  const close = button("×", () => closeDetails(), { ariaLabel: "Close", className: "close" });
  details.replaceChildren(...(parts ? [close, ...parts.filter(Boolean)] : []));
  return place;
}

const remember = (how = "replaceState") => history[how]({ ...state, ...seen(), page: PAGE }, "");
const PAGE = byId("made")?.textContent;

function restore(kept) {
  if (kept?.centre && kept.page === PAGE) {
    state = kept;
    showState();
    map.setView([kept.centre.lat, kept.centre.lon], kept.zoom, { animate: false });
  }
  showState();
  remember();
  draw();
}

let openedFrom = null;
function open(opens, { zoom } = {}) {
  if (opens && opens !== state.opens) remember("pushState");
  state = { ...state, opens };
  const place = showState();
  details.scrollTop = 0;
  if (zoom) {
    if (!details.contains(document.activeElement) && document.activeElement !== document.body) openedFrom = document.activeElement;
    map.setView([place.lat, place.lon], zoom, { animate: false });
  }
  remember();
  draw();
}

function closeDetails() {
  open(null);
  (openedFrom?.offsetParent ? openedFrom : map.getContainer()).focus();
}

// From a table, the summary or the search. On a phone the panel covers the lower half, so the map goes to the top.
function goTo(opens, zoom = Math.max(map.getZoom(), Math.round(Math.log2(6e6 / data.grid.size)) - 0.5)) {
  open(opens, { zoom });
  map.getContainer().scrollIntoView({ block: getComputedStyle(details).position === "fixed" ? "start" : "nearest" });
  details.focus({ preventScroll: true });
}

function thingAt(point, leeway) {
  const view = viewOf(seen().centre, map.getZoom(), map.getSize().x, map.getSize().y);
  const radius = stationRadius(view, state);
  const kinds = [
    [state.plan ? plan : [], PLAN_RADIUS + leeway, (each) => `plan:${each.order}`],
    [state.candidates ? candidates : [], 6 + leeway, (each) => `candidate:${each.candidate_id}`],
    // Where stations are specks the cell opens, and lists them.
    [radius >= 2.5 ? stations : [], radius + leeway, (each) => `station:${each.station_id}`],
  ];
  for (const [places, reach, name] of kinds) {
    const away = (each) => Math.hypot(view.x(each.x) - point.x, view.y(each.y) - point.y);
    const [nearest] = places.filter((each) => away(each) <= reach).sort((a, b) => away(a) - away(b));
    if (nearest) return name(nearest);
  }
  return `at:${view.lon(point.x).toFixed(6)},${view.lat(point.y).toFixed(6)}`;
}

// Until the map is chosen, the wheel and a finger scroll the page.
const isTouched = matchMedia("(pointer: coarse)").matches;
function choose(isChosen) {
  for (const handler of isTouched ? [map.scrollWheelZoom, map.dragging] : [map.scrollWheelZoom]) handler[isChosen ? "enable" : "disable"]();
  map.getContainer().classList.toggle("chosen", isChosen);
}
choose(false);
for (const kind of ["click", "focusin"]) {
  document.addEventListener(kind, (event) => choose(event.composedPath().includes(map.getContainer())), true);
}

const background = L.tileLayer(streets.dataset.tiles, { maxZoom: 18, referrerPolicy: "origin", updateWhenIdle: true, keepBuffer: 0 });
const isOpenStreetMap = /(^|\.)openstreetmap\.org$/.test(new URL(streets.dataset.tiles).hostname);
const credit = element(isOpenStreetMap ? "a" : "span", isOpenStreetMap && { href: "https://www.openstreetmap.org/copyright", target: "_blank" }, streets.dataset.credit);
background.options.attribution = credit.outerHTML;
background.on("tileerror", () => (byId("streets-note").textContent = "Some of the streets could not be fetched."));

function switchStreets() {
  byId("streets-note").textContent = "";
  if (streets.checked && isOpenStreetMap && !location.protocol.startsWith("http")) {
    streets.checked = false;
    byId("streets-note").textContent = "OpenStreetMap's terms allow its streets only on a page that has a web address. Put this file on a web server, such as your intranet, or use each site's own link.";
  }
  if (streets.checked) background.addTo(map);
  else background.remove();
}

controls.addEventListener("submit", (event) => event.preventDefault());
controls.addEventListener("change", ({ target }) => {
  if (target === streets) switchStreets();
  else if (target.name) state = { ...state, ...chosen() };
  else return;
  restore(null);
});
const showWhole = () => map.fitBounds(wholeArea(), { animate: false });
const reset = Object.assign(L.control({ position: "topleft" }), { onAdd: () => button("Reset", showWhole, { id: "reset", ariaLabel: "Reset the view" }) });
L.DomEvent.disableClickPropagation(reset.addTo(map).getContainer());
document.addEventListener("click", ({ target }) => target.dataset.opens && goTo(target.dataset.opens));
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && state.opens && !controls.contains(target)) closeDetails();
  if (key === "Enter" && target === map.getContainer()) {
    openedFrom = target;
    open(thingAt(map.getSize().divideBy(2), 8));
    details.focus({ preventScroll: true });
  }
});
map.on("click", ({ containerPoint }) => {
  openedFrom = null;
  open(thingAt(containerPoint, isTouched ? 8 : 2));
});

const kept = history.state;
showWhole();
restore(kept);
map.on("moveend resize", () => {
  draw();
  remember();
});
// While two fingers zoom, the picture follows them.
map.on("zoom", ({ pinch }) => pinch && draw());
addEventListener("popstate", (event) => restore(event.state));
addEventListener("pageshow", () => {
  streets.checked = map.hasLayer(background);
  restore(null);
});
