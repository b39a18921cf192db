// The labelling page. Every change is sent to the server at once.

const WIDTH = 640;  // Of a mask.
const SCALE = 2;
const MARGIN = 40;  // Around the frame, so that a shape can reach its border.
const HINTS = {
  road: "Click around the road that the car may use, and press Enter. Click outside the frame to reach its border.",
  bonnet: "Click around whatever of the car itself is in view. It is cut out of every label.",
};
const el = (id) => document.getElementById(id);
const canvas = el("canvas");

let state = {frames: [], marks: [], recordings: []};
let tab = "road";
let name = null;
let shown = null;  // The frame, mask and bonnet on the canvas, and the name to save the mask under.
let points = [];
let earlier = [];
let erasing = false;
let excludeFrom = null;
let sending = Promise.resolve();

function say(text, isError = false) {
  el("message").textContent = text;
  el("message").className = isError ? "error" : "";
}

async function ask(method, path, body) {
  const response = await fetch(path.map(encodeURIComponent).join("/"), {method, body}).catch(() => {
    throw new Error("Not saved: `l2r-planner label` has stopped. Start it again on the same port.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

// In turn, so that a later drawing is never overwritten by an earlier one.
function change(method, path, body, done = "") {
  sending = sending.then(async () => {
    show(await (await ask(method, path, await body)).json());
    if (done) say(done);
  }).catch((error) => say(error.message, true));
  return sending;
}

async function picture(...path) {
  const blob = await (await ask("GET", path)).blob();
  return blob.size ? createImageBitmap(blob) : null;
}

function maskCanvas(image, height) {
  const mask = new OffscreenCanvas(WIDTH, height);
  const context = mask.getContext("2d", {willReadFrequently: true});
  context.fillRect(0, 0, WIDTH, height);
  if (image) context.drawImage(image, 0, 0, WIDTH, height);
  return mask;
}

async function open(wanted) {
  [name, shown, points, earlier] = [wanted, null, [], []];
  const target = tab === "bonnet" ? "bonnet" : name;
  await sending;
  const [frame, mask, bonnet] = await Promise.all(
    [picture("frames", wanted), picture("masks", target), picture("masks", "bonnet")]);
  if (name !== wanted || (target === "bonnet") !== (tab === "bonnet")) return;
  const height = Math.round(WIDTH * frame.height / frame.width);
  shown = {target, frame, mask: maskCanvas(mask, height), bonnet: maskCanvas(bonnet, height)};
  [canvas.width, canvas.height] = [WIDTH, height].map((side) => SCALE * (side + 2 * MARGIN));
  canvas.dataset.showing = target;
  listFrames();
  paint();
}

function tinted(mask, colour) {
  const pixels = mask.getContext("2d").getImageData(0, 0, mask.width, mask.height);
  for (let at = 0; at < pixels.data.length; at += 4) {
    pixels.data[at + 3] = pixels.data[at] * 0.38;
    pixels.data.set(colour, at);
  }
  const layer = new OffscreenCanvas(mask.width, mask.height);
  layer.getContext("2d").putImageData(pixels, 0, 0);
  return layer;
}

function trace(context) {
  context.beginPath();
  for (const point of points) context.lineTo(...point);
}

function paint() {
  const {target, frame, mask, bonnet} = shown;
  const context = canvas.getContext("2d");
  context.reset();
  context.fillStyle = "#2a2d33";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.setTransform(SCALE, 0, 0, SCALE, SCALE * MARGIN, SCALE * MARGIN);
  context.drawImage(frame, 0, 0, mask.width, mask.height);
  if (target !== "bonnet") context.drawImage(tinted(mask, [0, 170, 255]), 0, 0);
  context.drawImage(tinted(target === "bonnet" ? mask : bonnet, [255, 60, 160]), 0, 0);
  context.strokeStyle = context.fillStyle = erasing ? "#ff5040" : "#ffffff";
  trace(context);
  context.stroke();
  for (const [x, y] of points) context.fillRect(x - 2, y - 2, 4, 4);
}

function save() {
  const {target, mask} = shown;
  return change("PUT", ["masks", target], mask.convertToBlob(), `Saved ${target}.`);
}

function closeShape() {
  if (!shown || points.length < 3) return;
  const context = shown.mask.getContext("2d");
  earlier.push(context.getImageData(0, 0, WIDTH, shown.mask.height));
  context.fillStyle = erasing ? "black" : "white";
  trace(context);
  context.fill();
  points = [];
  paint();
  save();
}

function undo() {
  if (!shown) return;
  if (!points.pop() && earlier.length) {
    shown.mask.getContext("2d").putImageData(earlier.pop(), 0, 0);
    save();
  }
  paint();
}

function move(step) {
  closeShape();
  const names = state.frames.map((frame) => frame.name);
  if (names.length) open(names.at((names.indexOf(name) + step) % names.length));
}

function accept() {
  if (!shown) return;
  points.length < 3 ? save() : closeShape();
  if (tab === "road") move(1);
}

function setErasing(on) {
  erasing = on;
  el("add").ariaPressed = !on;
  el("erase").ariaPressed = on;
  if (shown) paint();
}

function listFrames() {
  const list = el("frames");
  if (list.dataset.names !== state.frames.map((frame) => frame.name).join()) {
    list.dataset.names = state.frames.map((frame) => frame.name).join();
    list.replaceChildren(...state.frames.map((frame) => {
      const [item, button, image] = ["li", "button", "img"].map((tag) => document.createElement(tag));
      Object.assign(image, {loading: "lazy", alt: "", src: `frames/${frame.name}`});
      button.append(image, document.createElement("span"));
      button.onclick = () => { closeShape(); open(frame.name); };
      item.append(button);
      return item;
    }));
  }
  state.frames.forEach((frame, at) => {
    const button = list.children[at].firstChild;
    button.lastChild.textContent = frame.name + (frame.labelled ? " done" : frame.offered ? " check" : "");
    button.classList.toggle("labelled", frame.labelled);
    button.classList.toggle("offered", frame.offered);
    button.ariaPressed = frame.name === name;
    if (frame.name === name) button.scrollIntoView({block: "nearest"});
  });
}

function listMarks() {
  el("marks").replaceChildren(...state.marks.map((mark) => {
    const [item, button] = ["li", "button"].map((tag) => document.createElement(tag));
    button.textContent = "Take back";
    button.onclick = () => change("DELETE", ["marks", mark], null, `Took back ${mark}.`);
    item.append(mark, button);
    return item;
  }));
}

function show(next) {
  const wasTraining = Boolean(state.job);
  state = next;
  el("dataset").textContent = state.dataset;
  el("count").textContent = `${state.frames.filter((f) => f.labelled).length} of ${state.frames.length} labelled`;
  el("train").disabled = Boolean(state.job);
  el("progress").hidden = !state.job;
  listFrames();
  listMarks();
  if (state.job) {
    [el("progress").title, el("progress").value, el("progress").max] = state.job;
  } else if (wasTraining && state.error) {
    say(state.error, true);
  } else if (wasTraining) {
    say("Trained. The frames marked \"check\" are those it is least sure of: correct or accept each.");
    const first = state.frames.find((frame) => frame.offered && !frame.labelled);
    if (first && tab === "road" && !points.length) open(first.name);
  }
}

async function scrub() {
  const [recording, row] = [el("recording").selectedIndex, el("scrub").value];
  el("scrub").max = state.recordings[recording].steps - 1;
  const step = ["steps", recording, Math.min(row, el("scrub").max)];
  el("step").src = `${step.join("/")}/picture`;
  const {time} = await (await ask("GET", [...step, "time"])).json();
  if (el("scrub").value === String(step[2])) el("time").value = `${time} s`;
  return time;
}

async function mark(kind) {
  let time = await scrub();
  if (kind === "exclude") {
    [excludeFrom, time] = excludeFrom ? [null, [excludeFrom, time].sort((a, b) => a - b).join("-")] : [time, null];
    el("exclude").textContent = excludeFrom ? `Exclude from ${excludeFrom} s to here` : "Exclude from here";
  }
  if (time) change("PUT", ["marks", kind, `${time}@${el("recording").selectedIndex}`], null, "Marked.");
}

function setTab(next) {
  closeShape();
  tab = next;
  for (const each of ["road", "bonnet", "marks"]) el(`tab-${each}`).ariaPressed = each === tab;
  el("marking").hidden = !(el("drawing").hidden = tab === "marks");
  el("hint").textContent = HINTS[tab];
  const frame = state.frames.find((each) => each.name === name) ?? state.frames[0];
  tab === "marks" ? scrub() : frame && open(frame.name);
}

const actions = {
  "add": () => setErasing(false),
  "erase": () => setErasing(true),
  "close": closeShape,
  "undo": undo,
  "accept": accept,
  "next": () => move(1),
  "remove": () => shown && change("DELETE", ["masks", shown.target], null, "Removed.").then(() => open(name)),
  "train": () => { closeShape(); change("POST", ["train"], null, "Training. You can go on drawing."); },
  "crash": () => mark("crash"),
  "takeover": () => mark("takeover"),
  "exclude": () => mark("exclude"),
  "tab-road": () => setTab("road"),
  "tab-bonnet": () => setTab("bonnet"),
  "tab-marks": () => setTab("marks"),
};
const keys = {
  "a": actions.add, "e": actions.erase, "z": undo, "backspace": undo, "enter": closeShape, " ": accept,
  "arrowright": () => move(1), "arrowleft": () => move(-1),
  "escape": () => { points = []; if (shown) paint(); },
};
for (const [id, action] of Object.entries(actions)) el(id).onclick = action;
document.addEventListener("keydown", (event) => {
  const action = keys[event.key.toLowerCase()];
  const isOnButton = event.target.matches("button:focus-visible") && ["Enter", " "].includes(event.key);
  if (!action || tab === "marks" || event.altKey || isOnButton) return;
  event.preventDefault();
  action();
});
document.addEventListener("mouseup", (event) => event.target.closest?.("button")?.blur());
canvas.onclick = (event) => {
  if (!shown) return;
  const perPixel = canvas.width / canvas.clientWidth / SCALE;
  points.push([event.offsetX * perPixel - MARGIN, event.offsetY * perPixel - MARGIN]);
  paint();
};
canvas.ondblclick = closeShape;
el("scrub").oninput = scrub;
el("recording").onchange = () => { excludeFrom = null; el("exclude").textContent = "Exclude from here"; scrub(); };
window.onunhandledrejection = (event) => say(event.reason.message, true);

await change("GET", ["state"]);
el("recording").append(...state.recordings.map((each, at) => new Option(`${at}: ${each.log}`)));
name = state.frames.find((frame) => !frame.labelled)?.name;
setTab("road");
setInterval(() => state.job && change("GET", ["state"]), 500);
