// The Crashes and exclusions tab.

import {askJson, request, store} from "./page.store.js";
import {el, isNew, make, say} from "./page.view.js";

const slider = el("scrub");
const times = new Map();  // Of each step in seconds, by the version of its recording.
const [done, undone] = [[], []];  // Changes of this tab, as [the mark's text, whether it was added].
let excludeFrom = null;  // A step.

const recording = () => el("recording").selectedIndex;

const timesS = () => times.get(store.state.recordings[recording()]?.version);

const row = () => slider.valueAsNumber;

function send(text, adds) {
  if (adds) request("PUT", ["marks", ...text.split(" ")], `Marked ${text}.`);
  else request("DELETE", ["marks", text], `Took back ${text}.`);
}

const isMarked = (text) => store.state.marks.some((mark) => mark.text === text);

function change(text, adds) {
  if (adds && isMarked(text)) return say(`${text} is marked already.`);
  done.push([text, adds]);
  undone.length = 0;
  send(text, adds);
}

function retrace(from, to, way) {
  // A change that was refused, or has been reversed elsewhere, leaves nothing to take back.
  while (from.length && !store.requests.length && isMarked(from.at(-1)[0]) !== from.at(-1)[1]) from.pop();
  if (!from.length) return say(`There is nothing to ${way} here.`);
  const [text, added] = from.pop();
  to.push([text, !added]);
  send(text, !added);
}

function mark(kind, ...rows) {
  if (timesS()) change(`${kind} ${rows.map((at) => timesS()[at]).join("-")}@${recording()}`, true);
}

function exclude() {
  if (excludeFrom !== null && excludeFrom !== row()) {
    mark("exclude", Math.min(excludeFrom, row()), Math.max(excludeFrom, row()));
    excludeFrom = null;
  } else {
    excludeFrom = row();
    say("Move the slider to the other end of the exclusion and press the button again. Esc cancels it.");
  }
  render();
}

function cancel() {
  if (excludeFrom !== null) say("The exclusion was cancelled.");
  excludeFrom = null;
  render();
}

function move(steps) {
  slider.valueAsNumber += steps;
  render();
}

// The first step at or after a time.
function rowAt(timeS) {
  const at = timesS().findIndex((each) => each >= timeS - 0.005);
  return at < 0 ? timesS().length - 1 : at;
}

async function loadTimes(number) {
  const {version} = store.state.recordings[number];
  if (!times.has(version)) times.set(version, (await askJson("GET", ["times", number])).times_s);
}

async function goTo({recording: number, start_s: startS}) {
  await loadTimes(number);
  if (number !== recording()) [el("recording").selectedIndex, excludeFrom] = [number, null];
  render();
  move(rowAt(startS) - row());
}

function listMarks() {
  if (!isNew(el("marks"), store.state.marks)) return;
  el("marks").replaceChildren(...store.state.marks.map((mark) => {
    const item = make("li", {className: mark.kind});
    const link = make("a", {textContent: mark.text, href: "#", title: "Go to it"});
    link.onclick = (event) => { event.preventDefault(); goTo(mark); };
    // The second click of a double click would land on the next mark's button.
    const onclick = (event) => event.detail < 2 && change(mark.text, false);
    item.append(link, make("button", {textContent: "Take back", onclick}));
    if (mark.remark) item.append(make("small", {textContent: `It ${mark.remark}.`}));
    return item;
  }));
}

function showSpans() {
  const marks = store.state.marks.filter((mark) => mark.recording === recording());
  const pending = excludeFrom === null ? [] : [excludeFrom, row()].sort((a, b) => a - b);
  if (!isNew(el("spans"), [marks, pending, slider.max])) return;
  const spans = marks.map((mark) => [mark.kind, mark.text, rowAt(mark.start_s), rowAt(mark.end_s)]);
  if (pending.length) spans.push(["exclude pending", "Not marked yet", ...pending]);
  el("spans").replaceChildren(...spans.map(([className, title, first, last]) => {
    const [span, percent] = [make("span", {className, title}), (steps) => `${100 * steps / (+slider.max || 1)}%`];
    Object.assign(span.style, {left: percent(first), width: percent(last - first)});
    return span;
  }));
}

export function render() {
  const {recordings} = store.state;
  if (isNew(el("recording"), recordings)) {
    const chosen = Math.max(recording(), 0);
    el("recording").replaceChildren(...recordings.map((each, at) => new Option(`${at}: ${each.log}`)));
    el("recording").selectedIndex = chosen;
  }
  listMarks();
  for (const id of ["crash", "takeover", "exclude", "scrub"]) el(id).disabled = !timesS();
  if (!timesS()) return store.problem || loadTimes(recording()).then(render);
  slider.max = timesS().length - 1;
  const source = `steps/${recording()}/${row()}/picture`;
  if (isNew(el("step"), [source, store.problem])) el("step").src = source;
  el("time").value = `${timesS()[row()].toFixed(2)} s`;
  el("exclude").textContent = excludeFrom === null ? "Exclude from here" : `Exclude from ${timesS()[excludeFrom].toFixed(2)} s to here`;
  el("exclude").ariaPressed = excludeFrom !== null;
  showSpans();
}

export function enter() {
  excludeFrom = null;
  render();
}

export const actions = {
  crash: () => mark("crash", row()),
  takeover: () => mark("takeover", row()),
  exclude,
};

export const keys = {
  arrowright: (event) => move(event.shiftKey ? 10 : 1),
  arrowleft: (event) => move(event.shiftKey ? -10 : -1),
  escape: cancel,
  undo: () => retrace(done, undone, "undo"),
  redo: () => retrace(undone, done, "redo"),
};

slider.oninput = render;
el("recording").onchange = enter;
