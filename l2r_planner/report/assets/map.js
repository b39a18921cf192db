// The map and the timeline. Each is drawn once, and only its cursor at every step.
const { drive } = report;
const SLOW_SHARE = 0.5;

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

function drawMap(go) {
  const canvas = byId("map"), { map } = drive;
  byId("map-title").textContent = !map ? "No map: the drive has no odometry, or hardly moves"
    : map.edges.length ? "Speed against the limit, and the seconds lost in each corner"
      : "The path by odometry, against the limit of grip on that path";
  if (!map) return () => {};
  const height = canvas.clientHeight - 16, at = fitted(map, canvas.clientWidth, height);
  const places = map.places.map(at), lasts = new Set(drive.lasts);
  const backdrop = new Backdrop(canvas, ({ pen }) => {
    map.edges.forEach((edge) => line(pen, [...edge, edge[0]].map(at), "#cbd2dc", 5));
    pen.lineCap = "round";
    // The first lap goes under the later ones, as it starts from rest.
    for (let step = 1; step < places.length; step++) {
      const share = (drive.speeds[step] / map.limits[step] - SLOW_SHARE) / (1 - SLOW_SHARE);
      if (!lasts.has(step - 1)) line(pen, [places[step - 1], places[step]], heat(share), 3.5);
    }
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: 3 });
    const taken = [];
    for (const { number, step, lost } of [...map.corners].sort((a, b) => b.lost - a.lost)) {
      const [x, y] = places[step], text = `T${number} ${signed(lost)}`;
      if (taken.some(([u, v]) => Math.abs(u - x) < 62 && Math.abs(v - y) < 14)) continue;
      taken.push([x, y]);
      Object.assign(pen, { textAlign: "center" }).strokeText(text, x, y - 7);
      label(pen, text, x, y - 7, "center");
    }
    drive.faults.forEach(({ step }) => dot(pen, ...places[step], 7, RED, false));
    colourKey(pen, 40, height + 9, percent(SLOW_SHARE), "100% of the limit");
  });
  canvas.onclick = ({ offsetX, offsetY }) => {
    const gaps = places.map(([x, y]) => Math.hypot(x - offsetX, y - offsetY));
    go(gaps.indexOf(span(gaps)[0]));
  };
  return (step) => {
    const pen = backdrop.restored();
    dot(pen, ...places[step], 7, "#fff");
    dot(pen, ...places[step], 5, INK);
  };
}

function drawTimeline(go) {
  const canvas = byId("timeline"), last = Math.max(drive.times.length - 1, 1);
  const x = (step) => 2 + (step / last) * (canvas.clientWidth - 4);
  const backdrop = new Backdrop(canvas, ({ pen, height }) => {
    const top = Math.max(span([...drive.speeds, ...(drive.map?.limits ?? [])])[1], 0.1);
    const curve = (values, most, colour, width) => line(pen, values.flatMap(
      (value, step) => (value == null ? [] : [[x(step), height - 2 - (value / most) * (height - 18)]])), colour, width);
    drive.sectors?.met.forEach((number, step) => {
      pen.fillStyle = sectorColour(number);
      pen.fillRect(x(step), height - 4, x(1) - x(0) + 0.5, 4);
    });
    curve(drive.familiarity, 1, "#b7dcc8", 1);
    curve(drive.map?.limits ?? [], top, GREY, 1);
    curve(drive.speeds, top, BLUE, 1.5);
    drive.faults.forEach(({ step }) => line(pen, [[x(step), 0], [x(step), height]], RED, 2));
    [[`speed, up to ${fixed(top * KPH, 0)} km/h`, BLUE, 6], ["limit", GREY, 160], ["familiarity", "#1b8a5a", 200], ["faults", RED, 272]]
      .forEach(([text, colour, left]) => label(pen, text, left, 12, "left", colour));
  });
  canvas.onpointerdown = canvas.onpointermove = ({ offsetX, buttons }) => {
    if (buttons) go(Math.round(((offsetX - 2) / (canvas.clientWidth - 4)) * last));
  };
  return (step) => line(backdrop.restored(), [[x(step), 0], [x(step), backdrop.height]], INK, 1.5);
}
