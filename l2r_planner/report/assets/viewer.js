// One step of the drive, and the verdicts and corners that lead to steps.
const BOUNDS = {
  bend: "a bend in the planned line", unseen: "the road that it cannot see yet",
  survived: "the speed that memory survived", power: "the motor's power",
  unfamiliar: "an unfamiliar view", driver: "the demonstrated speed", no_road: "no road in sight",
};
const LEAD_S = 1.5, SHOWN_CORNERS = 30;
const chunks = new Map();
let cursors = [], now = 0, isDrawing = false, playing = null;

function chunkAt(number) {
  if (chunks.size > 40) chunks.clear();
  if (!chunks.has(number)) chunks.set(number, stored(`chunk-${number}`));
  const chunk = chunks.get(number);
  return Promise.all([chunk.steps, ...["frames", "masks"].map((part) => picture(`${part}-${number}`, () => chunk[part]))]);
}

// Steps that are asked for while one is being drawn are skipped, all but the last.
async function go(step) {
  now = Math.max(0, Math.min(drive.times.length - 1, step));
  byId("scrub").value = now;
  if (isDrawing) return;
  isDrawing = true;
  for (let shown = null; shown !== now;) await show(shown = now);
  isDrawing = false;
}

async function show(step) {
  const [steps, frames, masks] = await chunkAt(Math.floor(step / layout.perChunk));
  const number = step % layout.perChunk, told = steps[number];
  const cards = await Promise.all(told.support.map(([mask, episode, at, mirrored, distance, value, steer], rank) =>
    memoryCard({ mask, episode, step: at, mirrored, distance, value, steer }, roleOf(told, rank))));
  drawCamera(frames, number, told.path);
  for (const [id, at] of [["mask", number], ["rebuilt", steps.length + number]]) {
    const { pen, width, height } = surface(byId(id));
    tile(pen, masks, at, layout.mask, 0, 0, width, height);
  }
  byId("rebuilt-title").textContent = told.rebuilt ? "The VAE's reconstruction" : "No reconstruction";
  byId("support-title").textContent = cards.length ? "The memories behind it" : "This decision cites no memory";
  byId("support").replaceChildren(...cards);
  showFacts(step, told);
  showActions(told);
  cursors.forEach((cursor) => cursor(step));
  byId("clock").value = `${fixed(drive.times[step], 1)} s, step ${step + 1} of ${drive.times.length}`;
}

function roleOf({ rule }, rank) {
  if (report.planner !== "racing") return rank ? `Neighbour ${rank + 1}` : "Weighs most";
  const roles = [...(rule === "practised" ? ["This place"] : []), "Set the safe speed"];
  return roles[rank] ?? "Similar view";
}

function drawCamera(frames, number, path) {
  const { pen, width, height } = surface(byId("camera"));
  const wide = Math.min(width, height * layout.aspect), high = wide / layout.aspect;
  pen.translate((width - wide) / 2, (height - high) / 2);
  tile(pen, frames, number, layout.frame, 0, 0, wide, high);
  pen.rect(0, 0, wide, high * layout.bottom);
  pen.clip();
  line(pen, path.map(([x, y]) => [x * wide, y * high]), "#ffe14d", 2.5);
}

