// Each table has its records beside it, row for row. It is sorted by those, and they are what is downloaded.
const MARKS = JSON.parse(document.body.dataset.marks);

function save(name, type, text) {
  const { study, quarter } = document.body.dataset;
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: `${study}-${quarter}-${name}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  const inert = /^(\s*[=+\-@]|[\t\r])/.test(value) ? `'${value}` : value;
  return `"${inert.replaceAll('"', '""')}"`;
}

// Without the byte-order mark Excel garbles any name that is not ASCII.
const asCsv = (names, rows) => `\ufeff${[names, ...rows].map((row) => `${row.map(csvField).join(",")}\r\n`).join("")}`;

function asGeoJson(names, rows) {
  const features = rows.map((row) => {
    const properties = Object.fromEntries(names.map((name, n) => [name, row[n]]));
    const geometry = properties.lon === null ? null : { type: "Point", coordinates: [properties.lon, properties.lat] };
    return { type: "Feature", geometry, properties };
  });
  return JSON.stringify({ type: "FeatureCollection", features });
}

function offerSorting(table, names, recordOf) {
  const [body, collator] = [table.tBodies[0], new Intl.Collator(undefined, { numeric: true })];
  for (const heading of all("th", table)) {
    const key = (row) => recordOf.get(row)[names.indexOf(heading.dataset.key)];
    const compare = heading.classList.contains("n") ? (a, b) => a - b : collator.compare;
    const sort = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      // Empty values stay last either way.
      const rows = [...body.rows].sort((a, b) => (key(a) === null) - (key(b) === null) || sign * compare(key(a), key(b)));
      body.replaceChildren(...rows);
      for (const other of heading.parentNode.children) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
    };
    // Chromium leaves a button out of a heading that it repeats on paper.
    const text = heading.textContent;
    heading.replaceChildren(button(text, sort, { className: "on-screen" }), element("span", { className: "on-paper" }, text));
  }
}

for (const holder of all(".table")) {
  const table = holder.querySelector("table");
  const { columns, data } = JSON.parse(holder.querySelector("script").textContent);
  const recordOf = new Map([...table.tBodies[0].rows].map((row, n) => [row, data[n]]));
  // On a phone each row is a card, whose values take their labels from these.
  all("th", table).forEach((heading, n) => table.style.setProperty(`--label-${n + 1}`, JSON.stringify(heading.textContent)));
  offerSorting(table, columns, recordOf);
  const names = [...columns, ...Object.keys(MARKS)];
  const sorted = () => [...table.tBodies[0].rows].map((row) => [...recordOf.get(row), ...Object.values(MARKS)]);
  const download = (format, type, write) =>
    button(format, () => save(`${holder.dataset.name}.${format.toLowerCase()}`, type, write(names, sorted())), {
      ariaLabel: `Download ${holder.dataset.name.replaceAll("_", " ")} as ${format}`,
    });
  const showAll = () => {
    more.textContent = holder.classList.toggle("short") ? `Show all ${data.length.toLocaleString("en")}` : "Show fewer";
    if (holder.classList.contains("short")) more.scrollIntoView({ block: "nearest" });
  };
  const more = holder.classList.contains("short") && button(`Show all ${data.length.toLocaleString("en")}`, showAll);
  const geoJson = columns.includes("lon") && download("GeoJSON", "application/geo+json", asGeoJson);
  holder.append(element("p", { className: "tools on-screen" }, more, "Download", download("CSV", "text/csv", asCsv), geoJson));
}
