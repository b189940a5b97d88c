// What both games share: the player's key, talking to the server, the opening page and the rounds.
// URLs are relative, so the page works under any path. Text enters the page by textContent only.
import * as guess from "./guess.js";
import * as search from "./search.js";

const byId = (id) => document.getElementById(id);
const query = new URLSearchParams(location.search);
const participant = ["participant", "PROLIFIC_PID", "workerId"].map((name) => query.get(name)?.trim()).find(Boolean);

let key, settings, game, view, shownAt;
let busy = false;

// The key is made and saved here before the first request, so a lost answer cannot orphan a game.
function playerKey() {
  const slot = JSON.stringify(["decisionstats", location.pathname, participant]);
  try {
    if (!localStorage.getItem(slot)) {
      const bytes = crypto.getRandomValues(new Uint8Array(16));
      localStorage.setItem(slot, Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(""));
    }
    return localStorage.getItem(slot);
  } catch {
    throw new Error("Please allow this site to store data in your browser, then reload the page.");
  }
}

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
        byId("notice").textContent = "";
        return { status: response.status, content };
      }
    } catch {
      // The connection failed: try again below.
    }
    byId("notice").textContent = "Waiting for the server. Please keep this page open.";
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

function accepted({ status, content }) {
  if (status !== 200) throw new Error(content);
  return content;
}

// One exchange at a time: input that arrives during it is dropped.
async function exchange(work) {
  if (busy) return;
  busy = true;
  try {
    await work();
  } catch (error) {
    byId("notice").textContent = error.message;
  } finally {
    busy = false;
  }
}

function show(next) {
  view = next;
  byId("welcome").hidden = true;
  byId("play").hidden = false;
  byId("round").textContent = view.rounds > 1 ? `Round ${view.round} of ${view.rounds}` : game.title;
  byId("next").hidden = !view.over || view.round === view.rounds;
  byId("done").hidden = !view.completion_code;
  byId("code").textContent = view.completion_code;
  game.draw(view, settings);
  if (view.over) byId(view.completion_code ? "done" : "next").scrollIntoView({ block: "nearest" });
  shownAt = performance.now();
}

async function resume() {
  const reply = await call("view");
  if (reply.status !== 404) return show(accepted(reply));
  byId("play").hidden = true;
  byId("welcome").hidden = false;
}

function decide(choice) {
  if (view.over) return;
  const response_time = Math.round(performance.now() - shownAt) / 1000;
  const move = { round: view.round, iteration: view.decisions.length + 1, response_time, ...choice };
  exchange(async () => {
    const reply = await call("decide", move);
    // 409: another tab has played on, so this one catches up.
    if (reply.status === 409) await resume();
    else show(accepted(reply));
  });
}

function questionField({ name, text, choices }) {
  const input = document.createElement(choices.length ? "select" : "input");
  input.dataset.question = name;
  if (choices.length) input.append(...["", ...choices].map((choice) => new Option(choice, choice)));
  else input.maxLength = 500;
  const label = document.createElement("label");
  label.append(text, input);
  return label;
}

byId("welcome").addEventListener("submit", (event) => {
  event.preventDefault();
  const inputs = [...document.querySelectorAll("[data-question]")];
  const answers = Object.fromEntries(inputs.map((input) => [input.dataset.question, input.value.replace(/\p{Cc}/gu, " ")]));
  exchange(async () => show(accepted(await call("start", { participant, answers }))));
});

byId("next").addEventListener("click", () => show({ ...view, round: view.round + 1, decisions: [], over: false }));

exchange(async () => {
  key = playerKey();
  settings = accepted(await call("settings"));
  game = { guess, search }[settings.game];
  document.title = game.title;
  byId("opening").textContent = settings.opening;
  byId("questions").append(...settings.questions.map(questionField));
  byId(settings.game).hidden = false;
  game.listen(decide, settings);
  await resume();
});
