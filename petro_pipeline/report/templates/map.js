// Cells are painted straight onto canvas tiles and found by arithmetic, so their number hardly matters.
// Users' text reaches the page only through textContent.
const data = JSON.parse(document.getElementById("map-data").textContent);
const RAMP = ["#f4f1c9", "#cde3b0", "#8fcbb0", "#4aa8b3", "#1f74a8", "#14386f"];
const SHARES = [0.3, 0.55, 0.75, 0.9, 0.97];
const GREYS = { unlike: "#c4c4c4", no_data: "#ececec" };

function unpack({ length, columns }) {
  const rows = Array.from({ length }, () => ({}));
  for (const [name, column] of Object.entries(columns)) {
    rows.forEach((row, n) => (row[name] = (column.index ? column.values[column.index[n]] : column[n]) ?? null));
  }
  return rows;
}

function element(tag, text, ...children) {
  const made = document.createElement(tag);
  made.textContent = text;
  made.append(...children);
  return made;
}

const amount = (value) => value.toLocaleString("en", { maximumFractionDigits: value >= 100 ? 0 : value >= 10 ? 1 : 2 });
const [cells, candidates, stations, portfolio, roads] = ["cells", "candidates", "stations", "portfolio", "roads"].map(
  (name) => unpack(data[name]),
);
const stationById = new Map(stations.map((station) => [station.station_id, station]));
const gridRows = new Map();
for (const cell of cells) {
  if (!gridRows.has(cell.grid_row)) gridRows.set(cell.grid_row, new Map());
  gridRows.get(cell.grid_row).set(cell.grid_col, cell);
}

const demands = [...cells, ...candidates].filter((site) => site.evidence === "ok").map((site) => site.demand);
demands.sort((a, b) => a - b);
const breaks = demands.length ? SHARES.map((share) => demands[Math.floor(share * demands.length)]) : [];
let colourBy = "demand";

function colour(site) {
  if (site.evidence !== "ok") return GREYS[site.evidence];
  if (colourBy === "class") return data.classColours[site.class - 1];
  return RAMP[breaks.filter((edge) => site.demand > edge).length];
}

function boundsOf(cell) {
  const { height, widths } = data.grid;
  const width = widths[cell.grid_row];
  return L.latLngBounds(
    [cell.grid_row * height, cell.grid_col * width],
    [(cell.grid_row + 1) * height, (cell.grid_col + 1) * width],
  );
}

function cellAt({ lat, lng }) {
  const row = Math.floor(lat / data.grid.height);
  return gridRows.get(row)?.get(Math.floor(lng / data.grid.widths[row]));
}

const map = L.map("map", { preferCanvas: true, zoomSnap: 0.25, fadeAnimation: false, maxZoom: 18 });
map.attributionControl.setPrefix("Leaflet");
L.control.scale({ imperial: false }).addTo(map);

const CellLayer = L.GridLayer.extend({
  createTile(tile) {
    const canvas = Object.assign(document.createElement("canvas"), { width: 256, height: 256 });
    const pen = canvas.getContext("2d");
    const corner = L.point(tile.x * 256, tile.y * 256);
    const area = L.latLngBounds(map.unproject(corner, tile.z), map.unproject(corner.add([256, 256]), tile.z));
    const y = (lat) => Math.round(map.project([lat, 0], tile.z).y - corner.y);
    const x = (lon) => Math.round(((lon + 180) / 360) * 256 * 2 ** tile.z - corner.x);
    const { height, widths } = data.grid;
    for (const [row, members] of gridRows) {
      if ((row + 1) * height < area.getSouth() || row * height > area.getNorth()) continue;
      const top = y((row + 1) * height);
      const tall = Math.max(1, y(row * height) - top);
      const gap = tall > 12 ? 1 : 0;
      for (const [col, cell] of members) {
        const left = x(col * widths[row]);
        const wide = Math.max(1, x((col + 1) * widths[row]) - left);
        if (left + wide < 0 || left > 256) continue;
        pen.fillStyle = colour(cell);
        pen.fillRect(left, top, wide - gap, tall - gap);
      }
    }
    pen.fillStyle = "#0007";
    for (const point of roads) {
      if (area.contains([point.lat, point.lon])) pen.fillRect(x(point.lon), y(point.lat), 1.5, 1.5);
    }
    return canvas;
  },
});
const cellLayer = new CellLayer({ opacity: data.recommends ? 1 : 0.45 }).addTo(map);

const details = document.getElementById("details");
const selection = L.rectangle([[0, 0], [0, 0]], { color: "#c2185b", weight: 2, fill: false, interactive: false });

function stationText(station) {
  const name = station.name ? `${station.station_id}, ${station.name}` : station.station_id;
  return `${name}: ${station.demand === null ? "no records" : `${amount(station.demand)} ${data.unit}`}`;
}

