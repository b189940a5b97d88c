// A double tap, a double click or a held key counts once, wherever its second half lands.
const REPEAT_MS = 500;
const TILE_REPEAT_MS = 350; // shorter, since players do click one tile again and again
const DRIFT_PX = { mouse: 10, touch: 40 };

let previous; // the last press that counted; one by keyboard is at (0, 0)
let drift = DRIFT_PX.mouse;

// Something new is now under the finger. An impatient tap that was meant for the old screen must not hit it.
export function screenChanged() {
  if (previous) previous.until = Math.max(previous.until, performance.now() + REPEAT_MS);
}

function filterClick(event) {
  if (event.target.closest("label, #code")) return;
  const { clientX: x, clientY: y, timeStamp } = event;
  if (previous && timeStamp < previous.until && Math.hypot(x - previous.x, y - previous.y) <= drift) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    previous = { x, y, until: timeStamp + (event.target.closest("#tiles") ? TILE_REPEAT_MS : REPEAT_MS) };
  }
}

function filterKey(event) {
  if (!["Enter", " "].includes(event.key)) previous = undefined;
  else if (event.repeat && event.key === "Enter") {
    event.preventDefault();
    event.stopPropagation();
  }
}

document.addEventListener("pointerdown", (event) => (drift = DRIFT_PX[event.pointerType] ?? DRIFT_PX.touch), true);
document.addEventListener("click", filterClick, true);
document.addEventListener("keydown", filterKey, true);
document.addEventListener("input", () => (previous = undefined), true);
