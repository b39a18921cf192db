// Fills the page, and draws it again when the window changes.
async function drawAll() {
  drawCurves();
  if (figures.points) {
    drawPopulation();
    await drawLatentSpace();
  }
  if (drive) {
    cursors = [drawMap(go), drawTimeline(go)];
    if (drive.sectors && drive.map) drawSectors();
    await go(now);
  }
}

async function start() {
  const hide = (selector, hidden) => document.querySelectorAll(selector).forEach((each) => { each.hidden = hidden; });
  document.title = byId("title").textContent = report.names.filter(Boolean).join(" on ");
  byId("about").textContent = `${report.planner}, generation ${report.generation}`
    + (drive ? `; ${drive.faults.length} ${drive.faults.length === 1 ? "fault" : "faults"}` : "");
  hide(".driven", !drive);
  hide("#undriven", Boolean(drive));
  hide(".remembered", !figures.points);
  hide("#no-memory", Boolean(figures.points));
  document.querySelectorAll(".value-name").forEach((each) => each.append(figures.valueName?.split(",")[0] ?? ""));
  if (drive) {
    byId("notes").append(...drive.notes.map((each) => element("li", "", each)));
    Object.assign(byId("scrub"), { max: drive.times.length - 1, oninput: ({ target }) => go(+target.value) });
    byId("play").onclick = togglePlay;
    document.addEventListener("keydown", onKey);
    showVerdicts();
    showCorners();
    if (drive.sectors) showSectors();
  }
  if (figures.points) await showNeighbours();
  await drawAll();
  addEventListener("resize", drawAll);
  document.body.dataset.ready = "true";
}

start();
