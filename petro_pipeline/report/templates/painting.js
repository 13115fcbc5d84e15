// Draws a view of the map on a canvas, for the screen and for paper alike. The work grows with its pixels, and not
// with the number of cells.
const LINES = { minor_road: ["#0003", 0.6], middle_road: ["#0007", 1], major_road: ["#000a", 1.6], districts: ["#33414aaa", 0.9], boundary: ["#33414a", 1.1] };
const LEAST_CELL_FOR_STATIONS = 7;
const FEW_STATIONS = 300;
const PLAN_RADIUS = 9;

function viewOf({ lon, lat }, zoom, width, height) {
  const scale = 2 ** zoom;
  const [left, top] = [toX(lon) * scale - width / 2, toY(lat) * scale - height / 2];
  const view = { width, height, scale, x: (x) => x * scale - left, y: (y) => y * scale - top };
  view.perMetre = (256 * scale) / (40_075_000 * Math.cos((lat * Math.PI) / 180));
  view.lon = (x) => toLon((x + left) / scale);
  view.lat = (y) => toLat((y + top) / scale);
  view.holds = (place, margin = 20) => Math.abs(view.x(place.x) - width / 2) < width / 2 + margin && Math.abs(view.y(place.y) - height / 2) < height / 2 + margin;
  return view;
}

// Many stations are drawn small enough to leave most of their cells in sight, and not at all where they could not.
function stationRadius(view, state) {
  const cell = data.grid.size * view.perMetre;
  if (state.show === "network") return Math.min(7, Math.max(stations.length > FEW_STATIONS ? 2.5 : 5, cell / 6));
  if (!state.stations || (stations.length > FEW_STATIONS && cell < LEAST_CELL_FOR_STATIONS)) return 0;
  return Math.min(5, Math.max(stations.length > FEW_STATIONS ? 0.8 : 2.5, cell / 20));
}

function paintCells(pen, view, colours) {
  const image = new ImageData(view.width, view.height);
  const pixels = new Uint32Array(image.data.buffer);
  const gap = data.grid.size * view.perMetre > 24 ? 1 : 0;
  for (let y = 0, before; y < view.height; y++) {
    const number = Math.floor(view.lat(y + 0.5) / data.grid.height);
    const [row, start, isEdge] = [gridRows.get(number), y * view.width, gap && y && number !== before];
    before = number;
    if (!row || isEdge) continue;
    for (let n = firstCellFrom(row, Math.floor(view.lon(0) / row.width)); n < row.end; n++) {
      const [left, right] = [0, 1].map((side) => Math.round(view.x(toX((gridColumns[n] + side) * row.width))));
      if (left >= view.width) break;
      for (let x = Math.max(0, left + gap); x < Math.min(right, view.width); x++) pixels[start + x] = colours[n];
    }
  }
  const sheet = element("canvas", { width: view.width, height: view.height });
  sheet.getContext("2d").putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(sheet, 0, 0);
}

function trace(pen, view, some = []) {
  pen.beginPath();
  for (const { xs, ys, left, right, top, bottom } of some) {
    if (view.x(right) < 0 || view.x(left) > view.width || view.y(bottom) < 0 || view.y(top) > view.height) continue;
    pen.moveTo(view.x(xs[0]), view.y(ys[0]));
    for (let n = 1, last = 0; n < xs.length; n++) {
      if (n < xs.length - 1 && (Math.abs(xs[n] - xs[last]) + Math.abs(ys[n] - ys[last])) * view.scale < 1.5) continue;
      pen.lineTo(view.x(xs[(last = n)]), view.y(ys[n]));
    }
  }
}

function disc(pen, view, place, radius, fill, stroke, lineWidth = 1) {
  pen.beginPath();
  pen.arc(view.x(place.x), view.y(place.y), radius, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth });
  if (fill) pen.fill();
  if (stroke) pen.stroke();
}

function paintReach(pen, view, state) {
  const sheet = element("canvas", { width: view.width, height: view.height });
  const own = sheet.getContext("2d");
  for (const [colour, places] of [[PLAN, state.plan ? plan : []], [REACH, stations]]) {
    for (const place of places) {
      const radius = (data.reach * 256 * view.scale) / (40_075_000 * Math.cos((place.lat * Math.PI) / 180));
      if (view.holds(place, radius)) disc(own, view, place, radius, colour);
    }
  }
  pen.globalAlpha = 0.33;
  pen.drawImage(sheet, 0, 0);
  pen.globalAlpha = 1;
}

const FONTS = { town: "600 12px", district: "italic 12px", station: "11px", action: "700 11px" };
const LONGEST_LABEL = 30;
const LABELS_APART = 64;

