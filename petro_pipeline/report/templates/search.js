// Finds an action, a candidate, a town, a district or a station by any of its words, or a position or cell as typed.
const MOST_FOUND = 8;
const [search, found] = [byId("search"), byId("found")];
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/['’]/g, "").replace(/[^\p{L}\p{N}]+/gu, " ").replace(/\bsaint\b/g, "st").trim();
const zoomFor = (place) => (place.span ? Math.min(14, Math.log2((1.2 * map.getSize().x) / place.span)) : undefined);

let findable;
function everything() {
  const entry = (kind, label, opens, id = "", zoom) => ({ kind, label, opens, zoom, id: folded(id), name: folded(label) });
  findable ??= [
    ...names.map((each) => entry(each.kind, each.name, each.kind === "town" ? `at:${each.lon},${each.lat}` : `district:${each.name}`, "", zoomFor(each))),
    ...plan.map((each) => entry(`site ${each.order} of the plan`, each.where, `plan:${each.order}`, each.site)),
    ...candidates.map((each) => entry("candidate", each.name ?? `Candidate ${each.candidate_id}`, `candidate:${each.candidate_id}`, each.candidate_id)),
    ...stations.map((each) => entry(`station ${each.name ? each.station_id.slice(0, 12) : ""}`, nameOf(each), `station:${each.station_id}`, each.station_id)),
  ];
  return findable;
}

// Latitude comes first, unless a compass letter says otherwise or only the other order is in the study's area.
function positionsIn(text) {
  const [, size, row, column] = text.match(/^(\d+)_(-?\d+)_(-?\d+)$/)?.map(Number) ?? [];
  if (size === data.grid.size && cellIn(row, column) !== null) return [boundsOf(cellIn(row, column)).getCenter()];
  const part = String.raw`([-+]?\d+(?:[.,]\d+)?)\s*(?:°\s*(?:([\d.]+)['′]\s*)?(?:([\d.]+)["″]\s*)?)?([NSEW])?`;
  const match = text.replaceAll("−", "-").replace(/^([NSEW])\s*(.+?)[\s,;]+([NSEW])\s*(.+)$/i, "$2$1 $4$3").match(new RegExp(`^\\(?${part}[\\s,;/]+${part}\\)?$`, "i"));
  if (!match) return [];
  const [first, second] = [match.slice(1, 5), match.slice(5)].map(([degrees, minutes = 0, seconds = 0, letter = ""]) => {
    const size = Math.abs(degrees.replace(",", ".")) + minutes / 60 + seconds / 3600;
    return { value: degrees.startsWith("-") || /[SW]/i.test(letter) ? -size : size, letter };
  });
  const orders = [[first, second], [second, first]].filter(([lat, lon]) => !/[EW]/i.test(lat.letter) && !/[NS]/i.test(lon.letter));
  const places = orders.map(([lat, lon]) => ({ lat: lat.value, lng: lon.value })).filter(({ lat, lng }) => Math.abs(lat) < 85 && Math.abs(lng) <= 180);
  return [places.find(({ lat, lng }) => cellAt(lng, lat) !== null) ?? places[0]].filter(Boolean);
}

function matches(text) {
  const wanted = folded(text);
  const fit = ({ id, name }) => (id === wanted || name === wanted ? 0 : name.startsWith(wanted) ? 1 : 2);
  const named = wanted ? everything().filter(({ id, name }) => wanted.split(" ").every((word) => name.includes(word) || id.includes(word))) : [];
  const positions = positionsIn(text).map(({ lat, lng }) => ({ kind: "position", label: `${lat.toFixed(5)}, ${lng.toFixed(5)}`, opens: `at:${lng},${lat}` }));
  named.sort((a, b) => fit(a) - fit(b));
  return [...named.filter((each) => !fit(each)), ...positions, ...named.filter(fit)];
}

// A phone's keyboard would leave no room for the results.
search.addEventListener("focus", () => isTouched && search.scrollIntoView({ block: "start" }));
search.addEventListener("input", () => {
  const results = matches(search.value.trim());
  const item = ({ kind, label, opens, zoom }) => {
    const go = () => {
      search.focus();
      found.replaceChildren();
      goTo(opens, zoom);
    };
    return element("li", {}, element("button", { type: "button", onclick: go }, label, element("small", {}, kind)));
  };
  const rest = results.length > MOST_FOUND ? `${(results.length - MOST_FOUND).toLocaleString("en")} more. Type on to narrow them.` : !results.length && search.value.trim() && "Nothing in this study has that name.";
  found.replaceChildren(...results.slice(0, MOST_FOUND).map(item), ...(rest ? [element("li", { className: "quiet" }, rest)] : []));
});

byId("finder").addEventListener("keydown", (event) => {
  const stops = [search, ...all("button", found)];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) stops.at((stops.indexOf(event.target) + step) % stops.length).focus();
  else if (event.key === "Enter" && event.target === search) {
    search.dispatchEvent(new Event("input"));
    found.querySelector("button")?.click();
  } else if (event.key === "Escape") {
    search.focus();
    found.replaceChildren();
  } else return;
  event.preventDefault();
});
for (const kind of ["click", "focusin"]) {
  document.addEventListener(kind, (event) => event.composedPath().includes(byId("finder")) || found.replaceChildren());
}
