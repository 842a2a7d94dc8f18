import { byId } from "./dom.js";
import { keyOf } from "./link.js";
import { ReviewPanel } from "./review.js";
import { ask, latestOnly, setStatus, showWait } from "./server.js";

const DOING = "Reviewing the game…";

// Ask for a review, telling `onWait` how far it has come.
export function review(question, signal, onWait) {
  let doing = DOING;
  const onResult = (done) => {
    // In tens, since a screen reader reads out each change.
    if (typeof done === "number" && done >= 10) onWait((doing = `${DOING} ${done - (done % 10)} moves done.`));
  };
  onWait(doing);
  return ask("review", question, { signal, onResult, onWait: (text) => onWait(text || doing) });
}

// The Review mode. Stepping through the game does not stop its review; another game does.
export class Reviewing {
  #table;
  #panel;
  #renew = latestOnly();
  #current = null; // {name, pending, rows}
  #finished = new Map();

  constructor(table) {
    [this.#table, this.#panel] = [table, new ReviewPanel(table.viewer)];
    byId("deep").onchange = () => table.changed();
  }

  get better() { return this.#panel.better; }

  // Stop work on a game that has left the board, or for a mode that was left.
  release() {
    if (this.#table.mode !== "review" || this.#current?.name !== this.#name()) {
      this.#renew();
      this.#current = null;
    }
  }

  async show() {
    const { game, signal, viewer } = this.#table;
    const name = this.#name();
    byId("nothing-to-review").hidden = game.moves.length > 0;
    if (game.moves.length && !this.#finished.has(name)) {
      this.#panel.show([]);
      showWait(DOING);
      this.#current ??= { name, pending: this.#review(name) };
      await this.#current.pending;
      signal.throwIfAborted();
    }
    const rows = this.#finished.get(name) ?? [];
    viewer.annotate(rows.map((row) => row.sign));
    this.#panel.show(rows);
    setStatus("");
  }

  async #review(name) {
    const question = { game: keyOf(this.#table.game), deep: byId("deep").checked };
    try {
      this.#finished.set(name, await review(question, this.#renew(), showWait));
    } catch (error) {
      if (error.name !== "AbortError") this.#current = null;
      throw error;
    }
  }

  #name() {
    const { boards, transcript } = this.#table.game;
    return [boards[0], transcript, byId("deep").checked].join();
  }
}
