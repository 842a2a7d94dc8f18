import { byId, element } from "./dom.js";
import { moverAt, numberAt, stone } from "./viewer.js";
import { lossText, scoreMark, scoreText } from "./wording.js";

const PLOT = { left: 26, right: 394, top: 6, bottom: 158 };
const MIDDLE = (PLOT.top + PLOT.bottom) / 2;

// The review of the viewer's game: the graph, the mistakes, and the verdict on the last move.
export class ReviewPanel {
  #viewer;
  #rows = [];
  #cursor = element("svg:line", { class: "cursor", y1: PLOT.top, y2: PLOT.bottom });

  constructor(viewer) {
    this.#viewer = viewer;
    const graph = byId("graph");
    graph.onclick = (event) => {
      const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(graph.getScreenCTM().inverse());
      const nearest = Math.round(((x - PLOT.left) / (PLOT.right - PLOT.left)) * this.#rows.length);
      viewer.seek(Number(event.target.dataset.ply ?? nearest));
    };
  }

  // `rows` are those of `othello analyze --json`, each with its `sign`.
  show(rows) {
    byId("review").hidden = !rows.length;
    if (rows !== this.#rows) {
      this.#rows = rows;
      if (rows.length) this.#draw();
    }
    if (rows.length) this.#follow();
  }

  // The square that is starred as better than the last move, if any.
  get better() {
    const row = this.#rows[this.#viewer.ply - 1];
    return row?.loss ? row.best : null;
  }

  #x(ply) {
    return PLOT.left + ((PLOT.right - PLOT.left) * ply) / this.#rows.length;
  }

  #draw() {
    const rows = this.#rows;
    const mistakes = rows.filter((row) => row.sign);
    this.#drawGraph(mistakes);
    const [{ opening }, left] = [rows.at(-1), rows.find((row) => row.leaves_book)];
    const leaving = left && `${numberAt(this.#viewer.game, left.ply - 1)}. ${left.move} leaves the book.`;
    byId("reviewed-opening").textContent = [opening && `Opening: ${opening}.`, leaving].filter(Boolean).join(" ");
    byId("totals").tBodies[0].replaceChildren(totals(rows, "Black", "X"), totals(rows, "White", "O"));
    byId("mistakes").replaceChildren(...mistakes.map((row) => {
      const attributes = { "data-ply": row.ply, "aria-label": this.#verdict(row), onclick: () => this.#viewer.seek(row.ply) };
      const text = ` ${numberAt(this.#viewer.game, row.ply - 1)}. ${row.move} `;
      const loss = element("span", { class: row.exact ? "" : "estimated" }, ` loses ${lossText(row.loss, row.exact)}`);
      return element("button", attributes, stone(row.position.at(-1)), text, element("b", {}, row.sign), loss);
    }));
  }

