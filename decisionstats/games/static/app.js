// What the games share: talking to the server, the pages in their order, and the rounds.
// URLs are relative, so the page works under any path. Text enters the page by textContent only.
import * as board from "./board.js";
import * as guess from "./guess.js";
import { screenChanged } from "./presses.js";
import * as search from "./search.js";
import { answers, drawWelcome, participantId, playerKey } from "./welcome.js";

const byId = (id) => document.getElementById(id);
const notify = (text) => (byId("notice").textContent = text);
const NO_ANSWER = "Waiting for the server. Please keep this page open.";

let participant, game, view, shownAt;
let key = "";
let busy = false;

// Repeats a request until the server answers it. Every call is safe to repeat.
async function call(name, body) {
  for (let pause = 250; ; pause = Math.min(2 * pause, 4000)) {
    try {
      const response = await fetch(`api/${name}`, {
        method: body ? "POST" : "GET",
        headers: { "Content-Type": "application/json", "X-Player-Key": key },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(15000),
      });
      if (response.status < 500 && ![408, 429].includes(response.status)) {
        const content = await (response.ok ? response.json() : response.text());
        if (byId("notice").textContent === NO_ANSWER) notify("");
        return { status: response.status, content };
      }
    } catch {
      // The connection failed: try again below.
    }
    notify(NO_ANSWER);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

function accepted({ status, content }) {
  if (status !== 200) throw new Error(content);
  return content;
}

// One exchange at a time. A move made during it is not queued: its player had not seen the last score.
async function exchange(work) {
  if (busy) return;
  busy = true;
  notify("");
  byId("waiting").hidden = false;
  try {
    await work();
  } catch (error) {
    notify(error.message);
  } finally {
    busy = false;
    byId("waiting").hidden = true;
  }
}

function turnTo(page) {
  if (!byId(page).hidden) return;
  for (const id of ["welcome", "briefing", "play"]) byId(id).hidden = id !== page;
  scrollTo(0, 0);
  screenChanged();
}

function show(next) {
  if (next.round !== view?.round || next.over) screenChanged();
  view = next;
  turnTo("play");
  byId("round").textContent = view.rounds > 1 ? `Round ${view.round} of ${view.rounds}` : game.title;
  byId("next").hidden = !view.over || view.round === view.rounds;
  showEnding(view);
  game.draw(view);
  if (view.over) {
    const onward = byId(view.completion_code ? "done" : "next");
    onward.focus({ preventScroll: true });
    onward.scrollIntoView({ block: "nearest" });
  }
  shownAt = performance.now();
}

function showEnding({ completion_code, return_url }) {
  byId("done").hidden = !completion_code;
  byId("code").textContent = completion_code;
  // A link that carries another code is the one that counts, and two codes would be mixed up.
  byId("own-code").hidden = Boolean(return_url) && !return_url.includes(encodeURIComponent(completion_code));
  byId("return").hidden = !return_url;
  if (return_url) byId("return").href = return_url;
}

// Instructions come after the start, since only then has the player a condition.
function enter(next) {
  if (!next.settings.instructions || next.decisions.length) return show(next);
  view = next;
  byId("instructions").textContent = next.settings.instructions;
  turnTo("briefing");
  byId("briefing").focus({ preventScroll: true });
}

async function resume() {
  const reply = await call("view");
  if (reply.status === 404) turnTo("welcome");
  else enter(accepted(reply));
}

function decide(choice) {
  if (view.over) return;
  if (busy) return notify("That did not count: the page was waiting for the server.");
  const response_time = Math.round(performance.now() - shownAt) / 1000;
  const move = { round: view.round, iteration: view.decisions.length + 1, response_time, ...choice };
  exchange(async () => {
    const reply = await call("decide", move);
    if (reply.status !== 409) return show(accepted(reply));
    await resume();
    notify("That did not count: the game had moved on in another tab.");
  });
}

byId("start").addEventListener("click", () => {
  exchange(async () => enter(accepted(await call("start", { participant, answers: answers() }))));
});
byId("begin").addEventListener("click", () => show(view));
byId("next").addEventListener("click", () => {
  notify("");
  show({ ...view, round: view.round + 1, revealed: view.next_revealed, decisions: [], over: false });
});

exchange(async () => {
  const study = accepted(await call("settings"));
  participant = participantId(study.link);
  key = playerKey(participant);
  game = { board, guess, search }[study.game];
  document.title = game.title;
  drawWelcome(study);
  byId(study.game).hidden = false;
  game.listen(decide);
  await resume();
});
