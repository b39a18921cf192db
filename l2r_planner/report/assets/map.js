// The map, the timeline and the steering. Each gives a function that draws its cursor at a step.
const { drive } = report;
const SLOW_SHARE = 0.5, STEERING_STEPS = 300;
const LAST = drive?.times.length - 1, LASTS = new Set(drive?.lasts), IS_CIRCUIT = drive?.map?.edges.length > 0;
const APPLIED = drive?.recorded ? "Sent to the car" : "The recorded driver";

const raceAt = (step) => drive.races.findLastIndex(({ first }) => first <= step);
const momentName = (step) => `${drive.races.length > 1 ? `${drive.races[raceAt(step)].name}, ` : ""}${fixed(drive.times[step], 1)} s`;
// Only a circuit's corners are the same in every report, so only they have numbers.
const cornerName = ({ number }) => (IS_CIRCUIT ? `T${number}` : "bend");

class Backdrop {
  constructor(canvas, paint) {
    Object.assign(this, { canvas }, surface(canvas));
    paint(this);
    this.copy = Object.assign(element("canvas", ""), { width: canvas.width, height: canvas.height });
    this.copy.getContext("2d").drawImage(canvas, 0, 0);
  }

  restored() {
    this.pen.clearRect(0, 0, this.width, this.height);
    this.pen.drawImage(this.copy, 0, 0, this.width, this.height);
    return this.pen;
  }
}

// From metres to the pixels of a canvas that shows the whole map.
function fitted(map, width, height) {
  const all = [...map.places, ...map.edges.flat()];
  const [[left, right], [bottom, top]] = [0, 1].map((axis) => span(all.map((each) => each[axis])));
  const zoom = Math.min((width - 70) / (right - left || 1), (height - 36) / (top - bottom || 1));
  return ([x, y]) => [width / 2 + (x - (left + right) / 2) * zoom, height / 2 - (y - (bottom + top) / 2) * zoom];
}

// It shows one race at a time.
function drawMap(go) {
  const canvas = byId("map"), { map } = drive;
  const height = canvas.clientHeight - 16, at = fitted(map, canvas.clientWidth, height), places = map.places.map(at);
  let race = null, backdrop, first, end;
  const paint = ({ pen }) => {
    map.edges.forEach((edge) => line(pen, [...edge, edge[0]].map(at), "#cbd2dc", 5));
    pen.lineCap = "round";
    // The first lap goes under the later ones, as it starts from rest.
    for (let step = first + 1; step < end; step++) {
      const share = (drive.speeds[step] / map.limits[step] - SLOW_SHARE) / (1 - SLOW_SHARE);
      if (!LASTS.has(step - 1)) line(pen, [places[step - 1], places[step]], heat(share), 3.5);
    }
    if (IS_CIRCUIT) map.corners.forEach(({ start }) => dot(pen, ...at(start), 2, INK));
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: 3 });
    const lost = (corner) => corner.races[race]?.lost, taken = [];
    const named = map.corners.filter((each) => !each.straight && (IS_CIRCUIT || lost(each) != null));
    for (const corner of named.sort((a, b) => (lost(b) ?? 0) - (lost(a) ?? 0))) {
      const [x, y] = at(corner.place), text = `${cornerName(corner)} ${lost(corner) == null ? "" : signed(lost(corner))}`;
      if (taken.some(([u, v]) => Math.abs(u - x) < 62 && Math.abs(v - y) < 14)) continue;
      taken.push([x, y]);
      Object.assign(pen, { textAlign: "center" }).strokeText(text, x, y - 7);
      label(pen, text, x, y - 7, "center");
    }
    drive.faults.filter(({ step }) => raceAt(step) === race).forEach(({ step }) => dot(pen, ...places[step], 7, RED, false));
    colourKey(pen, 40, height + 9, percent(SLOW_SHARE), "100% of the limit");
  };
  canvas.onclick = ({ offsetX, offsetY }) => {
    const gaps = places.slice(first, end).map(([x, y]) => Math.hypot(x - offsetX, y - offsetY));
    go(first + gaps.indexOf(span(gaps)[0]));
  };
  return (step) => {
    if (race !== raceAt(step)) {
      race = raceAt(step);
      [first, end] = [drive.races[race].first, drive.races[race + 1]?.first ?? places.length];
      backdrop = new Backdrop(canvas, paint);
      byId("map-title").textContent = (drive.races.length > 1 ? `${drive.races[race].name}. ` : "") + (IS_CIRCUIT
        ? "Speed against the limit, and the seconds lost in each corner" : "The path by odometry, against the limit of grip on it");
    }
    const pen = backdrop.restored();
    dot(pen, ...places[step], 7, "#fff");
    dot(pen, ...places[step], 5, INK);
  };
}

