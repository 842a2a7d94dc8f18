import { Analysis } from "./analysis.js";
import { byId, isShortcut } from "./dom.js";
import { readLink } from "./link.js";
import { setUpOpening } from "./opening.js";
import { Play } from "./play.js";
import { Reviewing } from "./reviewing.js";
import { setUpSaving } from "./saving.js";
import { LostServer, clearProblem, showProblem } from "./server.js";
import { Table, variationTags } from "./table.js";
import { gameTitle } from "./wording.js";

const setup = JSON.parse(byId("setup").textContent);
const table = new Table({ onChange: show, onPlay: (square) => move([square]) });
const play = new Play(table, setup);
const analysis = new Analysis(table, setup, move);
const reviewing = new Reviewing(table);
const modes = { play, analyse: analysis, network: analysis, review: reviewing };
const tabs = [...document.querySelectorAll("[role=tab]")];
let shownSize = 0;

function show() {
  const { game, mode } = table;
  clearProblem();
  for (const part of document.querySelectorAll("[inert]")) part.inert = false;
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", tab.dataset.mode === mode);
    tab.tabIndex = tab.dataset.mode === mode ? 0 : -1;
  }
  for (const part of document.querySelectorAll("[data-modes]")) part.hidden = !part.dataset.modes.includes(mode);
  byId("panel").setAttribute("aria-labelledby", `${mode}-tab`);
  byId("variation").hidden = !table.kept;
  byId("title").textContent = game.tags.Event || game.tags.Name ? gameTitle(game) : "";
  byId("board").classList.add("playable");
  if (game.size !== shownSize) byId("size").value = shownSize = game.size;
  table.viewer.name(game.tags.Black, game.tags.White);
  reviewing.release();
  const notice = mode === "play" && play.reseat();
  if (notice) showProblem(new Error(notice));
  modes[mode].show().catch((error) => showProblem(error, () => table.changed()));
}

// Do something that needs the server. If that is lost, it is done when the server is back.
const attempt = (action) => action().catch((error) => {
  showProblem(error, error instanceof LostServer ? () => attempt(action) : null);
});

// Moves wait their turn, so that a quick typist loses none. A pass alone comes as no moves.
let moving = Promise.resolve();

function move(moves) {
  if (!table.game) return;
  moving = moving.then(() => attempt(async () => {
    if (table.mode === "play") return play.move(moves[0]);
    if (!moves.length) return table.viewer.seek(table.ply + 1);
    const isInstead = table.mode === "review" && moves[0] === reviewing.better;
    await table.explore(moves, isInstead ? table.ply - 1 : table.ply);
    if (table.mode === "review") setMode("analyse");
  }));
}

function setMode(mode) {
  table.mode = mode;
  table.changed();
}

async function newGame() {
  const game = await table.fetch({ size: Number(byId("size").value) });
  if (table.mode === "review") table.mode = "play";
  table.begin(game, 0);
}

async function followLink() {
  const link = readLink();
  const key = { ...link.key, size: link.size ?? (link.key.transcript ? 8 : setup.size) };
  let game, kept;
  try {
    game = await table.fetch(key);
    if (link.variation !== null) {
      kept = { game, ply: link.from };
      game = await table.fetch({ ...key, transcript: link.variation, tags: variationTags(key.tags) });
    }
  } catch (error) {
    if (error instanceof LostServer || error.name === "AbortError") throw error;
    if (table.game) table.changed();
    else {
      table.white = setup.opponent;
      table.viewer.load(await table.fetch({ size: setup.size }));
    }
    throw new Error(`The link holds no game: ${error.message}`);
  }
  const usualMode = key.transcript || key.start ? "analyse" : "play";
  Object.assign(table, {
    kept,
    mode: Object.hasOwn(modes, link.mode) ? link.mode : usualMode,
    black: link.black ?? "",
    white: link.white ?? (link.black ? "" : setup.opponent),
    network: link.network ?? "",
  });
  table.viewer.load(game, link.ply);
}

let column = "";

function onKey(event) {
  if (!isShortcut(event) || !table.game) return;
  const [key, before] = [event.key.toLowerCase(), column];
  const isPlaying = table.mode === "play";
  const buttons = { u: isPlaying ? "undo" : "previous", r: isPlaying ? "redo" : "next", n: "new", o: "open", s: "save", "?": "help" };
  column = /^[a-h]$/.test(key) ? key : "";
  if (before && /^[1-8]$/.test(key)) move([before + key]);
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
    setMode(tab.dataset.mode);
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
byId("new").onclick = () => attempt(newGame);
byId("size").onchange = () => table.game.moves.length || attempt(newGame);
byId("go-on").onclick = () => attempt(() => play.goOn());
byId("to-review").onclick = () => setMode("review");
byId("back").onclick = () => table.backToGame();
byId("keep").onclick = () => table.keepVariation();
for (const name of ["open", "help"]) byId(name).onclick = () => byId(`${name}-dialog`).showModal();
for (const button of document.querySelectorAll(".close")) button.onclick = () => button.closest("dialog").close();
setUpOpening(table, setup);
setUpSaving(table);
document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => modes[table.mode] === analysis && table.changed());
addEventListener("popstate", () => attempt(followLink));
attempt(followLink);
