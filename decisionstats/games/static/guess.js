// The guessing game's questions. The range that is still possible is for the player to work out.
export const title = "Find the hidden number";

const byId = (id) => document.getElementById(id);
const number = byId("number");
const WORDS = { bigger: "bigger than", equal: "equal to" };
const wording = (question, guess) => `Is it ${WORDS[question]} ${guess}?`;

function nameButtons() {
  for (const question in WORDS) byId(question).textContent = wording(question, number.value || "…");
}

// Enter asks neither question, so that neither is the easier one to ask.
export function listen(decide, { low, high }) {
  byId("range").textContent = `Type a whole number from ${low} to ${high}`;
  Object.assign(number, { min: low, max: high, inputMode: low < 0 ? "text" : "numeric" });
  number.addEventListener("input", nameButtons);
  for (const question in WORDS) {
    byId(question).addEventListener("click", () => {
      if (number.reportValidity()) decide({ question, guess: number.valueAsNumber });
    });
  }
}

export function draw({ decisions, over }) {
  const lines = decisions.map(({ question, guess, answer }) => `${wording(question, guess)} ${answer === "yes" ? "Yes" : "No"}.`);
  const last = decisions.at(-1);
  const found = last?.question === "equal" && last.answer === "yes";
  const ending = found ? `You found it: ${last.guess}.` : "This round has reached its limit of questions.";
  byId("verdict").textContent = over ? ending : lines.at(-1);
  byId("asked").replaceChildren(
    ...lines.reverse().map((textContent) => Object.assign(document.createElement("li"), { textContent })),
  );
  byId("asking").hidden = over;
  number.value = "";
  number.focus();
  nameButtons();
}
