// What the panel says of an action, a station, a candidate or a cell. Each is named as kind:id, as in station:S7.
const paragraph = (...parts) => element("p", {}, ...parts);
const opener = (opens, text) => {
  const made = button(text);
  made.dataset.opens = opens;
  return made;
};
const listed = (heading, items) => (items.length ? [element("h4", {}, heading), element("ul", {}, ...items.map((item) => element("li", {}, ...[item].flat())))] : []);
const range = (row, suffix = "") => `${amount(row[`demand_low${suffix}`])} to ${amount(row[`demand_high${suffix}`])}`;
const nameOf = (station) => station.name ?? `Station ${station.station_id}`;
const withDemand = (station) => [opener(`station:${station.station_id}`, nameOf(station)), station.actual === null ? "" : `: ${amount(station.actual)} ${data.unit}`];

const showsClasses = document.querySelector("[name=show] [value=class]");

function position({ lon, lat }) {
  const [north, east] = [lat.toFixed(5), lon.toFixed(5)];
  const href = `https://www.openstreetmap.org/?mlat=${north}&mlon=${east}#map=17/${north}/${east}`;
  return paragraph(`${north}, ${east} · `, element("a", { href, target: "_blank", rel: "noopener noreferrer" }, "Open in OpenStreetMap"));
}

function estimateOf(site, design) {
  const own = `demand:${design}` in site && !site.own ? design : 0;
  const [demand, evidence] = [site[`demand:${own}`], site[`evidence:${own}`]];
  if (evidence === "no_data") return [paragraph("There is no data on this place, so it is not rated.")];
  const named = (n) => (+n ? data.designs[n].name : site.own ? `as listed: ${site.hardware}` : (site.hardware ?? "typical station"));
  const others = [...data.designs.keys()].filter((n) => n !== +own && !site.own && `demand:${n}` in site);
  const similar = [site.similar_1, site.similar_2, site.similar_3].map((id) => stationById.get(id)).filter(Boolean);
  const basis = +own ? `, for ${site.hardware ?? "the typical station"}` : "";
  return [
    !data.recommends && paragraph("Not a recommendation: on this data the estimates did no better than chance."),
    evidence === "unlike" && paragraph("No station has such a place or design, so the estimate and its range are untested."),
    paragraph(element("b", {}, `${amount(demand)} ${data.unit}`), ` once established (${named(own)}). That is the median: half of such stations would see less. The 80% range is ${range(site, `:${own}`)}, and its first year should see about ${amount(+(demand * data.firstYear).toPrecision(2))}.`),
    ...listed("Other designs", others.map((n) => `${named(n)}: ${amount(site[`demand:${n}`])} (${range(site, `:${n}`)})${site[`evidence:${n}`] === "unlike" ? ", untested" : ""}`)),
    ...listed(`Main reasons${basis}`, site.reasons?.split("; ") ?? ["Only the best cells have them here. The command petro rate gives them for any place."]),
    ...listed(`Comparable stations${basis}`, similar.map(withDemand)),
    showsClasses && paragraph(`PETRoberta puts it in class ${site.class}. ${data.classes[site.class - 1].description}.`),
  ];
}

const inThePlan = (actions) => listed("In the plan", actions.map((each) => opener(`plan:${each.order}`, `Site ${each.order}: ${each.where}`)));

function promiseOf({ actual, demand, demand_low, demand_high }) {
  if (!data.recommends || demand === null) return null;
  const against = actual === null ? "" : ` It is ${actual < demand_low ? "below" : actual > demand_high ? "above" : "within"} that range.`;
  return paragraph(`Its place and design promised ${amount(demand)} (80% range ${range({ demand_low, demand_high })}).${against}`);
}

// Each gives the place and what to say of it, or nothing where there is no such thing.
const KINDS = {
  plan(order) {
    const [place, sheet] = [plan[order - 1], byId(`site-${order}`).cloneNode(true)];
    for (const part of all(".on-paper", sheet)) part.remove();
    sheet.querySelector(".position").replaceWith(position(place));
    const station = place.action === "expand" && paragraph(opener(`station:${place.site}`, "The station as it stands"));
    return { place, parts: [...sheet.children, station, paragraph(button("Print this site", () => printSites([place]), { className: "boxed" }))] };
  },
  station(id) {
    const place = stationById.get(id);
    const facts = [place.name && place.station_id, place.hardware !== "typical" && place.hardware, place.operator];
    const parts = [
      element("h3", {}, nameOf(place)),
      paragraph(["An existing station", ...facts].filter(Boolean).join(" · ")),
      position(place),
      place.actual === null ? paragraph("Its use is not known.") : paragraph("It sees ", element("b", {}, `${amount(place.actual)} ${data.unit}`), "."),
      promiseOf(place),
      paragraph(element("b", {}, `Advice: ${place.advice}.`), ` ${place.why}`),
      ...inThePlan(plan.filter((each) => each.action === "expand" && each.site === id)),
    ];
    return { place, parts };
  },
  candidate(id, design) {
    const place = candidates.find((each) => each.candidate_id === id);
    const parts = [
      element("h3", {}, place.name ?? `Candidate ${id}`),
      paragraph([`Candidate ${id}`, place.place_name].join(" · ")),
      position(place),
      place.excluded && paragraph("It is in an exclusion zone."),
      ...inThePlan(plan.filter((each) => each.action === "build" && each.site === id)),
      ...estimateOf(place, design),
    ];
    return { place, parts };
  },
  district(name) {
    const place = names.find((each) => each.kind === "district" && each.name === name);
    const parts = [element("h3", {}, name), paragraph(place.about ?? "A district."), ...inThePlan(plan.filter((each) => each.district === name))];
    return { place, parts };
  },
  at(text, design) {
    const [lon, lat] = text.split(",").map(Number);
    const [place, n] = [{ lon, lat, x: toX(lon), y: toY(lat) }, cellAt(lon, lat)];
    if (n === null) return { place, parts: [element("h3", {}, "Outside the study's area"), position(place), paragraph("The study has no cell here, so there is no estimate.")] };
    const [cell, here] = [rowOf(cells, n), (each) => cellAt(each.lon, each.lat) === n];
    const standing = stations.filter(here);
    const parts = [
      element("h3", {}, cell.place_name),
      paragraph(`Cell ${data.grid.size}_${cell.grid_row}_${cell.grid_col}.`, standing.length > 0 && element("b", {}, ` It already holds ${standing.length === 1 ? "a station" : `${standing.length} stations`}.`)),
      position(place),
      cell.excluded && paragraph("It is in an exclusion zone."),
      cell.people && paragraph(`About ${amount(cell.people)} people here have no station within ${data.reach.toLocaleString("en")} m.`),
      ...inThePlan(plan.filter(here)),
      ...estimateOf(cell, design),
      ...listed("Stations in this cell", standing.map(withDemand)),
      ...listed("Candidates in this cell", candidates.filter(here).map((each) => opener(`candidate:${each.candidate_id}`, each.name ?? each.candidate_id))),
    ];
    return { place, parts, bounds: boundsOf(n) };
  },
};

function described(opens, design) {
  const [, kind, id] = opens.match(/^(\w+):(.*)$/s);
  return KINDS[kind](id, design);
}
