// Lists whose choice starts something, such as an agent's move.

import { element } from "./dom.js";
import { setup } from "./server.js";

const OPENING_KEYS = [" ", "Enter", "F4"];

// Call `onChosen` with the value that the user settles on. On a closed list each arrow or letter
// changes the value, so a choice made by keys counts only at Enter, or when the list is left.
export function whenChosen(select, onChosen) {
  let isBrowsing = false;
  let before = "";
  const settle = () => {
    const isPending = "pending" in select.dataset;
    isBrowsing = false;
    delete select.dataset.pending;
    if (isPending && select.value !== before) onChosen(select.value);
  };
  select.onkeydown = (event) => {
    if (!("pending" in select.dataset)) before = select.value;
    else if (event.key === "Enter") event.preventDefault();
    if (event.key === "Escape") select.value = before;
    isBrowsing = !event.altKey && !OPENING_KEYS.includes(event.key);
  };
  select.onkeyup = (event) => ["Enter", "Escape"].includes(event.key) && settle();
  select.onblur = settle;
  select.onpointerdown = () => (isBrowsing = false);
  select.onchange = () => {
    if (isBrowsing) select.dataset.pending = "";
    else {
      delete select.dataset.pending;
      onChosen(select.value);
    }
  };
}

export const agentsFor = (size) => setup.agents.filter((agent) => agent.sizes.includes(size));

// Why an agent cannot be used on a board, or "" if it can.
export function whyNotOffered(label, size) {
  const agent = setup.agents.find((each) => each.label === label);
  if (!agent) return `This server has no agent named ${label}.`;
  return agent.sizes.includes(size) ? "" : `${label} does not play on ${size}x${size}.`;
}

// List `agents` after any `first` options, and show `chosen`, even if it is not among them.
export function listAgents(select, agents, chosen, first = []) {
  if ("pending" in select.dataset) return;
  const group = (label, named) => {
    const options = agents.filter((agent) => agent.named === named)
      .map((agent) => element("option", { value: agent.label, title: agent.summary }, agent.label));
    return options.length ? [element("optgroup", { label }, ...options)] : [];
  };
  const isMissing = chosen && !agents.some((agent) => agent.label === chosen);
  // Replacing the options would close the list under the user's hand.
  const contents = JSON.stringify([isMissing && chosen, agents.map((agent) => agent.label)]);
  if (select.dataset.contents !== contents) {
    const missing = isMissing ? [element("option", { value: chosen, disabled: "" }, `${chosen} (not offered)`)] : [];
    select.replaceChildren(...missing, ...first, ...group("Named at the start", true), ...group("Built in", false));
    select.dataset.contents = contents;
  }
  if (select.value !== chosen) select.value = chosen;
}
