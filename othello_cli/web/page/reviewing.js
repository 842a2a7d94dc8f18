import { byId } from "./dom.js";
import { keyOf } from "./link.js";
import { ReviewPanel } from "./review.js";
import { ask, latestOnly, setStatus, showWait } from "./server.js";

const DOING = "Reviewing from the last move back…";
const nameOf = (line) => [line.boards[0], line.transcript, byId("deep").checked].join();

// The Review mode. Stepping through the game does not stop its review; another game does.
export class Reviewing {
  #table;
  #panel;
  #renew = latestOnly();
  #running = null; // {name, rows}, whose rows are a promise
  #finished = new Map();

  constructor(table) {
    [this.#table, this.#panel] = [table, new ReviewPanel(table.viewer)];
    byId("deep").onchange = () => table.redraw();
  }

  get better() { return this.#panel.better; }

  // Stop work on a game that has left the board, or for a mode that was left.
  release() {
    const { mode, line, isSuspended } = this.#table;
    if (mode !== "review" || isSuspended || this.#running?.name !== nameOf(line)) {
      this.#renew();
      this.#running = null;
    }
  }

  async show() {
    const { line, signal, viewer } = this.#table;
    const name = nameOf(line);
    byId("nothing-to-review").hidden = line.moves.length > 0;
    if (line.moves.length && !this.#finished.has(name)) {
      this.#panel.show([]);
      const running = (this.#running ??= { name, rows: this.rowsOf(line, this.#renew(), showWait) });
      try {
        await running.rows;
      } finally {
        if (this.#running === running) this.#running = null;
      }
      signal.throwIfAborted();
    }
    const rows = this.#finished.get(name) ?? [];
    viewer.annotate(rows.map((row) => row.sign));
    this.#panel.show(rows);
    setStatus("");
  }

  // The review of a game or variation. Each is made once, since a timed search never repeats itself.
  async rowsOf(line, signal, onWait) {
    const name = nameOf(line);
    if (this.#finished.has(name)) return this.#finished.get(name);
    let doing = DOING;
    onWait(doing);
    if (this.#running?.name === name) return this.#running.rows;
    const onResult = (done) => {
      // In fives, since a screen reader reads out each change.
      if (typeof done === "number" && done >= 5) onWait((doing = `${DOING} ${done - (done % 5)} of ${line.moves.length} done.`));
    };
    const question = { game: keyOf(line), deep: byId("deep").checked };
    const rows = await ask("review", question, { signal, doing: "", onResult, onWait: (text) => onWait(text || doing) });
    this.#finished.set(name, rows);
    return rows;
  }
}
