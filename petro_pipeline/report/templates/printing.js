// Maps for paper are drawn just before printing: the whole area in the screen's colours, and one around each site.
const [PAPER_WIDTH, PAPER_HEIGHT] = [700, 580];
const CELLS_ACROSS = 16;

function scaleBar(canvas, view) {
  const [pen, most] = [canvas.getContext("2d"), 120 / view.perMetre];
  const metres = [5, 2, 1].map((step) => step * 10 ** Math.floor(Math.log10(most))).find((each) => each <= most);
  Object.assign(pen, { fillStyle: "#fff", textAlign: "left" }).fillRect(6, view.height - 30, metres * view.perMetre + 8, 24);
  Object.assign(pen, { fillStyle: INK }).fillRect(10, view.height - 12, metres * view.perMetre, 2);
  pen.fillText(metres < 1000 ? `${metres} m` : `${metres / 1000} km`, 10, view.height - 20);
}

function paintSheet(action) {
  const [sheet, design] = [byId(`site-${action.order}`), Math.max(0, data.designs.findIndex(({ name }) => name === action.design))];
  const show = data.recommends ? "demand" : "people";
  const shown = { show, design: `demand:${design}` in cells.columns ? design : 0, plan: true, stations: stations.length > 0 };
  const zoom = Math.log2(PAPER_WIDTH / (CELLS_ACROSS * data.grid.size) / viewOf(action, 0, 1, 1).perMetre);
  const view = viewOf(action, zoom, PAPER_WIDTH, 380);
  paint(sheet.querySelector("canvas"), view, shown, { sharpness: 1.5, marked: action });
  scaleBar(sheet.querySelector("canvas"), view);
  sheet.querySelector(".key").replaceChildren(...legendOf(shown, true), element("span", {}, byId("credits").textContent));
  sheet.querySelector(".position").replaceChildren(...position(action).childNodes);
}

function paperView() {
  const whole = wholeArea();
  const [left, right, top, bottom] = [toX(whole.getWest()), toX(whole.getEast()), toY(whole.getNorth()), toY(whole.getSouth())];
  const zoom = Math.log2(Math.min(PAPER_WIDTH / (right - left), PAPER_HEIGHT / (bottom - top)));
  return viewOf({ lon: toLon((left + right) / 2), lat: toLat((top + bottom) / 2) }, zoom, PAPER_WIDTH, PAPER_HEIGHT);
}

let alone = null;
function printSites(actions) {
  alone = actions;
  print();
}

addEventListener("beforeprint", () => {
  document.body.classList.toggle("sites-alone", Boolean(alone));
  for (const action of plan) byId(`site-${action.order}`).hidden = !(alone ?? plan).includes(action);
  (alone ?? plan).forEach(paintSheet);
  const view = paperView();
  const shown = { ...state, plan: plan.length > 0 };
  paint(byId("printed-map"), view, shown, { sharpness: 2 });
  byId("printed-key").replaceChildren(...legendOf(shown, stationRadius(view, shown) > 0));
  scaleBar(byId("printed-map"), view);
});
addEventListener("afterprint", () => (alone = null));
byId("print-sites")?.addEventListener("click", () => printSites(plan));
