// The guessing game's questions. The range that is still possible is for the player to work out.
export const title = "Find the hidden number";

const byId = (id) => document.getElementById(id);
const number = byId("number");
const WORDS = { bigger: "bigger than", equal: "equal to" };
const wording = (question, guess) => `Is it ${WORDS[question]} ${guess}?`;
let range;

// The typed number if it is whole and in range. A field of type "number" would make 125 of "12,5".
function typed() {
  const text = number.value.normalize("NFKC").trim().replace("−", "-");
  const guess = /^[-+]?\d+$/.test(text) ? Number(text) : NaN;
  return range.low <= guess && guess <= range.high ? guess : undefined;
}

function nameButtons() {
  for (const question in WORDS) byId(question).textContent = wording(question, typed() ?? "…");
}

function refuse(reason) {
  byId("refusal").textContent = reason;
  number.setAttribute("aria-invalid", Boolean(reason));
}

// Enter asks neither question, so that neither is the easier one to ask.
export function listen(decide) {
  number.addEventListener("input", () => {
    refuse("");
    nameButtons();
  });
  for (const question in WORDS) {
    byId(question).addEventListener("click", () => {
      if (typed() === undefined) refuse("Use digits only, within that range.");
      else decide({ question, guess: typed() });
      number.focus();
      number.select();
    });
  }
}

export function draw({ decisions, over, settings }) {
  range = settings;
  byId("range").textContent = `Type a whole number from ${range.low} to ${range.high}`;
  number.inputMode = range.low < 0 ? "text" : "numeric";
  const lines = decisions.map(({ question, guess, answer }) => `${wording(question, guess)} ${answer === "yes" ? "Yes" : "No"}.`);
  const last = decisions.at(-1);
  const found = last?.question === "equal" && last.answer === "yes";
  const ending = found ? `You found it: ${last.guess}.` : "This round has reached its limit of questions.";
  byId("verdict").textContent = over ? ending : lines.at(-1);
  byId("asked").replaceChildren(
    ...lines.reverse().map((textContent) => Object.assign(document.createElement("li"), { textContent })),
  );
  byId("asking").hidden = over;
  // What was typed while the answer was on its way stays.
  if (!last || typed() === last.guess) number.value = "";
  number.focus();
  nameButtons();
}
