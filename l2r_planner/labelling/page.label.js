// One frame's label, or the bonnet, as this tab holds it.

import {areaOf, fromCorners, isSame, patched} from "./page.mask.js";

const SAME_CORNER_PX = 3;
const THINNEST_PX = 1.5;

export class Label {
  saved = null;  // The mask on the server, at `version`.
  version = null;
  mask = null;  // What the user has made of it. A guess is never put here unasked.
  isFromGuess = false;  // Whether an unsaved `mask` began as a guess.
  corners = [];  // Of a shape that is still open. They are no part of the label.
  isErasing = false;
  #discardsFile = false;
  #undoneCorners = [];
  #done = [];  // Changes, as [before, after].
  #undone = [];

  constructor(name, rows) {
    Object.assign(this, {name, rows});
  }

  get isUnsaved() {
    return this.#discardsFile || !isSame(this.mask, this.saved);
  }

  // For a file that is blank or damaged, and so gave no mask that could be changed.
  discardFile() {
    this.#discardsFile = true;
  }

  markSaved(saved, version) {
    Object.assign(this, {saved, version, isFromGuess: this.isFromGuess && !saved});
    this.#discardsFile = false;
  }

  change(mask) {
    this.dropCorners();
    if (isSame(mask, this.mask)) return;
    this.#done.push([this.mask, mask]);
    [this.mask, this.#undone] = [mask, []];
    this.isFromGuess &&= Boolean(mask);
  }

  adopt(guess) {
    this.change(guess);
    this.isFromGuess = Boolean(guess);
  }

  // Takes in what the server holds now, and keeps what is unsaved here on top of it.
  rebase(saved, version) {
    if (this.isUnsaved && this.isFromGuess && saved) {
      this.change(saved);  // A guess must not spread into a drawing. Undo brings it back.
    } else {
      this.mask = patched(saved, this.saved, this.mask);
    }
    this.markSaved(saved, version);
  }

  // A click on the last corner adds none.
  addCorner([x, y]) {
    const last = this.corners.at(-1);
    if (last && Math.hypot(x - last[0], y - last[1]) < SAME_CORNER_PX) return;
    this.corners.push([x, y]);
    this.#undoneCorners = [];
  }

  dropCorners() {
    [this.corners, this.#undoneCorners] = [[], []];
  }

  // What the open shape covers; null if that is no more than a line.
  shape() {
    const shape = fromCorners(this.corners, this.rows);
    const [xs, ys] = [0, 1].map((axis) => this.corners.map((corner) => corner[axis]));
    const length = Math.hypot(...[xs, ys].map((each) => Math.max(...each) - Math.min(...each)));
    return shape && areaOf(shape) > THINNEST_PX * length ? shape : null;
  }

  // Each of these two changes only the pixels of its own step, which spares another tab's work.
  undo() {
    if (this.corners.length) return this.#undoneCorners.push(this.corners.pop());
    this.#undoneCorners = [];
    return this.#step(this.#done, this.#undone);
  }

  redo() {
    if (this.#undoneCorners.length) return this.corners.push(this.#undoneCorners.pop());
    return this.#step(this.#undone, this.#done);
  }

  #step(from, to) {
    if (!from.length) return false;
    const [before, after] = from.pop();
    this.mask = patched(this.mask, after, before);
    this.isFromGuess &&= Boolean(this.mask);
    return to.push([after, before]);
  }
}
