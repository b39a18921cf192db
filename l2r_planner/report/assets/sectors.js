// The sectors of a run that has them, on the map and with their times.
const sectorColour = (number) => (number < 0 ? INK : `hsl(${(number * 137.5) % 360} 62% 48%)`);

function showSectors() {
  byId("sectors").hidden = false;
  byId("sector-map").hidden = !drive.map;
  const seconds = (value) => (value == null ? "" : fixed(value, 1));
  byId("sector-times").append(
    row("th", ["Sector", "Best, s", "Mean, s", "Demonstrated, s", "Passes"]),
    ...drive.sectors.rows.map(({ number, step, best, mean, demonstrated, passes }) =>
      row("td", [step == null ? `S${number}` : jump(`S${number}`, step), ...[best, mean, demonstrated].map(seconds), passes])));
}

function drawSectors() {
  const { pen, width, height } = surface(byId("sector-map")), { met, rows } = drive.sectors;
  const places = drive.map.places.map(fitted(drive.map, width, height));
  pen.lineCap = "round";
  for (let step = 1; step < places.length; step++) {
    if (!LASTS.has(step - 1)) line(pen, [places[step - 1], places[step]], sectorColour(met[step]), 4);
  }
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 4, textAlign: "center" });
  for (const { number, step, best } of rows.filter((each) => each.passes)) {
    const [x, y] = places[drive.times.findIndex((time) => time >= drive.times[step] + best / 2)];
    const text = `S${number} ${fixed(best, 1)} s`;
    pen.strokeText(text, x, y - 7);
    label(pen, text, x, y - 7, "center");
  }
}
