// The Road and Bonnet tabs: the frame in hand, and what is drawn on it.

import {isBlank, isFinished, listFrames} from "./page.frames.js";
import {WIDTH, areaOf, fromPng, layer, patched, trace} from "./page.mask.js";
import {BONNET, ask, askJson, labelOf, save, store, sync} from "./page.store.js";
import {dropError, el, isNew, say} from "./page.view.js";

const SCALE = 2;
const MARGIN = 40;  // Around the frame, so that a shape can reach its border.
const [ROAD_RGBA, BONNET_RGBA, GUESS_RGBA] = [[0, 170, 255, 97], [255, 60, 160, 97], [255, 176, 32, 170]];
const HINTS = {
  road: "Click around the road that the car may use, and press Enter. Click outside the frame to reach its border.",
  guess: "Space accepts the guess, and C or Erase corrects it. A shape that you add replaces it.",
  bonnet: "Click around whatever of the car itself is in view. It is cut out of every label.",
};
const canvas = el("canvas");

// {name, picture, rows, guess, bonnet, label, isWorkedOn}. On the Bonnet tab, `label` is the bonnet.
let shown = null;
let acting = Promise.resolve();

// In turn, so that a key that is pressed while a frame loads applies to that frame.
function act(action) {
  canvas.ariaBusy = true;
  const last = acting = acting.then(dropError).then(action).catch((error) => say(error.message, true));
  last.then(() => {
    canvas.ariaBusy = acting !== last;
    store.onChange();
  });
}

const isBonnet = () => shown?.label.name === BONNET;

const visibleGuess = () => shown.label.mask || isBonnet() ? null : shown.guess;

const guessOf = async (name, rows) => fromPng((await askJson("GET", ["guesses", name])).png, rows);

async function open(name, wantsBonnet = isBonnet()) {
  let view = shown;
  if (name !== shown?.name) {
    const picture = await createImageBitmap(await (await ask("GET", ["frames", name])).blob());
    const rows = Math.round(WIDTH * picture.height / picture.width);
    const [guess, bonnet] = await Promise.all([guessOf(name, rows), labelOf(BONNET, rows), labelOf(name, rows)]);
    view = {name, picture, rows, guess, bonnet};
  }
  const label = store.labels.get(wantsBonnet ? BONNET : name);
  if (label !== shown?.label) label.isErasing &&= label.corners.length > 0;
  shown = {...view, label, isWorkedOn: view.isWorkedOn && label === view.label};
}

function change(mask) {
  shown.label.change(mask);
  changed();
}

function changed() {
  shown.isWorkedOn = true;
  save(shown.label);
}

function closeShape() {
  const {label} = shown;
  if (!label.corners.length) return;
  const shape = label.shape();
  if (!shape) {
    label.dropCorners();
    return say("That shape covers nothing of the frame, so it was dropped. Click three corners or more.", true);
  }
  if (!label.isErasing) return change(patched(label.mask, null, shape));
  if (label.mask) return change(patched(label.mask, shape, null));
  const guess = visibleGuess();
  if (!guess) return say("There is nothing to erase here. Press A and Enter to add this shape instead.", true);
  const rest = patched(guess, shape, null);
  if (areaOf(guess) === (rest && areaOf(rest))) return say("That shape erases nothing of the guess.", true);
  label.adopt(rest);
  if (!rest) shown.guess = null;
  changed();
}

function adoptGuess() {
  if (!visibleGuess()) return;
  shown.label.adopt(shown.guess);
  changed();
}

function accept() {
  const {label} = shown;
  if (label.corners.length) return say("A shape is still open. Press Enter to close it, or Esc to drop it.", true);
  adoptGuess();
  if (!label.mask || isBlank(label.name)) {
    return say("Nothing is drawn here yet. Draw it, or press Next to leave it.", true);
  }
  shown.isWorkedOn = true;
  return isBonnet() || next();
}

function remove() {
  const {label} = shown;
  const hidden = store.state.trained ? "The guess is hidden. It was never saved."
    : "The log's own mask is hidden, but is still trained on. Draw the road to replace it.";
  if (!label.mask) say(visibleGuess() ? hidden : "There is no label to remove.");
  if (!isBonnet()) shown.guess = null;  // Or it would take the label's place on the screen.
  if (!label.mask && label.version !== "none") label.discardFile();
  change(null);
}

function retrace(way) {
  const {mask} = shown.label;
  if (!shown.label[way]()) say(`There is nothing to ${way} here.`);
  if (mask !== shown.label.mask) changed();
}

// The frames after this one, in the given direction and round the end of the list.
function following(step) {
  const frames = step > 0 ? store.state.frames : store.state.frames.toReversed();
  const at = frames.findIndex((frame) => frame.name === shown.name);
  return [...frames.slice(at + 1), ...frames.slice(0, Math.max(at, 0))];
}