function labelFor(pen, view, place, boxes) {
  pen.font = `${FONTS[place.kind]} system-ui, sans-serif`;
  const [x, y] = [view.x(place.x), view.y(place.y)];
  if (boxes.some((box) => !box.action && Math.hypot(box.x - x, 2 * (box.y - y)) < LABELS_APART * (place.isChief ? 0.5 : place.kind === "station" ? 2.5 : 1))) return null;
  const text = place.name.length > LONGEST_LABEL ? `${place.name.slice(0, LONGEST_LABEL - 1)}…` : place.name;
  const half = pen.measureText(text).width / 2;
  const steps = place.kind === "station" ? [[0, place.isMarked ? 24 : 13]] : [[0, 0], [0, -18], [0, 18], [half + 13, 0], [-half - 13, 0]];
  return steps.map(([right, down]) => ({ x: x + right, y: y + down, half, tall: 7, text, font: pen.font })).find((box) => isFree(box, boxes));
}

const isFree = (one, boxes) => boxes.every((box) => Math.abs(box.x - one.x) > box.half + one.half || Math.abs(box.y - one.y) > box.tall + one.tall);

// The first actions and the largest towns get room first. An action that finds none stays a plain dot.
function paintLabels(pen, view, actions, withStations, marked) {
  const isWide = (district) => (district.span / 360) * 256 * view.scale > 130;
  const named = withStations ? stations.filter((each) => each.name && view.holds(each, 0)).map((each) => ({ ...each, kind: "station", isMarked: each === marked })) : [];
  const places = [...names.filter((each) => view.holds(each, 0) && (each.kind === "town" || isWide(each))), ...named];
  const boxes = [];
  for (const each of [...actions.slice(0, 3), ...places.slice(0, 5).map((place) => ({ ...place, isChief: true })), ...actions.slice(3), ...places.slice(5)]) {
    const own = each.order && { x: view.x(each.x), y: view.y(each.y), half: each === marked ? 17 : PLAN_RADIUS - 1, tall: each === marked ? 15 : PLAN_RADIUS - 1, action: each };
    const box = own ? isFree(own, boxes) && own : labelFor(pen, view, each, boxes);
    if (box) boxes.push(box);
  }
  for (const each of actions) disc(pen, view, each, 3.5, PLAN, "#fff");
  Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  for (const { x, y, text, font, action } of boxes) {
    if (action) disc(pen, view, action, PLAN_RADIUS, PLAN, "#fff", 1.5);
    else Object.assign(pen, { font, lineWidth: 3.5, strokeStyle: "#fff" }).strokeText(text, x, y);
    Object.assign(pen, action ? { font: `${FONTS.action} system-ui, sans-serif`, fillStyle: "#fff" } : { fillStyle: INK });
    pen.fillText(action?.order ?? text, x, y);
  }
}

function paint(canvas, view, state, { sharpness, overStreets = false, marked = null }) {
  Object.assign(canvas, { width: view.width * sharpness, height: view.height * sharpness });
  const [pen, scheme, radius] = [canvas.getContext("2d"), schemeOf(state), stationRadius(view, state)];
  const inView = (places) => places.filter((place) => view.holds(place));
  pen.scale(sharpness, sharpness);
  pen.globalAlpha = overStreets ? 0.5 : 1;
  paintCells(pen, view, scheme.cells);
  pen.globalAlpha = 1;
  if (state.reach) paintReach(pen, view, state);
  for (const [kind, [strokeStyle, lineWidth]] of Object.entries(LINES)) {
    if (kind.endsWith("road") && (overStreets || (kind === "minor_road" && view.perMetre < 0.03))) continue;
    trace(pen, view, lines[kind]);
    // A pale edge shows the line on dark cells too.
    if (data.grid.size * view.perMetre > 8) Object.assign(pen, { strokeStyle: "#fff9", lineWidth: lineWidth + 1.6 }).stroke();
    Object.assign(pen, { strokeStyle, lineWidth: data.grid.size * view.perMetre < 2 ? lineWidth / 3 : lineWidth }).stroke();
  }
  trace(pen, view, lines.exclusions);
  Object.assign(pen, { fillStyle: `${EXCLUDED}66`, strokeStyle: EXCLUDED }).fill("evenodd");
  pen.stroke();
  for (const each of radius ? inView(stations) : []) {
    disc(pen, view, each, radius, scheme.station?.(each) ?? INK, scheme.station ? `${INK}99` : radius > 2 && "#fff", 0.7);
  }
  const size = candidates.length > FEW_STATIONS ? Math.min(5, Math.max(2, (data.grid.size * view.perMetre) / 5)) : 5.5;
  for (const each of state.candidates ? inView(candidates) : []) disc(pen, view, each, size, scheme.candidate?.(each) ?? "#fff", CANDIDATE, size / 2.5);
  const actions = inView(state.plan ? plan : []).sort((a, b) => (b === marked) - (a === marked));
  paintLabels(pen, view, actions, radius && data.grid.size * view.perMetre > 60, marked);
  if (marked) for (const [colour, width] of [["#fff", 5], [INK, 2.5]]) disc(pen, view, marked, 14, null, colour, width);
}