function showFacts(step, { rule, bound, survived, station, generation }) {
  const speed = drive.speeds[step], limit = drive.map?.limits[step], familiar = drive.familiarity[step];
  const facts = {
    Speed: speed == null ? "unknown" : `${fixed(speed * KPH, 1)} km/h${limit ? `, ${percent(speed / limit)} of the limit` : ""}`,
    "Held by": Object.hasOwn(BOUNDS, bound) ? BOUNDS[bound] : bound ?? "cruise control",
    Familiarity: familiar == null ? "not measured" : `${percent(familiar)}${familiar < 0.5 ? ": unfamiliar" : ""}`,
    Survived: survived == null ? "not measured" : `${fixed(survived * KPH, 1)} km/h in such views`,
    Rule: `${rule}${station == null ? "" : ` at ${fixed(station, 0)} m`}, generation ${generation ?? "unknown"}`,
    ...(drive.sectors && { Sector: drive.sectors.met[step] < 0 ? "out of set" : `${drive.sectors.met[step]}` }),
  };
  byId("facts").replaceChildren(...Object.entries(facts).flatMap(([name, text]) => [element("dt", "", name), element("dd", "", text)]));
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
    ...(differs ? [[drive.recorded ? "Sent to the car" : "The recorded driver", ...applied, RED, true]] : []),
    ...rejected.map(([source, steer, accel]) => [`Rejected: ${source}`, steer, accel, AMBER, false]),
  ];
  [...options].reverse().forEach(([, steer, accel, colour, isFilled]) => dot(pen, ...at(steer, accel), 5, colour, isFilled));
  byId("options").replaceChildren(...options.map(([name, steer, accel, colour]) => {
    const title = element("b", "", name);
    title.style.color = colour;
    return element("li", "", title, element("div", "", `steer ${signed(steer)}, pedal ${signed(accel)}`));
  }));
}

const row = (tag, cells) => element("tr", "", ...cells.map((each) => element(tag, "", each)));

function jump(text, step) {
  return Object.assign(element("button", "", text), {
    onclick: () => { go(step); byId("viewer").scrollIntoView(); },
  });
}

function showVerdicts() {
  const cards = drive.faults.map(({ step, fault, cause, evidence, advice, command }) => {
    const before = drive.times.findIndex((time) => time >= drive.times[step] - LEAD_S);
    return element("div", "verdict",
      element("h3", "", `${fixed(drive.times[step], 1)} s, ${fault.replaceAll("_", " ")}: ${cause}`, jump("Show", Math.min(before, step))),
      element("ul", "", ...evidence.map((each) => element("li", "", each))),
      element("p", "", element("b", "", "Next: "), advice, " ", ...(command ? [element("code", "", command)] : [])));
  });
  byId("verdicts").append(...(cards.length ? cards : ["None."]));
}

function showCorners() {
  const corners = [...(drive.map?.corners ?? [])].sort((a, b) => b.lost - a.lost).slice(0, SHOWN_CORNERS);
  byId("corners-hint").textContent = corners.length
    ? "Worst first. A corner runs from one peak of the limit speed to the next; passes from rest are left out."
    : "No corner was driven from end to end.";
  if (corners.length) byId("corners").append(row("th", ["Corner", "Lost a pass, s", "Apex, km/h", "Limit, km/h", "Passes"]));
  byId("corners").append(...corners.map(({ number, step, lost, speed, limit, passes }) =>
    row("td", [jump(`T${number}`, step), signed(lost), fixed(speed * KPH, 1), fixed(limit * KPH, 1), passes])));
}

function togglePlay() {
  const advance = () => {
    if (now + 1 >= drive.times.length) return togglePlay();
    go(now + 1);
    playing = setTimeout(advance, Math.min(1000 * (drive.times[now] - drive.times[now - 1]), 300));
  };
  clearTimeout(playing);
  playing = playing ? null : setTimeout(advance);
  byId("play").textContent = playing ? "Pause" : "Play";
}

function onKey(event) {
  const stride = event.shiftKey ? 10 : 1, faults = drive.faults.map(({ step }) => step);
  const steps = {
    arrowright: now + stride, arrowleft: now - stride, home: 0, end: Infinity,
    n: faults.find((step) => step > now) ?? now, p: faults.findLast((step) => step < now) ?? now,
  };
  const key = event.key.toLowerCase(), isPlay = key === " " && event.target.tagName !== "BUTTON";
  if (event.ctrlKey || event.metaKey || event.altKey || !(isPlay || Object.hasOwn(steps, key))) return;
  event.preventDefault();
  isPlay ? togglePlay() : go(steps[key]);
}