// After work on a frame, to the next that needs some. Otherwise one along, to look through them.
function next() {
  const skips = shown.isWorkedOn && shown.label.mask && !isBonnet();
  const frame = following(1).find((each) => !(skips && isFinished(each)));
  shown.isWorkedOn = false;
  return frame ? open(frame.name) : skips && sync().then(() => say("Every frame is labelled."));
}

function previous() {
  const [frame] = following(-1);
  return frame && open(frame.name);
}

const offers = () => store.state.frames.filter((frame) => frame.offered && !isFinished(frame));

function status() {
  const {label, name} = shown;
  const saving = label.isUnsaved ? "not saved yet" : "saved";
  if (isBlank(label.name)) return `${name}: its label has no road, and is not trained on. Draw the road.`;
  if (label.mask) return `${label.name}: labelled, ${Math.round(100 * areaOf(label.mask) / (WIDTH * label.rows))}% of the frame, ${saving}`;
  if (!visibleGuess()) return `${label.name}: no label`;
  return `${name}: no label. The stripes are ${store.state.trained ? "the U-Net's guess" : "the log's own mask"}.`;
}

function paint() {
  const {picture, rows, label, bonnet, name} = shown;
  const guess = visibleGuess();
  if (!isNew(canvas, [name, label.name, label.mask, label.corners, label.isErasing, guess, bonnet.mask])) return;
  [canvas.width, canvas.height] = [WIDTH, rows].map((side) => SCALE * (side + 2 * MARGIN));
  const context = canvas.getContext("2d");
  context.fillStyle = "#2a2d33";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.setTransform(SCALE, 0, 0, SCALE, SCALE * MARGIN, SCALE * MARGIN);
  context.drawImage(picture, 0, 0, WIDTH, rows);
  const layers = [[guess, GUESS_RGBA, {isStriped: true}], [!isBonnet() && label.mask, ROAD_RGBA], [bonnet.mask, BONNET_RGBA]];
  for (const each of layers.filter(([mask]) => mask)) context.drawImage(layer(...each), 0, 0, WIDTH, rows);
  context.strokeStyle = context.fillStyle = label.isErasing ? "#ff5040" : "#ffffff";
  const corners = label.corners.map(([x, y]) => [x, y * rows / label.rows]);
  trace(context, corners);
  context.stroke();
  for (const [x, y] of corners) context.fillRect(x - 2, y - 2, 4, 4);
  canvas.dataset.showing = label.name;
}

export function render() {
  listFrames(shown?.name, (name) => act(() => open(name)));
  el("check").hidden = !offers().length;
  el("check").textContent = `Check the offers (${offers().length})`;
  if (!shown) return;
  paint();
  el("add").ariaPressed = !shown.label.isErasing;
  el("erase").ariaPressed = shown.label.isErasing;
  el("correct").disabled = !visibleGuess();
  el("status").textContent = status();
  el("status").className = visibleGuess() || isBlank(shown.label.name) ? "unlabelled" : "";
  el("hint").textContent = HINTS[isBonnet() ? "bonnet" : visibleGuess() ? "guess" : "road"];
}

export function enter(tab) {
  act(() => {
    const {frames} = store.state;
    const name = shown?.name ?? (frames.find((frame) => !frame.labelled) ?? frames[0])?.name;
    return name ? open(name, tab === BONNET) : say("Every frame is excluded. Take an exclusion back.", true);
  });
}

export const openFirstOffer = () => act(() => offers().length && open(offers()[0].name, false));

export const renewGuess = () => act(async () => shown && (shown.guess = await guessOf(shown.name, shown.rows)));

const onFrame = (action) => () => act(() => shown && action());

export const actions = {
  add: onFrame(() => shown.label.isErasing = false),
  erase: onFrame(() => shown.label.isErasing = true),
  close: onFrame(closeShape),
  undo: onFrame(() => retrace("undo")),
  redo: onFrame(() => retrace("redo")),
  accept: onFrame(accept),
  correct: onFrame(adoptGuess),
  remove: onFrame(remove),
  next: onFrame(next),
};

export const keys = {
  "a": actions.add, "e": actions.erase, "c": actions.correct, "enter": actions.close, " ": actions.accept,
  "undo": actions.undo, "backspace": actions.undo, "redo": actions.redo,
  "arrowright": actions.next, "arrowleft": onFrame(previous), "escape": onFrame(() => shown.label.dropCorners()),
};

canvas.onclick = (event) => {
  if (event.detail > 1) return;  // The mouse may slip between the clicks of a double click.
  const perPixel = canvas.width / canvas.clientWidth / SCALE;
  const [x, y] = [event.offsetX, event.offsetY].map((offset) => offset * perPixel - MARGIN);
  // The bonnet keeps the height of the first frame that it was shown on.
  onFrame(() => shown.label.addCorner([x, y * shown.label.rows / shown.rows]))();
};
canvas.ondblclick = actions.close;