  #drawGraph(mistakes) {
    const [rows, { game }, last] = [this.#rows, this.#viewer, this.#rows.at(-1)];
    const forBlack = (row, score) => (row.color === "black" ? score : -score);
    const scores = [...rows.map((row) => forBlack(row, row.best_score)), forBlack(last, last.score)];
    const reach = Math.min(game.size ** 2, 8 * Math.floor(Math.max(...scores.map(Math.abs)) / 8) + 8);
    const y = (score) => MIDDLE - ((MIDDLE - PLOT.top) * score) / reach;
    const points = scores.map((score, ply) => `${this.#x(ply)},${y(score)}`);
    const text = (words, x, top, anchor, style = "") =>
      element("svg:text", { x, y: top, "text-anchor": anchor, class: style }, words);
    const lead = (side, sign) => {
      const outline = withCrossings(scores).map(([ply, score]) => `${this.#x(ply)},${y(sign * score > 0 ? score : 0)}`);
      return element("svg:polygon", { class: side, points: `${PLOT.left},${MIDDLE} ${outline.join(" ")} ${PLOT.right},${MIDDLE}` });
    };
    // A stretch is solid only between two proofs.
    const isProved = (ply) => (rows[ply] ?? last).exact;
    const stretches = (exact) => element("svg:path", {
      class: exact ? "line" : "line estimated",
      d: points.map((point, ply) => `${ply && (isProved(ply - 1) && isProved(ply)) === exact ? "L" : "M"}${point}`).join(""),
    });
    const signs = mistakes.map((row) => {
      const [cx, cy] = [this.#x(row.ply), y(scores[row.ply])];
      const [tag, shape] = row.sign === "?" ? ["svg:circle", { cx, cy, r: 3.5 }] : ["svg:path", { d: `M${cx} ${cy - 6}l6 6-6 6-6-6z` }];
      return element(tag, { class: "sign", "data-ply": row.ply, ...shape }, element("svg:title", {}, this.#verdict(row)));
    });
    const step = rows.length > 20 ? 10 : 2;
    const ticks = rows.filter((row) => row.move !== "pass" && numberAt(game, row.ply - 1) % step === 0);
    byId("graph").setAttribute("aria-label", `Black's score after each move. ${mistakes.length} mistakes are listed below.`);
    byId("graph").replaceChildren(
      element("svg:rect", { class: "ground", x: PLOT.left, y: PLOT.top, width: PLOT.right - PLOT.left, height: PLOT.bottom - PLOT.top }),
      lead("black", 1),
      lead("white", -1),
      element("svg:line", { class: "axis", x1: PLOT.left, x2: PLOT.right, y1: MIDDLE, y2: MIDDLE }),
      ...[reach, reach / 2, 0, -reach / 2, -reach].map((score) => text(score ? scoreText(score, true) : 0, PLOT.left - 4, y(score) + 3.5, "end")),
      ...ticks.map((row) => text(numberAt(game, row.ply - 1), this.#x(row.ply), PLOT.bottom + 13, "middle")),
      text("Black ahead", PLOT.left + 5, PLOT.top + 12, "start", "ahead"),
      text("White ahead", PLOT.left + 5, PLOT.bottom - 5, "start", "ahead"),
      stretches(false),
      stretches(true),
      this.#cursor,
      ...signs,
    );
  }

  #follow() {
    const { ply, board } = this.#viewer;
    const row = this.#rows[ply - 1];
    for (const end of ["x1", "x2"]) this.#cursor.setAttribute(end, this.#x(ply));
    for (const button of byId("mistakes").children) {
      button.setAttribute("aria-current", Number(button.dataset.ply) === ply);
    }
    byId("verdict").textContent = row ? this.#verdict(row) : "Choose a move on the graph, or step with the arrow keys.";
    if (this.better) {
      const mark = scoreMark(row.best_score, row.exact, true);
      board.mark({ [row.best]: { ...mark, spoken: `better than the last move, ${mark.spoken}` } });
    }
  }

  #verdict(row) {
    const [number, mover] = [numberAt(this.#viewer.game, row.ply - 1), moverAt(this.#viewer.game, row.ply - 1)];
    if (row.move === "pass") return `${mover} passes, at ${scoreText(row.score, row.exact)}.`;
    const played = `${number}. ${mover}'s ${row.move}${row.sign} scores ${scoreText(row.score, row.exact)}`;
    if (!row.loss) return `${played}, and ${row.exact ? "no move is better" : "the search finds none better"}.`;
    const thrown = row.thrown ? ` It gives away the ${row.best_score > 0 ? "win" : "draw"}.` : "";
    return `${played}, and loses ${lossText(row.loss, row.exact)}. Best was ${row.best}, at ${scoreText(row.best_score, row.exact)}.${thrown}`;
  }
}

// Each [ply, score], with a point wherever the lead changes hands.
const withCrossings = (scores) => scores.flatMap((score, ply) => {
  const before = scores[ply - 1];
  return before * score < 0 ? [[ply - score / (score - before), 0], [ply, score]] : [[ply, score]];
});

function totals(rows, side, letter) {
  const own = rows.filter((row) => row.color === side.toLowerCase());
  const lost = (exact) => {
    const counted = own.filter((row) => row.exact === exact);
    const sum = counted.reduce((total, row) => total + row.loss, 0);
    return element("td", { class: exact ? "" : "estimated" }, counted.length ? lossText(sum, exact) : "");
  };
  const count = (sign) => element("td", {}, own.filter((row) => row.sign === sign).length);
  return element("tr", {}, element("th", { scope: "row" }, stone(letter), ` ${side}`), lost(false), lost(true), count("?"), count("??"));
}
