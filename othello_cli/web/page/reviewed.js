import { byId } from "./dom.js";
import { ReviewPanel } from "./review.js";
import { Viewer } from "./viewer.js";
import { gameTitle } from "./wording.js";

const games = JSON.parse(byId("games").textContent);
const viewer = new Viewer({ onChange: () => panel.show(viewer.game.rows) });
const panel = new ReviewPanel(viewer);

function choose(game) {
  byId("transcript").textContent = game.transcript;
  viewer.load(game);
  viewer.annotate(game.rows.map((row) => row.sign));
}

for (const game of games) byId("game").add(new Option(`Game ${game.number}. ${gameTitle(game)}`));
byId("game").onchange = (event) => choose(games[event.target.selectedIndex]);
if (games.length === 1) byId("title").textContent = gameTitle(games[0]);
choose(games[0]);
