import { byId } from "./dom.js";
import { Viewer } from "./viewer.js";

const games = JSON.parse(byId("games").textContent);
const viewer = new Viewer();

function choose(game) {
  for (const key of ["ending", "transcript"]) byId(key).textContent = game[key];
  viewer.load(game);
}

for (const { tags, title } of games) {
  byId("game").add(new Option(`${tags.Black} against ${tags.White}: ${title}`));
}
byId("game").onchange = (event) => choose(games[event.target.selectedIndex]);
choose(games[0]);
