import { refill } from "./analysis.js";
import { byId, element } from "./dom.js";
import { keyOf } from "./link.js";
import { ask, setStatus, showWait } from "./server.js";
import { moverAt } from "./viewer.js";
import { scoreMark, scoreText } from "./wording.js";

const counted = (number) => number.toLocaleString("en");

// The Book mode: each move's score in the shipped book, its name, and the open file's games.
export class Explorer {
  #table;
  #onMoves;
  #file = null; // {upload, key, games}; the upload is sent again if the server has dropped it

  constructor(table, onMoves) {
    [this.#table, this.#onMoves] = [table, onMoves];
  }

  // Count the games of a file from now on, given the question that opened it and the answer.
  count(upload, { file, games }) {
    this.#file = { upload, key: file, games: games.length };
    if (this.#table.mode === "book") this.#table.redraw();
  }

  async show() {
    const { line, ply, signal, isOver } = this.#table;
    const [file, options] = [this.#file, { signal, onWait: showWait }];
    const explore = () => ask("explore", { game: keyOf(line), ply, file: file?.key ?? null }, options);
    let found = await explore();
    if (!found) {
      file.key = (await ask("open", file.upload, options)).file;
      found = await explore();
    }
    this.#draw(found);
    const isInBook = found.moves.some((move) => move.score !== null);
    const whose = `Scores${file ? " and results" : ""} are ${moverAt(line, ply)}'s.`;
    setStatus(isOver ? "The game is over." : isInBook ? whose : "The book lacks this position. Analyse scores its moves.");
  }

  #draw({ name, moves, position }) {
    const [file, scored] = [this.#file, moves.filter((move) => move.score !== null)];
    const marks = scored.map(({ move, score, exact }) => [move, scoreMark(score, exact, score === scored[0].score)]);
    this.#table.viewer.board.mark(Object.fromEntries(marks));
    byId("opening-name").textContent = name ?? "";
    byId("explored-file").textContent = file
      ? `Won, drawn and lost in ${counted(file.games)} game${file.games === 1 ? "" : "s"} of ${file.upload.name}, by any order or symmetry.`
      : "Open a file of games to see how each move fared in them.";

    const columns = {
      Score: (row) => element("td", { class: row.exact ? "" : "estimated" }, row.score === null ? "" : scoreText(row.score, row.exact)),
      ...(file && {
        Games: (row) => element("td", {}, row.games ? counted(row.games) : ""),
        "W/D/L": (row) => element("td", {}, row.games ? [row.wins, row.draws, row.losses].map(counted).join("/\u200b") : ""),
      }),
    };
    const table = byId("explorer");
    table.hidden = !moves.length;
    table.tHead.replaceChildren(element("tr", {}, ...["Move", ...Object.keys(columns)].map((text) => element("th", { scope: "col" }, text))));
    refill(table.tBodies[0], moves.map((row) => {
      const onclick = () => this.#onMoves(row.move === "pass" ? [] : [row.move], position);
      const button = element("button", { "data-key": row.move, onclick }, row.move);
      return element("tr", {}, element("th", { scope: "row" }, button, row.name ?? ""), ...Object.values(columns).map((cell) => cell(row)));
    }));
  }
}
