// Who the player is: the id in their link, the key to their game, and their answers to the opening questions.
const byId = (id) => document.getElementById(id);
const inputs = () => [...document.querySelectorAll("[data-question]")];

export function participantId({ parameters, exact, required }) {
  const spelling = (name) => (exact ? name : name.toLowerCase().replace(/[_-]/g, ""));
  const query = [...new URLSearchParams(location.search)];
  const valueOf = (wanted) => query.find(([name]) => spelling(name) === spelling(wanted))?.[1].trim();
  const id = parameters.map(valueOf).find(Boolean);
  if (required && !id) throw new Error(`This link lacks your id (${parameters[0]}). Please use the link that you were given.`);
  return id;
}

// The key is made and saved here before the game starts, so a lost answer cannot orphan a game.
export function playerKey(participant) {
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

export function drawWelcome({ opening, questions }) {
  byId("opening").textContent = opening;
  byId("questions").append(...questions.map(questionField));
}

export function answers() {
  return Object.fromEntries(inputs().map((input) => [input.dataset.question, input.value.replace(/\p{Cc}/gu, " ")]));
}

function questionField({ name, text, choices }, index) {
  const input = document.createElement(choices.length ? "select" : "input");
  input.dataset.question = name;
  if (choices.length) input.append(...["", ...choices].map((choice) => new Option(choice, choice)));
  else Object.assign(input, { maxLength: 500, autocomplete: "off", enterKeyHint: "next" });
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    (inputs()[index + 1] ?? byId("start")).focus();
  });
  const label = document.createElement("label");
  label.append(text, input);
  return label;
}
