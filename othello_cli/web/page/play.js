import { byId, element, enable } from "./dom.js";
import { keyOf, leaveLink } from "./link.js";
import { ask, setStatus, showWait } from "./server.js";

const PERSON = "You";
// An agent that moves twice running, or plays another, would be too quick to follow.
const PAUSE_MS = 700;
// So few moves are just taken back, and are not kept in the browser's history.
const UNDONE_PLIES = 4;

// The Play mode. An agent moves by itself only at the end of the game so far.
export class Play {
  #table;
  #agents;
  #stands; // who takes an agent's seat on a board that it cannot play, by preference
  #listed = 0;
  #isPaused = false;

  constructor(table, { agents, opponent, spare }) {
    [this.#table, this.#agents, this.#stands] = [table, agents, [opponent, spare]];
    const seat = (black, white) => {
      Object.assign(table, { black, white });
      this.#isPaused = false;
      table.changed();
    };
    byId("black-player").onchange = (event) => seat(event.target.value, table.white);
    byId("white-player").onchange = (event) => seat(table.black, event.target.value);
    byId("swap").onclick = () => seat(table.white, table.black);
    byId("undo").onclick = () => table.viewer.seek(this.#undoPly() ?? table.ply);
    byId("redo").onclick = () => table.viewer.seek(this.#redoPly());
    byId("pause").onclick = () => {
      this.#isPaused = true;
      table.changed();
    };
  }

  // Seat another agent for one that is not offered on this board. Returns why, if so.
  reseat() {
    const table = this.#table;
    const { size } = table.game;
    const offered = this.#agents.filter((agent) => agent.sizes.includes(size));
    if (size !== this.#listed) this.#list(offered);
    this.#listed = size;
    const isOffered = (label) => offered.some((agent) => agent.label === label);
    let notice = "";
    for (const side of ["black", "white"]) {
      if (table[side] && !isOffered(table[side])) {
        const stand = this.#stands.find(isOffered);
        notice = `${table[side]} is not offered on ${size}x${size}, so ${stand} will play ${side}.`;
        table[side] = stand;
      }
      byId(`${side}-player`).value = table[side];
    }
    return notice;
  }

  async show() {
    const table = this.#table;
    const agent = table.agentAt(table.ply);
    const isWaiting = Boolean(agent) && !table.isOver && (!table.isAtEnd || this.#isPaused);
    if (!table.isOver) table.viewer.name(table.black || PERSON, table.white || PERSON);
    enable("undo", this.#undoPly() !== undefined);
    enable("redo", !table.isAtEnd);
    byId("go-on").hidden = true;
    byId("pause").hidden = !(table.black && table.white) || table.isOver;
    byId("to-review").hidden = !table.isOver;
    if (table.isOver) return setStatus(this.#verdict());
    if (isWaiting) return showWaiting(agent);
    if (!agent) return setStatus(table.game.legal[table.ply][0] === "pass" ? "You must pass." : "Your move.");
    const { signal } = table;
    showWait(`${agent} is thinking…`);
    if (table.ply && (table.agentAt(table.ply - 1) || table.game.moves.at(-1) === "pass")) {
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
    await this.#extend("reply", { agent }, signal, `${agent} is thinking…`).catch((error) => {
      if (!signal.aborted) showWaiting(agent);
      throw error;
    });
  }

  async move(square) {
    const table = this.#table;
    const agent = table.agentAt(table.ply);
    if (table.game.moves[table.ply] === "pass") return table.viewer.seek(table.ply + 1);
    if (agent && !table.isOver) throw new Error(`It is the turn of ${agent}.`);
    await this.#extend("show", { move: square }, table.signal, "Waiting for the server…");
  }

  // Have the agent move in the position on the board.
  async goOn() {
    this.#isPaused = false;
    if (this.#table.isAtEnd) this.#table.changed();
    else await this.#extend("show", {}, this.#table.signal, "Waiting for the server…");
  }

  async #extend(question, more, signal, doing) {
    const table = this.#table;
    const names = { Black: table.black || PERSON, White: table.white || PERSON };
    const key = { ...keyOf(table.game, table.ply), tags: { ...names, Date: today() } };
    const next = await ask(question, { game: key, ...more }, { signal, doing, onWait: showWait });
    // Back must find a game that is about to lose its players or its end, with no agent to move in it.
    const { tags, moves } = table.game;
    const isRenamed = Object.keys(names).some((side) => tags[side] && tags[side] !== names[side]);
    if (isRenamed || tags.Result || moves.length - table.ply > UNDONE_PLIES) leaveLink(table, "analyse");
    this.#isPaused = false;
    table.viewer.load(next, Infinity);
  }

  // Where the person had a choice. Between two agents, every move counts.
  #choices() {
    const { game, black, white } = this.#table;
    const isChoice = (ply) => game.moves[ply] !== "pass" && (!this.#table.agentAt(ply) || (black && white));
    return [...game.moves.keys()].filter(isChoice);
  }

  #undoPly() {
    return this.#choices().findLast((ply) => ply < this.#table.ply);
  }

  #redoPly() {
    return this.#choices().find((ply) => ply > this.#table.ply) ?? Infinity;
  }

  #verdict() {
    const { tags } = this.#table.game;
    const margin = byId("black-count").textContent - byId("white-count").textContent;
    if (!margin) return "A draw.";
    const side = margin > 0 ? "Black" : "White";
    const winner = (tags.Black !== tags.White && tags[side]) || side;
    return winner === PERSON ? "You win." : `${winner} wins.`;
  }

  #list(offered) {
    const group = (label, named) => {
      const options = offered.filter((agent) => agent.named === named)
        .map((agent) => element("option", { value: agent.label, title: agent.summary }, agent.label));
      return options.length ? [element("optgroup", { label }, ...options)] : [];
    };
    for (const id of ["black-player", "white-player"]) {
      byId(id).replaceChildren(new Option(PERSON, ""), ...group("Named at the start", true), ...group("Built in", false));
    }
  }
}

function showWaiting(agent) {
  byId("go-on").hidden = false;
  byId("pause").hidden = true;
  setStatus(`${agent} waits.`);
}

function today() {
  const now = new Date();
  return [now.getFullYear(), now.getMonth() + 1, now.getDate()].map((part) => String(part).padStart(2, "0")).join(".");
}
