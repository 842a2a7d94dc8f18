import { keyOf, leaveLink, writeLink } from "./link.js";
import { ask, latestOnly, showWait } from "./server.js";
import { Viewer } from "./viewer.js";

// The page's state: the game on the board, who plays it, and the mode. Each change of it aborts
// `signal`, and so whatever the server was doing for the state before.
export class Table {
  mode = "play";
  black = ""; // an agent's label, or nothing for the person
  white = "";
  network = "";
  kept = null; // while a variation is on the board, the game and the ply at which it was left
  signal;
  #renew = latestOnly();
  #renewFetch = latestOnly();
  #onChange;
  #linked = null;

  constructor({ onChange, onPlay }) {
    this.#onChange = onChange;
    this.signal = this.#renew();
    this.viewer = new Viewer({ onChange: () => this.changed(), onPlay });
  }

  get game() { return this.viewer.game; }
  get ply() { return this.viewer.ply; }
  get position() { return this.game.boards[this.ply]; }
  get isAtEnd() { return this.ply === this.game.moves.length; }
  get isOver() { return !this.game.legal[this.ply].length; }

  agentAt(ply) {
    return this.game.boards[ply].at(-1) === "X" ? this.black : this.white;
  }

  changed() {
    this.signal = this.#renew();
    const isReplyDue = this.mode === "play" && !this.isOver && this.agentAt(this.ply);
    writeLink(this, { isStep: this.game === this.#linked, isReplyDue });
    this.#linked = this.game;
    this.viewer.board.mark({});
    this.#onChange();
  }

  // Have the server check a game, and work out its positions. A move made meanwhile does not stop it.
  fetch(key, options = {}) {
    return ask("show", { game: key }, { signal: this.#renewFetch(), doing: "Waiting for the server…", onWait: showWait, ...options });
  }

  // Put another game on the board.
  begin(game, ply) {
    if (this.game?.moves.length || this.game?.start) leaveLink(this);
    this.kept = null;
    this.viewer.load(game, ply);
  }

  // Make moves, by either side, from the position at the ply `from`.
  async explore(moves, from) {
    const { game, ply } = this;
    const key = { ...keyOf(game, from), tags: variationTags(game.tags) };
    key.transcript += moves.slice(0, -1).join("");
    const next = await ask("show", { game: key, move: moves.at(-1) }, { signal: this.signal, onWait: showWait });
    const main = this.kept?.game ?? game;
    const known = [main, game].find((line) => line.transcript.startsWith(next.transcript));
    if (known === main) this.kept = null;
    else if (!known && (from < game.moves.length || game.tags.Result)) this.kept ??= { game, ply };
    this.viewer.load(known ?? next, next.moves.length);
  }

  backToGame() {
    const { game, ply } = this.kept;
    this.kept = null;
    this.viewer.load(game, ply);
  }

  keepVariation() {
    leaveLink(this);
    this.kept = null;
    this.changed();
  }
}

// A result or an event would be untrue of other moves.
export const variationTags = ({ Black, White }) => ({ ...(Black && { Black }), ...(White && { White }) });