// Names those of the curves that have any value.
function legend(pen, curves) {
  let left = 6;
  for (const [text, colour] of curves.filter(([, , values]) => values.some((each) => each != null))) {
    label(pen, text, left, 12, "left", colour);
    left += pen.measureText(text).width + 16;
  }
}

function drawTimeline(go) {
  const canvas = byId("timeline"), last = Math.max(LAST, 1), limits = drive.map?.limits ?? [];
  const x = (step) => 2 + (step / last) * (canvas.clientWidth - 4);
  const backdrop = new Backdrop(canvas, ({ pen, height }) => {
    const top = Math.max(span([...drive.speeds, ...limits])[1], 0.1);
    const curve = (values, most, colour, width) => line(pen, values.flatMap(
      (value, step) => (value == null ? [] : [[x(step), height - 2 - (value / most) * (height - 18)]])), colour, width);
    drive.sectors?.met.forEach((number, step) => {
      pen.fillStyle = sectorColour(number);
      pen.fillRect(x(step), height - 4, x(1) - x(0) + 0.5, 4);
    });
    curve(drive.familiarity, 1, "#b7dcc8", 1);
    curve(limits, top, GREY, 1);
    curve(drive.speeds, top, BLUE, 1.5);
    drive.faults.forEach(({ step }) => line(pen, [[x(step), 16], [x(step), height]], RED, 2));
    if (drive.races.length > 1) drive.races.forEach(({ name, first }, race) => {
      line(pen, [[x(first), 16], [x(first), height]], AMBER, 2);
      const room = x(drive.races[race + 1]?.first ?? last) - x(first);
      if (room > pen.measureText(name).width + 20) label(pen, name, x(first) + 14, height - 6, "left", AMBER);
    });
    const fastest = span(drive.speeds)[1] * KPH;
    legend(pen, [[`speed, up to ${fixed(fastest, fastest < 20 ? 1 : 0)} km/h`, BLUE, drive.speeds], ["limit", GREY, limits],
      ["familiarity", "#1b8a5a", drive.familiarity], ["faults", RED, drive.faults]]);
  });
  canvas.onpointerdown = canvas.onpointermove = ({ offsetX, buttons }) => {
    if (buttons) go(Math.round(((offsetX - 2) / (canvas.clientWidth - 4)) * last));
  };
  return (step) => line(backdrop.restored(), [[x(step), 0], [x(step), backdrop.height]], INK, 1.5);
}

// A window that moves with the cursor, as a long drive's steering would be a solid band.
function drawSteering(go) {
  const canvas = byId("steering"), shown = Math.max(Math.min(STEERING_STEPS, LAST), 1), [own, applied] = drive.steering;
  const most = Math.max(...span([...own, ...applied]).map(Math.abs), 0.05);
  let first = 0;
  canvas.onclick = ({ offsetX }) => go(first + Math.round((offsetX / canvas.clientWidth) * shown));
  return (step) => {
    const { pen, width, height } = surface(canvas);
    first = Math.max(Math.min(step - STEERING_STEPS / 2, LAST - shown), 0);
    const x = (at) => ((at - first) / shown) * width, y = (steer) => (height + 16 - (steer / most) * (height - 22)) / 2;
    const curve = (steers, colour) => line(pen, steers.slice(first, first + shown + 1)
      .flatMap((steer, at) => (steer == null ? [] : [[x(first + at), y(steer)]])), colour, 1.5);
    line(pen, [[0, y(0)], [width, y(0)]], "#dde2ea");
    curve(applied, RED);
    curve(own, BLUE);
    line(pen, [[x(step), 16], [x(step), height]], INK, 1.5);
    legend(pen, [["Chosen", BLUE, own], [APPLIED, RED, applied], [`left is up, to ${fixed(most, 2)}`, GREY, own]]);
  };
}
