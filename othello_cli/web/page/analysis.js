import { agentsFor, listAgents, whenChosen, whyNotOffered } from "./choosing.js";
import { byId, element } from "./dom.js";
import { ask, setStatus, showProblem, showWait } from "./server.js";
import { moverAt, stone } from "./viewer.js";
import { lossText, scoreMark, scoreText, signed } from "./wording.js";

const REMEMBERED = 500;
const percent = (share) => `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;

// The Analyse and Network modes: each move's score, and beside it what a network makes of the move.
export class Analysis {
  #table;
  #onMoves;
  #deepest = new Map(); // by position, with the `budget` in seconds once a search has used it up
  #scores = null;
  #view = null;
  #isPressed = false;

  constructor(table, onMoves) {
    [this.#table, this.#onMoves] = [table, onMoves];
    byId("seconds").onchange = byId("simulations").onchange = () => table.redraw();
    byId("overlay").onchange = () => this.#draw();
    whenChosen(byId("network"), (network) => table.set({ network }));
    // A button that is replaced between the press and the release gets no click.
    for (const id of ["best-line", "ranking"]) byId(id).onpointerdown = () => (this.#isPressed = true);
    for (const type of ["pointerup", "pointercancel", "contextmenu"]) {
      document.addEventListener(type, () => this.#isPressed && setTimeout(() => this.#release()));
    }
  }

  #release() {
    this.#isPressed = false;
    if (["analyse", "network"].includes(this.#table.mode)) this.#draw();
  }

  async show() {
    const table = this.#table;
    const network = table.mode === "network" ? this.#chooseNetwork() : "";
    [this.#scores, this.#view, this.#isPressed] = [this.#deepest.get(table.position), null, false];
    this.#draw();
    if (table.isOver) return setStatus("The game is over.");
    // A tab that is out of sight leaves the processor to the others.
    if (document.hidden) return setStatus("");
    const { signal } = table;
    showWait("Thinking…");
    // The scores go on if the network fails.
    const looking = network && this.#lookInside(network, signal).catch((error) => showProblem(error, () => table.redraw()));
    await Promise.all([this.#search(signal), looking]);
    signal.throwIfAborted();
    setStatus(this.#scores.exact ? "Solved." : "The time is up. Allow more for a deeper search.");
  }

  // The network to ask, or "" with a notice. One that the user chose is never replaced by another.
  #chooseNetwork() {
    const table = this.#table;
    const { size } = table.game;
    const networks = agentsFor(size).filter((agent) => agent.network);
    const labels = networks.map(({ label }) => label);
    if (!table.network) table.chooseNetwork([table.white, table.black, labels[0]].find((label) => labels.includes(label)) ?? "");
    listAgents(byId("network"), networks, table.network);
    if (labels.includes(table.network)) return table.network;
    const cause = table.network && (whyNotOffered(table.network, size) || `${table.network} is not a network.`);
    const remedy = labels.length ? "Choose a network." : `No network plays on ${size}x${size}. Name yours: othello serve model:PATH`;
    byId("notice").textContent = `${cause} ${remedy}`.trim();
    return "";
  }

  async #search(signal) {
    const [{ position }, seconds] = [this.#table, Number(byId("seconds").value)];
    if (this.#scores?.exact || this.#scores?.budget >= seconds) return;
    const onResult = (scores) => {
      if (!scores.exact && scores.depth < this.#scores?.depth) return;
      this.#deepest.set(position, (this.#scores = scores));
      if (this.#deepest.size > REMEMBERED) this.#deepest.delete(this.#deepest.keys().next().value);
      this.#draw();
      showWait("Thinking…");
    };
    await ask("scores", { position, seconds }, { signal, onResult, doing: "Thinking…", onWait: showWait });
    this.#scores.budget = seconds;
  }

  #lookInside(agent, signal) {
    const question = { position: this.#table.position, agent, simulations: Number(byId("simulations").value) };
    const onResult = (view) => {
      this.#view = view;
      this.#draw();
    };
    return ask("network", question, { signal, onResult, doing: "Thinking…", onWait: showWait });
  }

  #draw() {
    if (this.#isPressed) return;
    const { line, ply, viewer } = this.#table;
    const [scores, view] = [this.#scores, this.#view];
    const visited = view?.visits && Object.values(view.visits).reduce((sum, visits) => sum + visits);
    const rows = (scores ? Object.keys(scores.moves) : view ? line.legal[ply] : []).map((move) => ({
      move,
      score: scores?.moves[move],
      loss: scores && scores.score - scores.moves[move],
      policy: view?.policy[move],
      visits: view?.visits?.[move],
    }));
    viewer.board.mark(Object.fromEntries(rows.map((row) => [row.move, this.#mark(row, visited)])));
    this.#drawAssessment(moverAt(line, ply));
    this.#drawValues(rows);
    this.#drawRanking(rows, visited);
  }

  #mark({ score, loss, policy, visits }, visited) {
    const mark = this.#scores ? scoreMark(score, this.#scores.exact, !loss) : { text: "", spoken: "no score yet" };
    if (!this.#view) return mark;
    const spoken = `${mark.spoken}, probability ${percent(policy)}${visited ? `, ${visits} visits` : ""}`;
    const isVisits = visited && byId("overlay").value === "visits";
    const [text, share] = isVisits ? [String(visits), visits / visited] : [`${Math.round(100 * policy)}%`, policy];
    return { ...mark, text, small: mark.text, share, spoken };
  }

  #drawAssessment(mover) {
    const [scores, { position }] = [this.#scores, this.#table];
    const line = scores?.pv ?? [];
    const words = scores ? [
      element("b", { class: scores.exact ? "" : "estimated" }, scoreText(scores.score, scores.exact)),
      ` for ${mover}, ${scores.exact ? "exact" : `estimated at depth ${scores.depth}`}`,
    ] : [];
    byId("assessment").replaceChildren(...words);
    refill(byId("best-line"), line.map((move, index) => {
      const moves = line.slice(0, index + 1).filter((each) => each !== "pass");
      const letter = (mover === "Black") === (index % 2 === 0) ? "X" : "O";
      const attributes = { "data-key": index, title: "Try the best line up to here", onclick: () => this.#onMoves(moves, position) };
      return element("button", attributes, stone(letter), ` ${move}`);
    }));
  }

  #drawValues(rows) {
    const [scores, view] = [this.#scores, this.#view];
    const valueText = (value) => view.in_discs
      ? `${scoreText(value, false)} discs`
      : `${signed(value, 2)}, where -1 is a loss and +1 a win`;
    const facts = [];
    if (view) facts.push(["Its value", view.value === null ? "It has no value head, and so no search" : valueText(view.value)]);
    if (view && scores) {
      const likeliest = rows.reduce((most, row) => (row.policy > most.policy ? row : most));
      const expected = rows.reduce((sum, row) => sum + row.policy * row.loss, 0);
      const cost = (move) => {
        const loss = scores.score - scores.moves[move];
        return `${move}, ${loss ? `which loses ${lossText(loss, scores.exact)}` : "a best move"}`;
      };
      facts.push(["Its likeliest move", cost(likeliest.move)]);
      facts.push(["Its expected loss", `${scores.exact ? expected.toFixed(1) : lossText(expected, false)} discs`]);
      if (view.visits) facts.push(["Its search's move", cost(view.search_move)], ["Its search's value", valueText(view.search_value)]);
    }
    byId("values").replaceChildren(...facts.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]));
  }

  #drawRanking(rows, visited) {
    const [scores, { position }] = [this.#scores, this.#table];
    const style = { class: scores?.exact ? "" : "estimated" };
    const shareCell = (text, share) => {
      const cell = element("td", { class: "share" }, text);
      cell.style.setProperty("--share", `${100 * share}%`);
      return cell;
    };
    const columns = Object.entries({
      Score: scores && ((row) => element("td", style, scoreText(row.score, scores.exact))),
      Loss: scores && ((row) => element("td", style, row.loss ? lossText(row.loss, scores.exact) : "★")),
      Policy: this.#view && ((row) => shareCell(percent(row.policy), row.policy)),
      Visits: visited && ((row) => shareCell(row.visits, row.visits / visited)),
    }).filter(([, cell]) => cell);
    const table = byId("ranking");
    table.hidden = !rows.length;
    table.tHead.replaceChildren(element("tr", {}, ...["Move", ...columns.map(([name]) => name)].map((name) => element("th", { scope: "col" }, name))));
    refill(table.tBodies[0], rows.map((row) => {
      const onclick = () => this.#onMoves(row.move === "pass" ? [] : [row.move], position);
      const button = element("button", { "data-key": row.move, onclick }, row.move);
      return element("tr", {}, element("th", { scope: "row" }, button), ...columns.map(([, cell]) => cell(row)));
    }));
  }
}

// Replace the children, and keep the keyboard's place among them as the search deepens.
export function refill(parent, children) {
  const key = parent.contains(document.activeElement) ? document.activeElement.dataset.key : null;
  parent.replaceChildren(...children);
  if (key) (parent.querySelector(`[data-key="${key}"]`) ?? parent.querySelector("button"))?.focus({ preventScroll: true });
}
