// The search game's field.
export const title = "Find the highest score";

const byId = (id) => document.getElementById(id);
const field = byId("field");
const clamp = (fraction) => Math.min(1, Math.max(0, fraction));
// Two decimals, or three digits where that says more.
const { format } = new Intl.NumberFormat("en", {
  maximumFractionDigits: 2,
  maximumSignificantDigits: 3,
  roundingPriority: "morePrecision",
  signDisplay: "negative",
  useGrouping: false,
});

export function listen(decide) {
  let previous;
  document.addEventListener("click", (event) => (previous = event));
  field.addEventListener("click", (event) => {
    // A double click spends one shot. Touch screens also call two quick taps far apart a double click.
    if (event.detail > 1 && previous && Math.hypot(event.x - previous.x, event.y - previous.y) < 6) return;
    const box = field.getBoundingClientRect();
    decide({
      field_x: clamp((event.clientX - box.left) / box.width),
      field_y: clamp((box.bottom - event.clientY) / box.height),
    });
  });
}

export function draw({ decisions, over }, { budget }) {
  const last = decisions.at(-1);
  const best = decisions.toSorted((a, b) => a.score - b.score).at(-1);
  byId("last").textContent = last ? format(last.score) : "–";
  byId("best").textContent = best ? format(best.score) : "–";
  byId("left").textContent = budget - decisions.length;
  field.classList.toggle("over", over);

  // Colour and size follow the rank among the player's own scores: a fixed scale would tell how high they go.
  const levels = [...new Set(decisions.map(({ score }) => score))].sort((a, b) => a - b);
  const rank = (score) => (levels.length > 1 ? levels.indexOf(score) / (levels.length - 1) : 0.5);
  const shots = decisions.map((shot) => ({ ...shot, rank: rank(shot.score) }));
  const dots = shots.map((shot) => marker("dot", shot));
  dots.at(-1)?.classList.add("last");
  field.replaceChildren(...dots);
  label(shots.toReversed(), dots);
}

function marker(className, { field_x, field_y, rank }) {
  const element = document.createElement("span");
  element.className = className;
  element.style.setProperty("--x", field_x);
  element.style.setProperty("--y", field_y);
  element.style.setProperty("--rank", rank);
  return element;
}

// Writes each shot's score beside it, unless it would cover a dot or another score. The first is always written.
function label(shots, dots) {
  const labels = shots.map((shot) => {
    const element = marker(shot.field_y > 0.9 ? "score below" : "score", shot);
    element.textContent = format(shot.score);
    return element;
  });
  field.append(...labels);
  const boxes = labels.map((element) => element.getBoundingClientRect());
  const taken = dots.map((dot) => dot.getBoundingClientRect());
  boxes.forEach((a, index) => {
    const covered = taken.some((b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom);
    if (covered && index > 0) labels[index].remove();
    else taken.push(a);
  });
}
