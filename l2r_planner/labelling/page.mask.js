// Masks as values that never change: {rows, runs}, or null for one with nothing in it.
// `runs` are the lengths of the stretches of pixels that are in turn off and on, row by row.

export const WIDTH = 640;

function packed(rows, isOn) {
  const runs = [0];
  for (let at = 0; at < WIDTH * rows; at++) {
    if (Boolean(isOn(at)) === (runs.length % 2 === 1)) runs.push(0);
    runs[runs.length - 1]++;
  }
  return runs.length > 1 ? {rows, runs} : null;
}

function unpacked(mask, rows) {
  const bits = new Uint8Array(WIDTH * rows);
  let at = 0;
  mask?.runs.forEach((length, index) => bits.fill(index % 2, at, at += length));
  return bits;
}

function drawn(rows, draw) {
  const context = new OffscreenCanvas(WIDTH, rows).getContext("2d", {willReadFrequently: true});
  context.fillRect(0, 0, WIDTH, rows);
  context.fillStyle = "white";
  draw(context);
  const {data} = context.getImageData(0, 0, WIDTH, rows);
  return packed(rows, (at) => data[4 * at] > 127);
}

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export const areaOf = (mask) => mask.runs.reduce((sum, length, index) => sum + length * (index % 2), 0);

export function trace(context, corners) {
  context.beginPath();
  for (const corner of corners) context.lineTo(...corner);
}

export function fromCorners(corners, rows) {
  return drawn(rows, (context) => {
    trace(context, corners);
    context.fill();
  });
}

// From a PNG file in base64, which is empty where there is no mask.
export async function fromPng(text, rows) {
  if (!text) return null;
  const image = await createImageBitmap(new Blob([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))]));
  return drawn(rows, (context) => context.drawImage(image, 0, 0, WIDTH, rows));
}

// `onto`, with each pixel that changed between `before` and `after` changed likewise.
export function patched(onto, before, after) {
  const rows = (onto ?? before ?? after)?.rows ?? 0;
  const [kept, old, fresh] = [onto, before, after].map((mask) => unpacked(mask, rows));
  return packed(rows, (at) => old[at] === fresh[at] ? kept[at] : fresh[at]);
}

// A canvas on which the mask has the colour `on`, or is striped with it, and the rest `off`.
export function layer(mask, on, {off = [0, 0, 0, 0], isStriped = false} = {}) {
  const [bits, pixels] = [unpacked(mask, mask.rows), new ImageData(WIDTH, mask.rows)];
  const colours = new Uint32Array(Uint8Array.from([...off, ...on]).buffer);
  const words = new Uint32Array(pixels.data.buffer);
  for (let at = 0; at < bits.length; at++) {
    const isGap = isStriped && (at % WIDTH + Math.floor(at / WIDTH)) % 12 > 3;
    words[at] = colours[isGap ? 0 : bits[at]];
  }
  const canvas = new OffscreenCanvas(WIDTH, mask.rows);
  canvas.getContext("2d", {willReadFrequently: true}).putImageData(pixels, 0, 0);
  return canvas;
}

export const toPng = (mask) => layer(mask, [255, 255, 255, 255], {off: [0, 0, 0, 255]}).convertToBlob();
