// Unpacks what packing.py wrote. A country's cells stay in typed arrays, and are found by arithmetic.
async function unpack(text) {
  const [letters, zipped] = [atob(text), new Uint8Array(Math.ceil((text.length * 3) / 4))];
  for (let n = 0; n < letters.length; n++) zipped[n] = letters.charCodeAt(n);
  const stream = new Blob([zipped.subarray(0, letters.length)]).stream().pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  let start = bytes.indexOf(10) + 1;
  const unpacked = JSON.parse(new TextDecoder().decode(bytes.subarray(0, start)));
  for (const { length, columns } of Object.values(unpacked.tables)) {
    for (const column of Object.values(columns)) {
      const index = new { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array }[column.width](length);
      for (let byte = 0; byte < column.width; byte++, start += length) {
        for (let n = 0; n < length; n++) index[n] |= bytes[start + n] << (8 * byte);
      }
      for (let n = 1; n < length; n++) index[n] += index[n - 1];
      column.index = index;
    }
  }
  return unpacked;
}

const data = await unpack(byId("map-data").textContent);
const cells = data.tables.cells;
const valueAt = ({ values, index }, n) => values[index[n]];
const rowOf = (table, n) => Object.fromEntries(Object.entries(table.columns).map(([name, column]) => [name, valueAt(column, n)]));

// Positions are kept in Web Mercator's pixels at zoom 0, so that drawing only scales them.
const toX = (lon) => ((lon + 180) / 360) * 256;
const toY = (lat) => 128 - (128 / Math.PI) * Math.asinh(Math.tan((lat * Math.PI) / 180));
const toLon = (x) => (x / 256) * 360 - 180;
const toLat = (y) => (Math.atan(Math.sinh(((128 - y) * Math.PI) / 128)) * 180) / Math.PI;

const [candidates, stations, plan, names] = ["candidates", "stations", "plan", "names"].map((name) =>
  Array.from({ length: data.tables[name].length }, (_, n) => rowOf(data.tables[name], n)).map((row) => ({ ...row, x: toX(row.lon), y: toY(row.lat) })),
);
const stationById = new Map(stations.map((station) => [station.station_id, station]));

function lineOf(steps) {
  const [xs, ys] = [new Float64Array(steps.length / 2), new Float64Array(steps.length / 2)];
  const box = { left: Infinity, right: -Infinity, top: Infinity, bottom: -Infinity };
  for (let n = 0, lon = 0, lat = 0; n < xs.length; n++) {
    [xs[n], ys[n]] = [toX((lon += steps[2 * n]) / 1e5), toY((lat += steps[2 * n + 1]) / 1e5)];
    [box.left, box.right] = [Math.min(box.left, xs[n]), Math.max(box.right, xs[n])];
    [box.top, box.bottom] = [Math.min(box.top, ys[n]), Math.max(box.bottom, ys[n])];
  }
  return { xs, ys, ...box };
}
const lines = Object.fromEntries(Object.entries(data.lines).map(([kind, each]) => [kind, each.map(lineOf)]));

// The cells come in order of row and column, so a row of the grid is one stretch of them.
const gridColumns = Int32Array.from(cells.columns.grid_col.index, (n) => cells.columns.grid_col.values[n]);
const gridRows = new Map();
for (let n = 0; n < cells.length; n++) {
  const row = valueAt(cells.columns.grid_row, n);
  if (!gridRows.has(row)) gridRows.set(row, { first: n, width: data.grid.widths[row] });
  gridRows.get(row).end = n + 1;
}

function firstCellFrom({ first, end }, column) {
  while (first < end) {
    const middle = (first + end) >> 1;
    [first, end] = gridColumns[middle] < column ? [middle + 1, end] : [first, middle];
  }
  return first;
}

function cellIn(row, column) {
  const n = gridRows.has(row) ? firstCellFrom(gridRows.get(row), column) : 0;
  return n < gridRows.get(row)?.end && gridColumns[n] === column ? n : null;
}

function cellAt(lon, lat) {
  const row = Math.floor(lat / data.grid.height);
  return cellIn(row, Math.floor(lon / data.grid.widths[row]));
}

function boundsOf(cell) {
  const [row, column, { height }] = [valueAt(cells.columns.grid_row, cell), gridColumns[cell], data.grid];
  const width = data.grid.widths[row];
  return L.latLngBounds([row * height, column * width], [(row + 1) * height, (column + 1) * width]);
}
