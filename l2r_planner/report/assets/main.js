// Fills the page, and draws it again when the window changes.
async function drawAll() {
  drawCurves();
  if (figures.points) {
    drawPopulation();
    await drawLatentSpace();
  }
  if (drive) {
    cursors = [drive.map && drawMap(go), drawTimeline(go), drive.steering && drawSteering(go)].filter(Boolean);
    if (drive.sectors && drive.map) drawSectors();
    await go(now);
  }
}

async function start() {
  const hide = (selector, hidden) => document.querySelectorAll(selector).forEach((each) => { each.hidden = hidden; });
  const [agent, log, track] = report.names;
  document.title = byId("title").textContent = [agent, track || log].filter(Boolean).join(" on ");
  const generations = [...new Set(drive?.races.flatMap((race) => race.generations))];
  byId("about").textContent = [
    report.planner, `generation ${generations.length ? generations.join(" and ") : report.generation}`,
    report.conditions && `${report.conditions} conditions`, report.given.length && counted(report.given.length, "changed setting"),
    drive && counted(drive.races.reduce((sum, { faults }) => sum + faults, 0), "fault"),
  ].filter(Boolean).join(", ");
  showOrigin();
  hide(".driven", !drive);
  hide("#undriven", Boolean(drive));
  hide(".remembered", !figures.points);
  hide("#no-memory", Boolean(figures.points));
  document.querySelectorAll(".value-name").forEach((each) => each.append(figures.valueName?.split(",")[0] ?? ""));
  if (drive) {
    byId("notes").append(...drive.notes.map((each) => element("li", "", each)));
    Object.assign(byId("scrub"), { max: LAST, oninput: ({ target }) => go(+target.value) });
    byId("play").onclick = togglePlay;
    Object.assign(byId("tint"), { checked: !IS_CIRCUIT, onchange: () => go(now) });
    document.addEventListener("keydown", onKey);
    document.addEventListener("scroll", onScroll);
    hide("#map-figure, #corner-losses", !drive.map);
    hide("#steering-figure", !drive.steering);
    if (!drive.map) document.querySelector(".stage").append(byId("steering-figure"));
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
