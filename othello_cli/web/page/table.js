import { keyOf, leaveLink, writeLink } from "./link.js";
import { ask, latestOnly, showWait } from "./server.js";
import { Viewer } from "./viewer.js";

// The page's state. The game is one thing and a variation another: `begin` and `advance`
// change `game`, and all that is tried on the board goes to `variation`. Both are timelines from
// the same start, and the board shows `line`.
//
// Each change of state aborts `signal`, and so whatever the server was doing for the state before.
export class Table {
  #game = null;
  #variation = null;
  #leftAt = 0; // the ply of the game at which the variation began
  mode = "play";
  black = ""; // an agent's label, or "" for the person
  white = "";
  network = "";
  isPaused = false; // no agent moves until the user asks
  isSuspended = true; // the address holds a game that has not been put on the board
  signal;
  #renew = latestOnly();
  #renewFetch = latestOnly();
  #onChange;

  constructor({ onChange, onPlay }) {
    this.#onChange = onChange;
    this.signal = this.#renew();
    this.viewer = new Viewer({ onChange: (isStep) => this.#changed(isStep), onPlay });
  }

  get game() { return this.#game; }
  get variation() { return this.#variation; }
  get leftAt() { return this.#leftAt; }
  get line() { return this.#variation ?? this.#game; }
  get ply() { return this.viewer.ply; }
  get position() { return this.line.boards[this.ply]; }
  get isAtEnd() { return this.ply === this.line.moves.length; }
  get isOver() { return !this.line.legal[this.ply].length; }
  get isBlank() { return !this.#variation && !this.#game?.moves.length && !this.#game?.start; }

  // How many plies the line on the board shares with the game.
  get shared() {
    const differing = this.line.moves.findIndex((move, ply) => move !== this.#game.moves[ply]);
    return differing < 0 ? this.line.moves.length : differing;
  }

  agentAt(ply) {
    return this.line.boards[ply].at(-1) === "X" ? this.black : this.white;
  }

  // Change the mode, the players, the network or the pause.
  set(settings) {
    Object.assign(this, settings);
    this.#changed();
  }

  // Note the network that the page picked for want of a choice, so that a reload shows the same.
  chooseNetwork(label) {
    this.network = label;
    if (label) writeLink(this, {});
  }

  // Show the state again, and ask anew what it needs of the server. The address is left alone.
  redraw() {
    this.signal = this.#renew();
    this.viewer.board.mark({});
    if (this.#game) this.#onChange();
  }

  // Have the server check a game and work out its positions. A move made meanwhile does not stop it.
  fetch(key, options = {}) {
    return ask("show", { game: key }, { signal: this.#renewFetch(), onWait: showWait, ...options });
  }

  // Put another game on the board. The browser's Back returns to this one.
  begin(state) {
    if (!this.isBlank) leaveLink(this);
    this.isSuspended = false;
    this.restore(state);
  }

  // Take the state that a link holds.
  restore({ game, variation = null, leftAt = 0, ply = Infinity, ...settings }) {
    [this.#game, this.#variation, this.#leftAt] = [game, variation, leftAt];
    Object.assign(this, settings);
    this.viewer.load(this.line, ply);
  }

  // Take the game after a move in Play.
  advance(game) {
    this.restore({ game, isPaused: false });
  }

  // Try moves, by either side, from the position at the ply `from`. The game stays as it is.
  async explore(moves, from) {
    const key = { ...keyOf(this.line, from), tags: {} };
    key.transcript += moves.join("");
    const tried = await ask("show", { game: key }, { signal: this.signal, onWait: showWait });
    const contains = (line) => line?.transcript.startsWith(tried.transcript);
    if (!this.#variation) this.#leftAt = this.ply;
    if (contains(this.#game)) this.#variation = null;
    else if (!contains(this.#variation)) this.#variation = tried;
    this.viewer.load(this.line, tried.moves.length);
  }

  backToGame() {
    this.restore({ game: this.#game, ply: this.#leftAt });
  }

  #changed(isStep = false) {
    const isReplyDue = this.mode === "play" && !this.isPaused && !this.isOver && this.agentAt(this.ply);
    if (!this.isSuspended) writeLink(this, { isStep, isReplyDue });
    this.redraw();
  }
}
