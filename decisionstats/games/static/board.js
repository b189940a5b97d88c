// The board game's tiles. Each is a button, and the arrow keys move among them.
export const title = "Earn as many points as you can";

const byId = (id) => document.getElementById(id);
const grid = byId("tiles");
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const tileAt = ({ x, y }) => grid.querySelector(`[data-x="${x}"][data-y="${y}"]`);
const placeOf = (tile) => ({ x: Number(tile.dataset.x), y: Number(tile.dataset.y) });

export function listen(decide) {
  grid.addEventListener("click", ({ target }) => {
    if (target !== grid) decide(placeOf(target));
  });
  grid.addEventListener("keydown", (event) => {
    if (!(event.key in STEPS) || event.altKey) return;
    event.preventDefault();
    const { x, y } = placeOf(event.target);
    const [right, up] = STEPS[event.key];
    tileAt({ x: x + right, y: y + up })?.focus();
  });
  // The board is one stop for the Tab key.
  grid.addEventListener("focusin", ({ target }) => {
    for (const tile of grid.children) tile.tabIndex = tile === target ? 0 : -1;
  });
}

function build([width, height]) {
  byId("board").style.setProperty("--across", width);
  byId("board").style.setProperty("--up", height);
  grid.replaceChildren();
  for (let y = height - 1; y >= 0; y--) {
    for (let x = 0; x < width; x++) Object.assign(grid.appendChild(document.createElement("button")).dataset, { x, y });
  }
}

export function draw({ decisions, revealed, over, settings: { shape, clicks, scale, decimals } }) {
  if (grid.children.length !== shape[0] * shape[1]) build(shape);
  const { format } = new Intl.NumberFormat("en", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
    signDisplay: "negative",
    useGrouping: false,
  });
  const seen = revealed ? [revealed, ...decisions] : decisions;
  const [low, high] = scale;
  for (const tile of grid.children) {
    const { x, y } = placeOf(tile);
    const scores = seen.filter((click) => click.x === x && click.y === y).map(({ score }) => score);
    const share = (scores.at(-1) - low) / (high - low);
    tile.textContent = scores.length ? format(scores.at(-1)) : "";
    tile.title = scores.map(format).join(", ");
    tile.setAttribute("aria-label", `Column ${x + 1}, row ${shape[1] - y}: ${tile.textContent || "hidden"}`);
    tile.className = scores.length ? "seen" : "";
    tile.classList.toggle("dark", share > 0.66);
    tile.style.setProperty("--share", Math.min(1, Math.max(0, share || 0)));
  }
  grid.style.setProperty("--digits", Math.max(3, ...[low, high, ...seen.map(({ score }) => score)].map((score) => format(score).length)));
  grid.classList.toggle("over", over);

  const last = decisions.at(-1);
  byId("earned").textContent = last ? format(last.score) : "–";
  byId("total").textContent = format(decisions.reduce((sum, { score }) => sum + score, 0));
  byId("clicks").textContent = clicks - decisions.length;
  if (last) tileAt(last).classList.add("last");
  const centre = { x: shape[0] >> 1, y: shape[1] >> 1 };
  if (!grid.contains(document.activeElement)) tileAt(seen.at(-1) ?? centre).focus({ preventScroll: true });
}
