// What every part of the page uses to show things.

import {hasUnsaved, store} from "./page.store.js";

export const el = (id) => document.getElementById(id);

export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

let news = ["", false];

export function say(text, isError = false) {
  news = [text, isError];
  showMessage();
}

export function dropError() {
  if (news[1]) say("");
}

// A problem with the server outranks any news, for as long as it lasts.
export function showMessage() {
  if (news[0] === store.problem) news = ["", false];  // Or it would outlast the problem.
  const waiting = `Not saved: ${store.problem}. This browser keeps your changes, and saves them when it can.`;
  const [text, isError] = store.problem ? [hasUnsaved() ? waiting : `${store.problem}.`, true] : news;
  if (el("message").textContent !== text) el("message").textContent = el("message").title = text;
  el("message").className = isError ? "error" : "";
}

// Whether `value` is not what `element` was last built from. One that is rebuilt loses a click.
export function isNew(element, value) {
  const [before, now] = [element.builtFrom, JSON.stringify(value)];
  element.builtFrom = now;
  return before !== now;
}
