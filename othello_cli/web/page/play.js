import { agentsFor, listAgents, whenChosen, whyNotOffered } from "./choosing.js";
import { byId, enable } from "./dom.js";
import { keyOf, leaveLink } from "./link.js";
import { ask, setStatus, showWait } from "./server.js";
import { moverAt, numberAt } from "./viewer.js";
import { today } from "./wording.js";

const PERSON = "You";
const SIDES = { Black: "black", White: "white" };
const IN_VARIATION = "Keep the variation to play on from it, or go back to the game.";
// An agent that moves twice running, or plays another, would be too quick to follow.
const DELAY_MS = 700;
// So few moves are just taken back, and are not kept in the browser's history.
const UNDONE_PLIES = 4;
// A side that changed hands is named as "Ann; greedy from move 31".
const TAKEOVER = / from move (\d+)$/;

// The Play mode. An agent moves by itself only at the end of a game that is not paused.
export class Play {
  #table;

  constructor(table) {
    this.#table = table;
    for (const side of Object.values(SIDES)) whenChosen(byId(`${side}-player`), (label) => table.set({ [side]: label }));
    byId("swap").onclick = () => table.set({ black: table.white, white: table.black });
    byId("undo").onclick = () => table.viewer.seek(this.#undoPly() ?? table.ply);
    byId("redo").onclick = () => table.viewer.seek(this.#redoPly());
    byId("pause").onclick = () => table.set({ isPaused: true });
  }

  async show() {
    const table = this.#table;
    const { game, variation, ply, isOver } = table;
    const agent = table.agentAt(ply);
    this.#showPlayers();
    enable("undo", this.#undoPly() !== undefined);
    enable("redo", !table.isAtEnd);
    byId("play-actions").hidden = Boolean(variation);
    byId("go-on").hidden = byId("pause").hidden = true;
    byId("to-review").hidden = !isOver;
    if (variation) return setStatus(IN_VARIATION);
    if (isOver) return setStatus(this.#verdict());
    if (!agent) return setStatus(game.legal[ply][0] === "pass" ? "You must pass." : "Your move.");
    if (whyNotOffered(agent, game.size)) return setStatus(`${moverAt(game, ply)} needs a player.`);
    if (table.isPaused || !table.isAtEnd) return showWaiting(agent);
    const isHardToFollow = ply && (table.agentAt(ply - 1) || game.moves.at(-1) === "pass");
    await this.#askAgent(isHardToFollow ? DELAY_MS : 0);
  }

  async move(square) {
    const table = this.#table;
    const agent = table.agentAt(table.ply);
    if (table.variation) throw new Error(IN_VARIATION);
    if (table.game.moves[table.ply] === "pass") return table.viewer.seek(table.ply + 1);
    if (agent && !table.isOver) throw new Error(whyNotOffered(agent, table.game.size) || `It is the turn of ${agent}.`);
    const game = this.#keyBeforeMove();
    game.transcript += square;
    this.#advance(await ask("show", { game }, { signal: table.signal, onWait: showWait }));
  }

  // Have the agent move in the position on the board.
  async goOn() {
    const table = this.#table;
    if (table.isAtEnd) table.set({ isPaused: false });
    else if (table.game.moves[table.ply] === "pass") table.viewer.seek(table.ply + 1);
    else await this.#askAgent(0);
  }

  // Make the variation the game. Its moves are the person's, whoever played up to there.
  keepVariation() {
    const { game, variation, shared, ply } = this.#table;
    const tags = withoutResult(game.tags);
    for (let at = shared; at < variation.moves.length; at++) {
      const side = moverAt(variation, at);
      if (tags[side] && variation.moves[at] !== "pass") tags[side] = nameAfterMove(tags[side], PERSON, variation, at);
    }
    this.#table.begin({ game: { ...variation, tags }, ply, isPaused: true });
  }

  async #askAgent(delay) {
    const { signal, black, white, ply } = this.#table;
    const [agent, game] = [this.#table.agentAt(ply), this.#keyBeforeMove()];
    const doing = `${agent} is thinking…`;
    byId("go-on").hidden = true;
    byId("pause").hidden = !(black && white);
    showWait(doing);
    if (delay) await new Promise((resolve) => setTimeout(resolve, delay));
    try {
      this.#advance(await ask("reply", { game, agent }, { signal, doing, onWait: showWait }));
    } catch (error) {
      if (!signal.aborted) showWaiting(agent);
      throw error;
    }
  }

  // Take the game after a move in the position on the board. Any later moves are dropped.
  #advance(next) {
    const table = this.#table;
    const { game, ply } = table;
    // Back must find a game that is about to lose its players or its end, with no agent moving in it.
    const isRenamed = Object.keys(SIDES).some((side) => game.tags[side] && game.tags[side] !== next.tags[side]);
    if (isRenamed || game.tags.Result || game.moves.length - ply > UNDONE_PLIES) leaveLink(table, true);
    table.advance(next);
  }

  // The game so far, with the tags that suit the next move: nobody is named for another's moves.
  #keyBeforeMove() {
    const table = this.#table;
    const { game, ply } = table;
    const tags = { ...(table.isBlank && { Date: today() }), ...withoutResult(game.tags) };
    for (const [side, seat] of Object.entries(SIDES)) {
      const player = table[seat] || PERSON;
      if (side === moverAt(game, ply)) tags[side] = nameAfterMove(tags[side] ?? "", player, game, ply);
      else if (!hasMoved(side, game, ply)) tags[side] ??= player;
    }
    return { ...keyOf(game, ply), tags };
  }

  #showPlayers() {
    const table = this.#table;
    const { size, tags } = table.game;
    const notices = [];
    for (const [side, seat] of Object.entries(SIDES)) {
      listAgents(byId(`${seat}-player`), agentsFor(size), table[seat], [new Option(PERSON, "")]);
      const cause = table[seat] && whyNotOffered(table[seat], size);
      if (cause) notices.push(`${cause} Choose who plays ${side}.`);
    }
    byId("notice").textContent = notices.join(" ");
    if (table.variation || table.isOver) return;
    const name = (side) => (table.isPaused && tags[side]) || table[SIDES[side]] || PERSON;
    table.viewer.name(name("Black"), name("White"));
  }

  // Where the person had a choice. Between two agents, every move counts.
  #choices() {
    const { line, black, white } = this.#table;
    const isChoice = (ply) => line.moves[ply] !== "pass" && (!this.#table.agentAt(ply) || (black && white));
    return [...line.moves.keys()].filter(isChoice);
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
    const [side, other] = margin > 0 ? ["Black", "White"] : ["White", "Black"];
    const name = lastPlayer(tags[side]);
    const winner = name && name !== lastPlayer(tags[other]) ? name : side;
    return winner === PERSON ? "You win." : `${winner} wins.`;
  }
}

// The tags for other moves than those that the result belongs to.
const withoutResult = ({ Result, Termination, ...others }) => others;
const hasMoved = (side, line, ply) => line.moves.slice(0, ply).some((move, at) => move !== "pass" && moverAt(line, at) === side);
const lastPlayer = (name = "") => name.split("; ").at(-1).replace(TAKEOVER, "");

// A side's name once `player` makes the move at `ply`. Takeovers that were undone are dropped.
function nameAfterMove(name, player, line, ply) {
  if (!hasMoved(moverAt(line, ply), line, ply)) return player;
  const number = numberAt(line, ply);
  const earlier = name.split("; ").filter((part) => part && Number(part.match(TAKEOVER)?.[1] ?? 0) < number);
  if (lastPlayer(earlier.at(-1)) !== player) earlier.push(`${player} from move ${number}`);
  return earlier.join("; ");
}

function showWaiting(agent) {
  byId("go-on").hidden = false;
  byId("pause").hidden = true;
  setStatus(`${agent} waits.`);
}
