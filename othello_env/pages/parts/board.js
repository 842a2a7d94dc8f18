import { element } from "./dom.js";

const COLUMNS = "abcdefgh";
const CONTENTS = { X: "black", O: "white", "-": "empty" };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

// A board of any size. It knows no rules: a game is a `timeline`, made in Python.
export class Board {
  #root;
  #onPlay;
  #size = 0;
  #squares = [];

  constructor(root, onPlay = null) {
    this.#root = root;
    this.#onPlay = onPlay;
  }

  // Draw the position after `ply` moves.
  show(game, ply) {
    if (game.size !== this.#size) this.#build(game.size);
    const placed = game.moves.slice(0, ply).findLastIndex((move) => move !== "pass");
    const [now, before] = [game.boards[ply], game.boards[placed < 0 ? ply : placed]];
    const isNext = this.#squares.every(({ disc }, index) => disc.dataset.side === before[index]);
    this.#root.dataset.mover = now.at(-1);
    this.#squares.forEach((square, index) => {
      const facts = {
        last: square.name === game.moves[placed],
        flipped: before[index] !== "-" && before[index] !== now[index],
        legal: game.legal[ply].includes(square.name),
      };
      for (const [fact, holds] of Object.entries(facts)) square.cell.classList.toggle(fact, holds);
      const told = [facts.last && "last move", facts.flipped && "flipped", facts.legal && "legal move"];
      square.label = [square.name, CONTENTS[now[index]], ...told.filter(Boolean)].join(", ");
      square.disc.dataset.side = now[index];
      if (isNext && facts.flipped && !stillness.matches) {
        square.turning?.finish();
        square.turning = turnOver(square.disc, before[index]);
      } else if (!isNext) square.turning?.finish();
    });
    this.mark({});
  }

  // Write on squares: {f5: {text, small, kind, best, share, spoken}}. `share` fills it, from 0 to 1.
  mark(marks) {
    for (const { name, cell, disc, label } of this.#squares) {
      const mark = marks[name];
      cell.classList.toggle("marked", Boolean(mark));
      cell.setAttribute("aria-label", mark ? `${label}, ${mark.spoken}` : label);
      while (disc.nextSibling) disc.nextSibling.remove();
      if (mark) {
        const style = `mark ${mark.kind ?? ""} ${mark.best ? "best" : ""}`;
        const small = mark.small ? [element("small", {}, mark.small)] : [];
        cell.append(element("span", { class: style, "aria-hidden": true }, mark.text, ...small));
        cell.lastChild.style.setProperty("--share", `${100 * (mark.share ?? 0)}%`);
      }
    }
  }

  #build(size) {
    const line = [...Array(size).keys()];
    this.#size = size;
    this.#squares = line.flatMap((row) => line.map((column) => this.#square(column, row)));
    const edge = (name, text) =>
      element("div", { class: name, "aria-hidden": true }, ...line.map((i) => element("span", {}, text(i))));
    const rows = line.map((row) => {
      const cells = this.#squares.slice(row * size, (row + 1) * size).map(({ cell }) => cell);
      return element("div", { role: "row" }, ...cells);
    });
    this.#root.style.setProperty("--size", size);
    this.#root.replaceChildren(
      edge("columns", (i) => COLUMNS[i]),
      edge("rows", (i) => i + 1),
      element("div", { class: "squares", role: "grid", "aria-label": `Board, ${size} by ${size}` }, ...rows),
    );
  }

  #square(column, row) {
    const name = COLUMNS[column] + (row + 1);
    const disc = element("span", { class: "disc" });
    const attributes = {
      class: "square",
      role: "gridcell",
      "data-square": name,
      tabindex: column + row ? -1 : 0,
      onclick: () => this.#onPlay?.(name),
      onkeydown: (event) => this.#onKey(event, column, row),
      // After a click the arrows should step through the game, so only Tab enters the board.
      onmousedown: (event) => {
        event.preventDefault();
        document.activeElement?.blur();
      },
    };
    return { name, disc, cell: element("div", attributes, disc) };
  }

  #onKey(event, column, row) {
    if (event.altKey || event.metaKey) return;
    if (event.key in ARROWS) {
      const [across, down] = ARROWS[event.key];
      const inside = (i) => Math.max(0, Math.min(i, this.#size - 1));
      const { cell } = this.#squares[inside(row + down) * this.#size + inside(column + across)];
      event.target.tabIndex = -1;
      cell.tabIndex = 0;
      cell.focus();
    } else if (event.key === "Enter" || event.key === " ") event.target.click();
    else return;
    event.preventDefault();
  }
}

function turnOver(disc, from) {
  const colour = (side) => `var(--${CONTENTS[side]})`;
  const frames = [
    { scale: "1 1", backgroundColor: colour(from) },
    { scale: "0.05 1", backgroundColor: colour(from), offset: 0.5 },
    { scale: "0.05 1", backgroundColor: colour(disc.dataset.side), offset: 0.5 },
    { scale: "1 1", backgroundColor: colour(disc.dataset.side) },
  ];
  return disc.animate(frames, { duration: 240, easing: "ease-out" });
}
