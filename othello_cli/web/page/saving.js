import { byId, element, enable } from "./dom.js";
import { keyOf, linkTo } from "./link.js";
import { tell } from "./opening.js";
import { ask, latestOnly } from "./server.js";
import { gameTitle } from "./wording.js";

const ENDINGS = { transcript: ".txt", link: "-link.txt", obf: "-position.obf", html: "-review.html" };

// The Save dialog. It saves the game, unless the user chooses the variation.
export function setUpSaving(table, reviewing) {
  const dialog = byId("save-dialog");
  const renew = latestOnly();
  const onWait = (text) => tell(dialog, text);
  let [text, fileName] = ["", ""];

  function offer(ready) {
    byId("saved").value = text = ready;
    for (const id of ["download", "copy"]) enable(id, Boolean(text));
  }

  async function textOf(line, format, signal) {
    if (format === "link") return linkTo(table);
    if (format === "obf") return `${table.position};\n`;
    const rows = format === "html" ? await reviewing.rowsOf(line, signal, onWait) : [];
    return ask("save", { game: keyOf(line), format, rows }, { signal, onWait });
  }

  async function prepare() {
    const { game, variation, ply } = table;
    const format = byId("format").value;
    const isOfTheBoard = format === "link" || format === "obf";
    const isVariation = Boolean(variation) && (isOfTheBoard || byId("what").value === "variation");
    const line = isVariation ? { ...variation, tags: variationTags(game) } : game;
    byId("what").closest("label").hidden = !variation || isOfTheBoard;
    fileName = nameFor(game.tags, keyOf(line, isOfTheBoard ? ply : undefined), isVariation) + (ENDINGS[format] ?? `.${format}`);
    offer("");
    offer(await textOf(line, format, renew()));
    tell(dialog, "");
  }

  byId("format").onchange = byId("what").onchange = () => prepare().catch(onWait);
  byId("save").onclick = () => {
    byId("what").value = "game";
    dialog.showModal();
    prepare().catch(onWait);
  };
  dialog.onclose = () => {
    if (!dialog.open) renew(); // or it has been opened again already
  };
  byId("copy").onclick = () => text && navigator.clipboard.writeText(text).then(() => onWait("Copied."), onWait);
  byId("download").onclick = () => {
    if (!text) return;
    const href = URL.createObjectURL(new Blob([text]));
    element("a", { href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
}

// Nobody played a variation, so it bears no players' names.
const variationTags = (game) => ({ Event: gameTitle(game) ? `Variation on ${gameTitle(game)}` : "Variation" });

// Such as "Ann-v-Bo-2025-03-01-58-moves", or with no players "f5d6c3-3-moves".
function nameFor(tags, { size, transcript }, isVariation) {
  const word = (text = "") => (text.match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).join("-").slice(0, 32);
  const players = [word(tags.Black), word(tags.White)].filter(Boolean).join("-v-");
  const parts = [
    players || word(tags.Name) || transcript.slice(0, 12) || "game",
    word(tags.Date),
    size !== 8 && `${size}x${size}`,
    isVariation && "variation",
    transcript && `${transcript.length / 2}-moves`,
  ];
  return parts.filter(Boolean).join("-");
}
