import { Analysis } from "./analysis.js";
import { whenChosen } from "./choosing.js";
import { byId, isShortcut } from "./dom.js";
import { Explorer } from "./explorer.js";
import { readLink, setOwnsEntry } from "./link.js";
import { setUpOpening } from "./opening.js";
import { Play } from "./play.js";
import { Reviewing } from "./reviewing.js";
import { setUpSaving } from "./saving.js";
import { LostServer, clearProblem, connect, setup, showProblem, showWait } from "./server.js";
import { Table } from "./table.js";
import { gameTitle } from "./wording.js";

const table = new Table({ onChange: show, onPlay: (square) => move([square]) });
const play = new Play(table);
const analysis = new Analysis(table, move);
const reviewing = new Reviewing(table);
const explorer = new Explorer(table, move);
const modes = { play, analyse: analysis, book: explorer, network: analysis, review: reviewing };
const tabs = [...document.querySelectorAll("[role=tab]")];
let shownSize = 0;

function show() {
  const { game, line, mode, isSuspended, shared } = table;
  for (const part of document.querySelectorAll(".bar, main")) part.inert = isSuspended;
  reviewing.release();
  if (isSuspended) return;
  clearProblem();
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", tab.dataset.mode === mode);
    tab.tabIndex = tab.dataset.mode === mode ? 0 : -1;
  }
  for (const part of document.querySelectorAll("[data-modes]")) part.hidden = !part.dataset.modes.includes(mode);
  byId("panel").setAttribute("aria-labelledby", `${mode}-tab`);
  byId("variation").hidden = !table.variation;
  [...byId("moves").children].forEach((button, ply) => button.classList.toggle("tried", ply >= shared));
  byId("title").textContent = game.tags.Event || game.tags.Name ? gameTitle(game) : "";
  byId("notice").textContent = "";
  byId("reload").hidden = !setup.agents.some((agent) => agent.named);
  byId("board").classList.add("playable");
  if (game.size !== shownSize) byId("size").value = shownSize = game.size;
  table.viewer.name(line.tags.Black, line.tags.White);
  modes[mode].show().catch((error) => showProblem(error, () => table.redraw()));
}

// Do something that needs the server. If that is lost, it is done when the server is back.
const attempt = (action) => action().catch((error) => {
  showProblem(error, error instanceof LostServer ? () => attempt(action) : null);
});

// Moves wait their turn, so that a quick typist loses none.
let moving = Promise.resolve();

// Make moves on the board: in Play as the game's, and elsewhere as a variation. A pass alone comes
// as no moves. Moves that were listed for a `position` are dropped if the board has moved on.
function move(moves, position = null) {
  moving = moving.then(() => attempt(async () => {
    if (table.isSuspended || (position && position !== table.position)) return;
    if (table.mode === "play") return play.move(moves[0]);
    if (!moves.length) return table.viewer.seek(table.ply + 1);
    const isInstead = table.mode === "review" && moves[0] === reviewing.better;
    await table.explore(moves, isInstead ? table.ply - 1 : table.ply);
    if (table.mode === "review") table.set({ mode: "analyse" });
  }));
}

async function newGame() {
  const game = await table.fetch({ size: Number(byId("size").value) });
  table.begin({ game, mode: table.mode === "review" ? "play" : table.mode, isPaused: false });
}

// Put the address's game on the board. Until it is there, the page takes no input.
async function followLink() {
  setOwnsEntry(false);
  table.isSuspended = true;
  table.redraw();
  const fetchGame = (key) => table.fetch(key);
  if (!setup.agents) await connect();
  try {
    const state = await readLink(location.hash, setup, fetchGame);
    setOwnsEntry(true);
    table.isSuspended = false;
    table.restore(state);
  } catch (error) {
    if (error instanceof LostServer || error.name === "AbortError") throw error;
    if (!table.game) table.restore(await readLink("", setup, fetchGame));
    Object.assign(table, { isSuspended: false, isPaused: true });
    table.redraw();
    throw new Error(`The link cannot be opened: ${error.message}. You can correct it in the address bar.`);
  }
}

async function reloadAgents() {
  const doing = "Loading your agents' files again…";
  showWait(doing);
  await connect({ reload: true }, { doing, onWait: showWait });
  table.redraw();
  byId("reloaded").textContent = `Loaded at ${new Date().toLocaleTimeString()}.`;
}

let column = "";

function onKey(event) {
  // Some keyboards need Shift for a digit, and it must not come between a square's two keys.
  if (!isShortcut(event) || table.isSuspended || ["Shift", "CapsLock"].includes(event.key)) return;
  const key = event.key.toLowerCase();
  const row = /^[1-8]$/.test(key) ? key : event.code.match(/^Digit([1-8])$/)?.[1];
  const square = column && row ? column + row : null;
  const isPlaying = table.mode === "play" && !table.variation;
  const buttons = { u: isPlaying ? "undo" : "previous", r: isPlaying ? "redo" : "next", n: "new", o: "open", s: "save", "?": "help" };
  column = /^[a-h]$/.test(key) ? key : "";
  if (square) move([square]);
  else if (key === "m") nextTab(1).click();
  else if (Object.hasOwn(buttons, key)) byId(buttons[key]).click();
  else return;
  event.preventDefault();
}

const nextTab = (step) => tabs.at((tabs.findIndex((tab) => tab.dataset.mode === table.mode) + step) % tabs.length);

for (const tab of tabs) {
  tab.onclick = (event) => {
    // After a click of the mouse, the arrows should still step through the game.
    if (event.detail) tab.blur();
    table.set({ mode: tab.dataset.mode });
  };
  tab.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    const next = nextTab(step);
    next.focus();
    next.click();
  };
}
whenChosen(byId("size"), () => table.isBlank && attempt(newGame));
byId("new").onclick = () => attempt(newGame);
byId("go-on").onclick = () => attempt(() => play.goOn());
byId("to-review").onclick = () => table.set({ mode: "review" });
byId("back").onclick = () => table.backToGame();
byId("keep").onclick = () => play.keepVariation();
byId("reload-agents").onclick = () => attempt(reloadAgents);
byId("help").onclick = () => byId("help-dialog").showModal();
for (const button of document.querySelectorAll(".close")) button.onclick = () => button.closest("dialog").close();
setUpOpening(table, explorer);
setUpSaving(table, reviewing);
document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => modes[table.mode] === analysis && table.redraw());
addEventListener("popstate", () => attempt(followLink));
attempt(followLink);
