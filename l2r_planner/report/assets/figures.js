// The paper's six figures.
const { figures } = report;
const MARGIN = { left: 58, right: 14, top: 26, bottom: 38 };

function frameOf(canvas, title, [xName, yName]) {
  const { pen, width, height } = surface(canvas);
  const wide = width - MARGIN.left - MARGIN.right, high = height - MARGIN.top - MARGIN.bottom;
  label(pen, title, MARGIN.left, 17);
  label(pen, xName, MARGIN.left + wide / 2, height - 7, "center");
  pen.save();
  pen.rotate(-Math.PI / 2);
  label(pen, yName, -MARGIN.top - high / 2, 14, "center");
  pen.restore();
  const at = (x, y) => [MARGIN.left + x * wide, MARGIN.top + (1 - y) * high];
  return { pen, width, wide, high, at };
}

function roundTicks(low, high) {
  const rough = (high - low) / 4, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((each) => each * power >= rough), found = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) found.push(+(n * step).toPrecision(6));
  return found;
}

function plot(canvas, title, names, series, yRange) {
  const { pen, width, at } = frameOf(canvas, title, names), points = series.flatMap((each) => each.points);
  if (!points.length) return label(pen, "not trained in this run", ...at(0.5, 0.5), "center", GREY);
  const right = Math.max(span(points.map(([x]) => x))[1], 1);
  let [low, high] = yRange ?? span(points.map(([, y]) => y));
  if (!(high > low)) high = low + 1;
  const place = ([x, y]) => at(x / right, (y - low) / (high - low));
  for (const y of roundTicks(low, high)) {
    line(pen, [place([0, y]), place([right, y])], "#e3e7ed");
    label(pen, y.toLocaleString("en"), MARGIN.left - 5, place([0, y])[1] + 4, "right", GREY);
  }
  for (const x of roundTicks(0, right)) {
    label(pen, x.toLocaleString("en"), place([x, low])[0], at(0, 0)[1] + 15, "center", GREY);
  }
  series.forEach(({ name, points, colour }, number) => {
    line(pen, points.map(place), colour, 2);
    if (points.length < 40) points.forEach((each) => dot(pen, ...place(each), 3, colour));
    if (name) label(pen, name, width - 14 - 70 * (series.length - 1 - number), 17, "right", colour);
  });
}

function drawCurves() {
  const curve = (values) => [{ colour: BLUE, points: values.map((y, n) => [n + 1, y]) }];
  const { unet, vae } = figures.losses;
  plot(byId("unet"), "U-Net", ["epoch", "loss"], curve(unet));
  plot(byId("reconstruction"), "sigma-VAE: reconstruction", ["epoch, over all updates", "loss"], curve(vae[0]));
  plot(byId("kl"), "sigma-VAE: KL", ["epoch, over all updates", "loss"], curve(vae[1]));
  const colours = { straight: GREY, unsafe: AMBER, explore: BLUE, race: RED, practice: "#1b8a5a", demo: "#7a4fc0" };
  const series = Object.entries(colours).map(([name, colour]) => ({
    name, colour,
    points: figures.success.filter(({ phase }) => phase === name)
      .map(({ end, faults, stretches }) => [end, 100 * (1 - faults / stretches)]),
  }));
  plot(byId("success"), "", ["steps", "without a fault, %"], series.filter(({ points }) => points.length), [0, 100]);
}

async function drawLatentSpace() {
  const { size: [columns, rows], masks } = figures.cells;
  const sheets = await Promise.all(masks.map(([, , number]) => albumSheet(number)));
  const { pen, width, wide, high: tall, at } = frameOf(byId("latent"), `${figures.points.toLocaleString("en")} points`, figures.axes);
  masks.forEach(([column, row, number, value], n) => {
    const place = [...at(column / columns, (row + 1) / rows), wide / columns - 3, tall / rows - 3];
    tile(pen, sheets[n], number % layout.perSheet, layout.mask, ...place);
    Object.assign(pen, { globalCompositeOperation: "multiply", fillStyle: valueColour(value) });
    pen.fillRect(...place);
    pen.globalCompositeOperation = "source-over";
  });
  const [low, high] = figures.valueRange.map((each) => fixed(each, VALUE_DIGITS));
  if (low === high) label(pen, `all have the same ${figures.valueName}: ${low}`, width - MARGIN.right, 17, "right");
  else colourKey(pen, width - 260, 17, low, `${high} ${figures.valueName}`);
}

function drawPopulation() {
  const most = span(figures.population[1].flat())[1], shade = (share) => `hsl(217 70% ${88 - 70 * share}%)`;
  ["before", "after"].forEach((id, number) => {
    const counts = figures.population[number], all = counts.flat(), size = counts.length;
    const title = `${id}: ${all.reduce((sum, each) => sum + each).toLocaleString("en")} points in ${all.filter(Boolean).length} cells`;
    const { pen, width, wide, high, at } = frameOf(byId(id), title, figures.axes);
    counts.forEach((column, x) => column.forEach((count, y) => {
      pen.fillStyle = count ? shade(Math.log(count) / Math.log(most + 1)) : "#f7f8fa";
      pen.fillRect(...at(x / size, (y + 1) / size), wide / size + 0.5, high / size + 0.5);
    }));
    colourKey(pen, width - 190, 17, "1", `${most} (log)`, shade);
  });
}

async function showNeighbours() {
  const frames = figures.frames && await picture("figures", () => figures.frames);
  const headings = ["Query", ...figures.ranks.map((rank) => `Neighbour ${rank}`)];
  for (const row of figures.neighbours) {
    for (const [n, each] of row.entries()) {
      const card = await memoryCard(each, headings[n]);
      card.firstChild.after(each.frame == null
        ? element("div", "hint", "Its frame is not kept.") : tileCanvas(frames, each.frame, layout.frame));
      byId("neighbours").append(card);
    }
  }
  const ranked = figures.ranked.map((each, n) => memoryCard(each, n ? `Rank ${n}` : "Query"));
  byId("ranked").append(...await Promise.all(ranked));
}
