// What the figures and the viewer share. Text reaches the page only through `append`.
const byId = (id) => document.getElementById(id);
const stored = (id) => JSON.parse(byId(id).textContent);
const report = stored("report");
const { layout } = report;
const INK = "#1c2330", GREY = "#8a94a6", BLUE = "#2563c9", RED = "#c0392b", AMBER = "#c77700";
const KPH = 3.6, KEPT_PICTURES = 100;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Those that have no text are left out.
function listFacts(list, facts) {
  list.replaceChildren(...Object.entries(facts).filter(([, text]) => text)
    .flatMap(([name, text]) => [element("dt", "", name), element("dd", "", text)]));
}

const fixed = (value, digits) => (value == null ? "unknown" : value.toFixed(digits));
const signed = (value) => (value == null ? "unknown" : (value > -0.005 ? "+" : "-") + Math.abs(value).toFixed(2));
const percent = (share) => `${Math.round(100 * share)}%`;
const span = (values) => values.reduce(
  ([low, high], each) => (each == null ? [low, high] : [Math.min(low, each), Math.max(high, each)]),
  [Infinity, -Infinity]);

// Enough to tell the ends of the memory's range of values apart.
const [LOW_VALUE, HIGH_VALUE] = report.figures.valueRange ?? [0, 1];
const VALUE_DIGITS = HIGH_VALUE > LOW_VALUE ? Math.max(0, Math.min(3, Math.ceil(1 - Math.log10(HIGH_VALUE - LOW_VALUE)))) : 0;
const valueColour = (value) => heat(HIGH_VALUE > LOW_VALUE ? (value - LOW_VALUE) / (HIGH_VALUE - LOW_VALUE) : 0.5);

// From blue through sand to red, as the paper colours values.
function heat(share) {
  const stops = [[50, 110, 220], [228, 205, 140], [205, 45, 40]];
  const at = 2 * Math.max(0, Math.min(0.9999, share || 0)), low = Math.floor(at);
  return `rgb(${stops[low].map((part, n) => Math.round(part + (at - low) * (stops[low + 1][n] - part)))})`;
}

// Cleared, sharp on any screen, and measured in CSS pixels.
function surface(canvas) {
  const width = canvas.clientWidth, height = canvas.clientHeight, ratio = devicePixelRatio;
  Object.assign(canvas, { width: Math.ceil(width * ratio) || 1, height: Math.ceil(height * ratio) || 1 });
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.font = "12px system-ui, sans-serif";
  pen.lineJoin = "round";
  return { pen, width, height };
}

function line(pen, points, colour, width = 1) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.beginPath();
  points.forEach(([x, y]) => pen.lineTo(x, y));
  pen.stroke();
}

function dot(pen, x, y, radius, colour, isFilled = true) {
  Object.assign(pen, { fillStyle: colour, strokeStyle: colour, lineWidth: 2 });
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen[isFilled ? "fill" : "stroke"]();
}

function label(pen, text, x, y, textAlign = "left", fillStyle = INK) {
  Object.assign(pen, { textAlign, fillStyle }).fillText(text, x, y);
}

function colourKey(pen, x, y, low, high, colour = heat) {
  for (let step = 0; step < 80; step++) {
    pen.fillStyle = colour(step / 79);
    pen.fillRect(x + step, y - 9, 1.5, 9);
  }
  label(pen, low, x - 5, y, "right");
  label(pen, high, x + 86, y);
}

// A long drive has thousands of sheets, so only the last few stay decoded.
const pictures = new Map();
function picture(name, address) {
  const found = pictures.get(name) ?? new Promise((resolve) => {
    const image = Object.assign(new Image(), { onload: () => resolve(image), src: address() });
  });
  pictures.delete(name);
  pictures.set(name, found);
  if (pictures.size > KEPT_PICTURES) pictures.delete(pictures.keys().next().value);
  return found;
}

function tile(pen, sheet, number, [width, height], ...place) {
  const column = number % layout.across, row = Math.floor(number / layout.across);
  pen.drawImage(sheet, column * width, row * height, width, height, ...place);
}

function albumSheet(number) {
  const name = `album-${Math.floor(number / layout.perSheet)}`;
  return picture(name, () => stored(name));
}

// A canvas of a tile's own size, which the page then scales.
function tileCanvas(sheet, number, size, className = "") {
  const canvas = Object.assign(element("canvas", className), { width: size[0], height: size[1] });
  if (sheet) tile(canvas.getContext("2d"), sheet, number, size, 0, 0, ...size);
  return canvas;
}

async function memoryCard({ mask, episode, step, mirrored, distance, value, steer }, heading) {
  const sheet = mask == null ? null : await albumSheet(mask);
  const lines = [
    `episode ${episode}, step ${step}`,
    (report.planner === "racing" ? `${fixed(value, 0)} km/h` : `value ${fixed(value, Math.max(VALUE_DIGITS, 1))}`)
      + (steer == null ? "" : `, steer ${signed(steer)}`),
    steer == null ? "the fastest clean pass here" : `distance ${fixed(distance, 2)}${mirrored ? ", mirrored" : ""}`,
  ];
  const card = element("div", "card", element("b", "", heading),
    tileCanvas(sheet, mask % layout.perSheet, layout.mask, "mask"), ...lines.map((each) => element("div", "", each)));
  card.style.borderTopColor = valueColour(value);
  return card;
}
