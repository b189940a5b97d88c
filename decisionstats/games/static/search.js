// The search game's field.
export const title = "Find the highest score";

const byId = (id) => document.getElementById(id);
const field = byId("field");
const GAP_PX = 8; // between two scores side by side, so that they are not read as one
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
  field.addEventListener("click", (event) => {
    const box = field.getBoundingClientRect();
    decide({
      field_x: clamp((event.clientX - box.left) / box.width),
      field_y: clamp((box.bottom - event.clientY) / box.height),
    });
  });
}

export function draw({ decisions, over, settings }) {
  const last = decisions.at(-1);
  const best = decisions.toSorted((a, b) => a.score - b.score).at(-1);
  for (const [id, shot] of Object.entries({ last, best })) {
    byId(id).textContent = shot ? format(shot.score) : "–";
    byId(id).style.setProperty("--digits", byId(id).textContent.length); // a long score shrinks to fit
  }
  byId("left").textContent = settings.budget - decisions.length;
  field.classList.toggle("over", over);

  // Colour and size follow the rank among the player's own scores: a fixed scale would tell how high they go.
  const levels = [...new Set(decisions.map(({ score }) => score))].sort((a, b) => a - b);
  const rank = (score) => (levels.length > 1 ? levels.indexOf(score) / (levels.length - 1) : 0.5);
  const shots = decisions.map((shot) => ({ ...shot, rank: rank(shot.score) }));
  const dots = shots.map((shot) => marker("dot", shot));
  dots.at(-1)?.classList.add("last");
  dots[decisions.indexOf(best)]?.classList.add("best");
  field.replaceChildren(...dots);
  // The newest score and the best get the first pick of the room.
  const newestFirst = shots.toReversed();
  label(new Set([...newestFirst.slice(0, 1), ...newestFirst.filter(({ score }) => score === best.score), ...newestFirst]), dots);
}

function marker(className, { field_x, field_y, rank }) {
  const element = document.createElement("span");
  element.className = className;
  element.style.setProperty("--x", field_x);
  element.style.setProperty("--y", field_y);
  element.style.setProperty("--rank", rank);
  return element;
}

// Writes each score above or below its dot, if it fits in the field and stays clear of all dots and scores.
function label(shots, dots) {
  const places = [...shots].map((shot) =>
    ["score", "score below"].map((className) => Object.assign(marker(className, shot), { textContent: format(shot.score) })),
  );
  field.append(...places.flat());
  const boxes = new Map(places.flat().map((element) => [element, element.getBoundingClientRect()]));
  const edges = field.getBoundingClientRect();
  const taken = dots.map((dot) => dot.getBoundingClientRect());
  const touch = (a, b) => a.left < b.right + GAP_PX && b.left < a.right + GAP_PX && a.top < b.bottom + 1 && b.top < a.bottom + 1;
  const isFree = (box) => box.top >= edges.top && box.bottom <= edges.bottom && !taken.some((other) => touch(box, other));
  for (const options of places) {
    const chosen = options.find((element) => isFree(boxes.get(element)));
    if (chosen) taken.push(boxes.get(chosen));
    for (const element of options) if (element !== chosen) element.remove();
  }
}
