// What was driven, the verdicts and the corners. Their buttons lead to steps.
const SHOWN_BENDS = 30;

const row = (tag, cells) => element("tr", "", ...cells.map((each) => element(tag, "", each)));
const jump = (text, step) => Object.assign(element("button", "", text), { onclick: () => showStep(step) });
const counted = (count, name) => `${count} ${name}${count === 1 ? "" : "s"}`;

function showOrigin() {
  const [agent, log, track] = report.names, agreement = drive?.agreement ?? {};
  const setting = (name) => `${name} = ${report.settings[name]}`;
  const given = report.given.map(setting).join(", ");
  listFacts(byId("origin"), {
    Run: `${report.path || agent}: ${report.planner}, now at generation ${report.generation}`,
    Circuit: track || [...new Set(drive?.races.map(({ plan }) => plan?.track))].join(", "),
    Simulator: report.simulator,
    Conditions: report.conditions,
    Log: log,
    Topics: Object.entries(report.topics).map((each) => each.join(" ")).join(", "),
    Decisions: drive && (!drive.recorded ? "made for this report, by replay" : track ? "made in this drive"
      : "as recorded; the log does not say which settings or conditions it was driven with"),
    "Steering R²": agreement.steer_r2 != null && `${fixed(agreement.steer_r2, 3)} as it drives by itself; `
      + `${fixed(agreement.steer_r2_told_past_steering, 3)} when told the driver's past steering`,
    "Trained on": agreement.trained_on_pct != null && `${fixed(agreement.trained_on_pct, 0)}% of these frames`,
    Settings: given ? `the run's own, but for ${given}` : "the run's own",
  });
  byId("settings").append(...Object.keys(report.settings).map((name) => element("li", "", setting(name))));
  if (!drive) return;
  byId("races").append(
    row("th", ["", "Generation", "Seed", "Laps", "Seconds", "Mean km/h", "Faults"]),
    ...drive.races.map(({ name, first, generations, plan, seconds, speed, faults }) => row("td", [
      jump(name, first), generations.join(", "), plan?.seed ?? "", plan?.laps ?? "",
      fixed(seconds, 1), speed == null ? "" : fixed(speed * KPH, 1), faults])));
}

function verdictCard({ step, fault, cause, evidence, advice, command }, ...buttons) {
  return element("div", "verdict",
    element("h3", "", `${momentName(step)}, ${fault.replaceAll("_", " ")}: ${cause}`, ...buttons),
    element("ul", "", ...evidence.map((each) => element("li", "", each))),
    element("p", "", element("b", "", "Next: "), advice, " ", ...(command ? [element("code", "", command)] : [])));
}

function showVerdicts() {
  const cards = drive.faults.map((each) => verdictCard(each, jump("Show", leadUpTo(each.step))));
  byId("verdicts").append(...(cards.length ? cards : ["None."]));
}

// A circuit's sections are all listed, in order, so that two reports can be laid side by side.
function showCorners() {
  const all = drive.map?.corners ?? [], results = (corner) => Object.values(corner.races);
  const loss = (corner) => Math.max(...results(corner).map(({ faults, lost }) => (faults ? 1e9 : lost ?? -1e9)));
  const listed = IS_CIRCUIT ? all
    : all.filter((each) => !each.straight && results(each).length).sort((a, b) => loss(b) - loss(a)).slice(0, SHOWN_BENDS);
  const order = IS_CIRCUIT ? "In the order of the lap." : "Worst first, along the path that was driven.";
  byId("corners-hint").textContent = !listed.length ? "No corner was found."
    : `${order} A pass is not timed if it has a fault, or if the car is still gaining speed from rest.`;
  if (!listed.length) return;
  const races = IS_CIRCUIT ? [...new Set(all.flatMap((each) => Object.keys(each.races)))].sort((a, b) => a - b) : [null];
  const heading = (text, colSpan) => Object.assign(element("th", "race", text), { colSpan });
  const cells = (corner, race) => {
    const told = race == null ? results(corner)[0] : corner.races[race];
    if (!told) return ["not driven", "", "", ""];
    return [jump(told.passes ? signed(told.lost) : told.faults ? "fault" : "not timed", told.step),
      told.passes ? fixed(told.speed * KPH, 1) : "", told.passes, told.faults || ""];
  };
  byId("corners").append(
    ...(races.length > 1 ? [element("tr", "", heading("", 3), ...races.map((race) => heading(drive.races[race].name, 4)))] : []),
    row("th", ["Section", "From and to, m", "Limit, km/h", ...races.flatMap(() => ["Lost a pass, s", "km/h", "Passes", "Faults"])]),
    ...listed.map((corner) => {
      const { number, straight, left, extent, limit, length } = corner, digits = length < 20 ? 1 : 0;
      const name = straight ? `straight after T${number}` : `${cornerName(corner)} ${left ? "left" : "right"}`;
      const made = row("td", [name, extent.map((each) => fixed(each, digits)).join(" to "), fixed(limit * KPH, 1),
        ...races.flatMap((race) => cells(corner, race))]);
      made.className = straight ? "straight" : "";
      return made;
    }));
}
