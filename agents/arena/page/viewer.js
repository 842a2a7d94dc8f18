"use strict";
// Every position comes ready made, so the rules are not written a second time here.
// Names reach the page through textContent alone, and so stay text.
const byId = (id) => document.getElementById(id);
const games = JSON.parse(byId("games").textContent);
const discs = document.querySelectorAll(".disc");
let game = games[0];
let ply = 0;

function show(wanted) {
  ply = Math.max(0, Math.min(wanted, game.moves.length));
  discs.forEach((disc, square) => { disc.dataset.side = game.boards[ply][square]; });
  const move = ply ? game.moves[ply - 1] : "pass";
  const marker = byId("last-move");
  marker.setAttribute("visibility", move === "pass" ? "hidden" : "visible");
  if (move !== "pass") {
    marker.setAttribute("cx", "abcdefgh".indexOf(move[0]) + 0.5);
    marker.setAttribute("cy", Number(move[1]) - 0.5);
  }
  byId("caption").textContent = game.captions[ply];
  byId("ply").value = ply;
  [...byId("moves").children].forEach((button, index) => {
    button.setAttribute("aria-current", index + 1 === ply);
  });
}

function choose(index) {
  game = games[index];
  for (const key of ["black", "white", "ending", "transcript"]) byId(key).textContent = game[key];
  byId("ply").max = game.moves.length;
  byId("moves").replaceChildren(...game.moves.map((move, index) => {
    const button = document.createElement("button");
    button.textContent = move;
    button.dataset.side = game.boards[index].at(-1);
    button.onclick = () => show(index + 1);
    return button;
  }));
  show(0);
}

games.forEach((each, index) => {
  byId("game").add(new Option(`${each.black} against ${each.white}: ${each.title}`, index));
});
byId("game").onchange = (event) => choose(Number(event.target.value));
byId("ply").oninput = (event) => show(Number(event.target.value));
byId("first").onclick = () => show(0);
byId("previous").onclick = () => show(ply - 1);
byId("next").onclick = () => show(ply + 1);
byId("last").onclick = () => show(Infinity);
document.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step && !event.altKey && !event.metaKey && !event.target.matches("input, select")) {
    event.preventDefault();
    show(ply + step);
  }
});
choose(0);