function showSite(title, site, place) {
  const parts = [element("h3", title), element("p", `${place.lat.toFixed(5)}, ${place.lng.toFixed(5)}`)];
  const say = (text) => parts.push(element("p", text));
  const list = (heading, items) => parts.push(element("b", heading), element("ul", "", ...items.map((item) => element("li", item))));
  if (site.excluded) say("In an exclusion zone.");
  if (site.evidence === "no_data") say("There is no data on this place, so it is not rated.");
  else {
    if (!data.recommends) say("Not a recommendation: on this data the estimates cannot be told from chance.");
    if (site.evidence === "unlike") say("No station has such a place or design, so the estimate and its range are untested.");
    parts.push(element("p", "", element("b", `${amount(site.demand)} ${data.unit}`)));
    say(`80% range ${amount(site.demand_low)} to ${amount(site.demand_high)}.` + (data.recommends ? ` Rank ${site.rank}.` : ""));
    say(`PETRoberta: class ${site.class}, with probability ${Math.round(100 * site[`p_class_${site.class}`])}%. ${data.classes[site.class]}.`);
    say(`A new station: about ${amount(site.first_year)} ${data.unit} over its first year.`);
    list("Main reasons", site.reasons?.split("; ") ?? ["Only the best cells have them. List this place as a candidate."]);
    const similar = [site.similar_1, site.similar_2, site.similar_3].map((id) => stationById.get(id)).filter(Boolean);
    list("Most similar stations, with their real results", similar.map(stationText));
  }
  details.replaceChildren(...parts);
}

function select(place, candidateId) {
  const candidate = candidates.find((each) => each.candidate_id === candidateId);
  const cell = cellAt(place);
  if (cell) selection.setBounds(boundsOf(cell)).addTo(map);
  if (candidate) showSite(`Candidate ${[candidate.candidate_id, candidate.name].filter(Boolean).join(", ")}`, candidate, place);
  else if (cell) showSite(`Cell ${data.grid.size}_${cell.grid_row}_${cell.grid_col}`, cell, boundsOf(cell).getCenter());
}

// One stray station should not decide the first view.
const trim = Math.floor(cells.length / 100);
const [lats, lngs] = ["lat", "lng"].map((axis) => cells.map((cell) => boundsOf(cell).getCenter()[axis]).sort((a, b) => a - b));
const whole = L.latLngBounds([lats[trim], lngs[trim]], [lats.at(-1 - trim), lngs.at(-1 - trim)]).pad(0.04);
map.fitBounds(whole, { animate: false });
// Tiles that are drawn while printing come out blank, so the view on screen is scaled to the paper instead.
window.addEventListener("beforeprint", () => {
  map.getContainer().style.setProperty("--screen-width", map.getSize().x);
});
map.on("click", (event) => select(event.latlng));

L.geoJSON(data.boundary, { interactive: false, style: { color: "#44525a", weight: 1, fill: false } }).addTo(map);
L.geoJSON(data.exclusions, { interactive: false, style: { color: "#b5533c", weight: 1.5, dashArray: "4", fillOpacity: 0.35 } }).addTo(map);
const stationLayer = L.layerGroup().addTo(map);
for (const station of stations) {
  const look = { radius: stations.length > 300 ? 2 : 3.5, color: "#fff", weight: 0.8, fillColor: "#111", fillOpacity: 1 };
  L.circleMarker([station.lat, station.lon], look).bindTooltip(() => element("span", stationText(station))).addTo(stationLayer);
}
for (const site of candidates) {
  const look = { radius: 5, color: "#e07b00", weight: 2, fillColor: "#fff", fillOpacity: 0.9, bubblingMouseEvents: false };
  L.circleMarker([site.lat, site.lon], look).on("click", () => select(L.latLng(site.lat, site.lon), site.candidate_id)).addTo(map);
}
for (const site of portfolio) {
  const icon = L.divIcon({ className: "chosen", html: element("span", site.order), iconSize: [20, 20] });
  L.marker([site.lat, site.lon], { icon }).on("click", () => select(L.latLng(site.lat, site.lon), site.candidate_id)).addTo(map);
}

function drawLegend() {
  const band = (n) => (n === 0 ? `up to ${amount(breaks[0])}` : n === breaks.length ? `over ${amount(breaks[n - 1])} ${data.unit}` : `to ${amount(breaks[n])}`);
  const entries = colourBy === "class"
    ? Object.keys(data.classes).map((number) => [data.classColours[number - 1], `class ${number}`])
    : breaks.length ? RAMP.map((shade, n) => [shade, band(n)]) : [];
  entries.push([GREYS.unlike, "unlike any station's place"], [GREYS.no_data, "no data"], ["#111", "station", "round"]);
  if (data.exclusions.length) entries.push(["#e3b9af", "excluded"]);
  if (candidates.length) entries.push(["#e07b00", "candidate", "round"]);
  if (portfolio.length) entries.push(["#c2185b", "portfolio", "round"]);
  document.getElementById("legend").replaceChildren(...entries.map(([shade, text, className = ""]) => {
    const swatch = Object.assign(document.createElement("i"), { className });
    swatch.style.background = shade;
    return element("span", "", swatch, text);
  }));
}
drawLegend();

document.getElementById("colour-by").addEventListener("change", (event) => {
  colourBy = event.target.value;
  cellLayer.redraw();
  drawLegend();
});
document.getElementById("show-stations").addEventListener("change", (event) => {
  event.target.checked ? stationLayer.addTo(map) : stationLayer.remove();
});
for (const row of document.querySelectorAll("tr[data-lon]")) {
  row.addEventListener("click", () => {
    const place = L.latLng(+row.dataset.lat, +row.dataset.lon);
    map.setView(place, Math.max(map.getZoom(), 13), { animate: false });
    select(place, row.dataset.candidate);
    map.getContainer().scrollIntoView({ block: "center" });
  });
}
