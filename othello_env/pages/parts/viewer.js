import { Board } from "./board.js";
import { byId, element, enable, isShortcut } from "./dom.js";

const countOf = (board, letter) => board.slice(0, -2).split(letter).length - 1;
export const stone = (letter) => element("span", { class: "stone", "data-side": letter });
export const moverAt = (game, ply) => (game.boards[ply].at(-1) === "X" ? "Black" : "White");
export const emptiesAt = (game, ply) => countOf(game.boards[ply], "-");
// The number of the move made at `ply`. As is the custom, it counts discs and not passes.
export const numberAt = (game, ply) => Math.max(1, game.size ** 2 - 3 - emptiesAt(game, ply));

// A board with its players, its list of moves, and the controls that step through a game.
// `onChange` is told whether the change was only a step within the same game.
export class Viewer {
  game = null;
  ply = 0;
  #onChange;

  constructor({ onChange = () => {}, onPlay = null } = {}) {
    this.#onChange = onChange;
    this.board = new Board(byId("board"), onPlay);
    const steps = { first: -Infinity, previous: -1, next: 1, last: Infinity };
    const keys = { Home: "first", ArrowLeft: "previous", ",": "previous", ArrowRight: "next", ".": "next", End: "last" };
    for (const [id, step] of Object.entries(steps)) byId(id).onclick = () => this.seek(this.ply + step);
    byId("ply").oninput = (event) => this.seek(Number(event.target.value));
    document.addEventListener("keydown", (event) => {
      if (event.key in keys && isShortcut(event) && this.#isOnScreen()) {
        event.preventDefault();
        byId(keys[event.key]).click();
      }
    });
    freeKeysAfterChoosing();
  }

  load(game, ply = 0) {
    this.game = game;
    this.name(game.tags.Black, game.tags.White);
    byId("ply").max = game.moves.length;
    this.annotate([]);
    this.#show(ply);
  }

  seek(ply) {
    if (this.game && this.#clamped(ply) !== this.ply) this.#show(ply, true);
  }

  name(black = "", white = "") {
    byId("black").textContent = byId("black").title = black;
    byId("white").textContent = byId("white").title = white;
  }

  // List the moves, each with its sign, such as "?".
  annotate(signs) {
    const { game } = this;
    const list = byId("moves");
    game.moves.forEach((move, ply) => {
      const [number, sign] = [move === "pass" ? "" : numberAt(game, ply), signs[ply] ?? ""];
      const label = `${number} ${moverAt(game, ply)} ${move} ${sign}`.trim();
      if (list.children[ply]?.ariaLabel === label) return;
      const parts = [element("small", {}, number), stone(game.boards[ply].at(-1)), move, element("b", {}, sign)];
      // The arrows reach every move, so Tab need not stop at sixty buttons.
      const button = element("button", { "aria-label": label, tabindex: -1, onclick: () => this.seek(ply + 1) }, ...parts);
      if (list.children[ply]) list.children[ply].replaceWith(button);
      else list.append(button);
    });
    while (list.children.length > game.moves.length) list.lastChild.remove();
    this.#showCurrentMove();
  }

  #clamped(ply) {
    return Math.max(0, Math.min(ply, this.game.moves.length));
  }

  #isOnScreen() {
    const { top, bottom } = byId("board").closest(".viewer").getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  }

  #show(wanted, isStep = false) {
    const { game } = this;
    const ply = (this.ply = this.#clamped(wanted));
    const isOver = !game.legal[ply].length;
    this.board.show(game, ply);
    byId("banner").textContent = banner(game, ply);
    for (const [side, letter] of [["black", "X"], ["white", "O"]]) {
      byId(`${side}-count`).textContent = countOf(game.boards[ply], letter);
      byId(`${side}-side`).classList.toggle("moving", !isOver && game.boards[ply].at(-1) === letter);
    }
    byId("news").textContent = news(game, ply);
    byId("caption").textContent = game.captions[ply];
    byId("ply").value = ply;
    byId("ply").setAttribute("aria-valuetext", byId("news").textContent || "The start");
    for (const id of ["first", "previous"]) enable(id, ply > 0);
    for (const id of ["next", "last"]) enable(id, ply < game.moves.length);
    this.#showCurrentMove();
    this.#onChange(isStep);
  }

  #showCurrentMove() {
    [...byId("moves").children].forEach((button, index) => {
      button.setAttribute("aria-current", index + 1 === this.ply);
    });
  }
}

// A list that was used with the mouse would keep the focus, and take the arrows and letters for itself.
function freeKeysAfterChoosing() {
  let isPointing = false;
  for (const type of ["pointerdown", "keydown"]) {
    document.addEventListener(type, () => (isPointing = type === "pointerdown"));
  }
  document.addEventListener("change", ({ target }) => {
    if (isPointing && target.matches("select:not(dialog *)")) target.blur();
  });
}

// The last disc placed, and a pass just before or after it.
function news(game, ply) {
  const from = game.moves.slice(Math.max(0, ply - 2), ply).includes("pass") ? ply - 2 : ply - 1;
  const told = (at) => `${moverAt(game, at)} ${game.moves[at] === "pass" ? "had to pass" : `played ${game.moves[at]}`}.`;
  return [ply - 2, ply - 1].filter((at) => at >= Math.max(0, from)).map(told).join(" ");
}

function banner(game, ply) {
  const [black, white] = ["X", "O"].map((letter) => countOf(game.boards[ply], letter));
  if (!game.legal[ply].length) {
    if (black === white) return `A draw, ${black} to ${white}`;
    return `${black > white ? "Black" : "White"} wins, ${Math.max(black, white)}\u00a0to\u00a0${Math.min(black, white)}`;
  }
  if (game.legal[ply][0] === "pass") return `${moverAt(game, ply)} must pass`;
  const passed = [ply - 1, ply - 2].find((at) => game.moves[at] === "pass");
  return passed === undefined ? "" : `${moverAt(game, passed)} had to pass`;
}
