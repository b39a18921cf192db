// What the server holds, and what this tab has yet to tell it. That is also kept in the browser's
// storage until it is saved, so it outlives the server, a reload and the tab.

import {Label} from "./page.label.js";
import {fromPng, patched, toPng} from "./page.mask.js";

export const BONNET = "bonnet";
const POLL_MS = 1000;
const TIMEOUT_MS = 120_000;
const [BAD_REQUEST, STALE] = [400, 412];

export const store = {
  state: null,
  labels: new Map(),
  requests: [],  // Marks and the like, which wait their turn: {method, path, done}.
  problem: "",  // Why the server cannot be reached, or cannot save.
  onChange: () => {},
  onNews: (text, isError) => {},
};
const orphans = [];  // The storage keys of tabs that were closed with work unsaved.
let storageKey;
let syncing = Promise.resolve();

export async function ask(method, path, {body, version} = {}) {
  const headers = {...store.state && {"X-Dataset": store.state.identity}, ...version && {"If-Match": version}};
  const options = {method, body, headers, signal: AbortSignal.timeout(TIMEOUT_MS)};
  const response = await fetch(path.map(encodeURIComponent).join("/"), options).catch(() => {
    throw new Error("`l2r-planner label` has stopped; start it again");
  });
  if (response.ok) return response;
  const {error} = await response.json().catch(() => ({error: response.statusText}));
  throw Object.assign(new Error(error), {status: response.status});
}

export const askJson = async (...request) => (await ask(...request)).json();

export const entryOf = (name) => store.state.frames.find((frame) => frame.name === name);

const versionOf = (name) => name === BONNET ? store.state.bonnet : entryOf(name)?.version ?? "none";

const unsavedLabels = () => [...store.labels.values()].filter((label) => label.isUnsaved);

export const hasUnsaved = () => unsavedLabels().length + store.requests.length > 0;

// `rows` is the height of its mask.
export async function labelOf(name, rows) {
  if (!store.labels.has(name)) {
    const label = new Label(name, rows);
    await pull(label);
    if (!store.labels.has(name)) store.labels.set(name, label);
  }
  return store.labels.get(name);
}

// Labels are saved in the order in which they were changed, so that the last news is of the last.
export function save(label) {
  store.labels.delete(label.name);
  store.labels.set(label.name, label);
  sync();
}

export function request(method, path, done) {
  store.requests.push({method, path, done});
  sync();
}

// One at a time, so that a later drawing is never overwritten by an earlier one.
export function sync() {
  keep();
  store.onChange();
  syncing = syncing.then(async () => {
    const problems = [];
    const attempt = (job) => job().catch((error) => problems.push(error.message));
    for (const key of [...orphans]) await attempt(() => adopt(key));
    for (const label of unsavedLabels()) await attempt(() => push(label));
    await attempt(sendRequests);
    await attempt(refresh);
    store.problem = problems[0] ?? "";
    keep();
    store.onChange();
  }).catch((error) => store.onNews(error.message, true));
  return syncing;
}

export async function start() {
  store.state = await askJson("GET", ["state"]);
  const prefix = `unsaved/${store.state.identity}/`;
  // A tab holds the lock of its key for as long as it lives, and then another gets it.
  const whenLocked = (key, job) => navigator.locks.request(key, () => new Promise(job));
  for (const key of Object.keys(localStorage).filter((each) => each.startsWith(prefix))) {
    whenLocked(key, () => orphans.push(key) && sync());
  }
  storageKey = prefix + crypto.randomUUID();
  await new Promise((locked) => whenLocked(storageKey, locked));
  const poll = () => setTimeout(() => sync().then(poll), POLL_MS);
  poll();
  addEventListener("focus", sync);
  addEventListener("beforeunload", (event) => store.problem && hasUnsaved() && event.preventDefault());
}

function keep() {
  if (!storageKey) return;
  if (!hasUnsaved()) return localStorage.removeItem(storageKey);
  const labels = unsavedLabels().map(({name, rows, saved, mask, isFromGuess}) => ({name, rows, saved, mask, isFromGuess}));
  localStorage.setItem(storageKey, JSON.stringify({labels, requests: store.requests}));
}

async function adopt(key) {
  const {labels = [], requests = []} = JSON.parse(localStorage.getItem(key) ?? "{}");
  for (const {name, rows, saved, mask, isFromGuess} of labels) {
    const label = await labelOf(name, rows);
    if (!(isFromGuess && label.mask)) label.change(patched(label.mask, saved, mask));
  }
  store.requests.push(...requests);
  keep();
  localStorage.removeItem(key);
  orphans.splice(orphans.indexOf(key), 1);
}

async function pull(label) {
  const {png, version} = await askJson("GET", ["masks", label.name]);
  const mask = await fromPng(png, label.rows).catch(() => {
    store.onNews(`The file of ${label.name} is damaged. Draw it again.`, true);
    return null;
  });
  label.rebase(mask, version);
}

async function push(label) {
  let isMerged = false;
  while (label.isUnsaved) {
    const {name, mask, version} = label;
    try {
      const body = mask && await toPng(mask);
      store.state = await askJson(mask ? "PUT" : "DELETE", ["masks", name], {body, version});
      label.markSaved(mask, versionOf(name));
    } catch (error) {
      if (error.status !== STALE) throw error;
      await pull(label);
      isMerged = true;
    }
  }
  const outcome = label.mask ? `Saved ${label.name}` : `Removed ${label.name}`;
  store.onNews(isMerged ? `${label.name} was also changed elsewhere. Check the result, which is saved.` : `${outcome}.`);
}

async function sendRequests() {
  while (store.requests.length) {
    const {method, path, done} = store.requests[0];
    try {
      store.state = await askJson(method, path);
      store.onNews(done);
    } catch (error) {
      if (error.status !== BAD_REQUEST) throw error;
      store.onNews(error.message, true);
    }
    store.requests.shift();
    store.onChange();
  }
}

async function refresh() {
  store.state = await askJson("GET", ["state"]);
  for (const label of store.labels.values()) {
    if (label.version !== versionOf(label.name)) await pull(label);
  }
}
