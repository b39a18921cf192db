// Playing, and the keyboard. While the viewer is scrolled away, the keys are the browser's.
let playing = null;

function togglePlay() {
  const advance = () => {
    if (now === LAST) return togglePlay();
    go(now + 1);
    playing = setTimeout(advance, Math.min(1000 * Math.abs(drive.times[now] - drive.times[now - 1]), 300));
  };
  if (!playing && now === LAST) go(0);
  clearTimeout(playing);
  playing = playing ? null : setTimeout(advance, 100);
  byId("play").textContent = playing ? "Pause" : "Play";
}

// It stops there, so that the verdict can be read.
function showStep(step) {
  if (playing) togglePlay();
  go(step);
  document.activeElement.blur();
  scrollTo(0, 0);
}

function isViewerInView() {
  const { top, bottom, height } = byId("viewer").getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0) > Math.min(height, innerHeight) / 2;
}

function onKey(event) {
  const stride = event.shiftKey ? 10 : 1, faults = drive.faults.map(({ step }) => step);
  const toFault = (step) => {
    if (step == null) return;
    showStep(step);
    go(step).then(() => byId("verdict").scrollIntoView({ block: "nearest" }));
  };
  const actions = {
    arrowright: () => go(now + stride),
    arrowleft: () => go(now - stride),
    home: () => go(0),
    end: () => go(LAST),
    n: () => toFault(faults.find((step) => step > now)),
    p: () => toFault(faults.findLast((step) => step < now)),
    m: () => byId("tint").click(),
    " ": () => {
      document.activeElement.blur(); // Or the button that was last clicked is pressed again.
      if (!event.repeat) togglePlay();
    },
  };
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, key) || !isViewerInView()) return;
  event.preventDefault();
  actions[key]();
}

// A slider or button that kept the focus would take the keys from out of sight.
function onScroll() {
  if (!isViewerInView() && byId("viewer").contains(document.activeElement)) document.activeElement.blur();
}
