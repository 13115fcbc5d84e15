// What each way of showing the map colours, and the words of its legend.
const [PLAN, CANDIDATE, INK, REACH, EXCLUDED] = ["#c2185b", "#e07b00", "#14202a", "#6a3fa0", "#b5533c"];
const [UNTESTED, NO_DATA, PLAIN] = ["#d9d9d9", "#f0f0f0", "#e6eae6"];
const BANDS = ["lowest", "low", "middling", "high", "very high", "highest"];
const amount = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

function bandsOf(values, unit) {
  const sorted = Float64Array.from(values).sort();
  // The bands narrow towards the top, where the choice is made: from the lowest 30% to the best 3%, or 500.
  const best = Math.min(0.03, 500 / sorted.length);
  const above = BANDS.map((_, n) => (n < 5 ? 0.7 * (best / 0.7) ** (n / 4) : 0));
  const edges = sorted.length ? above.map((share) => sorted[Math.floor((1 - share) * (sorted.length - 1))]) : [];
  const legend = BANDS
    .map((name, n) => [data.shades[n], `${name}: ${n ? "" : "up "}to ${amount(edges[n] ?? 0)}`])
    .filter((_, n) => n < edges.length && edges[n] !== edges[n - 1]);
  if (legend.length) legend.at(-1)[1] += ` ${unit}`;
  return { legend, band: (value) => edges.findIndex((edge) => value <= edge) };
}

// A palette has each cell's place in `colours`.
function paletteOf(colours, choose) {
  const packed = colours.map((colour) => 0xff000000 | parseInt(colour.slice(1).match(/../g).reverse().join(""), 16));
  const index = new Uint8Array(cells.length);
  for (let n = 0; n < cells.length; n++) index[n] = choose(n);
  return Uint32Array.from(index, (n) => packed[n]);
}

function byEvidence(colours, design, ofCell, ofCandidate) {
  const [shades, evidence] = [[...colours, UNTESTED, NO_DATA], cells.columns[`evidence:${design}`]];
  const choose = (kind, own) => (kind === "ok" ? own() : colours.length + (kind === "no_data"));
  const kinds = new Set([...(evidence?.values ?? []), ...candidates.map((each) => each[`evidence:${design}`])]);
  return {
    cells: evidence ? paletteOf(shades, (n) => choose(valueAt(evidence, n), () => ofCell(n))) : paletteOf([PLAIN], () => 0),
    candidate: (each) => shades[choose(each[`evidence:${design}`], () => ofCandidate(each))],
    greys: [
      kinds.has("unlike") && [UNTESTED, "untested: no station has such a place or design"],
      kinds.has("no_data") && [NO_DATA, "no data"],
      !evidence && [PLAIN, "cells are rated for the typical station only"],
    ],
  };
}

const SCHEMES = {
  demand(design) {
    const [demand, evidence] = [cells.columns[`demand:${design}`], cells.columns[`evidence:${design}`]];
    const tested = candidates.filter((each) => each[`evidence:${design}`] === "ok").map((each) => each[`demand:${design}`]);
    for (let n = 0; demand && n < cells.length; n++) if (valueAt(evidence, n) === "ok") tested.push(valueAt(demand, n));
    const { band, legend } = bandsOf(tested, data.unit);
    const scheme = byEvidence(data.shades, design, (n) => band(valueAt(demand, n)), (each) => band(each[`demand:${design}`]));
    return { ...scheme, title: `Estimated demand, ${data.designs[design].name}`, legend: [...legend, ...scheme.greys] };
  },
  class() {
    const colours = data.classes.map((each) => each.colour);
    const scheme = byEvidence(colours, 0, (n) => valueAt(cells.columns.class, n) - 1, (each) => each.class - 1);
    const legend = data.classes.map(({ colour, description }) => [colour, description.split(":")[0]]).reverse();
    return { ...scheme, title: "PETRoberta's class", legend: [...legend, ...scheme.greys] };
  },
  network() {
    const { band, legend } = bandsOf(stations.map((each) => each.actual).filter(Boolean), data.unit);
    const idle = stations.some((each) => !each.actual) && ["#ffffff", "no use, or not known"];
    return {
      cells: paletteOf([PLAIN], () => 0),
      station: (each) => (each.actual ? data.shades[band(each.actual)] : "#ffffff"),
      title: "What stations sell",
      legend: [idle, ...legend].map((entry) => entry && [...entry, "round"]),
    };
  },
  people() {
    const people = (n) => valueAt(cells.columns.people, n);
    const { band, legend } = bandsOf(Array.from({ length: cells.length }, (_, n) => people(n)).filter(Boolean), "in a cell");
    return {
      cells: paletteOf([PLAIN, ...data.shades], (n) => (people(n) ? 1 + band(people(n)) : 0)),
      title: `People over ${data.reach.toLocaleString("en")} m from a station today`,
      legend: [[PLAIN, "hardly any"], ...legend],
    };
  },
};

const schemes = new Map();
function schemeOf({ show, design }) {
  const key = show === "demand" ? design : show;
  if (!schemes.has(key)) schemes.set(key, SCHEMES[show](design));
  return schemes.get(key);
}

function legendOf(state, stationsShow) {
  const scheme = schemeOf(state);
  const entries = [
    ...scheme.legend,
    state.stations && !scheme.station && [INK, stationsShow ? "station" : "stations: zoom in to see them", "round"],
    state.candidates && ["#ffffff", "candidate", "round candidate"],
    state.plan && [PLAN, "the plan, in order", "round"],
    state.reach && [`${REACH}55`, "within reach today", "round"],
    state.reach && state.plan && [`${PLAN}55`, "added by the plan", "round"],
    lines.exclusions.length && [`${EXCLUDED}66`, "exclusion zone"],
  ];
  const entry = ([colour, text, className = ""]) => element("span", {}, element("i", { className, style: `background: ${colour}` }), text);
  return [element("b", {}, scheme.title), ...entries.filter(Boolean).map(entry)];
}
