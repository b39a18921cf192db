// One step of the drive.
const LEAD_S = 1.5, ZOOM = 2.5, ZOOM_ROOM = 0.15;
const chunks = new Map();
let cursors = [], now = 0, drawing = null, shownFault = null;

function chunkAt(number) {
  if (chunks.size > 40) chunks.clear();
  if (!chunks.has(number)) chunks.set(number, stored(`chunk-${number}`));
  const chunk = chunks.get(number);
  return Promise.all([chunk.steps, ...["frames", "fars", "masks"].map((part) => picture(`${part}-${number}`, () => chunk[part]))]);
}

// Steps that are asked for while one is being drawn are skipped, all but the last.
function go(step) {
  now = Math.max(0, Math.min(LAST, step));
  byId("scrub").value = now;
  drawing ??= (async () => {
    for (let shown = null; shown !== now;) await show(shown = now);
    drawing = null;
  })();
  return drawing;
}

// A moment before a fault, but not before the drive that it ended.
function leadUpTo(fault) {
  let step = fault;
  while (step > 0 && !LASTS.has(step - 1) && !drive.faults.some((each) => each.step === step - 1)
    && drive.times[fault] - drive.times[step] < LEAD_S) step--;
  return step;
}

async function show(step) {
  const [steps, frames, fars, masks] = await chunkAt(Math.floor(step / layout.perChunk));
  const number = step % layout.perChunk, told = steps[number];
  const cards = await Promise.all(told.support.map(([mask, episode, at, mirrored, distance, value, steer], rank) =>
    memoryCard({ mask, episode, step: at, mirrored, distance, value, steer }, roleOf(told, rank))));
  drawCamera([frames, fars, masks], number, told.path);
  for (const [id, at] of [["mask", number], ["rebuilt", steps.length + number]]) {
    const { pen, width, height } = surface(byId(id));
    tile(pen, masks, at, layout.mask, 0, 0, width, height);
  }
  byId("rebuilt-title").textContent = told.rebuilt ? "The VAE's reconstruction" : "No reconstruction";
  byId("support-title").textContent = cards.length ? "The memories behind it" : "This decision cites no memory";
  byId("support").replaceChildren(...cards);
  showFacts(step, told);
  showActions(told);
  showVerdict(step);
  cursors.forEach((cursor) => cursor(step));
  byId("clock").value = `${momentName(step)}, step ${step + 1} of ${drive.times.length}`;
}

function showVerdict(step) {
  const next = drive.faults.find((each) => each.step >= step);
  const fault = next && leadUpTo(next.step) <= step ? next : null;
  if (fault !== shownFault) byId("verdict").replaceChildren(...(fault ? [verdictCard(fault)] : []));
  shownFault = fault;
}

function roleOf({ support }, rank) {
  if (report.planner !== "racing") return rank ? `Neighbour ${rank + 1}` : "Weighs most";
  const isPlace = support[0].at(-1) == null; // A place has no view's steering.
  return [...(isPlace ? ["This place"] : []), "Set the safe speed"][rank] ?? "Similar view";
}

function drawCamera([frames, fars, masks], number, path) {
  const { pen, width, height } = surface(byId("camera"));
  const wide = Math.min(width, height * layout.aspect), high = wide / layout.aspect;
  const band = (top, bottom) => [0, top * high, wide, (bottom - top) * high];
  pen.translate((width - wide) / 2, (height - high) / 2);
  pen.imageSmoothingQuality = "high";
  tile(pen, frames, number, layout.frame, ...band(0, 1));
  tile(pen, fars, number, layout.far, ...band(...layout.farRows));
  pen.save();
  pen.rect(...band(0, layout.bottom));
  pen.clip();
  if (byId("tint").checked) {
    const tint = tileCanvas(masks, number, layout.mask), brush = tint.getContext("2d");
    Object.assign(brush, { globalCompositeOperation: "multiply", fillStyle: "#004a66" }).fillRect(0, 0, ...layout.mask);
    pen.globalCompositeOperation = "screen";
    pen.drawImage(tint, ...band(layout.top, layout.bottom));
    pen.globalCompositeOperation = "source-over";
  }
  line(pen, path.map(([x, y]) => [x * wide, y * high]), "#ffe14d", 2.5);
  pen.restore();
  if (1 - layout.bottom < ZOOM_ROOM) return;
  // Over the bonnet, which hides no road.
  const tall = ZOOM * band(...layout.farRows)[3];
  pen.beginPath();
  pen.rect(...band(layout.bottom, 1));
  pen.clip();
  pen.fillStyle = "#111";
  pen.fill();
  tile(pen, fars, number, layout.far, (wide * (1 - ZOOM)) / 2, high - tall, ZOOM * wide, tall);
  label(pen, "the far road, enlarged", 4, high - tall - 3, "left", "#fff");
}

function showFacts(step, { rule, held, survived, station, generation }) {
  const speed = drive.speeds[step], limit = drive.map?.limits[step], familiar = drive.familiarity[step];
  listFacts(byId("facts"), {
    Speed: speed != null && `${fixed(speed * KPH, 1)} km/h${limit ? `, ${percent(speed / limit)} of the limit` : ""}`,
    "Held by": held,
    Familiarity: familiar != null && `${percent(familiar)}${familiar < 0.5 ? ": unfamiliar" : ""}`,
    "Best so far": survived != null && `${fixed(survived * KPH, 1)} km/h in such views`,
    Drives: `${rule}${station == null ? "" : `, at ${fixed(station, 0)} m`}`,
    Generation: generation != null && `${generation}`,
    Sector: drive.sectors && (drive.sectors.met[step] < 0 ? "out of set" : `${drive.sectors.met[step]}`),
  });
}

function showActions({ action, applied, rejected }) {
  const { pen, width, height } = surface(byId("actions"));
  const at = (steer, accel) => [width / 2 - steer * (width / 2 - 8), height / 2 - accel * (height / 2 - 8)];
  line(pen, [at(-1, 0), at(1, 0)], "#dde2ea");
  line(pen, [at(0, -1), at(0, 1)], "#dde2ea");
  [["left", 1, 0.06, "left"], ["right", -1, 0.06, "right"], ["throttle", 1, 0.86, "left"], ["brake", 1, -1, "left"]]
    .forEach(([text, steer, accel, side]) => label(pen, text, ...at(steer, accel), side, GREY));
  const differs = applied[0] != null && applied.some((value, n) => Math.abs(value - action[n]) > 0.005);
  const options = [
    ["Chosen", ...action, BLUE, true],
    ...(differs ? [[APPLIED, ...applied, RED, true]] : []),
    ...rejected.map(([source, steer, accel]) => [`Rejected: ${source}`, steer, accel, AMBER, false]),
  ];
  [...options].reverse().forEach(([, steer, accel, colour, isFilled]) => dot(pen, ...at(steer, accel), 5, colour, isFilled));
  byId("options").replaceChildren(...options.map(([name, steer, accel, colour]) => {
    const title = element("b", "", name);
    title.style.color = colour;
    return element("li", "", title, element("div", "", `steer ${signed(steer)}, pedal ${signed(accel)}`));
  }));
}
