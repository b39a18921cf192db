// The labelling page: its tabs, buttons and keys, and the training.

import * as drawing from "./page.drawing.js";
import * as marking from "./page.marks.js";
import {request, start, store} from "./page.store.js";
import {el, say, showMessage} from "./page.view.js";

const TABS = {road: drawing, bonnet: drawing, marks: marking};
const REPEATABLE = ["undo", "redo", "next"];  // A second click on any other would act unseen.
let tab = "road";
let wasTraining = false;

function render() {
  const {dataset, frames, job, error} = store.state;
  el("dataset").textContent = dataset;
  el("count").textContent = `${frames.filter((frame) => frame.labelled).length} of ${frames.length} labelled`;
  el("train").disabled = Boolean(job);
  el("progress").hidden = !job;
  if (job) {
    [el("progress").title, el("progress").max, el("progress").value] = [job[0], job[2], job[1]];
  } else if (wasTraining && error) {
    say(error, true);
  } else if (wasTraining) {
    say("Trained. The frames marked \"check\" are those it is least sure of: correct or accept each.");
    drawing.renewGuess();
  }
  wasTraining = Boolean(job) && !store.problem;  // A server that stopped did not finish.
  drawing.render();
  marking.render();
  showMessage();
}

function setTab(next) {
  tab = next;
  for (const each in TABS) el(`tab-${each}`).ariaPressed = each === tab;
  el("marking").hidden = !(el("drawing").hidden = tab === "marks");
  TABS[tab].enter(tab);
}

function keyName(event) {
  const key = event.key.toLowerCase();
  if (key === "y" || key === "z") return key === "y" || event.shiftKey ? "redo" : "undo";
  return event.ctrlKey || event.metaKey ? null : key;
}

function onKey(event) {
  const action = TABS[tab].keys[keyName(event)];
  const presses = ["Enter", " "].includes(event.key);
  if (!action || event.altKey || presses && event.target.matches("button")) return;
  event.preventDefault();
  if (!(presses && event.repeat)) action(event);
}

const actions = {
  ...drawing.actions,
  ...marking.actions,
  ...Object.fromEntries(Object.keys(TABS).map((each) => [`tab-${each}`, () => setTab(each)])),
  train: () => request("POST", ["train"], "Training. You can go on drawing."),
  check: () => { setTab("road"); drawing.openFirstOffer(); },
};

window.onunhandledrejection = (event) => say(event.reason.message, true);
await start();
Object.assign(store, {onChange: render, onNews: say});
for (const [id, action] of Object.entries(actions)) {
  el(id).onclick = (event) => (event.detail < 2 || REPEATABLE.includes(id)) && action();
}
document.addEventListener("keydown", onKey);
// A button that kept the focus after a click would take Space and Enter for itself.
document.addEventListener("mouseup", () => document.activeElement.matches("button") && document.activeElement.blur());
setTab(tab);
