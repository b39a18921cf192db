// The list of frames, and how far the work on each has come.

import {entryOf, store} from "./page.store.js";
import {el, isNew, make} from "./page.view.js";

// A stored label that has too little road to be trained on.
export function isBlank(name) {
  const entry = entryOf(name);
  return Boolean(entry) && !entry.labelled && entry.version !== "none" && !store.labels.get(name)?.isUnsaved;
}

export function isFinished({name, labelled}) {
  const label = store.labels.get(name);
  return label?.isUnsaved ? Boolean(label.mask) : labelled;
}

function caption(frame) {
  const label = store.labels.get(frame.name);
  if (label?.isUnsaved) return " unsaved";
  if (label?.corners.length) return " draft";
  return frame.labelled ? " done" : isBlank(frame.name) ? " blank" : frame.offered ? " check" : "";
}

export function listFrames(current, open) {
  const [list, {frames, bonnet}] = [el("frames"), store.state];
  if (isNew(list, frames.map((frame) => frame.name))) {
    list.replaceChildren(...frames.map(({name}) => {
      const [item, button] = [make("li"), make("button", {onclick: () => open(name)})];
      const image = make("img", {loading: "lazy", alt: "", onerror: () => isNew(image, null)});
      button.append(image, make("span"));
      item.append(button);
      return item;
    }));
  }
  frames.forEach((frame, at) => {
    const button = list.children[at].firstChild;
    const source = `thumbnails/${encodeURIComponent(frame.name)}?${frame.version}-${frame.labelled && bonnet}`;
    if (!store.problem && isNew(button.firstChild, source)) button.firstChild.src = source;
    button.lastChild.textContent = frame.name + caption(frame);
    for (const kind of ["labelled", "offered", "excluded"]) button.classList.toggle(kind, frame[kind]);
    button.title = frame.excluded ? "Its driving is excluded. Its label still counts." : "";
    button.ariaPressed = frame.name === current;
    if (isNew(button, frame.name === current) && frame.name === current) button.scrollIntoView({block: "nearest"});
  });
}
